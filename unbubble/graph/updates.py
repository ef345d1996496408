"""What is added to a stored dataset, whether it came from a file, from Python or over HTTP."""

import hashlib
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from unbubble.graph.values import AVAILABLE, UNCATALOGUED, Value, packed, unpacked


class Event(NamedTuple):
    user: str
    item: str
    edge: str
    """That of its type."""
    time: int | None
    """With none, it happens when it is stored."""
    rating: float | None = None
    weight: float | None = None
    key: int | None = None
    """The `key_of` its id."""


def key_of(text: str) -> int:
    """64 bits, and never 0. A key only has to tell one user's events on one item apart."""
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True) or 1


@dataclass(frozen=True)
class ItemUpdate:
    """What it does not mention stays as it is."""

    id: str
    fields: dict[str, str] = field(default_factory=dict)
    """Some of name, text, parent and status."""
    values: dict[str, Value | None] = field(default_factory=dict)
    """By attribute. None takes the value away."""
    links: dict[str, dict[str, str]] = field(default_factory=dict)
    """For some relations, all the item's entities: their names, by id."""
    is_catalogued: bool = False
    """Whether it comes from a catalogue, and not from an event that names the item."""

    def applied_to(self, item: dict[str, Any]) -> dict[str, Any]:
        """`item` has the columns of the graph's items."""
        changed = item | {"attributes": packed({**unpacked(item["attributes"]), **self.values})}
        if self.is_catalogued and item["status"] == UNCATALOGUED:
            changed["status"] = AVAILABLE
        return changed | self.fields
