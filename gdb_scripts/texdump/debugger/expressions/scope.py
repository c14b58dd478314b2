"""The variables in scope that hold handles."""

from __future__ import annotations

import contextlib
from typing import Iterator

import gdb

from ...errors import Error
from . import twins
from .kinds import HANDLE_KINDS, Holders, is_erased_handle, kind_of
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
            value = twins.of_symbol(symbol, symbol.value(frame))
            for place in search.scalars(Place(value, symbol.print_name)):
                if _is_handle(place):
                    names.setdefault(int(place.value), []).append(place.name)
        steps -= _STEPS_A_VARIABLE - search.steps
    return names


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
