"""The options that say how any backbone is read out, and not how it is built."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal, get_type_hints

from cogrel._support.errors import CogrelError
from cogrel.models.catalogue import Card, read_card


@dataclass(frozen=True, kw_only=True)
class Readout:
    """Each is a setting, as in `model.layer`, unless the model has an option of that name itself."""

    backbone: Literal["frozen", "fine-tuned"] | None = None
    """Puts a new linear head on the model's features. The model stays as it is if this is `frozen`, and is
    trained with the head if this is `fine-tuned`."""
    layer: int | str | None = None
    """The layer to read: a name or number from `cogrel list layers`, or `output`."""
    readout: Literal["head", "similarity"] = "head"
    """With `head`, a trained layer gives the answer. With `similarity`, nothing is trained but a threshold,
    and the distances between the objects' embeddings give the answer."""
    distance: Literal["cosine", "euclidean"] = "cosine"
    """For a readout by similarity, the distance between embeddings: `cosine` or `euclidean`."""
    centred: bool = True
    """For a readout by similarity, whether each object is moved to the middle of its canvas."""

    @property
    def by_similarity(self) -> bool:
        return self.readout == "similarity"

    @property
    def is_probe(self) -> bool:
        """Whether it is a linear head on one layer of a frozen backbone."""
        return not self.by_similarity and self.backbone == "frozen" and self.layer is not None

    @property
    def reads_features(self) -> bool:
        return self.by_similarity or self.backbone is not None or self.layer is not None

    @property
    def card(self) -> Card | None:
        """The card whose recipe, and subject, take the place of the model's own."""
        if self.by_similarity or self.is_probe:
            return read_card("shared/similarity" if self.by_similarity else "shared/linear-probe")
        return None

    def check(self, model: str) -> None:
        for name in ("distance", "centred"):
            if not self.by_similarity and getattr(self, name) != getattr(Readout, name):
                raise CogrelError(
                    f"model.{name} is for a readout by similarity, and {model} has a head. "
                    "Add --set model.readout=similarity, or remove it."
                )


READOUT_TYPES: Mapping[str, Any] = get_type_hints(Readout)
READOUT_DEFAULTS: Mapping[str, Any] = {field.name: field.default for field in fields(Readout)}
