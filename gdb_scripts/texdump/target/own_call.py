"""The debugger's own inferior call, for where the frozen call cannot serve."""

from __future__ import annotations

import contextlib
import itertools
from typing import Iterator

import gdb

from ..errors import Error
from ..grammar import quote
from ..native import lib
from ..overrides import overridden
from . import cuda_gdb
from .calls import NO_THREAD, AbandonedError, frames, selected_is_allocating, selected_thread
from .process import Process

_FRAMES_SEARCHED = 64


def _pending_calls() -> list[gdb.Frame]:
    """The selected thread's functions that the debugger has called, the newest first."""
    stack = list(itertools.islice(frames(), _FRAMES_SEARCHED + 1))
    return [frame for frame, older in zip(stack, stack[1:]) if older.type() == gdb.DUMMY_FRAME]


@contextlib.contextmanager
def _agent_known(process: Process) -> Iterator[None]:
    """The frozen call loads the agent behind gdb's back, and gdb cannot unwind what it lacks."""
    agent = next((m for m in process.mappings() if "texdump_agent" in m.path), None)
    with contextlib.ExitStack() as undo:
        if agent and process.local:
            path = quote(agent.path)
            gdb.execute(f"add-symbol-file {path} -o {agent.start}", to_string=True)
            undo.callback(gdb.execute, f"remove-symbol-file {path}", to_string=True)
        yield


def _unwind(process: Process, thread: gdb.InferiorThread, earlier_calls: int) -> None:
    """gdb does this itself only if the call's own thread was the one to stop."""
    if not thread.is_valid():
        return
    gdb.execute(f"thread {thread.num}", to_string=True)
    with _agent_known(process):
        calls = _pending_calls()
        if len(calls) > earlier_calls:
            calls[0].select()
            gdb.execute("return", to_string=True)


class OwnCaller:
    def __init__(self, process: Process, timeout: float, resume_device: bool = False) -> None:
        self._process, self.timeout, self._resume_device = process, timeout, resume_device
        self.stack = 0

    def _stopped(self) -> dict[int, gdb.InferiorThread]:
        return {t.ptid[1]: t for t in self._process.inferior.threads() if t.is_stopped()}

    def threads(self) -> Iterator[int]:
        selected = selected_thread()
        if not selected_is_allocating():
            yield selected
        yield from sorted(set(self._stopped()) - {selected})

    def _settings(self) -> dict[str, str]:
        settings = {"language": "c", "may-call-functions": "on", "unwindonsignal": "on"}
        if not cuda_gdb.present():
            return {**settings, "scheduler-locking": "on"}
        resume = "on" if self._resume_device else "off"
        return {
            **settings,
            "cuda device_resume_on_cpu_dynamic_function_call": resume,
            "cuda break_on_launch": "none",
        }

    @contextlib.contextmanager
    def _on_thread(self, thread: int) -> Iterator[None]:
        with contextlib.ExitStack() as undo:
            undo.enter_context(cuda_gdb.frame_kept())
            if thread == selected_thread() and not cuda_gdb.on_device():
                yield
                return
            undo.enter_context(cuda_gdb.focus_kept())
            undo.callback(gdb.selected_thread().switch)
            gdb.execute(f"thread {self._stopped()[thread].num}", to_string=True)
            yield

    def call(self, function: int, *arguments: int, thread: int = 0, timeout: float = 0) -> int:
        if not thread and selected_is_allocating():
            raise Error(NO_THREAD)
        types = ",".join(["unsigned long"] * len(arguments))
        values = ",".join(f"{argument:#x}UL" for argument in arguments)
        with contextlib.ExitStack() as undo:
            undo.enter_context(self._on_thread(thread or selected_thread()))
            undo.enter_context(overridden(self._settings()))
            for breakpoint in gdb.breakpoints():
                if breakpoint.enabled:
                    breakpoint.enabled = False
                    undo.callback(setattr, breakpoint, "enabled", True)
            call = f"((unsigned long(*)({types})){function})({values})"
            return self._evaluate(call, timeout or self.timeout)

    def _evaluate(self, call: str, timeout: float) -> int:
        thread, earlier_calls = gdb.selected_thread(), len(_pending_calls())
        if not lib.td_watchdog_start(timeout):
            raise Error("the debugger is out of threads or files, so a call could not be timed")
        try:
            return int(gdb.parse_and_eval(call))
        except gdb.error as error:
            reason = " ".join(str(error).split()).partition(". ")[0]
        finally:
            expired = lib.td_watchdog_stop()
        _unwind(self._process, thread, earlier_calls)
        raise AbandonedError(
            f"the program did not answer within {timeout:g} s, as when a stopped thread holds a "
            "lock; try another stop, or a longer --timeout"
            if expired
            else f"the debugger's call into the program failed: {reason}"
        )
