"""Implements `texwatch`, which dumps at each hit of a location or each launch of a kernel.

The program goes on after each dump. The breakpoints are in debugger/watch/, and they call the Watch
that is defined here.
"""

from __future__ import annotations

import contextlib
import functools
import re
import sys
from typing import Callable

import gdb

from ...errors import Error
from ...language import grammar, request
from ...language.filenames import Pattern
from ...language.filetypes import PAGE, file_type
from ...language.line import Line
from ...language.options import ROUTE
from ...native import lib
from ...text import output
from .. import expressions
from ..failures import one_line_errors
from ..kernel.launch import Launch
from ..kernel.shapes import Shapes
from ..kernel.step import Step
from ..session import open_session
from ..target import cuda_gdb
from ..watch.changes import Baseline
from ..watch.launches import KernelBreakpoint, frame_for_expressions
from ..watch.location import LocationBreakpoint
from ..watch.series import Hit, Series
from .texdump import dump

_OWN_OPTIONS = ("break", "kernel", "if", "skip", "limit")
#: A watch gives up after this many slow failures with no dump between them. A failure is slow if it
#: is in a kernel, or comes after a wait for the GPU has timed out.
_MOST_SLOW_FAILURES = 3
#: Changes are counted for at most this many kernels.
_MOST_BASELINES = 8
_USE_KERNEL_ADVICE = "--kernel NAME, in place of --break, dumps on the host at one stop a launch"


class Watch:
    """The options and the state of one `texwatch`. It lives as long as its breakpoint."""

    #: Only a trace runs twins.
    observes = False

    def __init__(self, line: Line, interactive: bool) -> None:
        self._interactive = interactive
        self._limit = line.value("limit", expressions.READ.positive)
        skip = line.value("skip", expressions.READ.count)
        self._line, self.condition = line, line.options.get("if", "")
        if line.has("after") and not line.has("kernel"):
            raise Error("--after goes with --kernel")
        # The axis in `--slice z=3` is not an assignment.
        texts = (text for name, text in line.options.items() if name not in _OWN_OPTIONS)
        given = (line.texture, *(re.sub(r"^[xyz]\s*=", "", text) for text in texts))
        self._expressions = [text for text in given if isinstance(text, str)]
        for text in self._expressions:
            expressions.refuse_changes(text)
        #: How many hits were dumped, and how many could not be.
        self.dumps = self.failures = 0
        #: Why it has given up, if it has.
        self.abandoned = ""
        #: Whether the program is to stop once the watch is over.
        self.should_stop_when_over = False
        self.forget()
        self.breakpoint: KernelBreakpoint | LocationBreakpoint
        if line.has("kernel"):
            self.breakpoint = KernelBreakpoint(
                grammar.unquote(line.options["kernel"]), self, interactive
            )
        else:
            self.breakpoint = _location_breakpoint(self, line.options["break"], self.condition)
        if skip:
            self.breakpoint.ignore_count = skip

    def forget(self) -> None:
        """Drops what the watch remembers of earlier hits."""
        self._series = Series()
        self._shapes = Shapes()
        #: The texels of the last hit. Each kernel has its own, since its arguments' names are its
        #: own.
        self._baselines: dict[str, Baseline] = {}
        self._last_failure = ""
        self._slow_failures = 0

    @property
    def finished(self) -> bool:
        at_limit = self._limit and self.dumps and self.dumps % self._limit == 0
        return bool(at_limit or self.abandoned)

    @property
    def should_stop(self) -> bool:
        return self.should_stop_when_over and self.finished

    def _baseline(self, kernel: str) -> Baseline | None:
        if kernel not in self._baselines and len(self._baselines) < _MOST_BASELINES:
            self._baselines[kernel] = Baseline()
        return self._baselines.get(kernel)

    def route(self) -> request.Route:
        with frame_for_expressions(
            [self._line.options.get(each.name, "") for each in ROUTE.options]
        ):
            return request.route(self._line, expressions.READ)._replace(live=False, sync=False)

    def condition_holds(self) -> bool:
        """Whether --if holds at a launch. At a location, gdb evaluates the condition itself."""
        condition = self.condition
        with frame_for_expressions([condition]):
            try:
                return not condition or bool(gdb.parse_and_eval(condition))
            except gdb.error as error:
                raise Error(f"--if {condition}: {error}") from None

    def before(self, given: Launch) -> Callable[[], None] | None:
        """Handles a launch. With --after, it returns what to call once the kernel has ended."""
        hit = Hit(self._series, self._baseline(given.symbol), given)
        if self._line.has("args"):
            hit = hit._replace(uses=lambda at: Step(at, given, self._shapes).as_they_are(at))
        if not self._line.has("after"):
            self.hit(hit)
            return None
        if Pattern(self._line.file).extension.lower() == PAGE:
            hit = hit._replace(baseline=Baseline(), phase="after")
        if not self._line.has("args") or self._line.has("size"):
            self._dump_before(hit)
            return functools.partial(self.hit, hit)
        step = self._begin_step(given)
        self._dump_before(hit._replace(uses=lambda _: step.handles()))
        return functools.partial(self._after_step, hit, step)

    def _begin_step(self, given: Launch) -> Step:
        with open_session(self.route()) as session:
            step = Step(session, given, self._shapes)
            step.copy_windows(session)
            return step

    def _after_step(self, hit: Hit, step: Step) -> None:
        with open_session(self.route()) as session:
            step.finish(session)
        self._dump_before(hit._replace(uses=lambda _: step.buffers_before()))
        self.hit(hit._replace(uses=lambda _: step.after()))

    def _dump_before(self, hit: Hit) -> None:
        """Only a page shows this state. A failure that lasts is reported after the kernel."""
        if hit.phase:
            with contextlib.suppress(Error):
                self._dump(hit._replace(phase="before"))

    def _dump(self, hit: Hit) -> None:
        # A page's dumps from before a kernel are all compared with those from after it.
        if hit.baseline and hit.phase == "after":
            hit.baseline.end_hit()
        try:
            with one_line_errors(), frame_for_expressions(self._expressions if hit.launch else []):
                dump(self._line, hit)
        finally:
            if hit.baseline and not hit.phase:
                hit.baseline.end_hit()

    def hit(self, hit: Hit | None = None) -> None:
        try:
            self._dump(hit or Hit(self._series, self._baseline("")))
        except Error as error:
            self.fail(error)
            return
        self._count_dump()

    def _count_dump(self) -> None:
        self.dumps += 1
        self._last_failure, self._slow_failures, self.abandoned = "", 0, ""
        if self.finished:
            self.breakpoint.enabled = False
            number = self.breakpoint.number
            if self._interactive:
                output.say(f"texwatch {number} is at its limit; `enable {number}` repeats it")

    def fail(self, error: Error) -> None:
        """Reports a failed dump, unless the one before it failed in the same way.

        The watch stays, since its texture may not exist yet.
        """
        self.failures += 1
        if str(error) != self._last_failure:
            self._report(error)
        self._last_failure = str(error)
        in_kernel = cuda_gdb.on_device()
        self._slow_failures += in_kernel or error.code == lib.TD_ERROR_STALLED
        if self._slow_failures >= _MOST_SLOW_FAILURES:
            self.give_up(f"{self._slow_failures} dumps in a row have failed", in_kernel)

    @property
    def hits(self) -> int:
        point = self.breakpoint
        return point.hits if isinstance(point, KernelBreakpoint) else point.hit_count

    def _report(self, error: Error) -> None:
        sys.stderr.write(f"texwatch {self.breakpoint.number}, hit {self.hits}: {error}\n")

    def give_up(self, reason: str, in_kernel: bool = True) -> None:
        self.breakpoint.enabled, self._slow_failures = False, 0
        self.abandoned = f"{reason}; {_USE_KERNEL_ADVICE}" if in_kernel else reason
        if self._interactive:
            sys.stderr.write(f"texwatch {self.breakpoint.number} is disabled: {self.abandoned}\n")


def _location_breakpoint(watch: Watch, location: str, condition: str) -> LocationBreakpoint:
    if re.search(r"\s(if|thread|task)[\s(]", location):
        raise Error(f"--break {location}: give only a location, and a condition with --if")

    def act() -> bool:
        watch.hit()
        return watch.should_stop

    try:
        point = LocationBreakpoint(location, act, watch.forget, watch.give_up)
    except (gdb.error, RuntimeError) as error:
        raise Error(f"--break {location}: {error}") from None
    problem = ""
    if point.pending and gdb.parameter("breakpoint pending") is False:
        problem = f"--break {location}: no such place, and `breakpoint pending` is off"
    elif condition:
        try:
            point.set_condition(condition)
        except gdb.error as error:
            problem = f"--if {condition}: {error}"
    if problem:
        point.delete()
        raise Error(problem)
    return point


def begin(line: Line, interactive: bool) -> Watch:
    """Makes a watch that writes the line's file. A bad name is refused now, and not at each hit."""
    file_type(Pattern(line.file), line.options)
    return Watch(line, interactive)


def run(line: Line) -> None:
    begin(line, interactive=True)
