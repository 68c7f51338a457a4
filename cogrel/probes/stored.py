"""The probes' names, and their files. Loads no torch."""

from collections.abc import Set
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, get_args

from cogrel import __version__
from cogrel._support.errors import CogrelError
from cogrel._support.files import atomic
from cogrel.specs.probe_names import ProbeAfterTraining

if TYPE_CHECKING:
    import xarray as xr

CENTRING = "centred-vs-translated"
AFTER_TRAINING = get_args(ProbeAfterTraining)
"""The probes that take any trained run."""
PROBE_NAMES = (CENTRING, *AFTER_TRAINING)
BASELINES = ("blank", "black", "zero")
FORMAT_VERSION = 1


class StoredProbe(NamedTuple):
    """What a report shows of a probe."""

    name: str
    data: Path
    figure: Path | None
    summary: str


def data_path(folder: Path, name: str) -> Path:
    """Return where a run folder or a results folder keeps a probe. Its figures have the same stem."""
    return folder / "probes" / f"{name}.nc"


def write_probe(data: "xr.Dataset", path: Path) -> None:
    from cogrel.results.responses import write_netcdf

    data.attrs |= {"format": "cogrel-probe", "format_version": FORMAT_VERSION, "cogrel_version": __version__}
    packed = {name: {"zlib": True} for name, values in data.data_vars.items() if values.ndim > 2}
    with atomic(path) as partial:
        write_netcdf(data.drop_encoding(), partial, packed)


def read_probe(path: Path) -> "xr.Dataset":
    import xarray as xr

    try:
        data = xr.load_dataset(path, engine="h5netcdf")
        version = data.attrs["format_version"]
    except (OSError, KeyError):
        raise CogrelError(f"{path}: is damaged. Delete it, and run the probe again.") from None
    if version > FORMAT_VERSION:
        raise CogrelError(
            f"{path}: has format {version}, and this cogrel reads {FORMAT_VERSION}. Upgrade cogrel."
        )
    return data


def stored_probes(folder: Path, current: Set[str] | None = None) -> list[StoredProbe]:
    """List the probes of a run folder, or those across the runs of a results folder.

    A probe across runs is left out unless they are all among the `current` ones.
    """
    found = []
    for name in PROBE_NAMES:
        if (path := data_path(folder, name)).is_file():
            data, figure = read_probe(path), path.with_suffix(".png")
            if current is None or "run" not in data.coords or set(data["run"].to_numpy()) <= current:
                summary = data.attrs["summary"]
                found.append(StoredProbe(name, path, figure if figure.is_file() else None, summary))
    return found
