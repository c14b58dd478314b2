"""`texdump check`, inside the debugger: judges what the recorder stops for."""

from __future__ import annotations

import contextlib
import re
from typing import Callable, Collection, Iterator, Sequence

import gdb

from ...errors import Error
from ...language.request import Route
from ...native import enum_name, lib
from ...native.texture import Reference
from ...shell.exchange import Found
from ...text import findings, history, output
from ...text.history import Event, Finding
from ..failures import one_line_errors
from ..session import Session, open_session
from .journal import Journal

#: Larger textures are judged by their first slices or layers.
_MOST_BYTES = 64 << 20
_MOST_MISSES = 8


def _session(context: int = 0) -> contextlib.AbstractContextManager[Session]:
    return open_session(Route(context=context or None, waits=False))


def _identity(finding: Finding) -> object:
    """The same lines are the same mistake, whoever called them."""
    first, *others = finding.events
    if first.what == "failed":  # its words depend on whether the runtime or the driver was seen
        return finding.id, *((each[:3] if each.file else each.address) for each in first.stack[:4])
    places = (each.stack[: 1 if others else None] for each in finding.events)
    words = re.sub(r"0x\w+|\b\d+s?\b", "", finding.message)
    return finding.id, words, *(frame[:3] for stack in places for frame in stack)


class Checker(gdb.Breakpoint):
    """`save` is called whenever there is more to report, since the debugger may be killed."""

    def __init__(self, suppressed: Collection[str], save: Callable[[], None]) -> None:
        self._suppressed, self._save = suppressed, save
        self._found: dict[object, Found] = {}
        self._incidents = 0
        self._examined: set[int] = set()
        self.finished = False
        #: Why some things could not be judged.
        self.missed: list[str] = []
        with _session() as session:
            super().__init__(f"*{lib.td_check_begin(session.target)}", internal=True)

    @property
    def found(self) -> list[Found]:
        return list(self._found.values())

    @property
    def examined(self) -> int:
        return len(self._examined)

    def add(self, finding: Finding, incidents: Sequence[int | None] = ()) -> None:
        """A repeat is counted. Without an incident, the debugger has seen it by itself."""
        if finding.id in self._suppressed:
            return
        key = _identity(finding)
        is_new = key not in self._found
        place = history.place(finding.events[0].stack)
        old = self._found.get(key) or Found(finding.data(), place, [], 0)
        self._found[key] = old._replace(
            incidents=[*old.incidents, *incidents],
            sightings=old.sightings + (0 if incidents else finding.count),
        )
        self._save()
        if is_new:
            with contextlib.suppress(OSError):  # nobody reads standard error, but the report counts
                output.say("\n".join(history.finding_lines(finding)))

    @contextlib.contextmanager
    def _attempt(self, what: str) -> Iterator[None]:
        """One failure makes the check incomplete, and does not end it."""
        try:
            with one_line_errors():
                yield
        except Error as error:
            if len(self.missed) < _MOST_MISSES and f"{what}: {error}" not in self.missed:
                self.missed.append(f"{what}: {error}")

    def stop(self) -> bool:
        with self._attempt("the recording could not be read"):
            self._look()
        self._save()
        return self.finished

    def _look(self) -> None:
        with _session() as session:
            recording = lib.td_recording_of(session.target)
            self.finished = recording.has_ended
            new = range(self._incidents, recording.incidents)
            reports = [lib.td_incident_read(session.target, index) for index in new]
        for index, report in zip(new, reports):
            self._incidents = index + 1
            counted = None if report.kind == lib.TD_INCIDENT_FIRST_USE else index
            with self._attempt("a call could not be judged"), _session(report.context) as session:
                for finding in _judge(session, index, report, self._examined):
                    self.add(finding, [counted])
        if self.finished:
            with _session() as session:
                self._finish(Journal(session.target))

    def _finish(self, journal: Journal) -> None:
        leaks = lib.td_leaks_of(journal.target)
        for each in leaks.items[: leaks.count]:
            created = [journal.event(each.event)]
            self.add(Finding("leaked", "note", history.leak(each), each.event.count, created))


def _judge(
    session: Session, index: int, report: lib.td_report, examined: set[int]
) -> Iterator[Finding]:
    """A texture whose texels are read joins `examined`, by the serial of its creation."""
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
    if given.is_doubtful and not kernel.is_typed_as_handle(given.parameter, given.offset):
        return
    events = [journal.event(each) for each in (given, cause, report.created) if each.what]
    if report.kind >= lib.TD_INCIDENT_UNWRITTEN:
        yield from _examine(session, report, kernel.name, events, bool(sure), examined)
        return
    if report.kind == lib.TD_INCIDENT_UNORDERED:
        events[:2] = events[0]._replace(what="given"), events[1]._replace(what="written")
    id_, severity, message = history.incident(report, kernel.name, writer.name if writer else "")
    if not (sure and writes):
        severity, message = "note", message + history.doubt(given if not sure else cause, not sure)
    yield Finding(id_, severity, message, report.count, events)


def _examine(
    session: Session,
    report: lib.td_report,
    kernel: str,
    events: list[Event],
    sure: bool,
    examined: set[int],
) -> Iterator[Finding]:
    """The findings of an ordinary dump."""
    texture = session.find(Reference("handle", report.key, f"tex{report.key}"))
    found = texture.findings(False)
    levels: list[lib.td_stats] = []
    try:
        source, part = lib.td_texture_stored(texture.native), texture.parts()[0]
        shrink = -(-lib.td_part_bytes(source.layout.format, part) // _MOST_BYTES)
        part.box.depth, part.layers = (
            max(part.box.depth // shrink, 1),
            max(part.layers // shrink, 1),
        )
        levels = [lib.td_stats_compute(source, part)]
        found = texture.findings(True, [part], levels)
        examined.add(report.created.serial)
    except Error as error:
        # A sparse or compressed texture has no texels to judge, and is not counted as examined.
        if error.code != lib.TD_ERROR_INPUT:
            raise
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
