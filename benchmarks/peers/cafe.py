"""hopwise's CAFE with its default settings: the time for one user's explained list. Runs in its own environment.

Its embeddings and modules are left at random values. They decide which paths it keeps, not how many it follows.
"""

import json
import statistics
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from hopwise.config import Config
from hopwise.data import create_dataset
from hopwise.data.interaction import Interaction
from hopwise.utils import get_model

USERS, SIZE, CHOSE = 40, 100, "[UI-Relation]"


def write_atomic(folder: Path) -> list[str]:
    early, facts = pd.read_csv(folder / "early.csv"), pd.read_csv(folder / "facts.csv")
    facts = facts[facts["item"].isin(early["item"])]
    facts = facts.assign(item="i" + facts["item"].astype(str), entity="e" + facts["entity"].astype(str))
    items, relations = early["item"].unique(), list(facts["relation"].unique())
    tables = {
        "inter": {"user_id:token": early["user"], "item_id:token": early["item"], "timestamp:float": early.index},
        "kg": {
            "head_id:token": facts["item"],
            "relation_id:token": facts["relation"],
            "tail_id:token": facts["entity"],
        },
        "link": {"item_id:token": items, "entity_id:token": [f"i{item}" for item in items]},
    }
    embedded = {
        "user": early["user"].unique(),
        "entity": [*items, *facts["entity"].unique()],
        "relation": [*relations, *(f"{name}_r" for name in relations), CHOSE],
    }
    for kind, ids in embedded.items():
        vectors = np.random.default_rng(0).normal(0, 0.1, (len(ids), SIZE)).round(3).astype(str)
        tables[f"{kind}emb"] = {
            f"{kind}_embedding_id:token": ids,
            f"{kind}_embedding:float_seq": list(map(" ".join, vectors)),
        }
    (folder / "peer").mkdir(exist_ok=True)
    for suffix, columns in tables.items():
        pd.DataFrame(columns).to_csv(folder / "peer" / f"peer.{suffix}", sep="\t", index=False)
    return relations


def main(folder: Path) -> None:
    start = [[None, "user"], [CHOSE, "entity"]]
    metapaths = [[*start, [name, "entity"], [f"{name}_r", "entity"]] for name in write_atomic(folder)]
    metapaths.append([*start, [CHOSE, "user"], [CHOSE, "entity"]])
    columns = {
        "inter": ["user_id", "item_id", "timestamp"],
        "kg": ["head_id", "relation_id", "tail_id"],
        "link": ["item_id", "entity_id"],
    }
    columns |= {f"{kind}emb": [f"{kind}_embedding_id", f"{kind}_embedding"] for kind in ("user", "entity", "relation")}
    settings = {"data_path": str(folder), "path_constraint": metapaths, "load_col": columns, "use_gpu": False}
    sys.argv[1:] = []  # hopwise reads them as settings
    config = Config("CAFE", "peer", config_dict=settings | {"eval_args": {"split": {"RS": [1.0, 0.0, 0.0]}}})
    dataset = create_dataset(config).build()
    dataset = dataset[0] if isinstance(dataset, list) else next(iter(dataset.values()))[0]
    model, times = get_model("CAFE")(config, dataset).eval(), []
    for user in np.linspace(1, dataset.user_num - 1, USERS).astype(int):
        began = time.perf_counter()
        with torch.no_grad():
            _, paths = model.explain(Interaction({"user_id": torch.tensor([user])}))
        times.append((1000 * (time.perf_counter() - began), len(paths)))
    milliseconds, counts = zip(*times, strict=True)
    figures = {
        "median_ms": statistics.median(milliseconds),
        "mean_ms": statistics.mean(milliseconds),
        "median_paths": statistics.median(counts),
    }
    (folder / "cafe.json").write_text(json.dumps(figures))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
