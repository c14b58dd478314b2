"""Simple mistakes that would explain every mismatch."""

from __future__ import annotations

import itertools
import math
from typing import Any, Iterator, NamedTuple

from ..native import lib
from ..report import format_name
from . import compare
from .reference import Fit, Fitter, copy

_FLIPS = (
    ((False, True, False), "flipped vertically"),
    ((True, False, False), "flipped horizontally"),
    ((False, False, True), "flipped along z"),
    ((True, True, False), "flipped both vertically and horizontally"),
)


class Hint(NamedTuple):
    #: "flipped", "transposed", "swapped" or "rounded".
    id: str
    #: Completes "they would match ...".
    message: str


def matches(comparison: Any) -> bool:
    return not compare(copy(comparison, stop_early=True)).mismatches


def _matches_from(comparison: Any, place: Any) -> bool:
    """As `matches`, but first tries a few texels from a mismatch on, which settles most guesses."""
    probe = copy(comparison)
    actual, expected = probe.actual_part, probe.expected_part
    expected.first_layer += place.layer - actual.first_layer
    expected.first_face += place.face - actual.first_face
    actual.first_layer, actual.first_face = place.layer, place.face
    width = min(actual.box.x + actual.box.width - place.x, 64)
    for axis in "xyz":
        shift = getattr(place, axis) - getattr(actual.box, axis)
        for box in (actual.box, expected.box):
            setattr(box, axis, getattr(box, axis) + shift)
    for part in (actual, expected):
        part.layers = part.faces = part.box.height = part.box.depth = 1
        part.box.width = width
    return matches(probe) and matches(comparison)


def _channel_orders(mismatch: Any, channels: int, tolerance: float) -> Iterator[tuple[int, ...]]:
    """The orders that would mend one mismatch, the least changed first."""

    def equal(a: float, b: float) -> bool:
        return a == b or abs(a - b) <= tolerance or (math.isnan(a) and math.isnan(b))

    orders = itertools.permutations(range(channels))
    for order in sorted(orders, key=lambda order: sum(i != c for i, c in enumerate(order))):
        if all(equal(mismatch.actual[i], mismatch.expected[c]) for i, c in enumerate(order)):
            yield order


def _guesses(fitter: Fitter, fit: Fit, first: Any) -> Iterator[tuple[Hint, Any]]:
    comparison = fit.comparison
    source = comparison.expected
    actual, layout = comparison.actual.contents.layout, source.contents.layout
    floats = (lib.TD_TYPE_FLOAT16, lib.TD_TYPE_FLOAT32)
    if actual.format.type in floats and layout.format.type != actual.format.type:
        name = format_name(lib.td_format(actual.format.type, 1))
        hint = Hint("rounded", f"with the reference rounded to {name}")
        yield hint, copy(comparison, round_expected=True)

    def against(other: Any) -> Any:
        return copy(comparison, expected=other)

    for order in _channel_orders(first, layout.format.channels, comparison.tolerance):
        letters = "".join("rgba"[channel] for channel in order)
        hint = Hint(
            "swapped", f"with swapped channels: the texture holds the reference's {letters}"
        )
        yield hint, against(fitter.rearranged(source, channel=order))
    sides = layout.width, layout.height, layout.depth
    for flip, words in _FLIPS:
        if all(side > 1 for side, flipped in zip(sides, flip) if flipped):
            yield Hint("flipped", words), against(fitter.rearranged(source, flip=flip))
    if fit.transposed or layout.width == layout.height:
        turned = fit.transposed or fitter.rearranged(source, transpose=True)
        yield Hint("transposed", "transposed, with x and y exchanged"), against(turned)


def explain(fitter: Fitter, fit: Fit, difference: Any) -> Hint | None:
    """The first change to the reference that leaves no mismatch."""
    if not difference.mismatches or fit.blocks:
        return None
    first = difference.first
    guesses = _guesses(fitter, fit, first)
    return next((hint for hint, guess in guesses if _matches_from(guess, first.at)), None)
