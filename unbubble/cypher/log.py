"""The event log. Storing a batch is one write, whatever the size of the data, and it invalidates nothing."""

import time
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from unbubble.cypher.database import Database
from unbubble.cypher.datasets import Dataset, find_dataset
from unbubble.cypher.erasures import Erasures
from unbubble.cypher.items import update_items
from unbubble.cypher.statements import statement
from unbubble.cypher.writes import compact
from unbubble.errors import LeadingZerosError
from unbubble.graph.schema import POSITIVE, Schema
from unbubble.graph.source import BREAK
from unbubble.graph.trends import NEVER
from unbubble.graph.updates import Event, ItemUpdate, key_of
from unbubble.progress import track

EVENTS_AT_ONCE = 10_000
IDS_AT_ONCE = 25_000
RETRY_WINDOW = BREAK
"""For so long, a batch with no ids and no times is known again by its content."""


class Logged(NamedTuple):
    stored: int = 0
    duplicates: int = 0
    erased: int = 0
    """Events of users who were erased, which are left out."""


class Resolved(NamedTuple):
    accounts: dict[str, str]
    """For the visitors who have been joined to one."""
    rows: dict[str, int]
    """For the items that are stored."""
    has_erasures: bool


def resolve(database: Database, dataset: Dataset, users: Collection[str], items: Collection[str]) -> Resolved:
    """Refuses an unknown id that is a stored one but for its leading zeros."""
    resolved = Resolved({}, {}, False)
    ids = {"user": list(users), "item": list(items)}
    for start in range(0, max(len(users), len(items)), IDS_AT_ONCE):
        some = {f"{role}s": named[start : start + IDS_AT_ONCE] for role, named in ids.items()}
        numeric = {f"numeric_{name}": list(filter(str.isdigit, named)) for name, named in some.items()}
        found = dataset.read(database, "resolve_ids", **some, **numeric)
        for role, given, twin in found["twins"]:
            if twin not in (users if role == "user" else items):
                raise LeadingZerosError(role, given, twin, repr(dataset.name))
        resolved.accounts.update(found["accounts"])
        resolved.rows.update(found["rows"])
        resolved = resolved._replace(has_erasures=found["has_erasures"])
    return resolved


def log_events(database: Database, dataset: Dataset, events: Sequence[Event], appended: bool = True) -> Logged:
    """Once this returns they are in Neo4j's log on disk. What is already stored is skipped, so it can be run again.

    They are not `appended` if they come from the source that the dataset was loaded from.
    """
    batch = key_of(repr(list(events))) if any(event.time is None for event in events) else None
    if not dataset.schema.timed:  # a time is not kept, but still tells a retry from a new event
        events = [e._replace(time=None, key=e.key or (None if e.time is None else key_of(str(e.time)))) for e in events]
    repeats = _repeats(events)
    starts = range(0, len(events), EVENTS_AT_ONCE)
    counts: Counter[str] = Counter()
    for start in track(starts, len(starts), "Writing") if len(starts) > 1 else starts:
        some = slice(start, start + EVENTS_AT_ONCE)
        while (logged := _attempt(database, dataset, events[some], repeats[some], batch, appended)) is None:
            if (current := find_dataset(database, dataset.name)).copy != dataset.copy:
                raise dataset.changed
            dataset = current
        counts.update(logged._asdict())
    return Logged(**counts)


def _repeats(events: Sequence[Event]) -> list[int | None]:
    """For each, how many equal events come before it. None where it repeats an id, and so is that same event."""
    seen: Counter[tuple[object, ...]] = Counter()
    repeats = []
    for event in events:
        identity = (*event[:3], event.key) if event.key else event
        repeats.append(None if event.key and seen[identity] else seen[identity])
        seen[identity] += 1
    return repeats


def _count_for_trends(events: Sequence[Event], schema: Schema) -> list[bool]:
    """Trends count people, so of one user's signs of interest in one item, only the latest counts."""
    positive = {kind.edge for kind in schema.types if kind.meaning in POSITIVE}
    latest = {}
    for at, event in sorted(enumerate(events), key=lambda pair: pair[1].time or NEVER):
        if event.edge in positive and not (schema.binary and event.rating is not None and event.rating <= 0):
            latest[event.user, event.item] = at
    counted = set(latest.values())
    return [at in counted for at in range(len(events))]


def _attempt(
    database: Database,
    dataset: Dataset,
    events: Sequence[Event],
    repeats: Sequence[int | None],
    batch: int | None,
    appended: bool,
) -> Logged | None:
    """None if someone was joined or erased, or the schema changed, since `dataset` was read."""
    users = {event.user for event in events}
    accounts, rows, has_erasures = resolve(database, dataset, users, {event.item for event in events})
    erased = Erasures(database, dataset.name).among(list(users)) if has_erasures else set()
    left_out = sum(event.user in erased for event in events)
    kept = [at for at, event in enumerate(events) if event.user not in erased and repeats[at] is not None]
    if unknown := dict.fromkeys(events[at].item for at in kept if events[at].item not in rows):
        update_items(database, dataset, [ItemUpdate(item) for item in unknown])
        rows |= resolve(database, dataset, (), {event.item for event in events}).rows

    user_at: dict[str, int] = {}
    item_at: dict[int, int] = {}
    own = [events[at] for at in kept]
    now = time.time_ns()
    parameters: dict[str, Any] = {
        "user": [user_at.setdefault(accounts.get(event.user, event.user), len(user_at)) for event in own],
        "item": [item_at.setdefault(rows[event.item], len(item_at)) for event in own],
        "users": list(user_at),
        "items": list(item_at),
        **{name: [getattr(event, name) for event in own] for name in ("edge", "time", "key")},
        **{name: [compact(getattr(event, name)) for event in own] for name in ("rating", "weight")},
        "repeat": [repeats[at] for at in kept],
        "against": [kind.edge for kind in dataset.schema.types if kind.meaning in ("dislike", "undo")],
        "for": [kind.edge for kind in dataset.schema.types if kind.meaning in POSITIVE],
        "binary": dataset.schema.binary,
        "counts": _count_for_trends(own, dataset.schema),
        "never": NEVER,
        "batch": batch,
        "appended": appended,
        "now": now,
        "retried_since": now - RETRY_WINDOW,
        "default_time": now if dataset.schema.timed else 0,
    }
    query = f"{statement('lock')}\n{dataset.statement('log_events')}"
    for record in database.write(query, repeatable=True, roster=dataset.roster, **dataset.key, **parameters):
        return Logged(record["stored"], len(events) - left_out - record["stored"], left_out)
    return None
