"""What a dataset's relations and ratings mean, and the words to say them in."""

import re
from difflib import get_close_matches
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError, model_validator

from unbubble.errors import InputError

HAS_GENRE = "HAS_GENRE"
IN_CLUSTER = "IN_CLUSTER"
LIKED = "LIKED"
"""The first step of a path that starts from feedback, or from a guest's favourite."""

TYPE_NAME = r"[A-Z][^\Wa-z]*"
LEVELS = 5
LOWEST_LIKED_LEVEL = 3
LOVED_LEVEL = 4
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
            if fault["type"] == "extra_forbidden":
                close = get_close_matches(str(fault["loc"][0]), list(cls.model_fields), 1)
                hint = f"Did you mean {close[0]!r}?" if close else f"Choose from {', '.join(cls.model_fields)}."
                raise InputError(f"Nothing is called {fault['loc'][0]!r} here. {hint}") from error
            raise InputError(f"Can't use {fault['input']!r:.80} for {fault['loc'][0]}. {fault['msg']}.") from error


class Relation(Frozen):
    """A type of link from an item to an entity.

    `kind` says how good a reason the link makes. Paths are grown through a `person` or a `topic`. A `genre`
    measures diversity and is the reason of last resort. A `feature` only informs the embeddings.
    """

    name: Annotated[str, StringConstraints(pattern=rf"^{TYPE_NAME}$")]
    """The type of its edges."""
    kind: Kind
    label: str = ""
    """What the data calls it, where `name` can't spell that."""
    both: str = "both have {} in common"
    """The clause for two items that share the entity, whose name replaces the braces."""
    verb: str = ""
    """What the entity did to one item: used when its role differs between the two."""
    appeal: float = 1
    """How much better a reason it makes than co-viewing does."""

    @model_validator(mode="before")
    @classmethod
    def _from_format_2(cls, stored: Any) -> Any:
        """It had no label, and put a checksum of the words in the name. The clause has the words themselves."""
        if isinstance(stored, dict) and "label" not in stored and re.search(r"_[0-9A-F]{8}$", stored.get("name", "")):
            words = re.fullmatch(r"(?:both have the|both are|they share an?) (.+?)(?: \{\})?", stored.get("both", ""))
            return stored | {"label": words[1].replace("{{", "{").replace("}}", "}") if words else ""}
        return stored

    @property
    def learnt(self) -> bool:
        """Derived from the events, not read from a file."""
        return self.name == IN_CLUSTER


class Schema(Frozen):
    relations: tuple[Relation, ...]
    noun: str = "item"
    verb: str = "chose"
    rating_scale: tuple[float, float] = (1, 5)
    binary: bool = False
    """Whether a rating only says yes or no. A no only keeps the item out of that user's lists."""
    timed: bool = True
    """Without times, the order of a user's events means nothing."""
    genre_name: str = "genre"
    """What the relation of kind `genre` is called in this data."""

    @property
    def chose(self) -> str:
        """The type of an event's edge: WATCHED for films, BOUGHT in a shop."""
        name = re.sub(r"[^A-Z]+", "_", self.verb.upper()).strip("_")
        return name if name not in ("", LIKED) else "CHOSE"

    @property
    def also(self) -> str:
        """The type of a co-viewing edge."""
        return f"ALSO_{self.chose}"

    def names(self, *kinds: Kind) -> list[str]:
        return [relation.name for relation in self.relations if relation.kind in kinds]

    def relation(self, name: str) -> Relation:
        return next(relation for relation in self.relations if relation.name == name)

    @property
    def link_types(self) -> list[str]:
        """Every type of edge that leaves an item. A position in this list is that relation's code."""
        return [*(relation.name for relation in self.relations), self.also]

    @property
    def walked(self) -> list[str]:
        """The types of edge that paths are grown along, with co-viewing last."""
        return [*self.names("person", "topic"), self.also]

    def refused(self, ratings: NDArray[np.float64]) -> NDArray[np.bool_]:
        return (ratings <= 0) & self.binary

    def levels(self, ratings: NDArray[np.float64]) -> NDArray[np.int64]:
        """Ratings mapped to 1..5, whatever the dataset's scale."""
        low, high = self.rating_scale
        scaled = 1 + (LEVELS - 1) * (ratings - low) / (high - low)
        return np.nan_to_num(scaled, nan=UNRATED_LEVEL).round().clip(1, LEVELS).astype(np.int64)
