"""Letting the debugger run the program, against a deadline."""

from __future__ import annotations

from typing import Callable, NamedTuple

import gdb

from ...native import lib


class Ending(NamedTuple):
    error: gdb.error | None
    #: One for each stop: the signal's name, or "".
    signals: list[str]
    expired: bool

    @property
    def signal(self) -> str:
        """That of the last stop."""
        return self.signals[-1] if self.signals else ""


def run(start: Callable[[], object], seconds: float) -> Ending | None:
    """None, with nothing run, if the deadline cannot be set."""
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
