"""A comparison's result as text and as JSON."""

from __future__ import annotations

from typing import Any

from ..native import lib
from ..report import counted
from ..wording import number_text, place_text, texel_numbers, texel_text
from .hints import Hint

_AXES = ("x", "y", "z", "layer", "face")


def _place(position: Any) -> dict[str, int]:
    return {axis: getattr(position, axis) for axis in _AXES}


def _values(numbers: Any, source: Any) -> list[float]:
    return texel_numbers(source.contents.layout.format, numbers)


def as_json(comparison: Any, difference: Any, hint: Hint | None) -> dict[str, Any]:
    def values(mismatch: Any) -> dict[str, list[float]]:
        return {
            "actual": _values(mismatch.actual, comparison.actual),
            "expected": _values(mismatch.expected, comparison.expected),
        }

    located = {
        "first": _place(difference.first.at),
        "first_values": values(difference.first),
        "worst": _place(difference.worst.at),
        "worst_values": values(difference.worst),
        "bounds": {"min": _place(difference.low), "max": _place(difference.high)},
    }
    return {
        "equal": not difference.mismatches,
        "mismatches": difference.mismatches,
        "texels": lib.td_part_texels(comparison.actual_part) - difference.holes,
        "holes": difference.holes,
        "max_error": difference.max_error,
        **(located if difference.mismatches else dict.fromkeys(located)),
        "hint": hint and hint._asdict(),
    }


def _mismatch_line(label: str, mismatch: Any, comparison: Any, axes: int) -> str:
    types = [side.contents.layout.format.type for side in (comparison.actual, comparison.expected)]
    actual = _values(mismatch.actual, comparison.actual)
    expected = _values(mismatch.expected, comparison.expected)
    texts = texel_text(actual, types[0]), texel_text(expected, types[1])
    if texts[0] == texts[1]:  # 0.1 as a float32 and as a float64
        texts = texel_text(actual, lib.TD_TYPE_FLOAT64), texel_text(expected, lib.TD_TYPE_FLOAT64)
    return f"  {label} at {place_text(mismatch.at, axes)}: {texts[0]}, expected {texts[1]}"


def as_lines(
    names: tuple[str, str], comparison: Any, difference: Any, hint: Hint | None
) -> list[str]:
    part = comparison.actual_part
    axes = lib.td_level_part(comparison.actual.contents.layout, part.level).axes
    texels = counted(lib.td_part_texels(part) - difference.holes, "texel")
    if difference.holes:
        texels += f" (and {counted(difference.holes, 'hole')}, not compared)"
    tolerance = number_text(comparison.tolerance, lib.TD_TYPE_FLOAT64)
    both = " and ".join(names)
    largest = f"largest error {difference.max_error:.6g}"
    if not difference.mismatches:
        within = f" to within {tolerance}; {largest}" if comparison.tolerance else ""
        return [f"{both} are equal in {texels}{within}"]

    beyond = f" by more than {tolerance}" if comparison.tolerance else ""
    lines = [
        f"{both} differ{beyond} in {difference.mismatches} of {texels}; {largest}",
        _mismatch_line("first", difference.first, comparison, axes),
    ]
    if difference.mismatches > 1:
        lines += [
            _mismatch_line("worst", difference.worst, comparison, axes),
            f"  all from {place_text(difference.low, axes)} to {place_text(difference.high, axes)}",
        ]
    return [*lines, f"  they would match {hint.message}"] if hint else lines
