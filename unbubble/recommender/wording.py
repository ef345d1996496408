"""Citations as plain sentences, and as nodes in the user's own ids."""

import math

import numpy as np

from unbubble.graph.schema import LIKED
from unbubble.recommender.links import Citation
from unbubble.recommender.past import Past
from unbubble.recommender.phrases import anchor_name, link_clause, sentence, stops
from unbubble.recommender.results import GUEST, Node, Path, Recommendation
from unbubble.recommender.wishes import Wishes

NO_PATH = "No path in the graph leads here from something you liked, but it fits your history as a whole."
POPULAR = "Popular with other people; there is no path, as you have not liked anything yet."
STARS = 5


def entry(item: int, log_probability: float, cited: Citation | None, past: Past) -> Recommendation:
    pathless = NO_PATH if len(past.liked_items) else POPULAR
    return Recommendation(
        item=past.catalogue.ids[item],
        title=past.catalogue.names[item],
        score=probability(log_probability),
        reason=reason_for(item, cited, past) if cited else pathless,
        path=path_of(item, cited, past) if cited else None,
        genres=past.catalogue.genres_of(item),
    )


def probability(log_probability: float) -> float:
    return float(f"{np.exp(log_probability):.4g}")


def path_of(item: int, cited: Citation, past: Past) -> Path:
    user = Node("user", past.user, "You" if past.user == GUEST else f"User {past.user}")
    first = LIKED if cited.anchor in past.said else past.catalogue.schema.chose
    return Path((first, *cited.relations), (user, *stops(item, cited, past.catalogue)))


def reason_for(item: int, cited: Citation, past: Past) -> str:
    catalogue, schema = past.catalogue, past.catalogue.schema
    if cited.anchor == item:
        times = int((past.given.item == item).sum())
        return f"You {schema.verb} this {'before' if times == 1 else f'{times:,} times before'}."
    liked = anchor_name(cited.anchor, item, catalogue)
    rating, (low, high) = past.history.rating[past.latest_event[cited.anchor]], schema.rating_scale
    if cited.anchor in past.said:
        opening = f"You liked {liked}"
    elif math.isnan(rating) or schema.binary:
        opening = f"You {schema.verb} {liked}"
    elif high == STARS and low >= 0:
        opening = f"You gave {liked} {rating:g} stars"
    else:
        opening = f"You rated {liked} {rating:g} out of {high:g}"
    return sentence(f"{opening}, and {link_clause(cited, catalogue)}")


def note_for(past: Past, listed: int, k: int, wishes: Wishes) -> str | None:
    """Why a list is short, or is not personal."""
    noun, other, notes = past.catalogue.schema.noun, "other " * bool(listed), []
    if listed < k and (wishes.filtering or wishes.page > 1):
        notes.append(
            f"No {other}{noun} is left that is new to this user{' and passes the filters' * wishes.filtering}."
        )
    elif listed < k:
        notes.append(f"This user has seen{' or hidden' * bool(past.said)} every {other}{noun} in the catalogue.")
    if listed and not len(past.liked_items):
        notes.append(f"This user has liked nothing yet, so these are popular {noun}s, not personal ones.")
    return " ".join(notes) or None
