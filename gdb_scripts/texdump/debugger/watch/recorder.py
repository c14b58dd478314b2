"""Steers the recorder for the --kernel watches, and reads its counts of launches.

driver/watch.h has the structs that the two sides share. They are read and written as plain memory,
with no session, since a watch may be enabled while the program runs.
"""

from __future__ import annotations

import collections
import contextlib
import ctypes
import os
import struct
from typing import Any, TypeVar

import gdb

from ...native import lib
from ..kernel.declaration import kernel_named

_Struct = TypeVar("_Struct")
_WORD = struct.Struct("<Q")


def read_bytes(address: int, size: int) -> bytes:
    return bytes(gdb.selected_inferior().read_memory(address, size)) if size else b""


def write_bytes(address: int, data: bytes) -> None:
    gdb.selected_inferior().write_memory(address, data)


def read_array(kind: type[_Struct], address: int, count: int) -> list[_Struct]:
    """Reads structs of the plugin's from the program's memory."""
    native: Any = kind
    array = native * count
    return list(array.from_buffer_copy(read_bytes(address, ctypes.sizeof(array))))


def offset_of(kind: Any, field: str) -> int:
    return int(getattr(kind, field).offset)


class Recorder:
    """The recorder in one process, which all the watches share."""

    def __init__(self, places: lib.td_watch_places, is_local: bool) -> None:
        self.offers, self._places = places.offers, places
        self._inferior = gdb.selected_inferior()
        self._has_ended = False
        #: The recorder keeps its counts in this file, if it can reach it.
        file = lib.td_tally_file() if is_local else -1
        self._file = os.fdopen(file, "r+b", buffering=0) if file >= 0 else None
        #: Otherwise these are the pieces of the counts, by their offsets, as they were last read.
        self._last_read: dict[int, bytes] = {}
        token = _WORD.unpack(os.urandom(_WORD.size))[0] // 2 + 1
        #: Rounds count up from the token, so that they differ from those of an earlier debugger.
        self._last_round = token
        self._enabled: frozenset[int] | None = None
        self._skip_until: int | None = None
        path = ""
        if self._file:
            self._file.write(_WORD.pack(token))
            path = f"/proc/{os.getpid()}/fd/{file}"
        self._write("tally_path", path.encode() + b"\0")
        self._write("token", _WORD.pack(token))

    def end(self) -> None:
        """Notes that the process has gone. Its counts can still be read."""
        self._has_ended = True

    @property
    def has_ended(self) -> bool:
        return self._has_ended or self._inferior != gdb.selected_inferior()

    def _write(self, field: str, data: bytes) -> None:
        self._inferior.write_memory(self._places.watch + offset_of(lib.td_watch, field), data)

    def steer(self, enabled: frozenset[int], skip_until: int) -> None:
        """Says which watches are enabled, by their numbers, and how far to skip."""
        if self._has_ended:
            return
        if skip_until != self._skip_until:
            self._write("skip_until", _WORD.pack(skip_until))
            self._skip_until = skip_until
        if enabled != self._enabled:
            self._last_round += 1
            self._write("round", _WORD.pack(self._last_round if enabled else 0))
            self._enabled = enabled

    @property
    def follows_optix(self) -> bool:
        return bool(read_array(lib.td_watch, self._places.watch, 1)[0].optix_launch)

    @property
    def is_shared(self) -> bool:
        """Whether the counts will outlast the process."""
        flag = offset_of(lib.td_tally_head, "is_shared")
        return self._file is not None and any(os.pread(self._file.fileno(), 1, flag))

    def _read_tally(self, field: str, size: int) -> bytes:
        offset = offset_of(lib.td_tally, field)
        if self._file and self.is_shared:
            return os.pread(self._file.fileno(), size, offset)
        if size and not self._has_ended:
            with contextlib.suppress(gdb.error):
                (tally,) = _WORD.unpack(read_bytes(self._places.tally, _WORD.size))
                self._last_read[offset] = read_bytes(tally + offset, size)
        return self._last_read.get(offset, b"")[:size].ljust(size, b"\0")

    def head(self) -> lib.td_tally_head:
        native: Any = lib.td_tally_head
        head: lib.td_tally_head = native.from_buffer_copy(
            self._read_tally("head", ctypes.sizeof(native))
        )
        return head

    def counts(self) -> collections.Counter[str]:
        """Returns how often each kernel has been launched, by its plain name."""
        head = self.head()
        # The program may have overwritten the sizes.
        places = min(head.last_place + 1, lib.TD_TALLY_PLACES)
        text = self._read_tally("symbols", min(head.text_bytes, lib.TD_TALLY_TEXT))
        symbols = ["", *text.decode(errors="replace").split("\0")]
        launches = _WORD.iter_unpack(self._read_tally("launches", places * _WORD.size))
        found: collections.Counter[str] = collections.Counter()
        for symbol, (count,) in zip(symbols, launches):
            if count:
                found[kernel_named(symbol).name] += count
        return found
