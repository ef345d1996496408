"""A vector for each item: a column of the user's own, or a pretrained model's reading of its title and description."""

import base64
import re
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from unbubble.errors import DownloadError, InputError
from unbubble.graph.records import Records, Stored
from unbubble.graph.values import packed_vector
from unbubble.ingest.sheets import LIST_SEPARATOR, Sheet
from unbubble.ingest.values import is_missing
from unbubble.progress import log

LONGEST = 4096  # numbers
NUMBER_SEPARATOR = re.compile(rf"[\s,;|\[\](){{}}{LIST_SEPARATOR}]+")


def read_vectors(sheet: Sheet, column: str) -> "pd.Series[str]":
    """A cell is a list of numbers, in brackets or not. An empty one stays empty."""
    cells = sheet.frame[column]
    given = cells[~is_missing(cells) & (cells != "[]")]
    packed: list[str] = []
    size = 0
    for line, cell in given.items():
        try:
            numbers = np.array([part for part in NUMBER_SEPARATOR.split(cell) if part], np.float64)
        except ValueError:
            numbers = np.array([np.nan])
        size = size or len(numbers)
        if len(numbers) != size or not 1 < size <= LONGEST or not np.isfinite(numbers).all():
            expected = f"{size} numbers, as the first is" if packed else f"2 to {LONGEST:,} numbers"
            complaint = f"is not a list of {expected}. If it is no vector, pass --column vector= to go without."
            raise sheet.fault(column, pd.Series(True, [line]), complaint)
        packed.append(packed_vector(numbers))
    return pd.Series(packed, given.index, "str").reindex(cells.index, fill_value="")


def with_vectors(records: Records, model: str | None, stored: Stored | None) -> Records:
    """`model` is by default the stored one. It reads every item that these records give a title."""
    items = records.items.reindex(columns=records.items.columns.union(["text", "vector"], sort=False), fill_value="")
    if model and stored and stored.schema.vector_size and model != stored.schema.text_model:
        raise InputError(f"{stored.name!r} has vectors from elsewhere. To change them all, load it again with --embed.")
    model = model or (stored.schema.text_model if stored else None)
    if model and items["vector"].ne("").any():
        raise InputError(f"The vectors come from {model}, and these items bring their own. Leave out one or the other.")
    if model and (is_titled := items["name"] != "").any():
        log.info(f"Reading {is_titled.sum():,} titles with {model}")
        texts = (items["name"] + ". " + items["text"])[is_titled].str.removesuffix(". ")
        items.loc[is_titled, "vector"] = list(
            map(packed_vector, _encoder(model).encode(texts.tolist(), show_progress_bar=False))
        )
    size = max((len(base64.b64decode(vector)) // 2 for vector in items["vector"][items["vector"] != ""][:1]), default=0)
    if stored and size and stored.schema.vector_size not in (0, size):
        raise InputError(
            f"These vectors have {size} numbers, and those of {stored.name!r} have {stored.schema.vector_size}."
        )
    if not size:
        return records
    return replace(
        records, items=items, schema=records.schema.model_copy(update={"vector_size": size, "text_model": model})
    )


@cache
def _encoder(model: str) -> Any:
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError as error:
        raise InputError('A pretrained model needs the text extra: in a checkout, `pip install ".[text]"`.') from error
    try:
        return SentenceTransformer(model)
    except (OSError, ValueError) as error:
        raise DownloadError(
            f"The model {model!r} can't be fetched from Hugging Face or read from a folder: {error}"
        ) from error
