"""Tells the host's stale twin of a __constant__ or __device__ variable from real data.

nvcc gives each such variable a static one of the same name on the host, which is never written.
The debug information does not mark it, but the code that registers it with the runtime does.
"""

from __future__ import annotations

import contextlib
import functools
import re
from typing import Iterable, Iterator

import gdb

from ...errors import Error
from .kinds import in_memory

#: Optimisation inlines the first into the second.
_REGISTRARS = ("__nv_cudaEntityRegisterCallback", "__sti____cudaRegisterAll")


def refuse_by_name(names: Iterable[str]) -> None:
    for name in names:
        try:
            symbol = gdb.lookup_symbol(name)[0]
        except gdb.error:  # no frame, so nothing can be dumped either
            return
        if symbol is not None and symbol.addr_class == gdb.SYMBOL_LOC_STATIC and symbol.symtab:
            twins = _twins(symbol.symtab)
            if twins and _address(symbol) in twins:
                raise _stale(name)


def refuse_by_address(value: gdb.Value) -> None:
    """For a value that gdb has evaluated already. Knows the twins of the selected frame's file."""
    if gdb.selected_thread() is None or not in_memory(value):
        return
    symtab = gdb.selected_frame().find_sal().symtab
    for start, (name, size) in _twins(symtab).items() if symtab else ():
        if start <= int(value.address or 0) < start + size:
            raise _stale(name)


def _address(symbol: gdb.Symbol) -> int:
    return int(symbol.value().address or 0)


def _stale(name: str) -> Error:
    return Error(
        f"{name} lives on the GPU, and from the host only a stale copy is visible: stop inside a "
        "kernel under cuda-gdb, or name the host variable that it was copied from"
    )


def _twins(symtab: gdb.Symtab) -> dict[int, tuple[str, int]]:
    """Names and sizes by address."""
    statics = symtab.static_block()
    key = (symtab.objfile, statics.start)
    known = _cache()
    if key not in known:
        registered = set(_registered_addresses(statics))
        known[key] = {}
        for symbol in statics if registered else ():
            if symbol.addr_class == gdb.SYMBOL_LOC_STATIC and symbol.type is not None:
                address = _address(symbol)
                if address in registered:
                    known[key][address] = (symbol.print_name, symbol.type.sizeof)
    return known[key]


@functools.lru_cache(maxsize=None)
def _cache() -> dict[tuple[gdb.Objfile, int], dict[int, tuple[str, int]]]:
    known: dict[tuple[gdb.Objfile, int], dict[int, tuple[str, int]]] = {}
    gdb.events.new_objfile.connect(lambda _: known.clear())
    return known


def _registered_addresses(statics: gdb.Block) -> Iterator[int]:
    """The constants in the code before each call of __cudaRegisterVar."""
    constants: list[str] = []
    for instruction in _registrar_code(statics):
        if not instruction.startswith("call"):
            constants += re.findall(r"0x[0-9a-f]+", instruction)
            continue
        if "__cudaRegisterVar" in instruction:
            yield from (int(constant, 16) for constant in constants)
        constants = []


def _registrar_code(statics: gdb.Block) -> Iterator[str]:
    host = gdb.selected_inferior().architecture()  # a kernel's frame has the GPU's
    for name in _REGISTRARS:
        with contextlib.suppress(KeyError):
            function = statics[name]  # type: ignore[index]
            if function.addr_class == gdb.SYMBOL_LOC_BLOCK:
                start, end = _extent(_address(function))
                yield from (line["asm"] for line in host.disassemble(start, end - 1))


def _extent(function: int) -> tuple[int, int]:
    """The addresses of the function that begins here, past any that are inlined into it."""
    block = gdb.block_for_pc(function)
    while block and block.superblock and not block.superblock.is_static:
        block = block.superblock
    return (function, block.end if block else function)
