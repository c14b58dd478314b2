"""Runs a dump in a hidden debugger, and stands in for the program until that ends.

To the user's shell, this process should behave as the program would: it passes signals on, and
reports the program's exit status. The debugger's own output goes to a log. `supervisor` starts and
ends the debuggers of `texdump check` with the same functions.
"""

from __future__ import annotations

import contextlib
import ctypes
import errno
import os
import re
import resource
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from typing import Any, Callable, Sequence

from .. import recording
from ..errors import Error
from ..language.filenames import Pattern
from ..native import cores
from . import debuggers, inheritance
from .command_line import Order
from .exchange import VARIABLE, Exchange, Outcome
from .signals import FORWARDED, SignalRelay

#: From <linux/prctl.h>.
_PR_SET_PDEATHSIG = 1
#: Linux lets a script's interpreter be a script itself up to four times (see execve(2)).
_MOST_NESTED_SCRIPTS = 4
#: Linux reads this much of a file to find its #! line (BINPRM_BUF_SIZE).
_FIRST_LINE_BYTES = 256
#: POSIX shells exit with these for a command that they cannot find, or cannot execute.
_STATUS_NOT_FOUND = 127
_STATUS_NOT_EXECUTABLE = 126
_STDERR = 2
_FOLLOW_SECONDS = 0.05

#: This does a piece of work beside the debugger, and returns whether there was any to do.
Follower = Callable[[Exchange], bool]


class NotRunnable(Error):
    def __init__(self, name: str, reason: int) -> None:
        hint = ""
        if reason == errno.ENOENT and os.path.isfile(name):
            hint = f"; write ./{name} for the one in this folder"
        elif reason == errno.ENOENT and re.match(r"\w+=", name):
            hint = f"; put {name} before texdump"
        super().__init__(f"cannot run {name}: {os.strerror(reason)}{hint}")
        #: The status that a shell would exit with.
        self.status = _STATUS_NOT_FOUND if reason == errno.ENOENT else _STATUS_NOT_EXECUTABLE


def executable_of(program: Sequence[str]) -> tuple[str, list[str]]:
    """Returns the binary that Linux would run for this command, and its arguments.

    A debugger cannot load a script, so this follows #! lines to the interpreter.
    """
    path, arguments = shutil.which(program[0]), list(program)
    for _ in range(_MOST_NESTED_SCRIPTS + 1):
        if not path:
            there = os.sep in arguments[0] and os.path.exists(arguments[0])
            raise NotRunnable(arguments[0], errno.EACCES if there else errno.ENOENT)
        with open(path, "rb") as file:
            first = file.readline(_FIRST_LINE_BYTES)
        if first.startswith(b"\x7fELF"):
            return path, arguments
        interpreter = os.fsdecode(first[2:]).strip().split(None, 1) if first[:2] == b"#!" else []
        arguments = [*(interpreter or ["/bin/sh"]), path, *arguments[1:]]
        path = shutil.which(arguments[0])
    raise NotRunnable(program[0], errno.ELOOP)


def print_stderr(line: str) -> None:
    """Prints on standard error, unless that is closed or nobody reads it any more."""
    with contextlib.suppress(OSError):
        if sys.stderr:  # Without it, print would fall back on the program's standard output.
            print(line, file=sys.stderr, flush=True)


def _leave_shell_job() -> None:
    """Prepares the debugger's process, between fork and exec.

    The debugger gets its own process group, which keeps the terminal's signals from it, and is
    ended if the shell program is killed. It may not write a core file, which would replace the
    program's.
    """
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
    os.setpgid(0, 0)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)


def start(path: str, loader: str, exchange: Exchange, verbose: bool) -> subprocess.Popen[bytes]:
    """Starts the debugger at `path` on the job that has been saved in `exchange`."""
    # cuda-gdb attaches reliably only from a script, and quits if its input ends meanwhile.
    script = exchange.folder / "start.gdb"
    script.write_text("python from texdump.debugger.shell import inside; inside.main()\n")
    with exchange.log.open("wb") as log:
        return subprocess.Popen(
            [path, "-nx", "-batch", "-ix", loader, "-x", script],
            stdin=subprocess.PIPE,
            stdout=_STDERR if verbose else log,
            stderr=subprocess.STDOUT,
            env={**os.environ, "SHELL": "/bin/sh", VARIABLE: str(exchange.folder)},
            close_fds=False,
            preexec_fn=_leave_shell_job,
        )


def ask_to_detach(debugger: subprocess.Popen[bytes], exchange: Exchange) -> None:
    """Interrupts the debugger until it has begun to detach, or has ended.

    gdb drops an interrupt that arrives during a Python callback, so one may not be enough.
    """
    exchange.leave.touch()
    while debugger.poll() is None and not exchange.leaving.exists():
        debugger.send_signal(signal.SIGINT)
        with contextlib.suppress(subprocess.TimeoutExpired):
            debugger.wait(1)


def _wait(
    debugger: subprocess.Popen[bytes],
    exchange: Exchange,
    relay: SignalRelay,
    attached: bool,
    follow: Follower | None,
) -> None:
    """Waits for the debugger to end, and handles the signals that arrive meanwhile.

    A signal is passed on to a program that texdump has started. If texdump has attached to the
    process, the signal makes the debugger detach instead. If there is no program yet, it ends the
    debugger.
    """

    def pid() -> int:
        return (exchange.outcome() or Outcome()).pid

    def pause() -> float | None:
        return None if not follow else 0 if follow(exchange) else _FOLLOW_SECONDS

    for number, is_undelivered in relay.until_exit(
        debugger, lambda: 0 if attached else pid(), pause
    ):
        if not is_undelivered or signal.getsignal(number) == signal.SIG_IGN:
            continue
        if attached and pid():
            ask_to_detach(debugger, exchange)
        else:
            debugger.terminate()
            debugger.wait()
            exchange.save_outcome(Outcome(finished=True, signal=number))
    while follow and follow(exchange):
        pass


def _exit_detail(debugger: subprocess.Popen[bytes], exchange: Exchange) -> str:
    """Returns the signal that ended the debugger, or its last line of output, in brackets."""
    if debugger.returncode < 0:
        return f" ({signal.strsignal(-debugger.returncode)})"
    lines = exchange.log.read_text(errors="replace").strip().splitlines()
    return f" ({lines[-1].strip()})" if lines else ""


def outcome_of(debugger: subprocess.Popen[bytes], exchange: Exchange) -> Outcome:
    """Returns the outcome of a debugger that has ended, with a problem if it ended early."""
    outcome = exchange.outcome() or Outcome()
    if not outcome.finished:
        return outcome._replace(
            problem=f"the debugger ended early{_exit_detail(debugger, exchange)}"
        )
    if debugger.returncode and not outcome.signal:
        print_stderr(f"note: the debugger failed after its work{_exit_detail(debugger, exchange)}")
    return outcome


def _supervise(
    order: Order, loader: str, exchange: Exchange, relay: SignalRelay, follow: Follower | None
) -> Outcome:
    """Tries each debugger in turn, until one loads the plugin, and returns its outcome."""
    attaching = bool(order.pid)
    wanted = order.debugger or ("cuda-gdb" if len(order.cores) > 1 else None)
    for path in debuggers.candidates(wanted, order.options.get("break"), attaching):
        with start(path, loader, exchange, order.verbose) as debugger:
            _wait(debugger, exchange, relay, attaching, follow)
        outcome, detail = exchange.outcome(), _exit_detail(debugger, exchange)
        if outcome and outcome.finished:
            return outcome_of(debugger, exchange)
        if outcome:
            raise Error(f"{path} ended early{detail}; --verbose shows its output")
    raise Error(f"{path} cannot load the plugin{detail}; run texdump doctor")


def run(order: Order, loader: str, follow: Follower | None = None) -> Outcome:
    order = order._replace(cores=cores.in_order(order.cores))
    executable, arguments = executable_of(order.program) if order.program else ("", [])
    inherited = inheritance.capture(executable, arguments)
    if order.program and not order.cores:
        order = order._replace(file=Pattern(order.file).for_each_rank(os.environb).text)
        if order.record:
            inherited["environment"] = recording.added(inherited["environment"])
    with contextlib.ExitStack() as undo:
        for copy in filter(None, inherited["streams"]):
            undo.callback(os.close, copy)
        relay = SignalRelay(FORWARDED)
        undo.callback(relay.unblock)
        exchange = Exchange(undo.enter_context(tempfile.TemporaryDirectory(prefix="texdump-")))
        exchange.save_job(_job(order, inherited, exchange))
        return _supervise(order, loader, exchange, relay, follow)


def _job(order: Order, inherited: dict[str, Any], exchange: Exchange) -> dict[str, Any]:
    """Returns what the debugger reads from the job file.

    The wrapper is the command through which gdb starts the program: see `inheritance`.
    """
    wrapper = [sys.executable, "-I", "-S", inheritance.__file__, str(exchange.job_file)]
    return {"order": order, "inheritance": inherited, "wrapper": shlex.join(wrapper)}
