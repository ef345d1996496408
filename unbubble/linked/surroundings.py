"""Finds the knowledge graph in what surrounds the items. Other people, and what they did, are never part of it."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from unbubble.cypher.database import Database
from unbubble.errors import InputError
from unbubble.ingest.attributes import label_of, relation_for
from unbubble.ingest.event_types import usual_type
from unbubble.ingest.roles import PEOPLE, plain
from unbubble.ingest.triples import MAX_RELATIONS, MOST_PARENTS
from unbubble.linked.catalog import SAMPLE, Catalog
from unbubble.linked.identifiers import likely_ids
from unbubble.linked.mapping import Events, Link, Nodes
from unbubble.linked.patterns import Direction, Hop, labelled

CREDITS = {
    "act(ed|s)?(in)?|star(s|red|ring)?(in)?|cast|actor": "actor",
    "direct(ed|s|or)?(by|of)?": "director",
    "wrote|writ(er|es|ten)(by|of)?": "writer",
    "author(ed)?(by|of)?": "author",
    "produce[drs]?(by)?": "producer",
    "compose[drs]?(by)?|musicby": "composer",
    "teach(es|er)?|taught(by)?|instruct(s|or)": "instructor",
    "perform(ed|s|er)?(by)?|(by)?artist|s[aui]ng(by|s)?": "artist",
}
"""The public roles in which a person may be cited."""
PERSON = rf"({PEOPLE}|people|employee|staff|agent|contact|owner|guest|friend|patient|profile|admin|manager|rep)s?"
PERSONAL = r"(first|last|sur|given|family)name|.*birth.*|dob|born|gender|password.*|ssn"
CONTACT = (
    r".*(e?mail|phone|fax|address|contact|password|secret|token).*|.*edby|"
    rf".*({PEOPLE}|owner)(s|id|ids|name|names)?"
)
PUBLIC = r"(direct|produc|publish|manufactur|suppli|design|develop|compos|perform|illustrat|narrat|translat)edby"
COMPANY = r"supplier|vendor|seller|brand|publisher|company|manufacturer|store|shop|studio|organi[sz]ation|merchant"
VERBAL = r"\w+(ed|en|de|t) (by|in|on|for|at|from|with)"
DIRECTIONS: tuple[Direction, ...] = ("out", "in")


class Neighbours(NamedTuple):
    """A sample of the nodes at the end of one hop."""

    hop: Hop
    labels: set[str]
    keys: list[str]
    fan: float
    """How many of them a node at the start has, on average."""


def is_personal(key: str) -> bool:
    """Of an item's property, such as `lastBuyer` or `ownerEmail`."""
    return bool(re.fullmatch(CONTACT, plain(key))) and not re.fullmatch(PUBLIC, plain(key))


class Surroundings:
    """`wanted` and `unwanted` are types or labels that the user has named."""

    def __init__(
        self,
        catalog: Catalog,
        users: Nodes | None,
        items: Nodes,
        events: Sequence[Events],
        wanted: Collection[str],
        unwanted: Collection[str],
    ) -> None:
        self.source: Database = catalog.source
        self.catalog = catalog
        self.user = set(users.labels if users else ())
        self.items = items
        hops = [hop for one in events if one.pattern for hop in one.pattern.hops]
        self.event_types = {name for hop in hops for name in hop.types}
        self.event_labels = {label for hop in hops for label in hop.labels} - set(items.labels)
        self.wanted, self.unwanted = set(wanted), set(unwanted)
        self.left_out: list[str] = []
        self._met: set[str] = set()

    def links(self) -> list[Link]:
        near = list(self._kept(self.items.labels))
        labels = [self._label(found) for found in near]
        links = [
            self._link(found, label if labels.count(label) == 1 or _credit(found) else _with_type(found, label))
            for found, label in zip(near, labels, strict=True)
        ]
        for number, link in enumerate(links.copy()):
            if relation_for(link.label).kind != "person":
                links += self._onward(number, link)
        if unmet := (self.wanted | self.unwanted) - self._met:
            raise InputError(
                f"No link of the items is called {min(unmet)!r}. Choose from {', '.join(sorted(self._met))}."
            )
        return links[:MAX_RELATIONS]

    def _onward(self, number: int, link: Link) -> Iterator[Link]:
        """Only to where many lead to one, as to a parent or a country."""
        further = [found for found in self._kept(link.hop.labels, quietly=True) if found.fan <= MOST_PARENTS]
        for found in further:
            is_hierarchy = found.hop.labels == link.hop.labels
            goes_both_ways = any(other.hop == found.hop.reversed() for other in further)
            names_the_child = bool(
                re.fullmatch(r"(has)?(child|sub\w+(?<!of))|parentof|contains", plain(found.hop.types[0]))
            )
            if is_hierarchy and goes_both_ways and names_the_child == (found.hop.direction == "out"):
                continue
            label = f"broader {link.label}" if is_hierarchy else f"{link.label}'s {label_of(found.hop.labels[0])}"
            yield self._link(found, label).model_copy(update={"after": number, "repeats": is_hierarchy})

    def _kept(self, start: tuple[str, ...], quietly: bool = False) -> Iterator[Neighbours]:
        for found in self._neighbours(start):
            names = {found.hop.types[0], *found.hop.labels}
            self._met |= names
            if why := self._fault(found, names):
                self.left_out += [f"{found.hop.cypher()} ({why})"] * (not quietly)
            else:
                yield found

    def _fault(self, found: Neighbours, names: set[str]) -> str | None:
        if names & self.unwanted:
            return "as you asked"
        if found.labels >= set(self.items.labels):
            return "it leads to items"
        if _credit(found):
            return None
        if found.labels & self.user:
            return "it leads to users"
        if names & self.wanted:
            return None
        if found.labels & self.event_labels or any(map(usual_type, names)) or self._belongs_to_a_user(found):
            return "it is something that a user did"
        has_contact = any("mail" in plain(key) for key in found.keys)
        is_company = any(re.fullmatch(COMPANY, plain(label)) for label in found.labels)
        is_person = any(re.fullmatch(PERSON, plain(label)) for label in found.labels)
        if (
            is_person
            or any(re.fullmatch(PERSONAL, plain(key)) for key in found.keys)
            or (has_contact and not is_company)
        ):
            return "it leads to people"
        return None

    def _belongs_to_a_user(self, found: Neighbours) -> bool:
        """As a review or a wish list does, and a genre that many follow does not."""
        if not self.user:
            return False
        query = (
            f"MATCH (node{labelled(found.hop.labels)}) WITH node LIMIT 100 "
            f"WITH COUNT {{ MATCH (node)--(user{labelled(tuple(self.user))}) RETURN DISTINCT user LIMIT 2 }} AS users "
            "RETURN avg(CASE users WHEN 1 THEN 1.0 ELSE 0.0 END)"
        )
        return self.source.read(query)[0][0] > 0.8

    def _neighbours(self, start: tuple[str, ...]) -> Iterator[Neighbours]:
        for name, direction in self._steps_from(start):
            query = (
                f"MATCH (start{labelled(start)}){Hop(types=(name,), direction=direction).cypher('edge', 'end')} "
                f"WHERE edge.unbubble IS NULL WITH start, end LIMIT {SAMPLE * 5} "
                "RETURN labels(end), collect(DISTINCT keys(end)), count(*), count(DISTINCT start)"
            )
            groups = [group for group in self.source.read(query) if group[0]]
            counts: Counter[str] = Counter()
            for labels, _, edges, _ in groups:
                counts.update(dict.fromkeys(sorted(labels), edges))
            merit = {label: (count, plain(label) in plain(name)) for label, count in counts.items()}
            for label in sorted({max(sorted(group[0]), key=merit.__getitem__) for group in groups}):
                own = [group for group in groups if label in group[0]]
                yield Neighbours(
                    Hop(types=(name,), direction=direction, labels=(label,)),
                    {other for group in own for other in group[0]},
                    sorted({key for group in own for keys in group[1] for key in keys}),
                    sum(group[2] for group in own) / sum(group[3] for group in own),
                )

    def _steps_from(self, start: tuple[str, ...]) -> list[tuple[str, Direction]]:
        """The types and directions that occur. Asking after each in turn takes Neo4j seconds to plan."""
        types = tuple(sorted(set(self.catalog.types) - self.event_types))
        found = []
        for direction in DIRECTIONS if types else ():
            hop = Hop(types=types, direction=direction).cypher("edge")
            query = f"MATCH (start{labelled(start)}){hop} WHERE edge.unbubble IS NULL RETURN DISTINCT type(edge)"
            found += [(name, direction) for (name,) in self.source.read(query)]
        return sorted(found, key=lambda step: step[0])

    def _label(self, found: Neighbours) -> str:
        """In the graph's own words: "made in" from a type that reads as a verb, and else the node's label."""
        credit, words = _credit(found), label_of(found.hop.types[0])
        if credit == "writer" and not re.search("movie|film|show|episode", plain(self.items.labels[0])):
            return "author"
        is_verbal = found.hop.direction == "out" and re.fullmatch(VERBAL, words)
        noun = label_of(found.hop.labels[0])
        is_vague = noun in ("entity", "node", "resource", "thing")
        return credit or (words if is_vague or (is_verbal and noun not in ("genre", "category")) else noun)

    def _link(self, found: Neighbours, label: str) -> Link:
        own = re.escape(plain(found.hop.labels[0]))
        patterns = ("name", "title", f"{own}(name|title)?", "(company|display|full)name|label|value")
        name = next((key for pattern in patterns for key in found.keys if re.fullmatch(pattern, plain(key))), None)
        keys = dict.fromkeys([*likely_ids(found.keys, found.hop.labels), *filter(None, [name])])
        key = next((key for key in keys if self._is_unique(found.hop.labels, key)), None)
        return Link(hop=found.hop, label=label, name=name, key=key)

    def _is_unique(self, labels: tuple[str, ...], key: str) -> bool:
        ids = f"MATCH (node{labelled(labels)}) WITH toStringOrNull(node[$key]) AS id"
        query = f"{ids} RETURN count(id) = count(DISTINCT id)"
        return self.source.read(query, key=key)[0][0]


def _credit(found: Neighbours) -> str | None:
    name = plain(found.hop.types[0]).removeprefix("has")
    return next((credit for pattern, credit in CREDITS.items() if re.fullmatch(pattern, name)), None)


def _with_type(found: Neighbours, label: str) -> str:
    words = label_of(found.hop.types[0])
    return words if words.endswith(label) else f"{words} {label}"
