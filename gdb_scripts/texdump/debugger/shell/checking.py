"""Follows one process for `texdump check`, and saves the findings as it goes.

A process cannot do everything while a debugger is attached: it cannot be suspended, run
LeakSanitizer's search for leaks, or run a setuid program. So the debugger detaches for those, and
the recorder calls it back through a socket.
"""

from __future__ import annotations

import contextlib
import glob
import mmap
import os
import select
import socket
from typing import Any, Collection, Iterator

import gdb

from ...errors import Error
from ...native import lib
from ...shell.exchange import Exchange, Outcome
from ...shell.pausing import is_suspended
from ..check.checker import Checker
from ..check.runtime_calls import RuntimeCalls
from ..failures import one_line_errors
from ..kernel.declaration import kernel_named
from ..observer import Observer
from ..target.breakpoints import HiddenBreakpoint, defined
from ..target.proc import rank
from ..target.sanitizers import LeakChecks
from ..watch.recorder import offset_of
from . import running

_EXEC_FUNCTIONS = ("execve", "execveat", "fexecve")
_POLL_SECONDS = 0.05
_OUTLIVED = "it was still running when the program ended, and was not checked from then on"


class CheckedProcess:
    def __init__(
        self, exchange: Exchange, pid: int, suppressed: Collection[str], observes: bool
    ) -> None:
        self._exchange, self._pid, self._suppressed = exchange, pid, suppressed
        self._runner = running.Runner()
        self._checker: Checker | None = None
        self._observes = observes
        self._observer: Observer | None = None
        self._rank = 0
        self._is_about_to_exec = False
        with exchange.counters.open("r+b") as file:
            self._counters = lib.td_counters.from_buffer(mmap.mmap(file.fileno(), 0))

    def run(self) -> Outcome:
        """Checks the process until it ends or the debugger is asked to leave, and then detaches."""
        problem = ""
        try:
            with one_line_errors():
                self._follow()
        except (Error, KeyboardInterrupt) as error:
            # gdb may raise an error when the process ends or calls exec, which is no problem.
            problem = "" if self._is_gone() else str(error) or _OUTLIVED
        self._exchange.leaving.touch()
        if running.alive():
            with contextlib.suppress(gdb.error):  # The process may have died meanwhile.
                gdb.execute("detach")
        return self._outcome()._replace(
            finished=True, problem=problem, unobserved=list(self._unobserved())
        )

    def _unobserved(self) -> Iterator[dict[str, Any]]:
        """Yields the kernels of which no launch was observed, each with the reason."""
        account = self._counters.coverage
        text = bytes(account)[offset_of(lib.td_coverage, "symbols") :]
        for each in account.kernels[: account.last_kernel + 1]:
            if self._observer and each.launches and not each.observed:
                symbol = text[each.symbol :].partition(b"\0")[0].decode(errors="replace")
                yield {
                    "kernel": kernel_named(symbol).name if symbol else None,
                    "symbol": symbol or None,
                    "launches": each.launches,
                    **self._observer.explain(each.why)._asdict(),
                }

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
        # If this fails then attaching fails too, and gives the reason.
        with contextlib.suppress(Error):
            self._rank = rank(self._pid)
        running.attach_quickly(self._pid)
        checker = self._checker = Checker(self._suppressed, self._save)
        if self._observes:
            self._observer = checker.observe()
        RuntimeCalls(checker, self._counters)
        leak_checks = LeakChecks()
        for name in defined(_EXEC_FUNCTIONS):
            HiddenBreakpoint(f"-qualified {name}", self._on_exec_call)
        # The program may make the system call without any of those functions.
        gdb.execute("catch exec", to_string=True)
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
                or self._is_about_to_exec
                or self._runner.signal in running.SUSPENDING
            ):
                is_final = leak_checks.is_due and leak_checks.is_exiting
                leak_checks.is_due = self._is_about_to_exec = False
                self._detach_until_called(
                    lib.TD_ABSENT_UNTIL_EXIT if is_final else lib.TD_ABSENT_UNTIL_CALL
                )

    def _on_exec_call(self) -> bool:
        self._is_about_to_exec = True
        return True

    def _is_gone(self) -> bool:
        """Returns whether the process has ended or called exec, which both unmap its counters."""
        if not self._counters.is_shared:
            return False
        for path in glob.iglob(f"/proc/{self._pid}/task/*/maps"):
            with contextlib.suppress(OSError), open(path, "rb") as file:
                regions = file.read()
                if regions:  # A thread that has ended has none.
                    return os.fsencode(self._exchange.counters.resolve()) not in regions
        return True

    def _detach_until_called(self, absence: int) -> None:
        """Detaches, and attaches again when the process calls back.

        `absence` is an `enum td_absence`, which tells the recorder when to call. It is an error if
        the call never comes.
        """
        # The process has not yet been told where to call.
        if not self._counters.is_shared:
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
            self._wait_for_connection(listener)
            undo.enter_context(listener.accept()[0]).recv(1)
            running.attach(self._pid)
            self._counters.absence = lib.TD_ABSENT_NOT

    def _wait_for_connection(self, listener: socket.socket) -> None:
        """Returns once the process has connected and is not suspended."""
        while not (self._is_gone() or self._exchange.leave.exists()):
            suspended = is_suspended(self._pid)
            awaited = [] if suspended else [listener]
            if select.select(awaited, [], [], _POLL_SECONDS)[0] and not is_suspended(self._pid):
                return
        raise Error(_OUTLIVED)
