"""Loads queries from their `.cypher` files. Values travel as parameters; only these functions put text in a query."""

import re
from collections.abc import Sequence
from functools import cache
from importlib import resources

from unbubble.errors import InputError


@cache
def _template(path: str) -> str:
    text = (resources.files(__package__) / f"{path}.cypher").read_text(encoding="utf-8")
    return re.sub(r"^//.*\n", "", text, flags=re.MULTILINE).strip()


def statement(name: str, types: Sequence[str] = ()) -> str:
    """`types` take the place of `TYPES`, as Cypher has no fast parameter for a relationship's type."""
    return _template(f"queries/{name}").replace("TYPES", "|".join(map(identifier, types)))


def saved(name: str) -> str:
    return _template(f"saved/{name}")


def with_literals(name: str, **values: object) -> str:
    """A saved query with its parameters written in, for a Browser link, which can carry none."""
    return re.sub(r"\$(\w+)", lambda match: literal(values[match[1]]), saved(name))


def identifier(name: str) -> str:
    if not re.fullmatch(r"[A-Z][A-Z0-9_]*", name):
        raise InputError(f"{name!r} can't name a relation. Use capital letters, digits and underscores.")
    return f"`{name}`"


def literal(value: object) -> str:
    """Text, None or a list of them.

    Neo4j decodes `\\u` escapes before it parses, so a quote must be escaped with a backslash and never that way.
    Browser cuts a link at `&` or `#` and splits it at `;`, so all other punctuation is escaped.
    """
    if value is None:
        return "null"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(literal, value))}]"
    escapes = {"'": "\\'", "\\": "\\\\", '"': '\\"'}
    plain = re.sub(r"[^\w .,:/()\x80-\U0010ffff-]", lambda c: escapes.get(c[0], f"\\u{ord(c[0]):04x}"), str(value))
    return f"'{plain}'"
