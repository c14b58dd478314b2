"""Calls a function in the program by gdb's own means, which is to evaluate a call expression.

The plugin prefers its frozen call, which runs one thread by ptrace without gdb's knowledge. It asks
for this one where that cannot serve, as under gdbserver or when the GPU has to run. Each call has a
deadline, and this module cleans up after one that is cut short.
"""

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

#: `_abandon_call` looks through this many frames for the start of the call.
_FRAMES_SEARCHED = 64
_FAULTS = ("SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE", "SIGABRT")
#: A call that signals keep stopping is resumed this often, and for this long each time.
_MOST_RESUMPTIONS = 10
_RETURN_SECONDS = 3
_AGENT_MAPPING = re.compile(r"^(\w+)-[^/\n]*(/.*texdump_agent.*)$", re.M)
#: gdb is asked at this offset from the agent's start whether it knows of a library there.
_OFFSET_INSIDE_AGENT = 0x2000
#: In earlier versions, a `continue` during a breakpoint's hit ends the debugger.
_FIRST_GDB_TO_CONTINUE_IN_HIT = 14
_calls_in_progress: list[lib.td_call] = []


def holds(thread: int) -> bool:
    """Returns whether a call is in progress that keeps this thread where it is."""
    return any(thread == call.thread or not cuda_gdb.present() for call in _calls_in_progress)


def _run(start: Callable[[], object], seconds: float) -> timed.Ending:
    ending = timed.run(start, seconds)
    if ending is None:
        raise Error("the debugger is out of threads or files, so a call could not be timed")
    return ending


def _pending_calls() -> int:
    """Returns how many of the debugger's calls have not returned."""
    return len(gdb.execute("maintenance print dummy-frames", to_string=True).splitlines())


def _queue_signal(thread: gdb.InferiorThread, signal: str) -> None:
    # This fails if gdb is set not to pass the signal on, or if the thread is gone.
    with contextlib.suppress(gdb.error, RuntimeError):
        thread.switch()
        gdb.execute(f"queue-signal {signal}")


def _can_run_to_return(call: lib.td_call) -> bool:
    """Returns whether a stopped call can be told to give up, and be resumed until it returns."""
    return (
        bool(call.given_up)
        and int(re.findall(r"\d+", gdb.VERSION)[0]) >= _FIRST_GDB_TO_CONTINUE_IN_HIT
    )


def _run_to_return(call: lib.td_call, ending: timed.Ending, earlier_calls: int) -> None:
    """Runs a call that a signal has stopped to its end.

    The signal is kept for the user's next `continue`. If the thread were taken out of the call
    instead, it would keep the locks and the signal mask that it had there.
    """
    with contextlib.ExitStack() as later:
        for _ in range(_MOST_RESUMPTIONS):
            # Resuming after a fault, on the host or on the GPU, would end the program.
            if not ending.signal.startswith("SIG") or ending.signal in _FAULTS:
                return
            with on_thread(call.thread):  # Ctrl-C puts the focus on a running kernel.
                gdb.selected_inferior().write_memory(call.given_up, b"\1")
            if not cuda_gdb.on_device():
                gdb.execute("queue-signal 0")
                if not ending.expired:
                    later.callback(_queue_signal, gdb.selected_thread(), ending.signal)
            ending = _run(lambda: gdb.execute("continue", to_string=True), _RETURN_SECONDS)
            if ending.expired or _pending_calls() <= earlier_calls:
                return


@contextlib.contextmanager
def _agent_symbols_loaded() -> Iterator[None]:
    """Gives gdb the agent's symbols during the block, if it does not have them.

    The frozen call loads the agent without gdb's knowledge, and gdb cannot unwind through a library
    that it does not know.
    """
    with contextlib.ExitStack() as undo:
        with contextlib.suppress(OSError), open(
            f"/proc/{gdb.selected_inferior().pid}/maps"
        ) as maps:
            agent = _AGENT_MAPPING.search(maps.read())
            if agent and not library_at(int(agent[1], 16) + _OFFSET_INSIDE_AGENT):
                gdb.execute(f"add-symbol-file {quote(agent[2])} -o 0x{agent[1]}", to_string=True)
                undo.callback(gdb.execute, f"remove-symbol-file {quote(agent[2])}", to_string=True)
        yield


def _abandon_call() -> None:
    """Takes the selected thread out of an unfinished call, back to where it was before.

    gdb does this by itself only if the call's own thread was the one to stop.
    """
    with _agent_symbols_loaded():
        stack = list(itertools.islice(frames(), _FRAMES_SEARCHED + 1))
        for frame, older in zip(stack, stack[1:]):
            if older.type() == gdb.DUMMY_FRAME:
                frame.select()
                gdb.execute("return", to_string=True)
                return


def _settings(call: lib.td_call) -> dict[str, str]:
    """Returns the values that gdb's settings must have during the call."""
    settings = {
        "language": "c",
        "may-call-functions": "on",
        "print thread-events": "off",
        "unwindonsignal": "off" if call.may_stay or _can_run_to_return(call) else "on",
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
    """Returns the call's result. If the call is cut short, this cleans up and raises an error."""
    types = ",".join(["unsigned long"] * len(call.arguments))
    values = ",".join(f"{argument:#x}UL" for argument in call.arguments)
    text = f"((unsigned long(*)({types})){call.function})({values})"
    thread, earlier_calls, results = gdb.selected_thread(), _pending_calls(), []
    ending = _run(lambda: results.append(int(gdb.parse_and_eval(text))), call.timeout)
    if results:
        return results[0]
    crashed = call.may_stay and ending.signal in _FAULTS and gdb.selected_thread() == thread
    if _can_run_to_return(call) and thread.is_valid():
        _run_to_return(call, ending, earlier_calls)
    if thread.is_valid() and (crashed or not call.may_stay):
        gdb.execute(f"thread {thread.num}", to_string=True)
        if _pending_calls() > earlier_calls:
            _abandon_call()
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
    # gdb ends its call with a SIGSEGV. If that signal is blocked when it arrives, Linux removes the
    # program's handler for it.
    if not call.may_stay and proc.blocks_handled_sigsegv(call.thread):
        raise Error(
            "the selected thread blocks SIGSEGV, so the debugger's call would remove the program's "
            "handler for it; select another thread",
            lib.TD_ERROR_UNUSABLE,
        )
    with contextlib.ExitStack() as undo:
        undo.enter_context(overridden(_settings(call)))
        undo.enter_context(on_thread(call.thread))
        _calls_in_progress.append(call)
        undo.callback(_calls_in_progress.pop)
        for breakpoint in gdb.breakpoints():
            if breakpoint.enabled:
                breakpoint.enabled = False
                undo.callback(setattr, breakpoint, "enabled", True)
        call.result = _evaluate(call)
