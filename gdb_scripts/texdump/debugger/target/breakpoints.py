"""Provides the breakpoints that texdump sets for itself, which the user does not see."""

from __future__ import annotations

import contextlib
import re
from typing import Callable, Iterable

import gdb

from ...errors import Error
from .names import answer

#: This takes the number and address of an internal breakpoint from `maintenance info breakpoints`.
_LOCATION = re.compile(r"^(-\d+)(?:\.\d+)? .*?\b0x([0-9a-f]+)", re.M)
#: `quietly` passes its function through this list to the gdb command that runs it.
_work: list[Callable[[], None]] = []
_retired: list[HiddenBreakpoint] = []


def defined(functions: Iterable[str]) -> list[str]:
    """Returns those of the functions that gdb can find in the program."""
    found = []
    for function in functions:
        with contextlib.suppress(gdb.error):
            gdb.decode_line(function)
            found.append(function)
    return found


def starts_of(functions: Iterable[str]) -> list[int]:
    """Returns the addresses at which `break` would stop in these functions, past their prologues.

    gdb tells these only for a breakpoint, so each function gets one for a moment.
    """
    with contextlib.ExitStack() as undo:
        probes = [gdb.Breakpoint(each, internal=True) for each in defined(functions)]
        for probe in probes:
            undo.callback(probe.delete)
        rows = _LOCATION.findall(answer("maintenance info breakpoints"))
        numbers = {probe.number for probe in probes}
    return [int(address, 16) for number, address in rows if int(number) in numbers]


def quietly(work: Callable[[], None]) -> None:
    """Runs `work` with gdb's output hidden.

    gdb prints that a pending breakpoint's location is not defined, and only the output of a command
    can be hidden. So `work` is run by way of a command.
    """
    _work.append(work)
    gdb.execute(f"python __import__('sys').modules[{__name__!r}]._work.pop()()", to_string=True)


def must_stop_after(work: Callable[[], bool | None]) -> bool:
    """Does the work of a hit, and returns whether the program must stop.

    It must if `work` returns True, or if a call into the program was cut short. gdb takes the
    signal that ends such a call for the stop that it is waiting for, and gives the prompt. Running
    on from there would hand that signal to the program, even if it is a Ctrl-C.
    """
    thread = gdb.selected_thread()
    running = thread is not None and thread.is_running()
    return bool(work()) or (running and not (thread.is_valid() and thread.is_running()))


class HiddenBreakpoint(gdb.Breakpoint):
    """A breakpoint that the user does not see, and that calls `on_hit` at each hit.

    It stops the program only if `on_hit` returns True, or a call into the program was cut short.
    """

    def __init__(self, location: str, on_hit: Callable[[], bool]) -> None:
        super().__init__(location, internal=True)
        self._on_hit = on_hit

    def stop(self) -> bool:
        with contextlib.suppress(Error, gdb.error):
            return must_stop_after(self._on_hit)
        return False

    def retire(self) -> None:
        """Disables it now and deletes it later, since gdb may be walking its breakpoints."""
        self.enabled = False
        _retired.append(self)


def _delete_retired(*_: object) -> None:
    """Deletes the retired breakpoints, at a stop or a prompt.

    gdb.post_event is avoided, since gdb 13 crashes at its exit if such an event is still waiting.
    """
    while _retired:
        point = _retired.pop()
        if point.is_valid():  # Before gdb 13, the user's `clear` deletes it too.
            point.delete()


gdb.events.stop.connect(_delete_retired)
gdb.events.before_prompt.connect(_delete_retired)
