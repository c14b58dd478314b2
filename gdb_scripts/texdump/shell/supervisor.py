"""Gives each process that uses CUDA under `texdump check` a debugger, until the program ends."""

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
from .pausing import SUSPENDING, Pause
from .signals import FORWARDED, Relay

#: While a process waits for its debugger.
_POLL_SECONDS = 0.002
#: For the processes that end just after the program.
_GRACE_SECONDS = 0.5


class Checked(NamedTuple):
    """A process that has used CUDA. After an exec, the same id may come again."""

    pid: int
    outcome: Outcome
    #: None if it has not been recorded.
    counters: lib.td_counters | None = None


class _Watched(NamedTuple):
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
        self._watched: list[_Watched] = []
        self._ended: list[tuple[int, Outcome, Exchange | None]] = []
        self._pause: Pause | None = None
        #: The socket raises SIGIO when a process connects.
        self.relay = Relay({*FORWARDED, *SUSPENDING, signal.SIGCONT}, wakers=[signal.SIGIO])
        self.socket_path = os.path.join(folder, "socket")
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(self.socket_path)
        self._listener.listen(socket.SOMAXCONN)
        fcntl.fcntl(self._listener, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(self._listener, fcntl.F_SETFL, os.O_ASYNC | os.O_NONBLOCK)

    def serve(self, program: subprocess.Popen[bytes]) -> list[Checked]:
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        for caught in self.relay.until_exit(program, lambda: program.pid, self._timeout):
            self._follow_pause(program, caught.number)
            self._accept()
            self._collect()
        self._accept()
        self._listener.close()
        self._dismiss()
        return [
            Checked(pid, outcome, _read_counters(exchange) if exchange else None)
            for pid, outcome, exchange in self._ended
        ]

    def _accept(self) -> None:
        while True:
            try:
                connection = self._listener.accept()[0]
            except OSError:  # none waits, or one has to until a debugger ends and frees descriptors
                return
            peer = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 4)
            (pid,) = struct.unpack("i", peer)
            try:
                if connection.recv(1):
                    self._watch(pid, connection)
                    continue
                problem = "the recorder could not start in it"
            except OSError as error:
                problem = f"its debugger could not start: {error.strerror}"
            self._ended.append((pid, Outcome(problem=problem), None))
            connection.close()

    def _watch(self, pid: int, connection: socket.socket) -> None:
        exchange = Exchange(tempfile.mkdtemp(dir=self._folder))
        # A file with holes would end the process with SIGBUS once the disk is full.
        exchange.counters.write_bytes(bytes(lib.td_counters()))
        order = Order(None, "", {}, [], pid, None, suppressed=self._check.suppressed)
        errors = inheritance.spare_copy(2)
        try:
            exchange.save_job({"order": order, "inheritance": {"streams": [None, None, errors]}})
            debugger = launch.start(self._debugger, self._loader, exchange, self._check.verbose)
        finally:
            if errors:
                os.close(errors)
        self._watched.append(_Watched(pid, connection, exchange, debugger))

    def _let_go(self) -> bool:
        """Answers the processes whose debugger has come. Returns whether any still waits."""
        waiting = [each for each in self._watched if each.connection.fileno() >= 0]
        for each in waiting:
            outcome = each.exchange.outcome()
            if outcome and outcome.pid:
                with each.connection, contextlib.suppress(OSError):
                    each.connection.send(os.fsencode(each.exchange.counters))
        return any(each.connection.fileno() >= 0 for each in waiting)

    def _collect(self) -> None:
        """Keeps what the debuggers that have ended leave behind, and frees the rest."""
        for each in [each for each in self._watched if each.debugger.poll() is not None]:
            self._watched.remove(each)
            with each.connection, each.debugger:
                outcome = launch.outcome_of(each.debugger, each.exchange)
                if not outcome.finished:  # it may have been in the middle of stopping the process
                    with contextlib.suppress(OSError):
                        os.kill(each.pid, signal.SIGCONT)
            self._ended.append((each.pid, outcome, each.exchange))

    def _timeout(self) -> float | None:
        """No signal tells that a debugger has attached, or that a process has been suspended."""
        is_waiting = self._let_go() or bool(self._pause and self._pause.is_recent)
        return _POLL_SECONDS if is_waiting else None

    def _follow_pause(self, program: subprocess.Popen[bytes], number: int) -> None:
        if number in SUSPENDING:
            self._pause = self._pause or Pause(number)
        if self._pause and number == signal.SIGCONT:
            self._pause.end()
            self._pause = None
        if self._pause:
            self._pause.follow(program.pid, [each.pid for each in self._watched])

    def _dismiss(self) -> None:
        """A process that outlives the program is left to run."""
        deadline = time.monotonic() + _GRACE_SECONDS
        while self._watched and time.monotonic() < deadline:
            self._let_go()
            time.sleep(_POLL_SECONDS)
            self._collect()
        for each in self._watched:
            each.connection.close()
            each.exchange.leave.touch()
        for each in self._watched:
            if os.path.exists(f"/proc/{each.pid}"):
                launch.dismiss(each.debugger, each.exchange)
            each.debugger.wait()
        self._collect()
