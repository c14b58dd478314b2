"""One command's dealings with the stopped program."""

from __future__ import annotations

import contextlib
from typing import Any, Iterator

from .errors import Error
from .native import lib
from .overrides import overridden
from .request import Reference, Reinterpretation, Route
from .target import cuda_gdb
from .target.catalog import Catalog
from .target.contexts import Contexts
from .target.link import Link
from .target.process import Process
from .texture import Texture

#: Seconds. Enough for the tail of an upload that has already returned to the program.
_POLL_WAIT = 0.01
_IDLE_WAIT = 0.5
_AS_STORED = Reinterpretation()


class Session:
    def __init__(self, route: Route, cleanup: contextlib.ExitStack) -> None:
        process = Process()
        self.pid = process.pid
        self.route = route
        self.notes: list[str] = []
        #: Runs when the session ends.
        self.cleanup = cleanup
        self._link = Link(process, route)
        self.target = self._link.target
        self._catalog = Catalog(process, self._link, Contexts(self._link, route))
        self._settled: set[int] = set()

    def open(
        self, reference: Reference, reinterpretation: Reinterpretation = _AS_STORED
    ) -> Texture:
        description = self._catalog.find(reference)
        if self.route.sync or self.route.live:
            self.settle(description)
        return Texture(self, reference, description, reinterpretation)

    def textures(self) -> list[Texture]:
        """Every live texture and surface."""
        return [
            Texture(self, Reference("handle", d.handle, f"tex{d.handle}"), d, _AS_STORED)
            for d in self._catalog.live()
        ]

    def settle(self, description: Any) -> None:
        """Before texels are read: waits for the context's queued work, or notes that it has any."""
        context = description.context
        if not context or context in self._settled:
            return
        if self.route.sync or self.route.live:
            self._wait_until_idle(context)
        elif self._has_queued_work(context):
            self.notes.append(
                "the GPU has work running or queued, so the contents may still change; "
                "--sync lets it finish first"
            )
        self._settled.add(context)

    def _has_queued_work(self, context: int) -> bool:
        if self.target.kernels_stopped:
            return not self.target.at_kernel_stop
        try:
            self._link.request(lib.TD_OP_POLL, context=context, wait=_POLL_WAIT)
        except Error as error:
            return bool(error.code == lib.TD_ERROR_STALLED)
        return False

    def _wait_until_idle(self, context: int) -> None:
        sync, timeout = self.route.sync, self.route.timeout
        option = "--sync" if sync else "--live"
        if self.target.at_kernel_stop:
            raise Error(f"{option} would resume the stopped kernel; leave it out at this stop")
        busy = Error(
            f"the GPU is still busy after {timeout:g} s; leave out --sync, or raise --timeout"
            if sync
            else "--live needs an idle GPU, and this one is busy; leave it out, or add --sync"
        )
        if self.target.kernels_stopped and not sync:
            raise busy
        try:
            wait = timeout if sync else min(timeout, _IDLE_WAIT)
            self._link.request(lib.TD_OP_SYNC, context=context, wait=wait)
        except Error as error:
            raise busy if error.code == lib.TD_ERROR_STALLED else error from None
        self.target.kernels_stopped = cuda_gdb.has_kernels()


@contextlib.contextmanager
def open_session(route: Route) -> Iterator[Session]:
    with contextlib.ExitStack() as cleanup:
        if cuda_gdb.present():
            cleanup.enter_context(overridden(cuda_gdb.QUIET))
        yield Session(route, cleanup)
