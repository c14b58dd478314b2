"""Turns the text of an option into its value. Numbers are gdb expressions."""

from __future__ import annotations

import math
import os
import re
from typing import Sequence

from . import grammar
from .errors import Error
from .native import lib
from .options import KINDS

_UINT32_MAX = 2**32 - 1
_UINT64_MAX = 2**64 - 1
_LONGEST_TIMEOUT = 86400

FACES = ("+x", "-x", "+y", "-y", "+z", "-z")


def _number(text: str) -> float:
    """An int where the expression is an integer or a pointer, so that 64 bits stay exact."""
    if not text:
        raise Error("a number is missing")
    # Plain literals mean the same here as in gdb, and are far cheaper.
    if re.fullmatch(r"-?(0|[1-9][0-9]{0,19})", text):
        return int(text)
    if re.fullmatch(r"-?[0-9]+\.[0-9]*([eE][-+]?[0-9]+)?", text):
        return float(text)
    return _evaluated(text)


def _evaluated(text: str) -> float:
    import gdb

    from . import expressions

    value = expressions.evaluate(text)
    code = value.type.strip_typedefs().code
    if code == gdb.TYPE_CODE_FLT:
        return float(value)
    whole = (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_ENUM, gdb.TYPE_CODE_CHAR, gdb.TYPE_CODE_BOOL)
    if code not in (*whole, gdb.TYPE_CODE_PTR):
        raise Error(f"'{text}' has the type {value.type}, not a number's")
    return int(value)


def integer(text: str, low: int = 0, high: int = _UINT32_MAX) -> int:
    number = _number(text)
    if not math.isfinite(number) or number != int(number):
        raise Error(f"{number} is not a whole number")
    if number < low:
        raise Error(f"{int(number)} is too small; the least is {low}")
    if number > high:
        raise Error(f"{int(number)} is too large; the most is {high}")
    return int(number)


def positive(text: str) -> int:
    return integer(text, 1)


def device(text: str) -> int:
    return integer(text, 0, 2**31 - 1)


def wide(text: str) -> int:
    """An address or a count of bytes."""
    return integer(text, 1, _UINT64_MAX)


def real(text: str) -> float:
    number = float(_number(text))
    if not math.isfinite(number):
        raise Error(f"{number} is not a finite number")
    return number


def tolerance(text: str) -> float:
    number = real(text)
    if number < 0:
        raise Error(f"{number:g} is negative; give 0 or more")
    return number


def seconds(text: str) -> float:
    number = real(text)
    if not 0 < number <= _LONGEST_TIMEOUT:
        raise Error(f"give more than 0 and at most {_LONGEST_TIMEOUT} seconds")
    return number


def _items(text: str, counts: tuple[int, ...], form: str) -> list[str]:
    items = grammar.split_list(text)
    if len(items) not in counts:
        raise Error(f"give {form}")
    return items


def level(text: str) -> int | str:
    return text if text == "all" else integer(text)


def face(text: str) -> int:
    return FACES.index(text) if text in FACES else integer(text, 0, 5)


def channel(text: str) -> int:
    return "rgba".index(text) if text in ("r", "g", "b", "a") else integer(text, 0, 3)


def slice_(text: str) -> tuple[str, int]:
    match = re.match(r"([xyz])\s*=(?!=)\s*", text)
    return (match[1], integer(text[match.end() :])) if match else ("z", integer(text))


def region(text: str) -> tuple[int, ...]:
    items = _items(text, (2, 4, 6), "X,Y,W,H or X,Y,Z,W,H,D (or X,W)")
    numbers = tuple(map(integer, items))
    if 0 in numbers[len(numbers) // 2 :]:
        raise Error("the region is empty; its sizes come after its corner, and are at least 1")
    return numbers


def size(text: str) -> tuple[int, ...]:
    return tuple(map(positive, _items(text, (1, 2, 3), "W or W,H or W,H,D")))


def coordinates(text: str) -> tuple[float, ...]:
    """NaN and infinity pass, since a kernel may well fetch there."""
    return tuple(map(_number, _items(text, (1, 2, 3), "U or U,V or U,V,W")))


def range_(text: str) -> tuple[float, float]:
    low, high = map(real, _items(text, (2,), "LO,HI"))
    if low >= high:
        raise Error(f"LO must be less than HI, but they are {low:g} and {high:g}")
    return low, high


def fill(text: str) -> float | str:
    return text if text in ("auto", "none") else real(text)


def channels(text: str) -> str:
    letters = grammar.unquote(text).lower()
    if not re.fullmatch(r"[rgba]{1,4}", letters):
        raise Error("give one to four of the letters r, g, b and a, such as bgr")
    return letters


def path(text: str) -> str:
    return os.path.expanduser(grammar.unquote(text))


def format_(text: str) -> str:
    name = grammar.unquote(text)
    lib.td_format_parse(name.encode(errors="replace"), lib.td_format())
    return name


def _one_of(text: str, names: Sequence[str]) -> str:
    name = grammar.unquote(text)
    if name not in names:
        raise Error(f"use one of {', '.join(names)}")
    return name


def kind(text: str) -> str:
    return _one_of(text, KINDS)


def colormap(text: str) -> str:
    return _one_of(text, colormap_names())


def verbatim(text: str) -> str:
    return text


def format_names() -> tuple[str, ...]:
    types = range(lib.TD_TYPE_UINT8, lib.TD_TYPE_SNORM16 + 1)
    formats = (lib.td_format(type_, count) for type_ in types for count in (1, 2, 3, 4))
    return tuple(lib.td_format_name(each).decode() for each in formats)


def colormap_names() -> tuple[str, ...]:
    names: list[str] = []
    while name := lib.td_colormap_name(len(names)):
        names.append(name.decode())
    return tuple(names)
