"""Stops on the host at each launch of some kernels.

The recorder, if there is one, offers a kernel's launches until one is declined. Without it there
are breakpoints on the driver's functions, and every launch is looked at.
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
from ..target import abi, cuda_gdb, own_call
from ..target.names import file_of, library_at
from ..target.points import defined
from ..target.threads import frames, selected_thread
from . import visible

_KERNELS_LISTED = 40
_GRAPH_CALLS = ("cuGraphLaunch", "cuGraphLaunch_ptsz")
_GRAPHS = (
    "--kernel does not see the kernels that a graph runs; `--break cuGraphLaunch --all` dumps "
    "before each graph, and cuda-gdb stops inside its kernels"
)
_THREADS = (
    "under cuda-gdb, --kernel misses the launches that other threads make while it deals with one; "
    "gdb sees them all"
)


class Watcher(Protocol):
    condition: str
    failures: int

    def route(self) -> Route: ...
    def before(self, given: Launch) -> Callable[[], None] | None:
        """May return what to do once the kernel has ended."""

    def holds(self) -> bool: ...
    def fail(self, error: Error) -> None: ...
    def forget(self) -> None: ...
    @property
    def halts(self) -> bool: ...


def _names(kernel: Kernel) -> Iterator[str]:
    """With and without its template arguments, and with fewer and fewer namespaces."""
    yield from (kernel.symbol, kernel.declared)
    bare = re.sub(r"<.*>$", "", kernel.name)
    for start in (0, *(match.end() for match in re.finditer("::", bare))):
        yield from (kernel.name[start:], bare[start:])


@contextlib.contextmanager
def launchers_frame(texts: list[str]) -> Iterator[None]:
    """Selects the innermost of the program's own frames that knows most of the names in these."""
    names = {name for text in texts for name in syntax.names(text)}

    def known(frame: gdb.Frame) -> int:
        library = library_at(frame.pc())
        if re.search(r"/lib(cuda|texdump)", library) or stacks.is_cudas(frame.name() or ""):
            return -1
        with contextlib.suppress(RuntimeError):
            return sum(gdb.lookup_symbol(name, frame.block())[0] is not None for name in names)
        return -1

    with contextlib.ExitStack() as undo:
        if names:
            undo.callback(lambda: gdb.newest_frame().select())
            max(frames(), key=known).select()
        yield


class Launches(visible.Visible):
    """The breakpoint that the user sees. Its own place is where the others can first be set."""

    def __init__(self, pattern: str, watcher: Watcher, interactive: bool) -> None:
        self._pattern, self._watcher, self._interactive = pattern, watcher, interactive
        #: The names of the kernels that were launched, and whether graphs were.
        self._seen: dict[str, None] = {}
        self._graphs = False
        self.hits = 0
        self._told: set[str] = set()
        #: By thread: the launch's stream, and what to do after it.
        self._under_way: dict[int, tuple[int, Callable[[], None]]] = {}
        self._last_thread = 0
        super().__init__("cuInit")

    def prepare(self) -> None:
        if gdb.selected_thread():
            self._arm()

    def stop(self) -> bool:
        if not self.is_acting:
            with self._reported():
                if self.ignore_count:  # gdb takes one off here, and they are for launches
                    self.ignore_count += 1
                self._arm()
        return False

    def on_change(self) -> None:
        thread = gdb.selected_thread()
        if self.enabled and not self.is_acting and thread and thread.is_stopped():
            with self._reported():
                self._arm()
        super().on_change()
        if not self.enabled:  # a launch may return unseen, and a later one be taken for it
            self._under_way = {t: at for t, at in self._under_way.items() if own_call.holds(t)}

    def absence(self) -> str:
        """Why it has had no hit."""
        held = f" with {self._watcher.condition}" * bool(self._watcher.condition)
        return (
            f"no kernel that {self._pattern} names was launched{held}"
            f"{' outside a graph' * self._graphs}. Launched were: "
            f"{some_of(list(self._seen), _KERNELS_LISTED) or 'none'}"
        )

    def on_exit(self) -> None:
        """The shell program reads the run's counts afterwards, and reports for itself."""
        if self._interactive:
            if self.enabled and not self.hits and not self._watcher.failures:
                output.say(f"texwatch {self.number}: {self.absence()}")
            self._seen, self._graphs, self.hits = {}, False, 0
        self._end_run()

    def on_delete(self) -> None:
        self._end_run()

    def on_exec(self) -> None:
        self._end_run()

    def _end_run(self) -> None:
        self.retire_hidden()
        self._under_way, self._told, self._last_thread = {}, set(), 0
        self._watcher.forget()

    def _arm(self) -> None:
        if self.hidden or not any("/libcuda.so" in file_of(each) for each in gdb.objfiles()):
            return
        with any_session() as session:
            through = lib.td_launches_watch(session.target)
        if through:
            self._add(f"*{through}", self._entered)
        for name in defined(() if through else launching_functions()):
            self._add(name, functools.partial(self._entered, name))
        for name in defined(_GRAPH_CALLS):
            self._add(name, functools.partial(self._graph_launched, name))

    def _add(self, location: str, act: Callable[[], None]) -> None:
        def on_hit() -> bool:
            if not self.is_acting:
                with self._reported():
                    act()
            return self._watcher.halts

        self.hide(location, on_hit)

    @contextlib.contextmanager
    def _reported(self) -> Iterator[None]:
        with self.acting():
            try:
                with one_line_errors():
                    yield
            except Error as error:
                self._watcher.fail(error)

    def _tell(self, note: str) -> None:
        if note not in self._told:
            self._told.add(note)
            output.say_notes([note])

    def _graph_launched(self, name: str) -> None:
        self._graphs, self.hidden[name].enabled = True, False
        self._tell(f"the program launches a graph. {_GRAPHS}")

    def _wants(self, kernel: Kernel) -> bool:
        pattern = self._pattern
        return any(name == pattern or fnmatch.fnmatchcase(name, pattern) for name in _names(kernel))

    def _must_pass(self) -> bool:
        """Under cuda-gdb, a call would let another thread's launch return unseen."""
        thread = selected_thread()
        last, self._last_thread = self._last_thread, thread
        if not cuda_gdb.present():
            return False
        if last and last != thread:
            self._tell(_THREADS)
        return any(other != thread for each in _all() for other in each._under_way)

    def _entered(self, function: str | None = None) -> None:
        """At the start of one of the driver's functions; or with None, of the recorder's."""
        self._under_way.pop(selected_thread(), None)  # the user may have jumped out of it
        if self._must_pass():
            return
        with open_session(self._watcher.route()) as session:
            offer = 0 if function else abi.arguments()[0]
            if function:
                call = launch.call_here(session, function)
            else:
                call = lib.td_launch_offered(session.target, offer)
            signature = lib.td_signature_of(session.target, call.function)
            kernel = kernel_named(signature.symbol.decode(errors="replace"))
            self._seen[kernel.name] = None
            if not self._wants(kernel):
                if offer and not any(each._wants(kernel) for each in _all()):
                    lib.td_launch_decline(session.target, offer)
                return
            if not self._watcher.holds():
                return
            self.hits += 1
            if self.ignore_count:
                self.ignore_count -= 1
                return
            if lib.td_stream_await(session.target, call.stream):
                self._graphs = True
                self._tell(f"{kernel.name} is launched while a graph is being captured: no dump")
                return
            given = launch.read(session, call, signature)
        after = self._watcher.before(given)
        if after:
            self._under_way[selected_thread()] = (call.stream, after)
            self._add(f"*{abi.return_address()}", self._returned)

    def _returned(self) -> None:
        if selected_thread() not in self._under_way:
            return
        stream, after = self._under_way.pop(selected_thread())
        if abi.result():
            raise Error(f"the launch failed with the driver's error {abi.result()}")
        with open_session(self._watcher.route()) as session:
            if lib.td_stream_await(session.target, stream):
                raise Error("a graph capture has begun, so the kernel's end cannot be waited for")
        after()


def _all() -> list[Launches]:
    return [each for each in visible.every() if isinstance(each, Launches)]
