"""What one evaluation covers."""

from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import Field

from unbubble.graph.schema import Frozen

# The command line lists the same choices from `defaults.py`, which it can import without pydantic.
Part = Literal["split", "model", "simple-baselines", "paper-baselines", "guests", "diversity", "ablations", "explore"]


class Plan(Frozen):
    split: Literal["user", "date", "rolling", "last", "kgglm"] | None = None
    """By default `date` where a cut-off is given, `rolling` for a log that is live or moves, and else `user`."""
    repeats: bool = False
    cut_off: str | datetime | None = None
    validate_: bool = Field(default=False, alias="validate")
    preset: Literal["default", "paper"] = "default"
    only: tuple[Part, ...] = ()
    """By default every part runs, except that the paper's model has no guests, ablations or exploring."""
    lists: tuple[Path, ...] = ()
    scores: Path | None = None
    pairs: Path | None = None
    analogies: Path | None = None
    seed: int = Field(default=0, ge=0, lt=2**63)
    epochs: int | None = Field(default=None, ge=1)
    device: str | None = None

    def runs(self, part: Part) -> bool:
        return part in self.only or not (
            self.only or (part in ("guests", "ablations", "explore") and self.preset == "paper")
        )
