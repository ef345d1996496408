"""A knowledge-graph recommender that gets people out of their filter bubble and tells them why."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from unbubble.cpus import let_idle_threads_sleep

if TYPE_CHECKING:
    from unbubble.api import Unbubble
    from unbubble.cypher.database import Address
    from unbubble.errors import UnbubbleError
    from unbubble.recommender.results import ExplainedList, Recommendation
    from unbubble.tables import to_frame

__all__ = ["Address", "ExplainedList", "Recommendation", "Unbubble", "UnbubbleError", "to_frame"]

let_idle_threads_sleep()

_MODULES = {
    "Address": "cypher.database",
    "ExplainedList": "recommender.results",
    "Recommendation": "recommender.results",
    "Unbubble": "api",
    "UnbubbleError": "errors",
    "to_frame": "tables",
}


def __getattr__(name: str) -> Any:
    """Imports on first use, so that `--help` loads neither torch nor the driver."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
