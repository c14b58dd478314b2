"""Lets the debugger run the program, and interrupts it if a deadline passes.

The plugin's watchdog does that by sending the debugger a Ctrl-C.
"""

from __future__ import annotations

from typing import Callable, NamedTuple

import gdb

from ...native import lib


class Ending(NamedTuple):
    """How a timed run has ended."""

    error: gdb.error | None
    #: For each stop during the run, the signal's name, or "" if it had none.
    signals: list[str]
    expired: bool

    @property
    def signal(self) -> str:
        """The signal of the last stop, or "" if it had none."""
        return self.signals[-1] if self.signals else ""


def run(start: Callable[[], object], seconds: float) -> Ending | None:
    """Calls `start`, which runs the program, and allows it `seconds`.

    If the deadline cannot be set, this runs nothing and returns None.
    """
    stops: list[gdb.StopEvent] = []
    note, error = stops.append, None
    if not lib.td_watchdog_start(seconds):
        return None
    gdb.events.stop.connect(note)
    try:
        start()
    except gdb.error as failure:
        error = failure
    finally:
        expired = lib.td_watchdog_stop()
        gdb.events.stop.disconnect(note)
    return Ending(error, [getattr(each, "stop_signal", "") for each in stops], expired)
