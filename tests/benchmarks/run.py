"""Times texdump beside hand-written code, checks every output, and prints a table."""

import argparse
import sys
import tempfile
from pathlib import Path

import accuracy
import checking
import findings
import latency
import launches
import learning
import pictures
import trace_page
import traces
import twins
import uploads
import volumes
from measure import Bench
from support import machine
from texdump import locations

GROUPS = {
    "pictures": pictures.run,
    "latency": latency.run,
    "learning": learning.run,
    "launches": launches.run,
    "trace": traces.run,
    "page": trace_page.run,
    "twins": twins.run,
    "volumes": volumes.run,
    "check": checking.run,
    "journal": checking.run_memory,
    "findings": findings.run,
    "accuracy": accuracy.run,
    "uploads": uploads.run,
}
NEED_NO_GPU = {"journal", "findings", "accuracy", "uploads", "trace", "page"}


def main():
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--repeats", type=int, default=3, help="runs of what takes seconds")
    arguments = parser.parse_args()
    if not machine.has_gpu() and not NEED_NO_GPU.issuperset(arguments.only):
        sys.exit(
            f"all but {', '.join(sorted(NEED_NO_GPU))} need a GPU, and volumes one with 56 GiB"
        )
    locations.native_dir = str(machine.BUILD / "lib")
    with tempfile.TemporaryDirectory() as directory:
        bench = Bench(Path(directory), machine.DEBUGGERS, arguments.repeats)
        for group in arguments.only:
            GROUPS[group](bench)
    print(f"\n{bench.table()}")


if __name__ == "__main__":
    main()
