"""Locates the compiled code of the kernel that is in focus under cuda-gdb."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

import gdb

from ...errors import Error
from ...native import lib
from ..target.threads import frames

#: This takes the offset in a kernel, its symbol and its cubin's path from `info symbol`.
_SYMBOL_INFO = re.compile(r"(?: \+ (\d+))? in section \.text\.(\S+) of (.*)")


class Code(NamedTuple):
    """The range of a kernel's instructions, and its symbol and parameters."""

    start: int
    end: int
    signature: lib.td_signature


def of_kernel() -> Code:
    """Reads the kernel in focus from its cubin.

    cuda-gdb keeps each cubin as a file, even those that come from a core file.
    """
    *_, outermost = frames()
    place = _SYMBOL_INFO.search(gdb.execute(f"info symbol {outermost.pc()}", to_string=True))
    if not place:
        raise Error("cuda-gdb does not have the code of the kernel in focus")
    compiled = lib.td_compiled_read(os.fsencode(place[3]), place[2].encode())
    start = outermost.pc() - int(place[1] or 0)
    return Code(start, start + compiled.code_bytes, compiled.signature)
