"""A comparison's result as text and as JSON."""

from __future__ import annotations

from typing import Any

from ..native import enum_name, lib
from ..native.texture import Texture
from .words import counted, format_name, number_text, place_text, texel_numbers, texel_text

_FLIPS = {
    (False, True, False): "vertically",
    (True, False, False): "horizontally",
    (False, False, True): "along z",
    (True, True, False): "both vertically and horizontally",
}


def _hint(verdict: lib.td_verdict) -> str:
    """Completes "they would match ..."."""
    if verdict.hint == lib.TD_HINT_ROUNDED:
        return f"with the reference rounded to {format_name(verdict.actual.copy(channels=1))}"
    if verdict.hint == lib.TD_HINT_SWAPPED:
        letters = "".join("rgba"[c] for c in verdict.change.channel[: verdict.actual.channels])
        return f"with swapped channels: the texture holds the reference's {letters}"
    if verdict.hint == lib.TD_HINT_FLIPPED:
        x, y, z = verdict.change.flip
        return f"flipped {_FLIPS[x, y, z]}"
    return "transposed, with x and y exchanged"


def _place(position: lib.td_position) -> dict[str, int]:
    return {axis: getattr(position, axis) for axis in ("x", "y", "z", "layer", "face")}


def _values(verdict: lib.td_verdict, mismatch: lib.td_mismatch) -> dict[str, list[float]]:
    return {
        "actual": texel_numbers(verdict.actual, mismatch.actual),
        "expected": texel_numbers(verdict.expected, mismatch.expected),
    }


def data(verdict: lib.td_verdict) -> dict[str, Any]:
    difference = verdict.difference
    located = {
        "first": _place(difference.first.at),
        "first_values": _values(verdict, difference.first),
        "worst": _place(difference.worst.at),
        "worst_values": _values(verdict, difference.worst),
        "bounds": {"min": _place(difference.low), "max": _place(difference.high)},
    }
    hint = {"id": enum_name("TD_HINT_", verdict.hint), "message": _hint(verdict)}
    return {
        "equal": not difference.mismatches,
        "mismatches": difference.mismatches,
        "texels": lib.td_part_texels(verdict.part) - difference.holes,
        "holes": difference.holes,
        "max_error": difference.max_error,
        **(located if difference.mismatches else dict.fromkeys(located)),
        "hint": hint if verdict.hint else None,
    }


def _mismatch(verdict: lib.td_verdict, mismatch: lib.td_mismatch, axes: int) -> str:
    actual, expected = _values(verdict, mismatch).values()
    texts = texel_text(actual, verdict.actual.type), texel_text(expected, verdict.expected.type)
    if texts[0] == texts[1]:  # 0.1 as a float32 and as a float64
        texts = texel_text(actual, lib.TD_TYPE_FLOAT64), texel_text(expected, lib.TD_TYPE_FLOAT64)
    return f"{place_text(mismatch.at, axes)}: {texts[0]}, expected {texts[1]}"


def lines(texture: Texture, other: str, verdict: lib.td_verdict, tolerance: float) -> list[str]:
    difference, axes = verdict.difference, lib.td_level_part(texture.layout, 0).axes
    texels = counted(lib.td_part_texels(verdict.part) - difference.holes, "texel")
    if difference.holes:
        texels += f" (and {counted(difference.holes, 'hole')}, not compared)"
    limit = number_text(tolerance, lib.TD_TYPE_FLOAT64)
    both = f"{texture.reference.name} and {other}"
    largest = f"largest error {difference.max_error:.6g}"
    if not difference.mismatches:
        within = f" to within {limit}; {largest}" if tolerance else ""
        return [f"{both} are equal in {texels}{within}"]

    beyond = f" by more than {limit}" if tolerance else ""
    found = [
        f"{both} differ{beyond} in {difference.mismatches} of {texels}; {largest}",
        f"  first at {_mismatch(verdict, difference.first, axes)}",
    ]
    if difference.mismatches > 1:
        found += [
            f"  worst at {_mismatch(verdict, difference.worst, axes)}",
            f"  all from {place_text(difference.low, axes)} to {place_text(difference.high, axes)}",
        ]
    if verdict.hint:
        found.append(f"  they would match {_hint(verdict)}")
    if verdict.blocks:
        found.append("  these are the 32-bit words of each texel's encoded block")
    return found
