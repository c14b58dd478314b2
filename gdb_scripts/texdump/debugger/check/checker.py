"""Collects the findings of `texdump check` for one process.

The recorder calls texdump_trap (driver/recorder/check.c) whenever it has put aside a new incident,
which is a call that may be a mistake. `Checker` has a breakpoint on that function. At that stop, it
tells the plugin what the kernels' declarations say, has the plugin judge the incident, and prints
the result. If the incident only presumes what a kernel does, its findings are held back. An
observation may confirm it, and it is then judged again. What has been neither confirmed nor
dismissed by the end is printed by the shell program.

A driver before 550 does not tell a kernel's parameters. The recorder then asks for them through a
second function, and the plugin reads them from the kernel's image. Through a third, it has
the tables searched of a kernel that cannot be observed.
"""

from __future__ import annotations

import contextlib
import re
from typing import Callable, Collection, Iterator, Sequence

from ...errors import Error
from ...language.request import Route
from ...native import lib
from ...native.texture import Reference, Texture
from ...shell.exchange import Found
from ...text import calls, findings, history, output
from ...text.calls import Reported
from ..failures import one_line_errors
from ..history import effects
from ..history.journal import Journal
from ..observer import Observer, observation_at
from ..session import Session, open_session
from ..target import abi
from ..target.breakpoints import HiddenBreakpoint

_MOST_MISSED_REASONS = 8
#: Two failed calls count as the same if this many of their innermost frames agree.
_FRAMES_OF_A_FAILURE = 4
#: A search of tables waits this long for a copy that may be filling one.
_SECONDS_FOR_A_COPY = 0.2


def _session(
    context: int = 0, timeout: float | None = None
) -> contextlib.AbstractContextManager[Session]:
    """Opens a session that does not wait for the program's queued work."""
    return open_session(Route(context=context or None, timeout=timeout, waits=False))


def _say(text: str) -> None:
    # If nobody reads the output any more, the finding must still reach the report.
    with contextlib.suppress(OSError):
        output.say(text)


def _repeat_key(finding: Reported) -> object:
    """Returns a key that is equal for findings that are repeats of one mistake.

    A finding that has several events is identified by the innermost line of each, whoever called
    those lines. The numbers in its message are left out, since they vary from one repeat to the
    next.
    """
    if finding.key:
        return finding.key
    first, *others = finding.events
    id_ = finding.record["id"]
    # The message is no part of the key, since it depends on whether the failure was seen in the
    # runtime or in the driver.
    if first.what == "failed":
        frames = first.stack[:_FRAMES_OF_A_FAILURE]
        return id_, *((each[:3] if each.file else each.address) for each in frames)
    places = (each.stack[: 1 if others else None] for each in finding.events)
    words = re.sub(r"0x\w+|\b\d+s?\b", "", finding.record["message"])
    return id_, words, *(frame[:3] for stack in places for frame in stack)


def _mistake(found: Found) -> object:
    return found.data["id"], found.data["stacks"]


class Checker:
    """Has each new incident judged, and keeps one `Found` for each distinct mistake."""

    def __init__(self, suppressed: Collection[str], save: Callable[[], None]) -> None:
        """`save` is called whenever there is more to report, since the debugger may be killed."""
        self._suppressed, self._save = suppressed, save
        self._found: dict[object, Found] = {}
        #: For each id and memory, this says whether an observation was the first to show it.
        self._first_shown: dict[tuple[str, int], bool] = {}
        self._next_incident = self._revisions = 0
        #: The incidents that an observation may yet confirm, each with its judgement so far.
        self._unconfirmed: dict[int, lib.td_judgement] = {}
        #: The textures whose texels have been read, each by the serial number of its creation
        #: event.
        self._examined: set[int] = set()
        #: Whether the program has ended, which is to say that its destructors have run.
        self.finished = False
        #: Why some things could not be judged.
        self.missed: list[str] = []
        with _session() as session:
            HiddenBreakpoint(f"*{lib.td_check_begin(session.target)}", self._on_recorder_stop)
            HiddenBreakpoint(f"*{lib.td_tables_question_function(session.target)}", self._on_tables)
            asking = lib.td_question_function(session.target)
        if asking:
            HiddenBreakpoint(f"*{asking}", self._on_question)

    @property
    def found(self) -> list[Found]:
        """The findings, but for those held back that an observation has shown in its own right.

        A kernel that crashes dismisses no guess, and several words may have stood for one handle.
        """
        shown = [_mistake(each) for each in self._found.values() if not each.held_lines]
        return [
            each
            for each in self._found.values()
            if not (each.held_lines and _mistake(each) in shown)
        ]

    @property
    def examined(self) -> int:
        return len(self._examined)

    def add(
        self,
        finding: Reported,
        incidents: Sequence[int] = (),
        is_held: bool = False,
        is_minor: bool = False,
    ) -> None:
        """Prints a new finding, or counts a repeat of an earlier one.

        `incidents` is empty for a finding that the debugger has seen without the recorder. One that
        `is_held` is only saved, and so is one that `is_minor`, which goes only into the report.
        """
        if finding.record["id"] in self._suppressed:
            return
        if finding.memory and not is_held:
            # A mistake may show both in a texture's texels and in what a kernel does with them.
            topic, is_observed = (finding.record["id"], finding.memory), finding.key is not None
            if self._first_shown.setdefault(topic, is_observed) != is_observed:
                return
        key, first = (is_held, _repeat_key(finding)), finding.events[0]
        is_new = key not in self._found
        old = self._found.get(key) or Found(
            finding.data(),
            history.place(first.stack),
            [],
            0,
            first.what == "created",
            finding.lines() if is_held else [],
            is_minor,
        )
        self._found[key] = old._replace(
            incidents=[*old.incidents, *incidents],
            sightings=old.sightings + (0 if incidents else finding.count),
        )
        self._save()
        if is_new and not (is_held or is_minor):
            _say("\n".join(finding.lines()))

    def _withdraw(self, incident: int) -> None:
        """Takes an incident out of the findings that are held back."""
        for key, found in list(self._found.items()):
            if incident in found.incidents:
                found.incidents.remove(incident)
                if not found.incidents:
                    del self._found[key]

    @contextlib.contextmanager
    def _noting_failure(self, what: str) -> Iterator[None]:
        """Adds an error to `missed`, so that it makes the check incomplete but does not end it."""
        try:
            with one_line_errors():
                yield
        except Error as error:
            if len(self.missed) < _MOST_MISSED_REASONS and f"{what}: {error}" not in self.missed:
                self.missed.append(f"{what}: {error}")

    def _on_question(self) -> bool:
        """Tells the recorder a kernel's parameters, and lets the program go on."""
        known = len(self.missed)
        with self._noting_failure("a kernel could not be checked"), _session() as session:
            lib.td_question_answer(session.target, abi.arguments()[0])
        if len(self.missed) > known:
            self._save()
        return False

    def _on_tables(self) -> bool:
        """Tells the recorder which handles a kernel can reach, and lets the program go on."""
        with self._noting_failure("a kernel's tables could not be searched"):
            question = abi.arguments()[0]
            with _session() as session:
                context = lib.td_tables_question_context(session.target, question)
            with _session(context, _SECONDS_FOR_A_COPY) as session:
                lib.td_tables_question_answer(session.target, question)
        return False

    def observe(self) -> Observer:
        """Has the recorder observe launches from now on."""
        observer = Observer(lib.TD_OBSERVING_SAMPLES)

        def on_twin_question() -> bool:
            with self._noting_failure("a kernel could not be observed"):
                observer.answer()
            return False

        HiddenBreakpoint(f"*{observer.places.questions}", on_twin_question)
        HiddenBreakpoint(f"*{observer.places.observations}", self._on_observations)
        return observer

    def _on_observations(self) -> bool:
        """Judges the observations that hold something new, and lets the program go on."""
        address = abi.arguments()[0]
        while address:
            with contextlib.ExitStack() as undo, self._noting_failure(
                "an observation could not be judged"
            ):
                current, address = address, 0
                with _session() as session:
                    observation = undo.enter_context(observation_at(session, current))
                address = observation.next
                with _session(observation.context) as session:
                    for finding in self._judge_observation(session, observation):
                        self.add(finding)
        self._save()
        return False

    def _judge_observation(
        self, session: Session, observation: lib.td_observation
    ) -> Iterator[Reported]:
        """Yields the findings about what one launch has fetched, loaded and stored."""
        with effects.effects_of(session.target, observation) as found:
            for each in effects.judge(Journal(session.target), observation, found):
                yield each.reported

    def _on_recorder_stop(self) -> bool:
        """Judges what is new. Returns whether the program has ended, and so has to stop."""
        with self._noting_failure("the recording could not be read"):
            self._judge_new_incidents()
        self._save()
        return self.finished

    def _judge_new_incidents(self) -> None:
        """Adds the findings of each incident since the last stop, and at the end the leaks."""
        with _session() as session:
            recording = lib.td_recording_of(session.target)
            self.finished = recording.has_ended
            known, self._revisions = self._revisions, recording.revisions
            indices = list(self._unconfirmed if recording.revisions > known else ())
            indices += range(self._next_incident, recording.incidents)
            incidents = [lib.td_incident_summarise(session.target, index) for index in indices]
        for index, incident in zip(indices, incidents):
            if index in self._unconfirmed and incident.revision <= known:
                continue
            self._next_incident = max(self._next_incident, index + 1)
            with self._noting_failure("a call could not be judged"), _session(
                incident.context
            ) as session:
                self._judge(Journal(session.target), index, incident)
        if self.finished:
            self._add_leaks()

    def _add_leaks(self) -> None:
        with _session() as session:
            journal, found = Journal(session.target), lib.td_leaks_of(session.target)
            leaks = found.items[: found.count]
            for leak in leaks:
                self.add(_reported(journal, leak, calls.message(leak)), is_minor=leak.is_minor)
        minor = [leak for leak in leaks if leak.is_minor]
        if minor and minor[0].id.decode() not in self._suppressed:
            _say(calls.left_to_exit(minor))

    def _judge(self, journal: Journal, index: int, incident: lib.td_incident_summary) -> None:
        """Adds the plugin's findings for one incident, with their messages and stacks."""
        event, cause = incident.event, incident.cause
        declared = journal.declared(event, cause, incident.created)
        earlier = self._unconfirmed.pop(index, lib.td_judgement())
        if not incident.is_confirmed:
            self._unconfirmed[index] = earlier
        judgement = lib.td_incident_judge(journal.target, index, declared, earlier)
        self._withdraw(index)
        if not incident.is_confirmed:
            self._unconfirmed[index] = judgement
        if judgement.has_read_texels:
            self._examined.add(incident.created.serial)
        kernel = journal.kernel(event).name
        writer = journal.kernel(cause).name if cause.what == lib.TD_WHAT_GIVEN else ""
        for each in findings.items(judgement.findings):
            if incident.kind == lib.TD_INCIDENT_FAULT:
                self.add(journal.fault(each), [index])
                continue
            if judgement.is_of_texture:
                reference = Reference("handle", each.key, f"tex{each.key}")
                texture = Texture(reference, lib.td_texture_init(journal.target, judgement.texture))
                text = calls.message_of_texture(each, kernel, texture, judgement.stats)
            else:
                text = calls.message(each, kernel, writer)
            reported = _reported(journal, each, text)._replace(memory=judgement.texture.address)
            self.add(reported, [index], not incident.is_confirmed)


def _reported(journal: Journal, finding: lib.td_finding, text: str) -> Reported:
    events = (finding.event, finding.cause, finding.created)
    return calls.reported(finding, text, [journal.event(each) for each in events if each.what])
