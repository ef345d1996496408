"""One evaluation, from the split to the files."""

import json
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from unbubble.errors import InputError
from unbubble.evaluation import paper, report
from unbubble.evaluation.ablations import ablations
from unbubble.evaluation.baselines import roster
from unbubble.evaluation.exploring import validate_exploring
from unbubble.evaluation.guests import guest_figures
from unbubble.evaluation.metrics import KS, Metrics, over_users
from unbubble.evaluation.outside_lists import read_lists
from unbubble.evaluation.pairs import tests_for
from unbubble.evaluation.plan import Plan
from unbubble.evaluation.splits import Split, rolling_splits, split_events
from unbubble.evaluation.trial import Trial
from unbubble.evaluation.tuning.fit import Fitting
from unbubble.evaluation.tuning.lessons import log_moves
from unbubble.folders import write_atomically
from unbubble.gnn.devices import usable_device
from unbubble.gnn.model import Model, fingerprint
from unbubble.gnn.settings import TrainSettings
from unbubble.gnn.train import Trainer
from unbubble.graph.knowledge import KnowledgeGraph, nanoseconds
from unbubble.graph.snapshot import Snapshot, catalogue_of
from unbubble.graph.source import Ints
from unbubble.ingest.presets.sample import has_simulated_users
from unbubble.ingest.scores import ScoreTable
from unbubble.progress import log
from unbubble.recommender.config import Config
from unbubble.recommender.engine import Recommender

FORMAT = 1
DIVERSITIES = (0, 0.125, 0.25, 0.75, 1)
System = dict[str, Any]


def evaluate(graph: KnowledgeGraph, plan: Plan, out: Path, config: Config | None = None) -> dict[str, Any]:
    """The files are written again as each system finishes, so a run that is cut short keeps what it has."""
    splits = _splits(graph, plan)
    split = next(splits)
    config = config or Config()
    run = _Run(split, plan, config.scored_by(ScoreTable(plan.scores, graph)) if plan.scores else config)
    out.mkdir(parents=True, exist_ok=True)
    for name, events in (("early", split.train.events), ("hidden", split.hidden), ("held_out", split.held_out)):
        write_atomically(out / f"{name}.parquet", _with_ids(events, graph).to_parquet(index=False))
    results: dict[str, Any] = {
        "format": FORMAT,
        "version": version("unbubble"),
        "dataset": graph.name,
        "plan": plan.model_dump(mode="json", by_alias=True, exclude={"lists", "scores", "pairs", "analogies"}),
        "split": {
            "description": split.description + ", within the early part alone" * plan.validate_,
            "early_events": len(split.train.events),
            "held_out_events": len(split.held_out),
            "scored_users": len(split.users),
            "unscored_users": split.held_out["user"].nunique() - len(split.users),
        },
        "simulated": has_simulated_users(graph.items["id"].tolist(), graph.items["name"].tolist()),
        "systems": [],
        "finished": False,
    }

    def save() -> None:
        write_atomically(out / "metrics.json", json.dumps(results, indent=1).encode())
        write_atomically(out / "table.md", report.markdown(results).encode())

    (out / "report.html").unlink(missing_ok=True)
    for system in run.systems():
        log.info("%s: NDCG@10 %.3f", system["name"], system["at"]["10"]["ndcg"]["mean"])
        results["systems"].append(system)
        save()
    if run.recommender and plan.runs("guests") and config.needs_model:
        results["guests"] = guest_figures(run.recommender, split, plan.seed)
    if plan.runs("model") and plan.runs("simple-baselines") and not (plan.scores or plan.lists):
        dates = [run.by_user]
        for earlier in splits:
            log.info("Again, when %s", earlier.description)
            again = _Run(earlier, plan.model_copy(update={"only": ("model", "simple-baselines")}), config)
            dates.append(again.quick())
            results["dates"] = _over_dates(
                dates, [*results.get("dates", {}).get("cut_offs", [_day(split)]), _day(earlier)]
            )
            save()
    if run.tests:
        log.info("Validating the vectors for exploring")
        results["explore"] = validate_exploring(split, run.metrics, run.tests, run.plain, plan.seed, plan.device)
    results["finished"] = True
    save()
    write_atomically(out / "report.html", report.html(results))
    return results


def _splits(graph: KnowledgeGraph, plan: Plan) -> Iterator[Split]:
    """The first is reported in full."""
    is_archive = not graph.schema.timed or catalogue_of(graph).clock() is None
    kind = plan.split or ("date" if plan.cut_off else "user" if is_archive and not log_moves(graph) else "rolling")
    if plan.cut_off and kind != "date":
        raise InputError("A cut-off belongs to --split date. Leave out one or the other.")
    if kind == "rolling" and plan.validate_:
        graph = split_events(graph, "date").train
    if kind == "rolling":
        yield from rolling_splits(graph, plan.repeats)
    else:
        split = split_events(graph, kind, nanoseconds(plan.cut_off) if plan.cut_off else None, plan.repeats)
        yield split.validation if plan.validate_ else split


def _day(split: Split) -> str:
    return f"{pd.Timestamp(split.now or 0):%Y-%m-%d %H:%M}"


def _over_dates(dates: list[dict[str, np.ndarray]], cut_offs: list[str]) -> dict[str, Any]:
    """Each system's NDCG@10 at each date, and over all, where a user counts once at each."""
    pooled = {name: np.concatenate([date[name] for date in dates]) for name in dates[-1]}
    systems = [
        {
            "name": name,
            "by_date": [float(date[name].mean()) for date in dates],
            "ndcg": over_users(ndcg),
            "ndcg_less_ours": over_users(ndcg - pooled["unbubble"]),
        }
        for name, ndcg in pooled.items()
    ]
    return {"cut_offs": cut_offs, "systems": systems}


def _with_ids(events: pd.DataFrame, graph: KnowledgeGraph) -> pd.DataFrame:
    columns: dict[str, Any] = {"time": pd.to_datetime(events["time"], utc=True)}
    if graph.schema.event_types:
        columns["event"] = np.array([kind.name or kind.verb for kind in graph.schema.types])[events["type"]]
    return graph.named(events)[["user", "item", "rating"]].assign(**columns)


class _Run:
    def __init__(self, split: Split, plan: Plan, config: Config) -> None:
        """Refuses whatever would fail later."""
        usable_device(plan.device)
        if plan.preset == "paper" and (plan.runs("ablations") or plan.runs("guests")):
            raise InputError("The ablations and guests are those of the default model. Leave out --preset paper.")
        if not config.needs_model and (plan.preset == "paper" or "ablations" in plan.only):
            raise InputError("Outside scores take the network's place, so there is no paper's model and no ablation.")
        self.config = config
        if plan.runs("simple-baselines") or plan.runs("paper-baselines"):
            roster.check_fit(split)
        self.outside = [(path.name, *read_lists(path, split)) for path in plan.lists]
        self.split, self.plan, self.metrics = split, plan, Metrics(split)
        self.tests = tests_for(split.train, plan.pairs, plan.analogies) if plan.runs("explore") else None
        self.ours: Ints | None = None
        self.plain: Ints | None = None
        """Our lists with diversity off."""
        self.recommender: Recommender | None = None
        self.fitting: Fitting | None = None
        self.by_user: dict[str, np.ndarray] = {}
        """For the model and the simple baselines, each user's NDCG@10."""

    def quick(self) -> dict[str, np.ndarray]:
        """`by_user`, with nothing else measured."""
        self.by_user["unbubble"] = self.metrics.ndcg(Trial(self._trained()[1], self.split).lists())
        for name, lists, _ in roster.simple_baselines(self.split, self.plan.seed):
            self.by_user[name] = self.metrics.ndcg(lists[:, : KS[0]])
        return self.by_user

    def systems(self) -> Iterator[System]:
        plan, split = self.plan, self.split
        trial = None
        model = None
        if plan.runs("model") or plan.runs("guests") or plan.runs("diversity") or plan.runs("ablations"):
            model, self.recommender = self._trained()
            trial = Trial(self.recommender, split)
            yield self._model(trial, model)
            self.plain = trial.lists(0) if plan.runs("explore") or plan.runs("diversity") else None
        for name, lists, note in self.outside:
            yield self._scored(name, "outside", lists, note=note)
        for part, entries in (
            ("simple-baselines", roster.simple_baselines),
            ("paper-baselines", roster.paper_baselines),
        ):
            if plan.runs(part):  # type: ignore[arg-type]
                log.info("Tuning the %s on validation data", part.replace("-", " "))
                for name, lists, settings in entries(split, plan.seed):
                    self.by_user[name] = self.metrics.ndcg(lists[:, : KS[0]])
                    yield self._scored(name, "baseline", lists, settings=settings)
        if trial and plan.runs("diversity"):
            for diversity in DIVERSITIES:
                lists = trial.lists(diversity) if diversity or self.plain is None else self.plain
                yield self._scored(f"--diversity {diversity}", "diversity", lists, diversity=diversity)
        if model and self.fitting and plan.runs("ablations"):
            for name, make in ablations(model, self.fitting, split, plan.device, self.config):
                yield self._scored(name, "ablation", make())

    def _trained(self) -> tuple[Model | None, Recommender]:
        plan = self.plan
        config = self.config
        graph = self.split.train
        if plan.preset == "paper":
            return paper.train_paper_model(graph, plan.seed, plan.epochs, plan.device, config)
        model = None
        if config.needs_model:
            settings = TrainSettings(seed=plan.seed, epochs=plan.epochs)
            self.fitting = Fitting(graph, settings, Trainer(plan.device), config.settings)
            model = self.fitting.model()
        return model, Recommender(model, Snapshot(graph), config.settings, config.stages)

    def _model(self, trial: Trial, model: Model | None) -> System:
        lists, paths = trial.explained_lists(KS[-1])
        name = "The paper's model" if self.plan.preset == "paper" else "unbubble" if model else "Your scores, reranked"
        system = self._scored(name, "model", lists, diversity=trial.recommender.settings.diversity, paths=paths)
        self.ours = lists[:, : KS[0]]
        self.by_user["unbubble"] = self.metrics.ndcg(self.ours)
        changes = [type(stage).__name__ for stage in self.config.stages]
        changes += [f"{name} {value:g}" for name, value in self.config.settings.model_dump(exclude_unset=True).items()]
        if changes:
            system["note"] = f"With {', '.join(changes)}"
        if model is None:
            return system
        system["weights_sha256"] = fingerprint(model)
        if self.plan.preset == "paper":
            return system | {"printed": paper.PRINTED}
        return system | {"faithfulness": trial.faithfulness()}

    def _scored(self, name: str, role: str, lists: Ints, **more: object) -> System:
        system = {"name": name, "role": role, **more, "at": {str(k): at for k, at in self.metrics.score(lists).items()}}
        if self.ours is not None:
            system["ndcg_less_ours"] = over_users(self.metrics.ndcg(lists[:, : KS[0]]) - self.metrics.ndcg(self.ours))
        return system
