"""Visits the program's threads and their frames, and then restores what the user had selected."""

from __future__ import annotations

import contextlib
from typing import Iterator

import gdb

from ...errors import Error
from ...native import lib
from . import cuda_gdb


def selected_thread() -> int:
    """Returns the system's id of the selected host thread, or 0 if there is none."""
    thread = gdb.selected_thread()
    return thread.ptid[1] if thread else 0


def frames() -> Iterator[gdb.Frame]:
    """Yields the selected thread's frames, innermost first, as far as gdb can unwind them.

    A running thread has none.
    """
    with contextlib.suppress(gdb.error):
        frame: gdb.Frame | None = gdb.newest_frame()
        while frame is not None:
            yield frame
            frame = frame.older()


@contextlib.contextmanager
def on_thread(number: int) -> Iterator[None]:
    """Selects the host thread that the system knows by this number, until the block ends."""
    on_device = cuda_gdb.on_device()
    with contextlib.ExitStack() as undo:
        undo.enter_context(cuda_gdb.keeping_frame())
        if number != selected_thread() or on_device:
            thread = next(
                (t for t in gdb.selected_inferior().threads() if t.ptid[1] == number), None
            )
            if thread is None:
                raise Error(f"the program has no thread {number}", lib.TD_ERROR_UNUSABLE)
            undo.enter_context(cuda_gdb.keeping_focus())
            undo.callback(gdb.selected_thread().switch)
            if on_device:  # Only the command moves the focus off the device.
                gdb.execute(f"thread {thread.num}", to_string=True)
            thread.switch()
        yield


def forget_registers() -> None:
    """Drops the registers and memory that gdb has cached, after threads have run unseen.

    The selected frame stays selected, unless it has returned.
    """
    frame = None
    with contextlib.suppress(gdb.error):
        frame = gdb.selected_frame()
    for cache in ("register-cache", "dcache"):
        gdb.execute(f"maintenance flush {cache}", to_string=True)
    if frame is not None and frame.is_valid():
        frame.select()
