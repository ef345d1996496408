"""Checksummed downloads into the cache."""

import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pooch
import requests

from unbubble.errors import DownloadError
from unbubble.progress import track

AT_ONCE = 8  # files
PAUSES = (1, 2, 4, 8, 15)  # seconds
LONGEST_PAUSE = 60
BUSY = (408, 425, 429, 500, 502, 503, 504)


def fetch(base_url: str, checksums: Mapping[str, str], folder: Path, remedy: str) -> list[Path]:
    """Mirror the files named by `checksums` in `folder`. A cached file that fails its checksum is fetched again."""
    pooch.get_logger().setLevel("WARNING")

    def fetch_one(name: str) -> Path:
        url, target = f"{base_url.rstrip('/')}/{name}", folder / name
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            _retrieve(url, checksums[name], target)
        except requests.RequestException as error:
            raise DownloadError(f"Could not download {url} ({_cause(error)}). {remedy}") from error
        except ValueError as error:
            raise DownloadError(f"{url} does not match its checksum, so it was discarded. {remedy}") from error
        return target

    with ThreadPoolExecutor(AT_ONCE) as pool:
        return list(track(pool.map(fetch_one, checksums), len(checksums), "Downloading"))


def _retrieve(url: str, checksum: str, target: Path) -> None:
    for attempt in range(len(PAUSES) + 1):
        try:
            pooch.retrieve(url, checksum, target.name, target.parent, downloader=pooch.HTTPDownloader(timeout=30))
        except requests.RequestException as error:
            if attempt >= _retries(error):
                raise
            asked = "" if error.response is None else error.response.headers.get("Retry-After", "")
            time.sleep(min(int(asked), LONGEST_PAUSE) if asked.isdigit() else PAUSES[attempt])
        else:
            return


def _retries(error: requests.RequestException) -> int:
    """A busy server is waited for. A machine with no network should hear so at once."""
    if error.response is not None:
        return len(PAUSES) if error.response.status_code in BUSY else 0
    return 0 if isinstance(error, requests.exceptions.SSLError) else 1


def _cause(error: requests.RequestException) -> str:
    if error.response is not None:
        return f"the server answered {error.response.status_code} {error.response.reason}"
    if isinstance(error, requests.exceptions.SSLError):
        return "its certificate has lapsed or is not trusted"
    return "no answer in time" if isinstance(error, requests.Timeout) else "the connection failed"
