"""From the host's stale twin of a __constant__ or __device__ variable to the variable itself.

nvcc gives each such variable one of the same name on the host, which is never written. The debug
information does not mark it, but the code that registers it with the runtime has its address and
the symbol of the real one.
"""

from __future__ import annotations

import contextlib
import functools
import re
from typing import Iterable, Iterator, NamedTuple

import gdb

from ...errors import Error
from ..session import any_session
from .kinds import in_memory

#: Optimisation inlines the first into the second.
_REGISTRARS = ("__nv_cudaEntityRegisterCallback", "__sti____cudaRegisterAll")
_KERNELS_TO_TELL_BY = 16


class _Registered(NamedTuple):
    """The constants in the code before each call that registers something of one source file."""

    variables: list[set[int]]
    kernels: list[set[int]]


class _Twin(NamedTuple):
    name: str
    address: int
    #: 0 without debug information.
    size: int
    file: _Registered


def by_name(name: str, value: gdb.Value) -> gdb.Value | None:
    """The device's variable, still unread, if `value` is the twin that `name` evaluates to."""
    twin = _named(name)
    return _on_device(twin, value) if twin else None


def by_address(value: gdb.Value) -> gdb.Value:
    """For a value that gdb has evaluated already. Knows the twins of the selected frame's file."""
    if gdb.selected_thread() is None or not in_memory(value):
        return value
    symtab = gdb.selected_frame().find_sal().symtab
    for twin in _in_file(symtab) if symtab else ():
        if twin.address <= int(value.address or 0) < twin.address + twin.size:
            return _on_device(twin, value)
    return value


def of_symbol(symbol: gdb.Symbol, value: gdb.Value) -> gdb.Value:
    twin = _of_symbol(symbol)
    return _on_device(twin, value) if twin else value


def refuse(names: Iterable[str], text: str) -> None:
    """For an expression that only gdb can evaluate."""
    for name in names:
        if _named(name):
            raise Error(
                f"{name} lives on the GPU, where {text} cannot reach it: write it in plain C"
            )


def _named(name: str) -> _Twin | None:
    name = name.rpartition("'::")[2].strip("'").lstrip(":")
    try:
        symbol = gdb.lookup_symbol(name)[0]
    except gdb.error:  # no frame, so nothing can be dumped either
        return None
    if symbol is not None and symbol.addr_class == gdb.SYMBOL_LOC_UNRESOLVED:
        symbol = gdb.lookup_global_symbol(name)  # an extern declaration
    return _of_symbol(symbol) if symbol else _without_debug_information(name)


def _of_symbol(symbol: gdb.Symbol) -> _Twin | None:
    if symbol.addr_class != gdb.SYMBOL_LOC_STATIC or not symbol.symtab:
        return None
    twins = _in_file(symbol.symtab)
    address = _address(symbol) if twins else 0
    return next((twin for twin in twins if twin.address == address), None)


def _without_debug_information(name: str) -> _Twin | None:
    starts = []
    try:
        address = int(gdb.parse_and_eval(f"&'{name}'"))
    except gdb.error:
        return None
    for registrar in _REGISTRARS:
        with contextlib.suppress(gdb.error):
            starts += [place.pc for place in gdb.decode_line(registrar)[1] or ()]
    for file in map(_scan, starts):
        if any(address in constants for constants in file.variables):
            return _Twin(name, address, 0, file)
    return None


def _on_device(twin: _Twin, value: gdb.Value) -> gdb.Value:
    own = next(each for each in twin.file.variables if twin.address in each)
    kernels = (name for each in twin.file.kernels[:_KERNELS_TO_TELL_BY] for name in _symbols(each))
    try:
        symbols = _symbols(own)
        if len(symbols) != 1:
            raise Error("the code that registers it is of an unknown form")
        with any_session() as session:
            found = session.variable(symbols[0], kernels)
        if twin.size not in (0, found.size):
            raise Error(f"it has {found.size} bytes there, not {twin.size}")
    except Error as error:
        raise Error(
            f"{twin.name} lives on the GPU, and cannot be read from here ({error}): stop inside a "
            "kernel under cuda-gdb, or name the host variable that it was copied from"
        ) from None
    address = found.address + int(value.address or 0) - twin.address
    return gdb.Value(address).cast(value.type.pointer()).dereference()


def _symbols(constants: set[int]) -> list[str]:
    """The texts that some of these point to."""
    found = []
    for constant in constants:
        with contextlib.suppress(gdb.error):
            text = gdb.Value(constant).cast(gdb.lookup_type("char").pointer()).string("latin-1")
            found += [text] if re.fullmatch(r"[\w$]+", text, re.ASCII) else []
    return found


def _address(symbol: gdb.Symbol) -> int:
    return int(symbol.value().address or 0)


def _in_file(symtab: gdb.Symtab) -> list[_Twin]:
    statics = symtab.static_block()
    key = (symtab.objfile, statics.start)
    known = _cache()
    if key not in known:
        known[key] = []
        for name in _REGISTRARS:
            with contextlib.suppress(KeyError):
                function = statics[name]  # type: ignore[index]
                if function.addr_class == gdb.SYMBOL_LOC_BLOCK:
                    known[key] += _among(
                        (*statics, *symtab.global_block()), _scan(_address(function))
                    )
    return known[key]


def _among(symbols: Iterable[gdb.Symbol], file: _Registered) -> Iterator[_Twin]:
    constants: set[int] = set().union(*file.variables)
    for symbol in symbols if constants else ():
        static = symbol.addr_class == gdb.SYMBOL_LOC_STATIC
        if static and symbol.type is not None and _address(symbol) in constants:
            yield _Twin(symbol.print_name, _address(symbol), symbol.type.sizeof, file)


@functools.lru_cache(maxsize=None)
def _cache() -> dict[tuple[gdb.Objfile, int], list[_Twin]]:
    known: dict[tuple[gdb.Objfile, int], list[_Twin]] = {}
    gdb.events.new_objfile.connect(lambda _: known.clear())
    return known


def _scan(start: int) -> _Registered:
    """Such a function runs straight to its end."""
    host = gdb.selected_inferior().architecture()  # a kernel's frame has the GPU's
    file = _Registered([], [])
    constants: set[int] = set()
    while True:
        (line,) = host.disassemble(start)
        start, instruction = start + line["length"], line["asm"]
        if "__cudaRegisterVar" in instruction:
            file.variables.append(constants)
        elif "__cudaRegisterFunction" in instruction:
            file.kernels.append(constants)
        if instruction.startswith(("ret", "jmp", "b\t")):
            return file
        if instruction.startswith("call"):
            constants = set()
        else:
            constants |= {int(each, 16) for each in re.findall(r"0x[0-9a-f]+", instruction)[-1:]}
