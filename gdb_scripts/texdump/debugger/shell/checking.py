"""Stays with one process for `texdump check`, and saves what is found as it goes.

A process cannot do everything while a debugger is attached: it cannot be suspended, search for
leaks, or run a setuid program. So the debugger detaches for those, and the recorder calls it back.
"""

from __future__ import annotations

import contextlib
import glob
import mmap
import os
import select
import socket
from typing import Collection

import gdb

from ...errors import Error
from ...native import lib
from ...shell.exchange import Exchange, Outcome
from ...shell.pausing import is_suspended
from ..check.checker import Checker
from ..check.runtime_calls import RuntimeCalls
from ..failures import one_line_errors
from ..target.points import Point, defined
from ..target.proc import rank
from ..target.sanitizers import LeakChecks
from . import running

_REPLACING = ("execve", "execveat", "fexecve")
_POLL_SECONDS = 0.05
_OUTLIVED = "it was still running when the program ended, and was not checked from then on"


class CheckedProcess:
    def __init__(self, exchange: Exchange, pid: int, suppressed: Collection[str]) -> None:
        self._exchange, self._pid, self._suppressed = exchange, pid, suppressed
        self._runner = running.Runner()
        self._checker: Checker | None = None
        self._rank = 0
        self._is_replacing = False
        with exchange.counters.open("r+b") as file:
            self._counters = lib.td_counters.from_buffer(mmap.mmap(file.fileno(), 0))

    def run(self) -> Outcome:
        problem = ""
        try:
            with one_line_errors():
                self._follow()
        except (Error, KeyboardInterrupt) as error:
            # gdb may trip over a process that ends, or becomes another program.
            problem = "" if self._is_gone() else str(error) or _OUTLIVED
        self._exchange.leaving.touch()
        if running.alive():
            with contextlib.suppress(gdb.error):  # it has died meanwhile
                gdb.execute("detach")
        return self._outcome()._replace(finished=True, problem=problem)

    def _outcome(self) -> Outcome:
        if not self._checker:
            return Outcome(rank=self._rank)
        return Outcome(
            self._pid,
            findings=self._checker.found,
            rank=self._rank,
            examined=self._checker.examined,
            missed=self._checker.missed,
        )

    def _save(self) -> None:
        self._exchange.save_outcome(self._outcome())

    def _follow(self) -> None:
        with contextlib.suppress(Error):  # then attaching fails too, and gives the reason
            self._rank = rank(self._pid)
        running.attach(self._pid)
        checker = self._checker = Checker(self._suppressed, self._save)
        RuntimeCalls(checker)
        leak_checks = LeakChecks()
        for name in defined(_REPLACING):
            Point(f"-qualified {name}", self._replacing)
        gdb.execute("catch exec", to_string=True)  # the program may make the system call itself
        self._runner.stop_for_suspension()
        self._save()
        while True:
            self._runner.resume()
            if checker.finished or not self._runner.has_program or self._is_gone():
                return
            if self._exchange.leave.exists():
                raise Error(_OUTLIVED)
            if (
                leak_checks.is_due
                or self._is_replacing
                or self._runner.signal in running.SUSPENDING
            ):
                for_good = leak_checks.is_due and leak_checks.is_exiting
                leak_checks.is_due = self._is_replacing = False
                self._stand_back(lib.TD_ABSENT_UNTIL_EXIT if for_good else lib.TD_ABSENT_UNTIL_CALL)

    def _replacing(self) -> bool:
        self._is_replacing = True
        return True

    def _is_gone(self) -> bool:
        """Whether the process has ended or become another program, which unmaps its counters."""
        if not self._counters.is_shared:
            return False
        for path in glob.iglob(f"/proc/{self._pid}/task/*/maps"):
            with contextlib.suppress(OSError), open(path, "rb") as file:
                regions = file.read()
                if regions:  # else this thread has ended
                    return os.fsencode(self._exchange.counters.resolve()) not in regions
        return True

    def _stand_back(self, absence: int) -> None:
        """Detaches until the process calls. It is an error if that never happens."""
        if not self._counters.is_shared:  # it has not been told yet where to call
            return
        path = f"{self._exchange.counters}="
        with contextlib.ExitStack() as undo:
            listener = undo.enter_context(socket.socket(socket.AF_UNIX))
            listener.bind(path)
            undo.callback(os.unlink, path)
            listener.listen(socket.SOMAXCONN)
            self._counters.absence = absence
            gdb.execute("detach")
            self._runner.signal = ""
            self._await_call(listener)
            undo.enter_context(listener.accept()[0]).recv(1)
            running.attach(self._pid)
            self._counters.absence = lib.TD_ABSENT_NOT

    def _await_call(self, listener: socket.socket) -> None:
        while not (self._is_gone() or self._exchange.leave.exists()):
            suspended = is_suspended(self._pid)
            awaited = [] if suspended else [listener]
            if select.select(awaited, [], [], _POLL_SECONDS)[0] and not is_suspended(self._pid):
                return
        raise Error(_OUTLIVED)
