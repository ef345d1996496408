"""Runs one of our own recommenders for every scored user of a split."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from unbubble.defaults import DEFAULT_K
from unbubble.evaluation.metrics import Figures, padded, summarise
from unbubble.evaluation.path_quality import PathQuality
from unbubble.evaluation.splits import Split
from unbubble.graph.source import Ints
from unbubble.progress import track
from unbubble.recommender.engine import Recommender
from unbubble.recommender.items import ItemList
from unbubble.recommender.query import Query, UserContext
from unbubble.recommender.request import Request

FAITHFULNESS_USERS = 300
RECENT = 20  # events


class Trial:
    def __init__(self, recommender: Recommender, split: Split) -> None:
        self.recommender = recommender
        self.split = split

    def lists(self, diversity: float | None = None, rerank: bool = True) -> Ints:
        """First pages, with no reasons. Without `rerank`, diversity counts only in the search for paths."""
        pipeline = self.recommender.pipeline.without_reasons()
        if not rerank:
            pipeline = replace(pipeline, rerankers=[ByScore()])
        outcomes = self.recommender.run(
            self.contexts("Listing"), Request(diversity=diversity, repeats=self.split.repeats), pipeline
        )
        return padded((outcome.listed.rows for outcome in outcomes), DEFAULT_K)

    def explained_lists(self, k: int) -> tuple[Ints, Figures]:
        """Lists of `k`, and the quality of the paths on their first page."""
        recommender = self.recommender
        quality = PathQuality(self.split.train)
        explainer = recommender.explainer
        contexts = self.contexts("Listing and explaining")
        lists = []
        per_user = []
        for query, _, listed in recommender.run(
            contexts, Request(k=k, repeats=self.split.repeats), recommender.pipeline.without_reasons()
        ):
            lists.append(listed.rows)
            citations = explainer.explain(query, listed.head(DEFAULT_K))["citation"].tolist()
            per_user.append(quality(query.context, citations, DEFAULT_K))
        figures = summarise({str(name): column.to_numpy() for name, column in pd.DataFrame(per_user).items()})
        return padded(lists, k), figures

    def faithfulness(self) -> Figures:
        """How far a listed item's log-probability falls when one item is deleted from the history.

        That item is the cited one, any other of the last `RECENT`, or the latest. Users are sampled evenly.
        """
        recommender = self.recommender
        contexts = self.contexts("Deleting cited items", every=max(1, len(self.split.users) // FAITHFULNESS_USERS))
        per_user = []
        for query, _, listed in recommender.run(contexts, Request()):
            cited = {place: link.anchor for place, link in enumerate(listed["citation"]) if link}
            recent = query.context.history.item[-RECENT:].tolist()
            if not cited or len(query.context.liked_items) < 2:
                continue
            tried = {*recent, *cited.values()}
            outcomes = recommender.run(
                map(query.context.without, tried), Request(), recommender.pipeline.ranking_only()
            )
            fall = {
                deleted: listed["log_probability"] - outcome.ranked.dense_scores()[listed.rows]
                for deleted, outcome in zip(tried, outcomes, strict=True)
            }
            own = [fall[anchor][place] for place, anchor in cited.items()]
            others = [fall[other][place] for place, anchor in cited.items() for other in recent if other != anchor]
            latest = [fall[recent[-1]][place] for place in cited]
            per_user.append([np.mean(falls) if falls else np.nan for falls in (own, others, latest)])
        means = np.nan_to_num(np.reshape(per_user, (-1, 3)).T, nan=np.nan, posinf=np.nan)
        figures = summarise(dict(zip(("cited", "other_recent", "latest"), means, strict=True)))
        for name in ("other_recent", "latest"):
            if {name, "cited"} <= figures.keys() and figures[name]["mean"] > 0:
                figures[f"cited_over_{name}"] = {"mean": figures["cited"]["mean"] / figures[name]["mean"]}
        return figures

    def contexts(self, task: str, every: int = 1) -> Iterator[UserContext]:
        source = self.recommender.source
        barred = self.split.barred
        ids = self.split.train.users["id"].tolist()
        rows = range(0, len(self.split.users), every)
        for row in track(rows, len(rows), task):
            user = ids[self.split.users[row]]
            excluded = barred.indices[barred.indptr[row] : barred.indptr[row + 1]]
            yield UserContext(user, source.history(user), source.catalogue, excluded, self.split.now)


class ByScore:
    def rerank(self, query: Query, items: ItemList) -> ItemList:
        return items.sorted()
