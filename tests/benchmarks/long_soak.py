"""Dumps at thousands of stops of busy programs, and prints the score for each kind of stop."""

import argparse
import collections
import concurrent.futures
import contextlib
import os
import sys
import tempfile
import time
from pathlib import Path

from support import machine
from support.debugger import Debugger
from support.soak import KINDS, Soak

#: Stops for each number of threads.
PLAN = {
    "gdb": {"interrupt": 2500, "attach": 100, "host": 2500, "watch": 17200, "launch": 2700},
    "cuda-gdb": {"interrupt": 65, "attach": 1, "host": 65, "kernel": 65, "watch": 65, "launch": 20},
}
PROGRAMS = {1: "workers_o2", 2: "crowd", 3: "workers_o2", 8: "workers_o2"}
MOST_REFUSED = 0.005


def one_run(name, kind, threads, stops):
    """Returns the stops, the refusals, what ended the run early if anything did, and its time."""
    start, label = time.monotonic(), f"{name}, {kind}, {threads} threads"
    with tempfile.TemporaryDirectory() as directory:
        debugger = Debugger(name, Path(directory))
        soak = Soak(
            debugger, "workers_o2" if kind in ("kernel", "launch") else PROGRAMS[threads], threads
        )
        fault = None
        try:
            soak.run(kind, stops)
        except AssertionError as error:
            fault = f"{label}: {error}\n{debugger.transcript[-1500:]}"
        finally:
            debugger.close()
        taken = time.monotonic() - start
        print(fault or f"{label}: {soak.stops} stops in {taken:.0f} s", file=sys.stderr, flush=True)
        return soak.stops, soak.refusals, fault, taken


def submit(pool, name, kinds, scale):
    """The runs, by debugger and kind."""
    return {
        (name, kind): [
            pool.submit(one_run, name, kind, n, max(int(stops * scale), 1)) for n in PROGRAMS
        ]
        for kind, stops in PLAN[name].items()
        if kind in kinds
    }


def report(name, kind, runs):
    """Prints a row, and returns whether all was well."""
    stops, refusals, faults, seconds = zip(*(run.result() for run in runs))
    refused, faults = sum(refusals, collections.Counter()), list(filter(None, faults))
    count, longest = sum(refused.values()), f"{max(seconds):.0f} s"
    print(f"| {name} | {kind} | {sum(stops):,} | {count} | {len(faults)} | {longest} |", flush=True)
    for reason, n in refused.items():
        print(f"{n} refused: {reason}", file=sys.stderr, flush=True)
    return not faults and count <= MOST_REFUSED * sum(stops)


def main():
    parser = argparse.ArgumentParser(prog="./run soak", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of stops")
    arguments = parser.parse_args()
    if not machine.has_gpu():
        sys.exit("the soak needs a GPU")
    print("| Debugger | Stop | Stops | Refused | Wrong, hung or harmed | Longest run |")
    print("|---" * 6 + "|")
    runs = {}
    with contextlib.ExitStack() as pools:
        for name in machine.DEBUGGERS:
            # Several cuda-gdbs on one GPU stall each other.
            pool = concurrent.futures.ProcessPoolExecutor(os.cpu_count() if name == "gdb" else 1)
            runs.update(submit(pools.enter_context(pool), name, arguments.only, arguments.scale))
        results = [report(*key, each) for key, each in runs.items()]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
