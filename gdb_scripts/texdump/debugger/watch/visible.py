"""What the two kinds of watch share: a breakpoint that the user sees, and hidden ones."""

from __future__ import annotations

import contextlib
from typing import Callable, Iterator

import gdb

from ..target.points import Point


class Visible(gdb.Breakpoint):
    """The user enables, disables and deletes this one, and its hidden ones follow.

    A subclass learns of gdb's events through the methods whose names begin with `on_`.
    """

    #: Whether a hit is being dealt with. That work may itself make a call that comes here.
    is_acting = False

    def __init__(self, location: str) -> None:
        #: By location.
        self.hidden: dict[str, Point] = {}
        self.prepare()
        super().__init__(location)

    def prepare(self) -> None:
        """Runs before gdb knows of the breakpoint, so that an error leaves none behind."""

    def hide(self, location: str, on_hit: Callable[[], bool]) -> None:
        """Adds a hidden breakpoint, unless there is one at that location."""
        if location not in self.hidden:
            self.hidden[location] = Point(location, on_hit)

    def retire_hidden(self) -> None:
        while self.hidden:
            self.hidden.popitem()[1].retire()

    @contextlib.contextmanager
    def acting(self) -> Iterator[None]:
        self.is_acting = True
        try:
            yield
        except KeyboardInterrupt:  # gdb would drop it here, and run on.
            gdb.post_event(lambda: gdb.execute("interrupt"))
        finally:
            self.is_acting = False

    def on_change(self) -> None:
        """The user has changed it, or gdb has counted a hit."""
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


def every() -> list[Visible]:
    return [each for each in gdb.breakpoints() if isinstance(each, Visible)]


def _tell_itself(method: str) -> Callable[[gdb.Breakpoint], None]:
    def tell(subject: gdb.Breakpoint) -> None:
        if isinstance(subject, Visible):
            getattr(subject, method)()

    return tell


def _tell_all(method: str) -> Callable[[object], None]:
    def tell(_: object) -> None:
        for each in every():
            getattr(each, method)()

    return tell


gdb.events.breakpoint_modified.connect(_tell_itself("on_change"))
gdb.events.breakpoint_deleted.connect(_tell_itself("on_delete"))
gdb.events.stop.connect(_tell_all("on_stop"))
gdb.events.exited.connect(_tell_all("on_exit"))
gdb.events.clear_objfiles.connect(_tell_all("on_exec"))
