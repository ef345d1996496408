"""What a dataset's relations and ratings mean, and the words to say them in."""

from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError

from unbubble.errors import InputError

WATCHED = "WATCHED"
ALSO_WATCHED = "ALSO_WATCHED"
HAS_GENRE = "HAS_GENRE"

LEVELS = 5
LOWEST_LIKED_LEVEL = 3
UNRATED_LEVEL = 4

Kind = Literal["person", "topic", "genre", "feature"]


class Frozen(BaseModel):
    """Settings and stored records: immutable, and refusing unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @classmethod
    def checked(cls, **values: object) -> Self:
        """From a user's values, with an error that they can act on."""
        try:
            return cls(**values)
        except ValidationError as error:
            fault = error.errors()[0]
            raise InputError(f"Can't use {fault['input']!r} for {fault['loc'][0]}. {fault['msg']}.") from error


class Relation(Frozen):
    """A type of link from an item to an entity.

    `kind` says how good a reason the link makes. Paths are grown through a `person` or a `topic`. A `genre`
    measures diversity and is the reason of last resort. A `feature` only informs the embeddings.
    """

    name: Annotated[str, StringConstraints(pattern=r"^[A-Z][A-Z0-9_]*$")]
    kind: Kind
    both: str = "both have {} in common"
    """The clause for two items that share the entity, whose name replaces the braces."""
    verb: str = ""
    """What the entity did to one item: used when its role differs between the two."""
    appeal: float = 1
    """How much better a reason it makes than co-viewing does."""


class Schema(Frozen):
    relations: tuple[Relation, ...]
    noun: str = "item"
    verb: str = "chose"
    rating_scale: tuple[float, float] = (1, 5)

    def names(self, *kinds: Kind) -> list[str]:
        return [relation.name for relation in self.relations if relation.kind in kinds]

    def relation(self, name: str) -> Relation:
        return next(relation for relation in self.relations if relation.name == name)

    @property
    def link_types(self) -> list[str]:
        """Every type of edge that leaves an item. A position in this list is that relation's code."""
        return [*(relation.name for relation in self.relations), ALSO_WATCHED]

    def levels(self, ratings: NDArray[np.float64]) -> NDArray[np.int64]:
        """Ratings mapped to 1..5, whatever the dataset's scale."""
        low, high = self.rating_scale
        scaled = 1 + (LEVELS - 1) * (ratings - low) / (high - low)
        return np.nan_to_num(scaled, nan=UNRATED_LEVEL).round().clip(1, LEVELS).astype(np.int64)
