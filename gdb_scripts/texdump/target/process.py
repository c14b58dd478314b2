"""The debugged process's memory and mappings, whether it is local or remote."""

from __future__ import annotations

import ctypes
import os
import re
import struct
from typing import Any, NamedTuple

import gdb

from ..errors import Error
from ..native import lib

_PROC_LINE = re.compile(r"^(\w+)-(\w+) (.)... \S+ \S+ \S+ *(.*)$", re.M)
#: Older versions of gdb list no permissions.
_GDB_LINE = re.compile(
    r"^ *(0x\w+) +(0x\w+)(?: +0x\w+){2} *(?:([r-])[w-][x-][ps])? *(.*?) *$", re.M
)


class Mapping(NamedTuple):
    start: int
    end: int
    readable: bool
    path: str


def _status(pid: int, field: str) -> int:
    try:
        with open(f"/proc/{pid}/status", errors="replace") as file:
            match = re.search(rf"^{field}:\s*(\d+)", file.read(), re.M)
    except OSError:
        return 0
    return int(match[1]) if match else 0


class Process:
    def __init__(self) -> None:
        self.inferior = gdb.selected_inferior()
        self.pid = self.inferior.pid
        connection = getattr(self.inferior, "connection", None)
        if connection and "core" in connection.type:
            raise Error("a core file has no CUDA driver to ask; texdump needs a live process")
        if not self.pid:
            raise Error("the program is not being run; run it to a stop where the texture exists")
        #: The debugger itself is the tracer.
        self.local = _status(self.pid, "TracerPid") == os.getpid()

    def read(self, address: int, size: int) -> bytes:
        if self.local:
            buffer = ctypes.create_string_buffer(size)
            lib.td_process_read(self.pid, address, buffer, size)
            return buffer.raw
        try:
            return bytes(self.inferior.read_memory(address, size)) if size else b""
        except gdb.error as error:
            raise Error(str(error)) from None

    def unpack(self, layout: str, address: int) -> tuple[Any, ...]:
        return struct.unpack(layout, self.read(address, struct.calcsize(layout)))

    def write(self, address: int, data: bytes) -> None:
        if self.local:
            lib.td_process_write(self.pid, address, data, len(data))
        else:
            self.inferior.write_memory(address, data)

    def mappings(self) -> list[Mapping]:
        if self.local:
            with open(f"/proc/{self.pid}/maps", errors="surrogateescape") as file:
                rows = _PROC_LINE.findall(file.read())
        else:
            rows = _GDB_LINE.findall(gdb.execute("info proc mappings", to_string=True))
        return [Mapping(int(a, 16), int(b, 16), r != "-", path) for a, b, r, path in rows]

    def host_bytes_from(self, address: int) -> int:
        """How much ordinary memory follows an address: none, if it is the GPU's."""
        end = address
        for mapping in self.mappings():
            ordinary = mapping.readable and not mapping.path.startswith("/dev/nvidia")
            if ordinary and mapping.start <= end < mapping.end:
                end = mapping.end
        return end - address

    def peak_bytes(self) -> int | None:
        """The most memory that the process has ever used, if that is known."""
        if not self.local:
            return None
        return (_status(self.pid, "VmHWM") + _status(self.pid, "VmSwap")) * 1024 or None
