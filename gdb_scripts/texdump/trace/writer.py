"""Takes a trace's launches one by one, compares them, and adds them to trace.json and the page."""

from __future__ import annotations

import pathlib
from typing import Callable, Iterator, NamedTuple

from ..errors import Error
from ..page.trace import TracePage
from ..text import trace as words
from .channel import Record
from .comparing import Comparer, Tolerance
from .folder import ListFile
from .matching import Matcher, Pair

_THREADS_NOTE = (
    "several threads launch, and each is compared with the one that started in the same turn; "
    "if they share out the work by chance, equal runs differ"
)


class Baseline(NamedTuple):
    """The trace that --against names."""

    root: pathlib.Path
    trace: Record
    tolerance: Tolerance


def _is_whole(summary: Record) -> bool:
    """Says whether a trace is known to have its program's last launch."""
    return summary["status"] == 0 and not (summary["limited_by"] or summary["problems"])


class _Comparison:
    """Gives each launch its record under "against", some launches after it has come."""

    def __init__(self, root: pathlib.Path, baseline: Baseline) -> None:
        self._trace = baseline.trace
        self._is_whole = _is_whole(self._trace)
        self.matcher = Matcher(self._trace["launches"], self._is_whole)
        self.comparer = Comparer(root, baseline.root, baseline.tolerance)

    def judged(self, pair: Pair) -> Record:
        against: Record | None = None
        if pair.other:
            against = self.comparer.compare(pair.launch, pair.other)
        elif pair.is_within or self._is_whole:
            against = {"index": None, "verdict": "added", "image": None, "images": []}
            against["message"] = "the other run has no such launch"
        if against:
            against["missing_before"] = [each["kernel"] for each in pair.missing]
        return {**pair.launch, "against": against}

    def notes(self, selection: str) -> Iterator[str]:
        if self.matcher.is_by_thread:
            yield _THREADS_NOTE
        if selection != self._trace["selection"]:
            yield (
                f"this trace has {selection} and the other has {self._trace['selection']}, "
                "so launches may be paired wrongly"
            )


class Writer:
    def __init__(self, root: pathlib.Path, head: Record, baseline: Baseline | None) -> None:
        """`head` has the keys "command" and "selection" of trace.json."""
        against = baseline.root if baseline else None
        self._selection = head["selection"]
        self._outputs: dict[str, ListFile | TracePage] = {
            "trace.json": ListFile(root, {**head, "against": against and str(against)}),
            "the page": TracePage(root, head["command"], against),
        }
        self._comparison = _Comparison(root, baseline) if baseline else None
        #: Why an output has ended early, by its name.
        self._failures: dict[str, str] = {}
        self.tally = words.Tally()

    def add(self, launch: Record) -> None:
        if not self._comparison:
            self._write({**launch, "against": None})
            return
        for pair in self._comparison.matcher.add(launch):
            self._write(self._comparison.judged(pair))

    def _attempt(self, name: str, write: Callable[[Record], None], record: Record) -> None:
        try:
            write(record)
        except (Error, OSError) as error:
            reason = error.strerror if isinstance(error, OSError) else error
            self._failures.setdefault(name, f"{name} ends early: {reason}")

    def _write(self, launch: Record) -> None:
        """After a failure, an output gets no more launches, so that it has no gap."""
        self.tally.add(launch)
        for name, output in self._outputs.items():
            if name not in self._failures:
                self._attempt(name, output.add, launch)

    def _finish_comparison(self, comparison: _Comparison, summary: Record) -> None:
        is_whole = _is_whole(summary)
        for pair in comparison.matcher.finish(is_whole):
            self._write(comparison.judged(pair))
        left_over = [each["kernel"] for each in comparison.matcher.left_over]
        if is_whole:
            self.tally.missing += left_over
        elif left_over:
            summary["notes"].append(words.goes_on(len(left_over)))
        if self.tally.kept and not self.tally.compared:
            summary["problems"].append("no launch could be compared with one of the other run")
        summary["notes"] += comparison.notes(self._selection)
        summary["doubts"] += comparison.comparer.doubts.values()

    def finish(self, end: Record | None, problem: str, status: int) -> Record:
        """Writes and returns the summary. `end` is what the debugger has sent last, if it has."""
        if not end:
            problem = problem or "the debugger ended before the trace did"
            end = {"problems": [], "unseen": [], "limited_by": None, "not_kept": {}}
        summary: Record = {
            "complete": not (problem or end["problems"] or end["unseen"]),
            "status": status,
            "problems": [*filter(None, [problem]), *end["problems"]],
            "notes": [*end["unseen"]],
            "limited_by": end["limited_by"],
            "not_kept": end["not_kept"],
            "doubts": [],
        }
        if self._comparison:
            self._finish_comparison(self._comparison, summary)
        summary["complete"] &= not (self._failures or self.tally.unread)
        summary["problems"] += self._failures.values()
        summary["notes"] += self.tally.notes()
        summary["first_difference"] = self.tally.first_difference
        for name, output in self._outputs.items():
            self._attempt(name, output.finish, summary)
        problems = [*dict.fromkeys([*summary["problems"], *self._failures.values()])]
        return {**summary, "problems": problems}
