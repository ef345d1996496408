"""Who a list or a bubble is for: a stored user, or a guest who names some items."""

from collections.abc import Sequence

from unbubble.api.keywords import (
    Id,
)
from unbubble.api.state import ServingState
from unbubble.errors import NotFoundError
from unbubble.recommender.query import UserContext
from unbubble.recommender.request import Request, user_id


def context_of(
    state: ServingState,
    user: Id | None,
    liked: Sequence[str],
    disliked: Sequence[str],
    request: Request,
    notes: list[str],
) -> UserContext:
    """That of a stored user, or with none, of a guest. An unknown favourite beside a known one becomes a note."""
    if user is not None:
        return UserContext.of(user_id(user), state.source, request.now, request.fallback)
    rows: dict[str, int] = {}
    missing = []
    for item in (*liked, *disliked):
        try:
            rows[item] = state.titles.find(item)
        except NotFoundError as error:
            missing.append(error)
    if missing and not (rows.keys() & set(liked) or request.fallback):
        raise missing[0]
    notes += [f"{' '.join(str(error).split()).removesuffix('.')}. It was left out." for error in missing]
    likes, dislikes = ([rows[item] for item in items if item in rows] for items in (liked, disliked))
    return UserContext.of_guest(likes, dislikes, state.catalogue, request.now or state.catalogue.clock())
