"""Has the recorder see optixLaunch, for a --kernel watch.

A program reaches that function through a table, which the one function that libnvoptix exports
fills in. When that returns, the plugin puts the recorder's wrapper in the table.
"""

from __future__ import annotations

import contextlib
from typing import Callable, NamedTuple

import gdb

from ...errors import Error
from ...native import lib
from ..session import any_session
from ..target import abi
from ..target.breakpoints import HiddenBreakpoint, quietly
from ..target.names import file_of
from ..target.threads import selected_thread
from .recorder import read_bytes

_QUERY = "optixQueryFunctionTable"
_INT_MASK = 0xFFFFFFFF
_UNSEEN = "--kernel does not see optixLaunch"


def has_library(name: str) -> bool:
    return any(f"/{name}" in file_of(each) for each in gdb.objfiles())


class _Table(NamedTuple):
    abi: int
    address: int
    size: int


class OptixTables:
    """Catches each table as it is filled in, also while the watch is disabled."""

    def __init__(self, note: Callable[[str], None]) -> None:
        self._note = note
        self._asked: dict[int, _Table] = {}
        self._returns: dict[int, HiddenBreakpoint] = {}
        #: The tables that wait for the recorder, which comes with the driver, and their contents.
        self._filled: dict[_Table, bytes] = {}
        self._queries: list[HiddenBreakpoint] = []
        quietly(lambda: self._queries.append(HiddenBreakpoint(_QUERY, self._on_query)))

    def note_if_too_late(self) -> None:
        if has_library("libnvoptix.so"):
            self._note(f"{_UNSEEN} if the program has called optixInit before the watch began")

    def _on_query(self) -> bool:
        version, _, _, _, address, size = abi.arguments()[:6]
        self._asked[selected_thread()] = _Table(version & _INT_MASK, address, size)
        place = abi.return_address()
        if place not in self._returns:
            self._returns[place] = HiddenBreakpoint(f"*{place}", self._on_return)
        return False

    def _on_return(self) -> bool:
        table = self._asked.pop(selected_thread(), None)
        if table and not abi.result():
            self._filled[table] = read_bytes(table.address, table.size)
            if has_library("libcuda.so"):
                self.follow()
        return False

    def follow(self) -> None:
        """Hands the tables to the recorder, unless their memory has been put to another use."""
        while self._filled:
            table, contents = self._filled.popitem()
            try:
                with contextlib.suppress(gdb.MemoryError), any_session() as session:
                    if read_bytes(table.address, table.size) == contents:
                        lib.td_optix_follow(session.target, *table)
            except Error as error:
                self._note(f"{_UNSEEN}: {error}")

    def end_run(self) -> None:
        self._asked, self._filled = {}, {}
        while self._returns:
            self._returns.popitem()[1].retire()

    def retire(self) -> None:
        self.end_run()
        while self._queries:
            self._queries.pop().retire()
