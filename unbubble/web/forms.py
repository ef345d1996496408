"""The parameters and bodies that the routes take, with their limits."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, StringConstraints

from unbubble.defaults import (
    DEFAULT_K,
    DEFAULT_VECTORS,
    MAX_ID,
    MAX_K,
    MAX_LIKED,
    VECTORS,
)
from unbubble.graph.schema import Frozen
from unbubble.ingest.live import NewEvent
from unbubble.recommender.request import Filters, ListShape, Request, Rules

Text = Annotated[str, StringConstraints(min_length=1, max_length=MAX_ID)]
K = Annotated[int, Field(ge=1, le=MAX_K, description="Items in the list.")]
Favourites = Annotated[list[Text], Field(max_length=MAX_LIKED)]


class Strict(Frozen):
    """A misspelt filter is refused, never ignored."""

    model_config = ConfigDict(defer_build=False, coerce_numbers_to_str=True)

    def given(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True)


class ListRequest(Request, Strict):
    pass


class Someone(Strict):
    user: Text | None = Field(None, description="A stored user. Give this or `liked`.")
    liked: Favourites | None = Field(None, description="A guest's favourites, oldest first, by id or title.")


class ListFor(ListRequest, Someone):
    disliked: Favourites = Field([], description="What the guest dislikes.")
    scores: dict[Text, float] | None = Field(None, description="By item id, on any scale, in place of the model's.")


class BubbleFor(Filters, Someone):
    disliked: Favourites = Field([], description="What the guest dislikes.")
    diversity: float | None = Field(None, ge=0, le=1, description="Of the list that the history is compared with.")


class Export(Strict):
    text: str = Field(description="A CSV file from Letterboxd or IMDb, or a title or id on each line.")


class Lookup(Strict):
    items: Annotated[list[Text], Field(max_length=MAX_K)]


class Why(ListShape, Strict):
    item: Text


class Opinion(Strict):
    item: Text
    kind: Literal["like", "dislike", "hide"]


class Joining(Strict):
    visitor: Text = Field(description="The id that their events had before they signed in.")


EVENTS_BODY = {
    "requestBody": {
        "content": {"application/json": {"schema": {"type": "array", "items": NewEvent.model_json_schema()}}}
    }
}
"""For the manual alone. The Python API checks the events, so that it can name every one that is wrong."""
CHANGES = {"available": False, "price": 4.5}


class Exploring(Rules, Strict):
    item: Text
    k: K = DEFAULT_K
    across: Text = Field("genre", description="The attribute to take one item from each of.")
    similar: bool = Field(False, description="Simply the nearest items, however many share a group.")
    vectors: str = Field(DEFAULT_VECTORS, description=f"One of {', '.join(VECTORS)}.")
    unseen_by: Text | None = Field(None, description="Leave out what this user has seen or hidden.")


class Searching(Strict):
    q: str = Field("", max_length=MAX_ID, description="A title, or a part of one. With none, the most chosen items.")
    limit: int = Field(DEFAULT_K, ge=1, le=100)
