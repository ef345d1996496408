"""Joins a user's tables of events, items and triples into one set of records."""

from collections.abc import Callable, Mapping

import pandas as pd

from unbubble.errors import InputError
from unbubble.graph.records import Records, Stored
from unbubble.graph.schema import Relation, Schema
from unbubble.ingest.attributes import RelationNames, relation_for
from unbubble.ingest.carried import DESCRIBING, carried_catalogue
from unbubble.ingest.catalogue import Catalogue, read_catalogue
from unbubble.ingest.event_types import typed, usual_type
from unbubble.ingest.events import read_events
from unbubble.ingest.facts import value_facts
from unbubble.ingest.layouts import Source, open_sheet
from unbubble.ingest.options import ReadOptions
from unbubble.ingest.presets.movielens import with_conventions
from unbubble.ingest.report import LoadReport
from unbubble.ingest.roles import Roles, plain, quoted, words_for
from unbubble.ingest.sheets import Sheet
from unbubble.ingest.triples import read_triples, triple_columns
from unbubble.ingest.typed_values import Attributes
from unbubble.ingest.values import check_leading_zeros, is_among, tidied

NO_EVENTS = {"user": "str", "item": "str", "rating": "float64", "time": "int64", "event": "str"}
NO_FACTS = pd.DataFrame(columns=["item", "relation", "entity", "name"], dtype="str")
LONGEST_TITLE = 80  # on average, for a description that stands in for one


class TableReader:
    """`stored` is the dataset that the tables will be appended to, if any."""

    def __init__(self, options: ReadOptions, stored: Stored | None, report: LoadReport) -> None:
        self.options, self.stored, self.report = options, stored, report
        self.roles = Roles(options.columns)
        self.types = RelationNames(stored.schema.relations if stored else ())
        deciding = self.roles.chosen.get("available")
        self.attributes = Attributes(stored.schema.attributes if stored else (), options.date_order, deciding)
        self.headers: list[str] = []
        self.labels: dict[str, str] = {}
        """Each relation's name in the data's own words."""

    def read(self, parts: Mapping[str, Source], words: tuple[str, str] | None = None) -> Records:
        events, fields, carried = pd.DataFrame(columns=list(NO_EVENTS)).astype(NO_EVENTS), dict[str, object](), None
        if "events" in parts:
            optional = ["time", "rating", "quantity", "count", "event", "id", *DESCRIBING * ("items" not in parts)]
            sheet, columns = self._open("events", parts["events"], ["user", "item"], optional)
            columns = self._with_type_column(sheet, columns)
            carried = carried_catalogue(sheet, columns, self.roles.chosen, self.stored.items if self.stored else None)
            self._describe_events(sheet, columns, carried[1])
            events, fields = read_events(sheet, columns, self.options, self.stored, self.report)
            if not fields["timed"]:
                self.report.notes.append("There is no time column. If that is wrong, name it with --column time=NAME.")
            elif self.stored and not self.stored.schema.timed:
                self.report.notes.append(f"{self.stored.name} was loaded with no times, so these times are not kept.")
        if "items" in parts:
            sheet, columns = self._open(
                "items", parts["items"], ["item"], [*DESCRIBING, "parent", "available", "vector"]
            )
            self.report.notes.append(_columns_used(sheet, columns))
            catalogue = self._catalogue(sheet, columns)
            self._check_match(events["item"], catalogue.items["id"])
            catalogue = self._without_strays(catalogue, events["item"])
        elif carried:
            catalogue = self._catalogue(*carried)
            catalogue = _only(catalogue, events["item"])
        else:
            catalogue = Catalogue(pd.DataFrame(columns=["id", "name"], dtype="str"), [], {})
        self.roles.check_all_used()

        noun, verb = words or words_for(self.headers)
        noun, verb = (self.stored.schema.noun, self.stored.schema.verb) if self.stored else (noun, verb)
        items, facts, relations = with_conventions(catalogue, noun)
        every = pd.concat([items, pd.DataFrame({"id": events["item"].unique(), "name": ""})])
        every = pd.concat([every, self.stored.items] if self.stored else [every]).drop_duplicates("id")
        if "tags" in parts:
            facts.append(self._tags(parts, every["id"]))
            relations["tag"] = relation_for("tag")
        if "kg" in parts:
            more, named = self._triples(parts, every, any(r.kind == "genre" for r in relations.values()))
            facts, relations = facts + more, relations | {f"{label} ": r for label, r in named.items()}
        distinct: dict[str, Relation] = {}
        for label, relation in relations.items():
            distinct.setdefault(relation.name, relation)
            self.labels.setdefault(relation.name, label.strip())
        fields |= {"attributes": self.attributes.all, "catalogued": "items" in parts}
        schema = Schema.model_validate(
            {"relations": list(distinct.values()), "noun": self.options.noun or noun, "verb": self.options.verb or verb}
            | fields
        )
        types, schema = typed(events["event"], schema, self.stored and self.stored.schema, self.options, self.report)
        return Records(
            schema,
            items,
            events.drop(columns="event").assign(type=types),
            pd.concat([NO_FACTS, *facts], ignore_index=True),
        )

    def _open(
        self, part: str, source: Source, required: list[str], optional: list[str]
    ) -> tuple[Sheet, dict[str, str]]:
        sheet = self._sheet(
            part, source, lambda header: all(self.roles.candidates(r, header, part == "items") for r in required)
        )
        self.headers += list(sheet.frame.columns)
        columns = self.roles.assign(sheet, required, optional)
        if "count" in self.roles.chosen and columns.get("count"):
            columns.pop("quantity", None)
        elif "quantity" in columns or ("count" in columns and columns["count"] == columns.get("rating")):
            columns.pop("count", None)
        return sheet, columns

    def _with_type_column(self, sheet: Sheet, columns: dict[str, str]) -> dict[str, str]:
        """A column called `type` may as well describe the item, so it counts only if it holds mostly usual types."""
        for column in sheet.frame.columns:
            if plain(column) in ("type", "kind") and "event" not in columns and "event" not in self.roles.chosen:
                shares = sheet.frame[column].value_counts(normalize=True).head(20)
                if sum(share for name, share in shares.items() if usual_type(str(name))) > 0.5:
                    return columns | {"event": column}
        return columns

    def _sheet(self, part: str, source: Source, is_header: Callable[[list[str]], bool]) -> Sheet:
        return open_sheet(part, source, is_header, self.options.encoding)

    def _describe_events(self, sheet: Sheet, columns: dict[str, str], of_items: dict[str, str]) -> None:
        doubtful = {role: column for role, column in columns.items() if role in DESCRIBING and role not in of_items}
        used = {role: column for role, column in columns.items() if role not in doubtful}
        unread = [column for column in sheet.frame.columns if column not in used.values()]
        self.report.notes.append(_columns_used(sheet, used) + (f" Not read: {', '.join(unread)}." if unread else ""))
        for role, column in doubtful.items():
            option = f"--column {quoted(f'{role}={column}')}"
            self.report.notes.append(f"Nothing shows that {column} describes the item. If it does, pass {option}.")

    def _catalogue(self, sheet: Sheet, columns: dict[str, str]) -> Catalogue:
        """A short description stands in for a missing title, but never replaces a stored one."""
        catalogue = read_catalogue(sheet, columns, self.types, self.attributes, self.report)
        items = catalogue.items
        if "title" in columns or "text" not in columns or items["text"].str.len().mean() > LONGEST_TITLE:
            return catalogue
        stand_in = tidied(items["text"])
        title = stand_in
        if self.stored:
            stored = self.stored.items[self.stored.items["name"] != self.stored.items["id"]].set_index("id")["name"]
            title = items["id"].map(stored).astype("str").fillna(stand_in)
        return catalogue._replace(items=items.assign(name=title, text=items["text"].mask(title == stand_in, "")))

    def _without_strays(self, catalogue: Catalogue, used: "pd.Series[str]") -> Catalogue:
        """In a catalogue with titles, a row with none that nothing refers to is a total or a footnote."""
        ids, titled = catalogue.items["id"], catalogue.items["name"] != ""
        known = is_among(ids, pd.concat([used.drop_duplicates(), self.stored.items["id"]]) if self.stored else used)
        stray = ~titled & ~known & (titled.mean() > 0.5)
        self.report.drop(stray.sum(), "items with no title and no events", ids[stray])
        return _only(catalogue, ids[~stray])

    def _check_match(self, used: "pd.Series[str]", listed: "pd.Series[str]") -> None:
        listed = pd.concat([listed, self.stored.items["id"]]) if self.stored else listed
        used = used.drop_duplicates()
        unlisted = used[~is_among(used, listed)]
        check_leading_zeros(used, listed, "item", "the catalogue")
        if len(used) and len(unlisted) == len(used):
            raise InputError(
                f"No item of the events, such as {used.iloc[0]!r}, is in the catalogue. "
                "Use two files that belong together, or name the id's column with --column item=NAME."
            )
        if len(unlisted):
            self.report.notes.append(
                f"The catalogue lacks {len(unlisted):,} of the events' items, such as {unlisted.iloc[0]!r}. "
                "They inform taste, but are not listed until a catalogue has them."
            )

    def _triples(
        self, parts: Mapping[str, Source], items: pd.DataFrame, has_genre: bool
    ) -> tuple[list[pd.DataFrame], dict[str, Relation]]:
        sheet = self._sheet("kg", parts["kg"], lambda header: triple_columns(header) is not None)
        links = self._sheet("links", parts["links"], lambda header: len(header) == 2) if "links" in parts else None
        return read_triples(sheet, links, items, has_genre, self.types, self.report)

    def _tags(self, parts: Mapping[str, Source], ids: "pd.Series[str]") -> pd.DataFrame:
        """MovieLens' tags. Who gave a tag is not read."""
        sheet = self._sheet("tags", parts["tags"], lambda header: "tag" in map(plain, header))
        columns = Roles({"genre": "tag"}).assign(sheet, ["item", "genre"], [])
        rows = sheet.frame[sheet.frame[columns["item"]].isin(ids)]
        return value_facts(rows[columns["item"]], rows[columns["genre"]], relation_for("tag").name, "tag:")


def _only(catalogue: Catalogue, ids: "pd.Series[str]") -> Catalogue:
    ids = ids.drop_duplicates()
    facts = [facts[is_among(facts["item"], ids)] for facts in catalogue.facts]
    return Catalogue(catalogue.items[is_among(catalogue.items["id"], ids)], facts, catalogue.relations)


def _columns_used(sheet: Sheet, columns: dict[str, str]) -> str:
    return f"In {sheet.name}: {', '.join(f'{role} = {column}' for role, column in columns.items())}."
