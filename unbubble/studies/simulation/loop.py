"""The feedback loop: recommend, let simulated users choose, add their choices to their histories, and repeat."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.decomposition import NMF
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize

from unbubble.defaults import DEFAULT_K
from unbubble.errors import InputError
from unbubble.folders import write_atomically
from unbubble.graph.arrays import interaction_matrix
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.graph.schema import LOWEST_LIKED_LEVEL
from unbubble.graph.source import Ints
from unbubble.ingest.presets.sample import has_simulated_users
from unbubble.parallel import blocks, on_every_core
from unbubble.progress import log, track
from unbubble.recommender.engine import Recommender
from unbubble.recommender.query import UserContext
from unbubble.recommender.request import Request
from unbubble.studies.audit.settings import LoopSettings
from unbubble.studies.audit.statistics import Z
from unbubble.studies.population import Population, measures_of
from unbubble.studies.simulation.report import simulation_page
from unbubble.tables import write_table

CHOICES = 2
USERS_A_TASK = 25
TASTES, MOST_TASTE_USERS = 24, 10_000
MINUTE = 60 * 10**9
Policy = Callable[[Iterator[UserContext], Ints], Iterator[Ints]]
"""From the users and the events on each item so far, a list for each."""


class Tastes:
    """What each simulated user really likes: a Poisson factorisation of the liked events.

    It shares nothing with the recommender, knows no order, genre or graph, and does not change as the loop runs.
    """

    def __init__(self, graph: KnowledgeGraph, users: Ints, seed: int) -> None:
        events = graph.choices[graph.levels(graph.choices) >= LOWEST_LIKED_LEVEL]
        liked = graph.interactions(events)
        rows = np.union1d(users, np.random.default_rng(seed).permutation(len(graph.users))[:MOST_TASTE_USERS])
        model = NMF(
            min(TASTES, len(rows), len(graph.items)),
            init="random",
            solver="mu",
            beta_loss="kullback-leibler",
            max_iter=40,
            tol=0,
            random_state=seed,
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self.users = model.fit_transform(liked[rows])[np.searchsorted(rows, users)]
        self.items = model.components_
        self.own = [
            np.sort(taste @ self.items[:, liked[[user]].indices]) for taste, user in zip(self.users, users, strict=True)
        ]

    def choose(self, user: int, listed: Ints, random: np.random.Generator) -> tuple[Ints, np.ndarray]:
        """Drawn by appeal and place. Satisfaction is the share of the user's real likes that appeal no more."""
        appeal = self.users[user] @ self.items[:, listed]
        pull = np.log((appeal + 1e-9) / np.log2(np.arange(len(listed)) + 2)) + random.gumbel(size=len(listed))
        taken = np.argsort(-pull)[:CHOICES]
        return listed[taken], np.searchsorted(self.own[user], appeal[taken], "right") / len(self.own[user])


def simulate(
    graph: KnowledgeGraph, recommender: Recommender, population: Population, settings: LoopSettings, out: Path
) -> pd.DataFrame:
    """The model is not retrained between rounds; it reads each user's growing history. Popularity is counted afresh."""
    choices = graph.choices
    likers = choices["user"][graph.levels(choices) >= LOWEST_LIKED_LEVEL].unique()
    users = np.sort(np.random.default_rng(settings.seed).permutation(likers)[: settings.users])
    if len(users) < 2:
        raise InputError(f"A simulation needs two users who liked something, and {graph.name!r} has {len(users)}.")
    out.mkdir(parents=True, exist_ok=True)
    log.info("Learning the simulated users' tastes")
    tastes = Tastes(graph, users, settings.seed)
    pipeline = recommender.pipeline.without_reasons()
    each = on_every_core if recommender.can_fork else map

    def ours(diversity: float | None) -> Policy:
        request = Request(diversity=diversity)

        def lists_of(block: Sequence[UserContext]) -> list[Ints]:
            return [outcome.listed.rows for outcome in recommender.run(block, request, pipeline)]

        return lambda contexts, _: chain.from_iterable(each(lists_of, blocks(list(contexts), USERS_A_TASK)))

    policies = {"diversity on": ours(None), "diversity off": ours(0), "most popular": _most_popular}
    ids, rows, finals = graph.users["id"].iloc[users].tolist(), [], {}
    for name, policy in policies.items():
        for number, chosen in enumerate(
            track(_loop(policy, ids, recommender, tastes, settings), settings.rounds, name), 1
        ):
            table = measures_of(chosen, population.vectors, population.popular, recommender.catalogue.genres)[
                0
            ].set_index("user")
            table = finals[name] = table[["entropy", "apd", "ppi"]].assign(
                satisfaction=chosen.groupby("user")["satisfaction"].mean()
            )
            margins = (Z * table.sem()).add_suffix("_margin")
            rows.append(
                {"system": name, "round": number, **table.mean(), **_overlap(chosen, len(graph.items)), **margins}
            )
    rounds = pd.DataFrame(rows)
    if rounds.empty:
        raise InputError(f"These users of {graph.name!r} have seen everything, so there is nothing to simulate.")
    write_table([rounds.assign(simulated=True)], out / "rounds.csv")
    invented = has_simulated_users(graph.items["id"].tolist(), graph.items["name"].tolist())
    write_atomically(out / "report.html", simulation_page(graph.name, rounds, finals, len(users), CHOICES, invented))
    return rounds


def _most_popular(contexts: Iterator[UserContext], views: Ints) -> Iterator[Ints]:
    order = np.argsort(-views, kind="stable")
    return (order[(context.catalogue.values.available & ~context.barred)[order]][:DEFAULT_K] for context in contexts)


def _loop(
    policy: Policy, ids: list[str], recommender: Recommender, tastes: Tastes, settings: LoopSettings
) -> Iterator[pd.DataFrame]:
    """After each round, everything chosen so far. Each system meets the same dice."""
    catalogue, random = recommender.catalogue, np.random.default_rng(settings.seed)
    histories, views, chosen = [recommender.source.history(user) for user in ids], catalogue.views.copy(), []
    for _ in range(settings.rounds):
        contexts = (UserContext(user, history, catalogue) for user, history in zip(ids, histories, strict=True))
        for user, listed in enumerate(list(policy(contexts, views))):
            history, (items, satisfaction) = histories[user], tastes.choose(user, listed, random)
            times = history.time[-1] + MINUTE * np.arange(1, len(items) + 1) * catalogue.schema.timed
            histories[user] = history.extended(items, times)
            views[items] += 1
            chosen += [(user, *choice) for choice in zip(items.tolist(), satisfaction.tolist(), strict=True)]
        if chosen:
            yield pd.DataFrame(chosen, columns=["user", "item", "satisfaction"])


def _overlap(chosen: pd.DataFrame, items: int) -> dict[str, float]:
    """Coverage, and the mean cosine between two users' sets of choices."""
    sets = normalize(interaction_matrix(chosen, items))
    users = chosen["user"].nunique()
    similarity = (np.square(sets.sum(0)).sum() - users) / max(1, users * (users - 1))
    return {"coverage": chosen["item"].nunique() / items, "similarity": float(similarity)}
