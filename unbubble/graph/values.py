"""What changes often about items, such as prices and stock. A serving process keeps it current in place."""

import base64
import json
import threading
from collections.abc import Sequence
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from unbubble.graph.schema import Attribute

AVAILABLE = ""
UNAVAILABLE = "unavailable"
UNCATALOGUED = "uncatalogued"
"""The values of an item's `status`. One that only events name is uncatalogued, where there is a catalogue."""
Value = float | bool | str
"""A date is text, in ISO 8601 with its zone."""


def packed(values: dict[str, Value | None]) -> str:
    """An item's `attributes`: a JSON object, or nothing. None takes a value away."""
    kept = {name: value for name, value in values.items() if value is not None}
    return json.dumps(kept, sort_keys=True, ensure_ascii=False) if kept else ""


def unpacked(attributes: str) -> dict[str, Value]:
    return json.loads(attributes) if attributes else {}


def packed_vector(numbers: np.ndarray) -> str:
    """An item's `vector`: its direction, in half precision and base 64."""
    return base64.b64encode((numbers / max(1e-30, np.linalg.norm(numbers))).astype("<f2").tobytes()).decode()


def unpacked_vectors(vectors: Sequence[str], size: int) -> NDArray[np.float32]:
    """[items, size], with zeros for an item that has none, or one of another size."""
    table = np.zeros((len(vectors), size), np.float32)
    for row, vector in enumerate(vectors):
        if vector and len(numbers := np.frombuffer(base64.b64decode(vector), "<f2")) == size:
            table[row] = numbers
    return table


def comparable(value: Value | None, attribute: Attribute) -> float | str:
    """Text in one case, and all else as a number: a date is its seconds since 1970. NaN stands for no value."""
    if value is None:
        return np.nan
    if attribute.kind == "text":
        return str(value).casefold()
    return datetime.fromisoformat(str(value)).timestamp() if attribute.kind == "date" else float(value)


class ItemValues:
    def __init__(self, status: Sequence[str], attributes: Sequence[str]) -> None:
        self.available: NDArray[np.bool_] = np.array([said == AVAILABLE for said in status], bool)  # [items]
        self._attributes = list(attributes)
        self._columns: dict[Attribute, np.ndarray] = {}
        self._lock = threading.Lock()

    def of(self, row: int) -> dict[str, Value]:
        return unpacked(self._attributes[row])

    def column(self, attribute: Attribute) -> np.ndarray:
        """[items]: each one's `comparable` value."""
        with self._lock:
            if attribute not in self._columns:
                cells = [self._cell(row, attribute) for row in range(len(self.available))]
                self._columns[attribute] = np.array(cells, object if attribute.kind == "text" else np.float64)
            return self._columns[attribute]

    def update(self, row: int, status: str, attributes: str) -> None:
        with self._lock:
            self.available[row] = status == AVAILABLE
            self._attributes[row] = attributes
            for attribute, column in self._columns.items():
                column[row] = self._cell(row, attribute)

    def _cell(self, row: int, attribute: Attribute) -> float | str:
        return comparable(self.of(row).get(attribute.name), attribute)
