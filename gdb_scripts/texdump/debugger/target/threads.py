"""Visiting threads and their frames, and coming back to where the user was."""

from __future__ import annotations

import contextlib
from typing import Iterator

import gdb

from ...errors import Error
from ...native import lib
from . import cuda_gdb


def selected_thread() -> int:
    thread = gdb.selected_thread()
    return thread.ptid[1] if thread else 0


def frames() -> Iterator[gdb.Frame]:
    """The selected thread's, innermost first, as far as they unwind. A running one has none."""
    with contextlib.suppress(gdb.error):
        frame: gdb.Frame | None = gdb.newest_frame()
        while frame is not None:
            yield frame
            frame = frame.older()


@contextlib.contextmanager
def on_thread(number: int) -> Iterator[None]:
    """Selects the host thread that the system knows by this number."""
    on_device = cuda_gdb.on_device()
    with contextlib.ExitStack() as undo:
        undo.enter_context(cuda_gdb.frame_kept())
        if number != selected_thread() or on_device:
            thread = next(
                (t for t in gdb.selected_inferior().threads() if t.ptid[1] == number), None
            )
            if thread is None:
                raise Error(f"the program has no thread {number}", lib.TD_ERROR_UNUSABLE)
            undo.enter_context(cuda_gdb.focus_kept())
            undo.callback(gdb.selected_thread().switch)
            if on_device:  # only the command leaves the device
                gdb.execute(f"thread {thread.num}", to_string=True)
            thread.switch()
        yield


def forget_registers() -> None:
    """The selected frame stays selected, unless it has returned."""
    frame = None
    with contextlib.suppress(gdb.error):
        frame = gdb.selected_frame()
    for cache in ("register-cache", "dcache"):
        gdb.execute(f"maintenance flush {cache}", to_string=True)
    if frame is not None and frame.is_valid():
        frame.select()
