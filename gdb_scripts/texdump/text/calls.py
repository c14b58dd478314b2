"""Words the findings about recorded calls, which are most of what `texdump check` reports."""

from __future__ import annotations

import re
from typing import Any, NamedTuple, Sequence

from ..native import lib
from ..native.texture import Texture
from . import findings, rejections
from .history import Event, noun, object_name, place
from .words import counted

#: The meanings of the most common error codes. The driver's CUresult and the runtime's cudaError_t
#: do not conflict on these.
_ERROR_MEANINGS = {
    1: "an invalid value",  # cudaErrorInvalidValue
    2: "out of memory",  # cudaErrorMemoryAllocation
    12: "a pitch that is less than a row; both count bytes",  # cudaErrorInvalidPitchValue
    20: "an invalid channel descriptor",  # cudaErrorInvalidChannelDescriptor
    21: "a direction that does not suit the memory",  # cudaErrorInvalidMemcpyDirection
    201: "no current context",  # cudaErrorDeviceUninitialized
    400: "an invalid handle",  # cudaErrorInvalidResourceHandle
    801: "not supported",  # cudaErrorNotSupported
}


class Reported(NamedTuple):
    """A finding in words, with the calls that it rests on."""

    record: findings.Record
    events: Sequence[Event]
    count: int  # type: ignore[assignment]
    #: Findings with the same key are repeats of one mistake. With None, words and places tell.
    key: object = None

    def data(self) -> dict[str, Any]:
        stacks = {each.what: each.data()["stack"] for each in self.events}
        return {**self.record, "count": self.count, "stacks": stacks}

    def lines(self) -> list[str]:
        places = (f"  {each.what:<10} {place(each.stack)}" for each in self.events)
        return [*findings.lines([self.record]), *places]


class _CallWords:
    """Has a method for each finding about recorded calls, named after its row in table.h."""

    def __init__(self, finding: lib.td_finding, kernel: str, writer: str) -> None:
        self._finding, self._kernel, self._writer = finding, kernel, writer
        self._object = object_name(finding.object, finding.key)

    def _refusal(self) -> str:
        rejection, result = self._finding.rejection, self._finding.event.result
        if rejection.rule:
            return rejections.rule_message(rejection)
        meaning = f" ({_ERROR_MEANINGS[result]})" if result in _ERROR_MEANINGS else ""
        doubt = f", perhaps because {rejections.rule_message(rejection)}" if rejection.doubt else ""
        return f"CUDA gave error {result}{meaning}{doubt}"

    def create_failed(self) -> str:
        return f"no {noun(self._finding.object)} was made: {self._refusal()}"

    def copy_failed(self) -> str:
        return f"a copy failed: {self._refusal()}"

    def dead_handle(self) -> str:
        return f"{self._kernel} was given {self._object}, which had been destroyed"

    def dead_memory(self) -> str:
        return f"{self._kernel} was given {self._object}, whose memory had been freed"

    def destroyed_in_use(self) -> str:
        return (
            f"{self._object} was given to {self._kernel} and then destroyed, with no wait between; "
            "synchronise its stream first"
        )

    def unordered(self) -> str:
        reads = f"a copy into {self._object} reads what"
        if self._finding.event.what == lib.TD_WHAT_GIVEN:
            reads = f"{self._kernel} was given {self._object}, whose memory"
        return (
            f"{reads} {self._writer or 'a copy'} may still be writing on another stream, and no "
            "call orders the two; use one stream, or an event"
        )

    def leaked(self) -> str:
        count = self._finding.count
        verb = "was" if count == 1 else "were"
        return f"{counted(count, noun(self._finding.object))} {verb} never destroyed"


def _assumption(finding: lib.td_finding) -> str:
    """Words the guess about a kernel's argument that a finding rests on, if there is one."""
    if finding.assumption == lib.TD_ASSUMES_HANDLE:
        guess = f"{finding.event.parameter} is a handle, and not just such a number"
    elif finding.assumption == lib.TD_ASSUMES_WRITE:
        guess = f"{finding.cause.parameter} is written through"
    else:
        return ""
    return f" (if argument {guess}, which its type does not show)"


def message(finding: lib.td_finding, kernel: str = "", writer: str = "") -> str:
    """Returns the message of a finding about recorded calls.

    `kernel` names the kernel of the finding's event, and `writer` that of its cause. Each is empty
    if that call is not a launch.
    """
    return findings.message(finding, _CallWords(finding, kernel, writer)) + _assumption(finding)


def message_of_texture(
    finding: lib.td_finding, kernel: str, texture: Texture, stats: lib.td_stats
) -> str:
    """Words a finding about the contents of a texture that a kernel was given."""
    # The suggested command is cut off, since `texdump check` has no prompt at which to type it.
    seen = re.sub(r"; `tex[^`]*` shows it$", "", findings.of_texture(texture, finding, [stats]))
    return f"{kernel} was given texture {finding.key}: {seen}{_assumption(finding)}"


def reported(finding: lib.td_finding, text: str, events: Sequence[Event]) -> Reported:
    if finding.cause.what in (lib.TD_WHAT_GIVEN, lib.TD_WHAT_WRITTEN):
        # Either side of a race may be a launch or a copy, so they are named by their parts in it.
        reading, writing, *others = events
        events = [reading._replace(what="given"), writing._replace(what="written"), *others]
    record = findings.record(finding, text)
    record.pop("options", None)  # The report has no use for them, since there is no prompt.
    return Reported(record, events, finding.count)
