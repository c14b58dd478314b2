"""Attaches to a running process, dumps from it and leaves it running, for `texdump --pid`."""

from __future__ import annotations

import gdb

from ...errors import Error
from ...text import output
from ..commands import texdump, texwatch
from ..target import cuda_gdb
from ..target.sanitizers import LeakChecks
from . import running
from .job import Job

_DETACH_RISK = (
    "cuda-gdb's detach can crash a process whose threads are launching kernels; "
    "--debugger gdb is enough, unless the stop is inside a kernel"
)


def _watch(job: Job, runner: running.Runner) -> texwatch.Watch:
    """Dumps at each hit, until the limit, the process's end, or the user's Ctrl-C."""
    watch = texwatch.begin(job.line, interactive=False)
    watch.should_stop_when_over = True
    runner.signal = ""
    leak_checks, leave = LeakChecks(), job.exchange.leave
    while runner.has_program and not (watch.finished or leak_checks.is_due or leave.exists()):
        runner.resume()
    return watch


def dump(job: Job, pid: int) -> None:
    runner = running.Runner()
    running.attach(pid)
    try:
        job.announce_process()
        if job.line.has("break") or job.line.has("kernel"):
            job.require_dumps(_watch(job, runner))
        else:
            texdump.run(job.line)
    except KeyboardInterrupt:
        raise Error("interrupted") from None
    finally:
        job.exchange.leaving.touch()
        if running.alive():
            if cuda_gdb.present():
                output.say_notes([_DETACH_RISK])
            gdb.execute("detach")
