"""What a caller asks for, checked before any work is done. Python and HTTP both take these fields."""

from collections.abc import Mapping
from datetime import datetime
from numbers import Integral
from typing import Annotated, Self

from pydantic import BeforeValidator, ConfigDict, Field, StringConstraints, model_validator

from unbubble.defaults import DEFAULT_K, MAX_GENRES_NAMED, MAX_ID, MAX_ITEMS_NAMED, MAX_K, MAX_LIKED
from unbubble.errors import InputError
from unbubble.graph.knowledge import nanoseconds
from unbubble.graph.schema import Frozen
from unbubble.graph.titles import text_id, text_ids
from unbubble.recommender.results import GUEST

MAX_RULES = 20
LONGEST_RULE = 2000  # characters
Genres = Annotated[tuple[str, ...], Field(max_length=MAX_GENRES_NAMED), BeforeValidator(text_ids)]
Items = Annotated[tuple[str, ...], Field(max_length=MAX_ITEMS_NAMED), BeforeValidator(text_ids)]


def _caps(given: object) -> object:
    return [f"{name}={most}" for name, most in given.items()] if isinstance(given, Mapping) else text_ids(given)


Rule = Annotated[str, StringConstraints(max_length=LONGEST_RULE)]
Conditions = Annotated[tuple[Rule, ...], Field(max_length=MAX_RULES), BeforeValidator(text_ids)]
Caps = Annotated[tuple[Rule, ...], Field(max_length=MAX_RULES), BeforeValidator(_caps)]
FewItems = Annotated[tuple[Rule, ...], Field(max_length=MAX_LIKED), BeforeValidator(text_ids)]


class Rules(Frozen):
    """What `explore` takes too. `api.keywords` names these for editors, and `cli.options` for the command line."""

    model_config = ConfigDict(populate_by_name=True)

    genres: Genres = Field(default=(), description="Only items with one of these genres.")
    not_genres: Genres = Field(default=(), description="No item with any of these.")
    allow: Items | None = Field(default=None, description="Only these item ids.")
    deny: Items = Field(default=(), description="Never these.")
    where: Conditions = Field(default=(), description="Conditions that every item meets, such as price<20.")
    at_most: Caps = Field(default=(), description="Caps on items that share a value, such as brand=2.")
    pin: FewItems = Field(default=(), description="Items that come first, labelled as promoted.")
    with_: FewItems = Field(default=(), alias="with", description="The product page or basket being looked at.")


class Filters(Rules):
    more: Genres = Field(default=(), description="At least half the list from these genres.")
    less_usual: bool = Field(default=False, description="Less of the genres that fill the history.")
    page: int = Field(default=1, ge=1, le=MAX_K, description="The next k items, with no repeats.")
    repeats: bool = Field(default=False, description="Allow items that the user chose before.")
    fallback: bool = Field(default=False, description="Give an unknown user a list, not an error.")


class ListShape(Frozen):
    k: int = Field(default=DEFAULT_K, ge=1, le=MAX_K, description="Items in the list.")
    diversity: float | None = Field(
        default=None, ge=0, le=1, description="0 ranks by relevance alone; 1 is widest. By default, as in the settings."
    )
    at: str | datetime | None = Field(default=None, description="When the list will be seen, in ISO 8601.")

    @property
    def now(self) -> int | None:
        return None if self.at is None else nanoseconds(self.at)


class Request(Filters, ListShape):
    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        if self.page * self.k > MAX_K:
            raise InputError(f"Page {self.page} of {self.k} items is past the limit of {MAX_K:,} items in all.")
        _ = self.now
        return self


def check_k(k: object) -> None:
    if not (isinstance(k, Integral) and 1 <= int(k) <= MAX_K):
        raise InputError(f"k must be a whole number from 1 to {MAX_K}, not {k!r}.")


def user_id(user: object) -> str:
    text = text_id(user).strip()
    is_unicode = text.encode(errors="replace").decode() == text
    if user is None or not 0 < len(text) <= MAX_ID or text == GUEST or not is_unicode:
        raise InputError(f"{text[:40]!r} can't be a user's id, which is text of 1 to {MAX_ID} characters.")
    return text
