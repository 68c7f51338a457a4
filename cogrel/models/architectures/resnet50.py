"""ResNet-50, pretrained on ImageNet and fine-tuned whole.

He, Zhang, Ren & Sun (2016), Deep residual learning for image recognition.
Used as in Puebla & Bowers (2024): torchvision's network and weights, with the canvas at its own size.
"""

from collections.abc import Mapping, Sequence

from torch import Tensor, nn
from torchvision.models.resnet import BasicBlock, Bottleneck, ResNet, ResNet50_Weights

from cogrel._support.errors import CogrelError, suggest
from cogrel.models.contract import Preprocessing, TaskInfo
from cogrel.models.option_checks import at_least
from cogrel.models.weight_files import downloading, load_weights, read_weights

_PUBLISHED = "torchvision/IMAGENET1K_V2"
_REMEDY = (
    "Check the connection, or pass `--set model.weights=FILE` for a local copy or "
    "`--set model.weights=timm/resnet50.tv2_in1k` for the published weights from Hugging Face"
)


def _fetch(weights: str) -> Mapping[str, Tensor]:
    hub, _, name = weights.partition("/")
    if hub == "torchvision":
        if name not in ResNet50_Weights.__members__:
            choices = ", ".join(f"torchvision/{choice.name}" for choice in ResNet50_Weights)
            raise CogrelError(f"There are no weights '{weights}'. Use one of: {choices}.")
        with downloading(weights, _REMEDY, "torch"):
            return ResNet50_Weights[name].get_state_dict(check_hash=True, weights_only=True)
    if hub == "timm":
        import timm

        if name not in (names := timm.list_pretrained("resnet[0-9][0-9].*")):
            raise CogrelError(
                f"There are no weights '{weights}'. {suggest(weights, [f'timm/{n}' for n in names])}"
            )
        with downloading(weights, _REMEDY):
            return timm.create_model(name, pretrained=True).state_dict()
    return read_weights(weights)[0]


class ResNet50(nn.Module):
    """A residual network under a linear head. All of it is trained, batch norm included.

    Parameters
    ----------
    pretrained
        Whether to start from pretrained weights. If false, it starts from random ones.
    weights
        Which weights to start from: `torchvision/IMAGENET1K_V2` (the published choice, used if this is
        unset), `torchvision/IMAGENET1K_V1`, one of timm's plain ResNets as `timm/NAME.TAG`, or a file.
        `timm/resnet50.tv2_in1k` is a copy of the published weights on Hugging Face.
    resolution
        The side of the square to which each image is resized, in pixels. If unset, the image keeps its size.
    blocks
        The number of blocks in each of the four stages. Giving three numbers leaves the last stage out.
    width
        The number of channels in the first bottleneck.
    bottleneck
        Whether to use the bottleneck blocks of ResNet-50. If false, it uses the plain blocks of ResNet-18.
    standardise
        Whether to standardise each image by its own mean and spread, in place of ImageNet's.
    """

    def __init__(
        self,
        task: TaskInfo,
        *,
        pretrained: bool = True,
        weights: str | None = None,
        resolution: int | None = None,
        blocks: Sequence[int] = (3, 4, 6, 3),
        width: int = 64,
        bottleneck: bool = True,
        standardise: bool = False,
    ) -> None:
        super().__init__()
        at_least(1, resolution=resolution, blocks=blocks, width=width)
        if len(blocks) not in (3, 4):
            raise CogrelError(
                f"The setting model.blocks is {blocks}. Give four counts, one for each stage, or three."
            )
        if not bottleneck and width != 64:
            raise CogrelError(
                f"The setting model.width is {width}, but only bottlenecks have one. Remove it."
            )
        size = None if resolution is None else (resolution, resolution)
        self.preprocessing = (
            Preprocessing(size=size, standardise=True)
            if standardise
            else Preprocessing(size=size, mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225))
        )
        block = Bottleneck if bottleneck else BasicBlock
        self.backbone = ResNet(block, [*blocks, 1][:4], num_classes=1, width_per_group=width)
        self.head = nn.Linear(block.expansion * 64 * 2 ** (len(blocks) - 1), task.n_answers)
        left_out = ("fc",) if len(blocks) == 4 else ("layer4", "fc")
        for name in left_out:
            setattr(self.backbone, name, nn.Identity())
        if pretrained:
            weights = _PUBLISHED if weights is None else weights
            state = {name: value for name, value in _fetch(weights).items() if not name.startswith(left_out)}
            kind = "ResNet-50" if bottleneck else "ResNet of basic blocks"
            load_weights(self.backbone, state, weights, f"a {kind} in torchvision's layout")

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.backbone(images))
