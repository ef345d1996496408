"""The parameters and bodies that the routes take, with their limits."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from unbubble.defaults import (
    DEFAULT_DIVERSITY,
    DEFAULT_K,
    DEFAULT_VECTORS,
    MAX_GENRES_NAMED,
    MAX_ID,
    MAX_K,
    MAX_LIKED,
    VECTORS,
)

MAX_IDS = 20_000
Text = Annotated[str, StringConstraints(min_length=1, max_length=MAX_ID)]
K = Annotated[int, Field(ge=1, le=MAX_K, description="Items in the list.")]
Favourites = Annotated[list[Text], Field(max_length=MAX_LIKED)]
Genres = Annotated[list[Text], Field(max_length=MAX_GENRES_NAMED)]
Ids = Annotated[list[Text], Field(max_length=MAX_IDS)]


class Strict(BaseModel):
    """A misspelt filter is refused, never ignored."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    def given(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True)


class Listing(Strict):
    k: K = DEFAULT_K
    diversity: float = Field(DEFAULT_DIVERSITY, ge=0, le=1, description="0 ranks by relevance alone; 1 is widest.")
    at: Text | None = Field(None, description="When the list will be seen, in ISO 8601.")


class Filters(Listing):
    genres: Genres = Field([], description="Only items with one of these genres.")
    not_genres: Genres = Field([], description="No item with any of these.")
    more: Genres = Field([], description="At least half the list from these genres.")
    less_usual: bool = Field(False, description="Less of the genres that fill the history.")
    allow: Ids | None = Field(None, description="Only these item ids.")
    deny: Ids = Field([], description="Never these.")
    page: int = Field(1, ge=1, le=MAX_K, description="The next k items, with no repeats.")
    repeats: bool = Field(False, description="Allow items that the user chose before.")


class Someone(Strict):
    user: Text | None = Field(None, description="A stored user. Give this or `liked`.")
    liked: Favourites | None = Field(None, description="A guest's favourites, oldest first, by id or title.")


class ListFor(Filters, Someone):
    disliked: Favourites = Field([], description="What the guest dislikes.")


class Why(Listing):
    item: Text


class Opinion(Strict):
    item: Text
    kind: Literal["like", "dislike", "hide"]


class Exploring(Strict):
    item: Text
    k: K = DEFAULT_K
    across: Text = Field("genre", description="The attribute to take one item from each of.")
    similar: bool = Field(False, description="Simply the nearest items, however many share a group.")
    vectors: str = Field(DEFAULT_VECTORS, description=f"One of {', '.join(VECTORS)}.")
    unseen_by: Text | None = Field(None, description="Leave out what this user has seen or hidden.")


class Searching(Strict):
    q: str = Field("", max_length=MAX_ID, description="A title, or a part of one. With none, the most chosen items.")
    limit: int = Field(DEFAULT_K, ge=1, le=100)
