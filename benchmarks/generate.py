"""Writes a made-up data set: skewed, with hub entities and one enormous user. By default it is ten times ML-1M.

python benchmarks/generate.py DIR [--users 60000] [--items 40000] [--events 10000000]
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

GENRES, ITEMS_A_NICHE = 18, 100


def generate(folder: Path, users: int = 60_000, items: int = 40_000, events: int = 10**7) -> tuple[Path, Path]:
    """Users drift among niches of 100 items, which share people. Returns the events' file and the catalogue's."""
    random = np.random.default_rng(0)
    giant = events // 200
    niches, niche = items // ITEMS_A_NICHE, np.arange(items) // ITEMS_A_NICHE

    def skewed(count: int, size: int, power: float) -> np.ndarray:
        chance = 1 / (np.arange(count) + 2.0) ** power
        return random.choice(count, size, p=chance / chance.sum())

    def cells(prefix: str, *columns: np.ndarray) -> list[str]:
        return ["|".join(f"{prefix} {value}" for value in row) for row in zip(*columns, strict=True)]

    def people(per_niche: int) -> np.ndarray:
        return niche * per_niche + skewed(per_niche, items, 0.7)

    words = np.array(list(map("".join, random.choice(list("bdfgklmnprstvaeiou"), (items // 2, 6)).tolist())))
    catalogue = {
        "movie_id": range(items),
        "title": [f"{a} {b} {n}".title() for n, (a, b) in enumerate(random.choice(words, (items, 2)))],
        "genres": cells("Genre", niche % GENRES, skewed(GENRES, items, 1)),
        "director": cells("Director", people(40)),
        "cast": cells("Actor", *(people(120) for _ in range(4))),
        "themes": cells("Theme", *(skewed(items // 4, items, 1.1) for _ in range(8))),
    }
    activity = random.lognormal(0, 1, users - 1)
    lengths = np.append(giant, 20 + random.multinomial(events - giant - 20 * (users - 1), activity / activity.sum()))
    user = np.arange(users).repeat(lengths)
    run = np.cumsum((random.random(events) < 0.15) | (np.diff(user, prepend=-1) != 0)) - 1
    own = skewed(niches, 4 * users, 0.7).reshape(users, 4)[user, random.integers(4, size=run[-1] + 1)[run]]
    visited = np.where((random.random(run[-1] + 1) < 0.5)[run], own, skewed(niches, run[-1] + 1, 0.7)[run])
    pauses = np.where(random.random(events) < 0.03, random.exponential(8e5, events), 60).astype(np.int64).cumsum()
    log = {
        "user_id": user,
        "movie_id": visited * ITEMS_A_NICHE + skewed(ITEMS_A_NICHE, events, 1),
        "rating": random.choice([1, 2, 3, 4, 5], events, p=[0.06, 0.11, 0.26, 0.35, 0.22]),
        "timestamp": 10**9
        + random.integers(3 * 10**7, size=users)[user]
        + (pauses - pauses[lengths.cumsum() - lengths][user]) // np.where(user, 1, 30),
    }
    folder.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(log).to_csv(folder / "events.csv", index=False)
    pd.DataFrame(catalogue).to_csv(folder / "items.csv", index=False)
    return folder / "events.csv", folder / "items.csv"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    for size in ("users", "items", "events"):
        parser.add_argument(f"--{size}", type=int, default=argparse.SUPPRESS)
    generate(**vars(parser.parse_args()))
