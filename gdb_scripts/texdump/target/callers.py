"""The two ways to call a function in the stopped program."""

from __future__ import annotations

import contextlib
import ctypes
import os
import re
from typing import Iterator, Sequence

import gdb

from ..errors import Error
from ..native import lib
from ..overrides import overridden
from . import cuda_gdb
from .process import Process

_ALLOCATOR = re.compile(
    r"(__GI_)?(__libc_|_int_|je_|tc_)?"
    r"((m|c|re|v|sysm)alloc(_\w+)?|c?free(_\w+)?|(posix_)?memalign|aligned_alloc|fork)$|_dl_|dlopen"
)
_FRAMES_CHECKED = 24
#: mmap, mprotect, munmap, brk, mremap, madvise, clone: malloc and fork make them mid-change.
_MEMORY_CALLS = frozenset({9, 10, 11, 12, 25, 28, 56})


class AbandonedError(Error):
    """The call began, and did not return."""


def selected_thread() -> int:
    thread = gdb.selected_thread()
    return thread.ptid[1] if thread else 0


def _selected_is_allocating() -> bool:
    """Whether a call on the selected host thread would re-enter malloc or the loader."""
    if cuda_gdb.on_device():
        return False
    try:
        frame: gdb.Frame | None = gdb.newest_frame()
        for _ in range(_FRAMES_CHECKED):
            if frame is None:
                break
            if _ALLOCATOR.match(frame.name() or ""):
                return True
            frame = frame.older()
    except gdb.error:
        pass  # running, or a stack that cannot be unwound
    return False


_NO_THREAD = (
    "no thread can take a call here: each is running, or stopped inside malloc, the loader or a "
    "caught system call; interrupt, step or continue to another stop"
)


class FrozenCaller:
    """Runs one thread by ptrace, and nothing else."""

    def __init__(
        self, process: Process, delicate: Sequence[range], timeout: float, lock_wait: float
    ) -> None:
        """`delicate` is the code of the C library and of allocators."""
        self._process, self._delicate = process, delicate
        self._chosen = 0
        self._original_code = lib.td_code_reader(self._read_code)
        self.timeout, self._lock_wait = timeout, lock_wait
        self.stack = 0

    def _read_code(self, address: int) -> int:
        try:
            return bytes(self._process.inferior.read_memory(address, 1))[0]
        except (gdb.error, KeyboardInterrupt):
            return -1

    def _is_clear(self, thread: int) -> bool | None:
        """Whether its registers show it outside malloc and the loader. None if it is unusable."""
        state = lib.td_thread_state()
        try:
            lib.td_thread_inspect(thread, state)
        except Error:
            return None
        if not any(state.pc in code for code in self._delicate):
            return True
        return bool(state.system_call >= 0 and state.system_call not in _MEMORY_CALLS)

    def threads(self) -> Iterator[int]:
        """Those that can take a call, the best first."""
        selected = selected_thread()
        clear = None if _selected_is_allocating() else self._is_clear(selected)
        if clear:
            yield selected
        for thread in sorted(map(int, os.listdir(f"/proc/{self._process.pid}/task"))):
            if thread != selected and self._is_clear(thread):
                yield thread
        if clear is False:
            yield selected

    def call(self, function: int, *arguments: int, thread: int = 0, timeout: float = 0) -> int:
        if not thread:
            thread = self._chosen = self._chosen or next(self.threads(), 0)
        if not thread:
            raise Error(_NO_THREAD)
        call = lib.td_call(
            pid=self._process.pid,
            thread=thread,
            stack=self.stack,
            function=function,
            arguments=arguments,
            timeout=timeout or self.timeout,
            lock_wait=self._lock_wait,
            original_code=self._original_code,
        )
        try:
            lib.td_frozen_call(ctypes.byref(call))
        except Error as error:
            raise (AbandonedError if call.abandoned else Error)(str(error), error.code) from None
        return int(call.result)


class OwnCaller:
    """The debugger's own inferior call."""

    def __init__(self, process: Process, timeout: float, resume_device: bool = False) -> None:
        self._process, self.timeout, self._resume_device = process, timeout, resume_device
        self.stack = 0

    def _stopped(self) -> dict[int, gdb.InferiorThread]:
        return {t.ptid[1]: t for t in self._process.inferior.threads() if t.is_stopped()}

    def threads(self) -> Iterator[int]:
        selected = selected_thread()
        if not _selected_is_allocating():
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
        if thread == selected_thread() and not cuda_gdb.on_device():
            yield
            return
        with contextlib.ExitStack() as undo:
            undo.enter_context(cuda_gdb.frame_kept())
            undo.enter_context(cuda_gdb.focus_kept())
            undo.callback(gdb.selected_thread().switch)
            gdb.execute(f"thread {self._stopped()[thread].num}", to_string=True)
            yield

    def call(self, function: int, *arguments: int, thread: int = 0, timeout: float = 0) -> int:
        if not thread and _selected_is_allocating():
            raise Error(_NO_THREAD)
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
        nudged = self._process.pid if self._process.local and cuda_gdb.present() else 0
        if not lib.td_watchdog_start(nudged, selected_thread(), timeout):
            raise Error("the debugger is out of threads or files, so a call could not be timed")
        try:
            return int(gdb.parse_and_eval(call))
        except gdb.error as error:
            reason = str(error).splitlines()[0]
        finally:
            expired = lib.td_watchdog_stop()
        raise AbandonedError(
            f"the program did not answer within {timeout:g} s, as when a stopped thread holds a "
            "lock; try another stop, or a longer --timeout"
            if expired
            else f"the debugger's call into the program failed: {reason}"
        )
