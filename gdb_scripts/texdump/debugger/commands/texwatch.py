"""texwatch: dump at each hit of a location, and go on."""

from __future__ import annotations

import re
import sys

import gdb

from ...errors import Error
from ...language.filenames import Pattern
from ...language.filetypes import file_type
from ...language.line import Line
from ...text import output
from .. import expressions
from ..failures import one_line_errors
from ..watch.history import History
from ..watch.tripwire import Tripwire
from .texdump import Series, dump

_OWN_OPTIONS = ("break", "if", "limit")


class Watch:
    """It lives as long as its breakpoint."""

    def __init__(self, line: Line, interactive: bool = True) -> None:
        self._interactive = interactive
        self._limit = line.value("limit", expressions.READ.positive)
        self._line = line
        file_type(Pattern(line.file), line.options)
        # The axis in `--slice z=3` is not an assignment.
        texts = (text for name, text in line.options.items() if name not in _OWN_OPTIONS)
        for text in (line.texture, *(re.sub(r"^[xyz]\s*=", "", text) for text in texts)):
            if isinstance(text, str):
                expressions.refuse_changes(text)
        #: How many hits were dumped, and how many could not be.
        self.dumps = self.failures = 0
        self.forget()
        self.breakpoint = _tripwire(self, line.options["break"], line.options.get("if"))

    def forget(self) -> None:
        self._series = Series()
        self._history = History()
        self._last_failure = ""

    @property
    def finished(self) -> bool:
        return bool(self._limit and self.dumps and self.dumps % self._limit == 0)

    def hit(self) -> None:
        try:
            with one_line_errors():
                dump(self._line, self._series, self._history.remark)
        except Error as error:
            self._fail(str(error))
            return
        finally:
            self._history.end_hit()
        self.dumps += 1
        self._last_failure = ""
        if self.finished:
            self.breakpoint.enabled = False
            number = self.breakpoint.number
            if self._interactive:
                output.say(f"texwatch {number} is at its limit; `enable {number}` repeats it")

    def _fail(self, reason: str) -> None:
        """A texture may not exist yet, so the watch stays. A run of one failure prints once."""
        self.failures += 1
        if reason != self._last_failure:
            where = f"texwatch {self.breakpoint.number}, hit {self.breakpoint.hit_count}"
            sys.stderr.write(f"{where}: {reason}\n")
        self._last_failure = reason


def _tripwire(watch: Watch, location: str, condition: str | None) -> Tripwire:
    if re.search(r"\s(if|thread|task)[\s(]", location):
        raise Error(f"--break {location}: give only a location, and a condition with --if")
    try:
        tripwire = Tripwire(location, watch.hit, watch.forget)
    except (gdb.error, RuntimeError) as error:
        raise Error(f"--break {location}: {error}") from None
    problem = ""
    if tripwire.pending and gdb.parameter("breakpoint pending") is False:
        problem = f"--break {location}: no such place, and `breakpoint pending` is off"
    elif condition:
        try:
            tripwire.set_condition(condition)
        except gdb.error as error:
            problem = f"--if {condition}: {error}"
    if problem:
        tripwire.delete()
        raise Error(problem)
    return tripwire


def run(line: Line) -> None:
    Watch(line)
