"""Where state and downloads live, and how files there are replaced."""

import glob
import hashlib
import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import platformdirs

MODEL_MANIFEST = "manifest.json"


def home() -> Path:
    """All state: the local server's data, and models."""
    return Path(os.environ.get("UNBUBBLE_HOME") or platformdirs.user_data_dir("unbubble")).expanduser().resolve()


def cache() -> Path:
    """Downloads, shared by every home."""
    return Path(os.environ.get("UNBUBBLE_CACHE") or platformdirs.user_cache_dir("unbubble")).expanduser().resolve()


def model_folder(state: Path, dataset: str) -> Path:
    """A name that is not plain gets a digest, so that no two share a folder even where letter case is ignored."""
    if re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,59}", dataset):
        return state / "models" / dataset
    plain = re.sub(r"[^a-z0-9]+", "-", dataset.lower())[:40]
    return state / "models" / f"{plain}+{hashlib.sha256(dataset.encode()).hexdigest()[:12]}"


def write_atomically(path: Path, content: bytes, private: bool = False) -> None:
    """A `private` file can be read only by its owner."""
    with replacing(path) as file:
        if private:
            Path(file.name).chmod(0o600)
        file.write(content)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is whole and on disk."""
    import psutil  # not needed by --help

    for left in path.parent.glob(f"{glob.escape(path.name)}.*.part"):  # by a process that was killed
        if (writer := left.suffixes[-2][1:].partition("-")[0]).isdigit() and not psutil.pid_exists(int(writer)):
            left.unlink(missing_ok=True)
    draft = path.with_name(f"{path.name}.{os.getpid()}-{threading.get_ident()}.part")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        if error.errno and not error.filename:
            error.filename = path
        raise
    finally:
        draft.unlink(missing_ok=True)
