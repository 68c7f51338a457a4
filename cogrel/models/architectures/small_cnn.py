"""A plain convolutional network: the baseline with nothing relational built in."""

from collections.abc import Sequence

from torch import Tensor, nn

from cogrel.models.contract import Preprocessing, TaskInfo


class SmallCNN(nn.Module):
    """Convolutions with batch norm that halve the image to 4 x 4, then average pooling and a linear head.

    Parameters
    ----------
    channels
        The number of channels in each 3 x 3 convolution. Each of the first five halves the image.
    grey
        Whether it sees images in grey. If false, it sees colour.
    """

    def __init__(
        self, task: TaskInfo, *, channels: Sequence[int] = (16, 32, 48, 64, 64, 96, 96), grey: bool = True
    ) -> None:
        super().__init__()
        self.preprocessing = Preprocessing(grey=grey, mean=(1.0,), std=(-1.0,))
        layers: list[nn.Module] = []
        for depth, (before, after) in enumerate(zip((1 if grey else 3, *channels), channels, strict=False)):
            layers += [
                nn.Conv2d(before, after, 3, stride=2 if depth < 5 else 1, padding=1, bias=False),
                nn.BatchNorm2d(after),
                nn.ReLU(inplace=True),
            ]
        self.features = nn.Sequential(*layers)
        self.head = nn.Linear(channels[-1], task.n_answers)

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.features(images).mean(dim=(2, 3)))
