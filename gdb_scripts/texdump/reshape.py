"""What --as, --size, --pitch and --planar make of a texture's bytes."""

from __future__ import annotations

from typing import Any, NamedTuple

from .errors import Error
from .native import lib
from .request import Reinterpretation

_LARGEST_SIDE = (1 << 32) - 1


class Reshaped(NamedTuple):
    layout: Any
    #: Bytes from one row to the next.
    pitch: int
    #: Whether offsets count the stored rows without their padding.
    unpadded: bool


class _Rows(NamedTuple):
    """How the bytes are stored."""

    length: int
    pitch: int
    number: int
    #: There is only one, which other rows may be cut from.
    single: bool


def _stored_rows(description: Any, level: int) -> _Rows:
    layout = description.layout
    if level >= layout.levels:
        raise Error(f"level {level} is out of range: the last is {layout.levels - 1}")
    box = lib.td_level_part(layout, level).box
    length = lib.td_row_bytes(layout.format, box.width)
    count = -(-box.height // lib.td_type_info(layout.format.type).contents.block)
    pitch = description.pitch if description.resource == lib.TD_RESOURCE_PITCH2D else length
    return _Rows(length, pitch, count, layout.shape == lib.TD_SHAPE_1D and not layout.layers)


def _format(description: Any, name: str | None) -> Any:
    format = lib.td_format.from_buffer_copy(description.layout.format)
    if name:
        lib.td_format_parse(name.encode(), format)
    elif description.object == lib.TD_OBJECT_POINTER:
        raise Error("a pointer has no format or size of its own; give --as and --size")
    elif lib.td_type_info(format.type).contents.number == lib.TD_NUMBER_ENCODED:
        raise Error(f"{lib.td_format_name(format).decode()} is encoded; say with --as what to read")
    return format


def _given_layout(size: tuple[int, ...], format: Any) -> Any:
    if not all(0 < side <= _LARGEST_SIDE for side in size):
        raise Error(f"each side must be from 1 to {_LARGEST_SIDE} texels")
    width, height, depth = (*size, 1, 1)[:3]
    shape = (lib.TD_SHAPE_1D, lib.TD_SHAPE_2D, lib.TD_SHAPE_3D)[len(size) - 1]
    return lib.td_layout(shape, width, height, depth, 0, 1, format)


def _kept_layout(description: Any, how: Reinterpretation, rows: _Rows, format: Any) -> Any:
    """Without --size, rows keep their length in bytes."""
    texel = lib.td_format_bytes(format)
    if not rows.length:
        raise Error("the driver does not know the size of this memory; give --size")
    if rows.single and how.pitch:
        return _given_layout((how.pitch // texel, rows.length // how.pitch), format)
    if rows.length < texel:
        raise Error(f"a row of {rows.length} bytes cannot hold a texel of {texel}; give --size")
    stored = description.layout
    depth = lib.td_level_part(stored, how.level).box.depth
    width = rows.length // texel
    return lib.td_layout(stored.shape, width, rows.number, depth, stored.layers, 1, format)


def reshape(description: Any, how: Reinterpretation, known_bytes: int | None) -> Reshaped:
    """`known_bytes` is the size of a pointer's data, where its type tells."""
    format = _format(description, how.format)
    rows = _stored_rows(description, how.level)
    if known_bytes and not rows.length:
        rows = rows._replace(length=known_bytes, pitch=known_bytes)
    if how.size:
        layout = _given_layout(how.size, format)
    else:
        layout = _kept_layout(description, how, rows, format)

    planes = format.channels if how.planar else 1
    length = lib.td_row_bytes(format, layout.width) // planes
    if how.pitch:
        return Reshaped(layout, how.pitch, False)
    # Planes stay in the stored rows only where there are rows enough for all of them.
    stay = length <= rows.pitch and (planes == 1 or planes * layout.height <= rows.number)
    if stay and not rows.single:
        return Reshaped(layout, rows.pitch, False)
    return Reshaped(layout, length, description.resource == lib.TD_RESOURCE_PITCH2D)
