"""Every trial's response in one condition, as a netCDF file."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from cogrel._support.errors import CogrelError
from cogrel.results.records import FORMAT_VERSION

NO_RESPONSE = -1


def write_responses(
    path: Path,
    *,
    ids: Sequence[str],
    answers: Sequence[str],
    labels: NDArray[np.int64],
    responses: NDArray[np.int64],
    probabilities: NDArray[np.float32],
    cases: Sequence[str] = (),
) -> None:
    dataset = xr.Dataset(
        {
            # As bytes, ids are compressed; as strings they would be most of the file.
            "id": ("trial", np.array([text.encode() for text in ids])),
            "label": ("trial", labels.astype(np.int16)),
            "response": ("trial", responses.astype(np.int16)),
            "probability": (("trial", "answer"), probabilities),
        },
        coords={"answer": np.array(answers, object)},
        attrs={"format": "cogrel-responses", "format_version": FORMAT_VERSION},
    )
    if cases:
        dataset["case"] = ("trial", np.array([text.encode() for text in cases]))
    write_netcdf(dataset, path, {name: {"zlib": True} for name in dataset.data_vars})


def write_netcdf(dataset: xr.Dataset, path: Path, encoding: Any = None) -> None:
    """Build the file in memory, because HDF5 does not recover from a write that fails."""
    buffer = io.BytesIO()
    dataset.to_netcdf(buffer, engine="h5netcdf", encoding=encoding)  # type: ignore[call-overload]
    path.write_bytes(buffer.getbuffer())


def read_responses(path: Path) -> pd.DataFrame:
    try:
        dataset = xr.load_dataset(path, engine="h5netcdf")
    except OSError:
        raise CogrelError(
            f"{path}: is missing or damaged. Delete its folder, and run evaluate again."
        ) from None
    labels, responses = dataset["label"].to_numpy(), dataset["response"].to_numpy()
    trials, answers = np.arange(len(labels)), dataset["answer"].to_numpy()
    given = responses != NO_RESPONSE
    return pd.DataFrame(
        {
            "trial": trials,
            "id": [text.decode() for text in dataset["id"].to_numpy()],
            "label": labels,
            "answer": answers[labels],
            "response": responses,
            "probability": np.where(given, dataset["probability"].to_numpy()[trials, responses], np.nan),
            "correct": responses == labels,
        }
        | ({"case": [text.decode() for text in dataset["case"].to_numpy()]} if "case" in dataset else {})
    )
