"""Turns the text of an option into its value.

Each method of `Reader`, and most functions here, convert one kind of value, and are passed to
`Line.value`. They raise Error for bad text, and `Line.value` adds the option's name.
"""

from __future__ import annotations

import itertools
import math
import os
import re
from typing import Callable, Sequence

from ..errors import Error
from ..native import lib
from . import grammar
from .options import FACES, KINDS, MATRICES

#: One day, in seconds.
_LONGEST_TIMEOUT = 86400
#: The limits of the C types in which the plugin takes these numbers.
_INT32_MAX = 2**31 - 1
_UINT32_MAX = 2**32 - 1
_UINT64_MAX = 2**64 - 1
_LAST_CUBE_FACE = 5
#: This matches a size as texdump prints it, such as 600x400, but not the number 0x40.
_PRINTED_SIZE = re.compile(r"[1-9]\d*(x\d+){1,2}")
#: This matches a format's name in OpenGL, such as rgba8 or r32f.
_GRAPHICS_FORMAT = re.compile(r"(r|rg|rgb|rgba)(?:(8|16)|(16|32)f)", re.I)


class Reader:
    """Reads the option values that are numbers, each of which may be an expression.

    `evaluate` is called for any text that is not a plain literal. Where a vector such as a float2
    is allowed, `evaluate_vector` is called instead, and returns the vector's members.
    """

    def __init__(
        self,
        evaluate: Callable[[str], float],
        evaluate_vector: Callable[[str], Sequence[float]] | None = None,
    ) -> None:
        self._evaluate = evaluate
        self._evaluate_vector = evaluate_vector or (lambda text: [evaluate(text)])

    def _number(self, text: str) -> float:
        literal = _literal(text)
        return self._evaluate(text) if literal is None else literal

    def _members(self, text: str) -> tuple[float, ...]:
        """Flattens a list of numbers and vectors. A float4's last member is left out."""
        items = ((item, _literal(item)) for item in grammar.split_list(text))
        vectors = [
            self._evaluate_vector(item) if literal is None else [literal] for item, literal in items
        ]
        return tuple(number for vector in vectors for number in vector[:3])

    def integer(self, text: str, low: int = 0, high: int = _UINT32_MAX) -> int:
        number = self._number(text)
        if not math.isfinite(number) or number != int(number):
            raise Error(f"{number} is not a whole number")
        if number < low:
            raise Error(f"{int(number)} is too small; the least is {low}")
        if number > high:
            raise Error(f"{int(number)} is too large; the most is {high}")
        return int(number)

    def positive(self, text: str) -> int:
        return self.integer(text, 1)

    def device(self, text: str) -> int:
        return self.count(text)

    def count(self, text: str) -> int:
        return self.integer(text, 0, _INT32_MAX)

    def wide(self, text: str) -> int:
        """Reads an address or a count of bytes, which may need 64 bits."""
        return self.integer(text, 1, _UINT64_MAX)

    def real(self, text: str) -> float:
        number = float(self._number(text))
        if not math.isfinite(number):
            raise Error(f"{number} is not a finite number")
        return number

    def tolerance(self, text: str) -> float:
        number = self.real(text)
        if number < 0:
            raise Error(f"{number:g} is negative; give 0 or more")
        return number

    def seconds(self, text: str) -> float:
        number = self.real(text)
        if not 0 < number <= _LONGEST_TIMEOUT:
            raise Error(f"give more than 0 and at most {_LONGEST_TIMEOUT} seconds")
        return number

    def face(self, text: str) -> int:
        return FACES.index(text) if text in FACES else self.integer(text, 0, _LAST_CUBE_FACE)

    def channel(self, text: str) -> int:
        if text in ("r", "g", "b", "a"):
            return "rgba".index(text)
        return self.integer(text, 0, lib.TD_MOST_CHANNELS - 1)

    def slice(self, text: str) -> tuple[int, int]:
        """Returns the axis, as an `enum td_axis`, and the index along it."""
        match = re.match(r"([xyz])\s*=(?!=)\s*", text)
        axis, index = (match[1], text[match.end() :]) if match else ("z", text)
        return 1 << "xyz".index(axis), self.integer(index)

    def region(self, text: str) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """Returns the region's corner and its sizes."""
        items = _items(text, (2, 4, 6), "X,Y,W,H or X,Y,Z,W,H,D (or X,W)")
        numbers, axes = tuple(map(self.integer, items)), len(items) // 2
        if 0 in numbers[axes:]:
            raise Error("the region is empty; its sizes come after its corner, and are at least 1")
        return numbers[:axes], numbers[axes:]

    def size(self, text: str) -> tuple[int, ...]:
        if _PRINTED_SIZE.fullmatch(text):
            text = text.replace("x", ",")
        return tuple(map(self.positive, _items(text, (1, 2, 3), "W or W,H or W,H,D")))

    def coordinates(self, text: str) -> tuple[float, ...]:
        """Reads up to three numbers. It allows NaN and infinity, since a kernel may fetch there."""
        numbers = self._members(text)
        if len(numbers) > 3:
            raise Error("give U or U,V or U,V,W")
        return numbers

    def position(self, text: str) -> tuple[int, ...]:
        """Reads a texel's column, row and slice, or a vector of them such as an int2."""
        numbers = self._members(text)
        if len(numbers) > 3 or not all(0 <= n <= _UINT32_MAX and n == int(n) for n in numbers):
            raise Error(
                "give X or X,Y or X,Y,Z, as whole numbers from 0; texfetch takes any others"
            )
        return tuple(map(int, numbers))

    def gradients(self, text: str, axes: int) -> tuple[tuple[float, ...], tuple[float, ...]]:
        numbers = self._members(text)
        if len(numbers) != 2 * axes:
            raise Error(f"give DX,DY, each with as many numbers as --at has, which is {axes}")
        return numbers[:axes], numbers[axes:]

    def range(self, text: str) -> tuple[float, float]:
        low, high = map(self.real, _items(text, (2,), "LO,HI, auto, minmax or a share such as 99%"))
        if low >= high:
            raise Error(f"LO must be less than HI, but they are {low:g} and {high:g}")
        return low, high

    def percent(self, text: str) -> float:
        number = self.real(text[:-1].strip())
        if not 0 <= number <= 100:
            raise Error("give a share from 0% to 100%")
        return number


def _literal(text: str) -> float | None:
    """Returns the value of a plain decimal literal, or None for any other text.

    Such literals mean the same to Python as to gdb, and are far cheaper to convert here.
    """
    if not text:
        raise Error("a number is missing")
    if re.fullmatch(r"-?(0|[1-9][0-9]{0,19})", text):
        return int(text)
    return float(text) if re.fullmatch(r"-?[0-9]+\.[0-9]*([eE][-+]?[0-9]+)?", text) else None


def _items(text: str, counts: tuple[int, ...], form: str) -> list[str]:
    items = grammar.split_list(text)
    if len(items) not in counts:
        raise Error(f"give {form}")
    return items


def channels(text: str) -> bytes:
    letters = grammar.unquote(text).lower()
    if not re.fullmatch(r"[rgba]{1,4}", letters):
        raise Error("give one to four of the letters r, g, b and a, such as bgr")
    return letters.encode()


def shown_channels(text: str) -> bytes:
    """Reads a picture's channels, which are given as letters (bgr) or numbers (4,5,6)."""
    numbers = re.sub(r"\s*,\s*", ",", grammar.unquote(text))
    if not numbers[:1].isdigit():
        return channels(text)
    if not re.fullmatch(r"[0-9]+(,[0-9]+){0,3}", numbers):
        raise Error("give one to four numbers, such as 4,5,6")
    return numbers.encode()


def order(text: str) -> bytes:
    letters = grammar.unquote(text).lower()
    if len(set(letters)) < len(letters) or not set("hw") <= set(letters) <= set("nchw"):
        raise Error("give h and w, with n and c if need be, once each and slowest first: chw")
    return letters.encode()


def path(text: str) -> str:
    return os.path.expanduser(grammar.unquote(text))


def texel_format(text: str) -> lib.td_format:
    name = grammar.unquote(text)
    match = _GRAPHICS_FORMAT.fullmatch(name)
    if match:
        letters, integer_bits, float_bits = match.groups()
        name = f"uint{integer_bits}" if integer_bits else f"float{float_bits}"
        name += f"x{len(letters)}" if len(letters) > 1 else ""
    return lib.td_format_parse(name.encode(errors="replace"))


def _one_of(text: str, names: Sequence[str]) -> str:
    name = grammar.unquote(text)
    if name not in names:
        raise Error(f"use one of {', '.join(names)}")
    return name


def kind(text: str) -> str:
    return _one_of(text, KINDS)


def matrix(text: str) -> int:
    """Returns an `enum td_matrix`, whose 0 stands for no choice."""
    return MATRICES.index(_one_of(text, MATRICES)) + 1


def colormap(text: str) -> bytes:
    return _one_of(text, colormap_names()).encode()


def format_names() -> list[str]:
    types = range(lib.TD_TYPE_UINT8, lib.TD_TYPE_BFLOAT16 + 1)
    formats = (lib.td_format(type_, count) for type_ in types for count in (1, 2, 3, 4))
    videos = (lib.td_format(type_, 3) for type_ in range(lib.TD_TYPE_NV12, lib.TD_TYPE_COUNT))
    return [lib.td_format_name(each).decode() for each in (*formats, *videos)]


def colormap_names() -> list[str]:
    names = itertools.takewhile(bool, map(lib.td_colormap_name, itertools.count()))
    return [name.decode() for name in names if name]
