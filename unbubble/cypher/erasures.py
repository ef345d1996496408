"""Who was erased, kept so that no load brings them back, and in a form that does not say who they were.

Ids are short enough to guess, so each digest is keyed with a secret that is in neither Neo4j nor an export.
"""

import hashlib
import hmac
import os
import secrets
from collections.abc import Sequence

import pandas as pd
from filelock import FileLock

from unbubble.cypher.database import Database
from unbubble.cypher.statements import statement
from unbubble.errors import InputError
from unbubble.folders import model_folder, write_atomically
from unbubble.graph.knowledge import table

KEY_FILE, KEY_VARIABLE = "erasure.key", "UNBUBBLE_ERASURE_KEY"
SHORTEST_KEY = 32
MOST_LOOKED_UP = 2000
"""For more users than this, it is quicker to read every erasure."""


class Erasures:
    """Those of one dataset. Each names its key by a fingerprint, so that a wrong key is refused, not trusted.

    Format 2 stored a plain digest of the dataset's name and the id. Keyed, those still hold only under that name, so
    an id has two possible digests and the key two fingerprints. The first of each is today's.
    """

    def __init__(self, database: Database, dataset: str) -> None:
        self.database, self.dataset = database, dataset
        self._file = database.home / KEY_FILE
        self._ledger = database.home / "erasures" / model_folder(database.home, dataset).name
        self._key = self._stored_key()

    def among(self, users: Sequence[str]) -> set[str]:
        """Those of these users who were erased."""
        if len(users) > MOST_LOOKED_UP:
            stored = set(self._checked()["digest"])
            return {user for user in users if not stored.isdisjoint(self._every_digest(user))} if stored else set()
        owners = {digest: user for user in users for digest in self._every_digest(user)}
        ((key, found),) = self.database.read(statement("find_erasures"), dataset=self.dataset, digests=list(owners))
        if key and key not in self._fingerprints:
            self._checked()  # it raises, or has found the key
            return self.among(users)
        return {owners[digest] for digest in found}

    def record(self, user: str) -> None:
        """Also deletes the user's feedback and surveys."""
        self._checked()
        self._need_key()
        self._note(self._digests(user)[:1], self._fingerprints[0])
        self.database.write(statement("erase"), repeatable=True, user=user, **self._about(user))

    def lift(self, user: str) -> bool:
        """Whether the user was erased."""
        self._checked()
        if self._ledger.exists():
            self._note(self._digests(user), "")
        return bool(self.database.write(statement("lift_erasure"), repeatable=False, **self._about(user))[0][0])

    def write_unless_erased(self, user: str, name: str, /, **parameters: object) -> None:
        query = f"{statement('unless_erased')}\n{statement(name)}"
        if not self.database.write(query, repeatable=True, **self._about(user), **parameters):
            self._checked()
            raise InputError(
                f"The user {user!r} was erased from {self.dataset!r}, so nothing is stored for them. "
                "If they have come back, run `unbubble erase --lift` with their id."
            )

    def keyed(self) -> pd.DataFrame:
        """As an export holds them."""
        stored = self._read()
        return table("erasures", stored[stored["key"] != ""])

    def noted(self) -> pd.DataFrame:
        """Those that this home made. They outlast the loss of the server, so that a restore still heeds them."""
        lines = self._ledger.read_text("ascii").splitlines() if self._ledger.exists() else []
        keys = {digest: key for digest, _, key in (line.partition(" ") for line in lines)}
        return table("erasures", [(digest, key) for digest, key in keys.items() if key])

    def _note(self, digests: list[str], key: str) -> None:
        """With no key, they are lifted."""
        self._ledger.parent.mkdir(parents=True, exist_ok=True)
        with self._ledger.open("a", encoding="ascii") as file:
            file.writelines(f"{digest} {key}\n" for digest in digests)

    def secret(self) -> str:
        """The key of those that are stored, or with none, an empty one."""
        return self._key if len(self._checked()) else ""

    def adopt(self, key: str) -> None:
        """That of a backup."""
        if key and self._key not in ("", key):
            raise InputError(
                f"This home's {KEY_FILE} is not the one that the backup's erasures were made with, so nothing was "
                "restored. Restore it into an empty home."
            )
        if key:
            self._need_key(key)
        self._checked()

    def usable(self, exported: pd.DataFrame) -> pd.DataFrame:
        """Those of an export that this home's key can recognise in this dataset."""
        return exported[exported["key"].isin(self._fingerprints)]

    def restore(self, exported: pd.DataFrame) -> None:
        if len(usable := self.usable(exported)):
            self._write([], usable["digest"].tolist(), usable["key"].tolist())

    def key_plain_digests(self) -> None:
        """Keying a digest needs no id."""
        stored = self._read()
        if plain := stored["digest"][stored["key"] == ""].tolist():
            self._need_key()
            self._write(plain, list(map(self._keyed, plain)), [self._fingerprints[1]] * len(plain))

    def _write(self, old: list[str], digests: list[str], keys: list[str]) -> None:
        self._checked()
        query = statement("write_erasures")
        self.database.write(query, repeatable=True, dataset=self.dataset, old=old, digests=digests, keys=keys)

    def _read(self) -> pd.DataFrame:
        return table("erasures", dict(self.database.read(statement("read_erasures"), dataset=self.dataset)[0]))

    def _checked(self) -> pd.DataFrame:
        stored = self._read()
        self._key = self._key or self._stored_key()  # it may have been made since, with these very erasures
        if not stored["key"].isin(["", *self._fingerprints]).all():
            raise InputError(
                f"Users were erased from {self.dataset!r} under a key that this home lacks, so it can't tell who, and "
                f"nothing was changed. Copy {KEY_FILE} from the home that erased them to {self._file}, or set "
                f"{KEY_VARIABLE} to its content."
            )
        return stored

    def _about(self, user: str) -> dict[str, object]:
        return {"dataset": self.dataset, "digests": self._digests(user), "keys": self._fingerprints}

    def _digests(self, user: str) -> list[str]:
        return [self._keyed(f"the user {user}"), self._keyed(self._plain_digest(user))]

    def _every_digest(self, user: str) -> list[str]:
        return [*self._digests(user), self._plain_digest(user)]

    @property
    def _fingerprints(self) -> list[str]:
        return [self._keyed(text)[:16] for text in ("the key", f"the key of {self.dataset}")]

    def _plain_digest(self, user: str) -> str:
        return hashlib.sha256(f"{self.dataset}\0{user}".encode()).hexdigest()

    def _keyed(self, text: str) -> str:
        return hmac.new(self._key.encode(), text.encode(), "sha256").hexdigest()

    def _stored_key(self) -> str:
        """Empty until the first erasure."""
        key = os.environ.get(KEY_VARIABLE) or (self._file.read_text("utf-8") if self._file.exists() else "")
        if 0 < len(key.strip()) < SHORTEST_KEY:
            raise InputError(
                f"{KEY_VARIABLE} needs {SHORTEST_KEY} characters or more. `openssl rand -hex 32` makes one."
            )
        return key.strip()

    def _need_key(self, given: str = "") -> None:
        if self._key:
            return
        self._file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self._file.with_suffix(".lock")):
            if not self._stored_key():
                write_atomically(self._file, (given or secrets.token_hex(32)).encode(), private=True)
        self._key = self._stored_key()
