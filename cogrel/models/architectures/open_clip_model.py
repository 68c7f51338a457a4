"""The image tower of any OpenCLIP model (Ilharco et al., 2021), as a backbone."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from torch import Tensor, nn

from cogrel._support.errors import CogrelError, suggest
from cogrel.models.contract import Preprocessing, TaskInfo
from cogrel.models.weight_files import RANDOM, downloading, load_weights, read_weights


class OpenClipBackbone(nn.Module):
    """Image embeddings, with the size and normalisation that go with the weights, and no cropping.

    Parameters
    ----------
    name
        The architecture and the tag of its weights, as ARCH/TAG.
    pretrained
        Whether to start from pretrained weights. If false, it starts from random ones.
    weights
        A local copy of the checkpoint, to use in place of a download.
    """

    def __init__(
        self, task: TaskInfo, *, name: str, pretrained: bool = True, weights: str | None = None
    ) -> None:
        import open_clip

        super().__init__()
        architecture, _, tag = name.partition("/")
        names = {known.lower(): known for known in open_clip.list_models()}
        if architecture.lower() not in names:
            hint = suggest(architecture, names)
            hint = hint if hint.startswith("Did") else "`open_clip.list_pretrained()` lists them."
            raise CogrelError(f"open_clip has no architecture '{architecture}'. {hint}")
        architecture = names[architecture.lower()]
        tags = open_clip.list_pretrained_tags_by_model(architecture)
        if tag not in tags and (tag or (pretrained and weights is None)):
            raise CogrelError(
                f"open_clip has no weights '{tag}' for {architecture}. Name them as ARCH/TAG, or {RANDOM}. "
                f"{suggest(tag, tags)}"
            )
        config = open_clip.get_pretrained_cfg(architecture, tag)
        download = tag if pretrained and weights is None else None
        remedy = "Check the connection, or pass `--set model.weights=FILE`"
        with downloading(f"open-clip:{name}", remedy, "hub" if download else None), _quiet():
            self.tower = open_clip.create_model(
                architecture,
                pretrained=download,
                pretrained_text=False,
                # OpenAI's weights load into ordinary GELU without complaint, and make another model.
                force_quick_gelu=config.get("quick_gelu", False),
            ).visual
        if pretrained and weights is not None:
            state = read_weights(Path(weights))[0]
            own = {
                key.removeprefix("visual."): value
                for key, value in state.items()
                if key.startswith("visual.")
            }
            load_weights(self.tower, own or state, weights, f"open_clip's {architecture}")
        steps = self.tower.preprocess_cfg | {key: config[key] for key in ("mean", "std") if key in config}
        size = steps["size"]
        self.preprocessing = Preprocessing(
            size=(size, size) if isinstance(size, int) else tuple(size),
            interpolation="bilinear" if config.get("interpolation") == "bilinear" else "bicubic",
            mean=tuple(steps["mean"]),
            std=tuple(steps["std"]),
        )

    def forward(self, images: Tensor) -> Tensor:
        output = self.tower(images)
        return output[0] if isinstance(output, tuple) else output


@contextmanager
def _quiet() -> Iterator[None]:
    """Silence open_clip, which warns of random weights even when they are about to be replaced."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(before)
