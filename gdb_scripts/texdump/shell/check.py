"""`texdump check`: runs a program with the recorder, and a gdb for each process that uses CUDA."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import signal
import socket
import struct
import subprocess
import tempfile
from typing import Any, NamedTuple

from .. import locations
from ..errors import Error
from ..language.filenames import Pattern, rank_in
from ..native import lib
from . import debuggers, inheritance, launch
from .command_line import Check, Order
from .exchange import Exchange, Outcome

_AWAITED = {*launch.FORWARDED, signal.SIGCHLD, signal.SIGIO}
#: While a process waits for its debugger.
_POLL_SECONDS = 0.002


class _Watched(NamedTuple):
    pid: int
    #: The process goes on once this is closed.
    connection: socket.socket
    exchange: Exchange
    debugger: subprocess.Popen[bytes]


class _Run:
    def __init__(self, check: Check, loader: str, folder: str, undo: contextlib.ExitStack) -> None:
        self._check, self._loader, self._folder, self._undo = check, loader, folder, undo
        self._debugger = debuggers.require(check.debugger or "gdb")
        self.watched: list[_Watched] = []
        # The recorder finds the socket beside its own file.
        self.recorder = os.path.join(folder, launch.RECORDER)
        os.symlink(locations.native(launch.RECORDER), self.recorder)
        self._listener = undo.enter_context(socket.socket(socket.AF_UNIX))
        self._listener.bind(self.recorder + "=")
        self._listener.listen()
        fcntl.fcntl(self._listener, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(self._listener, fcntl.F_SETFL, os.O_ASYNC | os.O_NONBLOCK)

    def _accept(self) -> None:
        with contextlib.suppress(BlockingIOError):
            while True:
                connection = self._undo.enter_context(self._listener.accept()[0])
                (pid,) = struct.unpack(
                    "i", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 4)
                )
                connection.recv(1)  # it now lets itself be traced
                exchange = Exchange(tempfile.mkdtemp(dir=self._folder))
                order = Order(None, "", {}, [], pid, None, suppressed=self._check.suppressed)
                errors = inheritance.spare_copy(2)
                exchange.save_job(
                    {"order": order, "inheritance": {"streams": [None, None, errors]}}
                )
                debugger = launch.start(self._debugger, self._loader, exchange, self._check.verbose)
                if errors:
                    os.close(errors)
                self.watched.append(_Watched(pid, connection, exchange, debugger))

    def _let_go(self) -> bool:
        """Returns whether any process still waits."""
        for each in self.watched:
            outcome = each.exchange.outcome() if each.connection.fileno() >= 0 else None
            if each.debugger.poll() is not None or (outcome and outcome.pid):
                each.connection.close()
        return any(each.connection.fileno() >= 0 for each in self.watched)

    def serve(self, program: subprocess.Popen[bytes]) -> None:
        while program.poll() is None:
            self._accept()
            waiting = self._let_go()
            caught = (
                signal.sigtimedwait(_AWAITED, _POLL_SECONDS)
                if waiting
                else signal.sigwaitinfo(_AWAITED)
            )
            # The terminal sends its signals to both.
            if (
                caught
                and caught.si_signo in launch.FORWARDED
                and caught.si_code != inheritance.SI_KERNEL
            ):
                program.send_signal(caught.si_signo)
        self._listener.close()
        for each in self.watched:
            each.connection.close()
            each.exchange.leave.touch()
        for each in self.watched:
            with contextlib.suppress(subprocess.TimeoutExpired):
                each.debugger.wait(0.5)
            # One that outlives the program is left to run.
            if os.path.exists(f"/proc/{each.pid}"):
                launch.dismiss(each.debugger, each.exchange)
            each.debugger.wait()


def _write_reports(pattern: Pattern, outcomes: dict[int, Outcome]) -> None:
    reports: dict[str, list[Any]] = {}
    for pid, outcome in outcomes.items():
        path = pattern.path({"pid": pid, "rank": outcome.rank})
        reports.setdefault(path, []).extend(outcome.findings)
    for path, found in reports.items():
        content = json.dumps({"findings": found}).encode() + b"\n"
        lib.td_file_write_bytes(os.fsencode(path), content, len(content))


def run(check: Check, loader: str) -> Outcome:
    pattern = Pattern(check.report) if check.report else None
    if pattern and not pattern.placeholders <= {"pid", "rank"}:
        raise Error("--report takes only the placeholders {pid} and {rank}")
    executable, arguments = launch.executable_of(check.program)
    with contextlib.ExitStack() as undo:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, _AWAITED)
        # A socket's path has at most 107 bytes, and LD_AUDIT is split at colons.
        usual = tempfile.gettempdir()
        parent = usual if len(os.fsencode(usual)) < 60 and ":" not in usual else "/tmp"
        folder = undo.enter_context(tempfile.TemporaryDirectory(prefix="texdump-", dir=parent))
        job = _Run(check, loader, folder, undo)
        program = subprocess.Popen(
            arguments,
            executable=executable,
            env=launch.recorded(inheritance.environment(), job.recorder),
            close_fds=False,
            preexec_fn=lambda: signal.pthread_sigmask(signal.SIG_SETMASK, mask),
        )
        job.serve(program)
        outcomes = {each.pid: launch.outcome_of(each.exchange) for each in job.watched}

    problems = [f"process {pid}: {each.problem}" for pid, each in outcomes.items() if each.problem]
    if not outcomes:
        outcomes = {program.pid: Outcome(rank=rank_in(os.environb))}
        problems.append(
            "nothing was checked: no process initialised CUDA, or the recorder could not start "
            "(it needs glibc 2.35, and a dynamically linked program)"
        )
    if pattern:
        _write_reports(pattern, outcomes)
    grave = any(f["severity"] != "note" for each in outcomes.values() for f in each.findings)
    status = check.error_status if grave and check.error_status else max(program.returncode, 0)
    return Outcome(0, True, status, max(-program.returncode, 0), "; ".join(problems))
