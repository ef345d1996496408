"""Times the main job as a user runs it, in a fresh home with the server up. Run nothing else meanwhile.

    python benchmarks/main_job.py RATINGS KG --out DIR

DIR gets `timings.json` and every user's list: `default.jsonl`, and `plain.jsonl` with `--diversity 0`.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

SHELL_RUNS, WARM_UP, WARM_LISTS = 7, 200, 1000


def run(*arguments: object) -> dict[str, float]:
    """Wall time, CPU time and peak memory of one command. The server's own are not included."""
    began = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "unbubble", *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"unbubble {arguments[0]} failed")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {"seconds": time.perf_counter() - began, "cpu_seconds": usage.ru_utime + usage.ru_stime, "gb": peak / 1e9}


def median_run(*arguments: object) -> dict[str, float]:
    return sorted((run(*arguments) for _ in range(SHELL_RUNS)), key=lambda timing: timing["seconds"])[SHELL_RUNS // 2]


def warm_lists(k: int, count: int) -> dict[str, float]:
    """Through Cypher, for users spread over the dataset, after a warm-up on others."""
    from unbubble import Unbubble

    with Unbubble() as app:
        users = app.export().users["id"].sample(WARM_UP + count, replace=True, random_state=k)
        times = []
        for user in users:
            began = time.perf_counter()
            app.recommend(user, k)
            times.append(1000 * (time.perf_counter() - began))
    percentiles = statistics.quantiles(times[WARM_UP:], n=100)
    return {"median_ms": percentiles[49], "p99_ms": percentiles[98]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("ratings")
    parser.add_argument("kg", nargs="?")
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()
    options.out.mkdir(parents=True)
    os.environ["UNBUBBLE_HOME"] = str(options.out / "home")
    os.environ.pop("NEO4J_URI", None)
    load = ["load-kg", options.ratings, *(["--kg", options.kg] if options.kg else [])]
    try:
        timings = {
            "db start": run("db", "start"),
            "load-kg": run(*load),
            "load-kg, replacing it": run(*load),
            "train": run("train"),
            "--help": median_run("--help"),
            "recommend 42": median_run("recommend", 42),
            "recommend --all": run("recommend", "--all", "--out", options.out / "default.jsonl"),
            "--diversity 0": run("recommend", "--all", "--diversity", 0, "--out", options.out / "plain.jsonl"),
            "warm list of 10": warm_lists(10, WARM_LISTS),
            "warm list of 100": warm_lists(100, WARM_LISTS // 10),
        }
    finally:
        run("db", "stop")
    (options.out / "timings.json").write_text(json.dumps(timings, indent=1))
    for name, figures in timings.items():
        print(f"{name:<24}", "  ".join(f"{key} {value:.2f}" for key, value in figures.items()))


if __name__ == "__main__":
    main()
