"""Changes to a stored dataset, and the checks that keep them from losing anything."""

import shutil
from pathlib import Path

import pandas as pd

from unbubble import folders
from unbubble.api.identity import check_guessed_name
from unbubble.api.live import refresh_if_small
from unbubble.cypher import copies, feedback, users
from unbubble.cypher.database import Database
from unbubble.cypher.datasets import Dataset, describe_datasets
from unbubble.cypher.erasures import Erasures
from unbubble.cypher.export import export
from unbubble.cypher.load import load, stored_dataset
from unbubble.cypher.log import resolve
from unbubble.cypher.upgrade import upgrade
from unbubble.errors import InputError, NotFoundError
from unbubble.graph.attributes import label
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.graph.records import among, spelling_keys
from unbubble.graph.spelling import spelling_key
from unbubble.graph.values import AVAILABLE, unpacked
from unbubble.ingest.report import LoadReport
from unbubble.progress import log


def replace_graph(
    database: Database, graph: KnowledgeGraph, report: LoadReport, *, named: bool, drop_appended: bool
) -> None:
    """`named` is whether the user chose the graph's name."""
    stored, erasures = stored_dataset(database, graph.name), Erasures(database, graph.name)
    if not named:
        check_guessed_name(database, graph, stored)
    joins = pd.concat([users.read_joins(database, graph.name), graph.joins]).drop_duplicates("visitor")
    graph = _without_erased(erasures, graph.with_visitors_joined(joins), report)
    if stored and stored.appended and not drop_appended:
        _check_nothing_appended_is_lost(export(database, stored), graph)
    load(database, graph, stored)
    erasures.restore(graph.erasures)
    if foreign := len(graph.erasures) - len(erasures.usable(graph.erasures)):
        report.notes.append(
            f"{foreign:,} of the export's erasures need the key, or the dataset's name, that they were made with. "
            "Those users are not in this dataset, but a later load could add them."
        )
    erased = erasures.among(pd.concat([graph.feedback["user"], graph.joins["user"]]).unique().tolist())
    feedback.restore_feedback(database, graph.name, graph.feedback[~graph.feedback["user"].isin(erased)])
    users.restore_joins(database, graph.name, graph.joins[~graph.joins["user"].isin(erased)])
    report.describe(graph)


def erase(database: Database, name: str | None, user: str) -> dict[str, int]:
    """From the dataset of that name or the current one, and from every copy that a load left unfinished.

    The erasure is recorded first, so that if this is cut short no load restores the user, and a rerun finishes.
    """
    dataset, holders = stored_dataset(database, name), copies.holding_user(database, user)
    unfinished = [holder for holder, finished in holders.items() if not finished]
    if dataset is None:
        targets = [holder for holder in unfinished if name in (None, holder)]
        if not targets:
            raise NotFoundError(f"There is no dataset{f' {name!r}' if name else ''} with a user {user!r} to erase.")
        for target in targets:
            Erasures(database, target).record(user)
        counts = {"events": 0, "feedback": 0, "surveys": 0}
    else:
        counts = erase_from(database, dataset, user, is_stored=dataset.name in holders or bool(unfinished))
        refresh_if_small(database, dataset.name)
        if others := [holder for holder, finished in holders.items() if finished and holder != dataset.name]:
            log.warning("These datasets have a user %r too, and were left alone: %s.", user, ", ".join(others))
    for holder in unfinished:
        copies.abandon(database, holder)
    return counts


def lift_erasure(database: Database, dataset: Dataset, user: str) -> None:
    upgrade(database, dataset)
    if not Erasures(database, dataset.name).lift(user):
        raise NotFoundError(f"No user {user!r} was erased from {dataset.name!r}.")


def drop(database: Database, name: str, home: Path) -> None:
    if name not in (names := describe_datasets(database)["name"].tolist()):
        raise NotFoundError(f"There is no dataset {name!r}. Those loaded are: {', '.join(map(repr, names)) or 'none'}.")
    stored_dataset(database, name)  # refuses a later format
    if (model := folders.model_folder(home, name)).exists():
        shutil.rmtree(model)
    copies.drop_dataset(database, name)


def erase_from(database: Database, dataset: Dataset, user: str, is_stored: bool) -> dict[str, int]:
    traces, erasures = feedback.count_traces(database, dataset.name, user), Erasures(database, dataset.name)
    visitors = users.read_joins(database, dataset.name, user)["visitor"].tolist()
    if not (is_stored or visitors or any(traces.values())):
        for account in resolve(database, dataset, [user], ()).accounts.values():
            raise InputError(f"The visitor {user!r} was joined to the user {account!r}. Erase that user.")
        raise NotFoundError(f"There is no user {user!r} in the dataset {dataset.name!r}, so nothing was erased.")
    dataset = upgrade(database, dataset)
    for erased in (user, *visitors):
        erasures.record(erased)
    copies.abandon(database, dataset.name)
    events = users.drop_user(database, dataset, user)
    # Again, for feedback or a join that was on its way while the erasure was first recorded.
    for erased in (user, *users.read_joins(database, dataset.name, user)["visitor"]):
        erasures.record(erased)
    return {"events": events, "feedback": traces["feedback"], "surveys": traces["surveys"]}


def _without_erased(erasures: Erasures, graph: KnowledgeGraph, report: LoadReport) -> KnowledgeGraph:
    gone = graph.users["id"].isin(erasures.among(graph.users["id"].tolist()))
    if not gone.any():
        return graph
    rest = graph.without_users(gone)
    report.drop(len(graph.events) - len(rest.events), "events of users who were erased")
    return rest


def _check_nothing_appended_is_lost(stored: KnowledgeGraph, new: KnowledgeGraph) -> None:
    appended = stored.named(stored.events[stored.events["appended"]])
    theirs = new.events[new.users["id"].isin(appended["user"]).to_numpy()[new.events["user"]]]
    restated = _restated(stored, new)
    if len(stored.schema.types) > 1 or len(new.schema.types) > 1:  # their codes may differ
        appended["type"] = pd.Index(new.schema.event_edges).get_indexer(pd.Index(stored.schema.event_edges))[
            appended["type"]
        ]
    lost = {
        "events": int((~among(appended, new.named(theirs))).sum()),
        "items": int((stored.items["appended"] & ~stored.items["id"].isin(new.items["id"])).sum()),
        "titles, texts or attributes": len(restated),
    }
    if any(lost.values()):
        counts = " and ".join(f"{count:,} {what}" for what, count in lost.items() if count)
        example = ", such as the {about} of {id!r},".format(**restated.iloc[0]) if len(restated) else ""
        raise InputError(
            f"{counts}{example} were appended to {stored.name!r} and are not in these files, so "
            "nothing was loaded. Pass --replace to drop them, or --append to keep them; `export` saves them."
        )


def _restated(stored: KnowledgeGraph, new: KnowledgeGraph) -> pd.DataFrame:
    """What appends said of items, and `new` does not say. An appended item that it lacks altogether counts apart."""
    items = stored.items[~stored.items["appended"] | stored.items["id"].isin(new.items["id"])]
    marks = items[["id"]].assign(field=items["restated"].str.split()).explode("field").dropna().astype("str")
    said = _statements(stored, marks["id"], is_file=False).merge(marks).drop(columns="field")
    compared = said.merge(_statements(new, marks["id"], is_file=True), "left", indicator=True)
    return compared[compared["_merge"] == "left_only"].drop_duplicates(["id", "about"])


def _statements(graph: KnowledgeGraph, ids: pd.Series[str], is_file: bool) -> pd.DataFrame:
    """A row for the title, the text and each fact of these items. Columns: id, field, about, value.

    Prices and stock change all the time, so there a newer file may disagree, as long as it says something.
    """
    items = graph.items[graph.items["id"].isin(ids)]
    facts = graph.facts[graph.facts["item"].isin(items.index)]
    relations = [graph.schema.relations[code] for code in facts["relation"]]
    linked = {
        "id": items["id"][facts["item"]].array,
        "field": [relation.name for relation in relations],
        "about": [label(relation) for relation in relations],
        "value": spelling_keys(graph.entities["name"].iloc[facts["entity"]]).array,
    }
    titles = items[["id"]].assign(field="name", about="title", value=items["name"])
    texts = items[["id"]].assign(field="text", about="text", value=items["text"])
    parents = items[["id"]].assign(field="parent", about="parent", value=items["parent"])
    vectors = items.loc[items["vector"] != "", ["id"]].assign(field="vector", about="vector", value="")
    names = items["attributes"].map(lambda values: list(map(spelling_key, unpacked(values))))
    typed = items[["id"]].assign(field="attributes", about=names, value="").explode("about").dropna()
    has_stock = any(attribute.availability for attribute in graph.schema.attributes)
    withdrawn = items.loc[(items["status"] != AVAILABLE) | (is_file and has_stock), ["id"]]
    withdrawn = withdrawn.assign(field="status", about="availability", value="")
    return pd.concat([titles, texts, parents, vectors, typed, withdrawn, pd.DataFrame(linked)]).astype("str")
