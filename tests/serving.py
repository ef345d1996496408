"""A real service in its own process, for the tests."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager

import httpx


@contextmanager
def served(dataset, *options, **environment):
    command = [sys.executable, "-m", "unbubble", "serve", "--port", "0", "--dataset", dataset, *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | environment) as process:
        try:
            address = process.stdout.readline().strip()
            assert address.startswith("http://127.0.0.1:")
            with httpx.Client(base_url=address, timeout=120, trust_env=False) as client:
                client.process, client.address = process, address
                yield client
        finally:
            process.kill()


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)
