"""Finds the real __constant__ or __device__ variable behind its placeholder on the host.

nvcc gives each such variable a host variable of the same name, which is called its twin here. The
twin is never written, so its contents are stale. The debug information does not mark it. But the
code that registers it with the runtime has both its address and the symbol of the real variable, so
this module disassembles that code.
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

#: nvcc generates these for each source file. Optimisation inlines the first into the second.
_REGISTERING_FUNCTIONS = ("__nv_cudaEntityRegisterCallback", "__sti____cudaRegisterAll")
#: Several source files may have a variable of one name, so a file's kernels identify its module.
_MOST_IDENTIFYING_KERNELS = 16
#: This matches the output of `info symbol` for a zero-filled variable, as a twin is.
_BSS_SYMBOL = re.compile(r"(.*?)(?: \+ (\d+))? in section \.l?bss\b")


class _Registrations(NamedTuple):
    """The variables and kernels that one source file registers with the runtime.

    Each is given as the set of constants in the instructions before its call.
    """

    variables: list[set[int]]
    kernels: list[set[int]]


class _Twin(NamedTuple):
    name: str
    address: int
    #: The size is 0 if there is no debug information.
    size: int
    file: _Registrations


def real(value: gdb.Value, name: str = "") -> gdb.Value | None:
    """If `value` lies in a twin, returns the same part of the device's variable, still unread.

    `name` is the variable that may have led to the value. It is quicker to look up than an address.
    """
    twin = _twin_of(value, name)
    return _on_device(twin, value) if twin else None


def is_constant(value: gdb.Value, name: str) -> bool:
    """Whether this is the twin of a __constant__ variable. Its registration passes a 1 for that."""
    twin = _twin_of(value, name)
    return any({twin.address, 1} <= each for each in twin.file.variables) if twin else False


def refuse(names: Iterable[str], text: str) -> None:
    """Raises Error if one of the names is a twin, since gdb would read its stale contents.

    This is for an expression that only gdb can evaluate.
    """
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
        place = _BSS_SYMBOL.match(gdb.execute(f"info symbol {address}", to_string=True))
        if not place:
            return None
        name, start, size = place[1], address - int(place[2] or 0), 0
        symbols = (gdb.lookup_global_symbol(name), *gdb.lookup_static_symbols(name))
        symbol = next((each for each in symbols if _covers(each, address)), None)
    if symbol and symbol.type is not None:
        start, size = _address(symbol), symbol.type.sizeof
    for file in (
        _registrations_of(symbol.symtab) if symbol and symbol.symtab else _all_registrations()
    ):
        if any(start in constants for constants in file.variables):
            return _Twin(name, start, size, file)
    return None


def _covers(symbol: gdb.Symbol | None, address: int) -> bool:
    if symbol is None or symbol.type is None or symbol.addr_class != gdb.SYMBOL_LOC_STATIC:
        return False
    return 0 <= address - _address(symbol) < symbol.type.sizeof


def _on_device(twin: _Twin, value: gdb.Value) -> gdb.Value:
    own = next(each for each in twin.file.variables if twin.address in each)
    kernels = (
        name for each in twin.file.kernels[:_MOST_IDENTIFYING_KERNELS] for name in _symbols(each)
    )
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
    """Returns the identifiers that some of these constants point to, as C strings."""
    found = []
    for constant in constants:
        with contextlib.suppress(gdb.error):
            text = gdb.Value(constant).cast(gdb.lookup_type("char").pointer()).string("latin-1")
            found += [text] if re.fullmatch(r"[\w$]+", text, re.ASCII) else []
    return found


def _address(symbol: gdb.Symbol) -> int:
    return int(symbol.value().address or 0)


def _registrations_of(symtab: gdb.Symtab) -> list[_Registrations]:
    statics = symtab.static_block()
    key = (symtab.objfile, statics.start)
    if key not in _registration_cache():
        _registration_cache()[key] = []
        for name in _REGISTERING_FUNCTIONS:
            with contextlib.suppress(KeyError):
                function = statics[name]  # type: ignore[index]
                if function.addr_class == gdb.SYMBOL_LOC_BLOCK:
                    _registration_cache()[key].append(_scan(_address(function)))
    return _registration_cache()[key]


def _all_registrations() -> list[_Registrations]:
    if None not in _registration_cache():
        starts = []
        for name in _REGISTERING_FUNCTIONS:
            with contextlib.suppress(gdb.error):
                starts += [place.pc for place in gdb.decode_line(name)[1] or ()]
        _registration_cache()[None] = list(map(_scan, starts))
    return _registration_cache()[None]


@functools.lru_cache(maxsize=None)
def _registration_cache() -> dict[object, list[_Registrations]]:
    """Returns the registrations scanned so far, which are forgotten when an object file loads.

    The key is a source file, or None for all of them.
    """
    known: dict[object, list[_Registrations]] = {}
    gdb.events.new_objfile.connect(lambda _: known.clear())
    return known


def _scan(start: int) -> _Registrations:
    """Disassembles a registering function, which runs straight to its end with no branches."""
    # The architecture is the inferior's, because a kernel's frame has the GPU's.
    host = gdb.selected_inferior().architecture()
    file = _Registrations([], [])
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
