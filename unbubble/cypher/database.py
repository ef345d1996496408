"""The connection to Neo4j. Driver errors stop here, and go on as messages that name the server."""

import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import astuple, dataclass, field
from pathlib import Path
from typing import NamedTuple, Self
from urllib.parse import urlsplit

import neo4j
from neo4j import exceptions

from unbubble.cypher import aura
from unbubble.cypher.server.local import USERNAME, LocalServer
from unbubble.cypher.statements import statement
from unbubble.errors import DatabaseError, UnreachableError
from unbubble.progress import log

LIVE_CONNECT_SECONDS, PATIENT_CONNECT_SECONDS = 3.5, 20
OUTAGE_SECONDS = 90
"""How long a patient job waits for a server that has gone away."""
RETRY_SECONDS = 2
SOURCE = "UNBUBBLE_SOURCE"
"""In the place of NEO4J, it begins the variables for a graph of the user's own that is on another server."""
VARIABLES = ("URI", "USERNAME", "PASSWORD", "DATABASE", "BROWSER_URL", "BROWSER_URI")
OLDEST_VERSION = [5, 26]
LOST = (exceptions.ServiceUnavailable, exceptions.SessionExpired, exceptions.DatabaseUnavailable)
HALTED = ("TransactionLogError", "TransactionCommitFailed", "TransactionStartFailed")
"""Once Neo4j has failed to write to its disk, it answers with these until it is restarted."""
STOPPING = ("Terminated", "LockClientStopped")
"""What a server that is shutting down answers to the transactions that it cuts short."""
_patient = ContextVar("patient", default=False)


class _LostError(UnreachableError):
    """The connection broke or could not be made, so trying again may help."""


@contextmanager
def patiently() -> Iterator[None]:
    """For a long job, such as a load: it bears a slow network, and waits for a server that restarts."""
    before = _patient.set(True)
    try:
        yield
    finally:
        _patient.reset(before)


@dataclass(frozen=True)
class Address:
    uri: str
    username: str = USERNAME
    password: str = field(default="", repr=False)
    database: str | None = None
    browser: str | None = None
    """Where Neo4j Browser is served. By default, on the same host at Neo4j's usual port."""
    browser_uri: str | None = None
    """The address that Browser should connect to, where people's machines know the server by another name."""
    variables: str = field(default="NEO4J", repr=False, compare=False)
    """How the names of the environment variables for this server begin."""

    def __post_init__(self) -> None:
        if "@" in self.uri:
            own = self.variables
            raise DatabaseError(
                f"{own}_URI must hold no user or password. Set {own}_USERNAME and {own}_PASSWORD instead."
            )

    @classmethod
    def from_environment(cls, variables: str = "NEO4J") -> Self | None:
        uri, username, password, database, url, browser_uri = (os.getenv(f"{variables}_{n}") or None for n in VARIABLES)
        return cls(uri, username or USERNAME, password or "", database, url, browser_uri, variables) if uri else None

    def environment(self, variables: str) -> dict[str, str]:
        """For another process."""
        return {f"{variables}_{name}": value or "" for name, value in zip(VARIABLES, astuple(self), strict=False)}

    @property
    def browser_url(self) -> str:
        if aura.is_aura(self.uri):
            return self.browser or aura.BROWSER
        parts = urlsplit(self.uri)
        host = parts.netloc.removesuffix(f":{parts.port}")
        return self.browser or (
            f"https://{host}:7473/browser/" if "+s" in parts.scheme else f"http://{host}:7474/browser/"
        )


class Transaction(NamedTuple):
    opened: neo4j.ManagedTransaction

    def run(self, query: str, /, **parameters: object) -> list[neo4j.Record]:
        return list(self.opened.run(query, parameters))


class Database:
    """The server at `address`, or else the local one of `home`, which is started whenever it is not running."""

    def __init__(self, home: Path, address: Address | None = None) -> None:
        self.home = home
        self.local = None if address else LocalServer(home)
        self.starts_server = True
        """A service turns this off, so that no request waits for a start."""
        self._address = address
        self._driver: neo4j.Driver | None = None
        self._connecting = threading.Lock()
        self._has_answered = False
        self._bookmarks = neo4j.GraphDatabase.bookmark_manager()

    @property
    def address(self) -> Address:
        return self._connect()[1]

    def read(self, query: str, **parameters: object) -> list[neo4j.Record]:
        """One round trip. If the server has restarted since the last, this connects again."""

        def run(session: neo4j.Session) -> list[neo4j.Record]:
            return list(session.run(query, parameters))

        return self._repeating(run, neo4j.READ_ACCESS)

    def write(self, query: str, *, repeatable: bool = False, **parameters: object) -> list[neo4j.Record]:
        """One transaction, retried if it deadlocks and, where it is `repeatable`, after a restart of the server."""

        def run(session: neo4j.Session) -> list[neo4j.Record]:
            return session.execute_write(lambda transaction: list(transaction.run(query, parameters)))

        return (self._repeating if repeatable else self._in_session)(run, neo4j.WRITE_ACCESS)

    def transaction[T](self, work: Callable[[Transaction], T]) -> T:
        """All of `work` or none of it. It is run again after a deadlock or a restart, so it must bear repeating."""
        return self._repeating(
            lambda session: session.execute_write(lambda opened: work(Transaction(opened))), neo4j.WRITE_ACCESS
        )

    def ping(self) -> str:
        """The server's version and edition."""
        ((version, edition),) = self.read(statement("server_version"))
        if [int(part) for part in re.findall(r"\d+", version)[:2]] < OLDEST_VERSION:
            raise DatabaseError(f"Neo4j at {self.address.uri} is version {version}. unbubble needs 5.26 or later.")
        return f"{version} {edition}"

    def close(self) -> None:
        driver, self._driver = self._driver, None
        if driver:
            driver.close()

    def _connect(self) -> tuple[neo4j.Driver, Address]:
        with self._connecting:
            if self._driver is None:
                if self.local:
                    if not (running := self.local.start() if self.starts_server else self.local.ready()):
                        raise UnreachableError(f"The local Neo4j is not running. Its log is {self.local.log_file}.")
                    self._address = Address(running.uri, USERNAME, self.local.password(), "neo4j", running.browser)
                assert self._address
                self._driver = _driver(self._address, self.local)
            assert self._address
            return self._driver, self._address

    def _discard(self, driver: neo4j.Driver) -> None:
        """Another thread may already have put a new one in its place."""
        with self._connecting, suppress(exceptions.DriverError):
            if self._driver is driver:
                self.close()

    def _repeating[T](self, work: Callable[[neo4j.Session], T], mode: str) -> T:
        """An old connection may have outlived its server, so a new one is always tried. A patient job keeps on."""
        if self._driver is not None:
            with suppress(_LostError):
                return self._in_session(work, mode)
        deadline = None
        while True:
            try:
                return self._in_session(work, mode)
            except _LostError:
                if not (_patient.get() and self._has_answered) or (deadline and time.monotonic() > deadline):
                    self._has_answered = False
                    raise
            if deadline is None:
                log.warning("Neo4j is not answering. Waiting for it, for up to %d s.", OUTAGE_SECONDS)
                deadline = time.monotonic() + OUTAGE_SECONDS
            time.sleep(1)

    def _in_session[T](self, work: Callable[[neo4j.Session], T], mode: str) -> T:
        driver, address = self._connect()
        try:
            with driver.session(
                database=address.database,
                default_access_mode=mode,
                bookmark_manager=self._bookmarks,
                connection_acquisition_timeout=PATIENT_CONNECT_SECONDS if _patient.get() else LIVE_CONNECT_SECONDS,
            ) as session:
                result = work(session)
            self._has_answered = True
            return result
        except (*LOST, exceptions.ConnectionAcquisitionTimeoutError) as error:
            self._discard(driver)
            remedy = (
                f"Its log is {self.local.log_file}." if self.local else f"Start it, or correct {address.variables}_URI."
            )
            remedy += " If its certificate is your own, name it in SSL_CERT_FILE." * ("+s:" in address.uri)
            raise _LostError(f"Neo4j at {address.uri} can't be reached. {remedy}") from error
        except exceptions.AuthError as error:
            remedy = f"Check {address.variables}_USERNAME and {address.variables}_PASSWORD."
            if self.local:
                remedy = f"If you changed it, write the new one in {self.local.folder / 'password'}."
            raise DatabaseError(
                f"Neo4j at {address.uri} refused the password of {address.username!r}. {remedy}"
            ) from error
        except exceptions.Neo4jError as error:
            if (error.code or "").endswith(HALTED):
                self._discard(driver)
                raise self._halted(address, error) from error
            kind = _LostError if (error.code or "").endswith(STOPPING) else DatabaseError
            raise kind(f"Neo4j at {address.uri} refused a request: {error.message}") from error
        except exceptions.DriverError as error:
            raise _LostError(f"The connection to Neo4j at {address.uri} failed: {error}") from error

    def _halted(self, address: Address, error: exceptions.Neo4jError) -> UnreachableError:
        """A local server is stopped, so that its next use starts it afresh."""
        remedy = f"Free some space and restart it. It said: {error.message}"
        if self.local:
            self.local.stop(patience=0)
            remedy = f"Free some space for {self.local.folder} and try again. Its log is {self.local.log_file}."
        return UnreachableError(
            f"Neo4j at {address.uri} could not write, most likely because its disk is full. {remedy}"
        )


def _driver(address: Address, local: LocalServer | None) -> neo4j.Driver:
    def only_our_own(target: neo4j.Address) -> list[neo4j.Address]:
        """Once our server has stopped, a copy of this home can hold its port, and has its password too."""
        if local and not ((running := local.ready()) and running.uri == address.uri):
            raise exceptions.ServiceUnavailable("The local server has stopped.")
        return [target]

    try:
        return neo4j.GraphDatabase.driver(
            address.uri,
            auth=(address.username, address.password),
            resolver=only_our_own,
            connection_timeout=PATIENT_CONNECT_SECONDS,
            max_transaction_retry_time=RETRY_SECONDS,
            initial_retry_delay=0.05,
            notifications_min_severity="OFF",
            telemetry_disabled=True,
        )
    except (exceptions.ConfigurationError, ValueError) as error:
        raise DatabaseError(
            f"{address.variables}_URI is {address.uri!r}, but should look like bolt://localhost:7687."
        ) from error
