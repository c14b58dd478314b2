"""The page's colours. They are read off tiny pictures, so that they always equal a PNG's."""

from __future__ import annotations

import ctypes
import math
import struct
from typing import Any, Sequence

from ..native import lib
from ..picture import painted
from ..values import colormap_names


def _reader(content: bytes) -> Any:
    """A row this short is always read whole."""

    def read(_source: Any, _plane: Any, _box: Any, buffer: int) -> None:
        ctypes.memmove(buffer, content, len(content))

    return lib.td_source_reader(read)


def _colours(values: Sequence[float], holes: Sequence[bool], **options: object) -> list[list[int]]:
    """The red, green and blue of each value in a row."""
    format_ = lib.td_format(lib.TD_TYPE_FLOAT32, 1)
    layout = lib.td_layout(lib.TD_SHAPE_1D, len(values), 1, 1, 0, 1, format_)
    texels = struct.pack(f"{len(values)}f", *values)
    source = lib.td_source(layout, _reader(texels), _reader(bytes(holes)))
    part = lib.td_level_part(layout, 0)
    with painted(source, [part], lib.td_picture_options(**options)) as (picture, _):
        size = picture.channels
        pixels = ctypes.string_at(picture.pixels, len(values) * size)
    return [list(pixels[at : at + size] * (3 // size)) for at in range(0, len(pixels), size)]


def palette() -> dict[str, Any]:
    ramp, solid = [step / 255 for step in range(256)], [False] * 256
    marks = {"nan": math.nan, "inf": math.inf, "fill": 1.0, "hole": 0.0}
    holes = [name == "hole" for name in marks]
    special = _colours(list(marks.values()), holes, fill=lib.TD_FILL_VALUE, fill_value=1.0)
    return {
        "colormaps": {n: _colours(ramp, solid, colormap=n.encode()) for n in colormap_names()},
        "special": dict(zip(marks, special)),
    }
