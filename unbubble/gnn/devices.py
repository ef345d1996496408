"""Where training runs, in what precision, and how it is made repeatable."""

__lazy_modules__ = ["torch"]

import ctypes
import os
import platform
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch

from unbubble.errors import InputError
from unbubble.progress import log

LARGE_ON_A_CPU = 12_000  # items
LARGE_ON_A_GPU = 200_000
VAST_ON_A_CPU = 150_000  # nodes
ISA_WITH_BFLOAT16 = r"DEFAULT|ALL|BF16|FP16|AMX|AVX10"
"""Among the ceilings that oneDNN can be given. It would run AVX512_CORE by emulation."""
M_TRIM_THRESHOLD = -1  # glibc's option numbers
M_MMAP_THRESHOLD = -3
USUAL_MMAP_THRESHOLD = 2**25  # bytes


def usable_device(device: str | None) -> str:
    """By default a card that this torch can run on, and otherwise the CPU."""
    if device == "cpu":
        return device
    cards = [f"cuda:{card}" for card in range(torch.cuda.device_count())] if torch.cuda.is_available() else []
    choices = ["cuda", *cards, "cpu"] if cards else ["cpu"]
    if device is not None and device not in choices:
        raise InputError(f"There is no device {device!r} here. Choose from: {', '.join(choices)}.")
    if not cards:
        return "cpu"
    if device and device != "cuda":
        if fault := card_fault(cards.index(device)):
            raise InputError(fault)
        return device
    if usable := usable_cards():
        return "cuda" if len(usable) == len(cards) else f"cuda:{usable[0]}"
    if device:
        raise InputError(card_fault(0))
    _warn_once(f"{card_fault(0)} Until then, the CPU is used.")
    return "cpu"


def usable_cards() -> list[int]:
    cards = range(torch.cuda.device_count() if torch.cuda.is_available() else 0)
    return [card for card in cards if not card_fault(card)]


def card_fault(card: int) -> str | None:
    """Why the installed torch has no kernels for a card, if it has none."""
    major, minor = torch.cuda.get_device_capability(card)
    builds = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    # A binary runs within its own generation, and PTX on every later one. ROCm lists neither.
    if not builds or any(
        (int(generation), int(revision)) <= (major, minor) and (kind == "compute" or int(generation) == major)
        for kind, generation, revision in builds
    ):
        return None
    return (
        f"torch {torch.__version__} has no kernels for the {torch.cuda.get_device_name(card)}, of compute capability "
        f"{major}.{minor}. Install a build of torch for that card, as pytorch.org describes."
    )


@cache
def _warn_once(message: str) -> None:
    log.warning(message)


def is_large(items: int, device: str) -> bool:
    """Whether a step should sample the catalogue and the graph, not cover them."""
    return items > (LARGE_ON_A_CPU if device == "cpu" else LARGE_ON_A_GPU)


def is_vast(items: int, entities: int, device: str) -> bool:
    """Whether a step should also update only the nodes that it read."""
    return device == "cpu" and is_large(items, device) and items + entities > VAST_ON_A_CPU


def fast_bfloat16(device: str) -> bool:
    """Whether torch will use instructions made for it. Emulated, it is many times slower than float32."""
    if device != "cpu":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    ceiling = (os.environ.get("ONEDNN_MAX_CPU_ISA") or os.environ.get("DNNL_MAX_CPU_ISA") or "DEFAULT").upper()
    return bool(
        torch.cpu._is_avx512_bf16_supported()
        and torch.backends.cpu.get_cpu_capability() == "AVX512"
        and torch.backends.mkldnn.is_available()
        and torch.backends.mkldnn.enabled
        and re.search(ISA_WITH_BFLOAT16, ceiling)
    )


@contextmanager
def reproducibly(seed: int, device: str) -> Iterator[None]:
    """Leaves the caller's random state and determinism as they were."""
    was_deterministic = torch.are_deterministic_algorithms_enabled()
    on_gpu = device != "cpu"
    if on_gpu:
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.use_deterministic_algorithms(True, warn_only=True)
    try:
        with torch.random.fork_rng(devices=[device] if on_gpu else []):
            torch.manual_seed(seed)
            yield
    finally:
        if on_gpu:
            torch.use_deterministic_algorithms(was_deterministic)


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
