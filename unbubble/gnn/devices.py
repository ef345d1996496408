"""Where training runs, in what precision, and how it is made repeatable."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from unbubble.errors import InputError

LARGE_ON_A_CPU, LARGE_ON_A_GPU = 12_000, 200_000  # items
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, USUAL_MMAP_THRESHOLD = -1, -3, 2**25  # glibc's


def usable_device(device: str | None) -> str:
    cards = [f"cuda:{n}" for n in range(torch.cuda.device_count())]
    choices = ["cuda", *cards, "cpu"] if torch.cuda.is_available() else ["cpu"]
    if device is not None and device not in choices:
        raise InputError(f"There is no device {device!r} here. Choose from: {', '.join(choices)}.")
    return device or choices[0]


def is_large(items: int, device: str) -> bool:
    """Whether a step should sample the catalogue and the graph, not cover them."""
    return items > (LARGE_ON_A_CPU if device == "cpu" else LARGE_ON_A_GPU)


def fast_bfloat16(device: str) -> bool:
    if device == "cpu":
        return torch.cpu._is_avx512_bf16_supported()
    return torch.cuda.is_bf16_supported(including_emulation=False)


@contextmanager
def reproducibly(seed: int, device: str) -> Iterator[None]:
    """Leaves the caller's random state and determinism as they were."""
    was, on_gpu = torch.are_deterministic_algorithms_enabled(), device != "cpu"
    if on_gpu:
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.use_deterministic_algorithms(True, warn_only=True)
    try:
        with torch.random.fork_rng(devices=[device] * on_gpu):
            torch.manual_seed(seed)
            yield
    finally:
        if on_gpu:
            torch.use_deterministic_algorithms(was)


@contextmanager
def keeping_memory() -> Iterator[None]:
    """glibc gives a step's tensors back to the system, and faulting them in again takes a quarter of the next step."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(M_MMAP_THRESHOLD, USUAL_MMAP_THRESHOLD)
    libc.mallopt(M_TRIM_THRESHOLD, 2**30)
    try:
        yield
    finally:
        libc.mallopt(M_TRIM_THRESHOLD, 2 * USUAL_MMAP_THRESHOLD)
        libc.malloc_trim(0)
