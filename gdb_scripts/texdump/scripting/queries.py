"""The work of $texel and $texstat."""

from __future__ import annotations

import struct
from typing import Any, Sequence

import gdb

from .. import parts, report, stats
from ..arguments import Arguments, Parsed, parse_options
from ..errors import Error
from ..expressions import kinds
from ..native import lib
from ..options import BYTES, CHANNEL, PART, ROUTE, Option
from ..subject import opened
from . import texels
from .functions import HELP

_STATISTICS = ("min", "max", "mean", "nan", "inf", "zero")
_TEXSTAT_OPTIONS = (CHANNEL, *PART.options, *BYTES.options, *ROUTE.options)
_TEXEL_OPTIONS = tuple(each for each in _TEXSTAT_OPTIONS if each.name not in ("slice", "region"))
_NUMBERS = (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR, gdb.TYPE_CODE_ENUM, gdb.TYPE_CODE_FLT)


def _string(value: gdb.Value) -> str | None:
    """The text of a string that lives in the debugger. The program's arrays may be texels.

    Those are still unread. Asking for the address instead would make gdb call malloc for a string.
    """
    type_ = value.type.strip_typedefs()
    is_text = type_.code == gdb.TYPE_CODE_ARRAY and type_.target().sizeof == 1
    return value.string() if is_text and not value.is_lazy else None


def _misuse(function: str, problem: str) -> Error:
    return Error(f"{problem}; usage: {HELP[function].splitlines()[1].partition(' ')[2]}")


def _arguments(
    function: str, allowed: Sequence[Option], texture: gdb.Value, text: str
) -> Arguments:
    stray, options = parse_options(text, allowed, f"${function}")
    if stray:
        raise _misuse(function, f"'{stray}' is not an option")
    expression = _string(texture)
    return Parsed(texture if expression is None else expression, "", options).evaluate()


def _channel(channels: Sequence[Any], index: int) -> Any:
    if index >= len(channels):
        has = report.counted(len(channels), "channel")
        raise Error(f"--channel {index} is out of range: the texture has {has}")
    return channels[index]


def _coordinate(value: gdb.Value) -> int:
    value = kinds.referent(value)
    if kinds.code(value) not in _NUMBERS or not float(value + 0.0).is_integer():
        raise Error("$texel takes whole texel coordinates; texfetch takes any others")
    return int(value)


def _one_texel(arguments: Arguments, layout: Any, place: Sequence[int]) -> Any:
    part = parts.select_one(arguments, layout)
    if part.layers > 1 or part.faces > 1:
        name = "layer" if part.layers > 1 else "face"
        raise Error(f'the texture has several {name}s; add "--{name} N" as the last argument')
    sides = (part.box.width, part.box.height, part.box.depth)
    if any(side > 1 for side in sides[len(place) :]):
        raise _misuse("texel", f"the texture is {report.size(layout)}, so a coordinate is missing")
    for axis, index, side in zip("xyz", place, sides):
        if not 0 <= index < side:
            raise Error(f"{axis} = {index} is out of range: {axis} runs from 0 to {side - 1}")
    part.box = lib.td_box(*(*place, 0, 0)[:3], 1, 1, 1)
    return part


def _vector(numbers: Sequence[float]) -> gdb.Value:
    """Not an array, which gdb would copy into the program, with a call, to compare it."""
    element = gdb.Value(numbers[0]).type
    code = "d" if isinstance(numbers[0], float) else "q"
    return gdb.Value(
        struct.pack(f"{len(numbers)}{code}", *numbers), element.vector(len(numbers) - 1)
    )


def texel(values: Sequence[gdb.Value]) -> gdb.Value:
    text = _string(values[-1]) if len(values) > 1 else None
    place = [_coordinate(each) for each in (values[1:] if text is None else values[1:-1])]
    if not 1 <= len(place) <= 3:
        raise _misuse("texel", "give a texture and one to three coordinates")
    arguments = _arguments("texel", _TEXEL_OPTIONS, values[0], text or "")
    with opened(arguments, quiet=True) as subject:
        texture = subject.one()
        source = texture.values()
        numbers = texels.read(source, _one_texel(arguments, texture.layout, place)).flat()
    if arguments.channel is None and len(numbers) > 1:
        return _vector(numbers)
    return gdb.Value(_channel(numbers, arguments.channel or 0))


def texstat(values: Sequence[gdb.Value]) -> gdb.Value:
    name, text, *_ = (*map(_string, values[1:]), "", "")
    if name not in _STATISTICS or text is None or len(values) > 3:
        raise _misuse("texstat", "give a texture, then a statistic's name in quotes")
    arguments = _arguments("texstat", _TEXSTAT_OPTIONS, values[0], text)
    with opened(arguments, quiet=True) as subject:
        texture = subject.one()
        source = texture.values()
        picked = parts.select(arguments, texture.layout)
        channels = stats.channels([stats.compute(source, part) for part in picked])
    if arguments.channel is not None:
        channels = [_channel(channels, arguments.channel)]
    return gdb.Value(getattr(stats.merge(channels), name))
