"""Gives a command its access to the stopped program.

A session opens the plugin's td_target for the current stop, finds textures through it, and releases
them all when the command ends.
"""

from __future__ import annotations

import contextlib
import os
from typing import Iterable, Iterator

import gdb

from .. import locations
from ..errors import Error
from ..language.request import Route
from ..native import lib, texels
from ..native.texture import Kept, Reference, Texture
from ..text.summary import activity_notes
from . import settings
from .overrides import overridden
from .target import cuda_gdb, kernel_memory
from .target.debugger import callbacks
from .target.stop import current_stop

#: The processes for which the note on TD_ACTIVITY_UNSEEN has been given. It holds at every stop, so
#: it is given only once in a run.
_pids_told_of_unseen_streams: set[int] = set()
_open_sessions: list[Session] = []
#: Device values are read in pieces of this size, since their neighbours tend to be read next.
_READ_AHEAD_BYTES = 16 << 10
#: How long a command waits for the GPU's queued work.
_QUEUED_WORK_WAIT_SECONDS = 1.0
#: Whether queued work has outlasted a wait. Such work may well be waiting for the program, so there
#: is no other wait until the next real stop, however many hits of a watch or a condition come
#: first.
_has_wait_timed_out = False


def options_for(route: Route) -> lib.td_options:
    """Returns the plugin's options. What the command's own options leave open, settings decide."""
    device, context = route.device, route.context
    if device is None and context is None:
        device, context = settings.device(), settings.context()
    timeout = route.timeout or settings.timeout()
    waits = route.waits and not _has_wait_timed_out
    return lib.td_options(
        timeout=timeout,
        read_route=getattr(lib, "TD_READ_" + settings.read_route().upper()),
        live=route.live,
        sync=route.sync,
        assumes_no_capture=route.assumes_no_capture,
        patience=min(_QUEUED_WORK_WAIT_SECONDS, timeout / 2) if waits else 0,
        has_context=context is not None,
        context=context or 0,
        has_device=device is not None,
        device=device or 0,
        agent_path=os.fsencode(settings.agent_path() or locations.native("libtexdump_agent.so")),
        helper_path=os.fsencode(locations.native("texdump-helper")),
    )


def native_reference(reference: Reference) -> lib.td_reference:
    """Returns a reference in the form that the plugin takes."""
    either = reference.kind == "handle"
    kind = getattr(lib, "TD_OBJECT_" + ("texture" if either else reference.kind).upper())
    name = reference.name.encode(errors="backslashreplace")
    typed = reference.typed or lib.td_typed()
    return lib.td_reference(
        kind, either, reference.value, name, reference.size or 0, typed, reference.needs_cuda_memory
    )


class Session:
    """An open td_target, and the textures that have been found through it."""

    def __init__(self, route: Route) -> None:
        # The target borrows these, so they must live as long as it does.
        self._stop, self._options = current_stop(), options_for(route)
        self.pid = self._stop.pid
        self.target = lib.td_target_open(callbacks(), self._stop, self._options)
        self._textures: list[Texture] = []
        #: The textures point into these, so they are kept until the session ends.
        self._native_references: list[lib.td_reference] = []
        #: The address and the bytes of the last piece of device memory that was read.
        self._read_ahead = (0, b"")

    def close(self) -> None:
        global _has_wait_timed_out
        for texture in self._textures:
            lib.td_texture_release(texture.native)
        if lib.td_target_activity(self.target) & lib.TD_ACTIVITY_UNSEEN:
            _pids_told_of_unseen_streams.add(self.pid)
        if lib.td_target_activity(self.target) & lib.TD_ACTIVITY_QUEUED:
            _has_wait_timed_out = True
        lib.td_target_destroy(self.target)
        # In this case the program goes on running, and gdb sends no event to say so.
        if self._stop.others_may_run and not _open_sessions:
            lib.td_helper_rest()

    @property
    def notes(self) -> list[str]:
        """The notes on GPU activity that may yet change the textures."""
        told = lib.TD_ACTIVITY_UNSEEN if self.pid in _pids_told_of_unseen_streams else 0
        return activity_notes(lib.td_target_activity(self.target) & ~told)

    def find(self, reference: Reference) -> Texture:
        """Opens the texture that a reference names.

        A generic address is first looked up as any other is, and then in the kernel's own memory.
        """
        wanted = native_reference(reference)
        self._native_references.append(wanted)
        if reference.kept:
            return self._open_kept(reference, reference.kept, wanted)
        if reference.space in (None, "generic"):
            try:
                return self._find_and_keep(reference, wanted)
            except Error as error:
                if not reference.space or error.code != lib.TD_ERROR_NOT_FOUND:
                    raise
        space = str(reference.space)
        wanted.storage = getattr(lib, "TD_STORAGE_" + space.upper())
        wanted.memory = kernel_memory.memory_at(space, reference.value, reference.size).pointer()
        return self._find_and_keep(reference, wanted)

    def _open_kept(self, reference: Reference, kept: Kept, wanted: lib.td_reference) -> Texture:
        """Opens a copy. That needs no call, so it also works after a kernel has crashed."""
        capacity = min(wanted.size or len(kept.data), len(kept.data))
        native = lib.td_texture_init(self.target, kept.description.copy(capacity=capacity))
        native.known_bytes, native.typed, native.name = wanted.size, wanted.typed, wanted.name
        native.allocation = lib.td_memory_over_buffer(kept.data, capacity).pointer()
        self._textures.append(Texture(reference, native))
        return self._textures[-1]

    def _find_and_keep(self, reference: Reference, wanted: lib.td_reference) -> Texture:
        self._textures.append(Texture(reference, lib.td_texture_find(self.target, wanted)))
        return self._textures[-1]

    def rejection(self, runtime: bool, resource: bytes, sampler: bytes | None) -> lib.td_rejection:
        """Returns the rule, if any, by which CUDA would refuse a texture with these descriptors."""
        judge = lib.td_runtime_texture_rejection if runtime else lib.td_texture_rejection
        return judge(self.target, 0, False, resource, sampler, None)

    def is_host(self, address: int) -> bool:
        return lib.td_target_is_host(self.target, address)

    def device_bytes(self, address: int, size: int) -> bytes | None:
        """Reads device memory, or returns None if the address is in host memory."""
        if self.is_host(address):
            return None
        start, data = self._read_ahead
        if not start <= address <= start + len(data) - size:
            texture = self.find(Reference("pointer", address, "the value"))
            length = max(size, min(_READ_AHEAD_BYTES, texture.description.capacity))
            how = lib.td_selection(format=texture.layout.format, size_axes=1, size=(length,))
            lib.td_texture_select(texture.native, how)
            found = texels.read(texture.values(), texture.parts()[0])
            start, data = self._read_ahead = address, found.tobytes()
        return data[address - start :][:size]

    def variable(self, symbol: str, kernels: Iterable[str]) -> lib.td_variable:
        """Finds a __device__ or __constant__ variable in the module that has these kernels."""
        return lib.td_target_variable(self.target, symbol.encode(), " ".join(kernels).encode())

    def all(self) -> list[Texture]:
        """Opens every live texture and surface."""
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
        _open_sessions.append(cleanup.enter_context(contextlib.closing(Session(route))))
        cleanup.callback(_open_sessions.pop)
        yield _open_sessions[-1]


def any_session() -> contextlib.AbstractContextManager[Session]:
    """Gives the command's session, or a temporary one if none is open.

    None is open yet while a command's options are being evaluated.
    """
    if _open_sessions:
        return contextlib.nullcontext(_open_sessions[-1])
    return open_session(Route())


def _on_resume(_: object) -> None:
    if not _open_sessions:  # During a session, the event comes from a call by texdump.
        lib.td_helper_rest()


def _on_stop(_: object) -> None:
    global _has_wait_timed_out
    if not _open_sessions:
        _has_wait_timed_out = False


gdb.events.cont.connect(_on_resume)
gdb.events.exited.connect(_on_resume)
gdb.events.stop.connect(_on_stop)
