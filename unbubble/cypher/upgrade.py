"""Brings a dataset that an earlier version stored up to today's format, before the first write to it.

Format 2 added feedback and erasures to format 1. Format 3 keys the erasures, and adds a relation's `label` and an
item's `restated`. Format 4 adds types of event, attributes, joins and the log's counters.
No event or item is rewritten. Raising the number keeps out a version that would overlook these.
"""

from unbubble.cypher.database import Database
from unbubble.cypher.datasets import FORMAT, Dataset, create_constraints, find_dataset
from unbubble.cypher.erasures import Erasures

COUNTERS = ("appended", "edition", "refreshed", "logged", "derived", "roster", "keyed")


def upgrade(database: Database, dataset: Dataset) -> Dataset:
    """Each step can be run again, and the last one raises the format. So the next write finishes what was cut short."""
    if dataset.format < FORMAT:
        dataset = find_dataset(database, dataset.name)
    if dataset.format == FORMAT:
        return dataset
    create_constraints(database)
    Erasures(database, dataset.name).key_plain_digests()
    counters = {name: getattr(dataset, name) for name in COUNTERS}
    counters["derived"] = 0  # it has no trends yet, and its popularity counts events
    database.write(
        dataset.statement("upgrade"), repeatable=True, dataset=dataset.name, format=FORMAT, counters=counters
    )
    return find_dataset(database, dataset.name)
