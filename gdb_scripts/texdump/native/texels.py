"""Copies texel values into the debugger, in a form that NumPy takes without another copy."""

from __future__ import annotations

import ctypes
import os
import struct
import weakref

from ..errors import Error
from . import lib

#: The `struct` module's code for each of NumPy's type codes.
_STRUCT_CODES = {"u1": "B", "i1": "b", "u2": "H", "i2": "h", "u4": "I", "i4": "i"}
_STRUCT_CODES.update({"u8": "Q", "i8": "q", "b1": "?", "f2": "e", "f4": "f", "f8": "d"})
#: A smaller buffer comes from Python's own heap.
_LEAST_CACHED_BYTES = 64 << 10


def scratch(size: int) -> ctypes.Array[ctypes.c_char]:
    """Returns a buffer with any contents. It goes back to the plugin's cache once it is unused."""
    if size < _LEAST_CACHED_BYTES:
        return ctypes.create_string_buffer(size)
    buffer = lib.td_buffer_acquire(size)
    data = (ctypes.c_char * size).from_address(
        ctypes.cast(buffer.bytes, ctypes.c_void_p).value or 0
    )
    weakref.finalize(data, lib.td_buffer_release, buffer)
    return data


class Texels:
    """A copy of a part of a texture, with the axes and type of its .npy file."""

    def __init__(self, data: bytearray, shape: tuple[int, ...], dtype: str) -> None:
        #: The values in C order.
        self.data = data
        self.shape = shape
        #: The type of the values as NumPy spells it, such as "<f4".
        self.dtype = dtype
        #: What a command would have printed, such as that the GPU may still change the texels.
        self.notes: list[str] = []

    @property
    def __array_interface__(self) -> dict[str, object]:
        return {"version": 3, "shape": self.shape, "typestr": self.dtype, "data": self.data}

    def tobytes(self) -> bytes:
        return bytes(self.data)

    def flat(self) -> tuple[float, ...]:
        """Every value as a Python number, in C order."""
        count = len(self.data) // int(self.dtype[2:])
        return struct.unpack(f"<{count}{_STRUCT_CODES[self.dtype[1:]]}", self.data)

    def __repr__(self) -> str:
        return f"Texels(shape={self.shape}, dtype={self.dtype!r})"


def read(source: lib.td_source, part: lib.td_part) -> Texels:
    format_ = source.layout.format
    size = lib.td_part_bytes(format_, part)
    # If Linux killed the debugger for using too much memory, the program would die with it.
    if size > os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2:
        raise Error(
            f"{size >> 20} MiB is more than half of this machine's memory; "
            "read a region, slice or level, or dump to .npy"
        )
    data = bytearray(size)
    lib.td_source_read_part(source, part, (ctypes.c_char * size).from_buffer(data))
    axes = lib.td_part_axes(part, format_.channels)
    return Texels(data, tuple(axes.items[: axes.count]), _dtype(format_))


def _dtype(format_: lib.td_format) -> str:
    info = lib.td_type_info(format_.type)
    kind = {lib.TD_NUMBER_UNSIGNED: "u", lib.TD_NUMBER_SIGNED: "i"}.get(info.number, "f")
    kind = "b" if format_.type == lib.TD_TYPE_BOOL else kind
    return f"{'|' if info.bytes == 1 else '<'}{kind}{info.bytes}"


def struct_format(format_: lib.td_format) -> str:
    """Returns the `struct` module's format string for one texel."""
    return f"<{format_.channels}{_STRUCT_CODES[_dtype(format_)[1:]]}"


def holes(source: lib.td_source, part: lib.td_part) -> bytes:
    """Returns a byte for each texel, which is 1 where no memory is mapped.

    The result is empty unless the source is sparse.
    """
    if not source.read_holes:
        return b""
    found = (ctypes.c_uint8 * lib.td_part_texels(part))()
    lib.td_source_read_holes(source, part, found)
    return bytes(found)
