"""The compiled code of the kernel in focus."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

import gdb

from ...errors import Error
from ...native import lib
from ..target.threads import frames

_PLACE = re.compile(r"(?: \+ (\d+))? in section \.text\.(\S+) of (.*)")


class Code(NamedTuple):
    start: int
    end: int
    signature: lib.td_signature


def of_kernel() -> Code:
    """cuda-gdb keeps each cubin as a file, also those of a core."""
    *_, outermost = frames()
    place = _PLACE.search(gdb.execute(f"info symbol {outermost.pc()}", to_string=True))
    if not place:
        raise Error("cuda-gdb does not have the code of the kernel in focus")
    compiled = lib.td_compiled_read(os.fsencode(place[3]), place[2].encode())
    start = outermost.pc() - int(place[1] or 0)
    return Code(start, start + compiled.code_bytes, compiled.signature)
