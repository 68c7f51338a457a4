"""A positive control with grouping built in: it shows that a task can be learned from pixels.

Ink is grouped into connected objects, each is centred and embedded by one shared encoder, and the answer
is learned from the embeddings' pairwise distances and the objects' positions. It matches pixels, so it is
no model of how a relation is learned.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from cogrel.models.contract import Preprocessing, TaskInfo

_FAINTEST_INK = 0.002
# Distances below this count as zero, which hides rounding differences between copies.
_DISTANCE_FLOOR = 1e-3


@torch.library.custom_op("cogrel::group_objects", mutates_args=())
def group_objects(images: Tensor, count: int) -> Tensor:
    """Number the `count` largest 8-connected blobs of each image from 1, and all else 0."""
    from scipy import ndimage

    inked = (images.amax(1) > _FAINTEST_INK).cpu().numpy()
    groups = np.empty(inked.shape, np.int16)
    for ink, group in zip(inked, groups, strict=True):
        blobs, n = ndimage.label(ink, np.ones((3, 3)))
        largest = np.argsort(-np.bincount(blobs[ink], minlength=n + 1)[1:], kind="stable")[:count]
        numbers = np.zeros(n + 1, np.int16)
        numbers[largest + 1] = np.arange(1, len(largest) + 1)
        numbers.take(blobs, out=group)
    return torch.from_numpy(groups).to(images.device)


@group_objects.register_fake
def _(images: Tensor, count: int) -> Tensor:
    return images.new_empty((images.shape[0], *images.shape[2:]), dtype=torch.int16)


class ObjectFiles(nn.Module):
    """Makes an object file (Kahneman, Treisman & Gibbs, 1992) for each connected component of ink.

    Parameters
    ----------
    width
        The number of channels in the encoder's first convolution. The later layers grow with it.
    hidden
        The width of the layers that map the objects' distances and positions to the answer.
    """

    preprocessing = Preprocessing()

    def __init__(self, task: TaskInfo, *, width: int = 16, hidden: int = 128) -> None:
        super().__init__()
        self.count = max(2, task.n_objects)
        self.window = max(8, min(task.height, task.width) // 2)
        self.encoder = nn.Sequential(
            nn.Conv2d(3, width, 4, stride=4),
            nn.ReLU(),
            nn.Conv2d(width, 2 * width, 3, stride=2, padding=1),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(2 * width * ((self.window // 4 + 1) // 2) ** 2, 4 * width, bias=False),
        )
        self.pair = nn.Sequential(nn.Linear(5, hidden), nn.ReLU(), nn.Linear(hidden, hidden), nn.ReLU())
        self.answer = nn.Sequential(nn.Linear(hidden, hidden), nn.ReLU(), nn.Linear(hidden, task.n_answers))

    def forward(self, images: Tensor) -> Tensor:
        crops, positions = self._object_files(images)
        embeddings = self.encoder(crops.flatten(0, 1)).unflatten(0, crops.shape[:2]).float()
        first, second = torch.triu_indices(self.count, self.count, 1, device=images.device)
        first, second = torch.cat([first, second]), torch.cat([second, first])
        squared = (embeddings[:, first] - embeddings[:, second]).square().sum(-1, keepdim=True)
        similarity = 1 / (1 + torch.log1p(squared / _DISTANCE_FLOOR**2))
        pairs = self.pair(torch.cat([similarity, positions[:, first], positions[:, second]], dim=-1))
        # A trial may have fewer objects than the training task, and empty crops must not match each other.
        present = crops.detach().abs().amax(dim=(2, 3, 4)) > 0
        weights = (present[:, first] & present[:, second])[..., None] * similarity
        return self.answer((pairs * weights).sum(1) * 3 / present.sum(1, keepdim=True).clamp(min=3))

    def _object_files(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Return each object alone in the middle of a window, and its position in [-2, 2]."""
        batch, channels, height, width = images.shape
        ink = images.contiguous() - images[:, :, :1, :1]
        contrast = ink.detach().abs()
        groups = group_objects(contrast, self.count)
        numbers = torch.arange(1, self.count + 1, device=images.device, dtype=groups.dtype).view(1, -1, 1, 1)
        masks = (groups[:, None] == numbers).to(torch.uint8)
        rows, columns = _middle(masks.amax(3)), _middle(masks.amax(2))

        offsets = torch.arange(self.window, device=images.device) - self.window // 2
        ys = (rows[..., None] + offsets).clamp(-1, height) + 1
        xs = (columns[..., None] + offsets).clamp(-1, width) + 1
        index = (ys[..., :, None] * (width + 2) + xs[..., None, :]).flatten(1)
        shape = (batch, self.count, self.window, self.window)
        own = functional.pad(groups, (1, 1, 1, 1)).flatten(1).gather(1, index).view(shape) == numbers
        padded = functional.pad(ink, (1, 1, 1, 1)).flatten(2)
        crops = (
            padded.gather(2, index[:, None].expand(-1, channels, -1)).unflatten(2, shape[1:]).transpose(1, 2)
        )
        gain = own / contrast.amax(dim=(1, 2, 3), keepdim=True).clamp(min=_FAINTEST_INK)
        return crops * gain[:, :, None], torch.stack([columns / width, rows / height], dim=-1) * 4 - 2


def _middle(occupied: Tensor) -> Tensor:
    """Return the middle of the span of ones along the last axis."""
    return (occupied.argmax(-1) + occupied.shape[-1] - occupied.flip(-1).argmax(-1)) // 2
