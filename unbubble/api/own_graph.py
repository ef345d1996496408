"""The part of `Unbubble` that works with a graph that the user already has in Neo4j."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Unpack

from unbubble.api import live, mutations
from unbubble.api.connection import Connection
from unbubble.api.keywords import ReadKeywords
from unbubble.cypher.database import patiently
from unbubble.cypher.upgrade import upgrade
from unbubble.errors import InputError
from unbubble.graph.titles import text_ids
lazy from unbubble.ingest.options import ReadOptions
lazy from unbubble.ingest.report import LoadReport
lazy from unbubble.linked.discovery import discover
lazy from unbubble.linked.following import Sync, SyncReport, read_whole
lazy from unbubble.linked.mapping import Mapping
lazy from unbubble.linked.reading import Reader
lazy from unbubble.linked.writing import Writer, link_to_paths
lazy from unbubble.recommender.results import ExplainedList

DEFAULT_NAME = "graph"


class OwnGraph(Connection):
    @patiently()
    def load_graph(
        self,
        *patterns: str,
        link: Iterable[str] = (),
        no_link: Iterable[str] = (),
        replace: bool = False,
        **options: Unpack[ReadKeywords],
    ) -> LoadReport:
        """Load from the user's own graph. A pattern leads from a user to an item; a query can stand in for one.

        `link` and `no_link` name types or labels around the items that should, or should not, be read.
        """
        mapping, notes = discover(
            self.source, patterns, text_ids(link), text_ids(no_link), ReadOptions.checked(**options)
        )
        report = LoadReport(notes=[*mapping.lines(), *notes])
        graph, seen = read_whole(self.source, mapping, self._named or DEFAULT_NAME, report)
        mutations.replace_graph(self.database, graph, report, named=self._named is not None, drop_appended=replace)
        self._name, self._state = graph.name, None
        seen.store(self.database, self.dataset())
        return report

    @patiently()
    def sync(self, full: bool = False, force: bool = False) -> SyncReport:
        """Take up what has changed in that graph. A user who was deleted there is erased here.

        `full` compares every event, and so finds one that was edited with no new time. `force` erases however many.
        """

        def attempt() -> SyncReport:
            dataset = upgrade(self.database, self.dataset())

            def erase(user: str) -> object:
                return mutations.erase_from(self.database, self.dataset(), user, is_stored=True)

            report = Sync(self.database, dataset, self.source).run(erase, full, force)
            live.refresh_if_small(self.database, dataset.name)
            return report

        return self._retried(attempt)

    @patiently()
    def write_back(self, lists: Iterable[ExplainedList], kind: str, everyone: bool = False) -> int:
        """Make `(user)-[:KIND {rank, score, reason}]->(item)` in that graph, in place of those that this made before.

        With `everyone`, a user who is not among the lists loses theirs. Returns the number of lists written.
        """
        return Writer(self._reader(), self.dataset(), kind).write(lists, everyone)

    def _link_to_own_nodes(self, user: str, steps: list[list[str | None]]) -> str | None:
        dataset = self.dataset()
        if not dataset.schema.origin:
            return None
        with suppress(InputError):  # this home may not know of the source
            return link_to_paths(self._reader(), dataset, user, steps)
        return None

    def _reader(self) -> Reader:
        dataset = self.dataset()
        return Reader(self.source, Mapping.of(dataset.schema, dataset.name))
