"""Facts from the cells of a column, and the relation for a person's role."""

import pandas as pd

from unbubble.graph.schema import Relation
from unbubble.graph.spelling import spelling_key


def role(name: str, verb: str, appeal: float) -> Relation:
    return Relation(name=name, kind="person", verb=verb, both=f"{{}} {verb} both", appeal=appeal)


def listed_facts(items: "pd.Series[str]", cells: "pd.Series[str]", relation: str, prefix: str) -> pd.DataFrame:
    """Facts from cells such as `Comedy|Drama`."""
    values = cells.str.split("|").explode().dropna().astype("str").str.strip()
    return value_facts(items[values.index], values, relation, prefix)


def value_facts(items: "pd.Series[str]", values: "pd.Series[str]", relation: str, prefix: str) -> pd.DataFrame:
    """An entity's id is its name after `prefix`. Values that differ in case or punctuation take the usual spelling."""
    spellings = values.value_counts().index.to_series()
    usual = spellings.groupby([spelling_key(name) for name in spellings.tolist()]).transform("first")
    names = values.map(usual).astype("str").array
    facts = pd.DataFrame({"item": items.array, "relation": relation, "name": names})
    return facts.assign(entity=prefix + facts["name"])[facts["name"] != ""]
