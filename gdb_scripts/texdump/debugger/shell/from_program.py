"""Starts a program and dumps at each hit until it ends, for --break, --kernel and `trace`."""

from __future__ import annotations

import os
import time

import gdb

from ...errors import Error
from ...shell.pausing import is_suspended
from ...trace.channel import Sender, TraceJob
from ..commands import texwatch
from ..target.sanitizers import LeakChecks
from ..trace.watch import TraceWatch
from . import running
from .job import Job

_POLL_SECONDS = 0.05


def _wait_while_suspended() -> None:
    """Holds the program for as long as Ctrl-Z keeps the shell program suspended."""
    time.sleep(_POLL_SECONDS)
    while is_suspended(os.getppid()):
        time.sleep(_POLL_SECONDS)


def dump(job: Job, runner: running.Runner) -> None:
    job.open_program()
    gdb.execute(f"set exec-wrapper {job.wrapper}")
    if job.order.trace:
        with job.exchange.launches.open("w", encoding="utf-8") as file:
            trace = TraceWatch(job.line, TraceJob(*job.order.trace), Sender(file))
            try:
                _run(job, runner)
            finally:
                trace.end()
    else:
        watch = texwatch.begin(job.line, interactive=False)
        _run(job, runner)
        job.require_dumps(watch)


def _run(job: Job, runner: running.Runner) -> None:
    leak_checks = LeakChecks()
    gdb.execute("starti")
    job.announce_process()
    runner.stop_for_suspension()
    runner.signal = ""
    while runner.has_program and not leak_checks.is_due:
        if runner.signal in running.SUSPENDING:
            _wait_while_suspended()
        runner.resume()
    if leak_checks.is_due:
        runner.detach_and_wait()
        if not leak_checks.is_exiting:
            raise Error("the watch ended early, since the program called LeakSanitizer")
