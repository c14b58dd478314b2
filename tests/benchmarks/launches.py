"""What a --kernel watch adds to each launch that it dumps."""

import statistics
import subprocess
import time

import numpy as np
from measure import duration
from support import machine

FEW, MANY = 10, 110
ROWS = (
    ("advance", 1, "three 16x8 textures"),
    ("blur", 1, "six small arguments, 4 warps"),
    ("blur", 100_000, "six small arguments, 400,000 warps"),
)


def seconds(bench, name, kernel, count, blocks):
    with bench.debugger(name) as debugger:
        debugger.load("launches_o2", "quick", count, blocks).run("set texdump record on")
        debugger.run(f"texwatch --args {{i}}.npy --kernel {kernel}")
        start = time.perf_counter()
        lines = debugger.finish("run").splitlines()
        taken = time.perf_counter() - start
    last = np.load(bench.directory / f"0_{count - 1:04}.npy")
    assert last[0, 0] == 1000 + count - (kernel == "advance"), lines[-5:]
    return taken


def whole_runs(bench):
    program, out = (machine.program("launches_o2"), "quick"), bench.directory / "once_{i}.npy"

    def timed(*command):
        times = []
        for _ in range(bench.repeats + 1):
            start = time.perf_counter()
            subprocess.run(command, check=True, capture_output=True, env=bench.environment())
            times.append(time.perf_counter() - start)
        return statistics.median(times[1:])

    row, plain = "`texdump --kernel K --args --limit 1`, the whole run", timed(*program)
    bench.note(row, "No debugger", duration(plain))
    for name in bench.debuggers:
        options = ("--kernel", "blur", "--args", "--limit", "1", "--debugger", name, "--out", out)
        taken = timed(machine.BUILD / "texdump", *options, "--", *program)
        assert np.load(bench.directory / "once_0_0000.npy")[0, 0] == 1001
        bench.note(row, name, f"{duration(taken)} ({duration(taken - plain)} more)")


def run(bench):
    """The difference between a long run and a short one, so the program's own work counts too."""
    for kernel, blocks, what in ROWS:
        times = [
            seconds(bench, "gdb", kernel, MANY, blocks) - seconds(bench, "gdb", kernel, FEW, blocks)
            for _ in range(bench.repeats)
        ]
        each = statistics.median(times) / (MANY - FEW)
        bench.note(f"`--kernel --args`, a launch: {what}", "gdb", duration(each))
    whole_runs(bench)
