"""Which property tells some nodes apart. Where two could, it asks."""

import re
from collections.abc import Sequence

from unbubble.cypher.database import Database
from unbubble.errors import DatabaseError, InputError
from unbubble.ingest.roles import ID, USUAL_NAMES, plain, quoted
from unbubble.linked.catalog import SAMPLE
from unbubble.linked.mapping import Nodes
from unbubble.linked.patterns import labelled

LEAST_SHARE = 0.5
"""Of the sampled nodes: a property on fewer is no id."""


def sampled_keys(source: Database, rows: str, variable: str) -> dict[str, float]:
    """The properties of what some Cypher binds to `variable`, each with the share of a sample that has it."""
    query = f"{rows} WITH {variable} LIMIT {SAMPLE * 10} WITH DISTINCT {variable} RETURN collect(keys({variable}))"
    (keys,) = source.read(query)[0]
    names = sorted({name for own in keys for name in own})
    return {name: sum(name in own for own in keys) / len(keys) for name in names}


def identified(source: Database, role: str, labels: tuple[str, ...], rows: str, chosen: Sequence[str]) -> Nodes:
    """`rows` is Cypher that binds the nodes to the name of their `role`. `chosen` is from `--column`."""
    keys = sampled_keys(source, rows, role)
    has = f"They have {', '.join(keys)}." if keys else "They have no properties."
    for name in chosen:
        if found := named(name, list(keys), labels):
            return Nodes(labels=labels, id=found)
        raise InputError(f"The {labelled(labels)} nodes have no property {name!r} to be their id. {has}")
    common = [key for key, share in keys.items() if share >= LEAST_SHARE]
    found_ids = likely_ids(common, labels, USUAL_NAMES[role][0], _unique_keys(source, labels))
    if len(found_ids) > 1:
        raise InputError(
            f"The id of {labelled(labels)} could be {' or '.join(map(repr, found_ids))}. "
            f"Say which, as in --column {quoted(f'{role}={found_ids[0]}')}."
        )
    if not found_ids:
        raise InputError(
            f"No property of {labelled(labels)} looks like an id, and Neo4j's own ids do not last. {has} "
            f"Name one with --column {role}=NAME, or give them one."
        )
    return Nodes(labels=labels, id=found_ids[0])


def named(name: str, keys: Sequence[str], owners: Sequence[str]) -> str | None:
    """The key that the user means by `orderDate` or `Order.orderDate`."""
    spellings = [(key, spelling) for key in keys for spelling in (key, *(f"{owner}.{key}" for owner in owners))]
    exact = (key for key, spelling in spellings if spelling == name)
    return next(exact, next((key for key, spelling in spellings if plain(spelling) == plain(name)), None))


def likely_ids(keys: Sequence[str], labels: Sequence[str], usual: str = "", unique: Sequence[str] = ()) -> list[str]:
    """All that are as likely as the likeliest."""
    own = "|".join(re.escape(plain(label)) for label in labels)
    constrained = "|".join(re.escape(plain(key)) for key in unique if "mail" not in plain(key))
    for pattern in (
        f"({own})id",
        "id",
        f"({own}){ID}",
        constrained,
        usual,
        f"{ID}|[ug]uid|uid|slug|ur[il]",
        f"(user|{own})?name|title|login|handle",
    ):
        if found := [key for key in keys if pattern and re.fullmatch(pattern, plain(key))]:
            return found
    return []


def _unique_keys(source: Database, labels: tuple[str, ...]) -> list[str]:
    """Those under a constraint, where the login may see constraints."""
    try:
        constraints = source.read("SHOW CONSTRAINTS YIELD type, labelsOrTypes, properties")
    except DatabaseError:
        return []
    return [
        keys[0]
        for kind, owners, keys in constraints
        if re.search("UNIQUE|KEY", kind) and owners[0] in labels and len(keys) == 1
    ]
