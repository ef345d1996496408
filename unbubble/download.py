"""Checksummed downloads into the cache."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pooch
import requests

from unbubble.errors import DownloadError
from unbubble.progress import track


def fetch(base_url: str, checksums: Mapping[str, str], folder: Path, remedy: str) -> list[Path]:
    """Mirror the files named by `checksums` in `folder`. A cached file that fails its checksum is fetched again."""
    pooch.get_logger().setLevel("WARNING")

    def fetch_one(name: str) -> Path:
        url, target = f"{base_url.rstrip('/')}/{name}", folder / name
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            pooch.retrieve(
                url, checksums[name], target.name, target.parent, downloader=pooch.HTTPDownloader(timeout=30)
            )
        except requests.RequestException as error:
            raise DownloadError(f"Could not download {url} ({type(error).__name__}). {remedy}") from error
        except ValueError as error:
            raise DownloadError(f"{url} does not match its checksum, so it was discarded. {remedy}") from error
        return target

    with ThreadPoolExecutor(8) as pool:
        return list(track(pool.map(fetch_one, checksums), len(checksums), "Downloading"))
