"""Reads another system's lists, to be scored beside ours."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from unbubble.errors import InputError
from unbubble.evaluation.metrics import KS, padded
from unbubble.evaluation.splits import Split
from unbubble.graph.source import Ints
from unbubble.ingest.scores import read_ranked

MAX_BYTES = 1 << 30
LAYOUTS = (
    'a UTF-8 .csv with the header user,item and optionally rank or score, or .jsonl of {"user": ..., "items": [...]}'
)


def read_lists(path: Path, split: Split) -> tuple[Ints, str]:
    """A row for each scored user, and a note on what was missing. A user with no list scores zero."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES >> 30} GB.")
    try:
        entries = {".csv": _read_csv, ".jsonl": _read_jsonl}[path.suffix.lower()](path)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} can't be read ({type(error).__name__}: {error}). Lists must be {LAYOUTS}.") from error
    graph = split.train
    for column, ids in (("user", graph.users["id"]), ("item", graph.items["id"])):
        found = pd.Index(ids).get_indexer(pd.Index(entries[column]))
        if (found < 0).any():
            line, value = entries.index[found.argmin()], entries[column].iloc[found.argmin()]
            raise InputError(
                f"{path}, line {line}: there is no {column} {value!r} in {graph.name!r}. Use the dataset's ids."
            )
        entries[column] = found
    if (repeated := entries.duplicated()).any():
        raise InputError(f"{path}, line {repeated.idxmax()}: this item is already in the user's list. List each once.")
    by_user = entries.groupby("user")["item"].agg(list).to_dict()
    lists = [by_user.get(user, []) for user in split.users.tolist()]
    if not any(lists):
        raise InputError(f"{path} has no list for any user who has held-out events.")
    k = int(np.clip(max(map(len, lists)), KS[0], KS[-1]))
    return padded(lists, k), f"{sum(map(bool, lists)):,} of {len(lists):,} users have a list"


def _read_csv(path: Path) -> pd.DataFrame:
    """Indexed by line, best first."""
    table = read_ranked(path)
    for column, ascending in (("score", False), ("rank", True)):  # where there are both, rank decides
        if column in table:
            table = table.sort_values(column, ascending=ascending, kind="stable")
    return table[["user", "item"]]


def _read_jsonl(path: Path) -> pd.DataFrame:
    """An entry of `items` is an id, or an object with an `item`, as `recommend --all` writes."""
    rows = []
    with path.open(encoding="utf-8-sig") as lines:
        for number, line in enumerate(lines, 1):
            if line.strip():
                record = json.loads(line)
                if not isinstance(record["items"], list):
                    raise TypeError(f"on line {number}, items is not a list")
                items = (entry["item"] if isinstance(entry, dict) else entry for entry in record["items"])
                rows += [(number, str(record["user"]), str(item)) for item in items]
    return pd.DataFrame(rows, columns=["line", "user", "item"]).set_index("line")
