"""Resolves Neo4j's jars with jgo and writes their paths and checksums to `unbubble/cypher/server/jars.json`.

Run it to change Neo4j's version, and change the image in `docker-compose.yml` to match.
"""

import hashlib
import json
import tempfile
from pathlib import Path

import jgo

SERVER, BROWSER = "5.26.30", "5.24.0"
MANIFEST = Path(__file__).parent.parent / "unbubble" / "cypher" / "server" / "jars.json"
REPOSITORY = Path.home() / ".m2" / "repository"  # where jgo keeps what it resolves, in Maven's layout


def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        endpoint = f"org.neo4j:neo4j:{SERVER}+org.neo4j.client:neo4j-browser:{BROWSER}"
        needed = {jar.name: digest(jar) for jar in jgo.build(endpoint, cache_dir=Path(scratch)).all_jars}
    found = (jar for jar in sorted(REPOSITORY.rglob("*.jar")) if jar.name in needed and digest(jar) == needed[jar.name])
    jars = {jar.relative_to(REPOSITORY).as_posix(): needed[jar.name] for jar in found}
    if len(jars) != len(needed):
        raise SystemExit(f"Found {len(jars)} of the {len(needed)} jars in {REPOSITORY}.")
    MANIFEST.write_text(json.dumps({"version": SERVER, "jars": jars}, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
