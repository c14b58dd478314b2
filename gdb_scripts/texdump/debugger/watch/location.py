"""Provides the breakpoint of --break, which acts wherever an ordinary one would stop, and goes on.

gdb handles a hit in three steps. First it calls a Python breakpoint's `stop`. Then it evaluates the
condition, which cuda-gdb does for each thread of the kernel. If that holds and the breakpoint's
ignore count is not zero, it takes one off that count, counts the hit and reports that the
breakpoint has changed.

So `stop` only makes sure that the ignore count is at least one, and the work is done on that
report. The condition is then gdb's own, and is evaluated once. By the time of the report it is too
late to stop the program. If a stop is wanted, a hidden breakpoint at the same place makes it, since
gdb asks that one next.
"""

from __future__ import annotations

import collections
import sys
from typing import Callable, Hashable

import gdb

from ..target import cuda_gdb
from ..target.breakpoints import must_stop_after, quietly
from . import visible

_LAUNCHES_REMEMBERED = 1024
#: The watch gives up on a launch with more warps than this. cuda-gdb moves each warp past a
#: breakpoint separately, which takes seconds for some thousands.
_MOST_WARPS = 4000


class LocationBreakpoint(visible.VisibleBreakpoint):
    """A breakpoint that calls `act` at each hit on the host, and once for a launch in a kernel."""

    #: How many calls by the debugger into the program are under way.
    calls_in_progress = 0

    def __init__(
        self,
        location: str,
        act: Callable[[], bool],
        forget: Callable[[], None],
        give_up: Callable[[str], None],
    ) -> None:
        """`act` does the work of a hit, and returns whether the program is to stop.

        `forget` is called when a run ends and when the breakpoint is deleted. `give_up` is called
        with the reason if a launch is too large to watch.
        """
        self._act = act
        self._forget = forget
        self._give_up = give_up
        #: The launch that last reached the breakpoint, or None if the host did.
        self._last_launch: Hashable = None
        #: Whether the user has been told that a launch is too large.
        self._has_given_up = False
        self._deferred_condition: str | None = None
        #: The ignore count that the user has set, while this class has put its own in that place.
        self._user_ignore_count: int | None = None
        #: While a hit is being handled, the hit count that will show that the condition has held.
        self._expected_hit_count: int | None = None
        #: The launches that have had their hit. The last one alone would not do, since the warps of
        #: concurrent kernels arrive in any order.
        self._launches_hit: collections.deque[Hashable] = collections.deque(
            maxlen=_LAUNCHES_REMEMBERED
        )
        self._should_stop = False
        super().__init__(location)
        quietly(lambda: self.add_hidden(location, self._take_stop_request))

    def __getattr__(self, name: str) -> Callable[[], bool]:
        # gdb refuses a condition on a breakpoint that has a `stop` method. So this one has the
        # method only during a hit.
        if name == "stop":
            thread = gdb.selected_thread()
            if LocationBreakpoint.calls_in_progress or (thread is not None and thread.is_running()):
                return self._reached
        raise AttributeError(name)

    def set_condition(self, condition: str) -> None:
        # gdb disables a pending breakpoint that is given a condition, at the next library load.
        if self.pending:
            self._deferred_condition = condition
        else:
            self.condition = condition

    def _set_deferred_condition(self) -> None:
        condition, self._deferred_condition = self._deferred_condition, None
        if condition and not self.condition:
            try:
                self.condition = condition
            except gdb.error as error:
                self.enabled = False
                sys.stderr.write(f"breakpoint {self.number} is disabled: if {condition}: {error}\n")

    def _reached(self) -> bool:
        """Serves as `stop`. It sets the ignore count so that gdb reports the hit and goes on."""
        self._set_deferred_condition()
        if self.is_acting or not self.enabled:
            return False
        if self._user_ignore_count is None:
            self._user_ignore_count = self.ignore_count
        launch = cuda_gdb.launch_id()
        if launch and launch == self._last_launch and self._is_too_slow():
            return False
        self._last_launch = launch
        is_new_hit = launch is None or launch not in self._launches_hit
        self._expected_hit_count = None
        self._set_ignore_count(max(self._user_ignore_count, 1) if is_new_hit else 0)
        if is_new_hit:
            self._expected_hit_count = self.hit_count + 1
        return False

    def _is_too_slow(self) -> bool:
        """Gives up, and returns True, if the launch has too many warps.

        It does so only once: a user who has enabled the watch again is prepared to wait.
        """
        warps = 0 if self._has_given_up else cuda_gdb.warps_in_launch()
        if warps > _MOST_WARPS:
            self._has_given_up = True
            self._give_up(f"it would stop for each of a launch's {warps} warps")
        return warps > _MOST_WARPS

    def _set_ignore_count(self, count: int) -> None:
        if self.ignore_count != count:
            self.ignore_count = count

    def _take_stop_request(self) -> bool:
        """Returns whether `act` wants a stop. The hidden breakpoint asks just after each hit."""
        stops, self._should_stop = self._should_stop, False
        return stops

    def on_change(self) -> None:
        """Does the work of a hit, if the change is that gdb has counted the expected one."""
        super().on_change()
        if self._expected_hit_count != self.hit_count:
            return
        ignored, self._user_ignore_count, self._expected_hit_count = (
            self._user_ignore_count,
            None,
            None,
        )
        self._launches_hit.append(cuda_gdb.launch_id())
        if ignored:
            return
        with self.acting():
            self._should_stop = must_stop_after(self._act)
            if self._last_launch and self.enabled:
                self._is_too_slow()

    def on_stop(self) -> None:
        """Restores the user's ignore count if the condition did not hold, before it can be seen."""
        count, self._user_ignore_count, self._expected_hit_count = (
            self._user_ignore_count,
            None,
            None,
        )
        if count is not None:
            self._set_ignore_count(count)

    def on_exit(self) -> None:
        self.on_stop()
        self._launches_hit.clear()
        self._last_launch = None
        self._forget()

    def on_delete(self) -> None:
        super().on_delete()
        self._forget()


def _on_call(event: object) -> None:
    """Counts the debugger's calls into the program, during which no thread reports as running."""
    if isinstance(event, gdb.InferiorCallPreEvent):
        LocationBreakpoint.calls_in_progress += 1
        return
    LocationBreakpoint.calls_in_progress = max(LocationBreakpoint.calls_in_progress - 1, 0)
    thread = gdb.selected_thread()
    if not LocationBreakpoint.calls_in_progress and thread is not None and not thread.is_running():
        for each in visible.every():
            each.on_stop()


gdb.events.inferior_call.connect(_on_call)
gdb.events.exited.connect(lambda _: setattr(LocationBreakpoint, "calls_in_progress", 0))
