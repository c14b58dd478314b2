"""One command's dealings with the stopped program."""

from __future__ import annotations

import contextlib
import ctypes
import os
from typing import Any, Iterator

from . import locations, settings
from .native import create, lib
from .overrides import overridden
from .request import Reference, Reinterpretation, Route
from .target import cuda_gdb
from .target.debugger import callbacks
from .target.stop import current_stop
from .texture import Texture

_AS_STORED = Reinterpretation()
_WORK_NOTES = {
    "TD_WORK_QUEUED": "the GPU has work running or queued, so the contents may still change; "
    "--sync lets it finish first",
    "TD_WORK_UNASKED": "texdump cannot tell at this stop whether the GPU has work queued that "
    "will change the contents; --sync lets any finish first",
    "TD_WORK_UNSEEN": "with this driver texdump cannot see work or graph captures on non-blocking "
    "streams, here or at later stops; --sync lets such work finish first",
}
_CAPTURING = "a stream is capturing a graph, so the work sent to it has not run"

#: The runs in which TD_WORK_UNSEEN, which holds at every stop, has been told.
_told: set[int] = set()


def _options(route: Route) -> Any:
    agent = settings.agent_path() or locations.native("libtexdump_agent.so")
    return lib.td_options(
        timeout=route.timeout,
        read_route=getattr(lib, "TD_READ_" + settings.read_route().upper()),
        live=route.live,
        sync=route.sync,
        has_context=route.context is not None,
        context=route.context or 0,
        has_device=route.device is not None,
        device=route.device or 0,
        agent_path=os.fsencode(agent),
        helper_path=os.fsencode(locations.native("texdump-helper")),
    )


class Session:
    def __init__(self, route: Route, cleanup: contextlib.ExitStack) -> None:
        self._stop, self._options = current_stop(), _options(route)  # the target borrows these
        self.pid = self._stop.pid
        self.route = route
        self.notes: list[str] = []
        #: Runs when the session ends.
        self.cleanup = cleanup
        self.target = create(
            lib.td_target_open, "td_target", callbacks(), self._stop, self._options
        )
        cleanup.callback(lib.td_target_destroy, self.target)
        self._settled: set[int] = set()

    def _find(self, reference: Reference) -> Any:
        either = reference.kind == "handle"
        kind = getattr(lib, "TD_OBJECT_" + ("texture" if either else reference.kind).upper())
        name = reference.name.encode(errors="backslashreplace")
        found = lib.td_description()
        lib.td_target_find(
            self.target, lib.td_reference(kind, either, reference.value, name), found
        )
        if reference.kind == "pointer" and reference.size is not None:
            found.capacity = min(found.capacity, reference.size)
        return found

    def open(
        self, reference: Reference, reinterpretation: Reinterpretation = _AS_STORED
    ) -> Texture:
        description = self._find(reference)
        if self.route.sync or self.route.live:
            self.settle(description)
        return Texture(self, reference, description, reinterpretation)

    def textures(self) -> list[Texture]:
        """Every live texture and surface."""
        listed = lib.td_list()
        lib.td_target_list(self.target, listed)
        copies = (lib.td_description * listed.count)()
        ctypes.memmove(copies, listed.items, ctypes.sizeof(copies))
        return [
            Texture(self, Reference("handle", d.handle, f"tex{d.handle}"), d, _AS_STORED)
            for d in copies
        ]

    def settle(self, description: Any) -> None:
        """Before texels are read: waits for the context's queued work, or notes that it has any."""
        context = description.context
        if not context or context in self._settled:
            return
        activity = lib.td_activity()
        lib.td_target_settle(self.target, context, activity)
        self._settled.add(context)
        if activity.capturing:
            self.notes.append(_CAPTURING)
        if activity.work == lib.TD_WORK_UNSEEN:
            if self.pid in _told:
                return
            _told.add(self.pid)
        self.notes += [
            text for work, text in _WORK_NOTES.items() if activity.work == getattr(lib, work)
        ]


@contextlib.contextmanager
def open_session(route: Route) -> Iterator[Session]:
    with contextlib.ExitStack() as cleanup:
        lib.td_work_defer_ending(True)
        cleanup.callback(lib.td_work_defer_ending, False)
        if cuda_gdb.present():
            cleanup.enter_context(overridden(cuda_gdb.QUIET))
        yield Session(route, cleanup)
