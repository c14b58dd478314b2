"""Stops on the host at each launch of the kernels that --kernel names.

If the program is being recorded, the recorder makes each launch through texdump_launch
(driver/recorder/intercept.c), which has a breakpoint. That offers the launch to the debugger. Once
the debugger has declined a kernel, its launches cause no more stops. Without the recorder there are
breakpoints on the driver's functions, and every launch is looked at.
"""

from __future__ import annotations

import contextlib
import fnmatch
import functools
import re
from typing import Callable, Iterator, Protocol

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
from ..kernel.launch import Launch, launching_functions
from ..session import any_session, open_session
from ..target import abi, cuda_gdb, debugger_call
from ..target.breakpoints import defined
from ..target.names import file_of, library_at
from ..target.threads import frames, selected_thread
from . import visible

_KERNELS_LISTED = 40
_GRAPH_CALLS = ("cuGraphLaunch", "cuGraphLaunch_ptsz")
_GRAPHS_NOTE = (
    "--kernel does not see the kernels that a graph runs; `--break cuGraphLaunch --all` dumps "
    "before each graph, and cuda-gdb stops inside its kernels"
)
_THREADS_NOTE = (
    "under cuda-gdb, --kernel misses the launches that other threads make while it deals with one; "
    "gdb sees them all"
)


class Watcher(Protocol):
    """What `KernelBreakpoint` needs from its owner, which is texwatch's `Watch`."""

    condition: str
    failures: int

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
        #: The names of the kernels that were launched, in order. The dict serves as a set.
        self._kernels_seen: dict[str, None] = {}
        self._has_seen_graphs = False
        self.hits = 0
        self._notes_printed: set[str] = set()
        #: For each thread that is in a launch: the stream, and what to do once the kernel has
        #: ended.
        self._in_progress: dict[int, tuple[int, Callable[[], None]]] = {}
        self._last_thread = 0
        super().__init__("cuInit")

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

    def why_no_hit(self) -> str:
        """Says that no launch has matched, and which kernels were launched instead."""
        with_condition = f" with {self._watcher.condition}" * bool(self._watcher.condition)
        return (
            f"no kernel that {self._pattern} names was launched{with_condition}"
            f"{' outside a graph' * self._has_seen_graphs}. Launched were: "
            f"{some_of(list(self._kernels_seen), _KERNELS_LISTED) or 'none'}"
        )

    def on_exit(self) -> None:
        """Tells an interactive user if there was no hit, and starts the counts afresh.

        The shell program reads the run's counts afterwards and reports for itself, so they are kept
        for it.
        """
        if self._interactive:
            if self.enabled and not self.hits and not self._watcher.failures:
                output.say(f"texwatch {self.number}: {self.why_no_hit()}")
            self._kernels_seen, self._has_seen_graphs, self.hits = {}, False, 0
        self._end_run()

    def on_delete(self) -> None:
        self._end_run()

    def on_exec(self) -> None:
        self._end_run()

    def _end_run(self) -> None:
        self.retire_hidden()
        self._in_progress, self._notes_printed, self._last_thread = {}, set(), 0
        self._watcher.forget()

    def _set_breakpoints(self) -> None:
        """Sets the hidden breakpoints, once the program has loaded the driver."""
        if self.hidden or not any("/libcuda.so" in file_of(each) for each in gdb.objfiles()):
            return
        with any_session() as session:
            recorder_function = lib.td_launches_watch(session.target)
        if recorder_function:
            self._add(f"*{recorder_function}", self._entered)
        for name in defined(() if recorder_function else launching_functions()):
            self._add(name, functools.partial(self._entered, name))
        for name in defined(_GRAPH_CALLS):
            self._add(name, functools.partial(self._graph_launched, name))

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
                    yield
            except Error as error:
                self._watcher.fail(error)

    def _note_once(self, note: str) -> None:
        if note not in self._notes_printed:
            self._notes_printed.add(note)
            output.say_notes([note])

    def _graph_launched(self, name: str) -> None:
        self._has_seen_graphs, self.hidden[name].enabled = True, False
        self._note_once(f"the program launches a graph. {_GRAPHS_NOTE}")

    def _wants(self, kernel: Kernel) -> bool:
        pattern = self._pattern
        return any(name == pattern or fnmatch.fnmatchcase(name, pattern) for name in _names(kernel))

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

    def _entered(self, function: str | None = None) -> None:
        """Handles a launch at the start of the driver's `function`, or if None the recorder's."""
        # The user may have jumped out of this thread's last launch.
        self._in_progress.pop(selected_thread(), None)
        if self._must_skip_launch():
            return
        with open_session(self._watcher.route()) as session:
            offer = 0 if function else abi.arguments()[0]
            if function:
                call = launch.at_function_start(session, function)
            else:
                call = lib.td_launch_offered(session.target, offer)
            # With an old driver, a kernel that is not wanted may have a name but no parameters.
            signature, symbol = None, lib.td_recorded_symbol(session.target, call.function)
            if symbol is None:
                signature = lib.td_signature_of(session.target, call.function)
                symbol = signature.symbol
            kernel = kernel_named(symbol.decode(errors="replace"))
            self._kernels_seen[kernel.name] = None
            if not self._wants(kernel):
                if offer and not any(each._wants(kernel) for each in _kernel_watches()):
                    lib.td_launch_decline(session.target, offer)
                return
            if not self._watcher.condition_holds():
                return
            self.hits += 1
            if self.ignore_count:
                self.ignore_count -= 1
                return
            if lib.td_stream_await(session.target, call.stream):
                self._has_seen_graphs = True
                self._note_once(
                    f"{kernel.name} is launched while a graph is being captured: no dump"
                )
                return
            signature = signature or lib.td_signature_of(session.target, call.function)
            given = launch.read(session, call, signature)
        after = self._watcher.before(given)
        if after:
            self._in_progress[selected_thread()] = (call.stream, after)
            self._add(f"*{abi.return_address()}", self._returned)

    def _returned(self) -> None:
        """Waits for the kernel whose launch has just returned, and does the work for --after."""
        if selected_thread() not in self._in_progress:
            return
        stream, after = self._in_progress.pop(selected_thread())
        if abi.result():
            raise Error(f"the launch failed with the driver's error {abi.result()}")
        with open_session(self._watcher.route()) as session:
            if lib.td_stream_await(session.target, stream):
                raise Error("a graph capture has begun, so the kernel's end cannot be waited for")
        after()


def _kernel_watches() -> list[KernelBreakpoint]:
    return [each for each in visible.every() if isinstance(each, KernelBreakpoint)]
