"""What the benchmarks share: timing a command or a call, and running the service."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

Figures = dict[str, float]
PROGRAM = [sys.executable, "-m", "unbubble"]
AVX2_ONLY = {"ONEDNN_MAX_CPU_ISA": "AVX2", "ATEN_CPU_CAPABILITY": "avx2"}
PEAK = """
import os, subprocess, sys
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
sys.exit(bool(status))
"""


def command(*arguments: object) -> Figures:
    """Wall time, CPU time and peak memory, without the server's. A small process starts it, as a child's peak begins
    at its parent's."""
    began = time.perf_counter()
    cpu, peak = map(
        float, subprocess.check_output([sys.executable, "-S", "-c", PEAK, *PROGRAM, *map(str, arguments)]).split()
    )
    return {"seconds": time.perf_counter() - began, "cpu_seconds": cpu, "gb": peak / 1e9}


def calls[T](work: Callable[[T], object], inputs: Iterable[T]) -> Figures:
    """The first quarter only warms up."""
    times = []
    for given in inputs:
        began = time.perf_counter()
        work(given)
        times.append(1000 * (time.perf_counter() - began))
    return latencies(times[len(times) // 4 :])


def latencies(milliseconds: list[float]) -> Figures:
    percentiles = statistics.quantiles(milliseconds, n=100, method="inclusive")
    return {"median_ms": percentiles[49], "p99_ms": percentiles[98]}


@contextmanager
def service(*options: str) -> Iterator[tuple[int, int]]:
    """Its port and process id."""
    environment = {name: value for name, value in os.environ.items() if name != "UNBUBBLE_TOKEN"}
    with subprocess.Popen(
        [*PROGRAM, "serve", "--port", "0", "--request-log", "none", *options],
        stdout=subprocess.PIPE,
        text=True,
        env=environment,
    ) as process:
        try:
            assert process.stdout
            yield int(process.stdout.readline().strip("/\n").rpartition(":")[2]), process.pid
        finally:
            process.terminate()


def report(name: str, figures: Figures) -> Figures:
    print(f"{name:<36}", "  ".join(f"{key} {value:.2f}" for key, value in figures.items()), flush=True)
    return figures
