"""Pardos and Jiang's survey of an explored list, and its summary."""

import uuid
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import ConfigDict, Field, StringConstraints, field_validator

from unbubble.defaults import DEFAULT_VECTORS, MAX_ID, VECTORS
from unbubble.errors import InputError, NotFoundError
from unbubble.graph.attributes import label, relation_named
from unbubble.graph.schema import Frozen
from unbubble.graph.source import Catalogue

FORMAT = 1
Id = Annotated[str, StringConstraints(min_length=1, max_length=MAX_ID)]
Agreement = Annotated[int, Field(ge=1, le=5)] | None
"""From "strongly disagree" to "strongly agree". None is no answer."""
OF_ITEMS, OF_LISTS = ("unexpected", "interested", "new"), ("diverse", "common")
UNANSWERED = 0  # Neo4j's lists hold no nulls


class ItemAnswers(Frozen):
    item: Id
    unexpected: Agreement = None
    interested: Agreement = None
    new: Agreement = None


class Survey(Frozen):
    model_config = ConfigDict(defer_build=False)  # FastAPI warns of a body whose building is deferred

    id: Id = Field(default_factory=lambda: uuid.uuid4().hex)
    """Sending a survey again under its id replaces it."""
    user: Id | None = None
    favourite: Id
    vectors: str = DEFAULT_VECTORS
    across: Id | None = "genre"
    items: tuple[ItemAnswers, ...] = Field(default=(), max_length=100)
    diverse: Agreement = None
    common: Agreement = None
    """Whether the list has something in common with the favourite."""

    @field_validator("vectors")
    @classmethod
    def _known(cls, name: str) -> str:
        if name not in VECTORS:
            raise ValueError(f"choose from {', '.join(VECTORS)}")
        return name

    def record(self, catalogue: Catalogue) -> dict[str, Any]:
        """Flat, as a node's properties are."""
        items = [answers.item for answers in self.items]
        if unknown := [item for item in (self.favourite, *items) if item not in catalogue.rows]:
            raise NotFoundError(
                f"There is no item {unknown[0]!r} in {catalogue.dataset!r}. Use the ids that explore gave."
            )
        answers = {name: [getattr(given, name) or UNANSWERED for given in self.items] for name in OF_ITEMS}
        if not (self.diverse or self.common or any(map(any, answers.values()))):
            raise InputError("The survey holds no answer. Answer at least one question.")
        schema = catalogue.schema  # one attribute has several names, and must count as one method
        across = self.across and label(schema.relations[relation_named(schema, self.across)])
        return self.model_dump() | answers | {"across": across, "items": items, "format": FORMAT}


def summary(records: list[dict[str, Any]]) -> pd.DataFrame:
    """Means over lists, as one person's answers on one list are not independent."""
    lists = pd.DataFrame(map(_means, records), columns=["vectors", "across", "serendipity", *OF_ITEMS, *OF_LISTS])
    methods = lists.groupby(["vectors", "across"])
    table = methods.mean().astype(float)
    table.insert(0, "lists", methods.size())
    table.insert(2, "margin", 1.96 * methods["serendipity"].sem().astype(float))
    return table.reset_index()


def _means(record: dict[str, Any]) -> dict[str, Any]:
    items = pd.DataFrame({name: record[name] for name in OF_ITEMS}, dtype=float).replace(UNANSWERED, np.nan)
    items["serendipity"] = (items["unexpected"] + items["interested"]) / 2
    of_list = {name: record.get(name, np.nan) for name in OF_LISTS}
    return {"vectors": record["vectors"], "across": record.get("across", "(none)"), **items.mean(), **of_list}
