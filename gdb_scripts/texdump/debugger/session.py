"""One command's dealings with the stopped program."""

from __future__ import annotations

import contextlib
import os
from typing import Iterator

from .. import locations
from ..language.request import Route
from ..native import lib
from ..native.texture import Reference, Texture
from ..text.summary import activity_notes
from . import settings
from .overrides import overridden
from .target import cuda_gdb
from .target.debugger import callbacks
from .target.stop import current_stop

#: The runs in which TD_ACTIVITY_UNSEEN, which holds at every stop, has been told.
_told: set[int] = set()


def options_for(route: Route) -> lib.td_options:
    device, context = route.device, route.context
    if device is None and context is None:
        device, context = settings.device(), settings.context()
    return lib.td_options(
        timeout=route.timeout or settings.timeout(),
        read_route=getattr(lib, "TD_READ_" + settings.read_route().upper()),
        live=route.live,
        sync=route.sync,
        has_context=context is not None,
        context=context or 0,
        has_device=device is not None,
        device=device or 0,
        agent_path=os.fsencode(settings.agent_path() or locations.native("libtexdump_agent.so")),
        helper_path=os.fsencode(locations.native("texdump-helper")),
    )


class Session:
    def __init__(self, route: Route) -> None:
        self._stop, self._options = current_stop(), options_for(route)  # the target borrows these
        self.pid = self._stop.pid
        self._target = lib.td_target_open(callbacks(), self._stop, self._options)
        self._textures: list[Texture] = []

    def close(self) -> None:
        for texture in self._textures:
            lib.td_texture_release(texture.native)
        if lib.td_target_activity(self._target) & lib.TD_ACTIVITY_UNSEEN:
            _told.add(self.pid)
        lib.td_target_destroy(self._target)

    @property
    def notes(self) -> list[str]:
        told = lib.TD_ACTIVITY_UNSEEN if self.pid in _told else 0
        return activity_notes(lib.td_target_activity(self._target) & ~told)

    def find(self, reference: Reference) -> Texture:
        either = reference.kind == "handle"
        kind = getattr(lib, "TD_OBJECT_" + ("texture" if either else reference.kind).upper())
        name = reference.name.encode(errors="backslashreplace")
        wanted = lib.td_reference(kind, either, reference.value, name, reference.size or 0)
        self._textures.append(Texture(reference, lib.td_texture_find(self._target, wanted)))
        return self._textures[-1]

    def all(self) -> list[Texture]:
        """Every live texture and surface."""
        listed = lib.td_target_list(self._target)
        found = [
            Texture(
                Reference("handle", each.handle, f"tex{each.handle}", position),
                lib.td_texture_init(self._target, each),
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
        yield cleanup.enter_context(contextlib.closing(Session(route)))
