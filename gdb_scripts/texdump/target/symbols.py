"""Looks up the C library's symbols in the process's own memory.

The debugger's lookup would depend on the language, the frame and the symbols loaded, and might
find a variable of the program that has the same name.
"""

from __future__ import annotations

import os
import re

from ..errors import Error
from .process import Mapping, Process

_C_LIBRARY = re.compile(r"(libc|libdl|libpthread|ld)[-.]")
_PT_DYNAMIC = 2
_DT_STRTAB, _DT_SYMTAB, _DT_GNU_HASH = 5, 6, 0x6FFFFEF5
_SYMBOL_BYTES = 24


def is_c_library(mapping: Mapping) -> bool:
    return bool(_C_LIBRARY.match(os.path.basename(mapping.path))) and ".so" in mapping.path


def _gnu_hash(name: bytes) -> int:
    value = 5381
    for byte in name:
        value = (value * 33 + byte) & 0xFFFFFFFF
    return value


class _Library:
    def __init__(self, process: Process, base: int) -> None:
        self._process, self._base = process, base
        self._tables: dict[int, int] = {}
        magic, headers, size, count = process.unpack("<4s28xQ14xHH", base)
        for index in range(count if magic == b"\x7fELF" else 0):
            kind, address, length = process.unpack("<I12xQ8xQ", base + headers + index * size)
            if kind == _PT_DYNAMIC:
                words = process.unpack(f"<{length // 8}Q", base + address)
                self._tables = dict(zip(words[::2], words[1::2]))

    def find(self, name: bytes) -> int | None:
        # The loader has relocated the tables' addresses, unless it has yet to run.
        if self._tables.get(_DT_GNU_HASH, 0) < self._base:
            return None
        unpack, table = self._process.unpack, self._tables[_DT_GNU_HASH]
        bucket_count, first, filter_words = unpack("<III", table)
        buckets = table + 16 + filter_words * 8
        (index,) = unpack("<I", buckets + _gnu_hash(name) % bucket_count * 4)
        while index >= first:
            text, value = unpack("<I4xQ", self._tables[_DT_SYMTAB] + index * _SYMBOL_BYTES)
            if self._process.read(self._tables[_DT_STRTAB] + text, len(name) + 1) == name + b"\0":
                return int(self._base + value)
            (link,) = unpack("<I", buckets + (bucket_count + index - first) * 4)
            index = 0 if link & 1 else index + 1
        return None


class CLibrary:
    def __init__(self, process: Process, mappings: list[Mapping]) -> None:
        bases: dict[str, int] = {}
        for mapping in filter(is_c_library, mappings):
            bases.setdefault(mapping.path, mapping.start)
        self._libraries = [_Library(process, base) for base in bases.values()]

    def __getitem__(self, name: str) -> int:
        for library in self._libraries:
            address = library.find(name.encode())
            if address:
                return address
        raise Error(f"the program's C library has no {name} yet; stop once the program has started")
