"""Any model of the timm library (Wightman, 2019), as a backbone."""

import re
from pathlib import Path

import timm
from torch import Tensor, nn

from cogrel._support.errors import CogrelError, suggest
from cogrel.models.contract import Preprocessing, TaskInfo
from cogrel.models.weight_files import Source, downloading

# How timm fails when a repository's config.json is another library's, or is missing.
_OTHER_LIBRARY = (
    r"^KeyError: 'architecture'|^RuntimeError: Unknown model|^(Remote)?EntryNotFound.*config\.json"
)


class TimmBackbone(nn.Module):
    """Pooled features, with the normalisation that the weights were trained with.

    Parameters
    ----------
    name
        A timm model, with the tag of its weights.
    pretrained
        Whether to start from pretrained weights. If false, it starts from random ones.
    size
        The side of the square to which each image is resized, in pixels. If unset, the canvas keeps its size,
        unless the architecture has a fixed one. It is never cropped.
    """

    def __init__(
        self, task: TaskInfo, *, name: str, pretrained: bool = True, size: int | None = None
    ) -> None:
        super().__init__()
        if name.startswith("local-dir:") and not Path(name.partition(":")[2], "config.json").is_file():
            raise CogrelError(
                f"timm:{name} is not a timm model: there is no config.json there. Check the path."
            )
        if not name.startswith(("hf-hub:", "local-dir:")):
            _check_name(name, pretrained)
        with downloading(f"timm:{name}", "Check the name and the connection", _source(name, pretrained)):
            try:
                self.features = timm.create_model(name, pretrained=pretrained, num_classes=0)
            except Exception as error:
                if re.search(_OTHER_LIBRARY, f"{type(error).__name__}: {error}", re.DOTALL):
                    raise _not_timm(name) from error
                raise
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


def _source(name: str, pretrained: bool) -> Source:
    if name.startswith("hf-hub:"):
        return "hub"
    if name.startswith("local-dir:") or not pretrained:
        return None
    config = timm.models.get_pretrained_cfg(name)
    return "hub" if config and config.hf_hub_id else "torch"


def _not_timm(name: str) -> CogrelError:
    words = re.findall(r"[a-z0-9]+", Path(name.partition(":")[2]).name.lower())
    alike = [each for each in timm.list_pretrained() if set(words) <= set(re.split(r"[._]", each))]
    own = f"such as timm:{alike[0]}" if alike else "which `timm.list_pretrained()` lists"
    return CogrelError(
        f"timm:{name} is not a timm model. Use one of timm's own, {own}. Or load it with its own library, "
        "in a module that returns its features, and use --model file.py:Name --set model.backbone=frozen."
    )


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
