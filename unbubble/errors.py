"""Errors that a user can act on. Each message names the cause and the remedy."""


class UnbubbleError(Exception):
    """The root of every error that unbubble raises on purpose."""


class InputError(UnbubbleError):
    """A file or an argument can't be used."""


class NotFoundError(UnbubbleError):
    """No such dataset, user or model."""


class DownloadError(UnbubbleError):
    """A file could not be fetched, or failed its checksum."""


class DatabaseError(UnbubbleError):
    """Neo4j can't be started or reached, or refused a request."""


class GraphReplacedError(DatabaseError):
    """A load switched the dataset to a new copy in the middle of a read."""


class FormatError(UnbubbleError):
    """A stored graph, export or model is damaged, or was written by a later version."""


def check_format(what: str, found: object, supported: int) -> None:
    if found != supported:
        raise FormatError(f"{what} has format {found}, and this unbubble reads format {supported}. Upgrade unbubble.")
