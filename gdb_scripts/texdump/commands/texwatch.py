"""texwatch: dump at each hit of a location, and go on."""

from __future__ import annotations

import re
import sys

import gdb

from .. import expressions, output
from ..arguments import Parsed
from ..errors import Error
from ..watch.history import History
from ..watch.tripwire import Tripwire
from ..writing import dump

_OWN_OPTIONS = ("break", "if", "limit")


class Watch:
    def __init__(self, parsed: Parsed, interactive: bool) -> None:
        self._interactive = interactive
        self._limit = parsed.only(["limit"]).evaluate().limit
        self._dump = parsed.only(o.name for o in parsed.options if o.name not in _OWN_OPTIONS)
        dump.check(self._dump)
        for text in (parsed.texture, *_numbers(self._dump)):
            if isinstance(text, str):
                expressions.refuse_changes(text)
        #: How many hits were dumped, and how many could not be.
        self.dumps = self.failures = 0
        self.forget()
        self.breakpoint = _tripwire(self, parsed.text("break") or "", parsed.text("if"))

    def forget(self) -> None:
        self._series = dump.Series()
        self._history = History()
        self._last_failure = ""

    @property
    def finished(self) -> bool:
        return bool(self._limit and self.dumps and self.dumps % self._limit == 0)

    def hit(self) -> None:
        try:
            with output.one_line_errors():
                dump.dump(self._dump.evaluate(), self._series, self._history.remark)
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


def _numbers(parsed: Parsed) -> list[str]:
    # The axis in `--slice z=3` is not an assignment.
    return [re.sub(r"^[xyz]\s*=", "", text) for text in parsed.options.values()]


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


def start(parsed: Parsed, interactive: bool = True) -> Watch:
    """The watch lives as long as its breakpoint."""
    return Watch(parsed, interactive)


def run(parsed: Parsed) -> None:
    start(parsed)
