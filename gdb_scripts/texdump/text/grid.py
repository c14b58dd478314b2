"""Lays texels out as the aligned grid that `texprint` prints."""

from __future__ import annotations

import itertools
from typing import Iterator

from ..language.options import FACES
from ..native import lib, texels
from ..native.texture import Texture
from . import output
from .words import format_name, size_text, texel_text

#: A part is printed whole if it has at most this many numbers, in at most _MOST_COLUMNS columns.
_MOST_NUMBERS = 1 << 10
_MOST_COLUMNS = 32
#: A part that the user has picked with --region is printed whole up to this many texels.
_MOST_TEXELS_ASKED = 1 << 16
#: A larger part is cut to a corner of this size. Its width counts numbers, and not texels.
_CORNER_WIDTH = 16
_CORNER_WIDTH_OF_ONE_ROW = 32
_CORNER_HEIGHT = 16
_CORNER_DEPTH = 2
_CORNER_LAYERS = 2
_HOLE = "--"


def _table_axes(part: lib.td_part, has: int) -> list[str]:
    """Returns the axis across a table, the one down it, and the one from table to table.

    `has` holds the texture's `enum td_axis` bits. An axis that it lacks is an empty string.
    """
    present = [axis for axis, (bit, _) in _axes().items() if has & bit]
    if len(present) == 3:  # After --slice x or y, z runs down the table.
        present.sort(key=lambda axis: not part.axes & _axes()[axis][0])
    return [*present, "", ""][:3]


def _axes() -> dict[str, tuple[int, str]]:
    """Returns each axis's bit and its size's field in td_box.

    This is a function because using `lib` at import would load the plugin.
    """
    return {
        "x": (lib.TD_AXIS_X, "width"),
        "y": (lib.TD_AXIS_Y, "height"),
        "z": (lib.TD_AXIS_Z, "depth"),
    }


def shown_part(layout: lib.td_layout, part: lib.td_part, asked: bool) -> lib.td_part:
    """Returns the part, or a corner of it if it is too large to print.

    The limit is higher if the user has `asked` for a region.
    """
    count, channels = lib.td_part_texels(part), layout.format.channels
    sides = [
        _axes()[axis][1] for axis in _table_axes(part, lib.td_level_part(layout, 0).axes) if axis
    ]
    across = getattr(part.box, sides[0])
    if (
        count <= _MOST_TEXELS_ASKED
        if asked
        else count * channels <= _MOST_NUMBERS and across <= _MOST_COLUMNS
    ):
        return part
    cut = part.copy()
    columns = (_CORNER_WIDTH_OF_ONE_ROW if across == count else _CORNER_WIDTH) // channels
    for side, most in zip(sides, (columns, _CORNER_HEIGHT, _CORNER_DEPTH)):
        setattr(cut.box, side, min(getattr(cut.box, side), most))
    cut.layers = min(cut.layers, 1 if part.faces > 1 else _CORNER_LAYERS)
    return cut


def _cells(source: lib.td_source, part: lib.td_part) -> list[str]:
    type_, channels = source.layout.format.type, source.layout.format.channels
    values = texels.read(source, part).flat()
    cells = [texel_text(values[i : i + channels], type_) for i in range(0, len(values), channels)]
    holes = texels.holes(source, part)
    return [_HOLE if hole else cell for cell, hole in itertools.zip_longest(cells, holes)]


def _table(across: str, columns: range, down: str, rows: range, cells: list[str]) -> Iterator[str]:
    table = [["", *(f"{across}={column}" for column in columns)]]
    for index, row in enumerate(rows):
        start = index * len(columns)
        table.append([f"{down}={row}" if down else "", *cells[start : start + len(columns)]])
    yield from output.table(table, right=range(len(table[0])))


def tables(source: lib.td_source, part: lib.td_part) -> Iterator[str]:
    """Yields the lines of one table for each layer, face and slice, under its heading."""
    box = part.box
    has = lib.td_level_part(source.layout, part.level).axes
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


def _heading(texture: Texture, part: lib.td_part) -> str:
    layout, shown = texture.layout, texture.values().layout.format
    level = f" level {part.level}" if layout.levels > 1 else ""
    whole = size_text(lib.td_level_part(layout, part.level))
    text = f"{texture.reference.name}{level}: {whole} {format_name(texture.texel_format)}"
    if texture.native.video:
        text += ", as (y,u,v)"
    if texture.sampled or shown.type != layout.format.type:
        text += f", {'sampled' if texture.sampled else 'decoded'} as {format_name(shown)}"
    return text


def _corner_hint(part: lib.td_part, shown: lib.td_part) -> str:
    picks = ["--region X,Y,W,H"]
    if shown.box.depth < part.box.depth:
        picks = ["--region X,Y,Z,W,H,D", "--slice"]
    picks += ["--layer"] if shown.layers < part.layers else []
    return (
        f"(a {size_text(shown)} corner of {size_text(part)}; pick another with {', '.join(picks)})"
    )


def lines(texture: Texture) -> Iterator[str]:
    source = texture.values()
    for part in texture.parts():
        shown = shown_part(source.layout, part, texture.native.selection.region_axes > 0)
        table = list(tables(source, shown))
        yield _heading(texture, part)
        yield from table
        if any(_HOLE in line for line in table):
            yield f"({_HOLE} is a hole, where no memory is mapped)"
        if lib.td_part_texels(shown) < lib.td_part_texels(part):
            yield _corner_hint(part, shown)
