"""The entry point of the debugger that the shell program starts.

`main` reads the job from the exchange folder, runs the dump or the check that it asks for, and
saves the outcome there.
"""

from __future__ import annotations

import os
import sys
from typing import Sequence

import gdb

from ...errors import Error
from ...native import lib
from ...shell.command_line import Order
from ...shell.exchange import VARIABLE, Exchange, Outcome
from ..failures import one_line_errors
from . import running

_STDIN = 0
_PID_DIGITS = 10
_SETTINGS = (
    "set breakpoint pending on",
    "set disable-randomization off",
    "set print thread-events off",
    "handle all nostop noprint pass",
    "maintenance set internal-error corefile no",
    "maintenance set internal-warning corefile no",
)


def _check(exchange: Exchange, suppressed: Sequence[str], observes: bool) -> Outcome:
    from .checking import CheckedProcess

    lib.td_release()  # This loads the plugin, while the program is still on its way to CUDA.
    pid = os.read(_STDIN, _PID_DIGITS)
    if not pid:
        return Outcome(finished=True)
    return CheckedProcess(exchange, int(pid), suppressed, observes).run()


def _dump(exchange: Exchange) -> Outcome:
    from . import from_cores, from_process, from_program
    from .job import Job

    job = Job(exchange)
    # Only a program that was started here has an ending to report.
    runner, problem = None, ""
    try:
        with one_line_errors():
            if job.order.pid:
                from_process.dump(job, job.order.pid)
            elif job.order.cores:
                from_cores.dump(job)
            else:
                runner = running.Runner()
                from_program.dump(job, runner)
    except Error as error:
        problem = str(error)
    status, signal = runner.ending() if runner else (0, 0)
    return Outcome(finished=True, status=status, signal=signal, problem=problem)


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
            if order.suppressed is not None:
                outcome = _check(exchange, order.suppressed, order.observes)
            else:
                outcome = _dump(exchange)
            exchange.save_outcome(outcome)
        finally:
            sys.stdout = sys.stderr = sys.__stderr__
