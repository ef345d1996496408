"""An experiment: arms that differ in the settings of a list, and the one that each user is in."""

from typing import Annotated

from pydantic import StringConstraints

from unbubble.graph.schema import Frozen
from unbubble.graph.updates import key_of

FORMAT = 1
Name = Annotated[str, StringConstraints(pattern=r"^\w[\w .-]{0,59}$")]


class Experiment(Frozen):
    name: Name
    arms: dict[Name, dict[str, float]]
    """Each one's settings. The first is the control."""
    started: int
    stopped: int | None = None
    format: int = FORMAT

    def arm_of(self, user: str) -> str:
        """The same in every process, and unrelated to the user's arm in any other experiment."""
        return list(self.arms)[key_of(f"{self.name}\0{user}") % len(self.arms)]
