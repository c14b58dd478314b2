"""The variables in scope."""

from __future__ import annotations

import contextlib
from typing import Iterator

import gdb

from ...errors import Error
from . import twins
from .kinds import HANDLE_KINDS, Holders, in_memory, is_erased_handle, kind_of
from .search import Place, Search

_STEPS_A_VARIABLE = 2_000
_STEPS_IN_ALL = 10_000


def variables_by_handle() -> dict[int, list[str]]:
    """Names for handles, innermost scope first: the selected frame's, then its file's globals."""
    names: dict[int, list[str]] = {}
    try:
        frame = gdb.selected_frame()
        block = frame.block()
    except RuntimeError:  # no process, or no debug information here
        return names
    holders = Holders()
    steps = _STEPS_IN_ALL
    for symbol in _variables(block):
        if steps <= 0:
            break
        if symbol.type is None or not _may_hold(symbol.type, holders):
            continue
        search = Search(_STEPS_A_VARIABLE, holders)
        # Variables that are not yet initialised lead anywhere.
        with contextlib.suppress(gdb.error, Error):
            value = symbol.value(frame)
            on_device = twins.real(value, symbol.name)
            value = value if on_device is None else on_device
            for place in search.scalars(Place(value, symbol.print_name.partition("[abi:")[0])):
                if _is_handle(place):
                    names.setdefault(int(place.value), []).append(place.name)
        steps -= _STEPS_A_VARIABLE - search.steps
    return names


def undecayed(pointer: gdb.Value) -> gdb.Value:
    """gdb hands a function an array variable as a pointer to its first element."""
    with contextlib.suppress(RuntimeError):
        frame = gdb.selected_frame()
        for symbol in _variables(frame.block()):
            type_ = symbol.type.strip_typedefs() if symbol.type is not None else None
            if type_ is not None and type_.code == gdb.TYPE_CODE_ARRAY:
                array = symbol.value(frame)
                if in_memory(array) and int(array[0].address or 0) == int(pointer):
                    return array if type_.target() == pointer.type.target() else pointer
    return pointer


def _variables(block: gdb.Block | None) -> Iterator[gdb.Symbol]:
    seen = set()
    while block is not None:
        for symbol in block:
            if (symbol.is_variable or symbol.is_argument) and symbol.name not in seen:
                seen.add(symbol.name)
                yield symbol
        block = block.superblock


def _may_hold(type_: gdb.Type, holders: Holders) -> bool:
    plain = type_.strip_typedefs()
    if plain.code == gdb.TYPE_CODE_PTR and kind_of(type_) == "pointer":
        type_ = plain.target()
    return holders.as_member(type_)


def _is_handle(place: Place) -> bool:
    value = place.value
    typed = kind_of(value.type) in HANDLE_KINDS or is_erased_handle(value.type)
    return typed and not value.is_optimized_out and int(value) != 0
