"""Reads ids, names and numbers from a sheet's text."""

import html
import html.entities
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from unbubble.defaults import MAX_ID
from unbubble.errors import LeadingZerosError
from unbubble.ingest.report import LoadReport
from unbubble.ingest.sheets import Sheet

YES_OR_NO = {"true": "1", "yes": "1", "y": "1", "like": "1", "false": "0", "no": "0", "n": "0", "dislike": "0"}
MISSING = ("", "n/a", "#n/a", "nan", "null", "none", "nat", "\\n", "-", "?", "<na>")
ROUNDED = r"[-+]?\d([.,]\d+[eE]\+?|[eE]\+)\d\d"
"""A long number as a spreadsheet shortens it, such as 1.2E+11."""
CURRENCY = "[$€£¥₹ \xa0\u202f'\u2019]|USD|EUR|GBP|CHF|CAD|AUD|JPY"
"""Signs of money, and the separators of thousands that are never decimal ones."""
BLANKS = "[\x00-\x20\x7f-\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]+"
"""Spaces and control characters. With `\\s` in it, pandas would use Python's slower engine."""
HTML_ESCAPE = r"&(?:amp;)*(#\d{1,7};|#[xX][0-9a-fA-F]{1,6};|[A-Za-z]\w{1,8};)"


def read_ids(sheet: Sheet, column: str, report: LoadReport) -> "pd.Series[str]":
    """Ids stay text. Only the `.0` that a spreadsheet or pandas puts after a whole number is taken off."""
    ids = sheet.frame[column]
    distinct = ids.drop_duplicates()
    rounded = distinct.str.fullmatch(rf"{ROUNDED}|-?\d{{16,}}[.,]0")
    for wrong, complaint in (
        (rounded, "has been rounded. Export the column as text, not numbers."),
        (distinct.str.contains(r"[\r\n]"), "runs over several lines. Look for a quote that is not closed."),
        (distinct.str.len() > MAX_ID, f"is too long for an id: the limit is {MAX_ID} characters."),
    ):
        if wrong.any():
            raise sheet.fault(column, wrong, complaint)
    padded = distinct.str.fullmatch(r"-?\d+[.,]0{1,2}")
    if not padded.any():
        return ids
    if not (distinct.str.fullmatch(r"-?\d+[.,]\d+") & ~padded).any():
        report.notes.append(f"In {sheet.name}, ids such as {distinct[padded].iloc[0]} in {column} lost their decimals.")
        return ids.str.replace(r"^(-?\d+)[.,]0{1,2}$", r"\1", regex=True)
    if (twice := padded & distinct.str.replace(r"[.,]0+$", "", regex=True).isin(distinct)).any():
        raise sheet.fault(column, twice, "also appears without its decimals. If the two are one id, write it one way.")
    return ids


def is_among(ids: "pd.Series[str]", others: "pd.Series[str]") -> "pd.Series[bool]":
    """As `Series.isin`, which converts `others` one at a time, and takes many seconds for a million."""
    found = pc.is_in(*(pa.array(own.astype("str"), pa.large_string()) for own in (ids, others)))
    return pd.Series(found.to_numpy(zero_copy_only=False), ids.index)


def tidied(names: "pd.Series[str]") -> "pd.Series[str]":
    """On one line, with single plain spaces and no control characters."""
    return names.str.replace(BLANKS, " ", regex=True).str.strip()


def unescaped(cells: "pd.Series[str]") -> "pd.Series[str]":
    """`Mia&#39;s`, as a web page holds it, becomes `Mia's`. `R&D; Sales` stays."""

    def character(escape: re.Match[str]) -> str:
        is_real = escape[1].startswith("#") or escape[1] in html.entities.html5
        return html.unescape(f"&{escape[1]}") if is_real else escape[0].replace("&amp;", "&")

    plain = cells.reset_index(drop=True)
    escaped = plain.str.contains("&", regex=False)
    return plain.mask(escaped, plain[escaped].str.replace(HTML_ESCAPE, character, regex=True)).set_axis(cells.index)


def is_missing(cells: "pd.Series[str]") -> "pd.Series[bool]":
    return cells.str.lower().isin(MISSING)


def read_numbers(cells: "pd.Series[str]") -> "pd.Series[float]":
    """NaN where a cell is not one. A decimal comma is read as a point."""
    codes, distinct = pd.factorize(cells)
    text = pd.Series(distinct).str.normalize("NFKC").str.lower().replace(YES_OR_NO)
    text = text.str.replace("\N{MINUS SIGN}", "-").str.rstrip("% ")
    text = text.str.replace(r"^\((.*)\)$|^(.*)-$", r"-\1\2", regex=True).str.replace(",", ".")
    numbers = pd.to_numeric(text, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    return pd.Series(np.where(np.isfinite(numbers), numbers, np.nan)[codes], cells.index)


def read_amounts(cells: "pd.Series[str]") -> "pd.Series[float]":
    """As `read_numbers`, with any currency sign and thousands separators: `$1,299.00` and `1.299,00 €`."""
    codes, distinct = pd.factorize(cells)
    text = pd.Series(distinct, dtype="str").str.replace(CURRENCY, "", regex=True)
    decimal_comma = text.str.fullmatch(r".*,(\d{1,2}|\d{4,})\D?|-?0,\d+|.*\.\d{3}[.,]\d+") & ~text.str.contains(
        r",.*\."
    )
    decimal_point = text.str.fullmatch(r".*\.(\d{1,2}|\d{4,})\D?|-?0\.\d+|.*,\d{3}[.,]\d+") & ~text.str.contains(
        r"\..*,"
    )
    has_decimal_comma = decimal_comma | (~decimal_point & (decimal_comma.sum() > decimal_point.sum()))
    text = text.str.replace(".", "").where(has_decimal_comma, text.str.replace(",", ""))
    return pd.Series(read_numbers(text).to_numpy()[codes], cells.index)


def check_leading_zeros(ids: "pd.Series[str]", known: "pd.Series[str]", role: str, where: str) -> None:
    """Refuses an unknown id that is a known one but for its zeros, such as `7` for `007`."""
    ids = ids.drop_duplicates()
    new = ids[~is_among(ids, known) & ids.str.isdigit()]
    absent = known[~is_among(known, ids)]
    twins = absent[absent.str.lstrip("0").isin(new.str.lstrip("0"))]
    if len(twins):
        twin = twins.iloc[0]
        given = new[new.str.lstrip("0") == twin.lstrip("0")].iloc[0]
        raise LeadingZerosError(role, given, twin, where)
