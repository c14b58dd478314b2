"""Texels as an aligned grid of text."""

from __future__ import annotations

import ctypes
import itertools
from typing import Any, Iterator

from .errors import Error
from .native import lib
from .values import FACES
from .wording import number_text, size_text

MAX_TEXELS = 1 << 16
HOLE = "--"


def corner(part: Any, channels: int) -> Any:
    """As much of a part as is worth reading on a screen."""
    cut = lib.td_part.from_buffer_copy(part)
    box = cut.box
    if lib.td_part_texels(part) * channels <= 1024 and box.width <= 32:
        return cut
    box.width = min(box.width, 16 // channels if box.height > 1 else 32 // channels)
    box.height = min(box.height, 16)
    # After --slice x or y, the slices are the rows of one table.
    box.depth = min(box.depth, 2 if part.axes & lib.TD_AXIS_X and part.axes & lib.TD_AXIS_Y else 16)
    cut.layers = min(cut.layers, 1 if part.faces > 1 else 2)
    return cut


def _cells(source: Any, part: Any) -> list[str]:
    texel_format = source.contents.layout.format
    texels, channels = lib.td_part_texels(part), texel_format.channels
    stored = ctypes.create_string_buffer(lib.td_part_bytes(texel_format, part))
    lib.td_source_read_part(source, part, stored)
    values = (ctypes.c_double * (texels * channels))()
    lib.td_to_doubles(texel_format.type, stored, len(values), values)
    numbers = [number_text(value, texel_format.type) for value in values]
    cells = numbers
    if channels > 1:
        cells = [
            f"({','.join(numbers[i : i + channels])})" for i in range(0, len(values), channels)
        ]
    holes = ctypes.create_string_buffer(texels)
    if source.contents.read_holes:
        lib.td_page_read_holes(source, part, holes)
    return [HOLE if hole else cell for cell, hole in zip(cells, holes.raw)]


def _table(across: str, columns: range, down: str, rows: range, cells: list[str]) -> Iterator[str]:
    table = [["", *(f"{across}={column}" for column in columns)]]
    for index, row in enumerate(rows):
        start = index * len(columns)
        table.append([f"{down}={row}" if down else "", *cells[start : start + len(columns)]])
    widths = [max(map(len, column)) for column in zip(*table)]
    for line in table:
        yield "  ".join(cell.rjust(width) for cell, width in zip(line, widths))


def lines(source: Any, part: Any) -> Iterator[str]:
    """One table for each layer, face and slice of the part, under its heading."""
    if lib.td_part_texels(part) > MAX_TEXELS:
        raise Error(
            f"{size_text(part)} is more than the {MAX_TEXELS} texels that texprint shows; "
            "give a smaller --region, or write an .npy file with texdump"
        )
    box = part.box
    has = lib.td_level_part(source.contents.layout, part.level).axes
    spans = {
        "x": range(box.x, box.x + box.width),
        "y": range(box.y, box.y + box.height),
        "z": range(box.z, box.z + box.depth),
    }
    present = [axis for axis in spans if has & getattr(lib, f"TD_AXIS_{axis.upper()}")]
    free = [axis for axis in present if part.axes & getattr(lib, f"TD_AXIS_{axis.upper()}")]
    across, down = [*(free if len(present) == 3 and len(free) == 2 else present), ""][:2]
    rows = spans.get(down, range(1))
    (fixed,) = [axis for axis in present if axis not in (across, down)] or [""]
    for layer, face in itertools.product(
        range(part.first_layer, part.first_layer + part.layers),
        range(part.first_face, part.first_face + part.faces),
    ):
        cells = _cells(source, lib.td_part(part.level, layer, 1, face, 1, box))
        size = len(spans[across]) * len(rows)
        for index, position in enumerate(spans.get(fixed, range(1))):
            heading = [
                *([f"layer {layer}"] if has & lib.TD_AXIS_LAYER else []),
                *([f"face {face} ({FACES[face]})"] if has & lib.TD_AXIS_FACE else []),
                *([f"{fixed}={position}"] if fixed else []),
            ]
            if heading:
                yield ", ".join(heading) + ":"
            yield from _table(across, spans[across], down, rows, cells[index * size :][:size])
