"""Keeps a crash of cuda-gdb's own thread, while the program exits, from becoming the program's.

cuda-gdb has the driver load libcudadebugger, which runs a thread in the program. The library's exit
handler joins that thread, which with driver 580 may meanwhile follow a stale pointer. It is likely
when the debugger and the program share one core, as under mpirun. The program would lose its exit
status and its unflushed output, so the thread is ended instead, as it was about to be.
"""

from __future__ import annotations

import platform

import gdb

from ..target import cuda_gdb
from ..target.process import Process
from ..target.symbols import CLibrary

_LIBRARY = "/libcudadebugger.so"
_SYS_EXIT = 60  # on x86-64; ends only the calling thread


def watch() -> None:
    """Makes SIGSEGV stop the program, for `end_crashed_helper`."""
    if cuda_gdb.present() and platform.machine() == "x86_64":
        gdb.execute("handle SIGSEGV stop", to_string=True)


def _is_exiting(thread: gdb.InferiorThread) -> bool:
    thread.switch()
    try:
        frame: gdb.Frame | None = gdb.newest_frame()
        while frame and frame.name() not in ("exit", "__GI_exit"):
            frame = frame.older()
    except gdb.error:
        return False
    return frame is not None


def end_crashed_helper() -> None:
    """At a stop for SIGSEGV. Any other crash is left for the next resumption to deliver."""
    process, crashed, pc = Process(), gdb.selected_thread(), gdb.newest_frame().pc()
    mappings = process.mappings()
    if not any(each.start <= pc < each.end and _LIBRARY in each.path for each in mappings):
        return
    exiting = [thread.num for thread in process.inferior.threads() if _is_exiting(thread)]
    crashed.switch()
    if not exiting or crashed.num in exiting:
        return
    call = {"rdi": _SYS_EXIT, "rsi": 0, "pc": CLibrary(process, mappings)["syscall"]}
    for register, value in call.items():
        gdb.execute(f"with language c -- set variable ${register} = {value}")
    gdb.execute("queue-signal 0")
