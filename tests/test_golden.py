"""The model that 0.3.0 trained on the sample still ranks as it did. Which path makes the best reason has changed."""

import json

import pytest
from conftest import SAMPLE_MODEL

from unbubble import Unbubble

STEERING = [
    {},
    {"diversity": 0},
    {"diversity": 1},
    {"diversity": 0.2, "k": 13},
    {"k": 4, "page": 3},
    {"genres": ["Comedy"]},
    {"genres": ["Horror", "War"], "not_genres": ["Sci-Fi"]},
    {"more": ["Romance"], "deny": ["3", "40"]},
    {"less_usual": True},
    {"allow": [str(item) for item in range(1, 13)]},
    {"repeats": True},
    {"at": "2010-01-01"},
]
GUESTS = [{"liked": ["9"]}, {"liked": ["1", "40", "77"], "disliked": ["10"]}, {"liked": [], "disliked": ["9"]}]


def answers(app):
    def entries(listed):
        return [[e.item, e.score] for e in listed]

    requests = [{"user": 7 * n + 1, **STEERING[n % len(STEERING)]} for n in range(3 * len(STEERING))] + GUESTS
    lists = [app.recommend(**request) for request in requests]
    whys = [
        app.explain(user, item) for user, item in ((42, lists[0].items[0].item), (1, lists[0].items[1].item), (5, 60))
    ]
    return {
        "lists": [[listed.note, entries(listed.items)] for listed in lists],
        "explanations": [[why.verdict, [[moved.item, moved.factor] for moved in why.influences]] for why in whys],
        "ways out": entries(app.bubble(42).ways_out),
    }


def roughly(answer):
    if isinstance(answer, list):
        return [roughly(part) for part in answer]
    return pytest.approx(answer, rel=2e-3) if isinstance(answer, float) else answer


def test_lists_and_explanations_are_those_of_the_release(app):
    golden = json.loads(SAMPLE_MODEL.with_name("golden.json").read_text(encoding="utf-8"))
    with Unbubble("sample", settings={"main_genre_price": 0}) as with_no_lasting_tastes:
        found = answers(with_no_lasting_tastes)
    for kind, given in found.items():
        for number, (answer, expected) in enumerate(zip(given, golden[kind], strict=True)):
            assert answer == roughly(expected), (kind, number)
