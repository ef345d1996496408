"""A knowledge-graph recommender that gets people out of their filter bubble and tells them why."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from unbubble.cpus import let_idle_threads_sleep

if TYPE_CHECKING:
    from unbubble.api import Unbubble
    from unbubble.cypher.database import Address
    from unbubble.errors import UnbubbleError
    from unbubble.recommender.items import ItemList
    from unbubble.recommender.query import Query
    from unbubble.recommender.results import ExplainedList, Recommendation
    from unbubble.recommender.settings import ListSettings
    from unbubble.tables import to_frame
    from unbubble.web.run import serve

__all__ = [
    "Address",
    "ExplainedList",
    "ItemList",
    "ListSettings",
    "Query",
    "Recommendation",
    "Unbubble",
    "UnbubbleError",
    "serve",
    "to_frame",
]

let_idle_threads_sleep()

_MODULES = {
    "Address": "cypher.database",
    "ExplainedList": "recommender.results",
    "ItemList": "recommender.items",
    "ListSettings": "recommender.settings",
    "Query": "recommender.query",
    "Recommendation": "recommender.results",
    "Unbubble": "api",
    "UnbubbleError": "errors",
    "serve": "web.run",
    "to_frame": "tables",
}


def __getattr__(name: str) -> Any:
    """Imports on first use, so that `--help` loads neither torch nor the driver."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
