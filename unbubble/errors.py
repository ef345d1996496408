"""Errors that a user can act on. Each message names the cause and the remedy."""


class UnbubbleError(Exception):
    """The root of every error that unbubble raises on purpose."""


class InputError(UnbubbleError):
    """A file or an argument can't be used."""


class NotFoundError(UnbubbleError):
    """No such dataset, user, item or model."""


class UnknownUserError(NotFoundError):
    """The dataset has no event or feedback under this id."""


class BadEventsError(InputError):
    """Some events of a batch can't be used, so none of it was stored."""

    def __init__(self, faults: dict[int, str]) -> None:
        first = min(faults)
        others = f" So can't {len(faults) - 1:,} more." if len(faults) > 1 else ""
        super().__init__(f"Nothing was stored. The event at index {first} can't be used: {faults[first]}{others}")
        self.faults = faults
        """What is wrong with each, by its index in the batch."""


class LeadingZerosError(InputError):
    """An unknown id is a known one but for its zeros."""

    def __init__(self, role: str, given: str, twin: str, where: str) -> None:
        super().__init__(
            f"The {role} {given!r} is in {where} only with other leading zeros, as {twin!r}. "
            "A spreadsheet drops them: export the ids as text."
        )
        self.role, self.given = role, given


class AmbiguousError(InputError):
    """A title fits several items."""

    def __init__(self, message: str, choices: dict[str, str]) -> None:
        super().__init__(message)
        self.choices = choices
        """Their titles, by id."""


class StageError(UnbubbleError):
    """One of the user's own stages returned something that the pipeline can't use."""


class DownloadError(UnbubbleError):
    """A file could not be fetched, or failed its checksum."""


class DatabaseError(UnbubbleError):
    """Neo4j can't be started or reached, or refused a request."""


class UnreachableError(DatabaseError):
    """Neo4j is down, or does not answer."""


class GraphReplacedError(DatabaseError):
    """A load, an append or an erasure changed the dataset in the middle of a request."""


class FormatError(UnbubbleError):
    """A stored graph, export or model is damaged, or was written by a later version."""


def check_format(what: str, found: object, latest: int) -> None:
    if found not in range(1, latest + 1):
        raise FormatError(f"{what} has format {found}, and this unbubble reads up to {latest}. Upgrade unbubble.")
