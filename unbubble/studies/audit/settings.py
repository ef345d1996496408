"""The settings of an audit and of a simulation. The audit's defaults are those of the study of Gunosy's logs."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from unbubble.graph.schema import Frozen

PAPER_TOPS = (0.5, 0.1)
Weeks = Annotated[int, Field(ge=1, le=200)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]


class AuditSettings(Frozen):
    period: float = Field(default=7, ge=1 / 24, le=366)
    """The days in a "week". Each user's weeks count from 1, at their first event."""
    stay: Weeks = 7
    """The cohort stayed this long, and predictions are made at its end."""
    absence: Weeks = 4
    """A longer silence is a withdrawal."""
    horizon: int = Field(default=5, ge=1, le=20)
    early: tuple[Weeks, Weeks] = (2, 6)
    late: tuple[Weeks, Weeks] = (10, 14)
    most_active: float = Field(default=1, ge=0, le=50)
    """The percentage of users left out as the most active."""
    top: tuple[Annotated[float, Field(gt=0, le=100)], ...] = Field(default=(), max_length=10)
    """More values of r, in percent, for PPI(r). The first is the one analysed."""
    block: int = Field(default=20, ge=2)
    vectors: Literal["text", "graph"] = "text"
    seed: Seed = 0

    @field_validator("early", "late")
    @classmethod
    def _ascending(cls, span: tuple[int, int]) -> tuple[int, int]:
        if span[0] > span[1]:
            raise ValueError("give the first week and then the last")
        return span

    @property
    def tops(self) -> dict[str, float]:
        """By column."""
        return {f"ppi_{top:g}": top for top in (*self.top, *PAPER_TOPS)}

    @property
    def metrics(self) -> dict[str, str]:
        """The two that are analysed: their names, by column."""
        column, top = next(iter(self.tops.items()))
        return {"apd": "APD", column: f"PPI({top:g})"}

    @property
    def unit(self) -> str:
        return "week" if self.period == 7 else "period"


class LoopSettings(Frozen):
    rounds: int = Field(default=20, ge=1, le=200)
    users: int = Field(default=300, ge=2, le=5000)
    seed: Seed = 0
