"""Why, or why not, for any one item."""

import numpy as np

from unbubble.recommender import wording
from unbubble.recommender.engine import Candidates, Recommender
from unbubble.recommender.past import Past
from unbubble.recommender.results import Explanation, Influence, Reason

PATHS, INFLUENCES = 3, 5
LATEST, MOST_ALIKE = 10, 8
"""The parts of a history that are tried, beside the items that paths start from."""
SAID = {"like": "You liked it", "dislike": "You disliked it", "hide": "You hid it"}


def explain(recommender: Recommender, past: Past, item: int, k: int, diversity: float) -> Explanation:
    catalogue, candidates = recommender.catalogue, recommender.candidates(past, diversity)
    scores, listed = candidates.scores, recommender.choose(past, candidates, k, diversity)
    open_, place = not past.barred[item], listed.tolist().index(item) + 1 if item in listed else None
    rank = int((scores > scores[item]).sum()) + 1 if open_ else None
    cited = recommender.citer(past, candidates.found).every(item, PATHS) if candidates.found else []
    return Explanation(
        user=past.user,
        item=catalogue.ids[item],
        title=catalogue.names[item],
        verdict=_verdict(recommender, past, item, rank, place, listed),
        place=place,
        rank=rank,
        out_of=int((~past.barred).sum()),
        score=wording.probability(scores[item]) if open_ else None,
        paths=tuple(Reason(wording.reason_for(item, c, past), wording.path_of(item, c, past)) for c in cited),
        influences=_influences(recommender, past, item, candidates, [c.anchor for c in cited], diversity)
        if open_
        else (),
    )


def _verdict(
    recommender: Recommender, past: Past, item: int, rank: int | None, place: int | None, listed: np.ndarray
) -> str:
    catalogue = recommender.catalogue
    if rank is None:
        said = SAID.get(past.said.get(item, ""), "It is already in your history")
        return f"{said}, so it is kept out of your list."
    basis = "relevance" if len(past.liked_items) else "popularity"
    standing = f"{rank:,} of {int((~past.barred).sum()):,} by {basis}"
    if place:
        lifted = ", and was lifted to widen the list" * (rank > len(listed))
        return f"It is number {place} in your list. It ranks {standing}{lifted}."
    if rank > len(listed):
        return f"It is not in your list: it ranks {standing}."
    shared = np.count_nonzero(catalogue.genres[listed], axis=0) * (catalogue.genres[item] > 0)
    if shared.max() >= len(listed) / 2:
        why = f"{shared.max()} others there are already {catalogue.genre_names[shared.argmax()]}"
    else:
        why = f"{catalogue.schema.noun}s that are less known, or add more variety, took its place"
    return f"It ranks {standing}, but is not in your list: {why}. With diversity 0 it would rank by {basis} alone."


def _influences(
    recommender: Recommender, past: Past, item: int, candidates: Candidates, anchors: list[int], diversity: float
) -> tuple[Influence, ...]:
    """Each is measured, by scoring the item again with that one item deleted from the history.

    No older item may then step in as a start of paths: its effect would be put down to every deletion alike.
    """
    history, catalogue = np.unique(past.history.item), recommender.catalogue
    alike = history[np.argsort(-recommender.model.likeness(np.array([item]))[history], kind="stable")[:MOST_ALIKE]]
    tried = dict.fromkeys(
        [*anchors, *past.history.item[-LATEST:].tolist(), *alike.tolist(), *past.disliked[-3:].tolist()]
    )
    starts = candidates.found.anchors.node if candidates.found else None
    without = zip(tried, recommender.candidates_of_each(map(past.without, tried), diversity, starts), strict=True)
    lift = {gone: candidates.scores[item] - after.scores[item] for gone, (_, after) in without}
    return tuple(
        Influence(catalogue.ids[gone], catalogue.names[gone], wording.probability(lift[gone]))
        for gone in sorted(lift, key=lambda gone: -abs(lift[gone]))[:INFLUENCES]
    )
