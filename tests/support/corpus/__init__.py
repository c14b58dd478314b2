"""Seeded layout mistakes and healthy textures, and how the findings do on them.

The thresholds of the search were chosen on the "tuning" set. The "held-out" set has other pictures,
fields, healthy kinds and seeds, and is only for judging.
"""

import numpy as np

from . import healthy, mistakes

_SEEDS = {"tuning": 0, "held-out": 3}
SETS = tuple(_SEEDS)


def _random(name, number, stream):
    return np.random.default_rng([_SEEDS[name], stream, number])


def mistake(name, number):
    kinds = list(mistakes.KINDS)
    return mistakes.make(kinds[number % len(kinds)], _random(name, number, 0), name == "held-out")


def healthy_case(name, number):
    kinds = list(healthy.HELD_OUT if name == "held-out" else healthy.TUNING)
    return healthy.make(kinds[number % len(kinds)], _random(name, number, 1), name == "held-out")


def warnings(records):
    """Those about layout."""
    return [each for each in records if each["severity"] == "warning" and "options" in each]


def outcome(case):
    """ "right", "wrong" or "missed"; or "second" if the note beside the warning is right."""
    records = case.open().records(notes=True)
    if not warnings(records):
        return "missed"
    if case.is_undone_by(warnings(records)[0]["options"]):
        return "right"
    others = [each for each in records if each["id"] in ("layout", "row-stride")]
    return "second" if any(case.is_undone_by(each["options"]) for each in others) else "wrong"
