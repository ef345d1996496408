"""What labels and types a graph has, and the patterns that they suggest. Nothing that unbubble stored counts."""

import re
from difflib import get_close_matches
from functools import cached_property
from itertools import product

from unbubble.cypher.database import Database
from unbubble.errors import InputError
from unbubble.ingest.event_types import usual_type
from unbubble.ingest.roles import PEOPLE, THINGS, plain
from unbubble.linked.patterns import EXAMPLE, Hop, Pattern, quoted_name

SAMPLE = 2000  # rows
MOST_SUGGESTED = 6


class Catalog:
    def __init__(self, source: Database) -> None:
        self.source = source

    @cached_property
    def labels(self) -> list[str]:
        return [label for (label,) in self.source.read("CALL db.labels()") if not label.startswith("Unbubble")]

    @cached_property
    def types(self) -> list[str]:
        return [name for (name,) in self.source.read("CALL db.relationshipTypes()")]

    @cached_property
    def identity(self) -> str:
        return self.source.read("CALL db.info() YIELD id")[0][0]

    def check(self, pattern: Pattern) -> None:
        """That its names exist, and that it matches something."""
        self._check_not_empty()
        for label in (*pattern.user, *(label for hop in pattern.hops for label in hop.labels)):
            _check_known("label", label, self.labels)
        for name in (name for hop in pattern.hops for name in hop.types):
            if name not in self.types:
                _check_known("type of relationship", name, sorted({name for _, name, _ in self._edges}))
        for length, hop in enumerate(pattern.hops, 1):
            start = pattern.hops[: length - 1]
            if self._matches(Pattern(user=pattern.user, hops=(*start, hop))):
                continue
            turned = Pattern(user=pattern.user, hops=(*start, hop.reversed(), *pattern.hops[length:]))
            remedy = f"Its arrow points the other way: {turned}" if self._matches(turned) else self.suggestions()
            raise InputError(f"{pattern} matches nothing: no path goes on with {hop.cypher()}. {remedy}")

    def suggestions(self) -> str:
        self._check_not_empty()
        steps = [(start, Hop(types=(name,), direction="out", labels=(end,))) for start, name, end in self._edges]
        steps += [(end, Hop(types=(name,), direction="in", labels=(start,))) for start, name, end in self._edges]
        patterns = [Pattern(user=(start,), hops=(hop,)) for start, hop in steps]
        patterns += [
            Pattern(user=(start,), hops=(first, second))
            for (start, first), (middle, second) in product(steps, steps)
            if first.labels == (middle,) and _is_event(middle) and start != middle and first.types != second.types
        ]
        best = sorted((p for p in patterns if p.user != p.item), key=_promise, reverse=True)[:MOST_SUGGESTED]
        best = [pattern for pattern in best if _promise(pattern) >= _promise(best[0]) - 2]
        if not best:
            return f"No relationship there joins two labels. A pattern looks like {EXAMPLE}."
        return "Try one of these, or several:" + "".join(f'\n  --from-graph "{pattern}"' for pattern in best)

    @cached_property
    def _edges(self) -> list[tuple[str, str, str]]:
        """Label, type and label, from a sample of each type."""
        edges = set()
        for name in self.types:
            query = (
                f"MATCH (a)-[:{quoted_name(name)}]->(b) WHERE NOT (a:UnbubbleUser|UnbubbleItem) "
                f"WITH a, b LIMIT {SAMPLE} RETURN DISTINCT labels(a), labels(b)"
            )
            edges |= {(a, name, b) for starts, ends in self.source.read(query) for a, b in product(starts, ends)}
        return sorted(edges)

    def _matches(self, pattern: Pattern) -> bool:
        return bool(self.source.read(f"MATCH {pattern.cypher()} RETURN 1 LIMIT 1"))

    def _check_not_empty(self) -> None:
        if not self.labels:
            raise InputError(
                f"Neo4j at {self.source.address.uri} holds no graph of yours. Set NEO4J_URI and NEO4J_PASSWORD to the "
                "server that does, or UNBUBBLE_SOURCE_URI and UNBUBBLE_SOURCE_PASSWORD if it should only be read."
            )


def _check_known(what: str, name: str, known: list[str]) -> None:
    if name not in known:
        by_case = {other.casefold(): other for other in known}
        close = get_close_matches(name.casefold(), list(by_case), 1)
        hint = f"Did you mean {by_case[close[0]]}?" if close else f"It has {', '.join(known[:30])}."
        raise InputError(f"The graph has no {what} {name!r}. {hint}")


def _is_event(name: str) -> bool:
    return bool(usual_type(name) or re.fullmatch("invoice|session|receipt|booking|event|interaction", plain(name)))


def _promise(pattern: Pattern) -> int:
    """How much it looks like people choosing things."""
    user, item = plain(pattern.user[0]), plain(pattern.item[0])
    signs = (
        (3, re.fullmatch(PEOPLE, user)),
        (2, re.fullmatch(THINGS, item)),
        (3, any(map(_is_event, pattern.parts.values()))),
        (1, pattern.hops[0].direction == "out"),
        (-4, _is_event(item) or _is_event(user) or re.fullmatch(PEOPLE, item)),
    )
    return sum(weight for weight, is_shown in signs if is_shown)
