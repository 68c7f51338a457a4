"""Files of pretrained slot weights: cogrel's own, and those that the authors of OCRAbs released."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from cogrel._support.errors import CogrelError
from cogrel._support.files import atomic
from cogrel.models.contract import TaskInfo
from cogrel.models.layers.patch_decoder import PATCH_SIDE
from cogrel.models.slots.autoencoder import SlotAutoencoder, SlotEncoder
from cogrel.models.weight_files import RANDOM, load_weights, read_weights

FORMAT = "cogrel-slot-autoencoder"
VERSION = 1

HOW_TO_GET = (
    "Run `cogrel pretrain --task TASK --out DIR` (for ART, `--suite art-displays` in place of the task) "
    "and pass `--set model.weights=DIR/slots.safetensors`, "
    "or pass in the same way a checkpoint from the weights folder of github.com/Shanka123/OCRA, "
    f"or {RANDOM}."
)

_OPTION_TYPES = {
    **dict.fromkeys(("slots", "width", "resolution", "encoder_depth", "decoder_depth", "iterations"), int),
    "grey": bool,
    "input_range": str,
    "decoder": str,
    "ink_only": bool,
    "patch_side": float,
}
_IF_UNRECORDED = {"decoder": "broadcast", "ink_only": False, "patch_side": PATCH_SIDE}
_SHIPPED = {f"cogrel/{path.stem}": path for path in Path(__file__).with_name("shipped").glob("*.safetensors")}

_RELEASED_NAMES = {
    **{f"encoder_cnn.conv{i + 1}": f"encoder.convs.{i}" for i in range(4)},
    "encoder_cnn.encoder_pos.embedding": "encoder.position.embedding",
    "fc1": "encoder.mlp.0",
    "fc2": "encoder.mlp.2",
    "slot_attention.slots_mu": "encoder.attention.mean",
    "slot_attention.slots_sigma": "encoder.attention.std",
    "slot_attention.to_q": "encoder.attention.query",
    "slot_attention.to_k": "encoder.attention.key",
    "slot_attention.to_v": "encoder.attention.value",
    "slot_attention.gru": "encoder.attention.gru",
    "slot_attention.norm_input": "encoder.attention.norm_inputs",
    "slot_attention.norm_slots": "encoder.attention.norm_slots",
    "slot_attention.norm_pre_ff": "encoder.attention.mlp.0",
    "slot_attention.fc1": "encoder.attention.mlp.1",
    "slot_attention.fc2": "encoder.attention.mlp.3",
    **{f"decoder_cnn.conv{i + 1}": f"decoder.convs.{i}" for i in range(5)},
    "decoder_cnn.conv6": "decoder.out",
    "decoder_cnn.decoder_pos.embedding": "decoder.position.embedding",
}


def save_slot_weights(model: SlotAutoencoder, path: str | Path, families: Iterable[str] = ()) -> None:
    """Write an autoencoder's weights and options, and the digest of each family that it was trained on."""
    state = {name: value.detach().cpu().contiguous() for name, value in model.state_dict().items()}
    metadata = {"format": FORMAT, "version": str(VERSION), "options": json.dumps(model.options)}
    metadata["families"] = " ".join(sorted(families))
    with atomic(Path(path)) as partial:
        partial.write_bytes(save(state, metadata))


def pretraining_families(path: str | os.PathLike[str]) -> frozenset[str]:
    """Return the digests of the families that a file says it was trained on."""
    try:
        with safe_open(slot_weights_file(path), "pt") as stored:
            return frozenset((stored.metadata() or {}).get("families", "").split())
    except (OSError, SafetensorError):
        # Either it is another kind of file, or loading it will say what is wrong.
        return frozenset()


def slot_weights_file(name: str | os.PathLike[str]) -> Path:
    """Find weights by their path, or by the name of those that come with cogrel."""
    return _SHIPPED.get(str(name)) or Path(name).expanduser()


def read_slot_weights(path: str | Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """Return the state of a `SlotAutoencoder` from either kind of file, and the options that it records.

    The released checkpoints do not record their input range.
    """
    state, metadata = read_weights(slot_weights_file(path))
    if "encoder_cnn.conv1.weight" in state:
        return _import_released(state)
    if metadata.get("format") != FORMAT:
        raise CogrelError(f"{path}: is not a slot autoencoder. {HOW_TO_GET}")
    if metadata.get("version") != str(VERSION):
        raise CogrelError(
            f"{path}: has format version {metadata.get('version')}, and this cogrel reads version {VERSION}. "
            "Upgrade cogrel, or pretrain again."
        )
    try:
        options = _IF_UNRECORDED | json.loads(metadata.get("options", ""))
    except (ValueError, TypeError):
        options = None
    if not isinstance(options, dict) or {k: type(v) for k, v in options.items()} != _OPTION_TYPES:
        raise CogrelError(
            f"{path}: its record of options is damaged. Copy the file again, or pretrain again."
        )
    return state, options


def load_slot_autoencoder(path: str | Path, task: TaskInfo, **options: Any) -> SlotAutoencoder:
    """Build the autoencoder that a file holds. `options` override those recorded."""
    state, recorded = read_slot_weights(path)
    model = SlotAutoencoder(task, **recorded | options)
    load_weights(model, state, path, "a slot autoencoder")
    return model


def load_slot_encoder(encoder: SlotEncoder, path: str | Path, pretraining_range: str | None = None) -> None:
    """Load an autoencoder's encoder. Its options must be those of the file, the number of slots apart.

    They are not taken from the file because a trained run is rebuilt from its options alone.
    """
    state, recorded = read_slot_weights(path)
    changes = [
        f"--set model.{name}={str(value).lower()}"
        for name, value in recorded.items()
        if name != "slots"
        and (name, value) != ("input_range", pretraining_range)
        and encoder.options.get(name, value) != value
    ]
    if changes:
        raise CogrelError(f"{path}: was pretrained with other options. Add `{' '.join(changes)}`.")
    own = {k.removeprefix("encoder."): v for k, v in state.items() if k.startswith("encoder.")}
    load_weights(encoder, own, path, "a slot autoencoder")


def _import_released(released: dict[str, Tensor]) -> tuple[dict[str, Tensor], dict[str, Any]]:
    state = {}
    for name, value in released.items():
        layer, _, kind = name.rpartition(".")
        if layer in _RELEASED_NAMES:
            state[f"{_RELEASED_NAMES[layer]}.{kind}"] = value
        elif name in _RELEASED_NAMES:
            state[_RELEASED_NAMES[name]] = value.flatten().abs() if "sigma" in name else value.flatten()
    grey = released["encoder_cnn.conv1.weight"].shape[1:2] == (1,)
    sizes = {"width": 64, "resolution": 128, "encoder_depth": 4, "decoder_depth": 5, "iterations": 3}
    return state, {"slots": 6 if grey else 7, "grey": grey, **sizes} | _IF_UNRECORDED
