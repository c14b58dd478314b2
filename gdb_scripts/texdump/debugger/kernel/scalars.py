"""Lists the numbers that a launch is given, such as sizes and factors.

Two runs are compared by these. So whatever may differ between equal runs is left out as far as it
can be told: handles, addresses, and the padding in a struct.
"""

from __future__ import annotations

import ctypes
import functools
import itertools
import math
import struct
from typing import Iterator, NamedTuple, Sequence

import gdb

from ...native import lib
from ...native.texture import Reference
from ...text.words import format_name
from ..expressions import formats
from ..expressions.kinds import AGGREGATES, data_members, kind_of
from .declaration import Kernel, Parameter, format_of_symbol_type, kernel_named
from .launch import Launch

#: This many numbers of one argument are looked at, so that a large struct costs little.
_MOST_FIELDS = 256
_CACHED_KERNELS = 256
_HALF_BYTES = 4
_CODES = {
    **dict(zip(("int8", "int16", "int32", "int64"), "bhiq")),
    **dict(zip(("uint8", "uint16", "uint32", "uint64"), "BHIQ")),
    **{"bool": "B", "float16": "e", "bfloat16": "H", "float32": "f", "float64": "d"},
}
_SIGNED_CODES = {1: "b", 2: "h", 4: "i", 8: "q"}
#: With no type, bits are taken for a float if that has a magnitude between these two.
_LEAST_USUAL, _GREATEST_USUAL = 1e-12, 1e12
#: A reader of JSON may round a larger integer, so it is given as text.
_GREATEST_EXACT = 1 << 53
#: These many digits always tell one float32 from its neighbours.
_FLOAT32_DIGITS = 9


class _Field(NamedTuple):
    """The place of a number in an argument."""

    name: str
    offset: int
    size: int
    #: The name of its format, or None if that is not known.
    type: str | None

    @property
    def may_be_use(self) -> bool:
        return self.type is None or (self.size == lib.TD_WORD_BYTES and self.type != "float64")


class Scalars(NamedTuple):
    #: Each has a name, a type and a value.
    numbers: list[dict[str, object]]
    #: These are the words that look like addresses but are no uses, such as the host's, by name.
    addresses: dict[str, int]


def scalars(launch: Launch, references: Sequence[Reference], most: int) -> Scalars:
    """Returns the first `most` numbers in the arguments, less the launch's uses in `references`."""
    uses = {(each.given.argument, each.given.offset) for each in references if each.given}
    sizes = tuple(map(len, launch.arguments))
    found = Scalars([], {})
    for position, fields in enumerate(_fields(kernel_named(launch.symbol), sizes)):
        data = launch.arguments[position]
        for field in fields:
            start = field.offset - field.offset % lib.TD_WORD_BYTES
            word = int.from_bytes(data[start : start + lib.TD_WORD_BYTES], "little")
            if field.may_be_use and (position, start) in uses:
                continue
            if not (field.may_be_use and lib.td_seems_an_address(word)):
                found.numbers.extend(_scalars_of(field, data[field.offset :][: field.size]))
            elif start == field.offset:
                found.addresses[field.name] = word
            if len(found.numbers) >= most:
                return found._replace(numbers=found.numbers[:most])
    return found


@functools.lru_cache(maxsize=_CACHED_KERNELS)
def _fields(kernel: Kernel, sizes: tuple[int, ...]) -> list[list[_Field]]:
    parameters = kernel.parameters(list(sizes))
    return [
        list(itertools.islice(_fields_of_parameter(parameter, size), _MOST_FIELDS))
        for parameter, size in zip(parameters, sizes)
    ]


def _fields_of_parameter(parameter: Parameter, size: int) -> Iterator[_Field]:
    name, format_ = parameter.name, format_of_symbol_type(parameter.symbol_type)
    if parameter.type is not None:
        yield from _typed_fields(parameter.type, name, 0)
    elif format_ and lib.td_format_bytes(format_) == size:
        step, type_ = size // format_.channels, format_name(lib.td_format(format_.type, 1))
        members = [f".{axis}" for axis in "xyzw"] if format_.channels > 1 else [""]
        for member, offset in zip(members, range(0, size, step)):
            yield _Field(name + member, offset, step, type_)
    elif not parameter.symbol_type.endswith("*"):
        step = size if size in _SIGNED_CODES else _HALF_BYTES
        for offset in range(0, size - step + 1, step):
            yield _Field(name + f"+{offset}" * bool(offset), offset, step, None)


def _typed_fields(type_: gdb.Type, name: str, offset: int) -> Iterator[_Field]:
    """Yields the numbers in a type. A union or a bit field may hold padding, and is left out."""
    plain = type_.strip_typedefs()
    if kind_of(type_) not in (None, "handle"):
        return
    format_ = formats.of_type(plain)
    one_number = format_name(format_) if format_ and format_.channels == 1 else ""
    # The 16-bit floats are classes.
    if one_number and (plain.code not in AGGREGATES or one_number.endswith("float16")):
        yield _Field(name, offset, struct.calcsize(_CODES[one_number]), one_number)
    elif plain.code == gdb.TYPE_CODE_ARRAY and plain.target().sizeof:
        for i, at in enumerate(range(0, plain.sizeof, plain.target().sizeof)[:_MOST_FIELDS]):
            yield from _typed_fields(plain.target(), f"{name}[{i}]", offset + at)
    elif plain.code == gdb.TYPE_CODE_STRUCT:
        for each in data_members(plain):
            member_name = f"{name}.{each.name}" if each.name and not each.is_base_class else name
            if each.type is not None and not each.bitsize:
                yield from _typed_fields(each.type, member_name, offset + (each.bitpos or 0) // 8)


def _scalars_of(field: _Field, data: bytes) -> Iterator[dict[str, object]]:
    if field.type is None and _is_pair(data):
        for at in (0, _HALF_BYTES):
            half = field._replace(name=field.name + f"+{at}" * bool(at))
            yield from _scalars_of(half, data[at : at + _HALF_BYTES])
    elif field.type is None or field.type in _CODES:
        code = _CODES[field.type] if field.type else _plausible_code(data)
        if field.type == "bfloat16":  # It is the upper half of a float32.
            code, data = "f", bytes(2) + data
        yield {"name": field.name, "type": field.type, "value": _value(code, data)}


def _is_usual(code: str, data: bytes) -> bool:
    return bool(_LEAST_USUAL < abs(struct.unpack(f"<{code}", data)[0]) < _GREATEST_USUAL)


def _is_pair(data: bytes) -> bool:
    """Whether a word is more likely two numbers, such as a width and a height, than one."""
    if len(data) != lib.TD_WORD_BYTES or _is_usual("d", data):
        return False
    return abs(int.from_bytes(data, "little", signed=True)) >> 8 * _HALF_BYTES != 0


def _plausible_code(data: bytes) -> str:
    real = {_HALF_BYTES: "f", lib.TD_WORD_BYTES: "d"}.get(len(data))
    return real if real and _is_usual(real, data) else _SIGNED_CODES[len(data)]


def _value(code: str, data: bytes) -> int | float | str:
    """Returns a number as JSON can hold it. A float32 gets the fewest digits that give it back."""
    value: int | float = struct.unpack(f"<{code}", data)[0]
    if isinstance(value, int):
        return value if abs(value) <= _GREATEST_EXACT else hex(value)
    if not math.isfinite(value):
        return str(value)
    for digits in range(1, _FLOAT32_DIGITS + 1) if code == "f" else ():
        rounded = float(f"{value:.{digits}g}")
        if ctypes.c_float(rounded).value == value:
            return rounded
    return value
