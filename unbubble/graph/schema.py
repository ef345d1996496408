"""What a dataset's relations and ratings mean, and the words to say them in."""

import re
from difflib import get_close_matches
from functools import lru_cache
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
BROWSING_LEVEL = 3
COUNT_STEP = 4
"""A count so many times the usual one is a level higher, and so many times smaller, a level lower."""

Kind = Literal["person", "topic", "genre", "feature"]
Meaning = Literal["interest", "goal", "dislike", "undo", "shown"]
POSITIVE: tuple[Meaning, ...] = ("interest", "goal")
ValueKind = Literal["number", "date", "flag", "text"]


class Frozen(BaseModel):
    """Settings and stored records: immutable, and refusing unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @classmethod
    def checked(cls, /, **values: object) -> Self:
        """From a user's values, with an error that they can act on."""
        try:
            return cls(**values)
        except ValidationError as error:
            fault = error.errors()[0]
            if fault["type"] == "extra_forbidden":
                close = get_close_matches(str(fault["loc"][0]), list(cls.model_fields), 1)
                hint = f"Did you mean {close[0]!r}?" if close else f"Choose from {', '.join(cls.model_fields)}."
                raise InputError(f"Nothing is called {fault['loc'][0]!r} here. {hint}") from error
            if fault["type"] == "missing":
                raise InputError(f"{fault['loc'][0]!r} is missing.") from error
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


class EventType(Frozen):
    name: str
    """Empty for the events of a log that names no types."""
    edge: Annotated[str, StringConstraints(pattern=rf"^{TYPE_NAME}$")]
    verb: str
    """What the user did. The item follows it, or replaces its braces."""
    meaning: Meaning = "interest"
    level: int = UNRATED_LEVEL
    """The rating, from 1 to 5, that an unrated event of this type stands for."""
    spellings: tuple[str, ...] = ()
    """Other names that the user gave for it."""

    def did(self, item: str) -> str:
        return self.verb.replace("{}", item) if "{}" in self.verb else f"{self.verb} {item}"


@lru_cache
def _untyped(verb: str) -> EventType:
    edge = re.sub(r"[^A-Z]+", "_", verb.upper()).strip("_")
    meaning: Meaning = "goal" if verb == "bought" else "interest"
    return EventType(name="", edge=edge if edge not in ("", LIKED) else "CHOSE", verb=verb, meaning=meaning)


class Attribute(Frozen):
    """A typed value of an item, such as its price. It can filter a list, and is never a reason."""

    name: str
    kind: ValueKind
    availability: Literal["says", "denies"] | None = None
    """Whether a true or positive value says that the item is available, as `stock` does, or that it is not."""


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
    event_types: tuple[EventType, ...] = ()
    """Empty where the events have no types. Read `types`."""
    usual_count: float | None = None
    """The median, where an event's weight is a count such as plays. Otherwise a weight is a quantity."""
    attributes: tuple[Attribute, ...] = ()
    vector_size: int = 0
    """Of the items' own vectors, if they have any."""
    text_model: str | None = None
    """The pretrained model that makes them from titles and descriptions, unless they are the user's own."""
    catalogued: bool = False
    """Whether a catalogue was given. An item that it lacks is then never listed."""
    origin: str | None = None
    """Where it was loaded from the user's own graph: how, as JSON."""

    @property
    def types(self) -> tuple[EventType, ...]:
        """A position in this list is that type's code. An event that names no type has the first."""
        return self.event_types or (_untyped(self.verb),)

    def means(self, *meanings: Meaning) -> NDArray[np.bool_]:
        """[types]"""
        return np.array([kind.meaning in meanings for kind in self.types])

    @property
    def is_browsing(self) -> NDArray[np.bool_]:
        """[types]: true for a mere look, which says nothing of what the user thinks."""
        return np.array([kind.level == BROWSING_LEVEL and kind.meaning == "interest" for kind in self.types])

    @property
    def uses_up(self) -> NDArray[np.bool_]:
        """[types]: whether an item leaves the user's lists after such an event. Given a goal, interest does not."""
        if not self.means("goal").any():
            return self.means(*POSITIVE)
        return np.array([kind.meaning == "goal" or not kind.name for kind in self.types])

    @property
    def event_edges(self) -> list[str]:
        """The types of edge that leave a user: WATCHED for films, BOUGHT and VIEWED in a shop."""
        return [kind.edge for kind in self.types]

    @property
    def also(self) -> str:
        """The type of a co-viewing edge."""
        return f"ALSO_{_untyped(self.verb).edge}"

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

    def levels(
        self, ratings: NDArray[np.float64], types: NDArray[np.int16], weights: NDArray[np.float32]
    ) -> NDArray[np.int64]:
        """[events]: from 1 to 5, whatever the dataset's scale. With no rating, the type and any count decide."""
        unrated = np.array([kind.level for kind in self.types], np.int8)[types]
        if self.usual_count:
            is_high = weights >= COUNT_STEP * self.usual_count
            is_low = weights <= self.usual_count / COUNT_STEP
            unrated = (unrated + is_high - is_low).clip(LOWEST_LIKED_LEVEL, LEVELS)
        low, high = self.rating_scale
        scaled = 1 + (LEVELS - 1) * (ratings - low) / (high - low)
        np.copyto(scaled, unrated, where=np.isnan(scaled))
        return scaled.round(out=scaled).clip(1, LEVELS, out=scaled).astype(np.int64)
