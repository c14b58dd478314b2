"""Keeps a crash in cuda-gdb's own library, while the program exits, from becoming the program's.

Under cuda-gdb the driver loads libcudadebugger, which has a thread and an exit handler. With driver
580 either may follow a stale pointer during `exit`, when the machine is busy or the debugger and
the program share one core, as under mpirun. That happens without texdump, but far more often after
a dump. The program would lose its exit status and its unflushed output. So the thread or the
handler is made to return, as it was about to.
"""

from __future__ import annotations

import re

import gdb

from ...native import lib
from ...text.output import say, say_notes
from . import cuda_gdb, resuming
from .names import file_of, library_at
from .threads import frames

_LIBRARY = "/libcudadebugger.so"
_C_LIBRARY = re.compile(r"/(libc|libpthread|ld)[-.][^/]*$")

_caller_resumes = False


def stop_on_crash() -> None:
    """Makes SIGSEGV stop the program, for a caller that resumes it from stop to stop.

    That caller then has to call `ignore_crash_at_exit` itself.
    """
    global _caller_resumes
    _caller_resumes = True
    if cuda_gdb.present():
        gdb.execute("handle SIGSEGV stop", to_string=True)


def _library_entry() -> int | None:
    """Returns the level of the frame by which the C library entered libcudadebugger.

    It returns None if the thread is not in libcudadebugger, or was called from somewhere else.
    """
    for level, frame in enumerate(frames()):
        library = library_at(frame.pc()) or file_of(gdb.selected_inferior().progspace)
        if _LIBRARY not in library:
            return level - 1 if level and _C_LIBRARY.search(library) else None
    return None


def _is_exiting(thread: gdb.InferiorThread) -> bool:
    thread.switch()
    return any(frame.name() in ("exit", "__GI_exit") for frame in frames())


def ignore_crash_at_exit() -> bool:
    """At a stop for SIGSEGV, returns from libcudadebugger if it has crashed during `exit`.

    It tells whether it did. Any other crash is left alone, and is delivered when the program is
    resumed.
    """
    crashed, entry = gdb.selected_thread(), _library_entry()
    if entry is None:
        return False
    exiting = any(map(_is_exiting, gdb.selected_inferior().threads()))
    crashed.switch()
    if exiting:
        for command in (f"frame {entry}", "return", "queue-signal 0"):
            gdb.execute(command, to_string=True)
    return exiting


def run_past_crash() -> None:
    """At the user's stop for SIGSEGV, lets the program go on if the crash can be ignored.

    A stop during one of texdump's own calls is left to the code that made the call.
    """
    if _caller_resumes or lib.td_watchdog_state() != lib.TD_WATCHDOG_OFF:
        return
    try:
        if ignore_crash_at_exit():
            say_notes(["that crash is in cuda-gdb's own library, so the program goes on exiting"])
            resuming.resume()
    except gdb.error as error:
        say(str(error))
