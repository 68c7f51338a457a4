"""Two small networks for the checks of recovery. Neither magnifies rounding errors."""

from torch import nn

from cogrel import Preprocessing


class Steady(nn.Sequential):
    """Treats each trial alone and draws nothing, so that splitting a batch changes only the rounding."""

    preprocessing = Preprocessing(grey=True, size=(64, 64))

    def __init__(self, n_answers: int, width: int = 4) -> None:
        layers = nn.Conv2d(1, width, 3, padding=1), nn.Tanh(), nn.Conv2d(width, width, 3, 2, 1), nn.Tanh()
        super().__init__(*layers, nn.AvgPool2d(8), nn.Flatten(), nn.Linear(16 * width, n_answers))


class Noisy(Steady):
    """Has batch statistics and dropout, which a resumed run must take up where they were."""

    def __init__(self, n_answers: int) -> None:
        super().__init__(n_answers)
        self.insert(len(self) - 1, nn.Dropout(0.5))
        self.insert(2, nn.BatchNorm2d(4))
