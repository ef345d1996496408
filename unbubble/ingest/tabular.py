"""Joins a user's tables of events, items and triples into one set of records."""

from collections.abc import Mapping

import pandas as pd

from unbubble.errors import InputError
from unbubble.graph.knowledge import KnowledgeGraph
from unbubble.graph.records import Records
from unbubble.graph.schema import Relation, Schema
from unbubble.ingest.attributes import relation_for
from unbubble.ingest.catalogue import Catalogue, item_columns, read_catalogue
from unbubble.ingest.events import read_events
from unbubble.ingest.films import FILMS, listed_facts, release_year, value_facts
from unbubble.ingest.layouts import Source, open_sheet
from unbubble.ingest.movielens import readable_title
from unbubble.ingest.options import ReadOptions
from unbubble.ingest.report import LoadReport
from unbubble.ingest.roles import Roles, plain, words_for
from unbubble.ingest.sheets import Sheet
from unbubble.ingest.triples import read_triples, triple_columns

NO_EVENTS = {"user": "str", "item": "str", "rating": "float64", "time": "int64"}
NO_FACTS = pd.DataFrame(columns=["item", "relation", "entity", "name"], dtype="str")
DESCRIBING = ("title", "genre", "text")
LONGEST_TITLE = 80  # on average, for a description that stands in for one


class TableReader:
    """`stored` is the graph that the tables will be appended to, if any."""

    def __init__(self, options: ReadOptions, stored: KnowledgeGraph | None, report: LoadReport) -> None:
        self.options, self.stored, self.report = options, stored, report
        self.roles = Roles(options.columns)
        self.headers: list[str] = []
        self.labels: dict[str, str] = {}
        """Each relation's name in the data's own words."""

    def read(self, parts: Mapping[str, Source], words: tuple[str, str] | None = None) -> Records:
        events, fields, carried = pd.DataFrame(columns=list(NO_EVENTS)).astype(NO_EVENTS), dict[str, object](), None
        if "events" in parts:
            optional = ["time", "rating", "quantity", *DESCRIBING * ("items" not in parts)]
            carried = self._open("events", parts["events"], ["user", "item"], optional)
            scale = self.stored.schema if self.stored and self.stored.rated else None
            events, fields = read_events(*carried, self.options, scale, self.report)
            if not fields["timed"]:
                self.report.notes.append("There is no time column. If that is wrong, name it with --column time=NAME.")
            elif self.stored and not self.stored.schema.timed:
                self.report.notes.append(f"{self.stored.name} was loaded with no times, so these times are not kept.")
        if "items" in parts:
            catalogue = self._catalogue(*self._open("items", parts["items"], ["item"], list(DESCRIBING)))
            self._check_match(events["item"], catalogue.items["id"])
            catalogue = self._without_strays(catalogue, events["item"])
        elif carried:
            catalogue = self._catalogue(*item_columns(*carried, self.roles.chosen))
            catalogue = _only(catalogue, events["item"])
        else:
            catalogue = Catalogue(pd.DataFrame(columns=["id", "name"], dtype="str"), [], {})
        self.roles.check_all_used()

        noun, verb = words or words_for(self.headers)
        noun, verb = (self.stored.schema.noun, self.stored.schema.verb) if self.stored else (noun, verb)
        items, facts, relations = catalogue
        if noun == "film":
            items = items.assign(name=items["name"].map(readable_title).astype("str"))
            facts.append(listed_facts(items["id"], release_year(items["name"]), "RELEASED_IN", "year:"))
            relations["year"] = FILMS.relation("RELEASED_IN")
        every = pd.concat([items, pd.DataFrame({"id": events["item"].unique(), "name": ""})])
        every = pd.concat([every, self.stored.items] if self.stored else [every]).drop_duplicates("id")
        if "tags" in parts:
            facts.append(_tags(parts["tags"], every["id"]))
            relations["tag"] = relation_for("tag")
        if "kg" in parts:
            more, named = self._triples(parts, every, any(r.kind == "genre" for r in relations.values()))
            facts, relations = facts + more, relations | {f"{label} ": r for label, r in named.items()}
        distinct: dict[str, Relation] = {}
        for label, relation in relations.items():
            distinct.setdefault(relation.name, relation)
            self.labels.setdefault(relation.name, label.strip())
        schema = Schema.model_validate(
            {"relations": list(distinct.values()), "noun": self.options.noun or noun, "verb": self.options.verb or verb}
            | fields
        )
        return Records(schema, items, events, pd.concat([NO_FACTS, *facts], ignore_index=True))

    def _open(
        self, part: str, source: Source, required: list[str], optional: list[str]
    ) -> tuple[Sheet, dict[str, str]]:
        sheet = open_sheet(
            part, source, lambda header: all(self.roles.candidates(r, header, part == "items") for r in required)
        )
        columns = self.roles.assign(sheet, required, optional)
        self.headers += list(sheet.frame.columns)
        used = ", ".join(f"{role} = {column}" for role, column in columns.items())
        unread = [column for column in sheet.frame.columns if column not in columns.values()] * (part == "events")
        self.report.notes.append(f"In {sheet.name}: {used}." + f" Not read: {', '.join(unread)}." * bool(unread))
        return sheet, columns

    def _catalogue(self, sheet: Sheet, columns: dict[str, str]) -> Catalogue:
        text = columns.get("text")
        if "title" not in columns and text and sheet.frame[text].str.len().mean() <= LONGEST_TITLE:
            columns = {"title" if role == "text" else role: column for role, column in columns.items()}
        return read_catalogue(sheet, columns, self.stored.schema.link_types if self.stored else (), self.report)

    def _without_strays(self, catalogue: Catalogue, used: "pd.Series[str]") -> Catalogue:
        """In a catalogue with titles, a row with none that nothing refers to is a total or a footnote."""
        ids, titled = catalogue.items["id"], catalogue.items["name"] != ""
        known = ids.isin(used.drop_duplicates()) | ids.isin(self.stored.items["id"] if self.stored else [])
        stray = ~titled & ~known & (titled.mean() > 0.5)
        self.report.drop(stray.sum(), "items with no title and no events", ids[stray])
        return _only(catalogue, ids[~stray])

    def _check_match(self, used: "pd.Series[str]", listed: "pd.Series[str]") -> None:
        listed = pd.concat([listed, self.stored.items["id"]]) if self.stored else listed
        used = used.drop_duplicates()
        unlisted, unused = used[~used.isin(listed)], listed[~listed.isin(used)]
        twins = unlisted[unlisted.str.lstrip("0").isin(unused.str.lstrip("0"))]
        if len(twins):
            raise InputError(
                f"The events have the item {twins.iloc[0]!r}, and the catalogue has it only with other leading zeros. "
                "Export both files with ids as text."
            )
        if len(used) and len(unlisted) == len(used):
            raise InputError(
                f"No item of the events, such as {used.iloc[0]!r}, is in the catalogue. "
                "Use two files that belong together, or name the id's column with --column item=NAME."
            )
        if len(unlisted):
            self.report.notes.append(
                f"The catalogue lacks {len(unlisted):,} of the events' items, such as {unlisted.iloc[0]!r}. "
                "They are kept, with their ids as titles."
            )

    def _triples(
        self, parts: Mapping[str, Source], items: pd.DataFrame, has_genre: bool
    ) -> tuple[list[pd.DataFrame], dict[str, Relation]]:
        sheet = open_sheet("kg", parts["kg"], lambda header: triple_columns(header) is not None)
        links = open_sheet("links", parts["links"], lambda header: len(header) == 2) if "links" in parts else None
        return read_triples(sheet, links, items, has_genre, self.report)


def _only(catalogue: Catalogue, ids: "pd.Series[str]") -> Catalogue:
    ids = ids.drop_duplicates()
    facts = [facts[facts["item"].isin(ids)] for facts in catalogue.facts]
    return Catalogue(catalogue.items[catalogue.items["id"].isin(ids)], facts, catalogue.relations)


def _tags(source: Source, ids: "pd.Series[str]") -> pd.DataFrame:
    """MovieLens' tags. Who gave a tag is not read."""
    sheet = open_sheet("tags", source, lambda header: "tag" in map(plain, header))
    columns = Roles({"genre": "tag"}).assign(sheet, ["item", "genre"], [])
    rows = sheet.frame[sheet.frame[columns["item"]].isin(ids)]
    return value_facts(rows[columns["item"]], rows[columns["genre"]], relation_for("tag").name, "tag:")
