"""Turns the name of a column or a predicate into a relation, with words to say it in."""

import re
import unicodedata
import zlib

from unbubble.graph.schema import HAS_GENRE, Relation
from unbubble.ingest.films import FILMS, role
from unbubble.ingest.sheets import ATOMIC_TYPE

PEOPLE = {
    r"director|directed by": ("director", FILMS.relation("DIRECTED_BY")),
    r"act(or|ress)|cast|star|starring": ("actor", FILMS.relation("STARRING")),
    r"(screen)?writer|written by": ("writer", FILMS.relation("WRITTEN_BY")),
    r"producer|produced by": ("producer", FILMS.relation("PRODUCED_BY")),
    r"composer|music by": ("composer", FILMS.relation("MUSIC_BY")),
    r"cinematograph(y|er)": ("cinematographer", FILMS.relation("FILMED_BY")),
    r"(book )?author": ("author", role("HAS_AUTHOR", "wrote", 200)),
    r"instructor|teacher|taught by": ("instructor", role("TAUGHT_BY", "teaches", 100)),
}
TOPIC_APPEAL, NAMELESS_APPEAL = 4, 0.05


def label_of(name: str) -> str:
    """`film.film.production_companies` and `hasProductionCompany` are both "production company"."""
    last = re.split(r"[/#.](?=\w{2,})", ATOMIC_TYPE.sub("", name)) if " " not in name else [name]
    words = " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|[_-]", " ", last[-1]).lower().split()).removeprefix("has ")
    return re.sub(r"(?<![isu])(?<!ie|ew)s$", "", re.sub(r"(?<!ser|pec|mov)ies$", "y", words)) or name


def relation_for(label: str, named: bool = True) -> Relation:
    """Where the entities have no names, a reason says only what kind of thing two items share."""
    known = next((found for pattern, found in PEOPLE.items() if re.fullmatch(pattern, label)), None)
    label, relation = known or (label, _topic(label))
    if named:
        return relation
    both = f"they share {'an' if label[0] in 'aeiou' else 'a'} {_literal(label)}"
    return relation.model_copy(update={"both": both, "verb": "", "appeal": max(0.5, NAMELESS_APPEAL * relation.appeal)})


def genre_relation(label: str) -> Relation:
    return Relation(name=HAS_GENRE, kind="genre", both=f"both are in the {_literal(label)} {{}}")


def _topic(label: str) -> Relation:
    letters = unicodedata.normalize("NFKD", label).encode("ascii", "ignore").decode().upper()
    name = "_".join(re.findall(r"[A-Z0-9]+", letters))[:40]
    if not re.fullmatch(r"[a-z0-9 ]{1,40}", label):  # so that no two labels share a name
        name = f"{name}_{zlib.crc32(label.encode()):08X}".lstrip("_")
    verbal = re.fullmatch(r"\w+(ed|en|de|t) (by|in|on|for|at|from|with)", label)
    both = f"both {'are' if verbal else 'have the'} {_literal(label)} {{}}"
    return Relation(name=f"HAS_{name}", kind="topic", both=both, appeal=TOPIC_APPEAL)


def _literal(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")
