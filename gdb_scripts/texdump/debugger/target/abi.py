"""Reads a host function's integer arguments and result by the calling convention.

This serves for functions that have no debug information, such as those of CUDA's libraries.
"""

from __future__ import annotations

import itertools
import struct
from typing import Sequence

import gdb

from ...errors import Error
from .threads import frames

_X86 = "i386:x86-64"
#: For each architecture, the register of the result and then those of the arguments.
_REGISTERS = {_X86: "rax rdi rsi rdx rcx r8 r9", "aarch64": "x0 x0 x1 x2 x3 x4 x5 x6 x7"}
#: `arguments` reads this many words from the stack, after those in registers.
_STACK_ARGUMENTS = 6
_WORD_BYTES = 8
_INT_MASK = 0xFFFFFFFF


def _is_x86() -> bool:
    return gdb.selected_frame().architecture().name() == _X86


def _register_names() -> list[str]:
    architecture = gdb.selected_frame().architecture().name()
    if architecture not in _REGISTERS:
        raise Error(f"texdump does not know how {architecture} passes arguments")
    return _REGISTERS[architecture].split()


def _register(name: str) -> int:
    return int(gdb.newest_frame().read_register(name)) % (1 << 64)


def words_at(address: int, count: int) -> list[int]:
    memory = gdb.selected_inferior().read_memory(address, _WORD_BYTES * count)
    return list(struct.unpack(f"<{count}Q", memory))


def _caller_frame() -> gdb.Frame:
    """Returns the frame that the current function returns to.

    It skips the frames that gdb shows for inlined functions, and for those that have left by a
    jump.
    """
    real = (each for each in frames() if each.type() not in (gdb.INLINE_FRAME, gdb.TAILCALL_FRAME))
    caller = next(itertools.islice(real, 1, None), None)
    if caller is None:
        raise Error("gdb cannot find this function's caller")
    return caller


def arguments() -> list[int]:
    """Returns the arguments in registers and the first few on the stack, at a function's start."""
    rest = words_at(int(_caller_frame().read_register("sp")), _STACK_ARGUMENTS)
    return [*map(_register, _register_names()[1:]), *rest]


def large_struct(
    all_arguments: Sequence[int], position: int, words: int
) -> tuple[Sequence[int], Sequence[int]]:
    """Returns the words of a struct that is too large for registers, and the arguments after it.

    `all_arguments` comes from `arguments`. x86-64 passes such a struct on the stack, and AArch64
    passes a pointer to it.
    """
    if _is_x86():
        return all_arguments[-_STACK_ARGUMENTS:][:words], all_arguments[position:]
    return words_at(all_arguments[position], words), all_arguments[position + 1 :]


def return_address() -> int:
    return _caller_frame().pc()


def result() -> int:
    """Returns the int that a function has just returned."""
    return _register(_register_names()[0]) & _INT_MASK
