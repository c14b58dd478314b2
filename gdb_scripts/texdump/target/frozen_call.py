"""Picks a thread for the plugin's frozen call, and makes it."""

from __future__ import annotations

import ctypes
import os
from typing import Any, Iterator, Sequence

import gdb

from ..errors import Error
from ..native import lib
from . import cuda_gdb
from .calls import (
    NO_THREAD,
    AbandonedError,
    is_outside_allocator,
    selected_is_allocating,
    selected_thread,
)
from .process import Process

#: mmap, mprotect, munmap, brk, mremap, madvise, clone: malloc and fork make them mid-change.
_MEMORY_CALLS = frozenset({9, 10, 11, 12, 25, 28, 56})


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

    def _state(self, thread: int) -> Any:
        """Its td_thread_state, or None if it is unusable."""
        state = lib.td_thread_state()
        try:
            lib.td_thread_inspect(thread, state)
        except Error:
            return None
        return state

    def _is_clear(self, state: Any) -> bool:
        """Whether the registers alone show a thread outside malloc and the loader."""
        if not any(state.pc in code for code in self._delicate):
            return True
        return bool(state.system_call >= 0 and state.system_call not in _MEMORY_CALLS)

    def _candidates(self, selected: int) -> Iterator[int]:
        if not selected_is_allocating():
            yield selected
        yield from sorted(set(map(int, os.listdir(f"/proc/{self._process.pid}/task"))) - {selected})

    def threads(self) -> Iterator[int]:
        """Those that can take a call, the best first."""
        selected, doubtful = selected_thread(), {}
        for thread in self._candidates(selected):
            state = self._state(thread)
            if state and self._is_clear(state):
                yield thread
            elif state:
                doubtful[thread] = state
        for thread, state in doubtful.items():
            frames_searched = thread == selected and not cuda_gdb.on_device()
            if frames_searched or (state.system_call < 0 and is_outside_allocator(state.pc)):
                yield thread

    def call(self, function: int, *arguments: int, thread: int = 0, timeout: float = 0) -> int:
        if not thread:
            thread = self._chosen = self._chosen or next(self.threads(), 0)
        if not thread:
            raise Error(NO_THREAD)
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
