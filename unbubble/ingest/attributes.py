"""Turns the name of a column or a predicate into a relation, with words to say it in."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import count

from unbubble.graph import attributes
from unbubble.graph.schema import HAS_GENRE, Relation
from unbubble.ingest.facts import role
from unbubble.ingest.presets.films import CREDITS
from unbubble.ingest.sheets import ATOMIC_TYPE

PEOPLE = {
    **CREDITS,
    r"(book )?author": ("author", role("HAS_AUTHOR", "wrote", 30)),
    r"instructor|teacher|taught by": ("instructor", role("TAUGHT_BY", "teaches", 10)),
}
LONGEST_NAME = 44
TOPIC_APPEAL, NAMELESS_APPEAL, ONWARD_APPEAL = 4, 0.05, 0.5


class RelationNames:
    """Gives each label one type of edge, the stored one if it has any, and no two labels the same."""

    def __init__(self, stored: Iterable[Relation]) -> None:
        self._names = {self._key(relation): relation.name for relation in stored}
        self._stored = set(self._names.values())
        self._names.setdefault(self._key(genre_relation("genre")), HAS_GENRE)

    def named(self, relation: Relation) -> Relation:
        key = self._key(relation)
        if key not in self._names:
            choices = (f"{relation.name}_{number}" if number > 1 else relation.name for number in count(1))
            self._names[key] = next(name for name in choices if name not in self._names.values())
        if self._names[key] == relation.name:
            return relation
        return relation.model_copy(update={"name": self._names[key], "label": attributes.label(relation)})

    def is_stored(self, relation: Relation) -> bool:
        return relation.name in self._stored

    @staticmethod
    def _key(relation: Relation) -> str:
        return attributes.label(relation) if relation.name.startswith("HAS_") else relation.name


def label_of(name: str) -> str:
    """`film.film.production_companies` and `hasProductionCompany` are both "production company"."""
    last = ATOMIC_TYPE.sub("", unicodedata.normalize("NFKC", name)).removesuffix("(s)").rstrip(".")
    if " " not in last and not re.fullmatch(r"\w+/\w+", last):  # a path or an address, unlike Size/Fit
        last = re.split(r"[/#.](?=\w{2,})", last)[-1]
    words = " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|[_-]", " ", last).lower().split()).removeprefix("has ")
    return re.sub(r"(?<![isu])(?<!ie|ew)s$", "", re.sub(r"(?<!ser|pec|mov)ies$", "y", words)) or name


def relation_for(label: str, named: bool = True) -> Relation:
    """Where the entities have no names, a reason says only what kind of thing two items share."""
    known = next((found for pattern, found in PEOPLE.items() if re.fullmatch(pattern, label)), None)
    label, relation = known or (label, _topic(label))
    if named:
        return relation
    both = f"they share {'an' if label[0] in 'aeiou' else 'a'} {_literal(label)}"
    return relation.model_copy(update={"both": both, "verb": "", "appeal": max(0.5, NAMELESS_APPEAL * relation.appeal)})


def onward_relation(label: str, named: bool = True) -> Relation:
    """To what an item's entity is linked to, such as a category's parent. It is a weaker reason than the entity."""
    relation = relation_for(label, named)
    return relation.model_copy(update={"kind": "topic", "appeal": min(relation.appeal, ONWARD_APPEAL)})


def genre_relation(label: str) -> Relation:
    return Relation(name=HAS_GENRE, kind="genre", both=f"both are in the {_literal(label)} {{}}")


def _topic(label: str) -> Relation:
    words = re.findall(r"[^\W_]+", label.upper())
    name = "_".join(["HAS", *words])[:LONGEST_NAME]
    verbal = re.fullmatch(r"\w+(ed|en|de|t) (by|in|on|for|at|from|with)", label)
    both = f"both {'are' if verbal else 'have the'} {_literal(label)} {{}}"
    own_words = "" if re.fullmatch(r"[a-z0-9 ]{1,40}", label) else label
    return Relation(name=name, kind="topic", label=own_words, both=both, appeal=TOPIC_APPEAL)


def _literal(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")
