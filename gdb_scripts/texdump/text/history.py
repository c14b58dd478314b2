"""Presents the recorder's events and their call stacks, as JSON data and as text."""

from __future__ import annotations

import os
from typing import Any, Iterator, NamedTuple, Sequence

from ..native import enum_name, lib
from . import output
from .words import counted

_NOUNS = {"mipmapped": "mipmapped array", "pointer": "allocation"}
_CALLERS_SHOWN = 2


class Frame(NamedTuple):
    function: str
    file: str | None
    line: int | None
    address: int

    def data(self) -> dict[str, Any]:
        return {"function": self.function, "file": self.file, "line": self.line}


class Event(NamedTuple):
    """One recorded call, with its stack resolved to source lines."""

    what: str
    call: str
    thread: int
    stream: int
    message: str
    stack: list[Frame]
    #: How often the call was made from this place.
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


def place(stack: Sequence[Frame]) -> str:
    """Words a stack, as in `at texture.h:31, in ~Texture, from filter.cu:70`."""
    if not stack:
        return "at an unknown place"
    lines = [
        f"{os.path.basename(each.file)}:{each.line}" if each.file else each.function
        for each in stack
    ]
    first = f"at {lines[0]}" if stack[0].file else f"in {lines[0]}"
    inside = [f"in {stack[0].function}"] if stack[0].file and stack[0].function != "main" else []
    return ", ".join([first, *inside, *(f"from {each}" for each in lines[1:][:_CALLERS_SHOWN])])


def noun(object_: int) -> str:
    """Returns the user's word for an `enum td_object`."""
    name = enum_name("TD_OBJECT_", object_)
    return _NOUNS.get(name, name)


def object_name(object_: int, key: int) -> str:
    return f"{noun(object_)} {key if object_ <= lib.TD_OBJECT_SURFACE else hex(key)}"


def event_words(each: lib.td_object_event, kernel: str, sure: bool) -> str:
    """Says what an event acted on.

    For a launch, `sure` is false if the argument may be only a number that equals a handle.
    """
    thing, event = (
        ("an earlier " if each.earlier else "") + object_name(each.object, each.key),
        each.event,
    )
    if event.what == lib.TD_WHAT_WRITTEN:
        inside = f" from byte {event.address - each.key}" if event.address > each.key else ""
        return f"{counted(event.bytes, 'byte')} of {thing}{inside}"
    if event.what == lib.TD_WHAT_GIVEN:
        guess = "" if sure else ", if that number is a handle"
        return f"{thing} to {kernel}, in argument {event.parameter}{guess}"
    return thing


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
    """Yields a note for each way in which a history is incomplete.

    `forgotten` is the number of older uses that the recorder has dropped.
    """
    if forgotten:
        yield f"{counted(forgotten, 'earlier use')} made room for these"
    if recording.lacks_arguments and of_texture:
        yield (
            "launches are missing, since their arguments are not recorded under cuda-gdb, "
            "or outside `texdump check` with a driver before 550"
        )
    if recording.partial:
        yield "the recorder could not follow everything"
