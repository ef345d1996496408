"""Writes lists to the user's graph, and draws them there. Only a relationship that bears our mark is ever deleted."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from unbubble.cypher.browser import browser_link
from unbubble.cypher.datasets import Dataset
from unbubble.errors import InputError
from unbubble.linked.mapping import Nodes
from unbubble.linked.patterns import labelled, quoted_name
from unbubble.linked.reading import Reader
from unbubble.linked.records import relation_names
from unbubble.progress import log
from unbubble.recommender.results import ExplainedList

EDGES_AT_ONCE = 5000
WRITE = """
UNWIND $lists AS list
MATCH (user{user}) WHERE elementId(user) = list[0]
CALL (user) {{ MATCH (user)-[old:{kind}]->() WHERE old.unbubble = $dataset DELETE old }}
WITH user, list
UNWIND list[1] AS entry
MATCH (item{item}) WHERE elementId(item) = entry[0]
CREATE (user)-[:{kind} {{rank: entry[1], score: entry[2], reason: entry[3], unbubble: $dataset}}]->(item)
"""


class Writer:
    def __init__(self, reader: Reader, dataset: Dataset, kind: str) -> None:
        users, items = _ends(reader, dataset)
        if not re.fullmatch(r"[^\W\d]\w{0,99}", kind):
            raise InputError(f"{kind!r} can't name a type of relationship. Use letters and underscores: RECOMMENDED.")
        queries = " ".join(events.query or "" for events in reader.mapping.events)
        if kind in reader.mapping.types or re.search(rf"[:|]\s*`?{kind}\b", queries):
            raise InputError(f"{kind} is read from this graph, so lists would become events. Name another type.")
        self.reader = reader
        self.dataset = dataset
        self.query = WRITE.format(user=labelled(users.labels), item=labelled(items.labels), kind=quoted_name(kind))
        self._write([])  # a login that may only read fails now, before any list is made

    def write(self, lists: Iterable[ExplainedList], everyone: bool) -> int:
        """Returns how many were written. With `everyone`, a user who has no list now loses any earlier one."""
        users, items = (
            dict(found[["id", "element"]].to_numpy()) for found in (self.reader.users(), self.reader.items())
        )
        written = strangers = 0
        for page in _pages(lists):
            known = [listed for listed in page if listed.user in users]
            self._write([[users.pop(listed.user), _entries(listed, items)] for listed in known])
            written += len(known)
            strangers += len(page) - len(known)
        rest: Iterator[object] = ([element, []] for element in users.values() if everyone)
        while page_of_rest := list(islice(rest, EDGES_AT_ONCE)):
            self._write(page_of_rest)
        if strangers:
            log.warning(f"{strangers:,} users are not in the graph, so their lists were not written.")
        return written

    def _write(self, lists: Sequence[object]) -> None:
        self.reader.source.write(self.query, repeatable=True, lists=lists, dataset=self.dataset.name)


def link_to_paths(reader: Reader, dataset: Dataset, user: str, steps: list[list[str | None]]) -> str | None:
    """A Browser link that draws a list on the graph's own nodes. None unless a list was written back for the user."""
    mapping, source = reader.mapping, reader.source
    if not (mapping.users and mapping.items):
        return None
    found = source.read(
        f"{mapping.users.match('user')} WHERE toStringOrNull({mapping.users.id_of('user')}) = $user "
        "AND EXISTS { (user)-[listed]->() WHERE listed.unbubble = $dataset } RETURN elementId(user)",
        user=user,
        dataset=dataset.name,
    )
    if not found:
        return None
    elements = dict(reader.items()[["id", "element"]].to_numpy())
    names = relation_names(mapping, dataset.stored())
    cited = {name for step in steps for name in (step[1], step[3])}
    ways = [
        f"UNWIND [liked, item] AS start MATCH p = (start){mapping.path_to(link, 'end')} "
        f"WHERE $prefix{number} + {link.key_of('end')} = step[1] RETURN p"
        for number, link in enumerate(mapping.links)
        if names[number] in cited
    ]
    events = [f"MATCH p = {own.pattern.cypher('liked')} RETURN p LIMIT 1" for own in mapping.events if own.pattern]
    listed = "MATCH p = (user)-[listed]->(item) WHERE listed.unbubble = $dataset RETURN p"
    query = (
        "MATCH (user) WHERE elementId(user) = $user\nUNWIND $steps AS step\n"
        "MATCH (liked) WHERE elementId(liked) = step[0]\nMATCH (item) WHERE elementId(item) = step[2]\n"
        "RETURN liked, item, COLLECT {\n  " + "\n  UNION ".join([listed, *events, *ways]) + "\n} AS paths"
    )
    own_steps = [[elements.get(step[0]), step[2], elements.get(step[4] or step[0])] for step in steps]
    prefixes = {f"prefix{number}": link.prefix for number, link in enumerate(mapping.links)}
    return browser_link(source.address, query, user=found[0][0], steps=own_steps, dataset=dataset.name, **prefixes)


def _ends(reader: Reader, dataset: Dataset) -> tuple[Nodes, Nodes]:
    if not (reader.mapping.users and reader.mapping.items):
        raise InputError(
            f"The query of {dataset.name!r} gives ids and no nodes. Load it with RETURN u AS user, p AS item."
        )
    return reader.mapping.users, reader.mapping.items


def _entries(listed: ExplainedList, items: dict[str, str]) -> list[list[object]]:
    """An item that has left the graph is left out."""
    entries = (entry for entry in listed.items if entry.item in items)
    return [[items[entry.item], rank, entry.score, entry.reason] for rank, entry in enumerate(entries, 1)]


def _pages(lists: Iterable[ExplainedList]) -> Iterator[list[ExplainedList]]:
    """A user's list is never split between two transactions."""
    page: list[ExplainedList] = []
    edges = 0
    for listed in lists:
        page.append(listed)
        edges += 1 + len(listed.items)
        if edges >= EDGES_AT_ONCE:
            yield page
            page, edges = [], 0
    yield page
