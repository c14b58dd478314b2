"""Breakpoints of texdump's own."""

from __future__ import annotations

import contextlib
import re
from typing import Callable, Iterable

import gdb

from ...errors import Error

_LOCATION = re.compile(r"^(-\d+)(?:\.\d+)? .*?\b0x([0-9a-f]+)", re.M)


def defined(functions: Iterable[str]) -> list[str]:
    found = []
    for function in functions:
        with contextlib.suppress(gdb.error):
            gdb.decode_line(function)
            found.append(function)
    return found


def starts_of(functions: Iterable[str]) -> list[int]:
    """Where `break` would stop in them, past their prologues. Only a breakpoint tells."""
    with contextlib.ExitStack() as undo:
        probes = [gdb.Breakpoint(each, internal=True) for each in defined(functions)]
        for probe in probes:
            undo.callback(probe.delete)
        rows = _LOCATION.findall(gdb.execute("maintenance info breakpoints", to_string=True))
        numbers = {probe.number for probe in probes}
    return [int(address, 16) for number, address in rows if int(number) in numbers]


class Point(gdb.Breakpoint):
    """Out of the user's sight. It stops the program only if `on_hit` says so."""

    def __init__(self, location: str, on_hit: Callable[[], bool]) -> None:
        super().__init__(location, internal=True)
        self._on_hit = on_hit

    def stop(self) -> bool:
        with contextlib.suppress(Error, gdb.error):
            return self._on_hit()
        return False

    def retire(self) -> None:
        """gdb may be walking its list of breakpoints, so the deletion waits."""
        self.enabled = False
        gdb.post_event(self.delete)
