"""From the user's patterns to a mapping."""

import re
from collections.abc import Collection, Sequence
from typing import Any

from unbubble.cypher.database import Database
from unbubble.errors import InputError
from unbubble.ingest.attributes import label_of
from unbubble.ingest.event_types import usual_type
from unbubble.ingest.options import ReadOptions
from unbubble.ingest.roles import Roles, plain, words_for
from unbubble.linked import places
from unbubble.linked.catalog import Catalog
from unbubble.linked.identifiers import identified, named, sampled_keys
from unbubble.linked.mapping import Events, Link, Mapping, Nodes
from unbubble.linked.patterns import Pattern, labelled
from unbubble.linked.surroundings import Surroundings, is_personal

PAST_TENSE = r"(\w+ed|bought|read|saw|took|chose|made|heard|lent|went|wrote|ate|gave|kept|sent)( \w+)?"
End = tuple[tuple[str, ...], str | None]
"""The labels of users or items, and any property that a query has named as their id."""


def discover(
    source: Database, given: Sequence[str], link: Collection[str], no_link: Collection[str], options: ReadOptions
) -> tuple[Mapping, list[str]]:
    """Each of `given` is a pattern or a query. Also returns notes on what was left out."""
    source.ping()
    catalog = Catalog(source)
    if not any(text.strip() for text in given):
        raise InputError(f"Say how users reach items in your graph. {catalog.suggestions()}")
    chosen = Roles(options.columns).chosen
    events: list[Events] = []
    ends: list[dict[str, End]] = []
    for text in dict.fromkeys(given):
        if places.QUERY.match(text):
            found, own = places.of_query(source, text, chosen)
            events.append(found)
            ends.append(own)
            continue
        catalog.check(pattern := Pattern.parsed(text))
        events += [places.of_pattern(source, one, chosen) for one in _one_for_each_type(pattern)]
        ends.append({"user": (pattern.user, None), "item": (pattern.item, None)})
    places.check_all_used(events, chosen)
    users, items = (_nodes(source, role, events, ends, chosen.get(role, [])) for role in ("user", "item"))

    fields: list[str] = []
    links: list[Link] = []
    notes = []
    if items:
        keys = list(sampled_keys(source, items.match("item"), "item"))
        asked = {named(name, keys, items.labels) for names in chosen.values() for name in names}
        fields = [key for key in keys if key in asked or not is_personal(key)]
        around = Surroundings(catalog, users, items, events, link, no_link)
        links = around.links()
        notes += [f"Not read, as they may be personal: {', '.join(sorted({*keys} - {*fields}))}."] * (keys != fields)
        notes += [f"Not linked: {', '.join(around.left_out)}."] * bool(around.left_out)
    columns = _item_columns(items, fields, chosen)
    genre = _genre(links, fields, columns)
    mapping = Mapping(
        database=catalog.identity,
        users=users,
        items=items,
        events=tuple(events),
        fields=tuple(fields),
        links=tuple(links),
        genre=genre,
        options=options.model_dump(exclude_none=True) | _words(items, events, options) | {"columns": columns},
    )
    return mapping, notes


def _one_for_each_type(pattern: Pattern) -> list[Pattern]:
    """`[:VIEWED|BOUGHT]` is two types of event."""
    if len(pattern.hops) > 1:
        return [pattern]
    (hop,) = pattern.hops
    return [Pattern(user=pattern.user, hops=(hop.model_copy(update={"types": (name,)}),)) for name in hop.types]


def _nodes(
    source: Database, role: str, events: Sequence[Events], ends: Sequence[dict[str, End]], chosen: Sequence[str]
) -> Nodes | None:
    known = [own[role] for own in ends if role in own]
    if not known:
        return None
    if not (shared := tuple(label for label in known[0][0] if all(label in labels for labels, _ in known))):
        kinds = " and ".join(dict.fromkeys(labelled(labels) for labels, _ in known))
        raise InputError(f"Every pattern must have the same {role}, but these have {kinds}. Load them as two datasets.")
    keys = [key for _, key in known if key]
    rows = next((one.rows for one in events if role in one.gives_nodes), f"MATCH ({role}{labelled(shared)})")
    return identified(source, role, shared, rows, [*keys, *chosen])


def _item_columns(items: Nodes | None, fields: Sequence[str], chosen: dict[str, list[str]]) -> dict[str, list[str]]:
    """The roles of an item's own properties. A `Widget` has its title in `widgetName`."""
    labels = items.labels if items else ()
    columns = {
        role: [named(name, fields, labels) or name for name in names]
        for role, names in chosen.items()
        if role not in ("user", "item", *places.ROLES)
    }
    own_titles = [key for key in fields for label in labels if re.fullmatch(f"{plain(label)}(name|title)", plain(key))]
    return ({"title": own_titles[:1]} if own_titles else {}) | columns


def _genre(links: Sequence[Link], fields: Sequence[str], columns: dict[str, list[str]]) -> str | None:
    """The label of the link that gives genres. It takes the role from the `columns`."""
    for name in columns.get("genre", ()):
        for link in links:
            if (
                name
                and name not in fields
                and plain(name) in map(plain, (link.label, *link.hop.types, *link.hop.labels))
            ):
                columns["genre"] = [""]
                return link.label
        return None
    labels = [link.label for link in links if link.name]
    best = Roles().candidates("genre", [*labels, *fields])
    if not best or best[0] not in labels:
        return None
    columns["genre"] = [""]
    return best[0]


def _words(items: Nodes | None, events: Sequence[Events], options: ReadOptions) -> dict[str, Any]:
    """The noun and the verbs of reasons, from the graph's labels and types."""
    words: dict[str, Any] = {"noun": options.noun or (label_of(items.labels[0])[:40] if items else "item")}
    if len(events) == 1 and not events[0].places.get("event") and not (options.events or options.goal):
        headers = [place.key or place.variable for place in events[0].places.values()]
        words["verb"] = options.verb or _verb(events[0].name) or words_for([*headers, words["noun"]])[1]
    if options.events:
        words["events"] = {
            name: said
            if ":" in said or usual_type(name) or usual_type(said) or not _verb(name)
            else f"{said}:{_verb(name)}"
            for name, said in options.events.items()
        }
    return words


def _verb(name: str) -> str | None:
    own = " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).lower().split()).removeprefix("has ")
    if (usual := usual_type(name)) and usual.meaning == "goal":
        return usual.verb
    if re.fullmatch(PAST_TENSE, own):
        return own[:40]
    return usual.verb if usual and "{}" not in usual.verb else None
