"""A host function's integer arguments and result, where it has no debug information."""

from __future__ import annotations

import itertools
import struct
from typing import Sequence

import gdb

from ...errors import Error
from .threads import frames

_X86 = "i386:x86-64"
#: The result's, and then the arguments'.
_REGISTERS = {_X86: "rax rdi rsi rdx rcx r8 r9", "aarch64": "x0 x0 x1 x2 x3 x4 x5 x6 x7"}
_ON_THE_STACK = 6


def _is_x86() -> bool:
    return gdb.selected_frame().architecture().name() == _X86


def _names() -> list[str]:
    architecture = gdb.selected_frame().architecture().name()
    if architecture not in _REGISTERS:
        raise Error(f"texdump does not know how {architecture} passes arguments")
    return _REGISTERS[architecture].split()


def _register(name: str) -> int:
    return int(gdb.newest_frame().read_register(name)) % (1 << 64)


def words_at(address: int, count: int) -> list[int]:
    memory = gdb.selected_inferior().read_memory(address, 8 * count)
    return list(struct.unpack(f"<{count}Q", memory))


def _callers() -> gdb.Frame:
    """gdb also shows frames for inlined functions, and for those that have left by a jump."""
    real = (each for each in frames() if each.type() not in (gdb.INLINE_FRAME, gdb.TAILCALL_FRAME))
    caller = next(itertools.islice(real, 1, None), None)
    if caller is None:
        raise Error("gdb cannot find this function's caller")
    return caller


def arguments() -> list[int]:
    """At a function's start: those in registers, and then the next few."""
    rest = words_at(int(_callers().read_register("sp")), _ON_THE_STACK)
    return [*map(_register, _names()[1:]), *rest]


def large_struct(
    given: Sequence[int], position: int, words: int
) -> tuple[Sequence[int], Sequence[int]]:
    """Of `arguments`: a struct too large for registers, and the arguments that follow it."""
    if _is_x86():
        return given[-_ON_THE_STACK:][:words], given[position:]
    return words_at(given[position], words), given[position + 1 :]


def return_address() -> int:
    return _callers().pc()


def result() -> int:
    """An int, just after the return."""
    return _register(_names()[0]) & 0xFFFFFFFF
