"""What a user may say about their files."""

from typing import Annotated

from pydantic import StringConstraints, field_validator

from unbubble.graph.schema import Frozen
from unbubble.ingest.times import DateOrder

Word = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=40)]


class ReadOptions(Frozen):
    columns: dict[str, str | tuple[str, ...]] | None = None
    """By role: the column's name, or its names where two files differ. An empty name turns the role off."""
    events: dict[str, str] | None = None
    """By type of event: its meaning, as in `{"wish": "interest"}`, or a usual type that it stands for."""
    goal: str | None = None
    """The type of event that lists should lead to. By default, a purchase."""
    date_order: DateOrder | None = None
    rating_scale: tuple[float, float] | None = None
    noun: Word | None = None
    verb: Word | None = None
    encoding: str | None = None
    """Of text files. By default UTF-8, and Latin-1 in MovieLens' `.dat` layout."""
    embed: str | None = None
    """A sentence-transformers model, by its name on Hugging Face or its folder, that gives each item a vector."""
    paper: bool = False

    @field_validator("encoding")
    @classmethod
    def _known(cls, encoding: str | None) -> str | None:
        try:
            "a".encode(encoding or "utf-8")
        except LookupError as error:
            raise ValueError("name a text encoding, such as utf-8, utf-16 or cp1252") from error
        return encoding

    @field_validator("rating_scale")
    @classmethod
    def _ascending(cls, scale: tuple[float, float] | None) -> tuple[float, float] | None:
        if scale and not -1e9 < scale[0] < scale[1] < 1e9:
            raise ValueError("give the lowest rating and then the highest")
        return scale
