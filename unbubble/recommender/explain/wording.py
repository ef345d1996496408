"""The explainer, and a finished list in the user's own ids and words."""

import math

import numpy as np

from unbubble.graph.arrays import genre_entropy
from unbubble.graph.schema import LIKED, EventType
from unbubble.graph.source import Catalogue, GraphSource
from unbubble.recommender.explain.citation import Citer, Closeness
from unbubble.recommender.explain.links import Citation, sentence
from unbubble.recommender.items import ItemList
from unbubble.recommender.pipeline import Outcome
from unbubble.recommender.query import LOOKING, Query, UserContext
from unbubble.recommender.results import GUEST, ExplainedList, Node, Path, Recommendation

STARS = 5
FIRST_STEPS = {"like": LIKED, LOOKING: "LOOKING_AT"}
PROMOTED = "Promoted: it was placed here, and not chosen for you."


class PathExplainer:
    """Adds the fields `citation`, `reason` and `path`."""

    def __init__(self, source: GraphSource, closeness: Closeness | None) -> None:
        self.source = source
        self.closeness = closeness

    def explain(self, query: Query, items: ItemList) -> ItemList:
        context = query.context
        citations: list[Citation | None] = [None] * len(items)
        if len(items) and len(context.liked_items):
            citations = Citer(self.source, query, items.paths, items.rows, self.closeness).one_each()
        cited = list(zip(items.rows.tolist(), citations, strict=True))
        reasons = []
        for (item, link), rank in zip(cited, items.fields.get("trending", [0] * len(items)), strict=True):
            said = [_trending(rank, context)] if rank else []
            said += [reason_for(item, link, context)] if link else []
            reasons.append(" ".join(said) or _no_path(context, items))
        return items.with_fields(
            citation=citations,
            reason=reasons,
            path=[path_of(item, link, context) if link else None for item, link in cited],
        )


def _telling_type(item: int, context: UserContext) -> EventType:
    return context.catalogue.schema.types[context.history.type[context.telling_event[item]]]


def path_of(item: int, cited: Citation, context: UserContext) -> Path:
    user = Node("user", context.user, "You" if context.user == GUEST else f"User {context.user}")
    first = FIRST_STEPS.get(context.feedback.get(cited.anchor, "")) or _telling_type(cited.anchor, context).edge
    return Path((first, *cited.relations), (user, *cited.nodes(item, context.catalogue)))


def reason_for(item: int, cited: Citation, context: UserContext) -> str:
    schema = context.catalogue.schema
    event = context.telling_event[cited.anchor]
    kind = _telling_type(cited.anchor, context)
    if cited.anchor == item:
        times = np.count_nonzero((context.choices.item == item) & (context.choices.type == context.history.type[event]))
        return f"You {kind.did('this')} {'before' if times == 1 else f'{times:,} times before'}."
    anchor = cited.anchor_name(item, context.catalogue)
    rating = context.history.rating[event]
    lowest, highest = schema.rating_scale
    if context.feedback.get(cited.anchor) == LOOKING:
        opening = f"You are looking at {anchor}"
    elif cited.anchor in context.feedback:
        opening = f"You liked {anchor}"
    elif math.isnan(rating) or schema.binary:
        opening = f"You {kind.did(anchor)}"
    elif highest == STARS and lowest >= 0:
        opening = f"You gave {anchor} {rating:g} stars"
    else:
        opening = f"You rated {anchor} {rating:g} out of {highest:g}"
    return sentence(f"{opening}, and {cited.clause(context.catalogue)}")


def _trending(rank: int, context: UserContext) -> str:
    if rank < 0:
        return "New: people have only just found it."
    noun = context.catalogue.schema.noun
    place = f"the most popular {noun}" if rank == 1 else f"one of the {math.ceil(rank / 10) * 10} most popular {noun}s"
    return f"Trending: it is {place} of the last few days."


def _no_path(context: UserContext, items: ItemList) -> str:
    no_path = "No path in the graph leads here from something you liked"
    if "encoder" in items.fields:
        return f"{no_path}, but it fits your history as a whole."
    if "popularity" not in items.fields:
        return f"{no_path}."
    if len(context.liked_items):
        return f"{no_path}, but it is popular with other people."
    return "Popular with other people; there is no path, as you have not liked anything yet."


def rounded_exp(logarithm: float) -> float:
    return float(f"{np.exp(logarithm):.4g}")


def shown_scores(items: ItemList) -> list[float]:
    """Probabilities, or outside scores as they were given."""
    if "outside" in items.fields:
        return items["outside"].tolist()
    return [rounded_exp(log_probability) for log_probability in items["log_probability"]]


def entries(items: ItemList) -> tuple[Recommendation, ...]:
    columns = items.ids, items.titles, shown_scores(items), items["reason"], items["path"], items.genres
    return tuple(map(Recommendation, *columns))


def promoted(row: int, catalogue: Catalogue) -> Recommendation:
    genres = catalogue.genres_of(row)
    return Recommendation(catalogue.ids[row], catalogue.names[row], 0.0, PROMOTED, None, genres, promoted=True)


def explained_list(outcome: Outcome, model: str | None = None) -> ExplainedList:
    catalogue = outcome.query.catalogue
    selection, pinned = outcome.query.selection, outcome.query.pinned
    entropy = genre_entropy(catalogue.genres[[*pinned, *outcome.listed.rows]].sum(0))
    notes = [*selection.notes, selection.why_unpinned(pinned), _why_short(outcome), _why_popular(outcome)]
    return ExplainedList(
        user=outcome.query.user,
        items=(*(promoted(row, catalogue) for row in pinned), *entries(outcome.listed)),
        dataset=catalogue.dataset,
        entropy=abs(round(float(entropy), 2)),
        history_entropy=abs(round(outcome.query.context.entropy, 2)),
        note=" ".join(filter(None, notes)) or None,
        spread_over=catalogue.schema.genre_name,
        model=model,
    )


def _why_short(outcome: Outcome) -> str | None:
    query, ranked, listed = outcome
    if len(listed) >= query.k:
        return None
    noun = query.catalogue.schema.noun
    item = f"other {noun}" if len(listed) else noun
    if "outside" in ranked.fields:
        return f"No {item} is left that has a score, is new to this user and passes any filters."
    is_filtered = len(ranked) < np.count_nonzero(~query.context.barred)
    if is_filtered or len(listed) < len(ranked) - (query.request.page - 1) * query.k:
        return f"No {item} is left that is new to this user and passes the filters."
    if query.request.page > 1:
        return f"No {item} is left that is new to this user."
    return f"This user has {'seen or hidden' if query.context.feedback else 'seen'} every {item} in the catalogue."


def _why_popular(outcome: Outcome) -> str | None:
    if not len(outcome.listed) or "popularity" not in outcome.listed.fields:
        return None
    cause = (
        "No model fits this data yet" if len(outcome.query.context.liked_items) else "This user has liked nothing yet"
    )
    if not (len(outcome.query.context.stored.item) or outcome.query.context.feedback):
        cause = "Nothing is known of this user"
    return f"{cause}, so these are popular {outcome.query.catalogue.schema.noun}s, not personal ones."
