"""Findings about data that lies in memory otherwise than the texture says."""

from __future__ import annotations

import ctypes
from fractions import Fraction
from typing import Any, Iterator, NamedTuple

from ..native import lib
from ..report import format_name
from .subject import Subject

#: The shares of a texture that a wrong channel count or element size fills, and what is left.
_SHARES = {
    Fraction(3, 4): "quarter",
    Fraction(2, 3): "third",
    Fraction(1, 2): "half",
    Fraction(1, 3): "two thirds",
    Fraction(1, 4): "three quarters",
    Fraction(1, 8): "seven eighths",
    Fraction(1, 16): "fifteen sixteenths",
}


class _Tail(NamedTuple):
    share: Fraction
    #: The empty part, with a gap for its share.
    where: str
    #: Whether the data was copied as one run, not row by row.
    flat: bool


def _evident_channels(subject: Subject) -> int:
    """How many channels the numbers in the used texels look interleaved in, or 0 if none shows."""
    part = lib.td_part.from_buffer_copy(subject.part)
    part.box = subject.stats.used
    if part.box.width * subject.layout.format.channels < 12:
        return 0
    periods = lib.td_periods()
    lib.td_periods_measure(subject.texture.stored(), part, periods)
    best, second = sorted(periods.difference)[:2]
    return list(periods.difference).index(best) + 1 if best < 0.8 * second else 0


def _tails(subject: Subject) -> Iterator[_Tail]:
    """The shares that the used texels fill exactly. A margin has any width, and other sides."""
    layout, used = subject.layout, subject.stats.used
    if used.x or used.y or used.z != subject.part.box.z:
        return
    density = Fraction(lib.td_row_bytes(layout.format, layout.width), subject.texture.pitch or 1)
    sides = [(used.width, layout.width, "the right {} of each row", Fraction(1), False)]
    if layout.height == 1:
        sides = [(used.width, layout.width, "the last {} of the texels", Fraction(1), False)]
    elif used.width == layout.width and layout.depth == 1:
        where = "the last {} of the rows"
        sides = [(used.height, layout.height, where, Fraction(1), True)]
        sides += [(used.height, layout.height, "the end of the texture", density, True)]
    elif used.width == layout.width and subject.part.box.depth == layout.depth:
        sides = [(used.depth, layout.depth, "the last {} of the slices", Fraction(1), True)]
    for filled, size, where, scale, flat in sides:
        for share in _SHARES:
            expected = size * share * scale
            if size >= 4 and filled < size and 1 <= expected <= filled < expected + 1:
                yield _Tail(share, where, flat and scale == density)


def _smaller_format(texel_format: Any, share: Fraction, evident: int) -> Any:
    """The format whose texels are that share of this one's, or None."""
    channels = texel_format.channels * share
    if channels.denominator == 1 and (evident != texel_format.channels or evident == 1):
        return lib.td_format(texel_format.type, int(channels))
    size = lib.td_type_info(texel_format.type).contents.bytes * share
    is_float = texel_format.type == lib.TD_TYPE_FLOAT32
    narrower = {1: lib.TD_TYPE_UINT8, 2: lib.TD_TYPE_FLOAT16 if is_float else lib.TD_TYPE_UINT16}
    if size in narrower and evident != texel_format.channels:
        return lib.td_format(narrower[int(size)], texel_format.channels)
    return None


def empty_tail(subject: Subject) -> Iterator[str]:
    if not subject.shows_stored_rows or not subject.stats.used.width:
        return
    tail = next(_tails(subject), None)
    if not tail:
        return
    texel_format = subject.layout.format
    smaller = _smaller_format(texel_format, tail.share, _evident_channels(subject))
    empty = f"{tail.where.format(_SHARES[tail.share])} is empty"
    if smaller:
        name = format_name(smaller)
        pitch = lib.td_row_bytes(smaller, subject.layout.width) if tail.flat else None
        options = {"as_": name, "size": subject.size(), **({"pitch": pitch} if pitch else {})}
        yield (
            f"{empty}: the data may be {name}, not {format_name(texel_format)} as the channel "
            f"descriptor says, or the copy was too short. Try {subject.look(**options)}"
        )
    elif tail.share <= Fraction(1, 2):
        row_bytes = lib.td_row_bytes(texel_format, subject.layout.width)
        yield (
            f"{empty}: the copy may have counted elements where it takes bytes; a row of "
            f"{subject.layout.width} {format_name(texel_format)} texels is {row_bytes} bytes"
        )


def _true_stride(subject: Subject) -> int:
    layout, part, stats = subject.layout, subject.part, subject.stats
    channels = [c for c in stats.channel[: stats.channels] if c.min <= c.max]
    if not channels or not stats.used.width:
        return 0
    image = part.first_layer * subject.whole.faces + part.first_face
    rows = lib.td_rows(layout.format, layout.width, subject.texture.pitch)
    rows.first = (image * layout.depth + part.box.z) * layout.height
    rows.count = layout.height * part.box.depth
    slices_before = stats.used.z + stats.used.depth - 1 - part.box.z
    rows.used = slices_before * layout.height + stats.used.y + stats.used.height
    rows.low, rows.high = min(c.min for c in channels), max(c.max for c in channels)
    stride = ctypes.c_uint64()
    lib.td_stride_find(subject.texture.memory(), rows, ctypes.byref(stride))
    return stride.value


def row_stride(subject: Subject) -> Iterator[str]:
    stride = subject.shows_stored_rows and _true_stride(subject)
    if not stride:
        return
    layout, pitch, whole = subject.layout, subject.texture.pitch, subject.whole
    texel_bytes = lib.td_format_bytes(layout.format)
    width = min(layout.width, stride // texel_bytes)
    fitting = (subject.texture.memory().contents.size - width * texel_bytes) // stride + 1
    height = min(layout.height, fitting // (layout.depth * whole.layers * whole.faces))
    options: dict[str, object] = {"pitch": stride}
    if (width, height) != (layout.width, layout.height):
        options["size"] = subject.size(width, height)
    if subject.texture.reinterpreted:
        change = "the pitch given here is not the data's"
    elif subject.description.resource != lib.TD_RESOURCE_PITCH2D:
        change = f"give the copy a source pitch of {stride}, and check the array's width"
    elif stride < pitch:
        change = f"upload with cudaMemcpy2D, a dpitch of {pitch} and an spitch of {stride}"
    else:
        change = f"set pitchInBytes = {stride} in the resource descriptor"
    yield (
        f"rows line up {stride} bytes apart, not {pitch}, which shears the picture; {change}. "
        f"{subject.look(**options)} straightens it"
    )


def packed_rgb(subject: Subject) -> Iterator[str]:
    layout, used = subject.layout, subject.stats.used
    if layout.format.channels != 1 or not subject.shows_stored_rows or not used.width:
        return
    channels = _evident_channels(subject)
    if channels < 3:
        return
    name = format_name(lib.td_format(layout.format.type, channels))
    options = {"as_": name}
    if layout.width % channels or subject.texture.reinterpretation.size:
        options["size"] = subject.size(layout.width // channels)
    yield (
        f"this one channel looks like interleaved {'RGBA'[:channels]}, so texel x is channel "
        f"x % {channels} of pixel x / {channels}; {subject.look(**options)} shows it in colour"
    )
