"""Presents the result of `texdiff`, as text and as JSON data."""

from __future__ import annotations

from typing import Any

from ..native import enum_name, lib
from ..native.texture import Texture
from .words import counted, format_name, number_text, place_text, texel_numbers, texel_text

#: The words for a flip, by whether x, y and z are flipped.
_FLIPS = {
    (False, True, False): "vertically",
    (True, False, False): "horizontally",
    (False, False, True): "along z",
    (True, True, False): "both vertically and horizontally",
}
#: The words for each order in memory, as --layout spells it.
_ORDERS = {
    "hwc": "in row-major order, with interleaved channels",
    "wh": "transposed, in column-major order",
    "chw": "as planar, one channel after another",
    "cnhw": "as planar, each channel of all the images together",
    "cwh": "as planar and transposed, in column-major order",
    "hcw": "as planar within each row",
    "hwn": "with the images as the fastest axis",
    "whn": "transposed, in column-major order with the images as the fastest axis",
    "cwhn": "as planar and transposed, in column-major order with the images as the fastest axis",
}
#: For x, y and z: the unit of a shift, and its words for a fall and for a rise of the coordinate.
_SHIFTS = (
    ("column", "left", "right"),
    ("row", "up", "down"),
    ("slice", "to lower z", "to higher z"),
)
#: The types of file that do not keep the values that they were given.
_LOSSY = (".jpg", ".jpeg", ".hdr")


def _shift(remedy: lib.td_remedy) -> str:
    moves = (
        f"{counted(abs(by), unit)} {rise if by > 0 else fall}"
        for by, (unit, fall, rise) in zip(remedy.shift, _SHIFTS)
        if by
    )
    return f"with the reference shifted {' and '.join(moves)}, where the two overlap"


def _conversion(how: lib.td_conversion) -> str:
    curves = {lib.TD_CURVE_DECODED: "decoded from sRGB", lib.TD_CURVE_ENCODED: "encoded as sRGB"}
    roundings = {lib.TD_ROUNDING_NEAREST: "rounded", lib.TD_ROUNDING_DOWN: "rounded down"}
    scaled = f"scaled from 0..{how.before:.0f} to 0..{how.after:.0f}"
    steps = curves.get(how.curve), how.before != how.after and scaled, roundings.get(how.rounding)
    *earlier, last = [step for step in steps if step]
    done = f"{', '.join(earlier)} and {last}" if earlier else last
    alpha = "; alpha is linear" if how.linear_alpha else ""
    return f"with the {'texture' if how.of_actual else 'reference'} {done}{alpha}"


def _hint_words(verdict: lib.td_verdict) -> str:
    remedy = verdict.remedy
    if remedy.hint == lib.TD_HINT_ROUNDED:
        rounded = format_name(lib.td_format(remedy.conversion.type, 1))
        return f"with the reference rounded to {rounded}"
    if remedy.hint == lib.TD_HINT_SWAPPED:
        letters = "".join("rgba"[c] for c in remedy.channel[: verdict.actual.channels])
        return f"with swapped channels: the texture holds the reference's {letters}"
    if remedy.hint == lib.TD_HINT_FLIPPED:
        x, y, z = remedy.flip
        return f"flipped {_FLIPS[x, y, z]}"
    if remedy.hint == lib.TD_HINT_TRANSPOSED:
        return "transposed, with x and y exchanged"
    if remedy.hint == lib.TD_HINT_CHANNELS:
        return "with the reference read as three channels"
    if remedy.hint == lib.TD_HINT_LAYOUT:
        side = "texture's bytes" if remedy.of_texture else "reference"
        return f"with the {side} read {_ORDERS[remedy.order.decode()]}"
    if remedy.hint == lib.TD_HINT_SHIFTED:
        return _shift(remedy)
    return _conversion(remedy.conversion)


def _hint(verdict: lib.td_verdict) -> dict[str, str | None] | None:
    """Returns the change that would make the two sides equal, if the plugin has found one.

    Its message completes the sentence "they would match ...".
    """
    if not verdict.remedy.hint:
        return None
    options = verdict.remedy.options.decode()
    return {
        "id": enum_name("TD_HINT_", verdict.remedy.hint),
        "message": _hint_words(verdict) + (f" ({options})" if options else ""),
        "options": options or None,
    }


def _place(position: lib.td_position) -> dict[str, int]:
    return {axis: getattr(position, axis) for axis in ("x", "y", "z", "layer", "face")}


def _numbers(texel_format: lib.td_format, texel: lib.td_texel) -> list[float]:
    numbers = texel_numbers(texel_format, texel.value)
    # `rest` is the part of a 64-bit integer that a double cannot hold.
    return [number + rest if rest else number for number, rest in zip(numbers, texel.rest)]


def _values(verdict: lib.td_verdict, mismatch: lib.td_mismatch) -> dict[str, list[float]]:
    return {
        "actual": _numbers(verdict.actual, mismatch.actual),
        "expected": _numbers(verdict.expected, mismatch.expected),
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
    return {
        "equal": not difference.mismatches,
        "mismatches": difference.mismatches,
        "texels": lib.td_part_texels(verdict.part) - difference.holes,
        "holes": difference.holes,
        "max_error": difference.max_error,
        **(located if difference.mismatches else dict.fromkeys(located)),
        "hint": _hint(verdict),
    }


def _mismatch(verdict: lib.td_verdict, mismatch: lib.td_mismatch, axes: int) -> str:
    actual, expected = _values(verdict, mismatch).values()
    texts = texel_text(actual, verdict.actual.type), texel_text(expected, verdict.expected.type)
    if texts[0] == texts[1]:
        # Different values can print alike, as 0.1 does in float32 and in float64.
        texts = texel_text(actual, lib.TD_TYPE_FLOAT64), texel_text(expected, lib.TD_TYPE_FLOAT64)
    return f"{place_text(mismatch.at, axes)}: {texts[0]}, expected {texts[1]}"


def _tolerance_words(asked: lib.td_diff_request) -> str:
    """Words the tolerance, or returns an empty string if there is none."""
    terms = ((asked.tolerance, ""), (asked.relative, " of the reference"))
    return " plus ".join(number_text(n, lib.TD_TYPE_FLOAT64) + unit for n, unit in terms if n)


def _sampler_scales(texture: Texture, remedy: lib.td_remedy) -> bool:
    """Whether the hint is about a reference in 0..1, which is what this texture's sampler gives."""
    how, description = remedy.conversion, texture.description
    return (
        (how.after if how.of_actual else how.before) == 1
        and (how.before if how.of_actual else how.after) > 1
        and bool(description.has_sampler and lib.td_is_promoted(description))
        and not (texture.sampled or texture.native.reshaped)
    )


def lines(
    texture: Texture, other: str, verdict: lib.td_verdict, asked: lib.td_diff_request
) -> list[str]:
    difference, axes = verdict.difference, lib.td_level_part(texture.layout, 0).axes
    as_bytes = texture.native.video and verdict.actual.channels == 1 and not asked.channels
    unit, axes = ("byte", lib.TD_AXIS_X) if as_bytes else ("texel", axes)
    texels = counted(lib.td_part_texels(verdict.part) - difference.holes, unit)
    if difference.holes:
        texels += f" (and {counted(difference.holes, 'hole')}, not compared)"
    if asked.channels:
        texels += f" (channels {asked.channels.decode()})"
    limit = _tolerance_words(asked)
    both = f"{texture.reference.name} and {other}"
    largest = f"largest error {difference.max_error:.6g}"
    if not difference.mismatches:
        within = f" to within {limit}; {largest}" if limit else ""
        return [f"{both} are equal in {texels}{within}"]

    beyond = f" by more than {limit}" if limit else ""
    found = [
        f"{both} differ{beyond} in {difference.mismatches} of {texels}; {largest}",
        f"  first at {_mismatch(verdict, difference.first, axes)}",
    ]
    if difference.mismatches > 1:
        found += [
            f"  worst at {_mismatch(verdict, difference.worst, axes)}",
            f"  all from {place_text(difference.low, axes)} to {place_text(difference.high, axes)}",
        ]
    hint = _hint(verdict)
    if hint:
        found.append(f"  they would match {hint['message']}")
    elif not (limit or asked.other) and other.lower().endswith(_LOSSY):
        found.append("  this type of file is lossy; --tolerance allows for that")
    if _sampler_scales(texture, verdict.remedy):
        found.append("  --sampled compares what the texture's sampler returns, which is in 0..1")
    if verdict.blocks:
        found.append("  these are the 32-bit words of each texel's encoded block")
    return found
