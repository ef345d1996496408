"""Which dataset some files belong to, where the user has not said. A file's name is only a guess at that.

Other data under a used name would replace a dataset, and give its feedback and erasures to strangers with the same
ids. The same data under a new name would leave them behind, and bring erased users back.
"""

import pandas as pd

from unbubble.cypher.database import Database
from unbubble.cypher.datasets import Dataset, describe_datasets, find_dataset
from unbubble.cypher.erasures import Erasures
from unbubble.cypher.export import export
from unbubble.errors import FormatError, InputError
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.ingest.roles import quoted

SAMPLED_USERS = 200
FEWEST_SHARED_USERS, FEWEST_SHARED_ITEMS, FEWEST_SHARED_EVENTS = 0.25, 0.5, 0.5
"""Each is a share of the smaller side."""
HOW_TO_NAME = "In Python, the name is Unbubble(NAME). Nothing was loaded."


def check_guessed_name(database: Database, graph: KnowledgeGraph, stored: Dataset | None) -> None:
    """`stored` is the dataset that already has the graph's name, if any."""
    if stored is None:
        _check_is_new(database, graph)
    elif not _is_same_log(database, stored, graph):
        raise InputError(
            f"A dataset called {stored.name!r} is already loaded, and these events are not its own. Which is meant? "
            f"--dataset with a new name loads them beside it. --dataset {quoted(stored.name)} replaces its events, "
            f"and keeps its feedback, erasures and model for the same ids. {HOW_TO_NAME}"
        )


def _check_is_new(database: Database, graph: KnowledgeGraph) -> None:
    for described in describe_datasets(database).dropna().to_dict("records"):
        try:
            other = find_dataset(database, described["name"])
        except FormatError:  # a later version's dataset must not stop every load beside it
            continue
        if not (described["erasures"] or described["feedback"] or other.appended):
            continue
        known = export(database, other, relations=(), users=())
        # An export can bring all this along.
        erasures = Erasures(database, graph.name).usable(graph.erasures)
        left_behind = {
            "erasures": described["erasures"] > len(known.erasures.merge(erasures)),
            "feedback": described["feedback"] > len(known.feedback.merge(graph.feedback)),
            "appended data": other.appended and not graph.has_appended,
        }
        at_stake = [what for what, is_left in left_behind.items() if is_left]
        is_related = "erasures" in at_stake or len(_shared_users(known.users, graph))
        if at_stake and is_related and _has_same_catalogue(known, graph):
            raise InputError(
                f"This looks like the data of {other.name!r}, which has {' and '.join(at_stake)}. Which is meant? "
                f"--dataset {quoted(other.name)} reloads that one. --dataset {quoted(graph.name)} begins a separate "
                f"one, which knows nothing of them. {HOW_TO_NAME}"
            )


def _is_same_log(database: Database, dataset: Dataset, graph: KnowledgeGraph) -> bool:
    """Whether the users that both have did much the same things in both. Ids alone prove nothing: most begin at 1."""
    users = pd.DataFrame(dataset.read(database, "read_users", cut=dataset.logged), columns=["id"], dtype="str")
    shared = _shared_users(users, graph)
    sample = shared.sample(min(SAMPLED_USERS, len(shared)), random_state=0)
    known = export(database, dataset, relations=(), users=sample.tolist())
    if users.empty or graph.events.empty:
        return _has_same_catalogue(known, graph)
    old = known.named(known.events)
    new = graph.named(graph.events[graph.users["id"].isin(sample).to_numpy()[graph.events["user"]]])
    if old.empty or new.empty:
        return False
    timed = known.schema.timed and graph.schema.timed
    if timed and _shared_rows(old, new, ["user", "item", "time"]) >= FEWEST_SHARED_EVENTS:
        return True
    # The times may be missing, or read in another way. Where everyone has most items, pairs also meet by chance.
    pairs = _shared_rows(old, new, ["user", "item"])
    items = pd.concat([old["item"], new["item"]]).nunique()
    chance = max(len(side.drop_duplicates(["user", "item"])) for side in (old, new)) / (len(sample) * items)
    return pairs == 1 or pairs - chance >= FEWEST_SHARED_EVENTS * (1 - chance) > 0


def _shared_users(users: pd.DataFrame, graph: KnowledgeGraph) -> pd.Series[str]:
    """None, if they are too few to mean anything."""
    shared = users["id"][users["id"].isin(graph.users["id"])]
    return shared if len(shared) >= FEWEST_SHARED_USERS * min(len(users), len(graph.users)) else shared[:0]


def _has_same_catalogue(one: KnowledgeGraph, other: KnowledgeGraph) -> bool:
    """An id that has two different titles is two different items."""
    both = one.items[["id", "name"]].merge(other.items[["id", "name"]], on="id")
    agree = (both["name_x"] == both["name_y"]) | (both["name_x"] == both["id"]) | (both["name_y"] == both["id"])
    return bool(agree.sum() >= FEWEST_SHARED_ITEMS * min(len(one.items), len(other.items)))


def _shared_rows(one: pd.DataFrame, other: pd.DataFrame, columns: list[str]) -> float:
    one, other = (side[columns].drop_duplicates() for side in (one, other))
    return len(one.merge(other)) / min(len(one), len(other))
