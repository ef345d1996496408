"""Default training on each of several data sets, against a tuned EASE. Needs no Neo4j.

    python benchmarks/own_data.py SOURCE... [--kg PATH] [--no-times] [--validate]

Each user's last 20% is held out, or a random 20% with --no-times. --validate splits the early part again.
"""

import argparse
import time
from dataclasses import replace

from unbubble.evaluation.baselines import linear
from unbubble.evaluation.baselines.tuning import tune
from unbubble.evaluation.metrics import Metrics, top
from unbubble.evaluation.splits import Split, split_events
from unbubble.evaluation.trial import Trial
from unbubble.evaluation.tuning.fit import fit
from unbubble.gnn.settings import TrainSettings
from unbubble.gnn.train import Trainer
from unbubble.graph.snapshot import Snapshot
from unbubble.ingest.sources import read_source
from unbubble.recommender.engine import Recommender


def compare(split: Split) -> str:
    began = time.perf_counter()
    model = fit(split.train, TrainSettings(), Trainer())
    seconds = time.perf_counter() - began
    trial, metrics = Trial(Recommender(model, Snapshot(split.train)), split), Metrics(split)
    default, paths = trial.explained_lists(10)
    systems = {"EASE": top(tune(linear.ease, split).scores, split, 10), "plain": trial.lists(0), "default": default}
    tuned = {name: model.description.listing[name] for name in ("long_tail_share", "genre_share")}
    lines = [f"  {model.description.steps} steps, {seconds:.0f} s, {tuned}"]
    for name, lists in systems.items():
        at = metrics.score(lists)[10]
        shown = ("ndcg", "coverage", "genre_entropy", "one_genre_share")
        lines.append(f"  {name:<8}" + "  ".join(f"{metric} {at[metric]['mean']:.4f}" for metric in shown))
    return "\n".join([*lines, f"  share with a path {paths['path_share']['mean']:.3f}"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sources", nargs="+")
    parser.add_argument("--kg")
    parser.add_argument("--no-times", action="store_true")
    parser.add_argument("--validate", action="store_true")
    options = parser.parse_args()
    for source in options.sources:
        graph = read_source(source, options.kg)[0]
        if options.no_times:
            graph = replace(graph, schema=graph.schema.model_copy(update={"timed": False}))
            graph = graph.with_events(graph.events.sort_values(["user", "item"]).assign(time=0))
        split = split_events(graph, "user")
        print(f"{graph.name}\n{compare(split.validation if options.validate else split)}", flush=True)


if __name__ == "__main__":
    main()
