"""Words the findings about recorded calls, which are most of what `texdump check` reports."""

from __future__ import annotations

import collections
import re
from typing import Any, NamedTuple, Sequence

from ..native import lib
from ..native.texture import Texture
from . import findings, rejections
from .history import Event, ending_of_loan, noun, object_name, owner, place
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
    700: "an illegal address",  # cudaErrorIllegalAddress
    702: "it ran for too long",  # cudaErrorLaunchTimeout
    710: "a failed assertion",  # cudaErrorAssert
    714: "a stack that overflowed or was overwritten",  # cudaErrorHardwareStackError
    715: "an illegal instruction",  # cudaErrorIllegalInstruction
    716: "a misaligned address",  # cudaErrorMisalignedAddress
    717: "an address in the wrong space",  # cudaErrorInvalidAddressSpace
    718: "a jump to an invalid address",  # cudaErrorInvalidPc
    719: "an exception, such as a trap",  # cudaErrorLaunchFailure
    801: "not supported",  # cudaErrorNotSupported
}
#: The function that frees each kind of object.
_FREED_BY = {
    lib.TD_OBJECT_TEXTURE: "cudaDestroyTextureObject",
    lib.TD_OBJECT_SURFACE: "cudaDestroySurfaceObject",
    lib.TD_OBJECT_ARRAY: "cudaFreeArray",
    lib.TD_OBJECT_MIPMAPPED: "cudaFreeMipmappedArray",
    lib.TD_OBJECT_POINTER: "cudaFree",
}
_BASIS_NAMES = {lib.TD_BASIS_OBSERVED: "observed", lib.TD_BASIS_TYPED: "typed"}


class Reported(NamedTuple):
    """A finding in words, with the calls that it rests on."""

    record: findings.Record
    events: Sequence[Event]
    count: int  # type: ignore[assignment]
    #: Findings with the same key are repeats of one mistake. With None, words and places tell.
    key: object = None
    #: The array or the address that it is about, if both texels and an observation could show it.
    memory: int = 0

    def data(self) -> dict[str, Any]:
        stacks = {each.what: each.data()["stack"] for each in self.events}
        return {**self.record, "count": self.count, "stacks": stacks}

    def lines(self) -> list[str]:
        places = (f"  {each.what:<10} {place(each.stack)}" for each in self.events)
        return [*findings.lines([self.record]), *places]


def _error(result: int) -> str:
    return f"error {result}" + (
        f" ({_ERROR_MEANINGS[result]})" if result in _ERROR_MEANINGS else ""
    )


def _with_article(word: str) -> str:
    return f"{'an' if word[0] in 'aeiou' else 'a'} {word}"


class _CallWords(findings.UnwrittenWords):
    """Has a method for each finding about recorded calls, named after its row in table.h."""

    def __init__(self, finding: lib.td_finding, kernel: str, writer: str) -> None:
        self._finding, self._kernel, self._writer = finding, kernel, writer
        self._object = object_name(finding.object, finding.key)

    def _refusal(self) -> str:
        rejection, result = self._finding.rejection, self._finding.event.result
        if rejection.rule:
            return rejections.rule_message(rejection)
        doubt = f", perhaps because {rejections.rule_message(rejection)}" if rejection.doubt else ""
        return f"CUDA gave {_error(result)}{doubt}"

    def create_failed(self) -> str:
        return f"no {noun(self._finding.object)} was made: {self._refusal()}"

    def copy_failed(self) -> str:
        return f"a copy failed: {self._refusal()}"

    def kernel_fault(self) -> str:
        """Here `kernel` lists all the launches that it may have been."""
        suspects, error = self._finding.suspects, _error(self._finding.event.result)
        later = "every later call repeats that error"
        if suspects.count == 1 and not suspects.has_others:
            return f"{self._kernel} crashed with {error}; {later}"
        if not suspects.count:
            return f"work on the GPU that texdump did not see has crashed with {error}; {later}"
        others = " or another" if suspects.has_others else ""
        return (
            f"a kernel crashed with {error}, and it was one of {self._kernel}{others}; {later}. "
            "Set CUDA_LAUNCH_BLOCKING=1 to have the one named"
        )

    def bad_destroy(self) -> str:
        finding, wanted = self._finding, _with_article(noun(self._finding.object))
        value = finding.key if finding.key < lib.TD_HANDLE_LIMIT else hex(finding.key)
        start = f"the program destroys {value} as {wanted}, but"
        if finding.is_other_object:
            other = noun(finding.other_object)
            if finding.other_object == lib.TD_OBJECT_POINTER:
                other = "address in device memory"
            remedy = _FREED_BY[finding.other_object]
            return f"{start} it is {_with_article(other)}, which takes {remedy}"
        what = "it is an address in host memory, and " if finding.is_host_address else ""
        return (
            f"{start} {what}no {noun(finding.object)} has that value; perhaps its variable was "
            "never set, so start it at 0, which is safe to destroy"
        )

    def destroyed_twice(self) -> str:
        return f"{self._object} is destroyed a second time; set its variable to 0 after the first"

    def source_overrun(self) -> str:
        return f"a copy {findings.overrun_of_source(self._finding.event)}"

    def unmapped(self) -> str:
        return (
            f"{self._use()}, whose graphics resource is not mapped; "
            "launch it between cudaGraphicsMapResources and cudaGraphicsUnmapResources"
        )

    def _use(self) -> str:
        return _use(self._finding, self._kernel)

    def dead_handle(self) -> str:
        return f"{self._use()}, which had been destroyed"

    def dead_memory(self) -> str:
        cause = self._finding.cause
        if cause.lender:
            return (
                f"{self._use()}, whose {owner(cause)} had been "
                f"{ending_of_loan(cause)}; {findings.advice_after_loan(cause)}"
            )
        return f"{self._use()}, whose memory had been freed"

    def bad_fetch(self) -> str:
        finding, value = self._finding, self._finding.key
        if not finding.created.what:
            meaning = "no creation gave that handle" if value else "the handle was never set"
        elif finding.object == lib.TD_OBJECT_POINTER:
            meaning = "that is an address in device memory; create a texture object over it"
        elif finding.object > lib.TD_OBJECT_SURFACE:
            meaning = f"that is the {noun(finding.object)} itself; create a texture object over it"
        else:
            meaning = f"that {noun(finding.object)} belongs to another context"
        shown = str(value) if value < lib.TD_HANDLE_LIMIT else f"{value:#x}"
        return f"{self._kernel} used {shown} as a texture or a surface, but {meaning}"

    def destroyed_in_use(self) -> str:
        return (
            f"{self._use()}, which was then destroyed with no wait between; drivers allow that "
            "while its memory stays, but CUDA does not promise it"
        )

    def freed_in_use(self) -> str:
        return (
            f"{self._use()}, whose memory was then freed with nothing to order the two; free it in "
            "the kernel's stream, or after an event"
        )

    def unordered(self) -> str:
        event, writer = self._finding.event, self._writer or "a copy"
        is_launch = event.what == lib.TD_WHAT_GIVEN
        if event.serial > self._finding.cause.serial:
            reads = f"a copy into {self._object} reads what"
            race = f"{self._use()}, whose memory" if is_launch else reads
            race += f" {writer} may still be writing"
        elif is_launch:
            race = f"{writer} writes the memory of {self._object}, which {self._kernel}"
            race += " may still be reading"
        else:
            race = f"{writer} writes what a copy into {self._object} may still be reading"
        return f"{race} on another stream, and no call orders the two; use one stream, or an event"

    def leaked(self) -> str:
        count = self._finding.count
        verb = "was" if count == 1 else "were"
        return f"{counted(count, noun(self._finding.object))} {verb} never destroyed"


def _use(finding: lib.td_finding, kernel: str) -> str:
    """Says how a kernel came by the object of a finding."""
    verb = "was given"
    if finding.event.parameter == lib.TD_NO_PARAMETER:
        verb = "used" if finding.event.grounds == lib.TD_GROUNDS_OBSERVED else "can reach"
    return f"{kernel} {verb} {object_name(finding.object, finding.key)}"


def _assumption(finding: lib.td_finding) -> str:
    """Words the guess that a finding rests on, if there is one."""
    unshown = "which its type does not show"
    guess = {
        lib.TD_ASSUMES_HANDLE: f"argument {finding.event.parameter} is a handle, and not just such "
        f"a number, {unshown}",
        lib.TD_ASSUMES_WRITE: f"argument {finding.cause.parameter} is written through, {unshown}",
        lib.TD_ASSUMES_TABLE: "it fetches through that number, which is in a table or a variable",
        lib.TD_ASSUMES_OVERLAP: "the two reach the same texels, which could not be told",
        lib.TD_ASSUMES_CONTEXTS: "the two contexts do not share their handles",
    }.get(finding.assumption)
    return f" (if {guess})" if guess else ""


def message(finding: lib.td_finding, kernel: str = "", writer: str = "") -> str:
    """Returns the message of a finding about recorded calls.

    `kernel` names the kernel of the finding's event, and `writer` that of its cause. Each is empty
    if that call is not a launch.
    """
    text = findings.message(finding, _CallWords(finding, kernel, writer)) + _assumption(finding)
    is_of_contents = hasattr(findings.UnwrittenWords, finding.name.decode().lower())
    return f"{_use(finding, kernel)}: {text}" if is_of_contents else text


def message_of_texture(
    finding: lib.td_finding, kernel: str, texture: Texture, stats: lib.td_stats
) -> str:
    """Words a finding about the contents of a texture that a kernel was given."""
    # The suggested command is cut off, since `texdump check` has no prompt at which to type it.
    seen = re.sub(r"; `tex[^`]*` shows it$", "", findings.of_texture(texture, finding, [stats]))
    return f"{_use(finding, kernel)}: {seen}"


def left_to_exit(leaks: Sequence[lib.td_finding]) -> str:
    """Words all the minor leaks as one line."""
    counts: dict[int, int] = collections.Counter()
    for leak in leaks:
        counts[leak.object] += leak.count
    *some, last = (counted(count, noun(object_)) for object_, count in sorted(counts.items()))
    things = f"{', '.join(some)} and {last}" if some else last
    text = f"the program left {things} for its exit to free; --report lists where each was made"
    return findings.lines([findings.record(leaks[0], text)])[0]


def reported(finding: lib.td_finding, text: str, events: Sequence[Event]) -> Reported:
    if finding.cause.what in (lib.TD_WHAT_GIVEN, lib.TD_WHAT_WRITTEN):
        # Either side of a race may be a launch or a copy, so they are named by their parts in it.
        reading, writing, *others = events
        events = [reading._replace(what="given"), writing._replace(what="written"), *others]
    if finding.event.what == lib.TD_WHAT_DESTROYED == finding.cause.what:
        events = [events[0]._replace(what="failed"), *events[1:]]
    record = findings.record(finding, text)
    record.pop("options", None)  # The report has no use for them, since there is no prompt.
    record["basis"] = _BASIS_NAMES.get(finding.basis, "guessed")
    return Reported(record, events, finding.count)
