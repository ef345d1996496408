"""Brings a dataset that an earlier version stored up to today's format, before the first write to it.

Format 2 added feedback and erasures to format 1. Format 3 keys the erasures, and adds a relation's `label` and an
item's `restated`. Raising the number keeps out a version that would overlook these.
"""

from unbubble.cypher.database import Database
from unbubble.cypher.datasets import FORMAT, Dataset, create_constraints, find_dataset
from unbubble.cypher.erasures import Erasures
from unbubble.cypher.statements import statement


def upgrade(database: Database, dataset: Dataset) -> None:
    """Each step can be run again, so one that is cut short is finished by the next write."""
    if dataset.format == FORMAT or find_dataset(database, dataset.name).format == FORMAT:
        return
    create_constraints(database)
    Erasures(database, dataset.name).key_plain_digests()
    database.write(statement("upgrade"), repeatable=True, dataset=dataset.name, format=FORMAT)
