"""`texdump check`, inside the debugger: judges what the recorder stops for."""

from __future__ import annotations

import contextlib
import re
from typing import Collection, Iterator

import gdb

from ...errors import Error
from ...language.request import Route
from ...native import enum_name, lib
from ...native.texture import Reference
from ...text import findings, history, output
from ...text.history import Event, Finding
from ..failures import one_line_errors
from ..session import Session, open_session
from .journal import Journal

#: Larger textures are judged by their first slices or layers.
_MOST_BYTES = 64 << 20


def _session(context: int = 0) -> contextlib.AbstractContextManager[Session]:
    return open_session(Route(False, False, None, context or None, None))


def _identity(finding: Finding) -> object:
    """The same lines are the same mistake, whoever called them."""
    first, *others = finding.events
    if first.what == "failed":  # its words depend on whether the runtime or the driver was seen
        return finding.id, *((each[:3] if each.file else each.address) for each in first.stack[:4])
    places = (each.stack[: 1 if others else None] for each in finding.events)
    words = re.sub(r"0x\w+|\b\d+s?\b", "", finding.message)
    return finding.id, words, *(frame[:3] for stack in places for frame in stack)


class Checker(gdb.Breakpoint):
    def __init__(self, suppressed: Collection[str]) -> None:
        self._suppressed = suppressed
        self._found: dict[object, Finding] = {}
        #: How often each has been seen: in each incident, and under None by a breakpoint.
        self._counts: dict[object, dict[int | None, int]] = {}
        self._incidents = 0
        self.finished = False
        self.problems: list[str] = []
        with _session() as session:
            super().__init__(f"*{lib.td_check_begin(session.target)}", internal=True)

    @property
    def findings(self) -> list[Finding]:
        def count(seen: dict[int | None, int]) -> int:
            """A call that the runtime passes on is seen in both ways."""
            return max(seen.get(None, 0), sum(seen.values()) - seen.get(None, 0))

        return [each._replace(count=count(self._counts[key])) for key, each in self._found.items()]

    def add(self, finding: Finding, incident: int | None = None) -> None:
        """A repeat is counted."""
        if finding.id in self._suppressed:
            return
        key = _identity(finding)
        if key not in self._found:
            self._found[key] = finding
            output.say("\n".join(history.finding_lines(finding)))
        seen = self._counts.setdefault(key, {})
        seen[incident] = seen.get(incident, 0) + finding.count

    def stop(self) -> bool:
        try:
            with one_line_errors():
                self._look()
        except Error as error:
            self.problems.append(str(error))
        return self.finished

    def _look(self) -> None:
        with _session() as session:
            journal = Journal(session.target)
            self.finished = journal.recording.has_ended
            reports = [
                lib.td_incident_read(session.target, i) for i in range(journal.recording.incidents)
            ]
        for seen in self._counts.values():
            for index in seen:
                if index is not None and reports[index].kind != lib.TD_INCIDENT_FIRST_USE:
                    seen[index] = reports[index].count
        while self._incidents < len(reports):
            index, self._incidents = self._incidents, self._incidents + 1
            with _session(reports[index].context) as session:
                for finding in _judge(session, index, reports[index]):
                    self.add(finding, index)
        if self.finished:
            with _session() as session:
                self._finish(Journal(session.target))

    def _finish(self, journal: Journal) -> None:
        leaks = lib.td_leaks_of(journal.target)
        for each in leaks.items[: leaks.count]:
            created = [journal.event(each.event)]
            self.add(Finding("leaked", "note", history.leak(each), each.event.count, created))
        if journal.recording.partial:
            self.problems.append(
                "the recorder could not follow everything, so mistakes may have been missed"
            )


def _judge(session: Session, index: int, report: lib.td_report) -> Iterator[Finding]:
    journal, kind = Journal(session.target), enum_name("TD_INCIDENT_", report.kind)
    if report.event.what == lib.TD_WHAT_FAILED:
        event = journal.failure(index, just_now=True)
        yield Finding(kind.replace("_", "-"), "error", event.message, report.count, [event])
        return
    kernel, given, cause = journal.kernel(report.event), report.event, report.cause
    sure = (
        kernel.is_handle(given.parameter, given.offset) if given.what == lib.TD_WHAT_GIVEN else True
    )
    writer = journal.kernel(cause) if cause.what == lib.TD_WHAT_GIVEN else None
    writes = writer.may_write(cause.parameter, cause.offset) if writer else True
    # A library's own kernels are full of small numbers.
    foreign = not sure and journal.library(given) != journal.library(report.created)
    if sure is False or writes is False or foreign:
        return
    events = [journal.event(each) for each in (given, cause, report.created) if each.what]
    if report.kind >= lib.TD_INCIDENT_UNWRITTEN:
        yield from _examine(session, report, kernel.name, events, bool(sure))
        return
    if report.kind == lib.TD_INCIDENT_UNORDERED:
        events[:2] = events[0]._replace(what="given"), events[1]._replace(what="written")
    id_, severity, message = history.incident(report, kernel.name, writer.name if writer else "")
    if not (sure and writes):
        severity, message = "note", message + history.doubt(given if not sure else cause, not sure)
    yield Finding(id_, severity, message, report.count, events)


def _examine(
    session: Session, report: lib.td_report, kernel: str, events: list[Event], sure: bool
) -> Iterator[Finding]:
    """The findings of an ordinary dump."""
    texture = session.find(Reference("handle", report.key, f"tex{report.key}"))
    found = texture.findings(False)
    levels: list[lib.td_stats] = []
    with contextlib.suppress(Error):  # as for a sparse or compressed texture
        source, part = lib.td_texture_stored(texture.native), texture.parts()[0]
        shrink = -(-lib.td_part_bytes(source.layout.format, part) // _MOST_BYTES)
        part.box.depth, part.layers = (
            max(part.box.depth // shrink, 1),
            max(part.layers // shrink, 1),
        )
        levels = [lib.td_stats_compute(source, part)]
        found = texture.findings(True, [part], levels)
    for record in findings.records(texture, found, levels):
        unwritten = record["id"] == "never-written"
        if unwritten == (report.kind == lib.TD_INCIDENT_UNWRITTEN) and (
            unwritten or record["severity"] != "note"
        ):
            # There is no prompt at which to type a command.
            seen = re.sub(r"; `tex[^`]*` shows it$", "", record["message"])
            message = f"{kernel} was given texture {report.key}: {seen}"
            if unwritten and not sure:
                record["severity"], message = "note", message + history.doubt(report.event, True)
            yield Finding(record["id"], record["severity"], message, 1, events)
