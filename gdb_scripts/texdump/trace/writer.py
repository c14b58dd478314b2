"""Takes a trace's launches one by one, compares them, and adds them to trace.json and the page."""

from __future__ import annotations

import contextlib
import pathlib
from typing import Callable, Iterator, NamedTuple, Sequence

from ..errors import Error
from ..page.trace import TracePage
from ..text import trace as words
from .channel import Record
from .comparing import Comparer, Tolerance
from .folder import ListFile
from .matching import Matcher, Pair


class Baseline(NamedTuple):
    """The trace that --against names."""

    root: pathlib.Path
    trace: Record
    tolerance: Tolerance


class Writer:
    def __init__(
        self, root: pathlib.Path, command: Sequence[str], baseline: Baseline | None
    ) -> None:
        self._baseline = baseline
        against = baseline.root if baseline else None
        self._list = ListFile(root, command, str(against) if against else None)
        self._page = TracePage(root, command, against)
        self._matcher = Matcher(baseline.trace["launches"] if baseline else ())
        self._comparer = Comparer(root, baseline.root, baseline.tolerance) if baseline else None
        #: Why the list or the page has ended early, by which of them it is.
        self._failures: dict[object, str] = {}
        self.tally = words.Tally()

    def add(self, launch: Record) -> None:
        if not self._comparer:
            self._write({**launch, "against": None})
            return
        for pair in self._matcher.add(launch):
            self._write({**pair.launch, "against": self._against(pair)})

    def _against(self, pair: Pair) -> Record | None:
        assert self._baseline and self._comparer
        missing = [each["kernel"] for each in pair.missing]
        self.tally.missing += missing
        if pair.other:
            return {**self._comparer.compare(pair.launch, pair.other), "missing_before": missing}
        if not pair.is_within and _was_cut_short(self._baseline.trace):
            return None
        added: Record = {"index": None, "verdict": "added", "image": None, "images": []}
        return {**added, "message": "the other run has no such launch", "missing_before": missing}

    @contextlib.contextmanager
    def _noting_failure(self, writer: object, name: str) -> Iterator[None]:
        try:
            yield
        except (Error, OSError) as error:
            reason = error.strerror if isinstance(error, OSError) else error
            self._failures.setdefault(writer, f"{name} ends early: {reason}")

    def _to_both(self, write: Callable[[ListFile | TracePage], None], is_last: bool) -> None:
        """After a failure, a file gets no more launches, so that it has no gap."""
        outputs: Sequence[tuple[ListFile | TracePage, str]] = (
            (self._list, "trace.json"),
            (self._page, "the page"),
        )
        for writer, name in outputs:
            if is_last or writer not in self._failures:
                with self._noting_failure(writer, name):
                    write(writer)

    def _write(self, launch: Record) -> None:
        self.tally.add(launch)
        self._to_both(lambda writer: writer.add(launch), False)

    def finish(self, end: Record | None, problem: str) -> Record:
        """Writes and returns the summary. `end` is what the debugger has sent last, if it has."""
        end = end or {"problems": [], "unseen": [], "limited_by": None, "not_kept": {}}
        for pair in self._matcher.finish():
            self._write({**pair.launch, "against": self._against(pair)})
        if not end["limited_by"]:
            self.tally.missing += (each["kernel"] for each in self._matcher.left_over)
        problems = [*filter(None, [problem]), *end["problems"], *self._failures.values()]
        if self._comparer and self.tally.kept and not self.tally.compared:
            problems.append("no launch has a partner in the other run, so nothing was compared")
        summary = {
            "complete": not (problems or end["unseen"] or self.tally.unread),
            "problems": problems,
            "notes": [*end["unseen"], *self.tally.notes()],
            "limited_by": end["limited_by"],
            "not_kept": end["not_kept"],
            "first_difference": self.tally.first_difference,
            "doubts": list(self._comparer.doubts.values()) if self._comparer else [],
        }
        self._to_both(lambda writer: writer.finish(summary), True)
        return {**summary, "problems": list(dict.fromkeys([*problems, *self._failures.values()]))}


def _was_cut_short(trace: Record) -> bool:
    return bool(trace.get("limited_by")) or not trace["complete"]
