"""Fetches Neo4j from the Maven artifacts that its makers publish. It is GPL-3.0, so it is never bundled."""

import json
import os
from importlib import resources
from pathlib import Path

from unbubble import folders
from unbubble.progress import log

_MANIFEST = json.loads((resources.files(__package__) / "jars.json").read_bytes())
VERSION: str = _MANIFEST["version"]
REMEDY = "Check the network, set UNBUBBLE_MAVEN_MIRROR to a Maven mirror, or set NEO4J_URI to use a server of your own."


def folder() -> Path:
    return folders.cache() / f"neo4j-{VERSION}"


def downloaded() -> bool:
    return all((folder() / jar).exists() for jar in _MANIFEST["jars"])


def classpath() -> str:
    """Every jar is checked against its pinned checksum, and fetched if it is missing or damaged."""
    from jgo.constants import MAVEN_CENTRAL_URL  # slow to import, and only a start needs them

    from unbubble.download import fetch

    if not downloaded():
        log.info("Downloading Neo4j %s into %s", VERSION, folder())
    jars = fetch(os.environ.get("UNBUBBLE_MAVEN_MIRROR", MAVEN_CENTRAL_URL), _MANIFEST["jars"], folder(), REMEDY)
    return os.pathsep.join(map(str, jars))
