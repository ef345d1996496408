"""What a caller asks for, checked before any work is done."""

from datetime import datetime
from numbers import Integral, Real
from typing import NamedTuple, Self

from unbubble.defaults import MAX_ID, MAX_K
from unbubble.errors import InputError
from unbubble.graph.knowledge import nanoseconds
from unbubble.graph.titles import text_id
from unbubble.recommender.results import GUEST
from unbubble.recommender.wishes import Wishes


class Request(NamedTuple):
    k: int
    diversity: float
    now: int | None
    wishes: Wishes

    @classmethod
    def checked(cls, k: int, diversity: float, at: str | datetime | None, **wishes: object) -> Self:
        check_k(k)
        if not (isinstance(diversity, Real) and 0 <= float(diversity) <= 1):
            raise InputError(f"diversity must be a number from 0 to 1, not {diversity!r}.")
        checked = Wishes.checked(**wishes)
        if checked.page * k > MAX_K:
            raise InputError(f"Page {checked.page} of {k} items is past the limit of {MAX_K:,} items in all.")
        return cls(int(k), float(diversity), None if at is None else nanoseconds(at), checked)


def check_k(k: object) -> None:
    if not (isinstance(k, Integral) and 1 <= int(k) <= MAX_K):
        raise InputError(f"k must be a whole number from 1 to {MAX_K}, not {k!r}.")


def user_id(user: object) -> str:
    text = text_id(user).strip()
    if user is None or not 0 < len(text) <= MAX_ID or text == GUEST or text.encode(errors="replace").decode() != text:
        raise InputError(f"{text[:40]!r} can't be a user's id, which is text of 1 to {MAX_ID} characters.")
    return text
