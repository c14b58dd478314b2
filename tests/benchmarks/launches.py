"""What a --kernel watch adds to each launch that it dumps."""

import statistics
import time

import numpy as np

FEW, MANY = 10, 110
ROWS = (
    ("advance", 1, "one 16x8 surface"),
    ("blur", 1, "five small arguments, 4 warps"),
    ("blur", 100_000, "five small arguments, 400,000 warps"),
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


def run(bench):
    """The difference between a long run and a short one, so the program's own work counts too."""
    for kernel, blocks, what in ROWS:
        times = [
            seconds(bench, "gdb", kernel, MANY, blocks) - seconds(bench, "gdb", kernel, FEW, blocks)
            for _ in range(bench.repeats)
        ]
        each = statistics.median(times) / (MANY - FEW)
        bench.note(f"`--kernel --args`, a launch: {what}", "gdb", f"{each * 1000:.3g} ms")
