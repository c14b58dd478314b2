"""What recording and `texdump check` cost, beside compute-sanitizer."""

import os
import statistics
import subprocess
import sys
import time

from measure import MIB, duration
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
    "`texdump check --no-observe`": [machine.BUILD / "texdump", "check", "--no-observe", "--"],
    "compute-sanitizer": ["compute-sanitizer"],
}
#: Each kind of work is done this often. The last is a short program.
WORK = (("launches", 100_000), ("frames", 2000), ("fetches", 4000), ("launches", 10))
LONG_RUNS = (100_000, 1_000_000)
#: `check` may take this many times the plain run, and this many seconds more.
MOST_FACTOR, MOST_SECONDS = 1.2, 1.0


def _timed(command, environment):
    """Gives the whole run's seconds, and the microseconds that the program prints."""
    start = time.perf_counter()
    output = subprocess.check_output(command, text=True, env=environment)
    each = next(line for line in output.splitlines() if not line.startswith("="))
    return time.perf_counter() - start, float(each)


def _peak_bytes(command, environment):
    """Gives the peak resident memory of the program alone, without the debugger's."""
    report = "import resource as r; print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    script = f"import subprocess, sys; subprocess.run(sys.argv[1:], check=True); {report}"
    words = [*WAYS["`texdump check`"], sys.executable, "-c", script, *command]
    return int(subprocess.check_output(words, env=environment).split()[-1]) << 10


def run(bench):
    environment, program = bench.environment(), machine.program("pipeline_o2")
    # This fills Python's cache of bytecode, and the driver's of compiled twins.
    for work in ("launches", "fetches"):
        _timed([*WAYS["`texdump check`"], program, work, "10"], environment)
    for work, count in WORK:
        seconds = {}
        for way, before in WAYS.items():
            command = [*before, program, work, str(count)]
            runs = [_timed(command, environment) for _ in range(bench.repeats)]
            seconds[way], each = map(statistics.median, zip(*runs))
            figure = f"{duration(seconds[way])}; {each:.3g} µs each"
            bench.note(f"{count:,} {work}, {way}", "No debugger", figure)
        most = MOST_FACTOR * seconds["plain"] + MOST_SECONDS
        verdict = "met" if seconds["`texdump check`"] <= most else "MISSED"
        bench.note(
            f"{count:,} {work}, the aim for `check`", "No debugger", f"{duration(most)}: {verdict}"
        )
    for count in LONG_RUNS:
        peak = _peak_bytes([program, "launches", str(count)], environment)
        bench.note(
            f"Peak memory under `check`, {count:,} launches", "No debugger", f"{peak / MIB:.1f} MiB"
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
