"""From the host's stale twin of a __constant__ or __device__ variable to the variable itself.

nvcc gives each such variable one of the same name on the host, which is never written. The debug
information does not mark it, but the code that registers it with the runtime has its address and
the symbol of the real one.
"""

from __future__ import annotations

import contextlib
import functools
import re
from typing import Iterable, NamedTuple

import gdb

from ...errors import Error
from ..session import any_session
from .kinds import in_memory
from .memory import space_of

#: Optimisation inlines the first into the second.
_REGISTRARS = ("__nv_cudaEntityRegisterCallback", "__sti____cudaRegisterAll")
_KERNELS_TO_TELL_BY = 16
_PLACE = re.compile(r"(.*?)(?: \+ (\d+))? in section \.l?bss\b")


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


def real(value: gdb.Value, name: str = "") -> gdb.Value | None:
    """The same part of the device's variable, still unread, if `value` lies in a twin.

    `name`, which may have led to the value, is quicker to look up than its address.
    """
    twin = _twin_of(value, name)
    return _on_device(twin, value) if twin else None


def is_constant(value: gdb.Value, name: str) -> bool:
    """Whether it is the twin of a __constant__ variable, whose registration passes a 1 for that."""
    twin = _twin_of(value, name)
    return any({twin.address, 1} <= each for each in twin.file.variables) if twin else False


def refuse(names: Iterable[str], text: str) -> None:
    """For an expression that only gdb can evaluate."""
    for name in names:
        with contextlib.suppress(gdb.error):
            if _twin_of(gdb.parse_and_eval(f"*(char *)&{name}"), name):
                raise Error(
                    f"{name} lives on the GPU, where {text} cannot reach: write it in plain C"
                )


def _twin_of(value: gdb.Value, name: str) -> _Twin | None:
    if gdb.selected_thread() is None or space_of(value.type) or not in_memory(value):
        return None
    address = int(value.address or 0)
    symbol = gdb.lookup_symbol(name)[0] if name else None
    if symbol and symbol.needs_frame:
        return None
    if not _covers(symbol, address):
        place = _PLACE.match(gdb.execute(f"info symbol {address}", to_string=True))
        if not place:
            return None
        name, start, size = place[1], address - int(place[2] or 0), 0
        symbols = (gdb.lookup_global_symbol(name), *gdb.lookup_static_symbols(name))
        symbol = next((each for each in symbols if _covers(each, address)), None)
    if symbol and symbol.type is not None:
        start, size = _address(symbol), symbol.type.sizeof
    for file in _files_of(symbol.symtab) if symbol and symbol.symtab else _all_files():
        if any(start in constants for constants in file.variables):
            return _Twin(name, start, size, file)
    return None


def _covers(symbol: gdb.Symbol | None, address: int) -> bool:
    if symbol is None or symbol.type is None or symbol.addr_class != gdb.SYMBOL_LOC_STATIC:
        return False
    return 0 <= address - _address(symbol) < symbol.type.sizeof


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


def _files_of(symtab: gdb.Symtab) -> list[_Registered]:
    statics = symtab.static_block()
    key = (symtab.objfile, statics.start)
    if key not in _files():
        _files()[key] = []
        for name in _REGISTRARS:
            with contextlib.suppress(KeyError):
                function = statics[name]  # type: ignore[index]
                if function.addr_class == gdb.SYMBOL_LOC_BLOCK:
                    _files()[key].append(_scan(_address(function)))
    return _files()[key]


def _all_files() -> list[_Registered]:
    if None not in _files():
        starts = []
        for name in _REGISTRARS:
            with contextlib.suppress(gdb.error):
                starts += [place.pc for place in gdb.decode_line(name)[1] or ()]
        _files()[None] = list(map(_scan, starts))
    return _files()[None]


@functools.lru_cache(maxsize=None)
def _files() -> dict[object, list[_Registered]]:
    known: dict[object, list[_Registered]] = {}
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
