"""Starts a program and dumps at each hit until it ends, for `texdump --break` and `--kernel`."""

from __future__ import annotations

import os
import time

import gdb

from ...errors import Error
from ...shell.pausing import is_suspended
from ..commands.texwatch import Watch
from ..target.sanitizers import LeakChecks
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
    watch = Watch(job.line, interactive=False)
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
    job.require_dumps(watch)
