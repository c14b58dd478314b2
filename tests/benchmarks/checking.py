"""What recording and `texdump check` cost, beside compute-sanitizer."""

import os
import statistics
import subprocess
import time

from measure import duration
from support import machine

RECORDED = ["env", f"LD_PRELOAD={machine.PRELOAD}"]
WAYS = {
    "plain": [],
    "recorded": RECORDED,
    "`texdump check`": [
        machine.BUILD / "texdump",
        "check",
        "--suppress=leaked",
        "--error-exitcode=1",
        "--",
    ],
    "compute-sanitizer": ["compute-sanitizer"],
}


def _timed(command):
    start = time.perf_counter()
    output = subprocess.check_output(command, text=True)
    each = next(line for line in output.splitlines() if not line.startswith("="))
    return time.perf_counter() - start, float(each)


def run(bench):
    for work, count in (("launches", 100_000), ("frames", 2000)):
        for way, before in WAYS.items():
            command = [*before, machine.program("pipeline_o2"), work, str(count)]
            whole, each = map(
                statistics.median, zip(*(_timed(command) for _ in range(bench.repeats)))
            )
            bench.note(
                f"{count:,} {work}, {way}", "No debugger", f"{duration(whole)}; {each:.3g} µs each"
            )


def run_memory(bench):
    """On the stand-in, whose calls are quick enough."""
    variables = {**os.environ, **machine.driver_environment(standin=True)}
    command = [machine.program("churn_o2")]
    plain, recorded = (
        map(int, subprocess.check_output([*before, *command], env=variables).split())
        for before in ([], RECORDED)
    )
    for calls, without, with_ in zip(("1", "10"), plain, recorded):
        bench.note(
            f"Memory added by recording {calls} million calls",
            "No debugger",
            f"{(with_ - without) / 1024:.1f} MiB",
        )
