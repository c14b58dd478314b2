"""Stops on the host at each launch of the kernels that --kernel names.

If the program is being recorded, the recorder counts the launches, and calls texdump_launch
(driver/recorder/watch.c), which has a breakpoint, only for those that a watch wants and does not
skip. That offers the launch to the debugger. Without the recorder there are breakpoints on the
driver's functions, and every launch is looked at.
"""

from __future__ import annotations

import collections
import contextlib
import fnmatch
import functools
import itertools
import re
from typing import Callable, Iterator, Protocol, Sequence

import gdb

from ...errors import Error
from ...language.request import Route
from ...native import lib
from ...text import output
from ...text.words import some_of
from ..expressions import syntax
from ..failures import one_line_errors
from ..history import stacks
from ..kernel import launch
from ..kernel.declaration import Kernel, kernel_named
from ..kernel.launch import GRAPH, OPTIX, Launch, launching_functions
from ..observer import Observed, Observer
from ..session import Session, any_session, open_session
from ..target import abi, cuda_gdb, debugger_call
from ..target.breakpoints import defined
from ..target.names import library_at
from ..target.stop import current_stop
from ..target.threads import frames, selected_thread
from . import visible
from .offers import Offer, Stack, recorded_symbol, unseen_notes
from .optix import OptixTables, has_library
from .recorder import Recorder

_KERNELS_LISTED = 40
_GRAPH_CALLS = ("cuGraphLaunch", "cuGraphLaunch_ptsz")
_GRAPHS_NOTE = (
    "the program launches a graph, whose kernels --kernel sees only in a recorded run: "
    "`set texdump record on`, and run it again"
)
_CAPTURE_NOTE = (
    "a launch in a default stream gets no dump while a graph is being captured, since waiting for "
    "that stream would ruin the capture"
)
_THREADS_NOTE = (
    "under cuda-gdb, --kernel misses the launches that other threads make while it deals with one; "
    "gdb sees them all"
)


class Watcher(Protocol):
    """What `KernelBreakpoint` needs from its owner, which is texwatch's `Watch`."""

    condition: str
    failures: int
    #: Whether the launches that it waits for are to run their kernels' twins.
    observes: bool

    def route(self) -> Route: ...
    def before(self, given: Launch) -> Callable[[], None] | None:
        """Handles a launch that is about to be made.

        It may return a function, which is then called once the kernel has ended.
        """

    def condition_holds(self) -> bool: ...
    def fail(self, error: Error) -> None: ...
    def forget(self) -> None: ...
    @property
    def should_stop(self) -> bool: ...


def _names(kernel: Kernel) -> Iterator[str]:
    """Yields the names by which a pattern may match the kernel.

    After the symbol and the full declaration come its names with and without template arguments,
    and with fewer and fewer namespaces.
    """
    yield from (kernel.symbol, kernel.declared)
    bare = re.sub(r"<.*>$", "", kernel.name)
    for start in (0, *(match.end() for match in re.finditer("::", bare))):
        yield from (kernel.name[start:], bare[start:])


@contextlib.contextmanager
def frame_for_expressions(texts: list[str]) -> Iterator[None]:
    """Selects the frame in which to evaluate the expressions `texts` at a launch.

    That is the innermost of the program's own frames that knows the most names in them.
    """
    names = {name for text in texts for name in syntax.names(text)}

    def count_known_names(frame: gdb.Frame) -> int:
        library = library_at(frame.pc())
        if re.search(r"/lib(cuda|texdump)", library) or stacks.is_cuda_function(frame.name() or ""):
            return -1
        with contextlib.suppress(RuntimeError):
            return sum(gdb.lookup_symbol(name, frame.block())[0] is not None for name in names)
        return -1

    with contextlib.ExitStack() as undo:
        if names:
            undo.callback(lambda: gdb.newest_frame().select())
            max(frames(), key=count_known_names).select()
        yield


class KernelBreakpoint(visible.VisibleBreakpoint):
    """The breakpoint of a --kernel watch, as the user sees it.

    It stands at cuInit, which is where the hidden breakpoints that catch the launches can first be
    set.
    """

    def __init__(self, pattern: str, watcher: Watcher, interactive: bool) -> None:
        self._pattern, self._watcher, self._interactive = pattern, watcher, interactive
        #: How many launches have matched, with those that were skipped.
        self.hits = 0
        #: Whether the hidden breakpoints have been set for the present run.
        self._is_running = False
        #: Whether `ignore_count` is being changed to match the recorder, and not by the user.
        self._is_syncing = False
        self._begin_run()
        self._optix: OptixTables | None = None
        super().__init__("cuInit")
        self._optix = OptixTables(self._note_once)
        if self._recorder:
            self._steer()
        if self._is_running and not (self._recorder and self._recorder.follows_optix):
            self._optix.note_if_too_late()

    def _begin_run(self) -> None:
        #: What the user has been told of launches that this run's watch cannot see.
        self.notes: list[str] = []
        self._recorder: Recorder | None = None
        #: With the recorder, these are its counts at the watch's beginning, and how many skipped
        #: launches have been accounted for.
        self._counts_before: collections.Counter[str] = collections.Counter()
        self._skipped = 0
        #: Whether the recorder skips launches for this watch.
        self._is_skipping = False
        #: Without it, these are the launches that have been seen.
        self._counts: collections.Counter[str] = collections.Counter()
        self._stacks: dict[object, Stack] = {}
        #: For each thread that is in a launch: the stream, and what to do once the kernel has
        #: ended.
        self._in_progress: dict[int, tuple[int, Callable[[], None]]] = {}
        self._last_thread = 0
        self._observer: Observer | None = None
        #: For each thread that is in an observed launch, this is where its outcome goes.
        self._observed: dict[int, Observed] = {}

    def launch_counts(self) -> dict[str, int]:
        """Returns how often each kernel has been launched, by its plain name.

        It stays valid after the program has ended. With the recorder it covers all of the
        process's launches, and otherwise those that were made while the watch was enabled.
        """
        return dict(self._recorder.counts() if self._recorder else self._counts)

    def prepare(self) -> None:
        if gdb.selected_thread():
            self._set_breakpoints()

    def stop(self) -> bool:
        if not self.is_acting:
            with self._reporting_errors():
                # gdb takes one off the count for this hit, but the user means it for launches.
                if self.ignore_count:
                    self.ignore_count += 1
                self._set_breakpoints()
        return False

    def on_change(self) -> None:
        thread = gdb.selected_thread()
        if self.enabled and not self.is_acting and thread and thread.is_stopped():
            with self._reporting_errors():
                self._set_breakpoints()
        super().on_change()
        # A launch may now return unseen, and a later one could be taken for it.
        if not self.enabled:
            self._in_progress = {
                t: at for t, at in self._in_progress.items() if debugger_call.holds(t)
            }
        if not self.is_acting and not self._is_syncing:
            self._steer()

    def on_stop(self) -> None:
        self._catch_up()

    def why_no_hit(self) -> str:
        """Says that no launch has matched, and which kernels were launched instead."""
        with_condition = f" with {self._watcher.condition}" * bool(self._watcher.condition)
        launched = list(collections.Counter(self.launch_counts()) - self._counts_before)
        return (
            f"no kernel that {self._pattern} names was launched{with_condition}"
            f"{', as far as could be seen' * bool(self.notes)}. Launched were: "
            f"{some_of(launched, _KERNELS_LISTED) or 'none'}"
        )

    def on_exit(self) -> None:
        """Tells an interactive user if there was no hit, and starts the hits afresh.

        The shell program reads the run's hits afterwards and reports for itself, so they are kept
        for it.
        """
        self._end_run()
        if self._interactive:
            if self.enabled and not self.hits and not self._watcher.failures:
                output.say(f"texwatch {self.number}: {self.why_no_hit()}")
            self.hits = 0

    def on_delete(self) -> None:
        if self._optix:
            self._optix.retire()
        self._steer(leaving=self)
        self._forget_run()

    def on_exec(self) -> None:
        self._end_run()

    def _end_run(self) -> None:
        if self._recorder:
            self._recorder.end()
        self._catch_up()
        self._forget_run()

    def _forget_run(self) -> None:
        self.retire_hidden()
        if self._optix:
            self._optix.end_run()
        self._is_running, self._in_progress = False, {}
        self._watcher.forget()

    def _set_breakpoints(self) -> None:
        """Sets the hidden breakpoints, once the program has loaded the driver."""
        if self._is_running or not has_library("libcuda.so"):
            return
        with any_session() as session:
            places = lib.td_watch_places_of(session.target)
        self._begin_run()
        self._is_running = True
        if places.offers:
            self._recorder = _recorder_at(places)
            self._counts_before = self._recorder.counts()
            self._skipped = self._recorder.head().skipped
            self._add(f"*{places.offers}", self._offered)
            if self._watcher.observes:
                self._observer = Observer(lib.TD_OBSERVING_OFFERS)
                self._add(f"*{self._observer.places.questions}", self._observer.answer)
        else:
            for name in defined(launching_functions()):
                self._add(name, functools.partial(self._entered, name))
            for name in defined(_GRAPH_CALLS):
                self._add(name, functools.partial(self._graph_launched, name))
        if self._optix:
            self._optix.follow()

    def _add(self, location: str, act: Callable[[], None]) -> None:
        def on_hit() -> bool:
            if not self.is_acting:
                with self._reporting_errors():
                    act()
            return self._watcher.should_stop

        self.add_hidden(location, on_hit)

    @contextlib.contextmanager
    def _reporting_errors(self) -> Iterator[None]:
        with self.acting():
            try:
                with one_line_errors():
                    self._catch_up()
                    yield
            except Error as error:
                self._watcher.fail(error)
            finally:
                self._steer()

    def _catch_up(self) -> None:
        """Accounts for what the recorder has done with no stop."""
        if not (self._recorder and self._is_running):
            return
        head = self._recorder.head()
        skipped, self._skipped = head.skipped - self._skipped, head.skipped
        if skipped > 0 and self._is_skipping:
            self.hits += skipped
            self._is_syncing = True
            self.ignore_count = max(self.ignore_count - skipped, 0)
            self._is_syncing = False
        for note in unseen_notes(head.unseen):
            self._note_once(note)
        if not self._recorder.is_shared:
            self._recorder.counts()  # What is read now is all that will outlast the process.

    def _steer(self, leaving: KernelBreakpoint | None = None) -> None:
        """Tells the recorder what the watches want.

        It can skip launches only for a watch that is alone, and has no condition to evaluate.
        """
        if not (self._recorder and self._is_running):
            return
        watches = [each for each in _kernel_watches() if each is not leaving]
        for each in watches:
            each._catch_up()
        enabled = [each for each in watches if each.enabled]
        skip_until = 0
        for each in watches:
            is_alone = len(enabled) == 1 and each.enabled
            each._is_skipping = is_alone and not each._watcher.condition
            if each._is_skipping:
                skip_until = each._skipped + each.ignore_count
        # The process may be ending.
        with contextlib.suppress(gdb.error):
            self._recorder.steer(frozenset(each.number for each in enabled), skip_until)

    def _note_once(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)
            output.say_notes([note])

    def _graph_launched(self, name: str) -> None:
        self.hidden[name].enabled = False
        self._note_once(_GRAPHS_NOTE)

    def _wants(self, symbol: str) -> bool:
        pattern, names = self._pattern, _names(kernel_named(symbol))
        return any(name == pattern or fnmatch.fnmatchcase(name, pattern) for name in names)

    def _must_skip_launch(self) -> bool:
        """Returns whether this launch must be skipped because another thread is in one.

        Under cuda-gdb, a call into the program would let that thread's launch return unseen.
        """
        thread = selected_thread()
        last, self._last_thread = self._last_thread, thread
        if not cuda_gdb.present():
            return False
        if last and last != thread:
            self._note_once(_THREADS_NOTE)
        return any(other != thread for each in _kernel_watches() for other in each._in_progress)

    def _takes(self, session: Session, stream: int, matches: int = 1) -> bool:
        """Returns whether a launch with this many matching kernels is a hit that gets a dump.

        If it is, its stream's earlier work has been waited for.
        """
        if not matches or not self._watcher.condition_holds():
            return False
        skipped = min(self.ignore_count, matches)
        self.hits += min(skipped + 1, matches)
        if skipped:
            self.ignore_count -= skipped
        return skipped < matches and self._await(session, stream)

    def _await(self, session: Session, stream: int) -> bool:
        is_capturing = lib.td_stream_await(session.target, stream)
        if is_capturing:
            self._note_once(_CAPTURE_NOTE)
        return not is_capturing

    def _hand_over(self, given: Launch) -> bool:
        """Gives a launch to the watcher, and returns whether that waits for its end."""
        after = self._watcher.before(given)
        if after:
            self._in_progress[selected_thread()] = (given.stream, after)
        return bool(after)

    def _finish(self, result: int) -> None:
        """Waits for the kernel whose launch has just returned, and does the work for --after."""
        if selected_thread() not in self._in_progress:
            return
        stream, after = self._in_progress.pop(selected_thread())
        if result:
            raise Error(f"the launch failed with the driver's error {result}")
        with open_session(self._watcher.route()) as session:
            if lib.td_stream_await(session.target, stream):
                raise Error("a graph capture has begun, so the kernel's end cannot be waited for")
        after()

    def _offered(self) -> None:
        """Handles a stop in the recorder."""
        offer = Offer(abi.arguments()[0])
        stage = offer.native.stage
        if stage == lib.TD_STAGE_AFTER:
            self._take_observation(offer.native)
            self._finish(offer.native.result)
            return
        if stage == lib.TD_STAGE_CHOOSE:
            with any_session() as session:
                symbol = recorded_symbol(session, offer.native.name)
            offer.reply(any(each.enabled and each._wants(symbol) for each in _kernel_watches()))
            return
        # The user may have jumped out of this thread's last launch.
        self._in_progress.pop(selected_thread(), None)
        if self._must_skip_launch():
            return
        with open_session(self._watcher.route()) as session:
            if stage == lib.TD_STAGE_IDENTIFY:
                _identify(session, offer)
                return
            if stage == lib.TD_STAGE_DIVIDE:
                stream = offer.native.launch.stream
                offer.reply(self._watcher.condition_holds() and self._await(session, stream))
                return
            given = self._read_offer(session, offer)
            if not given:
                return
            key = (offer.native.stack, given.symbol)
            if key not in self._stacks:
                recorded = lib.td_recorded_stack(session.target, offer.native.stack)
                self._stacks[key] = Stack(recorded, kernel_named(given.symbol).name)
            stack = self._stacks[key]
            given = given._replace(
                index=offer.native.index,
                stack=stack,
                races=offer.races(session),
                members=[each._replace(stack=stack) for each in given.members],
            )
        if self._observer and offer.native.kind in (lib.TD_OFFERED_KERNEL, lib.TD_OFFERED_NODE):
            self._observed[selected_thread()] = Observed()
            given = given._replace(observed=self._observed[selected_thread()])
        offer.reply(self._hand_over(given), observes=given.observed is not None)

    def _take_observation(self, offer: lib.td_offer) -> None:
        observed = self._observed.pop(selected_thread(), None)
        if observed and self._observer:
            observed.address = offer.observation
            observed.why = None if offer.observation else self._observer.explain(offer.unobserved)

    def _read_offer(self, session: Session, offer: Offer) -> Launch | None:
        """Returns the launch that is offered, if it is to get a dump."""
        kind, call = offer.native.kind, offer.native.launch
        if kind == lib.TD_OFFERED_KERNEL:
            return self._read_kernel(session, call, *_symbol_of(session, call))
        if kind == lib.TD_OFFERED_OPTIX:
            is_taken = self._takes(session, call.stream, self._wants(OPTIX))
            return offer.optix(session) if is_taken else None
        kernels = offer.kernels(session)
        # A kernel whose name is not known may be one of those that are wanted.
        matches = sum(not symbol or self._wants(symbol) for symbol, _ in kernels)
        matches = matches or (bool(offer.native.unseen) and self._wants(GRAPH))
        return offer.graph(kernels) if self._takes(session, call.stream, matches) else None

    def _read_kernel(
        self, session: Session, call: lib.td_launch, symbol: str, known: lib.td_signature | None
    ) -> Launch | None:
        if not self._takes(session, call.stream, self._wants(symbol)):
            return None
        return launch.read(
            session, call, known or lib.td_signature_of(session.target, call.function)
        )

    def _entered(self, function: str) -> None:
        """Handles a launch at the start of the driver's function, in a run with no recorder."""
        self._in_progress.pop(selected_thread(), None)
        if self._must_skip_launch():
            return
        with open_session(self._watcher.route()) as session:
            call = launch.at_function_start(session, function)
            if lib.td_stream_is_captured(session.target, call.stream):
                return
            symbol, signature = _symbol_of(session, call)
            index, name = sum(self._counts.values()), kernel_named(symbol).name
            self._counts[name] += 1
            given = self._read_kernel(session, call, symbol, signature)
        if not given:
            return
        key = (_return_addresses(), symbol)
        stack = self._stacks.setdefault(key, Stack(lib.td_stack(frames=tuple(key[0])), name))
        if self._hand_over(given._replace(index=index, stack=stack)):
            self._add(f"*{abi.return_address()}", lambda: self._finish(abi.result()))


def _return_addresses() -> Sequence[int]:
    real = (each for each in frames() if each.type() != gdb.INLINE_FRAME)
    return tuple(each.pc() for each in itertools.islice(real, 1, lib.TD_MOST_FRAMES + 1))


def _symbol_of(session: Session, call: lib.td_launch) -> tuple[str, lib.td_signature | None]:
    """Returns a kernel's symbol, and its signature if that had to be asked for.

    With an old driver, a kernel that is not wanted may have a name but no parameters.
    """
    symbol = lib.td_recorded_symbol(session.target, call.function)
    if symbol is not None:
        return symbol.decode(errors="replace"), None
    signature = lib.td_signature_of(session.target, call.function)
    return signature.symbol.decode(errors="replace"), signature


def _identify(session: Session, offer: Offer) -> None:
    """Tells the recorder a kernel's signature. If there is none, its launch will say why."""
    if offer.native.reply:
        return
    try:
        offer.tell(lib.td_signature_of(session.target, offer.native.launch.function))
    except Error:
        offer.reply(False)
    else:
        offer.reply(True)


def _recorder_at(places: lib.td_watch_places) -> Recorder:
    """Returns the process's recorder, which another watch may have found already."""
    for each in _kernel_watches():
        if each._recorder and not each._recorder.has_ended:
            return each._recorder
    return Recorder(places, is_local=not current_stop().remote)


def _kernel_watches() -> list[KernelBreakpoint]:
    return [each for each in visible.every() if isinstance(each, KernelBreakpoint)]
