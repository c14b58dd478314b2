"""The debugger's own inferior call, for where the frozen call cannot serve."""

from __future__ import annotations

import contextlib
import itertools
import re
import signal
from typing import Iterator

import gdb

from ...errors import Error
from ...language.grammar import quote
from ...native import lib
from ..overrides import overridden
from . import cuda_gdb, proc
from .threads import frames, on_thread

_FRAMES_SEARCHED = 64
_FAULTS = (signal.SIGSEGV, signal.SIGBUS, signal.SIGILL, signal.SIGFPE, signal.SIGABRT)
_AGENT = re.compile(r"^(\w+)-[^/\n]*(/.*texdump_agent.*)$", re.M)


def _pending_calls() -> list[gdb.Frame]:
    """The selected thread's functions that the debugger has called, the newest first."""
    stack = list(itertools.islice(frames(), _FRAMES_SEARCHED + 1))
    return [frame for frame, older in zip(stack, stack[1:]) if older.type() == gdb.DUMMY_FRAME]


@contextlib.contextmanager
def _agent_known() -> Iterator[None]:
    """The frozen call loads the agent behind gdb's back, and gdb cannot unwind what it lacks."""
    with contextlib.ExitStack() as undo:
        with contextlib.suppress(OSError), open(
            f"/proc/{gdb.selected_inferior().pid}/maps"
        ) as maps:
            agent = _AGENT.search(maps.read())
            if agent and not gdb.solib_name(int(agent[1], 16) + 0x2000):
                gdb.execute(f"add-symbol-file {quote(agent[2])} -o 0x{agent[1]}", to_string=True)
                undo.callback(gdb.execute, f"remove-symbol-file {quote(agent[2])}", to_string=True)
        yield


def _unwind(thread: gdb.InferiorThread, earlier_calls: int) -> None:
    """gdb does this itself only if the call's own thread was the one to stop."""
    gdb.execute(f"thread {thread.num}", to_string=True)
    with _agent_known():
        calls = _pending_calls()
        if len(calls) > earlier_calls:
            calls[0].select()
            gdb.execute("return", to_string=True)


def _has_crashed(thread: gdb.InferiorThread) -> bool:
    try:
        number = int(gdb.parse_and_eval("$_siginfo.si_signo"))
    except gdb.error:
        return False
    return gdb.selected_thread() == thread and number in _FAULTS


def _settings(call: lib.td_call) -> dict[str, str]:
    settings = {
        "language": "c",
        "may-call-functions": "on",
        "print thread-events": "off",
        "unwindonsignal": "off" if call.may_stay else "on",
    }
    if not cuda_gdb.present():
        # With thread events, gdb 17 and gdbserver 13 hang in a call that starts a thread.
        return {**settings, "scheduler-locking": "on", "remote thread-events-packet": "off"}
    return {
        **settings,
        "cuda device_resume_on_cpu_dynamic_function_call": "on" if call.moves_gpu else "off",
        "cuda break_on_launch": "none",
    }


def _evaluate(call: lib.td_call) -> int:
    types = ",".join(["unsigned long"] * len(call.arguments))
    values = ",".join(f"{argument:#x}UL" for argument in call.arguments)
    thread, earlier_calls = gdb.selected_thread(), len(_pending_calls())
    if not lib.td_watchdog_start(call.timeout):
        raise Error("the debugger is out of threads or files, so a call could not be timed")
    try:
        return int(gdb.parse_and_eval(f"((unsigned long(*)({types})){call.function})({values})"))
    except gdb.error as error:
        reason = " ".join(str(error).split()).partition(". ")[0]
    finally:
        expired = lib.td_watchdog_stop()
    crashed = call.may_stay and _has_crashed(thread)
    if thread.is_valid() and (crashed or not call.may_stay):
        _unwind(thread, earlier_calls)
    raise Error(
        f"the program did not answer within {call.timeout:g} s, as when a stopped thread holds a "
        "lock; try another stop, or a longer --timeout"
        if expired
        else f"the debugger's call into the program failed: {reason}",
        lib.TD_ERROR_DRIVER if crashed else lib.TD_ERROR_BLOCKED,
    )


def make(call: lib.td_call) -> None:
    """Runs the call, and sets its result."""
    # gdb's call ends in a fault, and the kernel removes the handler of one that arrives blocked.
    if not call.may_stay and proc.guards_faults(call.thread):
        raise Error(
            "the selected thread blocks SIGSEGV, so the debugger's call would remove the program's "
            "handler for it; select another thread",
            lib.TD_ERROR_UNUSABLE,
        )
    with contextlib.ExitStack() as undo:
        undo.enter_context(overridden(_settings(call)))
        undo.enter_context(on_thread(call.thread))
        for breakpoint in gdb.breakpoints():
            if breakpoint.enabled:
                breakpoint.enabled = False
                undo.callback(setattr, breakpoint, "enabled", True)
        call.result = _evaluate(call)
