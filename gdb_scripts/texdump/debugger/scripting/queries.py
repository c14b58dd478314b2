"""Implements the convenience functions $texel and $texstat, which functions.py registers."""

from __future__ import annotations

import contextlib
import struct
from typing import Iterator, Sequence, TypeVar

import gdb

from ...errors import Error
from ...language import request
from ...language.commands import FUNCTIONS
from ...language.line import Line, parse_options
from ...language.options import BYTES, CHANNEL, PART, ROUTE, Option
from ...native import lib, texels
from ...native.texture import Texture
from ...text import output, summary, words
from ..expressions import READ, corrected, explained, kinds
from ..subject import Subject, opened

_STATISTICS = ("min", "max", "mean", "nan", "inf", "zero")
_TEXSTAT_OPTIONS = (CHANNEL, *PART.options, *BYTES.options, *ROUTE.options)
_TEXEL_OPTIONS = tuple(each for each in _TEXSTAT_OPTIONS if each.name not in ("slice", "region"))
_NUMBER_CODES = (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR, gdb.TYPE_CODE_ENUM, gdb.TYPE_CODE_FLT)
_Item = TypeVar("_Item")
_printed_notes: set[str] = set()
gdb.events.stop.connect(lambda _: _printed_notes.clear())


def _string(value: gdb.Value) -> str | None:
    """Returns the text of a string that lives in the debugger, or None for any other value.

    An array of the program's may be texels, and is told apart by being still unread. Asking for the
    address instead would make gdb call malloc for a string.
    """
    type_ = value.type.strip_typedefs()
    is_text = type_.code == gdb.TYPE_CODE_ARRAY and type_.target().sizeof == 1
    return value.string() if is_text and not value.is_lazy else None


def _usage_error(function: str, problem: str) -> Error:
    return Error(f"{problem}; usage: {FUNCTIONS[function].splitlines()[1].partition(' ')[2]}")


def _line(function: str, allowed: Sequence[Option], texture: gdb.Value, text: str) -> Line:
    stray, options = parse_options(text, allowed, f"${function}")
    if stray:
        raise _usage_error(function, f"'{stray}' is not an option")
    expression = _string(texture)
    return Line(texture if expression is None else expression, "", options)


@contextlib.contextmanager
def _opened(line: Line) -> Iterator[Subject]:
    """Opens the subject, and prints only the notes that are new since the last stop.

    A breakpoint's condition calls a function at every hit, which would repeat them.
    """
    with opened(request.of(line, READ), quiet=True) as subject:
        yield subject
        output.say_notes(note for note in subject.notes if note not in _printed_notes)
        _printed_notes.update(subject.notes)


def _channel(channels: Sequence[_Item], index: int) -> _Item:
    if index >= len(channels):
        has = words.counted(len(channels), "channel")
        raise Error(f"--channel {index} is out of range: the texture has {has}")
    return channels[index]


def _coordinate(value: gdb.Value) -> int:
    with explained("a coordinate"):
        value = corrected(value)
    if kinds.code(value) not in _NUMBER_CODES or not float(value + 0.0).is_integer():
        raise Error("$texel takes whole texel coordinates; texfetch takes any others")
    return int(value)


def _one_texel(texture: Texture, place: Sequence[int]) -> lib.td_part:
    part = lib.td_texture_part(texture.native)
    if part.layers > 1 or part.faces > 1:
        name = "layer" if part.layers > 1 else "face"
        raise Error(f'the texture has several {name}s; add "--{name} N" as the last argument')
    sides = (part.box.width, part.box.height, part.box.depth)
    if any(side > 1 for side in sides[len(place) :]):
        raise _usage_error(
            "texel", f"the texture is {summary.size(texture.layout)}, so a coordinate is missing"
        )
    for axis, index, side in zip("xyz", place, sides):
        if not 0 <= index < side:
            raise Error(f"{axis} = {index} is out of range: {axis} runs from 0 to {side - 1}")
    x, y, z = (*place, 0, 0)[:3]
    return part.copy(box=lib.td_box(x, y, z, 1, 1, 1))


def _value(numbers: Sequence[float], dtype: str) -> gdb.Value:
    """Returns the numbers as one gdb value.

    Several give a vector and not an array, since gdb copies an array into the program to compare
    it.
    """
    # The type comes from an example number, since the program's language may have no name for it.
    code, example = ("d", 0.0) if "f" in dtype else ("Q", 2**63) if "u8" in dtype else ("q", 0)
    element = gdb.Value(example).type
    type_ = element.vector(len(numbers) - 1) if len(numbers) > 1 else element
    return gdb.Value(struct.pack(f"{len(numbers)}{code}", *numbers), type_)


def texel(values: Sequence[gdb.Value]) -> gdb.Value:
    text = _string(values[-1]) if len(values) > 1 else None
    place = [_coordinate(each) for each in (values[1:] if text is None else values[1:-1])]
    if not 1 <= len(place) <= 3:
        raise _usage_error("texel", "give a texture and one to three coordinates")
    line = _line("texel", _TEXEL_OPTIONS, values[0], text or "")
    channel = line.value("channel", READ.channel)
    with _opened(line) as subject:
        texture = subject.one()
        found = texels.read(texture.values(), _one_texel(texture, place))
    numbers = found.flat()
    return _value(numbers if channel is None else [_channel(numbers, channel)], found.dtype)


def texstat(values: Sequence[gdb.Value]) -> gdb.Value:
    name, text, *_ = (*map(_string, values[1:]), "", "")
    if name not in _STATISTICS or text is None or len(values) > 3:
        raise _usage_error("texstat", "give a texture, then a statistic's name in quotes")
    line = _line("texstat", _TEXSTAT_OPTIONS, values[0], text)
    channel = line.value("channel", READ.channel)
    with _opened(line) as subject:
        texture = subject.one()
        source = texture.values()
        levels = [lib.td_stats_compute(source, part) for part in texture.parts()]
    stats = lib.td_stats_of_all_levels(levels, len(levels))
    if channel is None:
        return gdb.Value(getattr(lib.td_stats_of_all_channels(stats), name))
    return gdb.Value(getattr(_channel(stats.channel[: stats.channels], channel), name))
