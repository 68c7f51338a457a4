"""The backbone that does nothing."""

from torch import Tensor, nn

from cogrel.models.contract import TaskInfo


class Pixels(nn.Module):
    """Its features are the image's RGB values."""

    def __init__(self, task: TaskInfo) -> None:
        super().__init__()

    def forward(self, images: Tensor) -> Tensor:
        return images.flatten(1)
