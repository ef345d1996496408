"""Arrays kept on disk only to save time. A file that is missing or damaged is simply made again."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

from unbubble.folders import write_atomically


def save_arrays(path: Path, fields: Mapping[str, object], about: dict[str, str]) -> None:
    """Those of `fields` that are arrays."""
    arrays = {name: np.ascontiguousarray(value) for name, value in fields.items() if isinstance(value, np.ndarray)}
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, safetensors.numpy.save(arrays, about))


def load_arrays(path: Path) -> tuple[dict[str, np.ndarray], dict[str, str]]:
    """Both are empty if there is no whole file."""
    try:
        with safetensors.safe_open(path, "numpy") as file:
            return {name: file.get_tensor(name) for name in file.keys()}, file.metadata()  # noqa: SIM118
    except (FileNotFoundError, safetensors.SafetensorError):
        return {}, {}
