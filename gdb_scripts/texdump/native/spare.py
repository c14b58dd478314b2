"""Lends large buffers, and uses them again, since memory that is new to a process is slow."""

from __future__ import annotations

import ctypes
import weakref

_MOST_SPARE_BYTES = 256 << 20
#: A smaller buffer costs little, and is not worth keeping.
_LEAST_SPARE_BYTES = 64 << 10


class SpareBuffers:
    def __init__(self) -> None:
        self._spare: list[bytearray] = []

    def take(self, size: int) -> ctypes.Array[ctypes.c_char]:
        """Returns a buffer with any contents. It comes back once nothing refers to it."""
        if size < _LEAST_SPARE_BYTES:
            return ctypes.create_string_buffer(size)
        fitting = [i for i, each in enumerate(self._spare) if size <= len(each) <= 2 * size]
        block = self._spare.pop(fitting[-1]) if fitting else bytearray(size)
        data = (ctypes.c_char * size).from_buffer(block)
        weakref.finalize(data, self._give_back, block)
        return data

    def clear(self) -> None:
        self._spare.clear()

    def _give_back(self, block: bytearray) -> None:
        self._spare.append(block)
        while sum(map(len, self._spare)) > _MOST_SPARE_BYTES:
            del self._spare[0]
