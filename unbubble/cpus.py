"""Shares a laptop or a container with other work: no more threads than the process has CPUs, and none that spin."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

_limiting = threading.Lock()


@cache
def usable_cpus() -> int:
    """The fewer of the CPUs that the process may run on and of those that its container's quota pays for."""
    from joblib import cpu_count  # slow to import, and a single list never asks

    return cpu_count()


def let_idle_threads_sleep() -> None:
    """OpenMP's threads otherwise spin while they wait for one that was descheduled, and take the CPU that it needs.

    OpenBLAS's spin between lists, on a core that Neo4j needs. Each reads this once, when torch or numpy is imported.
    """
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")  # 2 to this power of cycles


@cache
def fit_thread_pools() -> None:
    """Before heavy work. The libraries count the machine's CPUs, and overlook a container's quota."""
    cpus = usable_cpus()
    if cpus >= (os.cpu_count() or 1):
        return
    import pyarrow
    from threadpoolctl import ThreadpoolController

    os.environ.setdefault("OMP_NUM_THREADS", str(cpus))  # for the libraries that are still to be imported
    pyarrow.set_cpu_count(min(cpus, pyarrow.cpu_count()))
    for pool in ThreadpoolController().lib_controllers:
        pool.set_num_threads(min(cpus, pool.num_threads))
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(min(cpus, torch.get_num_threads()))


def use_one_thread() -> None:
    """From now on, in a process that shares the cores with others like it."""
    from threadpoolctl import threadpool_limits

    threadpool_limits(1)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)


@contextmanager
def small_products() -> Iterator[None]:
    """One user's matrices are too small to share out, and BLAS's threads would take the cores that Neo4j needs.

    The limit is the whole process's, so only one thread at a time sets it and lifts it.
    """
    with ExitStack() as stack:
        if _limiting.acquire(blocking=False):
            stack.callback(_limiting.release)
            stack.enter_context(_blas().limit(limits=1))
        yield


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
