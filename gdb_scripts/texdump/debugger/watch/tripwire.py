"""A breakpoint that never stops, but acts at each hit that an ordinary one would stop at.

gdb handles a hit in three steps: it calls a Python breakpoint's `stop`, it evaluates the condition
(cuda-gdb: for each thread of the kernel), and if that holds and crossings remain to be ignored, it
uses one up, counts the hit and reports the change. So `stop` only lends the breakpoint one crossing
to ignore, and the work is done on that report. The condition is then gdb's own, evaluated once.
By then it is too late to stop, so a hidden breakpoint at the same place does that, which gdb asks
next.
"""

from __future__ import annotations

import collections
import sys
from typing import Callable, Hashable

import gdb

from ..target import cuda_gdb
from ..target.points import must_stop_after, quietly
from . import visible

_MOST_KERNELS = 1024
#: cuda-gdb moves each warp past a breakpoint by itself, which takes seconds for some thousands.
_MOST_WARPS = 4000


class Tripwire(visible.Visible):
    #: How many calls by the debugger into the program are under way.
    calls = 0

    def __init__(
        self,
        location: str,
        act: Callable[[], bool],
        forget: Callable[[], None],
        give_up: Callable[[str], None],
    ) -> None:
        """`act` says whether to stop. `forget` is called at a run's end, and at the deletion."""
        self._act = act
        self._forget = forget
        self._give_up = give_up
        #: The launch of the last stop; and whether the user has been told that one is too large.
        self._last: Hashable = None
        self._warned = False
        self._deferred_condition: str | None = None
        #: The user's own count of crossings to ignore, while another stands in for it.
        self._to_ignore: int | None = None
        #: The hit count that shows that the condition held, while a hit is being handled.
        self._awaited: int | None = None
        #: More than the last, since the warps of concurrent kernels arrive in any order.
        self._launches: collections.deque[Hashable] = collections.deque(maxlen=_MOST_KERNELS)
        self._stops = False
        super().__init__(location)
        quietly(lambda: self.hide(location, self._takes_stop))

    def __getattr__(self, name: str) -> Callable[[], bool]:
        # gdb refuses `condition` on a breakpoint that has a `stop`, so it has one only at a hit.
        if name == "stop":
            thread = gdb.selected_thread()
            if Tripwire.calls or (thread is not None and thread.is_running()):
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
        self._set_deferred_condition()
        if self.is_acting or not self.enabled:
            return False
        if self._to_ignore is None:
            self._to_ignore = self.ignore_count
        launch = cuda_gdb.launch_id()
        if launch and launch == self._last and self._is_too_slow():
            return False
        self._last = launch
        counts = launch is None or launch not in self._launches
        self._awaited = None
        self._set_ignored(max(self._to_ignore, 1) if counts else 0)
        if counts:
            self._awaited = self.hit_count + 1
        return False

    def _is_too_slow(self) -> bool:
        """Gives up, unless it has done so before and been enabled again."""
        warps = 0 if self._warned else cuda_gdb.warps_in_launch()
        if warps > _MOST_WARPS:
            self._warned = True
            self._give_up(f"it would stop for each of a launch's {warps} warps")
        return warps > _MOST_WARPS

    def _set_ignored(self, count: int) -> None:
        if self.ignore_count != count:
            self.ignore_count = count

    def _takes_stop(self) -> bool:
        """The hidden breakpoint asks this just after the work of a hit."""
        stops, self._stops = self._stops, False
        return stops

    def on_change(self) -> None:
        super().on_change()
        if self._awaited != self.hit_count:
            return
        ignored, self._to_ignore, self._awaited = self._to_ignore, None, None
        self._launches.append(cuda_gdb.launch_id())
        if ignored:
            return
        with self.acting():
            self._stops = must_stop_after(self._act)
            if self._last and self.enabled:
                self._is_too_slow()

    def on_stop(self) -> None:
        """Takes back a crossing that was lent and not used, before the user can see it."""
        count, self._to_ignore, self._awaited = self._to_ignore, None, None
        if count is not None:
            self._set_ignored(count)

    def on_exit(self) -> None:
        self.on_stop()
        self._launches.clear()
        self._last = None
        self._forget()

    def on_delete(self) -> None:
        super().on_delete()
        self._forget()


def _on_call(event: object) -> None:
    """During a call, the thread does not report as running."""
    if isinstance(event, gdb.InferiorCallPreEvent):
        Tripwire.calls += 1
        return
    Tripwire.calls = max(Tripwire.calls - 1, 0)
    thread = gdb.selected_thread()
    if not Tripwire.calls and thread is not None and not thread.is_running():
        for each in visible.every():
            each.on_stop()


gdb.events.inferior_call.connect(_on_call)
gdb.events.exited.connect(lambda _: setattr(Tripwire, "calls", 0))
