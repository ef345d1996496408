"""Downloads MovieLens-1M and its graph from where they are published."""

import os
from pathlib import Path

from unbubble import folders
from unbubble.download import fetch
from unbubble.errors import DownloadError
from unbubble.ingest.files import Bundle
from unbubble.ingest.report import LoadReport

RATINGS_URL = "https://files.grouplens.org/datasets/movielens"
RATINGS = {"ml-1m.zip": "md5:c4d9eecfca2ab87c1945afe126590906"}
GRAPH_URL = (
    "https://raw.githubusercontent.com/ivy753116/knowledge_graph_attention_network/"
    "f2725e222fa7cd0e7f39bd7df93d83cfb793401f/Data/ml1m/raw_data"
)
GRAPH = {
    "i2kg_map.tsv": "b7ae707e6f34dc7ed25a9a6bce50748190255af1e4fb57a1c38a53a5c8f3aa62",
    "kg/e_map.dat": "4ffc38242b66a25e45bf9f88c18b98c5054c20681e64d6625efceff044963eb4",
    "kg/r_map.dat": "14d5c47a0de519bb33960704a4f273889c0fd922dc75cf99893b35d79a84c970",
    "kg/test.dat": "02b415ada60b2bddd295380039e0d507d27f5edd8a57c4dff03d301b8570b674",
    "kg/train.dat": "810b69c045d816eebea0ed47d45ca1b7f25c9c29dd463970fa9031e984f92a5e",
    "kg/valid.dat": "8dd8c2196bf43812f463b88a0283f23012e734bca1577228c9cc7d5fda2b266a",
}
RATINGS_REMEDY = "Get ml-1m.zip another way, such as with a browser, and run `unbubble load-kg ml-1m.zip`."
GRAPH_REMEDY = "Try again later, or name a copy of the DBpedia graph with --kg. `--kg none` goes without."


def download_ratings() -> Path:
    return fetch(os.environ.get("UNBUBBLE_DATA_MIRROR", RATINGS_URL), RATINGS, folders.cache(), RATINGS_REMEDY)[0]


def download_graph() -> Path:
    folder = folders.cache() / "ml-1m-kg"
    fetch(os.environ.get("UNBUBBLE_DATA_MIRROR", GRAPH_URL), GRAPH, folder, GRAPH_REMEDY)
    return folder


def graph_if_available(report: LoadReport) -> Bundle | None:
    """The ratings are still worth loading where the graph can't be had."""
    try:
        return Bundle(download_graph())
    except DownloadError as error:
        report.notes.append(str(error))
        return None
