"""Has gdb apply one operator to values that have already been read.

The values reach gdb's expression through a convenience function, so C's rules for types and
arithmetic remain gdb's own.
"""

from __future__ import annotations

import gdb

from .kinds import CLASSES, code, in_memory
from .memory import space_of
from .syntax import UnsupportedError

#: gdb refuses a larger value by default (its setting max-value-size).
_GDB_MOST_VALUE_BYTES = 1 << 16
_ADDRESS_SPACE_BYTES = 1 << 48


def is_type(text: str) -> bool:
    try:
        gdb.parse_and_eval(f"sizeof(({text})0)")
    except gdb.error as error:
        return str(error).startswith(("Invalid cast", "Attempt to take"))
    return True


class _Operands(gdb.Function):
    """Internal to texdump: hands gdb the operands of one operator."""

    values: tuple[gdb.Value, ...] = ()

    def invoke(self, *arguments: gdb.Value) -> gdb.Value:
        return self.values[int(arguments[0])]


_operands = _Operands("_texdump_operand")


def apply(template: str, *values: gdb.Value) -> gdb.Value:
    """Has gdb evaluate a template such as "{} + {}", whose operator must not make a call."""
    outer, _operands.values = _operands.values, values
    try:
        names = (f"$_texdump_operand({position})" for position in range(len(values)))
        return gdb.parse_and_eval(template.format(*names))
    finally:
        _operands.values = outer


def without_operators(value: gdb.Value) -> gdb.Value:
    """Returns the value, or raises UnsupportedError if an operator on it might make a call.

    A class may overload the operator, and gdb calls malloc for an array that is not in memory.
    """
    if code(value) in CLASSES or (code(value) == gdb.TYPE_CODE_ARRAY and not in_memory(value)):
        raise UnsupportedError
    return value


def repeat(first: gdb.Value, count: int) -> gdb.Value:
    """Returns `first@count`, as an array that stays unread where possible.

    gdb's own operator reads all of it at once, as host memory, and by default refuses over 64 KiB.
    """
    small = count * first.type.sizeof <= _GDB_MOST_VALUE_BYTES
    if count < 1 or not in_memory(first) or (small and space_of(first.type)):
        return apply("{}@{}", first, gdb.Value(count))
    if count * first.type.sizeof >= _ADDRESS_SPACE_BYTES:
        raise gdb.error(f"no memory holds {count} elements")
    return apply("&{}", first).cast(first.type.array(count - 1).pointer()).dereference()
