"""Joins films to DBpedia, checking each link. A path through a wrong one would state a falsehood."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import replace
from difflib import SequenceMatcher

import pandas as pd

from unbubble.graph.records import Records
from unbubble.graph.spelling import NUMERALS
from unbubble.ingest.files import Bundle
from unbubble.ingest.presets import paper as paper_rules
from unbubble.ingest.presets.dbpedia import TELLING, Dbpedia, film_facts, page_title, read_dbpedia, without_qualifier
from unbubble.ingest.presets.films import FILMS, release_year
from unbubble.ingest.report import LoadReport

NO_TRIPLES = "film links to a page with no facts"
NOT_A_FILM = "film links to something that is not one film"
OTHER_YEAR = "film links to a film of another year"
OTHER_TITLE = "film links to a film of another title"
SHARED = "film links to a page that another film claims too"

MAX_YEARS_APART = 2  # a festival premiere can come well before the release
MISSPELLING = 0.88
FILLERS = {"the", "a", "an", "la", "le", "les", "l", "il", "el", "and", "part"}
SPELLINGS = NUMERALS | {"dr": "doctor", "sixth": "6th", "monsieur": "mr"}


def with_dbpedia(records: Records, kg: Bundle, paper: bool, report: LoadReport) -> Records:
    source, films, ratings = read_dbpedia(kg, report), records.items, records.events
    if paper:
        films, ratings = paper_rules.preprocess(films, ratings, source, report)
    links = checked_links(films, source, report)
    facts = film_facts(links, source.triples, paper_rules.PREDICATES if paper else TELLING, report)
    report.notes.append(
        f"{len(links):,} films are linked to DBpedia. The other {len(films) - len(links):,} are kept, "
        "and are reached by genre and co-viewing."
    )
    own = [relation for relation in records.schema.relations if relation.name not in FILMS.link_types]
    schema = records.schema.model_copy(update={"relations": (*FILMS.relations, *own)})
    facts = pd.concat([records.facts[records.facts["item"].isin(films["id"])], facts])
    return replace(records, schema=schema, items=films, events=ratings, facts=facts)


def checked_links(films: pd.DataFrame, dbpedia: Dbpedia, report: LoadReport) -> pd.DataFrame:
    """The links of `films` that the evidence does not contradict."""
    links = dbpedia.links.merge(films.assign(year=release_year(films["name"])), left_on="item", right_on="id")
    described = dbpedia.triples[dbpedia.triples["predicate"].isin(["subject", "type"])]
    titles = {uri: page_title(uri) for uri in described["entity"].unique()}
    labels: dict[str, list[str]] = {uri: [] for uri in dbpedia.triples["resource"].unique()}
    for resource, entity in zip(described["resource"].tolist(), described["entity"].tolist(), strict=True):
        labels[resource].append(titles[entity])

    links["page"] = links["resource"].map(page_title)
    links["fault"] = [
        contradiction(name, None if pd.isna(year) else int(year), page, labels[uri]) if uri in labels else NO_TRIPLES
        for name, year, page, uri in links[["name", "year", "page", "resource"]].itertuples(index=False)
    ]
    sound = links[links["fault"] == ""]
    ambiguous = sound.duplicated("resource", keep=False) | sound.duplicated("item", keep=False)
    links.loc[sound.index[ambiguous], "fault"] = SHARED
    for fault, wrong in links[links["fault"] != ""].groupby("fault"):
        report.drop(len(wrong), str(fault), wrong["name"] + " → " + wrong["page"])
    return links.loc[links["fault"] == "", ["item", "resource"]]


def contradiction(title: str, year: int | None, page: str, labels: Collection[str]) -> str:
    """Why the Wikipedia `page`, with these categories and types, is not the film `title`. Empty if it may be."""
    if re.search(r"\(.*(franchise|series|serial|novel|musical|play)\)$", page) or "Film" not in labels:
        return NOT_A_FILM
    distance = _years_apart(year, page, labels)
    # Wikipedia qualifies a title that several works share, so there a smaller gap already means a namesake.
    if distance is not None and distance > MAX_YEARS_APART - (page != without_qualifier(page)):
        return OTHER_YEAR
    ours = [name for name in re.split(r"[()]|a\.k\.a\.", re.sub(r"\(\d{4}\)$", "", title)) if _key(name)]
    theirs = without_qualifier(page)
    if any(_key(name) == _key(theirs) for name in ours):
        return ""
    dated = distance is not None and distance <= 1
    return "" if dated and any(_alike(name, theirs) for name in ours) else OTHER_TITLE


def _years_apart(year: int | None, page: str, labels: Collection[str]) -> int | None:
    """From the most exact evidence there is: the page's title, a category of a year, or one of a decade."""
    for pattern, texts, span in (
        (r".*\((\d{4}) [^()]*\)$", [page], 0),
        (r"(\d{4})(?![\ds]).*[Ff]ilms$", labels, 0),
        (r"(\d{3}0)s.*[Ff]ilms$", labels, 9),
    ):
        starts = [int(match[1]) for text in texts if (match := re.match(pattern, text))]
        if starts and year is not None:
            return min(max(start - year, year - start - span, 0) for start in starts)
    return None


def _key(title: str) -> str:
    plain = unicodedata.normalize("NFKD", title.replace("*", "")).encode("ascii", "ignore").decode().lower()
    return "".join(SPELLINGS.get(word, word) for word in re.findall(r"[a-z0-9]+", plain) if word not in FILLERS)


def _alike(ours: str, theirs: str) -> bool:
    """One is the other with a subtitle or a presenter, or they share a subtitle, or differ by a misspelling."""

    def parts(title: str) -> list[str]:
        return [key for part in re.split(r":| - |,? or\b|^\w+ \w+'s ", title) if (key := _key(part))] or [""]

    a, b = _key(ours), _key(theirs)
    if a in parts(theirs) or b in parts(ours) or parts(ours)[-1] == parts(theirs)[-1]:
        return True
    return re.findall(r"\d+", a) == re.findall(r"\d+", b) and SequenceMatcher(None, a, b).ratio() >= MISSPELLING
