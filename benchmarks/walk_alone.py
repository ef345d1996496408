"""Ranks by path probability alone: as trained, and with the relation modules' weights shuffled.

    python benchmarks/walk_alone.py --out DIR

Uses the current dataset and its model, and writes every user's list to `walk.jsonl` and `walk_shuffled.jsonl`.
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path

import torch

from unbubble import Unbubble, folders
from unbubble.gnn.model import load_model
from unbubble.graph.snapshot import Snapshot
from unbubble.recommender.engine import Recommender
from unbubble.recommender.settings import ListSettings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--out", type=Path, required=True)
    out = parser.parse_args().out
    with Unbubble() as app:
        graph = app.export()
    model, source = load_model(folders.model_folder(app.home, graph.name)), Snapshot(graph)

    def write(name: str) -> None:
        recommender = Recommender(
            replace(model, ranker=None, tables=None),
            source,
            ListSettings(walk_weight=1, encoder_weight=0, linear_weight=0),
        )
        with (out / name).open("w", encoding="utf-8") as file:
            for user in graph.users["id"]:
                print(json.dumps(recommender.recommend(user, diversity=0).to_dict()), file=file)

    write("walk.jsonl")
    torch.manual_seed(0)
    hops = model.network.hops
    for weights in (*hops.relations.parameters(), hops.personal):
        weights.copy_(weights.flatten()[torch.randperm(weights.numel())].view_as(weights))
    write("walk_shuffled.jsonl")


if __name__ == "__main__":
    main()
