"""When two spellings are one name, and when a name only stands in for a missing one."""

import re
import unicodedata
from functools import lru_cache

_NUMBER_WORDS = (
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen twenty"
)
_ROMAN_FROM_TWO = "ii iii iv v vi vii viii ix x xi xii xiii"
NUMERALS = {
    **{word: str(number) for number, word in enumerate(_NUMBER_WORDS.split(), 1)},
    **{word: str(number) for number, word in enumerate(_ROMAN_FROM_TWO.split(), 2)},
}
PLACEHOLDER = re.compile(
    r"(unknown|various|multiple|assorted|anonymous|other|no|without)"
    r"( (author|artist|brand|director|writer|creator|contributor|publisher|manufacturer|category|genre|name))?s?"
    r"|(author|artist|brand) unknown|anon|n a|none|null|tb[acd]|misc(ellaneous)?|generic|default"
    r"|un(branded|categori[sz]ed|classified|specified|credited|defined|assigned)"
    r"|not (available|applicable|specified|known|listed|set|given)|does not apply"
)
FLAGS = ("yes", "no", "y", "n", "true", "false", "t", "f", "ja", "nein", "oui", "non", "wahr", "falsch", "vrai", "faux")


class _Separators(dict[int, str]):
    """A table for `str.translate`. Unlike `\\W`, it keeps the vowel signs of scripts such as Devanagari."""

    def __missing__(self, code: int) -> str:
        letter = chr(code)
        self[code] = letter if unicodedata.category(letter)[0] in "LMN" or letter in ".+#" else " "
        return self[code]


_SEPARATORS = _Separators({ord("&"): " and ", ord("'"): "", ord("\N{RIGHT SINGLE QUOTATION MARK}"): ""})
_IDLE_SIGNS = re.compile(r"(?<!\d)\.|\.(?!\d)|(?<![\w+#])[+#]+")
"""Those that are not part of a word, as they are in 1.5, C++ and C#."""


def _words(text: str) -> list[str]:
    return _IDLE_SIGNS.sub("", text.casefold().translate(_SEPARATORS)).split() or [text.strip()]


def simplified(text: str) -> str:
    """In lower case, with no accents or punctuation."""
    return " ".join(_words(re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))))


def spelling_key(name: str) -> str:
    """The same for `Sci-Fi`, `sci fi` and `SciFi`. Beside a digit punctuation counts, as `3/4` is not `34`."""
    name = unicodedata.normalize("NFKC", name)
    if re.search(r"\d\W+\d|(^|\s)[-<>≤≥]\s*\d", name):
        return "".join(name.casefold().rstrip(".").split())
    return "".join(_words(name))


def is_placeholder(name: str) -> bool:
    """`Various` and `Unknown Author` name nobody."""
    return bool(PLACEHOLDER.fullmatch(simplified(name)))


@lru_cache(maxsize=2**16)
def says_nothing(name: str) -> bool:
    """Whether two items that share this entity have, as far as taste goes, nothing in common."""
    return is_placeholder(name) or name.casefold() in ("yes", "true", "false")
