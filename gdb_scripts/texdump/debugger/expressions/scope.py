"""Looks through the variables that are in scope, to find which hold a handle or an address."""

from __future__ import annotations

import contextlib
from typing import Iterator

import gdb

from ...errors import Error
from . import device_variables
from .kinds import HANDLE_KINDS, TypeFilter, in_memory, is_erased_handle, kind_of
from .search import Place, Search

#: These bound the search for names. A step is one value visited.
_MOST_STEPS_PER_VARIABLE = 2_000
_MOST_STEPS_IN_ALL = 10_000


def variables_by_handle() -> dict[int, list[str]]:
    """Returns the names of the variables that hold each handle.

    The innermost scope comes first: the selected frame's variables, then its file's globals.
    """
    names: dict[int, list[str]] = {}
    try:
        frame = gdb.selected_frame()
        block = frame.block()
    except RuntimeError:  # There is no process, or no debug information here.
        return names
    type_filter = TypeFilter()
    steps = _MOST_STEPS_IN_ALL
    for symbol in _variables(block):
        if steps <= 0:
            break
        if symbol.type is None or not _may_hold(symbol.type, type_filter):
            continue
        search = Search(_MOST_STEPS_PER_VARIABLE, type_filter)
        # A variable that is not yet initialised may point anywhere, so errors are expected.
        with contextlib.suppress(gdb.error, Error):
            value = symbol.value(frame)
            on_device = device_variables.real(value, symbol.name)
            value = value if on_device is None else on_device
            for place in search.scalars(Place(value, symbol.print_name.partition("[abi:")[0])):
                if _is_handle(place):
                    names.setdefault(int(place.value), []).append(place.name)
        steps -= _MOST_STEPS_PER_VARIABLE - search.steps
    return names


def undecayed(pointer: gdb.Value) -> gdb.Value:
    """Returns the array variable that starts at this pointer, or else the pointer itself.

    gdb passes an array to a convenience function as a pointer to its first element.
    """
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


def _may_hold(type_: gdb.Type, type_filter: TypeFilter) -> bool:
    plain = type_.strip_typedefs()
    if plain.code == gdb.TYPE_CODE_PTR and kind_of(type_) == "pointer":
        type_ = plain.target()
    return type_filter.member_may_hold(type_)


def _is_handle(place: Place) -> bool:
    value = place.value
    typed = kind_of(value.type) in HANDLE_KINDS or is_erased_handle(value.type)
    return typed and not value.is_optimized_out and int(value) != 0
