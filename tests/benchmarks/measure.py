"""Clocks and memory gauges for the benchmarks."""

import contextlib
import os
import statistics
import subprocess
import threading

from support import machine
from support.debugger import Debugger
from support.process import resident_bytes

MIB = 1 << 20
_TIMED = """
def timed(command):
    import time
    start = time.perf_counter()
    gdb.execute(command, to_string=True)
    return time.perf_counter() - start
"""


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


class Bench:
    """Hands out debuggers, and collects a table of figures: a row a job, a column a debugger."""

    def __init__(self, directory, debuggers, repeats):
        self.directory, self.debuggers, self.repeats = directory, debuggers, repeats
        self.rows = {}

    def note(self, work, column, figure):
        print(f"{work}, {column}: {figure}", flush=True)
        self.rows.setdefault(work, {})[column] = figure

    def table(self):
        used = {column for row in self.rows.values() for column in row}
        columns = [each for each in ("By hand", "No debugger", *self.debuggers) if each in used]
        lines = [["Work", *columns], ["---"] * (len(columns) + 1)]
        lines += [[work, *(row.get(c, "") for c in columns)] for work, row in self.rows.items()]
        return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)

    def baseline(self, out, *arguments):
        """The median of each time that the hand-written program prints."""
        runs = []
        for _ in range(self.repeats):
            out.unlink(missing_ok=True)
            command = [machine.program("baseline_o2"), out, *map(str, arguments)]
            runs.append(map(float, subprocess.check_output(command).split()))
        return [statistics.median(times) for times in zip(*runs)]

    def environment(self):
        """With caches of its own for kernels and for Python's bytecode."""
        caches = dict.fromkeys(("XDG_CACHE_HOME", "PYTHONPYCACHEPREFIX"), str(self.directory))
        return {**os.environ, **caches, "PYTHONDONTWRITEBYTECODE": ""}

    @contextlib.contextmanager
    def debugger(self, name, **options):
        debugger = Stopwatch(name, self.directory, **options)
        try:
            debugger.launch(env=self.environment())
            debugger.python(_TIMED)
            yield debugger
        finally:
            debugger.close()


class Stopwatch(Debugger):
    def time(self, command, repeats=1, out=None):
        """The median wait for a command, as the debugger's own clock has it. Each `out` is new."""
        times = []
        for _ in range(repeats):
            if out:
                out.unlink(missing_ok=True)
            times.append(self.eval(f"timed({command!r})"))
        return statistics.median(times)

    @contextlib.contextmanager
    def peak_growth(self):
        """Fills a dict with how far the program's and the debugger's resident memory rose."""
        pids = {
            "program": self.eval("gdb.selected_inferior().pid"),
            "debugger": self.eval("__import__('os').getpid()"),
        }
        before = {name: resident_bytes(pid) for name, pid in pids.items()}
        growth, done = dict.fromkeys(pids, 0), threading.Event()

        def watch():
            while not done.wait(0.02):
                for name, pid in pids.items():
                    growth[name] = max(growth[name], resident_bytes(pid) - before[name])

        watcher = threading.Thread(target=watch)
        watcher.start()
        try:
            yield growth
        finally:
            done.set()
            watcher.join()
