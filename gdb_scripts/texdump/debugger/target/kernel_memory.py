"""Reads a kernel's shared, local, constant or parameter memory, as the thread in focus sees it."""

from __future__ import annotations

import ctypes

import gdb

from ...errors import Error
from ...native import lib
from . import cuda_gdb
from .debugger import callback

#: None of these memories is larger, so this stands in for a size that is not known.
_MOST_BYTES = 512 << 10
#: Memory is read in pieces, since gdb refuses a value of over 64 KiB by default.
_PIECE_BYTES = 32 << 10


def memory_at(space: str, start: int, size: int | None) -> lib.td_memory:
    """Returns the memory from `start` on for the plugin. `size` is None unless a type tells it."""

    def read(offset: int, pitch: int, row_bytes: int, rows: int, into: int) -> None:
        first, length = start + offset, pitch * (rows - 1) + row_bytes
        data = cuda_gdb.read_in_focus(space, first, length)
        if data is None:
            if size is None or space == "generic":
                raise Error(
                    f"this cuda-gdb cannot tell where {space} memory ends; name an array, or "
                    "p[0]@COUNT"
                )
            data = bytes_at(space, first, length)
        for row in range(rows):
            ctypes.memmove(into + row * row_bytes, data[row * pitch :][:row_bytes], row_bytes)

    return lib.td_memory(size or _MOST_BYTES, callback(lib.td_memory_reader, read))


def bytes_at(space: str, start: int, size: int) -> bytes:
    """Reads by evaluating expressions. Past the memory's end this gives zeros, and no error."""
    pieces = range(start, start + size, _PIECE_BYTES)
    return b"".join(_evaluate(space, at, min(_PIECE_BYTES, start + size - at)) for at in pieces)


def _evaluate(space: str, address: int, size: int) -> bytes:
    try:
        value = gdb.parse_and_eval(f"*(@{space} unsigned char *){address}@{size}")
        return value.string("latin-1", length=size).encode("latin-1")
    except gdb.error as error:
        raise Error(f"cuda-gdb cannot read {space} memory at {address:#x}: {error}") from None
