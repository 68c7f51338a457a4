"""Any vision encoder of the transformers library (Wolf et al., 2020), as a backbone."""

import inspect
from typing import Any

import torch
from torch import Tensor, nn
from torchvision.transforms.v2.functional import resize

from cogrel._support.errors import CogrelError
from cogrel.models.contract import TaskInfo
from cogrel.models.hub import Checkpoint
from cogrel.models.option_checks import at_least, multiple_of

_EXAMPLE = "such as hf:facebook/dinov2-small"
_NOT_FOR_IMAGES = ("text_model", "text_projection")


class HuggingFaceBackbone(nn.Module):
    """The encoder's pooled output, after its own image processor.

    Parameters
    ----------
    name
        A model on the Hugging Face hub, or a folder.
    pretrained
        Whether to start from pretrained weights. If false, it starts from random ones.
    revision
        A branch or commit on the hub. It is resolved to a commit, which is recorded with the run.
    size
        The side of the square to which each image is resized, in pixels. If unset, the checkpoint's own image
        processor decides.
    crop
        Whether to keep the processor's centre crop. A crop could cut an object off, so by default the whole
        canvas is resized to the crop's size.
    """

    def __init__(
        self,
        task: TaskInfo,
        *,
        name: str,
        pretrained: bool = True,
        revision: str | None = None,
        size: int | None = None,
        crop: bool = False,
    ) -> None:
        super().__init__()
        at_least(1, size=size)
        if size and crop:
            raise CogrelError("model.crop keeps the processor's own size. Remove it, or model.size.")
        checkpoint = Checkpoint(f"hf:{name}", name, revision)
        self.weights_name = "@".join(filter(None, [name, checkpoint.revision]))
        self.encoder = _encoder(checkpoint, pretrained)
        with checkpoint.explained("has no image processor that can be loaded") as library:
            self._processor = library.AutoImageProcessor.from_pretrained(**checkpoint.arguments)
        self._size = (size, size) if size else None
        if not (size or crop) and any(getattr(self._processor, k, 0) for k in ("do_center_crop", "crop_pct")):
            blank = torch.zeros(3, task.height, task.width, dtype=torch.uint8)
            self._size = tuple(self._processor(blank, return_tensors="pt")["pixel_values"].shape[-2:])
        config = getattr(self.encoder.config, "vision_config", self.encoder.config)
        if size and isinstance(patch := getattr(config, "patch_size", None), int):
            multiple_of(patch, "the size of a patch", size=size)
        accepted = inspect.signature(self._embed).parameters
        self._extra = {key: True for key in ("interpolate_pos_encoding",) if size and key in accepted}

    @staticmethod
    def pin(*, name: str, revision: str | None = None, **_: Any) -> dict[str, Any]:
        """Return the options that name these very weights, whatever becomes of the hub's branch."""
        found = Checkpoint(f"hf:{name}", name, revision).revision
        return {"revision": found} if found else {}

    @property
    def _embed(self) -> Any:
        # A model of images and text, such as CLIP, projects its image tower's output.
        return getattr(self.encoder, "get_image_features", self.encoder.forward)

    def forward(self, images: Tensor) -> Tensor:
        # Processors resize whole numbers, and round. Attribution needs a path for its gradient.
        pixels = images * 255 if images.requires_grad else (images * 255).round().to(torch.uint8)
        steps = {}
        if self._size:
            pixels = resize(pixels, list(self._size), int(self._processor.resample), antialias=True)
            pixels, steps = pixels.clamp(0, 255), {"do_resize": False, "do_center_crop": False}
        inputs = self._processor(pixels, return_tensors="pt", **steps)
        output = self._embed(**inputs.to(images.device), **self._extra)
        if isinstance(output, Tensor):
            return output.flatten(1)
        if (pooled := getattr(output, "pooler_output", None)) is not None:
            return pooled.flatten(1)
        last = output.last_hidden_state
        if last.ndim > 3:
            return last.flatten(2).mean(2)
        has_token = any(name.endswith("cls_token") for name, _ in self.encoder.named_parameters())
        return last[:, 0] if has_token else last.mean(1)


def _encoder(checkpoint: Checkpoint, pretrained: bool) -> Any:
    with checkpoint.explained("cannot be loaded") as library:
        config = library.AutoConfig.from_pretrained(**checkpoint.arguments)
        _require_encoder(checkpoint, config, library)
        if hasattr(config, "mask_ratio"):
            # A masked autoencoder would hide most of each image, at random.
            config.mask_ratio = 0.0
        if pretrained:
            encoder, report = library.AutoModel.from_pretrained(
                **checkpoint.arguments, config=config, dtype=torch.float32, output_loading_info=True
            )
        else:
            encoder = library.AutoModel.from_config(config, dtype=torch.float32, trust_remote_code=False)
            report = {"missing_keys": ()}
    # Most checkpoints never trained this extra layer, or lack it, and then transformers makes it up.
    if hasattr(getattr(encoder, "pooler", None), "dense"):
        encoder.pooler = None
    for part in _NOT_FOR_IMAGES:
        if hasattr(encoder, part):
            setattr(encoder, part, None)
    used = encoder.state_dict()
    if missing := sorted(key for key in report["missing_keys"] if key in used):
        raise CogrelError(
            f"{checkpoint.title} has no weights for '{missing[0]}' ({len(missing)} in all), which would be "
            f"random. Choose a whole checkpoint of an encoder, {_EXAMPLE}."
        )
    return encoder


def _require_encoder(checkpoint: Checkpoint, config: Any, library: Any) -> None:
    title, classes = checkpoint.title, library.MODEL_MAPPING.get(type(config), ())
    kinds = classes if isinstance(classes, tuple) else (classes,)
    if not any("pixel_values" in inspect.signature(kind.forward).parameters for kind in kinds):
        raise CogrelError(
            f"{title} is not a vision encoder: it is a {config.model_type} model, which does not turn an "
            f"image into features. Choose one that does, {_EXAMPLE}."
        )
    if type(config) in library.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING:
        raise CogrelError(
            f"{title} is a vision-language model. Ask it as vlm:{checkpoint.name}, or choose an encoder, "
            f"{_EXAMPLE}."
        )
    if config.model_type == "timm_wrapper":
        # Its processor always crops.
        place = "hf-hub" if checkpoint.revision else "local-dir"
        raise CogrelError(f"{title} is a timm model. Name it timm:{place}:{checkpoint.name}.")
