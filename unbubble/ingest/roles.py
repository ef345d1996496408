"""Decides which column plays which role, from its name or from `--column`."""

import re
from collections.abc import Mapping, Sequence

from unbubble.errors import InputError
from unbubble.ingest.sheets import ATOMIC_TYPE, Sheet

PEOPLE = (
    "user|customer|client|member|student|learner|reader|visitor|account|person|listener|player|viewer|shopper|"
    "buyer|reviewer"
)
NOUNS = {
    "movie|film": ("film", "watched"),
    "product|sku|stock|asin": ("product", "chose"),
    "book|isbn": ("book", "read"),
    "song|track": ("track", "played"),
    "course": ("course", "took"),
    "lesson": ("lesson", "viewed"),
    "video": ("video", "watched"),
    "game": ("game", "played"),
}
THINGS = "|".join(["item|article|content|news|post|recipe|business|anime", *NOUNS])
ID = "(id|no|number|code|key)"
USUAL_NAMES = {
    "user": (rf"({PEOPLE}){ID}|uid", rf"({PEOPLE})(name)?"),
    "item": (rf"({THINGS}){ID}|sku|isbn|asin|iid", THINGS),
    "time": (
        r"timestamp|datetime|date|time|ts|when",
        r".*(timestamp|date|datetime|edat)(utc|ms)?|timestamp.*|(event|order|purchase|unix|review|unixreview)time|day",
    ),
    "rating": (
        rf"({THINGS}|user|review|star)?ratings?|stars",
        r"score|overall|(is|has|was)?(click|clicked|liked?|label|purchased|bought|watched|converted)",
    ),
    "quantity": (r"quantity|qty",),
    "count": (r"plays|listens|(play|listen|view|click|event|interaction)counts?", r"count|weight"),
    "event": (
        r"(event|action|interaction|behaviou?r|activity)(type|name|kind)",
        r"event|action|interaction|behaviou?r|activity",
    ),
    "id": (r"(event|interaction)(id|uuid)",),
    "parent": (rf"parent({THINGS})?{ID}?|variantof|(item|product)group{ID}|master(sku|{ID})|style{ID}",),
    "vector": (rf"({THINGS}|text|image)?(embedding|vector)s?",),
    "available": (r"(?!)",),  # several columns can say so, and `ingest.availability` knows their names
    "title": (rf"({THINGS})?(title|name)|headline", f"(?!stock)({THINGS})"),
    "genre": (rf"({THINGS})?genres?", rf"({THINGS})?(category|categories)|class"),
    "text": (rf"({THINGS})?description", r"text|summary|overview|plot|abstract|synopsis"),
}
"""For each role, patterns in order of preference."""
Columns = Mapping[str, str | Sequence[str]]


def plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", ATOMIC_TYPE.sub("", name.strip()).casefold())


class Roles:
    """The user's choices hold in whichever file has a column of that name. An empty name turns a role off."""

    def __init__(self, columns: Columns | None = None) -> None:
        self.chosen = {
            role: [names] if isinstance(names, str) else list(names) for role, names in (columns or {}).items()
        }
        if unknown := sorted(self.chosen.keys() - USUAL_NAMES.keys()):
            raise InputError(f"There is no role {unknown[0]!r} for a column. Choose from {', '.join(USUAL_NAMES)}.")
        self._unused = {(role, name) for role, names in self.chosen.items() for name in names if name}
        self._seen: list[str] = []

    def candidates(self, role: str, header: Sequence[str], catalogue: bool = False) -> list[str]:
        wanted = self.chosen.get(role, [])
        if named := [c for c in header if c in wanted and c] or [c for c in header if plain(c) in map(plain, wanted)]:
            return [column for column in named if column.strip()]
        if wanted and role != "item":
            return []
        taken = {plain(name) for names in self.chosen.values() for name in names}
        first, *rest = USUAL_NAMES[role]
        for pattern in (first, *["id"] * (catalogue and role == "item"), *rest):
            if found := [c for c in header if re.fullmatch(pattern, plain(c)) and plain(c) not in taken]:
                return found
        return []

    def assign(self, sheet: Sheet, required: Sequence[str], optional: Sequence[str]) -> dict[str, str]:
        """The column of each role that has one."""
        header, assigned = list(sheet.frame.columns), dict[str, str]()
        self._seen += header
        for role in (*required, *optional):
            free = [column for column in header if column not in assigned.values() or role in self.chosen]
            found = self.candidates(role, free, catalogue="user" not in required)
            if role == "time" and sorted(map(plain, found)) == ["date", "time"]:
                found = sorted(found, key=plain)
                assigned["clock"] = found.pop()
            if len(found) > 1:
                raise InputError(
                    f"In {sheet.name}, the {role} could be {' or '.join(map(repr, found))}. "
                    f"Say which, as in --column {quoted(f'{role}={found[0]}')}."
                )
            if found:
                assigned[role] = found[0]
                self._unused -= {(role, name) for name in self.chosen.get(role, []) if plain(name) == plain(found[0])}
            elif role in required:
                wanted = " or ".join(map(repr, self.chosen.get(role, [])))
                raise InputError(
                    f"{sheet.name} has no {f'column {wanted}' if wanted else f'column that looks like the {role}'}. "
                    f"Its columns are {_listed(header)}. Name one with --column {role}=NAME, "
                    "or add a header line if it has none."
                )
        if assigned.get("user") == assigned["item"]:
            raise InputError(f"{assigned['item']!r} can't be both the user and the item. Correct --column.")
        return assigned

    def check_all_used(self) -> None:
        for role, name in sorted(self._unused):
            raise InputError(f"No file has a column {name!r} for the {role}. The columns are {_listed(self._seen)}.")


def words_for(headers: Sequence[str]) -> tuple[str, str]:
    """What the column names say an item is, and what a user did with it."""
    names = [plain(column) for column in headers]
    noun, verb = next(
        (
            words
            for start, words in NOUNS.items()
            if any(re.fullmatch(f"({start})({ID}|title|name)?", n) for n in names)
        ),
        ("item", "chose"),
    )
    for pattern, done in (
        (r"quantity|qty|invoice.*|order(id|no|date)|purchase.*|bought", "bought"),
        (r"(is)?click(ed)?", "clicked"),
        (r"plays|playcounts?", "played"),
    ):
        if any(re.fullmatch(pattern, name) for name in names):
            return ("product" if (noun, done) == ("item", "bought") else noun), done
    return noun, verb


def _listed(columns: Sequence[str]) -> str:
    return ", ".join(repr(column[:40]) for column in list(dict.fromkeys(columns))[:30])


def quoted(argument: str) -> str:
    return argument if re.fullmatch(r"[\w=:.-]+", argument) else repr(argument)
