"""The debugger's own inferior call, for where the frozen call cannot serve."""

from __future__ import annotations

import contextlib
import itertools
import re
from typing import Callable, Iterator

import gdb

from ...errors import Error
from ...language.grammar import quote
from ...native import lib
from ..overrides import overridden
from . import cuda_gdb, proc, timed
from .names import library_at
from .threads import frames, on_thread

_FRAMES_SEARCHED = 64
_FAULTS = ("SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE", "SIGABRT")
_MOST_RESUMPTIONS = 10
_RETURN_SECONDS = 3
_AGENT = re.compile(r"^(\w+)-[^/\n]*(/.*texdump_agent.*)$", re.M)
_calls: list[lib.td_call] = []


def holds(thread: int) -> bool:
    """Whether a call is being made that keeps this thread where it is."""
    return any(thread == call.thread or not cuda_gdb.present() for call in _calls)


def _run(start: Callable[[], object], seconds: float) -> timed.Ending:
    ending = timed.run(start, seconds)
    if ending is None:
        raise Error("the debugger is out of threads or files, so a call could not be timed")
    return ending


def _pending_calls() -> int:
    """How many of the debugger's calls have not returned."""
    return len(gdb.execute("maintenance print dummy-frames", to_string=True).splitlines())


def _queue(thread: gdb.InferiorThread, signal: str) -> None:
    with contextlib.suppress(gdb.error, RuntimeError):  # it is not passed on, or the thread is gone
        thread.switch()
        gdb.execute(f"queue-signal {signal}")


def _can_return(call: lib.td_call) -> bool:
    """Before gdb 14, a `continue` in a breakpoint's hit is the end of the debugger."""
    return bool(call.given_up) and int(re.findall(r"\d+", gdb.VERSION)[0]) >= 14


def _let_return(call: lib.td_call, ending: timed.Ending, earlier_calls: int) -> None:
    """Runs a call that a signal has stopped to its end. The signal waits for the user's `continue`.

    A thread that is taken out of a call instead keeps the locks and the signal mask that it had.
    """
    with contextlib.ExitStack() as later:
        for _ in range(_MOST_RESUMPTIONS):
            # To go on after a fault, the GPU's too, would end the program.
            if not ending.signal.startswith("SIG") or ending.signal in _FAULTS:
                return
            with on_thread(call.thread):  # Ctrl-C puts the focus on a running kernel
                gdb.selected_inferior().write_memory(call.given_up, b"\1")
            if not cuda_gdb.on_device():
                gdb.execute("queue-signal 0")
                if not ending.expired:
                    later.callback(_queue, gdb.selected_thread(), ending.signal)
            ending = _run(lambda: gdb.execute("continue", to_string=True), _RETURN_SECONDS)
            if ending.expired or _pending_calls() <= earlier_calls:
                return


@contextlib.contextmanager
def _agent_known() -> Iterator[None]:
    """The frozen call loads the agent behind gdb's back, and gdb cannot unwind what it lacks."""
    with contextlib.ExitStack() as undo:
        with contextlib.suppress(OSError), open(
            f"/proc/{gdb.selected_inferior().pid}/maps"
        ) as maps:
            agent = _AGENT.search(maps.read())
            if agent and not library_at(int(agent[1], 16) + 0x2000):
                gdb.execute(f"add-symbol-file {quote(agent[2])} -o 0x{agent[1]}", to_string=True)
                undo.callback(gdb.execute, f"remove-symbol-file {quote(agent[2])}", to_string=True)
        yield


def _unwind() -> None:
    """gdb does this itself only if the call's own thread was the one to stop."""
    with _agent_known():
        stack = list(itertools.islice(frames(), _FRAMES_SEARCHED + 1))
        for frame, older in zip(stack, stack[1:]):
            if older.type() == gdb.DUMMY_FRAME:
                frame.select()
                gdb.execute("return", to_string=True)
                return


def _settings(call: lib.td_call) -> dict[str, str]:
    settings = {
        "language": "c",
        "may-call-functions": "on",
        "print thread-events": "off",
        "unwindonsignal": "off" if call.may_stay or _can_return(call) else "on",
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
    text = f"((unsigned long(*)({types})){call.function})({values})"
    thread, earlier_calls, results = gdb.selected_thread(), _pending_calls(), []
    ending = _run(lambda: results.append(int(gdb.parse_and_eval(text))), call.timeout)
    if results:
        return results[0]
    crashed = call.may_stay and ending.signal in _FAULTS and gdb.selected_thread() == thread
    if _can_return(call) and thread.is_valid():
        _let_return(call, ending, earlier_calls)
    if thread.is_valid() and (crashed or not call.may_stay):
        gdb.execute(f"thread {thread.num}", to_string=True)
        if _pending_calls() > earlier_calls:
            _unwind()
    reason = " ".join(str(ending.error).split()).partition(". ")[0]
    raise Error(
        f"the program did not answer within {call.timeout:g} s, as when a stopped thread holds a "
        "lock; try another stop, or a longer --timeout"
        if ending.expired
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
        _calls.append(call)
        undo.callback(_calls.pop)
        for breakpoint in gdb.breakpoints():
            if breakpoint.enabled:
                breakpoint.enabled = False
                undo.callback(setattr, breakpoint, "enabled", True)
        call.result = _evaluate(call)
