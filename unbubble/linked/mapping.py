"""What a dataset is in the user's graph. It is saved in the dataset's schema, so that `sync` reads as the load did."""

from typing import Any, Self

from unbubble.errors import InputError
from unbubble.graph.schema import Frozen, Schema
from unbubble.linked.patterns import Hop, Pattern, labelled, quoted_name


class Nodes(Frozen):
    labels: tuple[str, ...]
    id: str
    """The property that tells them apart."""

    def match(self, variable: str) -> str:
        return f"MATCH ({variable}{labelled(self.labels)})"

    def id_of(self, variable: str) -> str:
        return f"{variable}.{quoted_name(self.id)}"

    def __str__(self) -> str:
        return f"{labelled(self.labels)}.{self.id}"


class Place(Frozen):
    """Where a value of an event sits: in a property of a part of the pattern, or in a column of the query."""

    variable: str
    key: str | None = None
    shown: str
    is_list: bool = False

    @property
    def cypher(self) -> str:
        return ".".join(quoted_name(name) for name in (self.variable, self.key) if name)


class Events(Frozen):
    """One pattern, or one query."""

    pattern: Pattern | None = None
    query: str | None = None
    gives_nodes: tuple[str, ...] = ("user", "item")
    """A query may give an id in the place of either."""
    places: dict[str, Place] = {}  # noqa: RUF012
    """By role."""
    name: str = ""
    """Its type of event, where no place says."""

    @property
    def rows(self) -> str:
        """Cypher that binds `user`, `item` and the places."""
        return f"MATCH {self.pattern.cypher()}" if self.pattern else f"CALL () {{\n{self.query}\n}}"

    @property
    def can_follow(self) -> bool:
        """Whether times can say what is new."""
        return bool(self.pattern) and "time" in self.places and not self.places["time"].is_list

    def __str__(self) -> str:
        return str(self.pattern or " ".join((self.query or "").split()))


class Link(Frozen):
    """From an item to an entity, or with `after`, from the entities of another link to further ones."""

    hop: Hop
    label: str
    """Its name in reasons."""
    name: str | None
    key: str | None
    """The properties that name an entity and tell it apart. With no key, its element id does."""
    after: int | None = None
    repeats: bool = False
    """Whether it leads on from its own entities, as a category's parent does."""

    def key_of(self, variable: str) -> str:
        own = f"toStringOrNull({variable}.{quoted_name(self.key)}), " if self.key else ""
        return f"coalesce({own}elementId({variable}))"

    @property
    def prefix(self) -> str:
        """Of its entities' ids."""
        return f"{self.hop.labels[0]}:"


class Mapping(Frozen):
    database: str
    """The id of the one that it was read from. Another would seem to have lost every user."""
    users: Nodes | None
    items: Nodes | None
    """None where a query gives only ids, and not whose."""
    events: tuple[Events, ...]
    fields: tuple[str, ...] = ()
    """The properties of an item that are read."""
    links: tuple[Link, ...] = ()
    genre: str | None = None
    """The label of the link that gives genres."""
    options: dict[str, Any] = {}  # noqa: RUF012
    """For the reader of tables."""
    undated: int | None = None
    """The time of events that have none, where others do."""
    relations: tuple[str, ...] = ()
    """Those that the load made. A change that the graph makes to an item leaves any other alone."""

    @classmethod
    def of(cls, schema: Schema, dataset: str) -> Self:
        if not schema.origin:
            raise InputError(f"{dataset!r} was not loaded from a graph. Run `unbubble load-kg --from-graph` first.")
        return cls.model_validate_json(schema.origin)

    @property
    def types(self) -> set[str]:
        """Of every relationship that is read."""
        hops = [hop for events in self.events if events.pattern for hop in events.pattern.hops]
        return {name for hop in (*hops, *(link.hop for link in self.links)) for name in hop.types}

    def path_to(self, link: Link, node: str = "") -> str:
        """Cypher for the way from an item to the link's entities."""
        start = "" if link.after is None else self.links[link.after].hop.cypher()
        return start + link.hop.cypher(node=node, repeats="*1..5" * link.repeats)

    def lines(self) -> list[str]:
        lines = [f"users   {self.users or 'the ids that the query gives'}"]
        lines.append(f"items   {self.items or 'the ids that the query gives'}")
        lines += [f"        with {', '.join(self.fields)}"] * bool(self.fields)
        for events in self.events:
            lines.append(f"events  {events}")
            lines += [f"        {role} = {place.shown}" for role, place in events.places.items()]
        for link in self.links:
            named = f"named by {link.name}" if link.name else "with no names"
            lines.append(f"link    {self.path_to(link)} = {link.label}, {named}")
        return ["The graph was read as:", *(f"  {line}" for line in lines)]
