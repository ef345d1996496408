"""Fetches Neo4j from the Maven artifacts that its makers publish. It is GPL-3.0, so it is never bundled."""

import json
import os
import shutil
from importlib import resources
from pathlib import Path

from filelock import FileLock
lazy from jgo.constants import MAVEN_CENTRAL_URL

from unbubble import folders
from unbubble.progress import log
lazy from unbubble.download import fetch

_MANIFEST = json.loads((resources.files(__package__) / "jars.json").read_bytes())
VERSION: str = _MANIFEST["version"]
BROWSER = "neo4j-browser"
REMEDY = "Check the network, set UNBUBBLE_MAVEN_MIRROR to a Maven mirror, or set NEO4J_URI to use a server of your own."


def folder() -> Path:
    return folders.cache() / f"neo4j-{VERSION}"


def downloaded() -> bool:
    return all((folder() / jar).exists() for jar in _MANIFEST["jars"])


def classpath() -> str:
    """Every jar is checked against its pinned checksum, and fetched if it is missing or damaged."""
    if not downloaded():
        log.info("Downloading Neo4j %s into %s", VERSION, folder())
    jars = fetch(os.environ.get("UNBUBBLE_MAVEN_MIRROR", MAVEN_CENTRAL_URL), _MANIFEST["jars"], folder(), REMEDY)
    return os.pathsep.join(str(_unpacked(jar) if jar.name.startswith(BROWSER) else jar) for jar in jars)


def _unpacked(jar: Path) -> Path:
    """Neo4j's web server can't serve from inside a jar whose path has a letter such as é, but can from a folder."""
    unpacked = jar.with_suffix("")
    with FileLock(jar.with_suffix(".lock")):
        if not unpacked.exists():
            draft = jar.with_suffix(".part")
            shutil.unpack_archive(jar, draft, "zip")
            draft.rename(unpacked)
    return unpacked
