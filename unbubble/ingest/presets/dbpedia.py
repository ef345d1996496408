"""Reads the DBpedia graph for MovieLens-1M by Cao et al. (2019)."""

import re
from collections.abc import Collection
from typing import NamedTuple
from urllib.parse import unquote

import pandas as pd

from unbubble.ingest.delimited import read_headerless
from unbubble.ingest.files import Bundle
from unbubble.ingest.report import LoadReport
from unbubble.ingest.sheets import Sheet

RELATIONS = {
    "director": "DIRECTED_BY",
    "starring": "STARRING",
    "allWriting": "WRITTEN_BY",
    "story": "STORY_BY",
    "producers": "PRODUCED_BY",
    "composer": "MUSIC_BY",
    "cinematography": "FILMED_BY",
    "editing": "EDITED_BY",
    "basedOn": "BASED_ON",
    "subject": "IN_CATEGORY",
    "productionCompanies": "FROM_STUDIO",
    "country": "FROM_COUNTRY",
    "openingFilm": "OPENED",
    "notableWork": "NOTABLE_WORK_OF",
    "award": "AWARD_FOR",
    "series": "SERIES_OF",
    "type": "HAS_TYPE",
}
POINT_AT_THE_FILM = {"openingFilm", "notableWork", "award", "series"}
TELLING = RELATIONS.keys() - {"type"}

NATIONS = (
    "American|British|English|French|German|West German|Italian|Spanish|Canadian|Australian|Japanese|Irish|Swiss|"
    "Dutch|Belgian|Swedish|Danish|Chinese|Hong Kong|New Zealand|Mexican|Indian|Russian|Soviet|South African"
)
PLAIN_GENRES = (
    "action|adventure|animated|biographical|black-and-white|children's|comedy|comedy-drama|crime|criminal|documentary|"
    "drama|epic|fantasy|historical|horror|independent|musical|mystery|romance|romantic|science fiction|sequel|"
    "thriller|war"
)
# A date, a nation, a plain genre, a place, an award or one of the crew can be true of two films, but is no reason to
# see one. Studios have their own relation.
BROAD_CATEGORY = re.compile(
    rf"^\d{{4}}|^(({NATIONS}) )?(({PLAIN_GENRES}) )*films$|-language films$|^Films shot |^Film (scores|soundtracks)|"
    r"^Films set in (the )?(?-i:[\dA-Z])|debut films$|^Films (produced|scored) by |"
    r"winners\b|winning (works|films)$|National Film Registry|re-releases$|adapted into|Production Code$|"
    r"^Films based on (\w+ )?(novels|books|plays|short fiction|works)$|^(IMAX|3D|Multilingual|Rotoscoped) films$|"
    r"^Films (that won|whose|featuring a Best)|"
    r"(Pictures|Entertainment|Productions|Studios|Company|Cinema|Classics|Features|Enterprises|Films) films$|"
    r"remakes|^Films using |^Films with |Wikipedia|articles",
    re.IGNORECASE,
)
THEME = re.compile(r"^Films (about|set|based|directed|featuring|made) ")


class Dbpedia(NamedTuple):
    links: pd.DataFrame
    """item, resource"""
    triples: pd.DataFrame
    """resource, predicate, entity: turned so that the film comes first"""


def page_title(uri: str) -> str:
    return unquote(re.split(r"/resource/(?:Category:)?|/yago/(?:Wikicat)?|/ontology/", uri)[-1]).replace("_", " ")


def without_qualifier(title: str) -> str:
    """`John Barry (composer)` to `John Barry`."""
    return re.sub(r" \([^()]*\)$", "", title)


def read_dbpedia(bundle: Bundle, report: LoadReport) -> Dbpedia:
    def read(name: str, *columns: str) -> Sheet:
        return read_headerless(bundle, name, columns, "\t", "utf-8-sig")

    def lookup(name: str) -> "pd.Series[str]":
        table = read(name, "id", "uri")
        table.require_match("id", r"\d+", "a whole number")
        table.require("id", ~table.frame["id"].duplicated(), "unique")
        table.require_match("uri", r"https?://\S+", "a URI")
        return table.frame.set_index("id")["uri"]

    uris, predicates = lookup("e_map.dat"), lookup("r_map.dat").str.replace(r".*[/#]", "", regex=True)
    parts = []
    for name in ("train.dat", "valid.dat", "test.dat"):  # one graph, in three files
        table = read(name, "head", "tail", "relation")
        part = {}
        for column, names, file in (
            ("head", uris, "e_map"),
            ("tail", uris, "e_map"),
            ("relation", predicates, "r_map"),
        ):
            part[column] = table.frame[column].map(names)
            table.require(column, part[column].notna(), f"an id in {file}.dat")
        parts.append(pd.DataFrame(part))
    triples = pd.concat(parts, ignore_index=True)
    repeated = triples.duplicated()
    report.drop(repeated.sum(), "repeated triples")
    head, tail, predicate = (triples.loc[~repeated, column] for column in ("head", "tail", "relation"))
    turn = predicate.isin(POINT_AT_THE_FILM)
    triples = pd.DataFrame({"resource": head.mask(turn, tail), "predicate": predicate, "entity": tail.mask(turn, head)})

    links = read("i2kg_map.tsv", "item", "title", "resource")
    links.require_match("item", r"\d+", "a whole number")
    links.require_match("resource", r"https?://\S+", "a URI")
    return Dbpedia(links.frame[["item", "resource"]].drop_duplicates(), triples)


def film_facts(
    links: pd.DataFrame, triples: pd.DataFrame, predicates: Collection[str], report: LoadReport
) -> pd.DataFrame:
    """The linked films' facts, with names that read well. Columns: item, relation, entity, name."""
    wanted = triples["predicate"].isin(predicates)
    unwanted = ", ".join(triples.loc[~wanted, "predicate"].value_counts().index[:4])
    report.drop((~wanted).sum(), f"triples of relations that are not used, mostly {unwanted}")
    facts = links.merge(triples[wanted], on="resource").sort_values(["item", "predicate", "entity"])
    report.drop((wanted & ~triples["resource"].isin(links["resource"])).sum(), "triples about no linked film")

    entities = facts[["predicate", "entity"]].drop_duplicates()
    described = [_describe(*row) for row in entities.itertuples(index=False)]
    entities = entities.assign(relation=[relation for relation, _ in described], name=[name for _, name in described])
    return facts.merge(entities, on=["predicate", "entity"])[["item", "relation", "entity", "name"]]


def _describe(predicate: str, uri: str) -> tuple[str, str]:
    title = page_title(uri)
    if predicate != "subject":
        return RELATIONS[predicate], without_qualifier(title)
    if BROAD_CATEGORY.search(title):
        return "IN_BROAD_CATEGORY", title
    if THEME.match(title):
        return "HAS_THEME", "f" + without_qualifier(title)[1:]
    return "IN_CATEGORY", without_qualifier(title)
