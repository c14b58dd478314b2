"""What a --kernel watch adds to each launch that it dumps."""

import re
import statistics
import subprocess
import time

import numpy as np
from measure import duration
from support import machine

FEW, MANY = 10, 110
NOT_KEPT = 2_000_000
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


def launches_not_kept(bench):
    """The time in the launching thread, on the stand-in, whose own launch costs next to nothing."""
    program = (machine.program("tally_o2"), str(NOT_KEPT // 2), "return")
    options = ("--args", "--limit", "1", "--debugger", "gdb", "--out", bench.directory / "a.npy")
    environment = {**bench.environment(), **machine.driver_environment(standin=True)}
    for column, start in (
        ("No debugger", ()),
        ("gdb", (machine.BUILD / "texdump", "--kernel", "even", *options, "--")),
    ):
        printed = subprocess.run(
            [*start, *program], check=True, capture_output=True, text=True, env=environment
        ).stdout
        nanoseconds = int(re.search(r"(\d+) ns a launch", printed)[1])
        bench.note("`--kernel`, a launch that is not kept", column, duration(nanoseconds / 1e9))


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
    launches_not_kept(bench)
