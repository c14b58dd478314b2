"""Starts the program or attaches to it, dumps, and reports the outcome."""

from __future__ import annotations

import contextlib
import os
import re
import signal
import sys
import time

import gdb

from ...errors import Error
from ...language import grammar
from ...language.line import Line
from ...native import lib
from ...shell.command_line import Order
from ...shell.debuggers import ATTACH_ADVICE
from ...shell.exchange import VARIABLE, Exchange, Outcome
from ...shell.inheritance import SI_KERNEL
from ...text import history, output
from ..commands import texdump, texwatch
from ..failures import one_line_errors
from ..history import runtime_calls
from ..history.checker import Checker
from ..target import cuda_gdb
from ..target.proc import rank
from ..watch.launches import Launches
from . import teardown

_NUDGE_SECONDS = 0.002
#: The second follows a fatal signal that cuda-gdb delivers while it steps past a breakpoint.
_DYING = "No such process|without a live selected thread"
_DETACH_RISK = (
    "cuda-gdb's detach can crash a process whose threads are launching kernels; "
    "--debugger gdb is enough, unless the stop is inside a kernel"
)
_SETTINGS = (
    "set breakpoint pending on",
    "set disable-randomization off",
    "set print thread-events off",
    "handle all nostop noprint pass",
)


def _alive() -> bool:
    return bool(gdb.selected_inferior().pid)


def _attach(pid: int) -> None:
    if not os.path.exists(f"/proc/{pid}"):
        raise Error(f"there is no process {pid}; check the id with ps")
    waiting = cuda_gdb.present()

    def nudge() -> None:
        """If the driver does not answer, cuda-gdb 13.2 then waits for any event at all."""
        if waiting:
            time.sleep(_NUDGE_SECONDS)
            gdb.post_event(nudge)

    nudge()
    try:
        gdb.execute(f"attach {pid}")
    except gdb.error as error:
        reason = str(error).splitlines()[-1]
        raise Error(f"cannot attach to process {pid}: {reason} {ATTACH_ADVICE}") from None
    finally:
        waiting = False


def _is_programs_trap() -> bool:
    """gdb reports a SIGTRAP that the program raised like a stop of its own making."""
    if cuda_gdb.on_device():
        return False
    try:
        info = gdb.parse_and_eval("$_siginfo")
        code, sender = int(info["si_code"]), int(info["_sifields"]["_kill"]["si_pid"])
        sent = code <= 0 and sender == gdb.selected_inferior().pid
        return int(info["si_signo"]) == signal.SIGTRAP and (sent or code == SI_KERNEL)
    except gdb.error:
        return False


def _ending_seen() -> tuple[int, int]:
    """The exit status and the fatal signal."""
    status, fatal = (gdb.convenience_variable(name) for name in ("_exitcode", "_exitsignal"))
    return (0 if status is None else int(status), 0 if fatal is None else int(fatal))


def _ending_under_way(pid: int) -> tuple[int, int]:
    """The same, for when gdb trips over one thread of a dying program and never sees its end."""
    with open(f"/proc/{pid}/stat", "rb") as file:
        status = int(file.read().split()[-1])
    return os.WEXITSTATUS(status), os.WTERMSIG(status)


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
        self._signal = ""
        self._watch: texwatch.Watch | None = None
        self._checker: Checker | None = None
        self._rank = 0
        self._ending: tuple[int, int] | None = None
        gdb.events.stop.connect(self._on_stop)

    def _on_stop(self, event: gdb.StopEvent) -> None:
        """The end of one of texdump's own calls, timed out or not, is nothing to pass on."""
        own_call = lib.td_watchdog_state()
        if isinstance(event, gdb.SignalEvent):
            if own_call != lib.TD_WATCHDOG_EXPIRED:
                self._signal = event.stop_signal
        elif not (own_call or isinstance(event, gdb.BreakpointEvent)) and _is_programs_trap():
            self._signal = "SIGTRAP"

    def run(self) -> Outcome:
        problem = ""
        try:
            with one_line_errors():
                for setting in _SETTINGS:
                    gdb.execute(setting, to_string=True)
                teardown.watch()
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
        status, fatal = (0, 0) if not launched else self._ending or _ending_seen()
        found = self._checker.findings if self._checker else []
        for line in history.repeats(found):
            output.say(line)
        problem = "; ".join(
            filter(None, [problem, *(self._checker.problems[:3] if self._checker else ())])
        )
        return Outcome(0, True, status, fatal, problem, [each.data() for each in found], self._rank)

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
        gdb.execute("starti")
        self._announce()
        self._go_on()

    def _visit(self, pid: int) -> None:
        _attach(pid)
        try:
            if self._order.suppressed is not None:
                self._checker, self._rank = Checker(self._order.suppressed), rank(pid)
                runtime_calls.Watcher(self._checker)
            self._announce()
            if self._checker:
                self._go_on()
            elif self._line.has("break") or self._line.has("kernel"):
                self._watch = texwatch.Watch(self._line, interactive=False)
                self._watch.halts_when_over = True
                self._go_on()
            else:
                texdump.run(self._line)
        except KeyboardInterrupt:
            raise Error("interrupted") from None
        finally:
            self._exchange.leaving.touch()
            if _alive():
                if cuda_gdb.present():
                    output.say_notes([_DETACH_RISK])
                gdb.execute("detach")

    def _announce(self) -> None:
        self._exchange.save_outcome(Outcome(gdb.selected_inferior().pid))

    def _go_on(self) -> None:
        """Runs the program to its end, or until it is time to detach."""
        self._signal = ""
        while _alive() and not self._exchange.leave.exists():
            work = self._watch or self._checker
            if self._order.pid and work and work.finished:
                return
            caught, self._signal = self._signal, ""
            # gdb keeps these two for itself, but here they are the program's.
            command = f"signal {caught}" if caught in ("SIGINT", "SIGTRAP") else "continue"
            pid = gdb.selected_inferior().pid
            try:
                with contextlib.suppress(KeyboardInterrupt):
                    if caught == "SIGSEGV":
                        teardown.absorb_crash()
                    gdb.execute(command)
            except gdb.error as error:
                if not re.search(_DYING, str(error)):
                    raise
                self._ending = _ending_under_way(pid)
                return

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
    with open(errors or os.devnull, "w", buffering=1, encoding="utf-8") as report:
        sys.stdout = sys.stderr = report
        try:
            exchange.save_outcome(_Job(exchange).run())
        finally:
            sys.stdout = sys.stderr = sys.__stderr__
