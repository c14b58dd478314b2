"""Which CUDA contexts the program has, and which of them a command means."""

from __future__ import annotations

import contextlib
import ctypes
import functools

from ..errors import Error
from ..native import lib
from ..request import Route
from . import cuda_gdb
from .calls import selected_thread
from .link import Link


class Contexts:
    def __init__(self, link: Link, route: Route) -> None:
        self._link, self._route = link, route

    def _current_on(self, thread: int) -> int:
        return int(self._link.request(lib.TD_OP_CURRENT, thread).context)

    def device_of(self, context: int) -> int:
        return int(self._link.request(lib.TD_OP_DEVICE, context=context).gpu.ordinal)

    def _is_alive(self, context: int) -> bool:
        """A thread keeps a destroyed context as its current one."""
        try:
            self.device_of(context)
        except Error as error:
            if error.code != lib.TD_ERROR_CONTEXT:
                raise
            return False
        return True

    @functools.cached_property
    def _current(self) -> int:
        """The stopped kernel's context or the selected thread's, or 0."""
        focused = cuda_gdb.focused_context()
        if focused:
            return focused
        selected = selected_thread()
        if selected not in self._link.caller.threads():
            return 0
        context = self._current_on(selected)
        return context if context and self._is_alive(context) else 0

    @functools.cached_property
    def _known(self) -> list[int]:
        link = self._link
        found = link.scratch(ctypes.c_uint64, link.request(lib.TD_OP_PRIMARIES).count)
        found += cuda_gdb.contexts()
        for thread in link.caller.threads():
            with contextlib.suppress(Error):
                found.append(self._current_on(thread))
        return [context for context in dict.fromkeys(found) if context and self._is_alive(context)]

    def all(self) -> list[int]:
        """Every context that the options allow."""
        context, device = self._route.context, self._route.device
        if context is not None:
            return [self._given(context)]
        found = [c for c in self._known if device is None or self.device_of(c) == device]
        if not found:
            place = "" if device is None else f" on device {device}"
            raise Error(
                f"the program has no CUDA context{place} that texdump can find; stop after it "
                "has made one, or name one that no thread has current with --context"
            )
        return found

    def likely(self) -> list[int]:
        """The one where the user stands, if there is one and the options allow it; else all."""
        device = self._route.device
        here = self._route.context is None and self._current
        if here and (device is None or self.device_of(here) == device):
            return [here]
        return self.all()

    def _given(self, context: int) -> int:
        try:
            device = self.device_of(context) if context else None
        except Error as error:
            # The driver may also crash on an address that is no context.
            if error.code not in (lib.TD_ERROR_CONTEXT, lib.TD_ERROR_DRIVER):
                raise
            device = None
        if device is None:
            known = ", ".join(map(hex, self._known)) or "none"
            raise Error(f"{context:#x} is not a live CUDA context; those known are: {known}")
        if self._route.device not in (None, device):
            raise Error(f"context {context:#x} is on device {device}, not {self._route.device}")
        return context
