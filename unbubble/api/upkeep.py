"""Changes to a stored dataset, and the checks that keep them from losing anything."""

from unbubble.cypher import feedback
from unbubble.cypher.database import Database
from unbubble.cypher.datasets import Dataset
from unbubble.cypher.export import export
from unbubble.cypher.load import amend, load, stored_dataset
from unbubble.errors import InputError, NotFoundError
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.graph.records import among
from unbubble.ingest.report import LoadReport


def replace_graph(database: Database, graph: KnowledgeGraph, report: LoadReport, drop_appended: bool) -> None:
    stored = stored_dataset(database, graph.name)
    graph = _without_erased(database, graph, report)
    if stored and stored.appended and not drop_appended:
        _check_nothing_appended_is_lost(export(database, stored, relations=()), graph)
    load(database, graph, stored)
    report.describe(graph)


def append(database: Database, dataset: Dataset, old: KnowledgeGraph, new: KnowledgeGraph, report: LoadReport) -> None:
    new = _without_erased(database, new, report, known=len(old.users))
    amend(database, dataset, old, new)
    report.describe(new, old)


def erase(database: Database, dataset: Dataset, user: str) -> dict[str, int]:
    """The erasure is recorded first, so that if this is cut short no load restores the user, and a rerun finishes."""
    old = export(database, dataset)
    gone, traces = old.users["id"] == user, feedback.count_traces(database, dataset.name, user)
    if not (gone.any() or any(traces.values())):
        raise NotFoundError(f"There is no user {user!r} in the dataset {dataset.name!r}, so nothing was erased.")
    feedback.record_erasure(database, dataset, user)
    new = old.without_users(gone)
    amend(database, dataset, old, new)
    return {"events": len(old.events) - len(new.events), **traces}


def _without_erased(database: Database, graph: KnowledgeGraph, report: LoadReport, known: int = 0) -> KnowledgeGraph:
    gone = feedback.erased(database, graph.name, graph.users["id"]) & (graph.users.index >= known)
    if not gone.any():
        return graph
    rest = graph.without_users(gone)
    report.drop(len(graph.events) - len(rest.events), "events of users who were erased")
    return rest


def _check_nothing_appended_is_lost(stored: KnowledgeGraph, new: KnowledgeGraph) -> None:
    appended = stored.named(stored.events[stored.events["appended"]])
    theirs = new.events[new.users["id"].isin(appended["user"]).to_numpy()[new.events["user"]]]
    events = int((~among(appended, new.named(theirs))).sum())
    items = int((stored.items["appended"] & ~stored.items["id"].isin(new.items["id"])).sum())
    if events or items:
        raise InputError(
            f"{events:,} events and {items:,} items were appended to {stored.name!r} and are not in these files, so "
            "nothing was loaded. Pass --replace to drop them, or --append to keep them; `export` saves them."
        )
