"""Dumps at thousands of stops of busy programs, and prints the score for each kind of stop."""

import argparse
import collections
import concurrent.futures
import os
import sys
import tempfile
from pathlib import Path

from support import machine
from support.debugger import Debugger
from support.soak import KINDS, Soak

#: Stops for each number of threads.
PLAN = {
    "gdb": {"interrupt": 1500, "attach": 100, "host": 1500, "watch": 2000},
    "cuda-gdb": {"interrupt": 65, "attach": 1, "host": 65, "kernel": 65, "watch": 65},
}
PROGRAMS = {1: "workers_o2", 2: "crowd", 3: "workers_o2", 8: "workers_o2"}
MOST_REFUSED = 0.005


def one_run(name, kind, threads, stops):
    """Returns the stops made, the refusals, and what ended the run early if anything did."""
    with tempfile.TemporaryDirectory() as directory:
        debugger = Debugger(name, Path(directory))
        soak = Soak(debugger, "workers_o2" if kind == "kernel" else PROGRAMS[threads], threads)
        fault = None
        try:
            soak.run(kind, stops)
        except AssertionError as error:
            fault = f"{name}, {kind}, {threads} threads: {error}\n{debugger.transcript[-1500:]}"
        finally:
            debugger.close()
        return soak.stops, soak.refusals, fault


def soak_with(name, kinds, scale):
    """Prints a row for each kind, and returns whether all was well."""
    well = True
    # Several cuda-gdbs on one GPU stall each other.
    with concurrent.futures.ProcessPoolExecutor(
        os.cpu_count() // 2 if name == "gdb" else 1
    ) as pool:
        runs = {
            kind: [
                pool.submit(one_run, name, kind, n, max(int(stops * scale), 1)) for n in PROGRAMS
            ]
            for kind, stops in PLAN[name].items()
            if kind in kinds
        }
        for kind, futures in runs.items():
            stops, refusals, faults = zip(*(future.result() for future in futures))
            refused, faults = sum(refusals, collections.Counter()), list(filter(None, faults))
            count = sum(refused.values())
            print(f"| {name} | {kind} | {sum(stops):,} | {count} | {len(faults)} |", flush=True)
            for line in (*(f"{n} refused: {reason}" for reason, n in refused.items()), *faults):
                print(line, file=sys.stderr, flush=True)
            well &= not faults and count <= MOST_REFUSED * sum(stops)
    return well


def main():
    parser = argparse.ArgumentParser(prog="./run soak", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of stops")
    arguments = parser.parse_args()
    if not machine.has_gpu():
        sys.exit("the soak needs a GPU")
    print("| Debugger | Stop | Stops | Refused | Wrong, hung or harmed |\n|---|---|---|---|---|")
    results = [soak_with(name, arguments.only, arguments.scale) for name in machine.DEBUGGERS]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
