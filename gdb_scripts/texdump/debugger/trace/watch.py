"""The watch of `texdump trace` is `--kernel NAME --args --after`, with a trace for its file."""

from __future__ import annotations

import collections
import contextlib
import functools
import pathlib
from typing import Any, Callable

import gdb

from ...errors import Error
from ...language.line import Line
from ...native import lib
from ...text import output
from ...text import trace as words
from ...trace.channel import Sender, TraceJob
from ..commands.texwatch import Watch
from ..history import effects
from ..history.journal import Journal
from ..kernel.declaration import kernel_named
from ..kernel.launch import Launch
from ..kernel.step import Step
from ..observer import observation_at
from ..session import Session, open_session
from ..target.threads import selected_thread
from ..watch.launches import KernelBreakpoint
from . import inputs
from .files import Files, NoRoom
from .images import Images
from .observed import Observation

#: A trace names at most this many different problems.
_MOST_PROBLEMS = 16


class _Begun:
    """A launch whose kernel has not ended yet."""

    def __init__(self, step: Step, images: Images) -> None:
        self.step, self.images = step, images
        #: The findings that rest on the launch's observation.
        self.findings: list[dict[str, Any]] = []
        launch = step.launch
        self.record: dict[str, Any] = {
            "index": launch.index,
            "kernel": kernel_named(launch.symbol).name,
            "symbol": launch.symbol,
            "grid": list(launch.grid),
            "block": list(launch.block),
            "stream": launch.stream,
            "thread": gdb.selected_thread().num,
            "stack": [each.data() for each in launch.stack],
            "members": [kernel_named(each.symbol).name for each in launch.members],
            "observed": False,
            "why_unobserved": None,
        }

    def finish(self, session: Session) -> None:
        """Stores the images once the kernel has ended, with what it was observed to do."""
        observed = self.step.launch.observed
        if observed and observed.address:
            with observation_at(session, observed.address) as native, effects.effects_of(
                session.target, native
            ) as found:
                self._store(session, Observation(found, self.step.references))
                self._judge(session, native, found)
            self.record["observed"] = True
        else:
            self._store(session, None)
            self.record["why_unobserved"] = observed and observed.why and observed.why.reason

    def _store(self, session: Session, observation: Observation | None) -> None:
        self.step.finish(session, touch_of=observation.touch if observation else None)
        if observation:
            self.images.observe(observation)
        self.images.buffers_before(session)
        self.images.after(session)
        if observation:
            self.images.add_unlisted(session, observation)

    def _judge(self, session: Session, native: lib.td_observation, found: lib.td_effects) -> None:
        for about, reported, sites in effects.judge(Journal(session.target), native, found):
            lines = {verb: {"file": each.file, "line": each.line} for verb, each in sites.items()}
            image = self.images.name_of(about)
            self.findings.append({**reported.record, "image": image, "sites": lines})


class TraceWatch(Watch):
    breakpoint: KernelBreakpoint

    def __init__(self, line: Line, job: TraceJob, sender: Sender) -> None:
        self._sender, self._job = sender, job
        self.observes = job.observes
        #: The launches that are under way, by thread.
        self._begun: dict[int, _Begun] = {}
        self._kept: collections.Counter[str] = collections.Counter()
        self._problems: dict[str, None] = {}
        #: The findings and notes that have been printed, each of which is printed once.
        self._said: set[object] = set()
        #: Why no more launches are kept, if that is so.
        self._ending = ""
        super().__init__(line, interactive=False)
        self._files = Files(pathlib.Path(job.folder), job.room)
        self.breakpoint.ignore_count = job.skip

    def before(self, given: Launch) -> Callable[[], None] | None:
        if self._ending or self.dumps + len(self._begun) >= self._job.limit:
            return None
        with open_session(self.route()) as session:
            step = Step(session, given, self._shapes)
            step.copy_windows(session)
            begun = _Begun(step, Images(step, self._files))
            begun.record.update(inputs.record(session, step))
            begun.images.before(session)
            begun.images.notes += session.notes
        self._begun[selected_thread()] = begun
        return functools.partial(self._after, selected_thread())

    def _after(self, thread: int) -> None:
        begun = self._begun[thread]
        with open_session(self.route()) as session:
            begun.finish(session)
            begun.images.notes += session.notes
        self._send(self._begun.pop(thread))
        self._count_dump()
        self._stop_if_ended()

    def _stop_if_ended(self) -> None:
        if self.dumps >= self._job.limit and not self._ending:
            self._ending = f"the trace has reached its --limit of {self.dumps}"
        if self._ending and not self._begun:
            self.breakpoint.enabled = False

    def fail(self, error: Error) -> None:
        """Keeps what a kernel was given, if it is the kernel that has failed."""
        begun = self._begun.pop(selected_thread(), None)
        if begun:
            with contextlib.suppress(Error), open_session(self.route()) as session:
                begun.step.finish(session, has_run=False)
                begun.images.buffers_before(session)
            begun.images.notes.append(f"it did not finish: {error}")
            self._send(begun)
            self.dumps += 1
            self._stop_if_ended()
            error = Error(f"{words.title(begun.record)} did not finish: {error}", error.code)
        super().fail(error)

    def _report(self, error: Error) -> None:
        self._add_problem(str(error))

    def _add_problem(self, problem: str) -> None:
        if len(self._problems) < _MOST_PROBLEMS:
            self._problems[problem] = None

    def _send(self, begun: _Begun) -> None:
        launch, images = begun.step.launch, begun.images
        found = [*({**each, "image": None} for each in launch.races), *begun.findings]
        # What a kernel was seen to do explains an image better than its texels can.
        explained = [(each["id"], each["image"]) for each in begun.findings]
        found += (
            each for each in images.findings() if (each["id"], each["image"]) not in explained
        )
        record = {
            **begun.record,
            "findings": found,
            "notes": list(dict.fromkeys([*launch.notes, *begun.step.notes, *images.notes])),
            **images.records(),
        }
        self._sender.send_launch(record)
        self._kept.update(record["members"] or [record["kernel"]])
        if images.ending and not self._ending:
            self._ending = str(images.ending)
            if not isinstance(images.ending, NoRoom):
                self._add_problem(f"the trace ends at {words.title(record)}: {images.ending}")
        news = [line for topic, line in words.remarks(record) if self._is_new(topic)]
        output.say("\n".join([words.line(record), *news]))

    def _is_new(self, topic: object) -> bool:
        is_new = topic not in self._said
        self._said.add(topic)
        return is_new

    def end(self) -> None:
        """Sends what is known only once the program has ended."""
        unseen = [*self.breakpoint.notes]
        for begun in self._begun.values():
            begun.images.notes.append("it did not finish: the program ended first")
            self._send(begun)
            unseen.append(f"{words.title(begun.record)} did not finish: the program ended first")
        if self.abandoned:
            self._add_problem(f"the trace gave up: {self.abandoned}")
        if not self._kept and not self._problems:
            skipped = self.breakpoint.hits
            why = (
                f"--skip has passed over all {skipped}" if skipped else self.breakpoint.why_no_hit()
            )
            self._add_problem(f"no launch was kept: {why}")
        not_kept = collections.Counter(self.breakpoint.launch_counts()) - self._kept
        limit = self._ending if not_kept else ""
        if self._ending and not self._job.is_recorded:
            limit = f"{self._ending}, and with --no-record any later launches are not counted"
        self._sender.send_end(
            {
                "problems": list(self._problems),
                "unseen": unseen,
                "limited_by": limit or None,
                "not_kept": dict(not_kept),
            }
        )
