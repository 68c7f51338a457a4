"""Any model of the timm library (Wightman, 2019), as a backbone."""

import timm
from torch import Tensor, nn

from cogrel._support.errors import CogrelError, suggest
from cogrel.models.contract import Preprocessing, TaskInfo
from cogrel.models.weight_files import downloading


class TimmBackbone(nn.Module):
    """Pooled features, with the normalisation that the weights were trained with.

    The canvas keeps its size unless the architecture has a fixed one, and is never cropped.
    """

    def __init__(
        self, task: TaskInfo, *, name: str, pretrained: bool = True, size: int | None = None
    ) -> None:
        super().__init__()
        if not name.startswith(("hf-hub:", "local-dir:")):
            _check_name(name, pretrained)
        with downloading(f"timm:{name}", "Check the name and the connection"):
            self.features = timm.create_model(name, pretrained=pretrained, num_classes=0)
        config = self.features.pretrained_cfg
        assert isinstance(config, dict)
        fixed = tuple(config["input_size"][1:]) if config.get("fixed_input_size") else None
        if fixed and size and (size, size) != fixed:
            raise CogrelError(f"timm:{name} takes only {fixed[0]} x {fixed[1]} pixels. Remove model.size.")
        self.weights_name = ".".join(filter(None, [config.get("architecture"), config.get("tag")]))
        self.preprocessing = Preprocessing(
            grey=config["input_size"][0] == 1,
            size=(size, size) if size else fixed,
            interpolation="bicubic" if config["interpolation"] == "bicubic" else "bilinear",
            mean=tuple(config["mean"]),
            std=tuple(config["std"]),
        )

    def forward(self, images: Tensor) -> Tensor:
        return self.features(images)


def _check_name(name: str, pretrained: bool) -> None:
    architecture, _, tag = name.partition(".")
    if not timm.is_model(architecture):
        hint = suggest(architecture, timm.list_models())
        hint = hint if hint.startswith("Did") else "`timm.list_models()` lists them."
        raise CogrelError(f"timm has no model '{architecture}'. {hint}")
    tagged = timm.list_pretrained(f"{architecture}.*")
    if tag and name not in tagged:
        raise CogrelError(f"timm has no weights '{name}'. {suggest(name, tagged)}")
    if pretrained and not tagged:
        raise CogrelError(
            f"timm has no weights for '{name}'. Ask for random ones: --set model.pretrained=false."
        )
