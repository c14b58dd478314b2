"""Gives each process that uses CUDA under `texdump check` a debugger, until the program ends.

At its cuInit, the recorder in a process connects to the supervisor's socket and waits. The
supervisor gives that process's id to a debugger. Once the debugger has attached, the supervisor
answers with the path of the file for the process's counters, and the process goes on. The first
debugger is started together with the program, so that it is ready by then.

The process's side of this is td_await_debugger in driver/recorder/check.c, and the debugger's is
`CheckedProcess` in debugger/shell/checking.py.
"""

from __future__ import annotations

import contextlib
import fcntl
import os
import resource
import signal
import socket
import struct
import subprocess
import tempfile
import time
from typing import NamedTuple

from ..native import lib
from . import debuggers, inheritance, launch
from .command_line import Check, Order
from .exchange import Exchange, Outcome
from .pausing import SUSPENDING, Suspension
from .signals import FORWARDED, SignalRelay

#: How often the supervisor looks for a change that no signal announces, such as that a debugger has
#: attached.
_POLL_SECONDS = 0.002
#: How long the supervisor waits for processes that end just after the program.
_GRACE_SECONDS = 0.5
#: SO_PEERCRED gives a struct ucred, whose first field is the pid.
_PID_BYTES = 4
_STDERR = 2


class ProcessResult(NamedTuple):
    """The result for one process that has used CUDA. After an exec, its pid may come again."""

    pid: int
    outcome: Outcome
    #: The recorder's counters, or None if the process has not been recorded.
    counters: lib.td_counters | None = None


class _Debugger(NamedTuple):
    """A debugger that has started, and waits for the id of its process on its standard input."""

    exchange: Exchange
    process: subprocess.Popen[bytes]


class _DebuggedProcess(NamedTuple):
    pid: int
    #: The process goes on once this is closed.
    connection: socket.socket
    exchange: Exchange
    debugger: subprocess.Popen[bytes]


def _read_counters(exchange: Exchange) -> lib.td_counters:
    return lib.td_counters.from_buffer_copy(exchange.counters.read_bytes())


class Supervisor:
    def __init__(self, check: Check, loader: str, folder: str) -> None:
        self._check, self._loader, self._folder = check, loader, folder
        self._debugger = debuggers.require(check.debugger or "gdb")
        self._debugged: list[_DebuggedProcess] = []
        self._spare: _Debugger | None = None
        self._ended: list[tuple[int, Outcome, Exchange | None]] = []
        self._suspension: Suspension | None = None
        #: The socket raises SIGIO when a process connects.
        self.relay = SignalRelay(
            {*FORWARDED, *SUSPENDING, signal.SIGCONT}, wake_signals=[signal.SIGIO]
        )
        self.socket_path = os.path.join(folder, "socket")
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(self.socket_path)
        self._listener.listen(socket.SOMAXCONN)
        fcntl.fcntl(self._listener, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(self._listener, fcntl.F_SETFL, os.O_ASYNC | os.O_NONBLOCK)

    def serve(self, program: subprocess.Popen[bytes]) -> list[ProcessResult]:
        """Attaches debuggers until the program has ended, and returns each process's result."""
        # Each process that is being debugged takes some of this one's file descriptors.
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        # If this fails, it will fail again for the first process, whose result then says why.
        with contextlib.suppress(OSError):
            self._spare = self._start_debugger()
        for caught in self.relay.until_exit(program, lambda: program.pid, self._timeout):
            self._follow_suspension(program, caught.number)
            self._accept()
            self._collect_ended()
        self._accept()
        self._listener.close()
        if self._spare:
            with self._spare.process:
                self._spare.process.kill()
        self._detach_remaining()
        return [
            ProcessResult(pid, outcome, _read_counters(exchange) if exchange else None)
            for pid, outcome, exchange in self._ended
        ]

    def _accept(self) -> None:
        while True:
            try:
                connection = self._listener.accept()[0]
            except OSError:
                # No process is waiting, or no descriptor is free. In the second case the process
                # waits until a debugger ends and frees some.
                return
            peer = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _PID_BYTES)
            (pid,) = struct.unpack("i", peer)
            try:
                if connection.recv(1):
                    self._hand_over(pid, connection)
                    continue
                problem = "the recorder could not start in it"
            except OSError as error:
                problem = f"its debugger could not start: {error.strerror}"
            self._ended.append((pid, Outcome(problem=problem), None))
            connection.close()

    def _start_debugger(self) -> _Debugger:
        exchange, check = Exchange(tempfile.mkdtemp(dir=self._folder)), self._check
        order = Order(
            None, "", {}, [], None, None, suppressed=check.suppressed, observes=check.observes
        )
        errors = inheritance.spare_copy(_STDERR)
        try:
            exchange.save_job({"order": order, "inheritance": {"streams": [None, None, errors]}})
            process = launch.start(self._debugger, self._loader, exchange, check.verbose)
        finally:
            if errors:
                os.close(errors)
        try:
            # The process maps this file, so it is written in full: a file with holes would end the
            # process with SIGBUS once the disk is full.
            exchange.counters.write_bytes(bytes(lib.td_counters()))
        except OSError:
            with process:
                process.kill()
            raise
        return _Debugger(exchange, process)

    def _hand_over(self, pid: int, connection: socket.socket) -> None:
        (exchange, debugger), self._spare = self._spare or self._start_debugger(), None
        # A debugger that has ended already is collected as any other.
        with contextlib.suppress(OSError):
            if debugger.stdin:
                os.write(debugger.stdin.fileno(), b"%d" % pid)
        self._debugged.append(_DebuggedProcess(pid, connection, exchange, debugger))

    def _release_attached(self) -> bool:
        """Lets each process go on whose debugger has attached. Returns whether any still waits."""
        waiting = [each for each in self._debugged if each.connection.fileno() >= 0]
        for each in waiting:
            outcome = each.exchange.outcome()
            if outcome and outcome.pid:
                with each.connection, contextlib.suppress(OSError):
                    each.connection.send(os.fsencode(each.exchange.counters))
        return any(each.connection.fileno() >= 0 for each in waiting)

    def _collect_ended(self) -> None:
        """Keeps the outcome of each debugger that has ended, and closes its descriptors."""
        for each in [each for each in self._debugged if each.debugger.poll() is not None]:
            self._debugged.remove(each)
            with each.connection, each.debugger:
                outcome = launch.outcome_of(each.debugger, each.exchange)
                if not outcome.finished:
                    # The debugger may have died in the middle of stopping the process.
                    with contextlib.suppress(OSError):
                        os.kill(each.pid, signal.SIGCONT)
            self._ended.append((each.pid, outcome, each.exchange))

    def _timeout(self) -> float | None:
        """Releases the processes that are ready, and returns how long the next wait may take.

        No signal tells that a debugger has attached, or that a process has been suspended, so the
        supervisor polls while it expects either.
        """
        is_waiting = self._release_attached() or bool(
            self._suspension and self._suspension.is_retrying
        )
        return _POLL_SECONDS if is_waiting else None

    def _follow_suspension(self, program: subprocess.Popen[bytes], number: int) -> None:
        if number in SUSPENDING:
            self._suspension = self._suspension or Suspension(number)
        if self._suspension and number == signal.SIGCONT:
            self._suspension.end()
            self._suspension = None
        if self._suspension:
            self._suspension.follow(program.pid, [each.pid for each in self._debugged])

    def _detach_remaining(self) -> None:
        """Ends the debuggers that are left. A process that outlives the program keeps running."""
        deadline = time.monotonic() + _GRACE_SECONDS
        while self._debugged and time.monotonic() < deadline:
            self._release_attached()
            time.sleep(_POLL_SECONDS)
            self._collect_ended()
        for each in self._debugged:
            each.connection.close()
            each.exchange.leave.touch()
        for each in self._debugged:
            if os.path.exists(f"/proc/{each.pid}"):
                launch.ask_to_detach(each.debugger, each.exchange)
            each.debugger.wait()
        self._collect_ended()
