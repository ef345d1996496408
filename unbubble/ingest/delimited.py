"""Reads CSV and its relatives, whatever their separator and however many title lines stand above the header.

The parser is Python's own, in its strict mode. pandas and pyarrow silently join the rows between two stray quotes.
"""

import csv
import io
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from unbubble.errors import InputError
from unbubble.ingest.files import Bundle, decoding
from unbubble.ingest.sheets import ATOMIC_TYPE, Sheet, check_width, text_sheet

SEPARATORS = "\t,;|"
HEADER_WITHIN = 30  # lines
MAX_CELL = 1_000_000  # characters
CHUNK = 2000  # rows


def read_delimited(name: str, lines: io.TextIOWrapper, is_header: Callable[[list[str]], bool]) -> Sheet:
    skipped, separator = _find_header(name, list(islice(lines, HEADER_WITHIN)), is_header)
    lines.seek(0)
    return _delimited(name, islice(lines, skipped, None), skipped, separator)


def _find_header(name: str, top: list[str], is_header: Callable[[list[str]], bool]) -> tuple[int, str]:
    """Failing that, the first of the widest lines, so that the error about its columns can list them."""
    if not any(line.strip() for line in top):
        raise InputError(f"{name} is empty.")
    if "\0" in top[0]:
        raise InputError(f"{name} is not a table in UTF-8 text. Save it as CSV UTF-8, or name its --encoding.")
    for number, line in enumerate(top, 1):
        if len(line) > MAX_CELL:
            raise InputError(f"{name}, line {number} is over the limit of {MAX_CELL:,} characters. Is this a table?")
    csv.field_size_limit(MAX_CELL)
    cells = {
        (at, separator): next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        for at, line in enumerate(top)
        for separator in SEPARATORS
    }
    found = [place for place, header in cells.items() if is_header(header)] or list(cells)
    return max(
        found, key=lambda place: sum(map(bool, cells[place])) * (place[0] == found[0][0] or len(found) == len(cells))
    )


def _delimited(name: str, lines: Iterator[str], skipped: int, separator: str) -> Sheet:
    first = next(lines)
    header = next(csv.reader([first], delimiter=separator, skipinitialspace=True))
    check_width(name, len(header))
    quote = None if ATOMIC_TYPE.search(header[0]) else '"'
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True, quotechar=quote)
    width, chunks, starts, rows = len(header), [], [], []
    line = skipped + 2
    try:
        for row in reader:
            if len(row) != width:
                if any(cell.strip() for cell in row[width:]):
                    raise csv.Error(f"it has {len(row)} fields and the header has {width}")
                row = (row + [""] * width)[:width]
            rows.append(row)
            starts.append(line)
            line = skipped + 2 + reader.line_num
            if len(rows) == CHUNK:
                chunks.append([pa.array(column, pa.string()) for column in zip(*rows, strict=True)])
                rows = []
    except csv.Error as error:
        raise InputError(
            f"{name}, line {line} can't be read: {error}. "
            f'Put a value that holds {separator!r} or a quote between quotes, and write a quote as "".'
        ) from error
    chunks.append([pa.array([row[at] for row in rows], pa.string()) for at in range(width)])
    return text_sheet(
        name, header, [pa.chunked_array(parts) for parts in zip(*chunks, strict=True)], np.array(starts), "line"
    )


def read_headerless(bundle: Bundle, name: str, columns: Sequence[str], separator: str, encoding: str) -> Sheet:
    """A file with known columns, no header and no quoting. Its separator may be of several characters, such as `::`."""
    with decoding(name, encoding):
        text = bundle.read(name).decode(encoding).removeprefix("\ufeff")
    lines = pa.array(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), pa.large_string())
    numbers = np.flatnonzero(pc.match_substring_regex(lines, r"[^\s:]").to_numpy(zero_copy_only=False)) + 1
    if not len(numbers):
        raise InputError(f"{name} is empty.")
    fields = pc.split_pattern(lines.take(numbers - 1), separator)
    for number in numbers[pc.list_value_length(fields).to_numpy() != len(columns)][:1]:
        layout = separator.replace("\t", " <tab> ").join(columns)
        raise InputError(
            f"{name}, line {number}: expected {layout} but found {lines[number - 1].as_py().strip()[:80]!r}."
        )
    cells = {column: pc.utf8_trim_whitespace(pc.list_element(fields, at)) for at, column in enumerate(columns)}
    return Sheet(name, pa.table(cells).to_pandas().set_axis(numbers))
