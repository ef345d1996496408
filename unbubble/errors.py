"""Errors that a user can act on. Each message names the cause and the remedy."""


class UnbubbleError(Exception):
    """The root of every error that unbubble raises on purpose."""


class InputError(UnbubbleError):
    """A file or an argument can't be used."""


class NotFoundError(UnbubbleError):
    """No such dataset, user, item or model."""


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
