"""Times `train` with all that the processor has and with only AVX2, alone and beside one busy process.

    python benchmarks/training.py EXPORT... [--avx2-only]

Each EXPORT is a folder from `unbubble export`. Run nothing else meanwhile. On a processor with nothing newer than AVX2
the two ways are one, and --avx2-only saves the second.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from timing import AVX2_ONLY, command, report


@contextmanager
def busy_process() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("exports", type=Path, nargs="+")
    parser.add_argument("--avx2-only", action="store_true")
    options = parser.parse_args()
    ways = {"AVX2": AVX2_ONLY} if options.avx2_only else {"native": {}, "AVX2": AVX2_ONLY}
    with tempfile.TemporaryDirectory() as home:
        for way, variables in ways.items():
            os.environ.update(variables, UNBUBBLE_HOME=home)
            for export in options.exports:
                alone = report(f"{export.name}, {way}", command("train", "--from", export))
                with busy_process():
                    shared = command("train", "--from", export)
                report(f"{export.name}, {way}, shared", shared | {"ratio": shared["seconds"] / alone["seconds"]})


if __name__ == "__main__":
    main()
