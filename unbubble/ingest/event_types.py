"""Says what each type of event means: from its usual spellings, or as the user has said. Nothing is guessed."""

import re
from typing import get_args

import numpy as np
import pandas as pd

from unbubble.errors import InputError
from unbubble.graph.schema import BROWSING_LEVEL, LEVELS, POSITIVE, UNRATED_LEVEL, EventType, Meaning, Schema
from unbubble.ingest.options import ReadOptions
from unbubble.ingest.report import LoadReport
from unbubble.ingest.roles import plain, quoted

THING = "(item|product|page|detail|content|article|video|post|track|song)?"
USUAL: dict[str, tuple[str, str, str, Meaning, int]] = {
    # name: spellings, edge, verb, meaning, level
    "view": ("view(ed|s)?|pv|visit(ed)?|open(ed)?|detail", "VIEWED", "viewed", "interest", BROWSING_LEVEL),
    "click": ("click(ed|s)?|select|tap(ped)?", "CLICKED", "clicked", "interest", BROWSING_LEVEL),
    "cart": (
        "(add(ed)?(to)?)?(cart|basket|bag)(add(ed)?)?|productadded|atc",
        "ADDED_TO_CART",
        "added {} to your cart",
        "interest",
        UNRATED_LEVEL,
    ),
    "favourite": (
        "(add(ed)?(to)?)?(fave?|favou?rite[ds]?|wishlist(ed)?)|collect",
        "FAVOURITED",
        "marked {} as a favourite",
        "interest",
        LEVELS,
    ),
    "purchase": (
        "purchase[ds]?|buy|bought|order(ed|s|completed|placed)?|transaction|sale|paid",
        "BOUGHT",
        "bought",
        "goal",
        UNRATED_LEVEL,
    ),
    "like": ("like[ds]?|thumbs?up|upvoted?|loved?", "LIKED", "liked", "interest", LEVELS),
    "dislike": ("dislike[ds]?|thumbs?down|downvoted?|notinterested", "DISLIKED", "disliked", "dislike", UNRATED_LEVEL),
    "refund": (
        "(order)?(refund(ed|s)?|return(ed|s)?|cancel(l?ed|lation)?)",
        "RETURNED",
        "returned",
        "undo",
        UNRATED_LEVEL,
    ),
    "impression": ("impressions?|shown?|display(ed)?|exposure", "WAS_SHOWN", "were shown", "shown", UNRATED_LEVEL),
    "remove from cart": (
        "removed?(from)?(cart|basket)|cartremoved?|productremoved",
        "REMOVED_FROM_CART",
        "took {} out of your cart",
        "shown",
        UNRATED_LEVEL,
    ),
    "bookmark": ("bookmark(ed|s)?|saved?", "BOOKMARKED", "bookmarked", "interest", UNRATED_LEVEL),
    "follow": ("follow(ed)?|subscribed?", "FOLLOWED", "followed", "interest", UNRATED_LEVEL),
    "comment": ("comment(ed|created|s)?", "COMMENTED_ON", "commented on", "interest", UNRATED_LEVEL),
    "share": ("share[ds]?", "SHARED", "shared", "interest", UNRATED_LEVEL),
    "play": ("play(ed|s)?|listen(ed)?|stream(ed)?", "PLAYED", "played", "interest", UNRATED_LEVEL),
    "watch": ("watch(ed)?", "WATCHED", "watched", "interest", UNRATED_LEVEL),
    "read": ("read", "READ", "read", "interest", UNRATED_LEVEL),
    "download": ("download(ed|s)?", "DOWNLOADED", "downloaded", "interest", UNRATED_LEVEL),
    "rating": ("rate[ds]?|rating|review(ed)?", "RATED", "rated", "interest", UNRATED_LEVEL),
}
EFFECTS: dict[Meaning, str] = {
    "goal": "the goal",
    "interest": "interest",
    "dislike": "a dislike",
    "undo": "undoes a purchase",
    "shown": "stored, with no effect on lists",
}
MOST_TYPES = 60
LONGEST_NAME = 40


def usual_type(spelling: str) -> EventType | None:
    for name, (pattern, edge, verb, meaning, level) in USUAL.items():
        if re.fullmatch(f"{THING}({pattern}){THING}", plain(spelling)):
            return EventType(name=name, edge=edge, verb=verb, meaning=meaning, level=level)
    return None


def how_to_name(spelling: str) -> str:
    return (
        f"Say what it means with --event {quoted(f'{spelling}=MEANING')}, where MEANING is one of "
        f"{', '.join(EFFECTS)}, or a usual type such as view or purchase."
    )


class EventTypes:
    """A dataset's types, which grow as new ones are met."""

    def __init__(self, known: tuple[EventType, ...]) -> None:
        self.types = list(known)

    def code(self, spelling: str) -> int | None:
        """Its position, or None if nothing says what it means."""
        for code, kind in enumerate(self.types):
            if spelling.strip().casefold() in kind.spellings:
                return code
        usual = usual_type(spelling)
        return None if usual is None else self._position(usual)

    def define(self, spelling: str, said: str) -> None:
        """`said` is a meaning, perhaps with a colon and a verb, or the name of another type."""
        meaning, _, verb = (part.strip() for part in said.partition(":"))
        meaning = {"ignore": "shown", "undoing": "undo"}.get(meaning.lower(), meaning.lower())
        spelling = spelling.strip().casefold()
        update: dict[str, object] = {"verb": verb} if verb else {}
        if meaning in get_args(Meaning):
            own = self._position(usual) if (usual := usual_type(spelling)) else self._position(self._custom(spelling))
            update["meaning"] = meaning
        elif (other := self.code(meaning)) is not None:
            own = other
        else:
            raise InputError(f"{said!r} is no meaning for the event {spelling!r}. {how_to_name(spelling)}")
        for code, kind in enumerate(self.types):
            spellings = {*kind.spellings, spelling} if code == own else {*kind.spellings} - {spelling}
            self.types[code] = kind.model_copy(update={"spellings": tuple(sorted(spellings))})
        self.types[own] = self.types[own].model_copy(update=update)

    def set_goal(self, spelling: str) -> None:
        goal = self.code(spelling)
        if goal is None or self.types[goal].meaning not in POSITIVE:
            names = ", ".join(kind.name or kind.verb for kind in self.types if kind.meaning in POSITIVE)
            raise InputError(
                f"The goal must be a type of event that shows interest, not {spelling!r}. Choose from {names}."
            )
        for code, kind in enumerate(self.types):
            if kind.meaning in POSITIVE:
                self.types[code] = kind.model_copy(update={"meaning": "goal" if code == goal else "interest"})

    def _custom(self, spelling: str) -> EventType:
        words = "_".join(re.findall(r"[^\W_]+", spelling.upper()))[:LONGEST_NAME]
        return EventType(name=spelling or "(none)", edge=f"DID_{words}", verb="showed interest in")

    def _position(self, wanted: EventType) -> int:
        for code, kind in enumerate(self.types):
            if kind.edge == wanted.edge:
                return code
        if len(self.types) == MOST_TYPES:
            raise InputError(f"A dataset may have at most {MOST_TYPES} types of event.")
        if wanted.meaning == "goal" and any(kind.meaning == "goal" for kind in self.types):
            wanted = wanted.model_copy(update={"meaning": "interest"})
        self.types.append(wanted)
        return len(self.types) - 1


def typed(
    spellings: "pd.Series[str]", schema: Schema, stored: Schema | None, options: ReadOptions, report: LoadReport
) -> tuple[np.ndarray, Schema]:
    """Each event's code, and the schema with their types. An empty spelling stands for the dataset's first type."""
    counts = spellings.value_counts()
    is_typed = "" not in counts.index and len(counts) > 0
    book = EventTypes(stored.types if stored else () if is_typed else schema.types)
    for spelling, said in (options.events or {}).items():
        book.define(spelling, said)
    codes = {str(spelling): book.code(str(spelling)) if spelling else 0 for spelling in counts.index}
    if unknown := [spelling for spelling, code in codes.items() if code is None]:
        others = f" The same goes for {', '.join(repr(name[:40]) for name in unknown[1:10])}." if unknown[1:] else ""
        raise InputError(
            f"{counts[unknown[0]]:,} events, the first on row {(spellings == unknown[0]).idxmax()}, have the unknown "
            f"type {unknown[0][:80]!r}. {how_to_name(unknown[0][:80])}{others} "
            "If that column holds no types, pass --column event= to go without."
        )
    if options.goal:
        book.set_goal(options.goal)
    types = spellings.map(codes).to_numpy(np.int16)
    if is_typed and not stored:
        types, schema = _main_type_first(types, book, schema, options.verb)
    if book.types != list(Schema(relations=(), verb=schema.verb).types) or (stored and stored.event_types):
        schema = schema.model_copy(update={"event_types": tuple(book.types)})
    if is_typed or len(counts) > 1:
        report.notes.append("Events were taken to mean:")
        for spelling in codes:
            kind = schema.types[types[(spellings == spelling).argmax()]]
            said = f"“You {kind.did('it')}”: {EFFECTS[kind.meaning]}"
            report.notes.append(f"{counts[spelling]:>10,} {spelling or kind.verb} = {kind.edge}, {said}")
    return types, schema


def _main_type_first(
    types: np.ndarray, book: EventTypes, schema: Schema, verb: str | None
) -> tuple[np.ndarray, Schema]:
    """The goal, or else the commonest sign of interest. It gives the dataset its verb, if it is the only one."""
    counts = np.bincount(types, minlength=len(book.types))
    positive = [code for code, kind in enumerate(book.types) if kind.meaning in POSITIVE and counts[code]]
    if not positive:
        raise InputError("None of these events shows interest, so there is nothing to learn from.")
    main = max(positive, key=lambda code: (book.types[code].meaning == "goal", counts[code]))
    order = sorted(range(len(book.types)), key=lambda code: code != main)
    book.types = [book.types[code] for code in order]
    if verb:
        book.types[0] = book.types[0].model_copy(update={"verb": verb})
    is_alone = len(positive) == 1 and "{}" not in book.types[0].verb
    return np.argsort(order).astype(np.int16)[types], schema.model_copy(
        update={"verb": book.types[0].verb if is_alone else "chose"}
    )
