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
from ..kernel.declaration import Kernel, kernel_named
from ..kernel.launch import DRIVER_CALLS, RECORDER_CALL, Call, Launch
from ..session import any_session, open_session
from ..target import abi, cuda_gdb, own_call
from ..target.names import file_of, library_at
from ..target.points import Point, defined
from ..target.threads import frames, selected_thread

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
    def before(self, launch: Launch) -> Callable[[], None] | None:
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


class Launches(gdb.Breakpoint):
    """The breakpoint that the user sees. Its own place is where the others can first be set."""

    def __init__(self, pattern: str, watcher: Watcher, interactive: bool) -> None:
        self._pattern, self._watcher, self._interactive = pattern, watcher, interactive
        #: The names of the kernels that were launched, and whether graphs were.
        self._seen: dict[str, None] = {}
        self._graphs = False
        self.hits = 0
        self._told: set[str] = set()
        self._points: dict[object, Point] = {}
        #: By thread: the launch's stream, and what to do after it.
        self._under_way: dict[int, tuple[int, Callable[[], None]]] = {}
        self._last_thread = 0
        self._acting = False
        if gdb.selected_thread():
            self._arm()
        super().__init__("cuInit")

    def stop(self) -> bool:
        if not self._acting:
            with self._reported():
                if self.ignore_count:  # gdb takes one off here, and they are for launches
                    self.ignore_count += 1
                self._arm()
        return False

    def follow(self) -> None:
        """The others are enabled when this one is."""
        thread = gdb.selected_thread()
        if self.enabled and not self._acting and thread and thread.is_stopped():
            with self._reported():
                self._arm()
        for point in self._points.values():
            point.enabled = self.enabled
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

    def exited(self) -> None:
        """The shell program reads the run's counts afterwards, and reports for itself."""
        if self._interactive:
            if self.enabled and not self.hits and not self._watcher.failures:
                output.say(f"texwatch {self.number}: {self.absence()}")
            self._seen, self._graphs, self.hits = {}, False, 0
        self.end_run()

    def end_run(self) -> None:
        for point in self._points.values():
            point.retire()
        self._points, self._under_way, self._told, self._last_thread = {}, {}, set(), 0
        self._watcher.forget()

    def _arm(self) -> None:
        if self._points or not any("/libcuda.so" in file_of(each) for each in gdb.objfiles()):
            return
        with any_session() as session:
            through = lib.td_launches_watch(session.target)
        if through:
            self._add(f"*{through}", lambda: self._entered(Call.here(RECORDER_CALL)))
        for name in defined((*_GRAPH_CALLS, *(() if through else DRIVER_CALLS))):
            self._add(name, functools.partial(self._called, name))

    def _add(self, location: str, act: Callable[[], None]) -> None:
        def on_hit() -> bool:
            if not self._acting:  # the work itself may make a call that comes here
                with self._reported():
                    act()
            return self._watcher.halts

        if location not in self._points:
            self._points[location] = Point(location, on_hit)

    @contextlib.contextmanager
    def _reported(self) -> Iterator[None]:
        self._acting = True
        try:
            with one_line_errors():
                yield
        except Error as error:
            self._watcher.fail(error)
        except KeyboardInterrupt:  # gdb would drop it here, and run on
            gdb.post_event(lambda: gdb.execute("interrupt"))
        finally:
            self._acting = False

    def _tell(self, note: str) -> None:
        if note not in self._told:
            self._told.add(note)
            output.say_notes([note])

    def _called(self, name: str) -> None:
        if name in DRIVER_CALLS:
            self._entered(Call.of_driver(name))
            return
        self._graphs, self._points[name].enabled = True, False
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

    def _entered(self, call: Call) -> None:
        self._under_way.pop(selected_thread(), None)  # the user may have jumped out of it
        if self._must_pass():
            return
        with open_session(self._watcher.route()) as session:
            signature = lib.td_signature_of(session.target, call.function)
            kernel = kernel_named(signature.symbol.decode(errors="replace"))
            self._seen[kernel.name] = None
            if not self._wants(kernel):
                if call.offer and not any(each._wants(kernel) for each in _all()):
                    gdb.selected_inferior().write_memory(call.offer, b"\1")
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
        after = self._watcher.before(call.launch(signature))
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
    return [each for each in gdb.breakpoints() if isinstance(each, Launches)]


def _on_change(changed: gdb.Breakpoint) -> None:
    if isinstance(changed, Launches):
        changed.follow()


def _on_delete(deleted: gdb.Breakpoint) -> None:
    if isinstance(deleted, Launches):
        deleted.end_run()


def _on_exit(_: gdb.ExitedEvent) -> None:
    for each in _all():
        each.exited()


def _on_exec(_: gdb.ClearObjFilesEvent) -> None:
    for each in _all():
        each.end_run()


gdb.events.clear_objfiles.connect(_on_exec)
gdb.events.breakpoint_modified.connect(_on_change)
gdb.events.breakpoint_deleted.connect(_on_delete)
gdb.events.exited.connect(_on_exit)
