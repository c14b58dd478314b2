"""Loads the agent into the program, once, and remembers where it is."""

from __future__ import annotations

import contextlib
import ctypes
import mmap
import os
import re
from typing import NamedTuple, Union

from .. import locations, settings
from ..errors import Error
from ..native import lib
from .calls import AbandonedError
from .frozen_call import FrozenCaller
from .own_call import OwnCaller
from .process import Mapping, Process
from .symbols import CLibrary, is_c_library

Caller = Union[FrozenCaller, OwnCaller]

_STACK_BYTES = 2 << 20
_MAILBOX_BYTES = 1 << 20
_COOKIE = os.urandom(16)
_ALLOCATORS = re.compile(r"lib\w*(malloc|asan|tsan)\w*\.so")
_UNCACHED_SIZE = 4096  # too large for the thread's own cache, so malloc takes its lock
_LOADER_STATE_OFFSET = 24  # r_state in struct r_debug; 0 while the list of libraries is consistent


class Workspace(NamedTuple):
    """One mapping in the program: a stack, then a cookie, then the mailbox."""

    base: int

    @property
    def stack(self) -> int:
        return self.base + _STACK_BYTES

    @property
    def mailbox(self) -> int:
        return self.stack + len(_COOKIE)


class Agent:
    """What is known of one process image."""

    def __init__(self, process: Process) -> None:
        mappings = process.mappings()
        driver = next((m for m in mappings if "/libcuda.so" in m.path), None)
        if not driver:
            raise Error("the program has not loaded CUDA (libcuda.so.1); stop after it has")
        self.driver_path = driver.path if os.path.exists(driver.path) else "libcuda.so.1"
        self.delicate = [range(m.start, m.end) for m in mappings if _is_delicate(m)]
        self.pid = process.pid
        self.entry = 0
        self.workspace = Workspace(0)
        self._libc = CLibrary(process, mappings)

    def belongs_to(self, process: Process) -> bool:
        """False after a new run or an exec."""
        try:
            return self.pid == process.pid and (
                process.read(self.workspace.stack, len(_COOKIE)) == _COOKIE
            )
        except Error:
            return False

    def prepare(self, process: Process, caller: Caller) -> None:
        """Makes `entry` callable through this caller."""
        caller.stack = self.workspace.stack if self.workspace.base else 0
        if self.entry:
            return
        errno_address = caller.call(self._libc["__errno_location"])
        errno = process.read(errno_address, ctypes.sizeof(ctypes.c_int))
        with contextlib.ExitStack() as undo:
            undo.callback(process.write, errno_address, errno)
            if not self.workspace.base:
                self._map_workspace(process, caller)
            self.entry = self._load(process, caller)

    def _map_workspace(self, process: Process, caller: Caller) -> None:
        base = caller.call(
            self._libc["mmap"],
            0,
            _STACK_BYTES + _MAILBOX_BYTES,
            mmap.PROT_READ | mmap.PROT_WRITE,
            mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS,
            ctypes.c_uint64(-1).value,
            0,
        )
        if ctypes.c_int64(base).value == -1:
            raise Error("the program has no memory left for texdump's agent")
        self.workspace = Workspace(base)
        process.write(self.workspace.stack, _COOKIE)
        caller.stack = self.workspace.stack

    def _load(self, process: Process, caller: Caller) -> int:
        libc, text = self._libc, self.workspace.mailbox
        if process.unpack("<i", libc["_r_debug"] + _LOADER_STATE_OFFSET) != (0,):
            raise Error("the program is in the middle of loading a library; continue past that")
        # Giving up on a lock here is harmless. Inside dlopen it would leave the loader locked.
        caller.call(libc["dl_iterate_phdr"], libc["getpid"], 0)
        caller.call(libc["free"], caller.call(libc["malloc"], _UNCACHED_SIZE))

        path = settings.agent_path() or locations.native("libtexdump_agent.so")
        process.write(text, os.fsencode(path) + b"\0")
        library = caller.call(libc["dlopen"], text, os.RTLD_NOW)
        process.write(text, b"texdump_agent\0")
        entry = library and caller.call(libc["dlsym"], library, text)
        if not entry:
            reason = process.read(caller.call(libc["dlerror"]), 256).partition(b"\0")[0]
            raise Error(
                f"the program cannot load the agent ({reason.decode(errors='replace')}); copy "
                "libtexdump_agent.so where it can, and name that with 'set texdump agent-path'"
            )
        return entry

    def run(self, process: Process, caller: Caller, thread: int, timeout: float) -> int:
        """Runs the request in the mailbox, and returns its status."""
        mailbox, fields = self.workspace.mailbox, lib.td_request
        try:
            caller.call(self.entry, mailbox, thread=thread, timeout=timeout)
        except AbandonedError:
            recover = bytes(ctypes.c_uint32(lib.TD_OP_RECOVER))
            process.write(mailbox + fields.operation.offset, recover)
            caller.call(self.entry, mailbox, thread=thread)
            raise
        return int(process.unpack("<I", mailbox + fields.status.offset)[0])


def _is_delicate(mapping: Mapping) -> bool:
    return is_c_library(mapping) or bool(_ALLOCATORS.search(mapping.path))


_agents: dict[int, Agent] = {}


def agent_of(process: Process) -> Agent:
    """Perhaps not loaded yet: see `prepare`."""
    number = process.inferior.num
    if number not in _agents or not _agents[number].belongs_to(process):
        _agents[number] = Agent(process)
    return _agents[number]
