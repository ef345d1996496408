"""What the page shows of an item: its title, its genres, and a picture where the owner allows its host."""

import re
from collections.abc import Collection, Sequence
from typing import Any

from unbubble.errors import InputError
from unbubble.graph.source import Catalogue
from unbubble.recommender.results import Item

PICTURE = re.compile("image|img|picture|photo|thumb|poster|cover", re.IGNORECASE)


def origins(hosts: Collection[str]) -> list[str]:
    """A bare host stands for its HTTPS origin."""
    for host in hosts:
        if not re.fullmatch(r"(https?://)?[a-zA-Z0-9.-]+(:\d+)?/?", host):
            raise InputError(f"{host!r} can't be a host of pictures. Name one, as in images.example.com.")
    return [(host if "://" in host else f"https://{host}").lower().removesuffix("/") for host in hosts]


def cards(catalogue: Catalogue, ids: Sequence[str], allowed: Collection[str]) -> list[dict[str, Any]]:
    """An unknown id is left out."""
    rows = [catalogue.rows[item] for item in ids if item in catalogue.rows]
    return [Item.of(row, catalogue).to_dict() | {"picture": _picture(catalogue, row, allowed)} for row in rows]


def _picture(catalogue: Catalogue, row: int, allowed: Collection[str]) -> str | None:
    for name, value in catalogue.values.of(row).items():
        if PICTURE.search(name) and str(value).lower().startswith(tuple(f"{origin}/" for origin in allowed)):
            return str(value)
    return None
