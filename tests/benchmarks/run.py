"""Times texdump beside hand-written code, checks every output, and prints a table."""

import argparse
import sys
import tempfile
from pathlib import Path

import latency
import pictures
import volumes
from measure import Bench
from support import machine

GROUPS = {"pictures": pictures, "latency": latency, "volumes": volumes}


def main():
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--repeats", type=int, default=3, help="runs of what takes seconds")
    arguments = parser.parse_args()
    if not machine.has_gpu():
        sys.exit("the benchmarks need a GPU, and the volumes one with 56 GiB")
    with tempfile.TemporaryDirectory() as directory:
        bench = Bench(Path(directory), machine.DEBUGGERS, arguments.repeats)
        for group in arguments.only:
            GROUPS[group].run(bench)
    print(f"\n{bench.table()}")


if __name__ == "__main__":
    main()
