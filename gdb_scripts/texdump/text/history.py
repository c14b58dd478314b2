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
    #: Code with no symbol is named by its module and offset, as in "app+0x1c8144".
    function: str
    file: str | None
    line: int | None
    address: int
    #: These two are what addr2line takes. A frame of Python code has neither.
    module: str | None = None
    offset: int | None = None

    def data(self) -> dict[str, Any]:
        return {key: value for key, value in self._asdict().items() if key != "address"}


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
    is_worth_naming = stack[0].file and stack[0].function not in ("main", "<module>")
    inside = [f"in {stack[0].function}"] if is_worth_naming else []
    return ", ".join([first, *inside, *(f"from {each}" for each in lines[1:][:_CALLERS_SHOWN])])


def noun(object_: int) -> str:
    """Returns the user's word for an `enum td_object`."""
    name = enum_name("TD_OBJECT_", object_)
    return _NOUNS.get(name, name)


def object_name(object_: int, key: int) -> str:
    return f"{noun(object_)} {key if object_ <= lib.TD_OBJECT_SURFACE else hex(key)}"


def pitches(copy: lib.td_event) -> str:
    """Words a copy's pitches, as in "source pitch 2400", or returns "" if it has none."""
    sides = (("source", copy.rows.source_pitch), ("destination", copy.rows.pitch))
    return ", ".join(f"{side} pitch {pitch}" for side, pitch in sides if pitch)


def owner(event: lib.td_event) -> str:
    """Returns the user's word for what has lent the memory that an event is about."""
    return "external memory" if event.lender == lib.TD_LENDER_EXTERNAL else "graphics resource"


def ending_of_loan(event: lib.td_event) -> str:
    """Returns what the program has done to take back lent memory for good."""
    return "destroyed" if event.lender == lib.TD_LENDER_EXTERNAL else "unregistered"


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
        rows = f", as {event.rows.count} rows of {event.rows.width}" if event.rows.count else ""
        steps = f" ({pitches(event)})" if pitches(event) else ""
        return f"{counted(event.bytes, 'byte')} of {thing}{inside}{rows}{steps}"
    if event.what == lib.TD_WHAT_MAPPED:
        return f"{thing}, which its owner may have written"
    if event.what == lib.TD_WHAT_CREATED and event.lender:
        return f"{thing}, of {'a ' * (event.lender == lib.TD_LENDER_GRAPHICS)}{owner(event)}"
    if event.lender and event.what == lib.TD_WHAT_DESTROYED:
        return f"{thing}, as its {owner(event)} was {ending_of_loan(event)}"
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
