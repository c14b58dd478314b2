"""Breakpoints of texdump's own."""

from __future__ import annotations

import contextlib
import re
from typing import Callable, Iterable

import gdb

from ...errors import Error
from .names import answer

_LOCATION = re.compile(r"^(-\d+)(?:\.\d+)? .*?\b0x([0-9a-f]+)", re.M)
_work: list[Callable[[], None]] = []
_retired: list[Point] = []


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
        rows = _LOCATION.findall(answer("maintenance info breakpoints"))
        numbers = {probe.number for probe in probes}
    return [int(address, 16) for number, address in rows if int(number) in numbers]


def quietly(work: Callable[[], None]) -> None:
    """gdb says that a pending breakpoint's place is not defined, and only a command hides that."""
    _work.append(work)
    gdb.execute(f"python __import__('sys').modules[{__name__!r}]._work.pop()()", to_string=True)


def must_stop_after(work: Callable[[], bool | None]) -> bool:
    """Does the work of a hit. The program must stop if that says so, or if a call was cut short.

    gdb takes the signal that ends a call for the stop that it awaits, and gives the prompt. To run
    on from there would hand the program that signal, even a Ctrl-C.
    """
    thread = gdb.selected_thread()
    running = thread is not None and thread.is_running()
    return bool(work()) or (running and not (thread.is_valid() and thread.is_running()))


class Point(gdb.Breakpoint):
    """Out of the user's sight. It stops the program only if `on_hit` says so, or it must."""

    def __init__(self, location: str, on_hit: Callable[[], bool]) -> None:
        super().__init__(location, internal=True)
        self._on_hit = on_hit

    def stop(self) -> bool:
        with contextlib.suppress(Error, gdb.error):
            return must_stop_after(self._on_hit)
        return False

    def retire(self) -> None:
        """gdb may be walking its list of breakpoints, so the deletion waits."""
        self.enabled = False
        _retired.append(self)


def _delete_retired(*_: object) -> None:
    """Not by gdb.post_event: gdb 13 crashes at its exit if such an event is still waiting."""
    while _retired:
        point = _retired.pop()
        if point.is_valid():  # before gdb 13, `clear` takes it too
            point.delete()


gdb.events.stop.connect(_delete_retired)
gdb.events.before_prompt.connect(_delete_retired)
