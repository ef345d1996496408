"""What readers produce: tables in the source's own ids, from which a graph is built or extended."""

import time
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from unbubble.graph.knowledge import KnowledgeGraph, table
from unbubble.graph.schema import Schema
from unbubble.graph.spelling import spelling_key

IDENTITY = ["user", "item", "time", "rating"]


@dataclass(frozen=True, eq=False)
class Records:
    schema: Schema
    items: pd.DataFrame
    """id, name, and optionally text. An item with no name, or known only from an event, is called by its id."""
    events: pd.DataFrame
    """user, item, rating, time"""
    facts: pd.DataFrame
    """item, relation, entity, name"""
    groups: dict[str, str] = field(default_factory=dict)

    def graph(self, name: str) -> KnowledgeGraph:
        return self._joined(KnowledgeGraph(name, self.schema.model_copy(update={"relations": ()})), appended=False)

    def appended_to(self, graph: KnowledgeGraph) -> KnowledgeGraph:
        """The graph's nodes keep their rows. An event that it already holds, to the nanosecond, is not added twice."""
        events = self.events
        if not graph.rated and events["rating"].count():
            scale = {"rating_scale": self.schema.rating_scale, "binary": self.schema.binary}
            graph = replace(graph, schema=graph.schema.model_copy(update=scale))
        if not graph.schema.timed:
            events = events.assign(time=0)
        elif not self.schema.timed:
            events = events.assign(time=time.time_ns())
        else:
            held = graph.events[graph.users["id"].isin(events["user"]).to_numpy()[graph.events["user"]]]
            events = events[~among(events, graph.named(held))]
        return _with_restated(graph, replace(self, events=events)._joined(graph, appended=True))

    def _joined(self, graph: KnowledgeGraph, appended: bool) -> KnowledgeGraph:
        users = _extended(graph.users, self.events["user"])
        users["group"] = users["id"].map(self.groups).astype("str").fillna(users["group"])
        items = _extended(graph.items, pd.concat([self.items["id"], self.events["item"]]))
        for column in self.items.columns.intersection(["name", "text"]):
            given = self.items.set_index("id")[column]
            items[column] = items["id"].map(given[given != ""]).astype("str").fillna(items[column])
        items = items.fillna({"name": items["id"]})
        items["appended"] = np.append(graph.items["appended"], np.full(len(items) - len(graph.items), appended))

        events = self.events.assign(user=_rows(users, self.events["user"]), item=_rows(items, self.events["item"]))
        events = pd.concat([graph.events, table("events", events.assign(appended=appended))])
        graph = replace(graph, users=table("users", users), items=table("items", items))
        graph = self._with_facts(graph)
        return graph.with_events(events.iloc[np.lexsort((events["time"], events["user"]))], keep_clusters=True)

    def _with_facts(self, graph: KnowledgeGraph) -> KnowledgeGraph:
        """What these records say of an item and a relation replaces what the graph said."""
        used, has_genre = set(self.facts["relation"]), bool(graph.schema.names("genre"))
        added = [
            relation.model_copy(update={"kind": "topic"}) if has_genre and relation.kind == "genre" else relation
            for relation in self.schema.relations
            if relation.name not in graph.schema.link_types and (relation.name in used or relation.learnt)
            if not (has_genre and relation.learnt)
        ]
        schema = graph.schema.model_copy(update={"relations": (*graph.schema.relations, *added)})
        facts = self.facts.assign(relation=pd.Index(schema.link_types).get_indexer(pd.Index(self.facts["relation"])))
        facts["entity"] = _known_entities(facts, graph)
        entities = _extended(graph.entities, facts["entity"])
        entities["name"] = entities["name"].fillna(
            entities["id"].map(facts.drop_duplicates("entity").set_index("entity")["name"])
        )
        facts = table(
            "facts", facts.assign(item=_rows(graph.items, facts["item"]), entity=_rows(entities, facts["entity"]))
        )
        restated = _keys(graph.facts, ["item", "relation"]).isin(_keys(facts, ["item", "relation"]))
        facts = pd.concat([graph.facts[~restated], facts]).drop_duplicates().sort_values(list(facts.columns))
        return replace(graph, schema=schema, entities=table("entities", entities), facts=table("facts", facts))


def among(events: pd.DataFrame, others: pd.DataFrame) -> np.ndarray:
    """Which events `others` hold too. One that is repeated is matched only as often as they repeat it."""

    def keys(frame: pd.DataFrame) -> pd.MultiIndex:
        frame = frame[IDENTITY].fillna({"rating": np.inf})
        return _keys(frame.assign(repeat=frame.groupby(IDENTITY).cumcount().to_numpy()), [*IDENTITY, "repeat"])

    return keys(events).isin(keys(others))


def _with_restated(old: KnowledgeGraph, new: KnowledgeGraph) -> KnowledgeGraph:
    """`new` keeps the rows of `old`'s items and entities, and the order of its relations."""
    before = old.items.reindex(new.items.index).fillna({"name": new.items["id"], "text": ""})
    changed = {column: np.flatnonzero(before[column] != new.items[column]) for column in ("name", "text")}
    in_only_one = pd.concat([old.facts, new.facts]).drop_duplicates(keep=False)
    for code, relation in enumerate(new.schema.relations):
        if not relation.learnt:
            changed[relation.name] = in_only_one["item"][in_only_one["relation"] == code].to_numpy()
    restated = new.items["restated"].to_numpy(object, copy=True)
    for what, rows in changed.items():
        restated[rows] = [" ".join(sorted({*listed.split(), what})) for listed in restated[rows]]
    return replace(new, items=table("items", new.items.assign(restated=restated)))


def _keys(frame: pd.DataFrame, columns: list[str]) -> pd.MultiIndex:
    return pd.MultiIndex.from_frame(frame[columns])


def _extended(nodes: pd.DataFrame, ids: "pd.Series[str]") -> pd.DataFrame:
    """With an empty row for each id that is new."""
    every = pd.concat([nodes["id"], ids.drop_duplicates().astype("str")]).drop_duplicates()
    return nodes.set_index("id").reindex(pd.Index(every, name="id")).reset_index()


def _rows(nodes: pd.DataFrame, ids: "pd.Series[str]") -> np.ndarray:
    codes, distinct = pd.factorize(ids)
    return pd.Index(nodes["id"]).get_indexer(distinct)[codes]


def spelling_keys(names: "pd.Series[str]") -> "pd.Series[str]":
    return names.map({name: spelling_key(name) for name in names.unique()}).astype("str")


def _known_entities(facts: pd.DataFrame, graph: KnowledgeGraph) -> np.ndarray:
    """A catalogue's "tim burton" is the graph's own Tim Burton, where one entity of that relation has the name."""
    known = graph.facts[["relation", "entity"]].drop_duplicates().join(graph.entities, on="entity")
    known = known[known["relation"].isin(facts["relation"].unique())]
    if known.empty:
        return facts["entity"].to_numpy()
    known = known.assign(name=spelling_keys(known["name"])).drop_duplicates(["relation", "name"], keep=False)
    wanted = facts.assign(name=spelling_keys(facts["name"]))
    namesake = wanted.merge(known, "left", ["relation", "name"])["id"]
    own = facts["entity"].isin(graph.entities["id"]) | facts["entity"].astype("str").str.contains("://")
    return np.where(own.to_numpy() | namesake.isna().to_numpy(), facts["entity"], namesake)
