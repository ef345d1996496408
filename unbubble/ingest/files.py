"""Finds a layout's files in a zip or a folder, and reads them as tables of text."""

import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from unbubble.errors import InputError

MAX_FILE_BYTES = 1 << 30
MAX_DEPTH = 3


class Bundle:
    """A zip or a folder, whose files are found by name however they are nested."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if path.is_dir():
            found = (file for depth in range(MAX_DEPTH) for file in path.glob("*/" * depth + "*") if file.is_file())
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

    def find(self, name: str) -> list[str]:
        return sorted(member for member in self._sizes if PurePosixPath(member).name.lower() == name)

    def read(self, name: str) -> bytes:
        matches = self.find(name)
        if not matches:
            raise InputError(f"{self.path} has no {name}. Name the folder or zip that holds it.")
        if len(matches) > 1:
            raise InputError(f"{self.path} holds both {matches[0]} and {matches[1]}. Name a folder with only one.")
        if self._sizes[matches[0]] > MAX_FILE_BYTES:
            raise InputError(f"{name} in {self.path} is over the limit of {MAX_FILE_BYTES >> 30} GB a file.")
        if self.path.is_dir():
            return (self.path / matches[0]).read_bytes()
        try:
            with zipfile.ZipFile(self.path) as archive:
                return archive.read(matches[0])
        except (zipfile.BadZipFile, zlib.error) as error:
            raise InputError(f"{self.path} is damaged ({error}). Download it again.") from error

    def table(self, name: str, columns: Sequence[str], separator: str, encoding: str) -> "Table":
        try:
            text = self.read(name).decode(encoding)
        except UnicodeDecodeError as error:
            raise InputError(f"{name} in {self.path} is not UTF-8 text ({error}). Use the original file.") from error
        return Table(name, text, columns, separator)


class Table:
    """A file with no header and no quoting. `frame` is indexed by line number, and skips empty lines."""

    def __init__(self, name: str, text: str, columns: Sequence[str], separator: str) -> None:
        self.name = name
        lines = pa.array(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), pa.large_string())
        fields = pc.split_pattern(lines, separator)
        filled = pc.match_substring_regex(lines, r"[^\s:]").to_numpy(zero_copy_only=False)
        numbers, fields = np.flatnonzero(filled) + 1, fields.filter(filled)
        if not len(numbers):
            raise InputError(f"{name} is empty.")
        if len(wrong := np.flatnonzero(pc.list_value_length(fields).to_numpy() != len(columns))):
            layout = separator.replace("\t", " <tab> ").join(columns)
            line = lines[numbers[wrong[0]] - 1].as_py().strip()[:80]
            raise InputError(f"{name}, line {numbers[wrong[0]]}: expected {layout} but found {line!r}.")
        cells = {column: pc.utf8_trim_whitespace(pc.list_element(fields, at)) for at, column in enumerate(columns)}
        self.frame: pd.DataFrame = pa.table(cells).to_pandas().set_axis(numbers)

    def require(self, column: str, valid: "pd.Series[bool]", expected: str) -> None:
        if not valid.all():
            line = valid.index[int(valid.argmin())]
            raise InputError(f"{self.name}, line {line}: the {column} {self.frame[column][line]!r} is not {expected}.")

    def require_match(self, column: str, pattern: str, expected: str) -> None:
        self.require(column, self.frame[column].str.fullmatch(pattern), expected)
