"""Runs a debugger out of sight, and stands in for the program until it ends."""

from __future__ import annotations

import contextlib
import ctypes
import errno
import os
import resource
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from typing import Any, Sequence

from .. import recording
from ..errors import Error
from ..language.filenames import Pattern
from ..native import cores
from . import debuggers, inheritance
from .command_line import Order
from .exchange import VARIABLE, Exchange, Outcome
from .signals import FORWARDED, Relay

_PR_SET_PDEATHSIG = 1
_SCRIPT_DEPTH = 4


class NotRunnable(Error):
    def __init__(self, name: str, reason: int) -> None:
        super().__init__(f"cannot run {name}: {os.strerror(reason)}")
        #: What a shell exits with.
        self.status = 127 if reason == errno.ENOENT else 126


def executable_of(program: Sequence[str]) -> tuple[str, list[str]]:
    """The binary that the kernel would run, and its arguments: a debugger cannot load a script."""
    path, arguments = shutil.which(program[0]), list(program)
    for _ in range(_SCRIPT_DEPTH + 1):
        if not path:
            there = os.sep in arguments[0] and os.path.exists(arguments[0])
            raise NotRunnable(arguments[0], errno.EACCES if there else errno.ENOENT)
        with open(path, "rb") as file:
            first = file.readline(256)
        if first.startswith(b"\x7fELF"):
            return path, arguments
        interpreter = os.fsdecode(first[2:]).strip().split(None, 1) if first[:2] == b"#!" else []
        arguments = [*(interpreter or ["/bin/sh"]), path, *arguments[1:]]
        path = shutil.which(arguments[0])
    raise NotRunnable(program[0], errno.ELOOP)


def tell(line: str) -> None:
    """Prints on standard error, unless that is closed or nobody reads it any more."""
    with contextlib.suppress(OSError):
        if sys.stderr:  # else print would fall back on the program's standard output
            print(line, file=sys.stderr, flush=True)


def _detach_from_job() -> None:
    """Keeps the terminal's signals from the debugger, and ends it if this process is killed.

    Nor may it write a core file, which would replace the program's.
    """
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
    os.setpgid(0, 0)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)


def start(path: str, loader: str, exchange: Exchange, verbose: bool) -> subprocess.Popen[bytes]:
    # cuda-gdb attaches reliably only from a script, and quits if its input ends meanwhile.
    script = exchange.folder / "start.gdb"
    script.write_text("python from texdump.debugger.shell import inside; inside.main()\n")
    with exchange.log.open("wb") as log:
        return subprocess.Popen(
            [path, "-nx", "-batch", "-ix", loader, "-x", script],
            stdin=subprocess.PIPE,
            stdout=2 if verbose else log,
            stderr=subprocess.STDOUT,
            env={**os.environ, "SHELL": "/bin/sh", VARIABLE: str(exchange.folder)},
            close_fds=False,
            preexec_fn=_detach_from_job,
        )


def dismiss(debugger: subprocess.Popen[bytes], exchange: Exchange) -> None:
    """Has it detach. gdb drops an interrupt that falls in a Python callback, so they repeat."""
    exchange.leave.touch()
    while debugger.poll() is None and not exchange.leaving.exists():
        debugger.send_signal(signal.SIGINT)
        with contextlib.suppress(subprocess.TimeoutExpired):
            debugger.wait(1)


def _wait(
    debugger: subprocess.Popen[bytes], exchange: Exchange, relay: Relay, attached: bool
) -> None:
    """Meanwhile a signal goes to a program that we started, or detaches from one that we found."""

    def pid() -> int:
        return (exchange.outcome() or Outcome()).pid

    for number, is_undelivered in relay.until_exit(debugger, lambda: 0 if attached else pid()):
        if not is_undelivered or signal.getsignal(number) == signal.SIG_IGN:
            continue
        if attached and pid():
            dismiss(debugger, exchange)
        else:
            debugger.terminate()
            debugger.wait()
            exchange.save_outcome(Outcome(finished=True, signal=number))


def _last_words(debugger: subprocess.Popen[bytes], exchange: Exchange) -> str:
    if debugger.returncode < 0:
        return f" ({signal.strsignal(-debugger.returncode)})"
    lines = exchange.log.read_text(errors="replace").strip().splitlines()
    return f" ({lines[-1].strip()})" if lines else ""


def outcome_of(debugger: subprocess.Popen[bytes], exchange: Exchange) -> Outcome:
    """Of a debugger that has ended."""
    outcome = exchange.outcome() or Outcome()
    if not outcome.finished:
        return outcome._replace(
            problem=f"the debugger ended early{_last_words(debugger, exchange)}"
        )
    if debugger.returncode and not outcome.signal:
        tell(f"note: the debugger failed after its work{_last_words(debugger, exchange)}")
    return outcome


def _supervise(order: Order, loader: str, exchange: Exchange, relay: Relay) -> Outcome:
    attaching = bool(order.pid)
    wanted = order.debugger or ("cuda-gdb" if len(order.cores) > 1 else None)
    for path in debuggers.candidates(wanted, order.options.get("break"), attaching):
        with start(path, loader, exchange, order.verbose) as debugger:
            _wait(debugger, exchange, relay, attaching)
        outcome, words = exchange.outcome(), _last_words(debugger, exchange)
        if outcome and outcome.finished:
            return outcome_of(debugger, exchange)
        if outcome:
            raise Error(f"{path} ended early{words}; --verbose shows its output")
    raise Error(f"{path} cannot load the plugin{words}; run texdump doctor")


def run(order: Order, loader: str) -> Outcome:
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
        relay = Relay(FORWARDED)
        undo.callback(relay.unblock)
        exchange = Exchange(undo.enter_context(tempfile.TemporaryDirectory(prefix="texdump-")))
        exchange.save_job(_job(order, inherited, exchange))
        return _supervise(order, loader, exchange, relay)


def _job(order: Order, inherited: dict[str, Any], exchange: Exchange) -> dict[str, Any]:
    wrapper = [sys.executable, "-I", "-S", inheritance.__file__, str(exchange.job_file)]
    return {"order": order, "inheritance": inherited, "wrapper": shlex.join(wrapper)}
