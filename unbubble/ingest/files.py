"""Reads files, alone or found in a zip or a folder."""

import gzip
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO

from unbubble.errors import InputError
from unbubble.graph.export import MANIFEST

MAX_FILE_BYTES = 1 << 30
MAX_DEPTH = 3
EXPORT_MARK = "coviews.parquet"


def is_bundle(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() == ".zip" or not path.exists()


def is_in_export(path: Path) -> bool:
    return path.with_name(MANIFEST).exists() and path.with_name(EXPORT_MARK).exists()


def read_file(path: Path) -> bytes:
    with path.open("rb") as file:
        return _content(str(path), file, path.stat().st_size)


def check_size(name: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        limit = f"{MAX_FILE_BYTES >> 30} GB a file, unpacked"
        raise InputError(f"{name} is over the limit of {limit}. Split it, and use --append.")


@contextmanager
def decoding(name: str, encoding: str | None) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise InputError(
            f"{name} is not {(encoding or 'utf-8').upper()} text. Save it as UTF-8 (in a spreadsheet, “CSV UTF-8”), "
            "or name its encoding, as in --encoding cp1252."
        ) from error


def _content(name: str, file: IO[bytes], size: int) -> bytes:
    check_size(name, size)
    try:
        content = gzip.open(file).read(MAX_FILE_BYTES + 1) if name.lower().endswith(".gz") else file.read()  # noqa: SIM115
    except (gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(f"{name} is damaged ({error}). Copy or download it again.") from error
    check_size(name, len(content))
    return content


class Bundle:
    """A zip or a folder, whose files are found by name however they are nested.

    The tables of an export hold row numbers in place of ids, so they are never found as a user's own.
    """

    def __init__(self, path: Path, depth: int = MAX_DEPTH) -> None:
        self.path = path
        if path.is_dir():
            found = (file for level in range(depth) for file in path.glob("*/" * level + "*") if file.is_file())
            self._sizes = {file.relative_to(path).as_posix(): file.stat().st_size for file in found}
        elif zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                self._sizes = {member.filename: member.file_size for member in archive.infolist()}
        elif path.exists():
            raise InputError(
                f"{path} is neither a folder nor a whole zip file. Name the folder or zip that holds the data."
            )
        else:
            raise InputError(f"{path} does not exist.")
        manifests = (PurePosixPath(name) for name in self._sizes if PurePosixPath(name).name == MANIFEST)
        self.exports = [file.parent for file in manifests if str(file.with_name(EXPORT_MARK)) in self._sizes]

    def find(self, name: str) -> list[str]:
        return self.matching(re.escape(name))

    def matching(self, pattern: str) -> list[str]:
        """Hidden files, such as the twins that macOS adds to a zip and Excel's locks, never match."""
        own = (name for name in self._sizes if PurePosixPath(name).parent not in self.exports)
        return sorted(
            name for name in own if re.fullmatch(rf"(?!\.|~\$)(?:{pattern})", PurePosixPath(name).name.lower())
        )

    def read(self, name: str) -> bytes:
        matches = self.find(name)
        if not matches:
            raise InputError(f"{self.path} has no {name}. Name the folder or zip that holds it.")
        if len(matches) > 1:
            raise InputError(f"{self.path} holds both {matches[0]} and {matches[1]}. Name a folder with only one.")
        return self.member(matches[0])

    def member(self, name: str) -> bytes:
        if self.path.is_dir():
            return read_file(self.path / name)
        try:
            with zipfile.ZipFile(self.path) as archive, archive.open(name) as file:
                return _content(f"{self.path}/{name}", file, self._sizes[name])
        except (zipfile.BadZipFile, RuntimeError) as error:
            raise InputError(
                f"{self.path} can't be unpacked ({error}). Unpack it yourself, or fetch it again."
            ) from error
