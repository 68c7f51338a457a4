"""A model for cogrel. Try it with: cogrel evaluate --model THIS_FILE:Model --task mts --out results"""

from typing import ClassVar

from torch import Tensor, nn

import cogrel


class Model(nn.Module):
    """Any module that maps a batch of images to one score (a logit) for each answer."""

    # Optional. Without it, images arrive as RGB in [0, 1]. This gives one channel with ink at 1.
    preprocessing = cogrel.Preprocessing(grey=True, mean=(1.0,), std=(-1.0,))
    # Optional. These are its default training settings, which --set and study files can change.
    recipe: ClassVar = {"learning_rate": 1e-3, "batch_size": 64}

    # `n_answers` is filled in for you. Other arguments are options: --set model.width=32.
    def __init__(self, n_answers: int, width: int = 16) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for channels in (1, width, width, width):
            layers += [nn.Conv2d(channels, width, 3, stride=2, padding=1), nn.BatchNorm2d(width), nn.ReLU()]
        self.features = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(4), nn.Flatten())
        self.head = nn.Linear(16 * width, n_answers)

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.features(images))
