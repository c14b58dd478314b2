"""Picks a thread for the plugin's frozen call, and makes it."""

from __future__ import annotations

import ctypes
import os
from typing import Iterator, Sequence

import gdb

from ..errors import Error
from ..native import lib
from .calls import NO_THREAD, AbandonedError, selected_is_allocating, selected_thread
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
        clear = None if selected_is_allocating() else self._is_clear(selected)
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
