"""The plugin's td_target for one command: requests to the agent, and the callbacks behind them."""

from __future__ import annotations

import ctypes
import functools
import itertools
import os
from typing import Any, Callable

import gdb

from .. import locations, settings
from ..errors import Error
from ..native import lib, new_error
from ..request import Route
from . import cuda_gdb
from .agent import Agent, Caller, agent_of
from .frozen_call import FrozenCaller
from .own_call import OwnCaller
from .process import Process

#: Seconds to wait for a lock, when its holder may be running and when it cannot be.
_LOCK_WAIT, _FROZEN_LOCK_WAIT = 1.0, 0.1


def _callback(kind: Any, function: Callable[..., None]) -> Any:
    """An exception cannot cross C, so it travels as a td_error."""

    def guarded(*arguments: Any) -> int | None:
        try:
            function(*arguments)
        except KeyboardInterrupt:
            return new_error(lib.TD_ERROR_INTERRUPTED, "interrupted")
        except Exception as error:
            return new_error(getattr(error, "code", 0) or lib.TD_ERROR_SYSTEM, str(error))
        return None

    return kind(guarded)


def _others_may_run() -> bool:
    """Inside a condition or Breakpoint.stop, gdb has not stopped the other threads."""
    thread = gdb.selected_thread()
    return not thread or thread.is_running() or bool(gdb.parameter("non-stop"))


class Link:
    def __init__(self, process: Process, route: Route) -> None:
        self._process, self._route = process, route
        self._last_thread = 0
        self._others_run = _others_may_run()
        self._moves_device = cuda_gdb.present() and (route.live or route.sync)
        self.target = lib.td_target(
            pid=process.pid if process.local else 0,
            run=_callback(lib.td_runner, self._run),
            read_host=_callback(lib.td_accessor, functools.partial(_read_with, process.read)),
            write_host=_callback(lib.td_accessor, self._write_host),
            timeout=route.timeout,
            lock_wait=_LOCK_WAIT if self._others_run or self._moves_device else 0,
            read_route=getattr(lib, "TD_READ_" + settings.read_route().upper()),
            under_cuda_gdb=cuda_gdb.present(),
            live=route.live,
            sampler_path=os.fsencode(locations.native("texdump-sampler")),
        )
        if cuda_gdb.device_reader():
            reader = functools.partial(_read_with, _read_device)
            self.target.read_device = _callback(lib.td_accessor, reader)

    @functools.cached_property
    def _connection(self) -> tuple[Agent, Caller]:
        """Made on first use: host memory is read without the agent."""
        process, timeout = self._process, self._route.timeout
        agent = agent_of(process)
        caller: Caller = OwnCaller(process, timeout)
        if process.local and lib.td_frozen_supported():
            wait = 2 * _LOCK_WAIT if self._others_run else _FROZEN_LOCK_WAIT
            caller = FrozenCaller(process, agent.delicate, timeout, wait)
        agent.prepare(process, caller)
        self.target.mailbox = agent.workspace.mailbox
        self.target.driver_path = os.fsencode(agent.driver_path)
        self.target.kernels_stopped = cuda_gdb.has_kernels()
        self.target.at_kernel_stop = cuda_gdb.at_kernel_stop()
        return agent, caller

    @property
    def caller(self) -> Caller:
        return self._connection[1]

    def request(self, operation: int, thread: int = 0, **fields: Any) -> Any:
        """Returns the answered td_request."""
        assert self._connection
        request = lib.td_request(operation=operation, **fields)
        lib.td_target_request(self.target, thread, request)
        return request

    def scratch(self, element: Any, count: int) -> list[Any]:
        array = (element * count)()
        lib.td_target_read_scratch(self.target, array, ctypes.sizeof(array))
        return list(array)

    def _run(self, operation: int, thread: int, timeout: float) -> None:
        agent, caller = self._connection
        # cuda-gdb holds the GPU still, and has to see a module load, unless it makes the call.
        if self._moves_device and operation in (lib.TD_OP_SYNC, lib.TD_OP_LOAD, lib.TD_OP_FETCH):
            caller = OwnCaller(self._process, timeout, resume_device=True)
        if thread or not self.target.at_kernel_stop:
            agent.run(self._process, caller, thread, timeout)
            return
        for candidate in itertools.chain([self._last_thread], caller.threads()):
            if agent.run(self._process, caller, candidate, timeout) != lib.TD_STATUS_NOT_CURRENT:
                self._last_thread = candidate
                return

    def _write_host(self, address: int, source: int, size: int) -> None:
        self._process.write(address, ctypes.string_at(source, size))


def _read_device(address: int, size: int) -> bytes:
    read = cuda_gdb.device_reader()
    assert read
    try:
        return read(address, size)
    except RuntimeError as error:
        reason = " ".join(str(error).split())
        raise Error(
            f"cuda-gdb cannot read the texture's memory ({reason}); focus on a kernel of its "
            "context, or start the program with CUDA_MODULE_LOADING=EAGER"
        ) from None


def _read_with(read: Callable[[int, int], bytes], address: int, into: int, size: int) -> None:
    data = read(address, size)
    if len(data) != size:
        raise Error(f"the debugger read {len(data)} of {size} bytes at {address:#x}")
    ctypes.memmove(into, data, size)
