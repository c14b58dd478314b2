"""Starts the program or attaches to it, dumps, and reports the outcome."""

from __future__ import annotations

import os
import sys
import time

import gdb

from ...errors import Error
from ...language import grammar
from ...language.line import Line
from ...shell.command_line import Order
from ...shell.exchange import VARIABLE, Exchange, Outcome
from ...shell.pausing import is_suspended
from ...text import output
from ..commands import texdump, texwatch
from ..failures import one_line_errors
from ..target import cuda_gdb
from ..target.sanitizers import LeakChecks
from ..watch.launches import Launches
from . import checking, running

_POLL_SECONDS = 0.05
_DETACH_RISK = (
    "cuda-gdb's detach can crash a process whose threads are launching kernels; "
    "--debugger gdb is enough, unless the stop is inside a kernel"
)
_SETTINGS = (
    "set breakpoint pending on",
    "set disable-randomization off",
    "set print thread-events off",
    "handle all nostop noprint pass",
    "maintenance set internal-error corefile no",
    "maintenance set internal-warning corefile no",
)


def _pause_with_the_job() -> None:
    """Holds the program for as long as Ctrl-Z keeps the shell program suspended."""
    time.sleep(_POLL_SECONDS)
    while is_suspended(os.getppid()):
        time.sleep(_POLL_SECONDS)


class _Job:
    def __init__(self, exchange: Exchange) -> None:
        self._exchange = exchange
        self._job = exchange.job()
        self._order = Order(*self._job["order"])
        # It goes in as data, so that no text of the user's is parsed as a gdb command.
        options = dict(self._order.options)
        if "kernel" in options:
            options["kernel"] = grammar.quote(options["kernel"])
        self._line = Line(self._order.texture, self._order.file, options)
        self._watch: texwatch.Watch | None = None
        self._runner = running.Runner()

    def run(self) -> Outcome:
        problem = ""
        try:
            with one_line_errors():
                if self._order.pid:
                    self._visit(self._order.pid)
                elif self._order.cores:
                    self._examine(*self._order.cores)
                else:
                    self._launch()
                self._check_watch()
        except Error as error:
            problem = str(error)
        launched = not self._order.pid and not self._order.cores
        return Outcome(0, True, *(self._runner.ending() if launched else (0, 0)), problem)

    def _open_program(self) -> None:
        executable = self._job["inheritance"]["executable"]
        # Only these need a backslash in the arguments of gdb's `file`.
        escaped = "".join(
            "\\" * (each in "\\\"' \t") + each for each in os.path.abspath(executable)
        )
        gdb.execute(f"file {escaped}")

    def _examine(self, *files: str) -> None:
        if len(files) > 1 and not cuda_gdb.present():
            raise Error("only cuda-gdb opens a GPU's core file; leave out --debugger")
        self._open_program()
        # `target core` splits its arguments at spaces, and no quoting is common to all versions.
        links = [self._exchange.folder / f"core{index}" for index in range(len(files))]
        for link, file in zip(links, files):
            link.symlink_to(os.path.abspath(file))
        try:
            gdb.execute(f"target core {' '.join(map(str, links))}")
        except gdb.error as error:
            raise Error(f"cannot open {' with '.join(files)}: {error}") from None
        texdump.run(self._line)

    def _launch(self) -> None:
        self._open_program()
        gdb.execute(f"set exec-wrapper {self._job['wrapper']}")
        self._watch = texwatch.Watch(self._line, interactive=False)
        leak_checks = LeakChecks()
        gdb.execute("starti")
        self._announce()
        self._runner.stop_for_suspension()
        self._runner.signal = ""
        while self._runner.has_program and not leak_checks.is_due:
            if self._runner.signal in running.SUSPENDING:
                _pause_with_the_job()
            self._runner.resume()
        if leak_checks.is_due:
            self._runner.let_go()
            if not leak_checks.is_exiting:
                raise Error("the watch ended early, since the program called LeakSanitizer")

    def _visit(self, pid: int) -> None:
        running.attach(pid)
        try:
            self._announce()
            if not (self._line.has("break") or self._line.has("kernel")):
                texdump.run(self._line)
                return
            watch = self._watch = texwatch.Watch(self._line, interactive=False)
            watch.halts_when_over = True
            self._runner.signal = ""
            leak_checks, leave = LeakChecks(), self._exchange.leave
            while self._runner.has_program and not (
                watch.finished or leak_checks.is_due or leave.exists()
            ):
                self._runner.resume()
        except KeyboardInterrupt:
            raise Error("interrupted") from None
        finally:
            self._exchange.leaving.touch()
            if running.alive():
                if cuda_gdb.present():
                    output.say_notes([_DETACH_RISK])
                gdb.execute("detach")

    def _announce(self) -> None:
        self._exchange.save_outcome(Outcome(gdb.selected_inferior().pid))

    def _check_watch(self) -> None:
        watch = self._watch
        if watch is None:
            return
        options = self._order.options
        held = f" with {options['if']}" if "if" in options else ""
        if watch.abandoned:
            raise Error(f"the watch gave up: {watch.abandoned}")
        if watch.failures:
            raise Error(f"{watch.failures} of {watch.failures + watch.dumps} dumps failed")
        if not watch.dumps and isinstance(watch.breakpoint, Launches):
            raise Error(f"nothing was dumped: {watch.breakpoint.absence()}")
        if not watch.dumps:
            raise Error(
                f"nothing was dumped: the program never reached {options['break']}{held}; check "
                "the spelling and build with -g, or for a kernel use --kernel NAME --args, which "
                "needs no debug information"
            )


def main() -> None:
    exchange = Exchange(os.environ[VARIABLE])
    exchange.save_outcome(Outcome())
    # texdump's own lines go to the user's standard error; the debugger's stay in its log.
    errors = exchange.job()["inheritance"]["streams"][2]
    order = Order(*exchange.job()["order"])
    for setting in _SETTINGS:
        gdb.execute(setting, to_string=True)
    with open(errors or os.devnull, "w", buffering=1, encoding="utf-8") as report:
        sys.stdout = sys.stderr = report
        try:
            if order.pid and order.suppressed is not None:
                exchange.save_outcome(checking.Visit(exchange, order.pid, order.suppressed).run())
            else:
                exchange.save_outcome(_Job(exchange).run())
        finally:
            sys.stdout = sys.stderr = sys.__stderr__
