"""The versions of a dataset's model. The manifest names the one in service, and `versions/` keeps the last few.

Nothing here needs torch.
"""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic import Field

from unbubble.errors import NotFoundError
from unbubble.folders import MODEL_MANIFEST, write_atomically
from unbubble.graph.schema import Frozen

KEPT = 5
"""And the one in service, however old."""
REFUSED = "Not put in service"
"""How the check of such a model begins. Only the latest is kept, so that a run of them pushes no good one out."""
DIGITS = 10  # of the weights' checksum


class Provenance(Frozen):
    """Where a model came from. Those of format 3 and before have none of this."""

    trained: datetime = Field(default_factory=lambda: datetime.now(UTC))
    events: int | None = None
    cut: int | None = None
    """The time of the latest event that it was trained on."""
    ndcg: float | None = None
    """At 10, of the default list on the moments that taught its ranker."""
    warm_starts: int = 0
    """In a row."""
    check: str = ""
    """How it did beside the model that was in service."""


class Version(Provenance):
    version: str
    in_service: bool


def weights_file(folder: Path, checksum: str) -> Path:
    return folder / f"weights-{checksum[:16]}.safetensors"


def lock(folder: Path) -> FileLock:
    return FileLock(folder / "lock")


def add(folder: Path, manifest: dict[str, Any], weights: bytes, in_service: bool) -> None:
    """The new weights go beside the old, and replacing the manifest switches to them."""
    (folder / "versions").mkdir(parents=True, exist_ok=True)
    with lock(folder):
        _keep_the_serving(folder)
        write_atomically(weights_file(folder, manifest["sha256"]), weights)
        write_atomically(_file(folder, manifest["sha256"]), content := json.dumps(manifest).encode())
        if in_service:
            write_atomically(folder / MODEL_MANIFEST, content)
        found = _versions(folder)
        earlier = [version for version in found if not version.check.startswith(REFUSED)][:KEPT]
        kept = {version.version for version in (*earlier, *found[:1], *(v for v in found if v.in_service))}
        for path in (*folder.glob("versions/*.json"), *folder.glob("weights-*")):
            if path.name.removeprefix("weights-")[:DIGITS] not in kept:
                path.unlink()


def versions(folder: Path) -> list[Version]:
    """The newest first."""
    if not folder.exists():
        return []
    with lock(folder):
        return _versions(folder)


def use(folder: Path, version: str) -> None:
    known = [one.version for one in versions(folder)]
    if version not in known:
        raise NotFoundError(f"There is no model {version!r}. Those kept are: {', '.join(known) or 'none'}.")
    with lock(folder):
        _keep_the_serving(folder)
        write_atomically(folder / MODEL_MANIFEST, _file(folder, version).read_bytes())


def serving_files(folder: Path) -> tuple[dict[str, Any], bytes]:
    """The manifest and the weights."""
    with lock(folder):
        manifest = json.loads((folder / MODEL_MANIFEST).read_bytes())
        return manifest, weights_file(folder, manifest["sha256"]).read_bytes()


def provenance_of(manifest: dict[str, Any], path: Path) -> Provenance:
    return Provenance.model_validate(manifest.get("provenance") or {"trained": path.stat().st_mtime})


def _file(folder: Path, checksum: str) -> Path:
    return folder / "versions" / f"{checksum[:DIGITS]}.json"


def _read(path: Path) -> tuple[dict[str, Any], Provenance] | None:
    try:
        manifest = json.loads(path.read_bytes())
        return (manifest, provenance_of(manifest, path)) if manifest["sha256"] else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _keep_the_serving(folder: Path) -> None:
    """An earlier format, or a model that was copied here, has no entry in `versions/`."""
    if (serving := _read(folder / MODEL_MANIFEST)) and not (path := _file(folder, serving[0]["sha256"])).exists():
        path.parent.mkdir(exist_ok=True)
        write_atomically(path, json.dumps(serving[0] | {"provenance": serving[1].model_dump(mode="json")}).encode())


def _versions(folder: Path) -> list[Version]:
    serving = _read(folder / MODEL_MANIFEST)
    found = {
        manifest["sha256"]: provenance
        for manifest, provenance in filter(None, [serving, *map(_read, folder.glob("versions/*.json"))])
    }
    described = (
        Version(version=checksum[:DIGITS], in_service=bool(serving and checksum == serving[0]["sha256"]), **dict(about))
        for checksum, about in found.items()
    )
    return sorted(described, key=lambda version: version.trained, reverse=True)
