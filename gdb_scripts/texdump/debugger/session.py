"""One command's dealings with the stopped program."""

from __future__ import annotations

import contextlib
import os
from typing import Iterable, Iterator

import gdb

from .. import locations
from ..errors import Error
from ..language.request import Route
from ..native import lib, texels
from ..native.texture import Reference, Texture
from ..text.summary import activity_notes
from . import settings
from .overrides import overridden
from .target import cuda_gdb, kernel_memory
from .target.debugger import callbacks
from .target.stop import current_stop

#: The runs in which TD_ACTIVITY_UNSEEN, which holds at every stop, has been told.
_told: set[int] = set()
_open: list[Session] = []
#: A device's values are read in pieces of this size, since their neighbours tend to follow.
_WINDOW = 16 << 10
#: How long a command waits for the GPU's queued work.
_PATIENCE_SECONDS = 1.0
#: Work that outlasts one wait may well be waiting for the program. So there is no other wait until
#: the next real stop, however many hits of a watch or a condition come before.
_has_waited_in_vain = False


def options_for(route: Route) -> lib.td_options:
    device, context = route.device, route.context
    if device is None and context is None:
        device, context = settings.device(), settings.context()
    timeout = route.timeout or settings.timeout()
    waits = route.waits and not _has_waited_in_vain
    return lib.td_options(
        timeout=timeout,
        read_route=getattr(lib, "TD_READ_" + settings.read_route().upper()),
        live=route.live,
        sync=route.sync,
        assumes_no_capture=route.assumes_no_capture,
        patience=min(_PATIENCE_SECONDS, timeout / 2) if waits else 0,
        has_context=context is not None,
        context=context or 0,
        has_device=device is not None,
        device=device or 0,
        agent_path=os.fsencode(settings.agent_path() or locations.native("libtexdump_agent.so")),
        helper_path=os.fsencode(locations.native("texdump-helper")),
    )


def wanted_for(reference: Reference) -> lib.td_reference:
    either = reference.kind == "handle"
    kind = getattr(lib, "TD_OBJECT_" + ("texture" if either else reference.kind).upper())
    name = reference.name.encode(errors="backslashreplace")
    typed = reference.typed or lib.td_typed()
    return lib.td_reference(
        kind, either, reference.value, name, reference.size or 0, typed, reference.cudas_only
    )


class Session:
    def __init__(self, route: Route) -> None:
        self._stop, self._options = current_stop(), options_for(route)  # the target borrows these
        self.pid = self._stop.pid
        self.target = lib.td_target_open(callbacks(), self._stop, self._options)
        self._textures: list[Texture] = []
        #: The textures borrow from these.
        self._wanted: list[lib.td_reference] = []
        self._window = (0, b"")

    def close(self) -> None:
        global _has_waited_in_vain
        for texture in self._textures:
            lib.td_texture_release(texture.native)
        if lib.td_target_activity(self.target) & lib.TD_ACTIVITY_UNSEEN:
            _told.add(self.pid)
        if lib.td_target_activity(self.target) & lib.TD_ACTIVITY_QUEUED:
            _has_waited_in_vain = True
        lib.td_target_destroy(self.target)
        if self._stop.others_may_run and not _open:  # the program goes on, with no event to say so
            lib.td_helper_rest()

    @property
    def notes(self) -> list[str]:
        told = lib.TD_ACTIVITY_UNSEEN if self.pid in _told else 0
        return activity_notes(lib.td_target_activity(self.target) & ~told)

    def find(self, reference: Reference) -> Texture:
        wanted = wanted_for(reference)
        self._wanted.append(wanted)
        if reference.space in (None, "generic"):
            try:
                return self._keep(reference, wanted)
            except Error as error:
                if not reference.space or error.code != lib.TD_ERROR_NOT_FOUND:
                    raise
        space = str(reference.space)
        wanted.storage = getattr(lib, "TD_STORAGE_" + space.upper())
        wanted.memory = kernel_memory.memory_at(space, reference.value, reference.size).pointer()
        return self._keep(reference, wanted)

    def _keep(self, reference: Reference, wanted: lib.td_reference) -> Texture:
        self._textures.append(Texture(reference, lib.td_texture_find(self.target, wanted)))
        return self._textures[-1]

    def rejection(self, runtime: bool, resource: bytes, sampler: bytes | None) -> lib.td_rejection:
        judge = lib.td_runtime_texture_rejection if runtime else lib.td_texture_rejection
        return judge(self.target, 0, False, resource, sampler, None)

    def is_host(self, address: int) -> bool:
        return lib.td_target_is_host(self.target, address)

    def device_bytes(self, address: int, size: int) -> bytes | None:
        """None for host memory."""
        if self.is_host(address):
            return None
        start, data = self._window
        if not start <= address <= start + len(data) - size:
            texture = self.find(Reference("pointer", address, "the value"))
            length = max(size, min(_WINDOW, texture.description.capacity))
            how = lib.td_selection(format=texture.layout.format, size_axes=1, size=(length,))
            lib.td_texture_select(texture.native, how)
            found = texels.read(texture.values(), texture.parts()[0])
            start, data = self._window = address, found.tobytes()
        return data[address - start :][:size]

    def variable(self, symbol: str, kernels: Iterable[str]) -> lib.td_variable:
        return lib.td_target_variable(self.target, symbol.encode(), " ".join(kernels).encode())

    def all(self) -> list[Texture]:
        """Every live texture and surface."""
        listed = lib.td_target_list(self.target)
        found = [
            Texture(
                Reference("handle", each.handle, f"tex{each.handle}", position),
                lib.td_texture_init(self.target, each),
            )
            for position, each in enumerate(listed.items[: listed.count])
        ]
        self._textures += found
        return found


@contextlib.contextmanager
def open_session(route: Route) -> Iterator[Session]:
    with contextlib.ExitStack() as cleanup:
        lib.td_work_defer_ending(True)
        cleanup.callback(lib.td_work_defer_ending, False)
        if cuda_gdb.present():
            cleanup.enter_context(overridden(cuda_gdb.QUIET))
        _open.append(cleanup.enter_context(contextlib.closing(Session(route))))
        cleanup.callback(_open.pop)
        yield _open[-1]


def any_session() -> contextlib.AbstractContextManager[Session]:
    """The command's own, or one for the moment while its options are read."""
    if _open:
        return contextlib.nullcontext(_open[-1])
    return open_session(Route())


def _on_resume(_: object) -> None:
    if not _open:  # else this is a call of texdump's own
        lib.td_helper_rest()


def _on_stop(_: object) -> None:
    global _has_waited_in_vain
    if not _open:
        _has_waited_in_vain = False


gdb.events.cont.connect(_on_resume)
gdb.events.exited.connect(_on_resume)
gdb.events.stop.connect(_on_stop)
