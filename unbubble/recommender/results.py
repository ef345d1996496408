"""An explained list, in the user's own ids and words."""

from dataclasses import dataclass, field
from typing import Any, Literal, Self

from unbubble.graph.attributes import label
from unbubble.graph.source import Catalogue

GUEST = "(guest)"
"""The `user` of a list made from favourites alone."""


class Result:
    def to_dict(self) -> dict[str, Any]:
        """As plain lists and dictionaries, ready for JSON."""
        return {name: _plain(value) for name, value in vars(self).items()}


def _plain(value: object) -> object:
    if isinstance(value, tuple):
        return [_plain(part) for part in value]
    return value.to_dict() if isinstance(value, Result) else value


@dataclass(frozen=True)
class Node(Result):
    kind: Literal["user", "item", "entity"]
    id: str
    name: str


@dataclass(frozen=True)
class Path(Result):
    """`relations[i]` joins `nodes[i]` and `nodes[i + 1]`."""

    relations: tuple[str, ...]
    nodes: tuple[Node, ...]


@dataclass(frozen=True)
class Recommendation(Result):
    item: str
    title: str
    score: float
    """The probability that the user goes on to this item, among all that could be listed; or an outside score."""
    reason: str
    path: Path | None
    genres: tuple[str, ...]
    promoted: bool = field(default=False, kw_only=True)
    """It was pinned, so it has no score and no path."""


@dataclass(frozen=True)
class Relative(Recommendation):
    group: str | None
    """The genre, or the value of another attribute, that the item stands for."""


@dataclass(frozen=True)
class ExplainedList(Result):
    user: str
    items: tuple[Recommendation, ...]
    dataset: str
    entropy: float
    """The list's genre entropy, in bits."""
    history_entropy: float
    note: str | None = None
    """Says why the list is short, or is not personal."""
    spread_over: str = "genre"
    """What stands for genres in this data."""
    model: str | None = None
    """The version that made it. None with outside scores."""

    @property
    def steps(self) -> list[list[str | None]]:
        """Each path as the saved query `paths` takes it: liked item, relation, entity, relation, listed item, event."""
        steps: list[list[str | None]] = []
        for path in (entry.path for entry in self.items if entry.path):
            match [node.id for node in path.nodes], path.relations:
                case [_, liked, entity, item], [event, first, last]:
                    steps.append([liked, first, entity, last, item, event])
                case [_, liked, item], [event, coviewing]:
                    steps.append([liked, coviewing, None, None, item, event])
                case [_, repeated], [event]:
                    steps.append([repeated, None, None, None, None, event])
        return steps

    @property
    def drawn(self) -> list[list[int | str | None]]:
        """Each item as the query `draw_picture` takes it."""
        rows: list[list[int | str | None]] = []
        for rank, entry in enumerate(self.items, 1):
            way: list[str | None] = [None] * 7
            match entry.path and (entry.path.nodes, entry.path.relations):
                case [_, liked, link, _], [event, first, last]:
                    way = [liked.id, liked.name, event, link.id, link.name, first, last]
                case [_, liked, _], [event, coviewing]:
                    way = [liked.id, liked.name, event, None, None, coviewing, None]
                case _, [event]:
                    way[2] = event
            rows.append([rank, entry.title, entry.reason, *way])
        return rows


@dataclass(frozen=True)
class ShownList(ExplainedList):
    list_id: str = ""


@dataclass(frozen=True)
class Item(Result):
    item: str
    title: str
    genres: tuple[str, ...]

    @classmethod
    def of(cls, row: int, catalogue: Catalogue) -> Self:
        return cls(catalogue.ids[row], catalogue.names[row], catalogue.genres_of(row))


@dataclass(frozen=True)
class Favourites(Result):
    """What a file of someone's ratings says of this catalogue."""

    liked: tuple[Item, ...]
    disliked: tuple[Item, ...]
    unmatched: tuple[str, ...]
    """Titles that name no one item here."""


@dataclass(frozen=True)
class ItemDetails(Result):
    item: str
    title: str
    available: bool
    parent: str | None
    """The product that it is a variant of."""
    attributes: dict[str, float | bool | str]


@dataclass(frozen=True)
class Receipt(Result):
    """What became of a batch of events. The three numbers add up to its length."""

    stored: int
    duplicates: int
    """These were stored before."""
    erased: int
    """These are of users who were erased, and were left out."""


@dataclass(frozen=True)
class Opinion(Item):
    kind: str
    """like, dislike or hide"""


@dataclass(frozen=True)
class Profile(Result):
    user: str
    events: int
    latest: tuple[Item, ...]
    mix: tuple[tuple[str, float], ...]
    """Each genre's share of the history."""
    feedback: tuple[Opinion, ...]


@dataclass(frozen=True)
class Overview(Result):
    name: str
    items: int
    noun: str
    verb: str
    genre_name: str
    genres: tuple[str, ...]
    attributes: tuple[str, ...]
    """What `explore` can go across. What stands for genres comes first."""
    example_user: str | None
    diversity: float
    """That of a request which names none."""
    values: tuple[str, ...] = ()
    """The typed attributes, for `where`."""
    simulated: bool = False
    """Whether its users are the sample's invented ones."""

    @classmethod
    def of(cls, catalogue: Catalogue, example_user: str | None, diversity: float) -> Self:
        from unbubble.ingest.presets.sample import has_simulated_users

        schema = catalogue.schema
        walked = map(schema.relation, schema.names("person", "topic"))
        named = [relation for relation in walked if "{}" in relation.both]  # their entities have names
        attributes = tuple(map(label, [*map(schema.relation, schema.names("genre")), *named]))
        genres = tuple(sorted(catalogue.genre_names))
        return cls(
            catalogue.dataset,
            catalogue.items,
            schema.noun,
            schema.verb,
            schema.genre_name,
            genres,
            attributes,
            example_user,
            diversity,
            tuple(attribute.name for attribute in schema.attributes),
            has_simulated_users(catalogue.ids, catalogue.names),
        )


@dataclass(frozen=True)
class Reason(Result):
    reason: str
    path: Path


@dataclass(frozen=True)
class Influence(Result):
    item: str
    title: str
    factor: float
    """How many times as likely the explained item is for this one being in the history."""


@dataclass(frozen=True)
class Explanation(Result):
    user: str
    item: str
    title: str
    verdict: str
    place: int | None
    """In the user's list, from 1."""
    rank: int | None
    """By score, among the `out_of` items that could be listed. None for an item that can't be."""
    out_of: int
    score: float | None
    paths: tuple[Reason, ...]
    influences: tuple[Influence, ...]
