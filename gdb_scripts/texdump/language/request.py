"""Evaluates a checked `Line` into what the command asks for, mostly as the plugin's structs."""

from __future__ import annotations

from typing import NamedTuple

from ..errors import Error
from ..native import lib
from . import grammar, reader
from .line import SHORT_OUT, Line
from .reader import Reader


class Route(NamedTuple):
    """The options for reaching the texels. Where one is None, texdump's settings decide."""

    live: bool = False
    sync: bool = False
    device: int | None = None
    context: int | None = None
    timeout: float | None = None
    assumes_no_capture: bool = False
    #: Whether to wait a little for the program's queued work.
    waits: bool = True


class Request(NamedTuple):
    """Which texture a command names, which part of it to read, and how to reach it."""

    #: An expression, a handle, a gdb.Value, or None, as in `Line`.
    texture: object
    kind: str | None
    #: The member of each element to read.
    field: str | None
    #: True for --args: with no texture named, it takes those that the launch was given, and not
    #: every live one.
    of_launch: bool
    selection: lib.td_selection
    route: Route


def route(line: Line, read: Reader) -> Route:
    return Route(
        line.has("live"),
        line.has("sync"),
        line.value("device", read.device),
        line.value("context", read.wide),
        line.value("timeout", read.seconds),
        line.has("assume-no-capture"),
    )


def _refuse_subtraction(line: Line, read: Reader) -> None:
    """Refuses `TEXTURE -o FILE` where the program has an `o` that could be taken from TEXTURE."""
    try:
        read.wide(f"{line.texture} {SHORT_OUT}")
    except Error:
        return
    file = line.file if len(line.file.split()) == 1 else grammar.quote(line.file)
    raise Error(
        f"{SHORT_OUT} may name the file, or subtract the variable o; "
        f"write `{line.texture} --out {file}` or `{line.texture} - o {file}`"
    )


def of(line: Line, read: Reader) -> Request:
    """Evaluates the options that choose the texels."""
    if line.doubtful == "out":
        _refuse_subtraction(line, read)
    way, kind, field = route(line, read), line.value("kind", reader.kind), line.options.get("field")
    return Request(line.texture, kind, field, line.has("args"), _selection(line, read), way)


def _selection(line: Line, read: Reader) -> lib.td_selection:
    all_levels = line.options.get("level") == "all"
    slice_axis, slice_ = line.value("slice", read.slice) or (0, 0)
    corner, extent = line.value("region", read.region) or ((), ())
    size = line.value("size", read.size) or ()
    unpadded = line.options.get("pitch") == "none"
    if line.has("planar") and line.has("layout"):
        raise Error("--planar is --layout cnhw; give one of the two")
    selection = lib.td_selection(
        all_levels=all_levels,
        has_level=line.has("level"),
        level=0 if all_levels else line.value("level", read.integer) or 0,
        has_layer=line.has("layer"),
        layer=line.value("layer", read.integer) or 0,
        has_face=line.has("face"),
        face=line.value("face", read.face) or 0,
        slice_axis=slice_axis,
        slice=slice_,
        region_axes=len(corner),
        corner=corner,
        extent=extent,
        format=line.value("as", reader.texel_format) or lib.td_format(),
        size_axes=len(size),
        size=size,
        pitch=0 if unpadded else line.value("pitch", read.wide) or 0,
        unpadded=unpadded,
        order=b"cnhw" if line.has("planar") else line.value("layout", reader.order) or b"",
        matrix=line.value("yuv", reader.matrix) or 0,
        sampled=line.has("sampled"),
    )
    if all_levels and lib.td_selection_reshapes(selection):
        raise Error("--as, --size, --pitch and --layout read one level; give --level a number")
    return selection


def picture(line: Line, read: Reader) -> lib.td_picture_options:
    """Evaluates the options that turn values into colours."""
    text = line.options.get("range", "auto")
    stretches = {"auto": lib.TD_STRETCH_AUTO, "minmax": lib.TD_STRETCH_MINMAX}
    is_share = text.endswith("%")
    has_range = not is_share and text not in stretches
    low, high = (line.value("range", read.range) if has_range else None) or (0, 0)
    fills = {"auto": lib.TD_FILL_AUTO, "none": lib.TD_FILL_NONE}
    fill = fills.get(line.options.get("fill", "auto"), lib.TD_FILL_VALUE)
    return lib.td_picture_options(
        channels=line.value("channels", reader.shown_channels),
        colormap=line.value("colormap", reader.colormap),
        has_range=has_range,
        low=low,
        high=high,
        stretch=lib.TD_STRETCH_PERCENT if is_share else stretches.get(text, lib.TD_STRETCH_AUTO),
        percent=(is_share and line.value("range", read.percent)) or 0,
        exposure=line.value("exposure", read.real) or 0,
        log=line.has("log"),
        fill=fill,
        fill_value=line.value("fill", read.real) or 0 if fill == lib.TD_FILL_VALUE else 0,
        srgb=line.has("srgb"),
        flip=line.has("flip"),
        zoom=line.value("zoom", read.positive) or 0,
    )
