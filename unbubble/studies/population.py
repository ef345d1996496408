"""How narrow everyone else is: what one user's bubble is measured against."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from unbubble.graph.arrays import Alignment, genre_entropy
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.graph.snapshot import catalogue_of
from unbubble.graph.source import Catalogue, Floats
from unbubble.progress import log
from unbubble.studies.audit.measures import measure, most_consumed
from unbubble.studies.audit.settings import PAPER_TOPS
from unbubble.studies.vectors.files import load_arrays, save_arrays

MOST_USERS, PEERS = 6000, 500
METRICS = ("entropy", "apd", "ppi")
MOST_ITEMS = 2000
"""A longer history is measured on its latest items."""


@dataclass(frozen=True, eq=False)
class Population:
    vectors: Floats
    popular: NDArray[np.bool_]
    measures: np.ndarray
    """For a sample of users: their number of distinct items, and then `METRICS`."""
    mix: Floats
    """The mean user's share of each genre."""

    @classmethod
    def of(cls, graph: KnowledgeGraph, vectors: Floats) -> Self:
        log.info("Measuring everyone's history, to compare with")
        popular = most_consumed(graph.views, PAPER_TOPS[0])
        events = graph.choices[graph.choices["user"] % -(-len(graph.users) // MOST_USERS) == 0]
        table, mixes = measures_of(events, vectors, popular, catalogue_of(graph).genres)
        return cls(vectors, popular, table[["items", *METRICS]].to_numpy(np.float64), mixes.mean(0))

    @classmethod
    def cached(
        cls, folder: Path, state: str, catalogue: Catalogue, export: Callable[[], KnowledgeGraph], may_train: bool
    ) -> Self:
        """Measured again whenever the dataset's `state` has changed. Without `may_train`, on the old item vectors."""
        path = folder / "population.safetensors"
        tables, about = load_arrays(path)
        ids = catalogue.ids[: catalogue.items]
        is_current = about.get("learnt_at" if may_train else "measured_at") == state
        if is_current and len(tables["mix"]) == catalogue.genres.shape[1]:
            items = Alignment(json.loads(about["ids"]), ids)
            return cls(**tables | {name: items.take(tables[name]) for name in ("vectors", "popular")})
        graph = export()
        if may_train:
            from unbubble.studies.audit.space import content_space  # imports scikit-learn

            vectors = content_space(graph).vectors
        elif "ids" in about:
            vectors = Alignment(json.loads(about["ids"]), ids).take(tables["vectors"])
        else:
            vectors = np.zeros((len(ids), 1), np.float32)
        population = cls.of(graph, vectors)
        about = {"measured_at": state, "learnt_at": state if may_train else "", "ids": json.dumps(ids)}
        save_arrays(path, vars(population), about)
        return population

    def peers(self, items: int) -> pd.DataFrame:
        """The users with the most similar number of items: a short history is narrow by its length alone."""
        distance = np.abs(np.log(self.measures[:, 0] / items))
        return pd.DataFrame(self.measures[np.argsort(distance, kind="stable")[:PEERS], 1:], columns=METRICS)


def measures_of(
    events: pd.DataFrame, vectors: Floats, popular: NDArray[np.bool_], genres: Floats
) -> tuple[pd.DataFrame, Floats]:
    """A row for each user, with `METRICS`; and each one's share of each genre."""
    events = events.drop_duplicates(["user", "item"], keep="last").groupby("user").tail(MOST_ITEMS)
    mixes = pd.DataFrame(genres[events["item"]]).groupby(events["user"].to_numpy()).sum().to_numpy()
    table = measure(events, ["user"], vectors, {"ppi": popular}).assign(entropy=np.abs(genre_entropy(mixes)))
    return table, mixes / mixes.sum(1, keepdims=True).clip(min=1e-9)
