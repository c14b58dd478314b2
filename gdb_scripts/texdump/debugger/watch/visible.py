"""Provides the base class of the two kinds of watch, `LocationBreakpoint` and `KernelBreakpoint`.

Each is one breakpoint that the user sees, together with hidden ones that do part of its work.
"""

from __future__ import annotations

import contextlib
from typing import Callable, Iterator

import gdb

from ..target.breakpoints import HiddenBreakpoint


class VisibleBreakpoint(gdb.Breakpoint):
    """A breakpoint that the user enables, disables and deletes, and whose hidden ones follow it.

    A subclass learns of gdb's events through the methods whose names begin with `on_`.
    """

    #: Whether a hit is being handled. That work may call into the program, and so cause another
    #: hit.
    is_acting = False

    def __init__(self, location: str) -> None:
        #: The hidden breakpoints, by their locations.
        self.hidden: dict[str, HiddenBreakpoint] = {}
        self.prepare()
        super().__init__(location)

    def prepare(self) -> None:
        """Runs before gdb knows of the breakpoint, so that an error leaves none behind."""

    def add_hidden(self, location: str, on_hit: Callable[[], bool]) -> None:
        """Adds a hidden breakpoint, unless there is one at that location."""
        if location not in self.hidden:
            self.hidden[location] = HiddenBreakpoint(location, on_hit)

    def retire_hidden(self) -> None:
        while self.hidden:
            self.hidden.popitem()[1].retire()

    @contextlib.contextmanager
    def acting(self) -> Iterator[None]:
        """Sets `is_acting` during the block, and makes a Ctrl-C there stop the program."""
        self.is_acting = True
        try:
            yield
        except KeyboardInterrupt:  # gdb would drop it here, and run on.
            gdb.post_event(lambda: gdb.execute("interrupt"))
        finally:
            self.is_acting = False

    def on_change(self) -> None:
        """The user has changed the breakpoint, or gdb has counted a hit."""
        for point in self.hidden.values():
            if point.enabled != self.enabled:
                point.enabled = self.enabled

    def on_delete(self) -> None:
        self.retire_hidden()

    def on_stop(self) -> None:
        """The program has really stopped, here or anywhere else."""

    def on_exit(self) -> None:
        """The program has ended."""

    def on_exec(self) -> None:
        """The program has been replaced by another."""


def every() -> list[VisibleBreakpoint]:
    return [each for each in gdb.breakpoints() if isinstance(each, VisibleBreakpoint)]


def _handler_for_one(method: str) -> Callable[[gdb.Breakpoint], None]:
    """Returns an event handler that calls `method` on the breakpoint that the event is about."""

    def tell(subject: gdb.Breakpoint) -> None:
        if isinstance(subject, VisibleBreakpoint):
            getattr(subject, method)()

    return tell


def _handler_for_all(method: str) -> Callable[[object], None]:
    """Returns an event handler that calls `method` on every visible breakpoint."""

    def tell(_: object) -> None:
        for each in every():
            getattr(each, method)()

    return tell


gdb.events.breakpoint_modified.connect(_handler_for_one("on_change"))
gdb.events.breakpoint_deleted.connect(_handler_for_one("on_delete"))
gdb.events.stop.connect(_handler_for_all("on_stop"))
gdb.events.exited.connect(_handler_for_all("on_exit"))
gdb.events.clear_objfiles.connect(_handler_for_all("on_exec"))
