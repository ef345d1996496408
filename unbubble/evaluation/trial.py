"""Runs one of our own recommenders for every scored user of a split."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from unbubble.defaults import DEFAULT_DIVERSITY, DEFAULT_K
from unbubble.evaluation.metrics import Figures, padded, summarise
from unbubble.evaluation.path_quality import PathQuality
from unbubble.evaluation.splits import Split
from unbubble.graph.source import Ints
from unbubble.progress import track
from unbubble.recommender.engine import Recommender
from unbubble.recommender.past import Past

FAITHFULNESS_USERS, RECENT = 300, 20


class Trial:
    def __init__(self, recommender: Recommender, split: Split) -> None:
        self.recommender, self.split = recommender, split

    def lists(self, diversity: float = DEFAULT_DIVERSITY, rerank: bool = True) -> Ints:
        """First pages, with no reasons."""
        r = self.recommender
        scored = r.candidates_of_each(self._pasts("Listing"), diversity)
        pages = (r.choose(past, candidates, DEFAULT_K, diversity * rerank) for past, candidates in scored)
        return padded(pages, DEFAULT_K)

    def explained_lists(self, k: int) -> tuple[Ints, Figures]:
        """Lists of `k`, and the quality of the paths on their first page."""
        r, quality, lists, rows = self.recommender, PathQuality(self.split.early), [], []
        for past, candidates in r.candidates_of_each(self._pasts("Listing and explaining"), DEFAULT_DIVERSITY):
            lists.append(r.choose(past, candidates, k, DEFAULT_DIVERSITY))
            rows.append(quality(past, r.cite(past, candidates, lists[-1][:DEFAULT_K]), DEFAULT_K))
        return padded(lists, k), summarise(
            {str(name): column.to_numpy() for name, column in pd.DataFrame(rows).items()}
        )

    def faithfulness(self) -> Figures:
        """How far a listed item's log-probability falls when one item is deleted from the history.

        That item is the cited one, any other of the last `RECENT`, or the latest. Users are sampled evenly.
        """
        r, rows = self.recommender, []
        for past in self._pasts("Deleting cited items", every=max(1, len(self.split.users) // FAITHFULNESS_USERS)):
            candidates = r.candidates(past, DEFAULT_DIVERSITY)
            items = r.choose(past, candidates, DEFAULT_K, DEFAULT_DIVERSITY)
            cited = {at: path.anchor for at, path in enumerate(r.cite(past, candidates, items)) if path}
            recent = past.history.item[-RECENT:].tolist()
            if not cited or len(past.liked_items) < 2:
                continue
            tried = {*recent, *cited.values()}
            without = zip(tried, r.candidates_of_each(map(past.without, tried), DEFAULT_DIVERSITY), strict=True)
            fall = {gone: candidates.scores[items] - after.scores[items] for gone, (_, after) in without}
            others = [fall[gone][at] for at, anchor in cited.items() for gone in recent if gone != anchor]
            own = [fall[anchor][at] for at, anchor in cited.items()]
            latest = [fall[recent[-1]][at] for at in cited]
            rows.append([np.mean(falls) if falls else np.nan for falls in (own, others, latest)])
        figures = summarise(dict(zip(("cited", "other_recent", "latest"), np.reshape(rows, (-1, 3)).T, strict=True)))
        for name in ("other_recent", "latest"):
            if name in figures and figures[name]["mean"] > 0:
                figures[f"cited_over_{name}"] = {"mean": figures["cited"]["mean"] / figures[name]["mean"]}
        return figures

    def _pasts(self, task: str, every: int = 1) -> Iterator[Past]:
        source, barred, ids = self.recommender.source, self.split.barred, self.split.early.users["id"].tolist()
        rows = range(0, len(self.split.users), every)
        for row in track(rows, len(rows), task):
            user = ids[self.split.users[row]]
            excluded = barred.indices[barred.indptr[row] : barred.indptr[row + 1]]
            yield Past(user, source.history(user), source.catalogue, excluded, self.split.now)
