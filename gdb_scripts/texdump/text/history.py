"""The words for recorded calls, and for what `texdump check` finds."""

from __future__ import annotations

import os
from typing import Any, Iterator, NamedTuple, Sequence

from ..native import enum_name, lib
from . import output, rejections
from .words import counted

_NOUNS = {"mipmapped": "mipmapped array", "pointer": "allocation"}
_RESULTS = {
    1: "an invalid value",
    2: "out of memory",
    12: "a pitch that is less than a row; both count bytes",
    20: "an invalid channel descriptor",
    21: "a direction that does not suit the memory",
    201: "no current context",
    400: "an invalid handle",
    801: "not supported",
}
_CALLERS_SHOWN = 2


class Frame(NamedTuple):
    function: str
    file: str | None
    line: int | None
    address: int

    def data(self) -> dict[str, Any]:
        return {"function": self.function, "file": self.file, "line": self.line}


class Event(NamedTuple):
    what: str
    call: str
    thread: int
    stream: int
    message: str
    stack: list[Frame]
    #: How often it has come from this place.
    count: int  # type: ignore[assignment]

    def data(self) -> dict[str, Any]:
        stack = [each.data() for each in self.stack]
        return {**self._asdict(), "stream": hex(self.stream), "stack": stack}


class Allocation(NamedTuple):
    address: int
    size: int
    context: int
    created: Event

    def data(self) -> dict[str, Any]:
        return {
            "name": hex(self.address),
            "handle": self.address,
            "object": "pointer",
            "context": hex(self.context),
            "address": hex(self.address),
            "capacity": self.size,
            "created": self.created.data(),
        }


class Finding(NamedTuple):
    id: str
    severity: str
    message: str
    count: int  # type: ignore[assignment]
    events: Sequence[Event]

    def data(self) -> dict[str, Any]:
        stacks = {each.what: each.data()["stack"] for each in self.events}
        return dict(zip(("id", "severity", "message", "count", "stacks"), (*self[:4], stacks)))


def place(stack: Sequence[Frame]) -> str:
    """`at texture.h:31, in ~Texture, from filter.cu:70`."""
    if not stack:
        return "at an unknown place"
    lines = [
        f"{os.path.basename(each.file)}:{each.line}" if each.file else each.function
        for each in stack
    ]
    first = f"at {lines[0]}" if stack[0].file else f"in {lines[0]}"
    inside = [f"in {stack[0].function}"] if stack[0].file and stack[0].function != "main" else []
    return ", ".join([first, *inside, *(f"from {each}" for each in lines[1:][:_CALLERS_SHOWN])])


def _noun(object_: int) -> str:
    name = enum_name("TD_OBJECT_", object_)
    return _NOUNS.get(name, name)


def _thing(object_: int, key: int) -> str:
    return f"{_noun(object_)} {key if object_ <= lib.TD_OBJECT_SURFACE else hex(key)}"


def episode(each: lib.td_episode, kernel: str, sure: bool) -> str:
    thing, event = (
        ("an earlier " if each.earlier else "") + _thing(each.object, each.key),
        each.event,
    )
    if event.what == lib.TD_WHAT_WRITTEN:
        inside = f" from byte {event.address - each.key}" if event.address > each.key else ""
        return f"{counted(event.bytes, 'byte')} of {thing}{inside}"
    if event.what == lib.TD_WHAT_GIVEN:
        guess = "" if sure else ", if that number is a handle"
        return f"{thing} to {kernel}, in argument {event.parameter}{guess}"
    return thing


def failure(report: lib.td_report, rejection: lib.td_rejection) -> str:
    result = report.event.result
    reason = f"CUDA gave error {result}" + (f" ({_RESULTS[result]})" if result in _RESULTS else "")
    if rejection.doubt:
        reason += f", perhaps because {rejections.broken(rejection)}"
    what = (
        f"no {_noun(report.object)} was made"
        if report.kind == lib.TD_INCIDENT_CREATE_FAILED
        else "a copy failed"
    )
    return f"{what}: {rejections.broken(rejection) if rejection.rule else reason}"


def event_lines(events: Sequence[Event]) -> list[str]:
    rows = [
        [
            each.what,
            each.call,
            each.message + (f" ({each.count} times)" if each.count > 1 else ""),
            place(each.stack),
        ]
        for each in events
    ]
    if any(each.what == "failed" for each in events):
        return [f"{call} {where}\n  {message}" for _, call, message, where in rows]
    return output.table(rows) if rows else []


def gaps(recording: lib.td_recording, forgotten: int, of_texture: bool) -> Iterator[str]:
    if forgotten:
        yield f"{counted(forgotten, 'earlier use')} made room for these"
    if recording.blind and of_texture:
        yield (
            "launches are missing, since their arguments are not recorded under cuda-gdb, "
            "or with a driver before 550"
        )
    if recording.partial:
        yield "the recorder could not follow everything"


def incident(report: lib.td_report, kernel: str, writer: str) -> tuple[str, str, str]:
    """Its id, severity and message. `writer` is a kernel's name, or empty for a copy."""
    thing = _thing(report.object, report.key)
    if report.kind == lib.TD_INCIDENT_DEAD_HANDLE:
        return "dead-handle", "error", f"{kernel} was given {thing}, which had been destroyed"
    if report.kind == lib.TD_INCIDENT_DEAD_MEMORY:
        return "dead-handle", "error", f"{kernel} was given {thing}, whose memory had been freed"
    if report.kind == lib.TD_INCIDENT_IN_USE:
        advice = "with no wait between; synchronise its stream first"
        return (
            "destroyed-in-use",
            "warning",
            f"{thing} was given to {kernel} and then destroyed, {advice}",
        )
    reads = (
        f"{kernel} was given {thing}, whose memory"
        if report.event.what == lib.TD_WHAT_GIVEN
        else f"a copy into {thing} reads what"
    )
    writes = f"{writer} may still be writing" if writer else "a copy may still be writing"
    advice = "on another stream, and no call orders the two; use one stream, or an event"
    return "unordered", "warning", f"{reads} {writes} {advice}"


def doubt(event: lib.td_event, of_handle: bool) -> str:
    guess = "is a handle, and not just such a number" if of_handle else "is written through"
    return f" (if argument {event.parameter} {guess}, which its type does not show)"


def leak(each: lib.td_episode) -> str:
    verb = "was" if each.event.count == 1 else "were"
    return f"{counted(each.event.count, _noun(each.object))} {verb} never destroyed"


def finding_lines(finding: Finding) -> list[str]:
    places = (f"  {each.what:<10} {place(each.stack)}" for each in finding.events)
    return [f"{finding.severity}: {finding.message} [{finding.id}]", *places]
