"""Loads queries from their `.cypher` files. Values travel as parameters; only these functions put text in a query."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib import resources

from unbubble.errors import InputError
from unbubble.graph.schema import HAS_GENRE, POSITIVE, TYPE_NAME, Schema


@cache
def _template(path: str) -> str:
    text = (resources.files(__package__) / f"{path}.cypher").read_text(encoding="utf-8")
    return re.sub(r"^//.*\n", "", text, flags=re.MULTILINE).strip()


def statement(name: str, types: Sequence[str] = (), schema: Schema | None = None) -> str:
    """Cypher has no fast parameter for the type of a relationship to match. So `types` replace `TYPES`.

    The schema's edges for events replace `WATCHED`, and its edge for co-viewing `ALSO_WATCHED`.
    """
    return _typed(
        f"queries/{name}", tuple(types), tuple(schema.event_edges if schema else ()), schema.also if schema else ""
    )


def saved(name: str, schema: Schema) -> str:
    """Here `WATCHED` stands only for the events that show interest."""
    events = tuple(kind.edge for kind in schema.types if kind.meaning in POSITIVE)
    return _typed(f"saved/{name}", tuple(schema.names("genre")) or (HAS_GENRE,), events, schema.also)


@lru_cache(maxsize=1024)
def _typed(path: str, types: tuple[str, ...], events: tuple[str, ...], also: str) -> str:
    names = {"TYPES": types, "WATCHED": events, "ALSO_WATCHED": (also,)}
    return re.sub(r"(?<=:)(TYPES|(ALSO_)?WATCHED)\b", lambda m: "|".join(map(identifier, names[m[0]])), _template(path))


def with_literals(query: str, **values: object) -> str:
    """A query with its parameters written in, for a Browser link, which can carry none."""
    return re.sub(r"\$(\w+)", lambda match: literal(values[match[1]]), query)


def identifier(name: str) -> str:
    if not re.fullmatch(TYPE_NAME, name):
        raise InputError(f"{name!r} can't name a relation. Use capital letters, digits and underscores.")
    return f"`{name}`"


def literal(value: object) -> str:
    """Text, a whole number, None or a list of them.

    Neo4j decodes `\\u` escapes before it parses, so a quote must be escaped with a backslash and never that way.
    Browser cuts a link at `&` or `#` and splits it at `;`, so all other punctuation is escaped.
    """
    if value is None:
        return "null"
    if type(value) is int:
        return str(value)
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(literal, value))}]"
    escapes = {"'": "\\'", "\\": "\\\\", '"': '\\"'}
    plain = re.sub(r"[^\w .,:/()\x80-\U0010ffff-]", lambda c: escapes.get(c[0], f"\\u{ord(c[0]):04x}"), str(value))
    return f"'{plain}'"
