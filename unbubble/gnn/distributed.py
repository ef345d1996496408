"""Several processes under torchrun. The first leads: it alone reads the data and writes the result.

It sends each worker a job with its own share of the events, so they need no database and no shared disk.
"""

__lazy_modules__ = ["torch"]

import os
from collections.abc import Callable
from contextvars import ContextVar
from datetime import timedelta

import torch
from torch import distributed

from unbubble.gnn.devices import usable_cards, usable_device
from unbubble.progress import log

Job = Callable[[], object]
TIMEOUT = timedelta(hours=12)  # the workers wait while the leader exports and tunes
_size = ContextVar("size", default=1)


def size() -> int:
    """1 unless `lead_or_follow` is running: a caller's own process group is none of ours."""
    return _size.get()


def rank() -> int:
    return distributed.get_rank() if size() > 1 else 0


def lead_or_follow(work: Callable[[], None]) -> None:
    """If any process fails, torchrun ends the rest."""
    distributed.init_process_group(backend(), timeout=TIMEOUT)
    _size.set(distributed.get_world_size())
    if rank() == 0:
        work()
        for worker in range(1, size()):
            _send(None, worker)
    else:
        log.setLevel("WARNING")
        while job := _received():
            job()
    distributed.barrier()
    distributed.destroy_process_group()


def backend() -> str:
    """NCCL refuses two processes on one card. Gloo passes their gradients through the host."""
    return "cpu:gloo,cuda:nccl" if len(usable_cards()) >= int(os.environ.get("LOCAL_WORLD_SIZE", 1)) else "gloo"


def run_on_workers(job_of: Callable[[int], Job]) -> None:
    """Have every other process run its own job: a module's function, with its arguments. One is held at a time."""
    for worker in range(1, size()):
        _send(job_of(worker), worker)


def gathered[T](own: T) -> list[T]:
    """For the leader, every process's value in the order of their ranks. For a worker, nothing."""
    if size() == 1:
        return [own]
    everyone = [own] * size() if rank() == 0 else None
    distributed.gather_object(own, everyone)
    return everyone or []


def own_device(requested: str | None) -> str:
    """Each process on a machine takes its own card, or a share of one where there are too few."""
    device = usable_device(requested)
    if device == "cpu" or requested not in (None, "cuda") or size() == 1:
        return device
    cards = usable_cards()
    card = cards[int(os.environ["LOCAL_RANK"]) % len(cards)]
    torch.cuda.set_device(card)
    return f"cuda:{card}"


def _send(job: Job | None, worker: int) -> None:
    distributed.send_object_list([job], worker, device=torch.device("cpu"))


def _received() -> Job | None:
    box: list[Job | None] = [None]
    distributed.recv_object_list(box, 0, device=torch.device("cpu"))
    return box[0]
