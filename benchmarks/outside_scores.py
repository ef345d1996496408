"""Diversifies and explains the scores of `implicit`'s ALS, and prints accuracy and diversity before and after.

    pip install implicit
    python benchmarks/outside_scores.py SOURCE [--kg PATH] [--validate] [--config FILE]...

Each user's last 20% is held out. ALS's size is chosen on a validation split, and it hands over its best 200 items.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse
from threadpoolctl import threadpool_limits

from unbubble.evaluation.metrics import Metrics
from unbubble.evaluation.splits import Split, split_events
from unbubble.evaluation.trial import Trial
from unbubble.graph.snapshot import Snapshot
from unbubble.ingest.scores import ScoreTable
from unbubble.ingest.sources import read_source
from unbubble.recommender.config import Config
from unbubble.recommender.engine import Recommender

FACTORS = (16, 32, 64)
HANDED_OVER = 200
SHOWN = ("ndcg", "genre_entropy", "one_genre_share", "bubble_share", "coverage", "popular_share")


def als(split: Split, factors: int) -> tuple[np.ndarray, np.ndarray]:
    """[scored users, HANDED_OVER] each: the best unseen items, and their scores."""
    seen = sparse.csr_matrix(split.train.interactions())
    seen.indices, seen.indptr = seen.indices.astype(np.int32), seen.indptr.astype(np.int32)
    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(factors, regularization=10, alpha=2, random_state=0)
        model.fit(seen, show_progress=False)
        return model.recommend(split.users, seen[split.users], HANDED_OVER)


def table_of(split: Split, items: np.ndarray, scores: np.ndarray) -> pd.DataFrame:
    rows = pd.DataFrame({"user": split.users.repeat(HANDED_OVER), "item": items.ravel(), "score": scores.ravel()})
    return split.train.named(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", type=Path)
    parser.add_argument("--kg", type=Path)
    parser.add_argument("--validate", action="store_true", help="never look at the held-out part")
    parser.add_argument("--config", type=Path, action="append", help="settings to compare, at their own diversity")
    options = parser.parse_args()
    graph, _ = read_source(options.source, options.kg)
    split = split_events(graph, "user")
    validation = Metrics(split.validation)
    factors = max(FACTORS, key=lambda size: validation.ndcg(als(split.validation, size)[0][:, :10]).mean())
    split = split.validation if options.validate else split
    items, scores = als(split, factors)
    metrics, source = Metrics(split), Snapshot(split.train)
    scorer = ScoreTable(table_of(split, items, scores), graph)

    def show(name: str, lists: np.ndarray) -> None:
        figures = metrics.score(lists)[10]
        print(name, *(f"{metric} {figures[metric]['mean']:.3f}" for metric in SHOWN), sep="  ", flush=True)

    def trial(config: Config) -> Trial:
        return Trial(Recommender(None, source, config.settings, [scorer]), split)

    show(f"ALS, {factors} factors", items[:, :10].astype(np.int64))
    for path in options.config or ():
        show(path.name, trial(Config.read(path)).lists())
    if not options.config:
        for diversity in (0, 0.5, 1):
            show(f"--diversity {diversity}", trial(Config()).lists(diversity))
        _, paths = trial(Config()).explained_lists(10)
        print(f"{paths['path_share']['mean']:.1%} of the listed items have a path")


if __name__ == "__main__":
    main()
