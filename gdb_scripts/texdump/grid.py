"""Texels as an aligned grid of text."""

from __future__ import annotations

import ctypes
import itertools
from typing import Any, Iterator

from .native import lib
from .values import FACES
from .wording import number_text

_MOST_NUMBERS = 1 << 10
_MOST_ASKED = 1 << 16
HOLE = "--"


def _table_axes(part: Any, has: int) -> list[str]:
    """The axes across and down a table, and the one that the tables step along; or empty."""
    present = [axis for axis, (bit, _) in _axes().items() if has & bit]
    if len(present) == 3:  # after --slice x or y, z runs down the table
        present.sort(key=lambda axis: not part.axes & _axes()[axis][0])
    return [*present, "", ""][:3]


def _axes() -> dict[str, tuple[int, str]]:
    return {
        "x": (lib.TD_AXIS_X, "width"),
        "y": (lib.TD_AXIS_Y, "height"),
        "z": (lib.TD_AXIS_Z, "depth"),
    }


def shown_part(layout: Any, part: Any, asked: bool) -> Any:
    """The part or a corner of it. One that the user `asked` for by its size may be larger."""
    texels, channels = lib.td_part_texels(part), layout.format.channels
    sides = [
        _axes()[axis][1] for axis in _table_axes(part, lib.td_level_part(layout, 0).axes) if axis
    ]
    across = getattr(part.box, sides[0])
    if texels <= _MOST_ASKED if asked else texels * channels <= _MOST_NUMBERS and across <= 32:
        return part
    cut = lib.td_part.from_buffer_copy(part)
    columns = (32 if across == texels else 16) // channels
    for side, most in zip(sides, (columns, 16, 2)):
        setattr(cut.box, side, min(getattr(cut.box, side), most))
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
    box = part.box
    has = lib.td_level_part(source.contents.layout, part.level).axes
    spans = {
        "x": range(box.x, box.x + box.width),
        "y": range(box.y, box.y + box.height),
        "z": range(box.z, box.z + box.depth),
    }
    across, down, fixed = _table_axes(part, has)
    rows = spans.get(down, range(1))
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
