"""Patterns such as `(:Customer)-[:PLACED]->(:Order)`. They are parsed, and only their names reach a query, quoted."""

import re
from typing import Literal, Self

from unbubble.errors import InputError
from unbubble.graph.schema import Frozen

NAME = r"(?:[^\W\d]\w*|`(?:[^`]|``)+`)"
NODE = re.compile(rf"\s*\(\s*{NAME}?\s*((?::\s*{NAME}\s*)*)\)\s*")
HOP = re.compile(rf"(<?)-\s*\[\s*{NAME}?\s*(:\s*{NAME}\s*(?:\|\s*:?\s*{NAME}\s*)*)\]\s*-(>?)")
MOST_HOPS = 6
LONGEST = 2000  # characters
EXAMPLE = "(:Customer)-[:PLACED]->(:Order)-[:CONTAINS]->(:Product)"
Direction = Literal["out", "in", "either"]


def quoted_name(name: str) -> str:
    """Neo4j decodes `\\u` escapes before it parses, so one could end the quotes."""
    if "\\" in name or not name:
        raise InputError(f"The name {name!r} can't be used: it is empty or holds a backslash. Rename it in the graph.")
    return "`{}`".format(name.replace("`", "``"))


def shown_name(name: str) -> str:
    return name if name.isidentifier() else quoted_name(name)


def labelled(labels: tuple[str, ...]) -> str:
    return "".join(f":{shown_name(label)}" for label in labels)


class Hop(Frozen):
    types: tuple[str, ...]
    direction: Direction
    labels: tuple[str, ...] = ()
    """Of the node that it leads to."""

    def cypher(self, edge: str = "", node: str = "", repeats: str = "") -> str:
        left, right = "<" * (self.direction == "in"), ">" * (self.direction == "out")
        return (
            f"{left}-[{edge}:{'|'.join(map(shown_name, self.types))}{repeats}]-{right}({node}{labelled(self.labels)})"
        )

    def reversed(self) -> Self:
        return self.model_copy(update={"direction": {"out": "in", "in": "out"}.get(self.direction, "either")})


class Pattern(Frozen):
    user: tuple[str, ...]
    hops: tuple[Hop, ...]

    @classmethod
    def parsed(cls, text: str) -> Self:
        if len(text) > LONGEST or not (node := NODE.match(text)):
            raise _unreadable(text, 0)
        user, at = _names(node[1]), node.end()
        hops = []
        while at < len(text):
            hop = HOP.match(text, at)
            if not hop or (hop[1] and hop[3]):
                raise _unreadable(text, at)
            if not (node := NODE.match(text, hop.end())):
                raise _unreadable(text, hop.end())
            direction: Direction = "in" if hop[1] else "out" if hop[3] else "either"
            hops.append(Hop(types=_names(hop[2]), direction=direction, labels=_names(node[1])))
            at = node.end()
        if not 0 < len(hops) <= MOST_HOPS or not (user and hops[-1].labels):
            raise InputError(
                f"A pattern leads from the user's label to the item's in 1 to {MOST_HOPS} steps, as {EXAMPLE} does."
            )
        return cls(user=user, hops=tuple(hops))

    @property
    def item(self) -> tuple[str, ...]:
        return self.hops[-1].labels

    @property
    def parts(self) -> dict[str, str]:
        """What lies between the user and the item: each one's name, by its variable in `cypher`."""
        parts = {}
        for number, hop in enumerate(self.hops, 1):
            parts[f"edge{number}"] = hop.types[0]
            if number < len(self.hops):
                parts[f"node{number}"] = hop.labels[0] if hop.labels else f"node{number}"
        return parts

    def cypher(self, item: str = "item") -> str:
        ends = [*(f"node{number}" for number in range(1, len(self.hops))), item]
        hops = (
            hop.cypher(f"edge{number}", end) for number, (hop, end) in enumerate(zip(self.hops, ends, strict=True), 1)
        )
        return f"(user{labelled(self.user)}){''.join(hops)}"

    def counting(self) -> str:
        """A count that changes when a user's events do. With no last label, Neo4j reads it from a node's degree."""
        *first, last = self.hops
        start = "(user)" + "".join(hop.cypher() for hop in first)
        ends = (Hop(types=(name,), direction=last.direction) for name in last.types)
        return " + ".join(f"COUNT {{ {start}{end.cypher()} }}" for end in ends)

    def __str__(self) -> str:
        return f"({labelled(self.user)}){''.join(hop.cypher() for hop in self.hops)}"


def _names(text: str) -> tuple[str, ...]:
    return tuple(name[1:-1].replace("``", "`") if name[0] == "`" else name for name in re.findall(NAME, text))


def _unreadable(text: str, at: int) -> InputError:
    return InputError(
        f"The pattern can't be read from {text[at : at + 40]!r} on. Give labels and types alone, as in {EXAMPLE}. "
        "For a condition, give a query in its place: MATCH ... WHERE ... RETURN u AS user, p AS item."
    )
