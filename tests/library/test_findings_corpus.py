"""A slice of the corpus. benchmarks/accuracy.py runs all of it."""

from collections import Counter

from support import corpus


def test_mistakes_get_options_that_undo_them():
    found = Counter(corpus.outcome(corpus.mistake("tuning", number)) for number in range(390))
    assert found["right"] + found["second"] >= 0.95 * 390 and found["wrong"] <= 0.01 * 390, found


def test_healthy_textures_get_no_warning():
    cases = (corpus.healthy_case("tuning", number) for number in range(420))
    warned = [str(case) for case in cases if corpus.warnings(case.open().records())]
    assert len(warned) <= 0.005 * 420, warned
