"""Numbers and places as text."""

from __future__ import annotations

import math
import struct
from typing import Any

from .native import lib


def size_text(part: Any) -> str:
    """A td_part's size: "300x200", "16x16 by 6 faces by 2 layers"."""
    box = part.box
    sides = [box.width, box.height, box.depth]
    count = 3 if box.depth > 1 else 2 if box.height > 1 or part.axes & lib.TD_AXIS_Y else 1
    words = ["x".join(map(str, sides[:count]))]
    words += [
        f"{n} {noun}" for n, noun in ((part.faces, "faces"), (part.layers, "layers")) if n > 1
    ]
    return " by ".join(words)


def number_text(value: float, number_type: int) -> str:
    """The shortest text that reads back as this value of an `enum td_type`."""
    if not math.isfinite(value):
        return str(value)
    if value == int(value) and abs(value) < 1e10:
        return f"{value:.0f}"
    code = {lib.TD_TYPE_FLOAT16: "e", lib.TD_TYPE_FLOAT32: "f"}.get(number_type)
    if code:
        stored = struct.pack("<" + code, value)
        for digits in range(9):
            nearest = f"{value:.{digits}e}"
            # At a power of two the gap above is the wider, so the next decimal up may be the one.
            above = float(nearest) + math.copysign(
                10.0 ** (int(nearest.split("e")[1]) - digits), value
            )
            for candidate in (float(nearest), float(f"{above:.{digits}e}")):
                if _packs_to(code, candidate, stored):
                    return f"{candidate:.{digits + 1}g}"
    return repr(value)


def _packs_to(code: str, value: float, stored: bytes) -> bool:
    try:
        return struct.pack("<" + code, value) == stored
    except OverflowError:
        return False


def texel_numbers(texel_format: Any, values: Any) -> list[float]:
    """One number a channel from the plugin's four doubles, as ints unless the format has floats."""
    is_float = lib.td_type_info(texel_format.type).contents.number == lib.TD_NUMBER_FLOAT
    return [value if is_float else int(value) for value in values[: texel_format.channels]]


def texel_text(values: list[float], number_type: int) -> str:
    """ "7" or "(1,2)"."""
    texts = ",".join(number_text(value, number_type) for value in values)
    return texts if len(values) == 1 else f"({texts})"


def place_text(place: Any, axes: int) -> str:
    """A td_position on the `enum td_axis` axes that a texture has: "(3, 1) of layer 2"."""
    sides = ((lib.TD_AXIS_X, place.x), (lib.TD_AXIS_Y, place.y), (lib.TD_AXIS_Z, place.z))
    text = "(" + ", ".join(str(value) for axis, value in sides if axes & axis) + ")"
    if axes & lib.TD_AXIS_FACE:
        text += f" of face {place.face}"
    if axes & lib.TD_AXIS_LAYER:
        text += f" of layer {place.layer}"
    return text
