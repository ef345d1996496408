"""Reads events and changes to items that arrive one call at a time, as JSON or as Python's own values.

A table's cells are all text, and a column's other cells say how to read one. Here each value has its own type.
"""

import math
import time
from bisect import bisect_left
from collections.abc import Iterable, Mapping
from datetime import date
from typing import Annotated, Any

import pandas as pd
from pydantic import BeforeValidator, ConfigDict, Field, StringConstraints

from unbubble.defaults import MAX_BATCH, MAX_ID
from unbubble.errors import BadEventsError, InputError
from unbubble.graph.knowledge import nanoseconds
from unbubble.graph.period import LONG_SILENCE
from unbubble.graph.records import Stored
from unbubble.graph.schema import Frozen, Schema
from unbubble.graph.titles import text_id
from unbubble.graph.updates import Event, ItemUpdate, key_of
from unbubble.graph.values import AVAILABLE, UNAVAILABLE, Value
from unbubble.ingest.attributes import RelationNames, label_of, relation_for
from unbubble.ingest.event_types import EventTypes, how_to_name
from unbubble.ingest.options import ReadOptions
from unbubble.ingest.ratings import YES_OR_NO
from unbubble.ingest.report import LoadReport
from unbubble.ingest.roles import Roles
from unbubble.ingest.tabular import TableReader
from unbubble.ingest.times import SECOND, UNIT_BOUNDS
from unbubble.ingest.typed_values import Attributes, is_available
from unbubble.ingest.vectors import with_vectors

LARGEST_EXACT = 2**53
FIELD_ROLES = {"title": "name", "text": "text", "parent": "parent", "vector": "vector"}


def _id(value: object) -> object:
    if isinstance(value, float) and not (value.is_integer() and abs(value) <= LARGEST_EXACT):
        raise ValueError("this number may have been rounded; send the id as text")
    return value if isinstance(value, bool | list | dict | None) else text_id(value)


Id = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_ID, pattern=r"^[^\r\n]*$"),
    BeforeValidator(_id),
]


class NewEvent(Frozen):
    model_config = ConfigDict(allow_inf_nan=False)

    user: Id
    item: Id
    event: str | None = Field(None, description="Such as view or purchase. By default, the dataset's main type.")
    time: Any = Field(None, description="ISO 8601, or seconds to nanoseconds since 1970. By default, now.")
    rating: float | None = None
    quantity: float | None = Field(
        None, gt=0, le=1e12, description="How many were bought or returned, or a count such as plays."
    )
    id: Id | None = Field(None, description="The same event with the same id is stored once, however often it is sent.")


def read_batch(rows: Iterable[Mapping[str, Any]], schema: Schema, latest: int) -> tuple[list[Event], Schema]:
    """The events, and the schema with any usual type that is new to it. `latest` is the dataset's."""
    if isinstance(rows, Mapping | str | pd.DataFrame) or len(rows := list(rows)) > MAX_BATCH:
        raise InputError(f"Give a list of at most {MAX_BATCH:,} events. For a table, or for more, use append.")
    book = EventTypes(schema.types)
    events, faults = [], {}
    for index, row in enumerate(rows):
        try:
            if not isinstance(row, Mapping):
                raise InputError('It must be an object, such as {"user": "ann", "item": "T1"}.')
            events.append(_event(NewEvent.checked(**{str(name): row[name] for name in row}), book, schema, latest))
        except InputError as error:
            faults[index] = str(error)
    if faults:
        raise BadEventsError(faults)
    has_grown = len(book.types) > len(schema.types)
    return events, schema.model_copy(update={"event_types": tuple(book.types)}) if has_grown else schema


def _event(given: NewEvent, book: EventTypes, schema: Schema, latest: int) -> Event:
    code = 0 if given.event is None else book.code(given.event)
    if code is None:
        name = str(given.event)[:80]
        raise InputError(f"Its type {name!r} is unknown. {how_to_name(name)} That goes with `load-kg --append`.")
    low, high = schema.rating_scale
    if given.rating is not None and not (
        given.rating in YES_OR_NO if schema.binary else low - 1 < given.rating <= high
    ):
        raise InputError(f"Its rating {given.rating:g} is outside the dataset's scale of {low:g} to {high:g}.")
    moment = None if given.time is None else _moment(given.time)
    if moment is not None and abs(moment) > max(time.time_ns(), latest) + LONG_SILENCE:
        raise InputError(f"Its time {given.time!r} is far in the future.")
    key = None if given.id is None else key_of(given.id)
    return Event(given.user, given.item, book.types[code].edge, moment, given.rating, given.quantity, key)


def _moment(given: object) -> int:
    if isinstance(given, int | float) and not isinstance(given, bool) and math.isfinite(given):
        return round(given * (SECOND // 1000 ** bisect_left(UNIT_BOUNDS, abs(given))))
    return nanoseconds(given.isoformat() if isinstance(given, date) else str(given))


def read_patch(item: object, changes: Mapping[str, Any], stored: Stored) -> tuple[ItemUpdate, Schema]:
    """Text and lists are read as a catalogue's row is. None, an empty text or an empty list takes a value away."""
    item_id = NewEvent.checked(user="-", item=item).item
    if not isinstance(changes, Mapping):
        raise InputError('Give the changes by name, as in {"price": 4.5, "available": false}.')
    attributes = Attributes(stored.schema.attributes)
    update = ItemUpdate(item_id, is_catalogued=True)
    row: dict[str, object] = {}
    verdicts = []
    for name, value in changes.items():
        if isinstance(value, Mapping) or not 0 < len(name.strip()) <= MAX_ID:
            raise InputError(f"Can't use {name[:80]!r}. Give each value a name, and nest no objects.")
        if name == "id":
            if text_id(value) != item_id:
                raise InputError(f"The changes are to {item_id!r}, and can't give it another id.")
        elif name == "available":
            if value not in (True, False):
                raise InputError(f"available must be true or false, not {value!r:.80}.")
            verdicts.append(bool(value))
            if known := attributes.find(name):
                update.values[known.name] = _of_kind(value, known.kind)
        elif value is None or value in ("", [], ()):
            _take_away(name, update, attributes, stored.schema)
        elif isinstance(value, int | float) and _takes_numbers(name, attributes, stored.schema):
            if not abs(value) < 1e300:
                raise InputError(f"{name} must be a finite number.")
            attribute = attributes.find(name) or attributes.add(name, "flag" if isinstance(value, bool) else "number")
            update.values[attribute.name] = _of_kind(value, attribute.kind)
            verdicts += [bool(is_available(value, attribute))] if attribute.availability else []
        else:
            row[name] = [value]

    schema = stored.schema.model_copy(update={"attributes": attributes.all})
    if row:
        stored = stored._replace(schema=schema)
        reader = TableReader(ReadOptions(columns={"item": "id"}), stored, report := LoadReport())
        records = with_vectors(reader.read({"items": pd.DataFrame({"id": [item_id], **row})}), None, stored)
        for note in (note for note in report.notes if note.startswith("Not kept")):
            raise InputError(f"Nothing was changed, as some of this can't be an attribute. {note}")
        schema = records.schema_after(stored)
        (read,) = records.updates()
        verdicts += [read.fields["status"] == AVAILABLE] if "status" in read.fields else []
        update.fields.update(read.fields)
        update.values.update(read.values)
        update.links.update(read.links)
    if verdicts:
        update.fields["status"] = AVAILABLE if changes.get("available", all(verdicts)) else UNAVAILABLE
    return update, schema


def _of_kind(number: float, kind: str) -> Value:
    return bool(number) if kind == "flag" else str(number).lower() if kind == "text" else float(number)


def _role(name: str) -> str | None:
    return next((role for role in (*FIELD_ROLES, "genre") if Roles().candidates(role, [name])), None)


def _relation(name: str, schema: Schema) -> str | None:
    """The stored relation that a column of this name would fill."""
    if _role(name) == "genre":
        return next(iter(schema.names("genre")), None)
    relation = RelationNames(schema.relations).named(relation_for(label_of(name)))
    return relation.name if relation.name in schema.link_types else None


def _takes_numbers(name: str, attributes: Attributes, schema: Schema) -> bool:
    if attribute := attributes.find(name):
        return attribute.kind != "date"
    return not (_role(name) or _relation(name, schema))


def _take_away(name: str, update: ItemUpdate, attributes: Attributes, schema: Schema) -> None:
    if attribute := attributes.find(name):
        update.values[attribute.name] = None
    elif (role := _role(name)) in FIELD_ROLES:
        update.fields[FIELD_ROLES[role]] = update.id if role == "title" else ""
    elif relation := _relation(name, schema):
        update.links[relation] = {}
