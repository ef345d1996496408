"""Why, or why not, for any one item."""

from dataclasses import replace

import numpy as np

from unbubble.recommender.candidates.retrieval import TheseItems
from unbubble.recommender.engine import Recommender
from unbubble.recommender.explain import wording
from unbubble.recommender.explain.citation import Citer
from unbubble.recommender.pipeline import Outcome
from unbubble.recommender.query import Query, UserContext
from unbubble.recommender.request import Request
from unbubble.recommender.results import Explanation, Influence, Reason

PATHS_SHOWN = 3
INFLUENCES_SHOWN = 5
LATEST_TRIED = 10
SIMILAR_TRIED = 8
DISLIKES_TRIED = 3
"""The parts of a history whose influence is measured, beside the cited items."""
FEEDBACK_GIVEN = {"like": "You liked it", "dislike": "You disliked it", "hide": "You hid it"}


def explain(recommender: Recommender, context: UserContext, item: int, request: Request) -> Explanation:
    (outcome,) = recommender.run([context], request, recommender.pipeline.without_reasons())
    query, ranked, listed = outcome
    own = ranked.take(ranked.rows == item)  # empty if the item can't be listed
    rank = int((ranked.scores > own.scores).sum()) + 1 if len(own) else None
    place = listed.rows.tolist().index(item) + 1 if item in listed.rows else None
    links = []
    if len(context.liked_items):
        links = Citer(
            recommender.source, query, ranked.paths, np.array([item]), recommender.explainer.closeness
        ).all_of(item)[:PATHS_SHOWN]
    return Explanation(
        user=context.user,
        item=query.catalogue.ids[item],
        title=query.catalogue.names[item],
        verdict=_verdict(outcome, item, rank, place) if rank else _why_unranked(recommender, query, item),
        place=place,
        rank=rank,
        out_of=len(ranked),
        score=next(iter(wording.shown_scores(own)), None),
        paths=tuple(Reason(wording.reason_for(item, c, context), wording.path_of(item, c, context)) for c in links),
        influences=_influences(recommender, outcome, item, [link.anchor for link in links]) if rank else (),
    )


def _why_unranked(recommender: Recommender, query: Query, item: int) -> str:
    context = query.context
    if not context.catalogue.values.available[item]:
        return "It is unavailable, or is not in the catalogue, so it is kept out of every list."
    if (kind := context.rejections.get(item)) and kind.meaning in ("dislike", "undo"):
        return f"You {kind.did('it')}, so it is kept out of your list."
    if context.barred[item] and item not in (*context.stored.item, *context.feedback):
        return "You already have, or turned down, another variant of it, so it is kept out of your list."
    if (
        recommender.pipeline.allowed(query).mask()[item]
        and query.catalogue.items > query.settings.exact_up_to
        and query.encoding
    ):
        return "It is not in your list: no path, neighbour, trend or likeness to your history made it a candidate."
    if not context.barred[item]:
        return "It did not pass a filter, or got no score, so it is kept out of your list."
    cause = FEEDBACK_GIVEN.get(context.feedback.get(item, ""), "It is already in your history")
    return f"{cause}, so it is kept out of your list."


def _verdict(outcome: Outcome, item: int, rank: int, place: int | None) -> str:
    query, ranked, listed = outcome
    catalogue = query.catalogue
    basis = "popularity" if "popularity" in ranked.fields else "relevance"
    standing = f"{rank:,} of {len(ranked):,} by {basis}"
    if place:
        lifted = ", and was lifted to widen the list" if rank > len(listed) else ""
        return f"It is number {place} in your list. It ranks {standing}{lifted}."
    if rank > len(listed):
        return f"It is not in your list: it ranks {standing}."
    if not query.diversity:
        return f"It ranks {standing}, but a reranker left it out of your list."
    alike = np.count_nonzero(catalogue.genres[listed.rows], axis=0) * (catalogue.genres[item] > 0)  # [genres]
    if alike.max() >= len(listed) / 2:
        why = f"{alike.max()} others there are already {catalogue.genre_names[alike.argmax()]}"
    else:
        why = f"{catalogue.schema.noun}s that are less known, or add more variety, took its place"
    return f"It ranks {standing}, but is not in your list: {why}. With diversity 0 it would rank by {basis} alone."


def _influences(recommender: Recommender, outcome: Outcome, item: int, cited: list[int]) -> tuple[Influence, ...]:
    """Each is measured, by scoring the item again with that one item deleted from the history.

    No older item may then step in as a start of paths: its effect would be put down to every deletion alike.
    """
    if recommender.model is None:
        return ()
    query, ranked, _ = outcome
    context = query.context
    history = np.unique(context.history.item)
    by_similarity = history[np.argsort(-recommender.model.similarity(history, np.array([item])), kind="stable")]
    parts = context.history.item[-LATEST_TRIED:], by_similarity[:SIMILAR_TRIED], context.disliked[-DISLIKES_TRIED:]
    tried = dict.fromkeys([*cited, *np.concatenate(parts).tolist()])

    pipeline = recommender.pipeline.ranking_only()
    pipeline = replace(pipeline, sources=[*pipeline.sources[:1], TheseItems(np.sort(ranked.rows))])
    before = ranked.score_of(item)
    lift = {}
    for deleted, shorter in zip(tried, recommender.queries(map(context.without, tried), query.request), strict=True):
        if shorter.encoding and ranked.paths:
            policy = shorter.encoding.policy.only_from(ranked.paths.anchors.node)
            shorter = replace(shorter, encoding=shorter.encoding._replace(policy=policy))
        after = pipeline(shorter).ranked.score_of(item)
        if after > -np.inf:  # a stage of the user's own may rule the item out for the shorter history
            lift[deleted] = before - after
    strongest = sorted(lift, key=lambda deleted: -abs(lift[deleted]))[:INFLUENCES_SHOWN]
    catalogue = query.catalogue
    return tuple(
        Influence(catalogue.ids[row], catalogue.names[row], wording.rounded_exp(lift[row])) for row in strongest
    )
