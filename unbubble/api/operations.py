"""The part of `Unbubble` for running it in production: models, backups, people's data and experiments."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from unbubble import folders
from unbubble.api import live
from unbubble.api.connection import Connection
from unbubble.api.keywords import Id
from unbubble.cypher import experiments, surveys
from unbubble.cypher.database import patiently
from unbubble.cypher.export import export
from unbubble.cypher.log import resolve
from unbubble.cypher.upgrade import upgrade
from unbubble.errors import InputError, NotFoundError
from unbubble.gnn import versions
from unbubble.graph.experiments import Experiment
from unbubble.recommender.request import user_id
from unbubble.recommender.settings import FITTED, ListSettings
lazy from unbubble.api.backups import Backup
lazy from unbubble.ingest.report import LoadReport
lazy from unbubble.studies.experiments import Findings, findings, per_user

MOST_ARMS = 6


class Operations(Connection):
    def models(self) -> list[versions.Version]:
        """Those that this home keeps for the dataset, the newest first."""
        return versions.versions(folders.model_folder(self.home, self.dataset().name))

    def use_model(self, version: str) -> None:
        """Put it in service. Every process that shares this home takes it up with its next list."""
        versions.use(folders.model_folder(self.home, self.dataset().name), version)

    @patiently()
    def backup(self, out: str | Path) -> None:
        """Write one file with all that is kept of the dataset, as it stood when this began. Lists and events go on."""
        graph = self._retried(lambda: live.refreshed(self.database, self.dataset()))
        Backup.of(self.database, graph).write(Path(out).expanduser())

    @patiently()
    def restore(
        self, file: str | Path, *, replace: bool = False, erasures_from: str | Path | None = None
    ) -> LoadReport:
        """Rebuild a dataset from a backup. `replace` allows that over one that is loaded.

        Users who were erased since stay erased, if the server, this home or the later backup `erasures_from` knows.
        """
        later = Backup.read(erasures_from) if erasures_from else None
        report = Backup.read(file).restore(self.database, self._named, replace, later)
        self._name, self._state = report.dataset, None
        return report

    def user_data(self, user: Id) -> dict[str, Any]:
        """All that is held on a user, ready for JSON. Times are in ISO 8601."""
        wanted, dataset = user_id(user), self.dataset()
        for account in resolve(self.database, dataset, [wanted], ()).accounts.values():
            raise InputError(f"The visitor {wanted!r} was joined to the user {account!r}. Ask for that user's data.")
        graph = self._retried(lambda: export(self.database, self.dataset(), relations=(), users=[wanted]))
        kinds = [kind.name or kind.verb for kind in graph.schema.types]
        events = graph.named(graph.events).assign(event=[kinds[code] for code in graph.events["type"]])
        events = events.assign(title=graph.items["name"].array.take(graph.events["item"].to_numpy()))
        columns = ["item", "title", "event", *["time"] * graph.schema.timed, "rating", "weight"]
        held = {
            "events": _records(events[columns]),
            "feedback": _records(graph.feedback[graph.feedback["user"] == wanted].drop(columns="user")),
            "surveys": [one for one in surveys.read(self.database, dataset.name) if one.get("user") == wanted],
            "visitor_ids": graph.joins["visitor"][graph.joins["user"] == wanted].tolist(),
            "lists_shown": _records(experiments.read_shown(self.database, dataset.name, wanted).drop(columns="user")),
        }
        groups = graph.users["group"][graph.users["id"] == wanted].tolist()
        if not (groups or any(held.values())):
            raise NotFoundError(f"Nothing is held on a user {wanted!r} in {dataset.name!r}.")
        return {"user": wanted, "dataset": dataset.name, "group": "".join(groups) or None, **held}

    def start_experiment(self, name: str, arms: Mapping[str, Mapping[str, float]]) -> None:
        """From now on, `show` and the service give each user the settings of one arm, and log what they show."""
        if not 2 <= len(arms) <= MOST_ARMS:
            raise InputError(
                f"An experiment has 2 to {MOST_ARMS} arms, as in plain:diversity=0 and wide:diversity=0.5."
            )
        settings = {arm: ListSettings.checked(**own).model_dump(exclude_unset=True) for arm, own in arms.items()}
        if fitted := [setting for own in settings.values() for setting in own if setting in FITTED]:
            raise InputError(f"Only training can change {fitted[0]}, so arms can't differ in it.")
        dataset = upgrade(self.database, self.dataset())
        if not dataset.schema.timed:
            raise InputError(f"{dataset.name!r} keeps no times, so what followed a list could not be told.")
        experiments.start(self.database, dataset, Experiment.checked(name=name, arms=settings, started=time.time_ns()))

    def stop_experiment(self) -> str:
        """Returns its name."""
        return experiments.stop(self.database, self.dataset()).name

    def experiment_report(self, name: str | None = None, metric: str | None = None) -> Findings:
        """Of the latest, by default. `metric` is the one that decides: click, goal or return."""
        dataset = self.dataset()
        tried = experiments.read(self.database, dataset.name)
        if not (experiment := next((one for one in tried if name in (None, one.name)), None)):
            names = ", ".join(one.name for one in tried) or "none: run `unbubble experiment start`"
            raise NotFoundError(f"There is no such experiment. Those on {dataset.name!r} are {names}.")
        shown = experiments.read_shown(self.database, dataset.name)
        shown = shown[shown["experiment"] == experiment.name]
        population = self.with_state(lambda state: state.population(), check=True)
        graph = self._retried(lambda: export(self.database, self.dataset(), users=shown["user"].unique().tolist()))
        return findings(experiment, per_user(experiment, shown, graph, population.vectors, population.popular), metric)


def _records(frame: pd.DataFrame) -> list[dict[Any, Any]]:
    if "time" in frame:
        frame = frame.assign(time=[pd.Timestamp(moment, tz="UTC").isoformat() for moment in frame["time"].tolist()])
    return frame.astype(object).where(frame.notna(), None).to_dict("records")
