"""Conditions on attributes, such as `price<20` and `brand=Acme|Birch`. They are parsed, and never run as code."""

import math
import operator
import re
from collections.abc import Callable
from datetime import date, timedelta
from functools import lru_cache
from typing import Any

import numpy as np

from unbubble.errors import InputError
from unbubble.graph.attributes import label, relation_named
from unbubble.graph.knowledge import nanoseconds
from unbubble.graph.schema import Attribute, Relation
from unbubble.graph.source import Bools, Catalogue, Ints
from unbubble.graph.spelling import spelling_key

CONDITION = re.compile(r"([^<>=!]+)(?:(<=|>=|!=|<>|==|=|<|>)(.+))?", re.DOTALL)
ORDERS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
TRUTH = {"true": 1, "yes": 1, "false": 0, "no": 0}
EXAMPLES = 'Write a name, a sign and a value, as in "price<20" or "brand=Acme|Birch", and each condition apart.'


def attribute_named(name: str, catalogue: Catalogue) -> Attribute | Relation:
    schema = catalogue.schema
    for attribute in schema.attributes:
        if spelling_key(attribute.name) == spelling_key(name):
            return attribute
    words = " ".join(re.split(r"[\s_-]+", name.strip()))
    for spelling in (name, words, words.removesuffix("s"), re.sub("ies$", "y", words)):  # a column may be plural
        try:
            return schema.relations[relation_named(schema, spelling)]
        except InputError:
            continue
    choices = ", ".join([*(attribute.name for attribute in schema.attributes), *map(label, schema.relations)])
    raise InputError(f"There is no attribute {name.strip()[:80]!r}. Choose from: {choices or 'none'}.")


def groups_of(name: str, catalogue: Catalogue) -> tuple[Ints, Ints]:
    """Pairs of an item and a number for one of its values."""
    named = attribute_named(name, catalogue)
    if isinstance(named, Relation):
        return catalogue.links(named.name)
    column = catalogue.values.column(named)
    items = np.flatnonzero(column == column)  # NaN stands for no value
    return items, np.unique(column[items], return_inverse=True)[1]


def passing(condition: str, catalogue: Catalogue, notes: list[str]) -> Bools:
    """[items]. One that lacks the attribute passes only `!=`. A name alone asks for a true flag."""
    if not (parts := CONDITION.fullmatch(condition.strip())):
        raise InputError(f"Can't read the condition {condition[:80]!r}. {EXAMPLES}")
    name, sign, text = parts[1].strip(), parts[2], (parts[3] or "").strip()
    if spelling_key(name) == "available" and text.lower() in ("", "true") and sign in (None, "=", "=="):
        return catalogue.values.available
    named = attribute_named(name, catalogue)
    if not sign:
        if not (isinstance(named, Attribute) and named.kind in ("flag", "number")):
            raise InputError(f"{name} is no flag, so it needs a value. {EXAMPLES}")
        sign, text = ">", "0"
    wanted = [value.strip().strip("\"'") for value in ([text] if sign in ORDERS else text.split("|"))]
    flags = np.zeros(catalogue.items, bool)
    for value in wanted:
        if isinstance(named, Attribute):
            flags |= _compared(catalogue.values.column(named), named, sign, value)
        else:
            flags[linked := _linked(named, sign, value, catalogue)] = True
            if sign not in ORDERS and not len(linked):
                notes.append(f"No {catalogue.schema.noun} has the {label(named)} {value[:80]!r}.")
    return ~flags if sign in ("!=", "<>") else flags


def _compared(column: np.ndarray, attribute: Attribute, sign: str, value: str) -> Bools:
    """`!=` is taken as `=`."""
    if attribute.kind == "text":
        if sign in ORDERS:
            raise InputError(f"{attribute.name} holds text, so it takes only = and !=.")
        return column == value.casefold()
    first, last = _span(value) if attribute.kind == "date" else [_number(value, attribute.name)] * 2
    if sign in ORDERS:
        return ORDERS[sign](column, first if sign in ("<", ">=") else last)
    return (first <= column) & (column <= last)


def _span(moment: str) -> tuple[float, float]:
    """Its first and last second since 1970. A date with no time is that whole day."""
    first = nanoseconds(moment) / 1e9
    try:
        date.fromisoformat(moment)
    except ValueError:
        return first, first
    return first, first + timedelta(days=1).total_seconds() - 1


def _number(text: str, name: str) -> float:
    if math.isnan(number := TRUTH.get(text.lower(), _as_number(text))):
        raise InputError(f"{name} is compared with a number, true or false, not with {text[:80]!r}. {EXAMPLES}")
    return number


def _as_number(text: str) -> float:
    return float(text) if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", text) else math.nan


@lru_cache(maxsize=16)
def _linked(relation: Relation, sign: str, value: str, catalogue: Catalogue) -> Ints:
    """The items with a fitting entity. Names that are numbers, as years are, have an order."""
    item, entity = catalogue.links(relation.name)
    entities = np.flatnonzero(np.bincount(entity))
    names = [catalogue.names[catalogue.items + row] for row in entities.tolist()]
    if sign in ORDERS:
        numbers = np.array(list(map(_as_number, names)))
        if np.isnan(numbers).all():
            raise InputError(f"{label(relation)} holds names, so it takes only = and !=.")
        fits = ORDERS[sign](numbers, _number(value, label(relation)))
    else:
        fits = np.array([_key(name) == _key(value) for name in names], bool)
    return item[np.isin(entity, entities[fits])]


_key = lru_cache(maxsize=2**17)(spelling_key)
