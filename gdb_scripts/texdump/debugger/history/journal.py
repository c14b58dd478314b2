"""Turns the events in the recorder's journal into the events that users read.

The plugin reads the journal. This module adds what only the debugger knows: the source lines of
each stack, and the name and parameter types of each kernel.
"""

from __future__ import annotations

import contextlib
from typing import Iterator

from ...errors import Error
from ...native import enum_name, lib
from ...native.texture import Reference, Texture
from ...text import calls
from ...text import history as words
from ...text.history import Allocation, Event, Frame
from ..kernel.declaration import Kernel, kernel_named
from ..session import native_reference
from . import stacks


class Journal:
    """A view of the journal that lasts for one command, and resolves each stack only once."""

    def __init__(self, target: lib.td_target) -> None:
        self.target = target
        self.recording = lib.td_recording_of(target)
        self._stacks: dict[tuple[int, str], list[Frame]] = {}

    def require(self) -> None:
        """Raises an error that says why, unless there is a recording that can be read."""
        if self.recording.made_by:
            raise Error(
                f"this recording was made by texdump {self.recording.made_by.decode()}, and only "
                "that version reads it; the textures themselves can be dumped"
            )
        if self.recording.dormant:
            raise Error(
                "nothing is recorded: this process has not loaded CUDA's driver, or has been "
                "forked from one that used it"
            )
        if not self.recording.present:
            raise Error("this run was not recorded: `set texdump record on`, and run it again")

    def _text(self, offset: int) -> str:
        return lib.td_recorded_text(self.target, offset).decode(errors="replace")

    def kernel(self, event: lib.td_event) -> Kernel:
        return kernel_named(self._text(event.kernel))

    def word_type(self, event: lib.td_event) -> int:
        """Returns the `enum td_word_type` that the kernel declares for a launch's argument."""
        if event.what != lib.TD_WHAT_GIVEN or event.parameter == lib.TD_NO_PARAMETER:
            return lib.TD_WORD_UNKNOWN
        return self.kernel(event).word_type(event.parameter, event.offset)

    def event(self, event: lib.td_event, message: str = "") -> Event:
        kernel = self.kernel(event).name if event.what == lib.TD_WHAT_GIVEN else ""
        if (event.stack, kernel) not in self._stacks:
            recorded = lib.td_recorded_stack(self.target, event.stack)
            self._stacks[event.stack, kernel] = stacks.of_recorded(recorded, kernel)
        stack = self._stacks[event.stack, kernel]
        what, call = enum_name("TD_WHAT_", event.what), self._text(event.call)
        return Event(what, call, event.thread, event.stream, message, stack, event.count)

    def library(self, event: lib.td_event) -> str:
        """Returns the library that made the event's call, or "" if the program itself did."""
        return stacks.library(lib.td_recorded_stack(self.target, event.stack).frames)

    def declared(
        self, event: lib.td_event, cause: lib.td_event, created: lib.td_event
    ) -> lib.td_declared:
        """Returns what the plugin needs to know of the launches among these, to judge them."""
        return lib.td_declared(
            event_type=self.word_type(event),
            cause_type=self.word_type(cause),
            is_from_another_library=self.library(event) != self.library(created),
            is_from_library=bool(self.library(event)),
        )

    def events(self, history: lib.td_history) -> Iterator[Event]:
        """Yields an object's events.

        It leaves out the launches whose argument was only a number that looks like the handle.
        """
        for each in history.items[: history.count]:
            kernel, is_certain = self.kernel(each.event), True
            if each.event.what == lib.TD_WHAT_GIVEN and each.object != lib.TD_OBJECT_POINTER:
                basis = lib.td_basis_of_handle(self.word_type(each.event))
                if basis == lib.TD_BASIS_NONE:
                    continue
                is_certain = basis > lib.TD_BASIS_GUESSED
            yield self.event(each.event, words.event_words(each, kernel.name, is_certain))

    def allocations(self) -> list[Allocation]:
        """Returns the live allocations, oldest first."""
        self.require()
        found = [lib.td_allocation_after(self.target, 0)]
        while found[-1].cursor:
            found.append(lib.td_allocation_after(self.target, found[-1].cursor))
        return [
            Allocation(each.address, each.size, each.context, self.event(each.created))
            for each in sorted(found[:-1], key=lambda each: each.created.serial)
        ]

    def failure(self, finding: lib.td_finding) -> Event:
        """Returns the call that failed, with the reason as its message."""
        return self.event(finding.event, calls.message(finding))._replace(count=finding.count)

    def fault(self, finding: lib.td_finding) -> calls.Reported:
        """Words a kernel's crash, with each launch that it may have been."""
        suspects = finding.suspects.items[: finding.suspects.count]
        names = (
            "a graph" if self._text(each.call) == "cuGraphLaunch" else self.kernel(each).name
            for each in suspects
        )
        launches = [
            self.event(each)._replace(what=f"launched {number}" if number > 1 else "launched")
            for number, each in enumerate(suspects, 1)
        ]
        message = calls.message(finding, ", ".join(names))
        return calls.reported(finding, message, [*launches, self.event(finding.event)])

    def _incidents(self, *kinds: int) -> list[int]:
        """Returns the indices of the incidents of these kinds."""
        return [
            index
            for index in range(self.recording.incidents)
            if lib.td_incident_summarise(self.target, index).kind in kinds
        ]

    def failures(self) -> list[Event]:
        failed = self._incidents(lib.TD_INCIDENT_CREATE_FAILED, lib.TD_INCIDENT_COPY_FAILED)
        return [self.failure(lib.td_past_failure(self.target, index)) for index in failed]

    def destruction(self, reference: lib.td_reference, earlier: bool = False) -> str:
        """Says where an object was destroyed or its memory freed, or "" if that is not recorded.

        With `earlier`, the textures that had the same handle before it count too.
        """
        history = lib.td_history_of(self.target, reference)
        ends = [
            each
            for each in history.items[: history.count]
            if each.event.what == lib.TD_WHAT_DESTROYED and (earlier or not each.earlier)
        ]
        return words.place(self.event(ends[-1].event).stack) if ends else ""

    def last_failed_creation(self) -> str:
        """Returns a sentence about the last creation that failed, or "" if none has."""
        failed = self._incidents(lib.TD_INCIDENT_CREATE_FAILED)
        if not failed:
            return ""
        finding = lib.td_past_failure(self.target, failed[-1])
        event = self.failure(finding)
        return f"Earlier, {words.place(event.stack)}, {event.message} [{finding.id.decode()}]"


@contextlib.contextmanager
def explaining(target: lib.td_target, reference: Reference | None) -> Iterator[None]:
    """Adds what the recording knows to an error that says that there is no such texture."""
    try:
        yield
    except Error as error:
        if error.code != lib.TD_ERROR_NOT_FOUND or not lib.td_recording_of(target).present:
            raise
        journal = Journal(target)
        where = journal.destruction(native_reference(reference)) if reference else ""
        explanation = f"It was destroyed {where}" if where else journal.last_failed_creation()
        raise Error(f"{error}. {explanation}" if explanation else str(error), error.code) from None


def place_of(target: lib.td_target, event: lib.td_event) -> str:
    """Says where the program made a recorded call, in its innermost frame."""
    return words.place(Journal(target).event(event).stack[:1]) if event.stack else ""


def kernel_of(target: lib.td_target, event: lib.td_event) -> str:
    return Journal(target).kernel(event).name


def notes_for(target: lib.td_target, texture: Texture) -> list[str]:
    """Returns a note on where the texture was destroyed, if that came after the kernel's launch."""
    if not texture.description.destroyed:
        return []
    where = Journal(target).destruction(native_reference(texture.reference), True)
    return [f"{texture.reference.name} was destroyed after this kernel's launch, {where}"]
