"""Stops a busy program again and again, dumps a known texture at each stop, and keeps the score."""

import collections
import mmap
import os
import random
import re
import signal
import time

import numpy as np

from . import machine
from .process import TIMEOUT, Process
from .scene import Texture, write_scene

KINDS = ("interrupt", "attach", "host", "kernel", "watch", "launch")
KNOWN = [
    Texture("uint32", (251, 127)),
    Texture("uint16x4", (37, 21, 19)),
    Texture("float32", (120, 99), resource="pitch2d"),
    Texture("uint8x4", (700, 500)),  # more than the debugger reads where a copy might do
]
_PID, _QUIT, _ROUNDS = range(3)
_STOPS_A_FETCH = 13
_SECONDS_TO_PRESS_AGAIN = 15
_CANCELLED = r"(?s)SIGINT(?:(?!SIGINT).)*?from GDB"
_PLACES = {"host": "round_done", "kernel": machine.marked_line("workers_o2")}


class Soak:
    """One run of one program. A wrong texel, a hang or a failed check of the program's raises."""

    def __init__(self, debugger, program, threads):
        self.debugger, self.threads = debugger, threads
        self.stops = 0
        # Half of the runs are recorded.
        recorder = {"LD_PRELOAD": str(machine.PRELOAD)}
        self._variables = {**debugger.program_env, **(recorder if threads % 2 == 0 else {})}
        self.refusals = collections.Counter()
        folder = debugger.directory
        self._command = [program, write_scene(folder / "known", KNOWN), threads]
        (folder / "pulse").write_bytes(bytes(4096))
        with open(folder / "pulse", "r+b") as file:
            self._pulse = memoryview(mmap.mmap(file.fileno(), 0)).cast("Q")

    def start(self):
        self.debugger.load(*self._command, env=self._variables).run("set print thread-events off")
        self.debugger.run("tbreak round_done\nrun")
        return self

    def finish(self):
        self._pulse[_QUIT] = 1
        self.debugger.finish()
        return self

    def run(self, kind, stops):
        if kind == "attach":
            self._attach(stops)
            return self
        self.start()
        if kind == "watch":
            self._hits(stops)
        if kind == "sync":
            self._hits(stops, "--sync --assume-no-capture", burst=2)
        if kind == "launch":
            self._launches(stops)
        while self.stops < stops:
            self._run_a_while()
            if kind in _PLACES:
                output = self.debugger.run(f"tbreak {_PLACES[kind]}\ncontinue")
                assert ("CUDA" in output) == (kind == "kernel"), output
            self._dump()
        return self.finish()

    def _rounds(self):
        return self._pulse[_ROUNDS : _ROUNDS + self.threads].tolist()

    def _hang_report(self, before):
        """The debugger's last output tells a hang from a stop that nobody has read."""
        output = self.debugger.process and self.debugger.process.last_output()
        return f"the program hangs: rounds went from {before} to {self._rounds()}\n{output}"

    def _await_rounds(self, before):
        """Every thread has to get on, and the stop then falls anywhere in a round."""
        deadline, attached = time.monotonic() + TIMEOUT, self.debugger.attached
        while any(now <= then for now, then in zip(self._rounds(), before)):
            assert not attached or attached.status is None, f"the program died: {attached.status}"
            assert time.monotonic() < deadline, self._hang_report(before)
            time.sleep(0.0005)
        time.sleep(random.uniform(0, 0.002))

    def _interrupt(self):
        os.kill(self._pulse[_PID], signal.SIGINT)
        if self.debugger.name == "cuda-gdb":
            try:
                self.debugger.process.wait_for("SIGINT", _SECONDS_TO_PRESS_AGAIN)
            except AssertionError:  # it may drop one: see docs/support.md
                os.kill(self._pulse[_PID], signal.SIGINT)
        output, error = self.debugger.wait()
        assert "SIGINT" in output and not error, f"another stop: {output}{error}"
        return output

    def _run_a_while(self):
        before = self._rounds()
        self.debugger.process.transcript = self.debugger.process.transcript[-20000:]
        self.debugger.send("continue")
        self._await_rounds(before)
        self._interrupt()

    def _refused(self, error):
        self.refusals[re.sub(r"\b(0x\w+|\d+)\b", "N", error)] += 1

    def _fetch(self):
        """Through a sampler, which takes a GPU."""
        path, texels = self.debugger.directory / "sampled.npy", KNOWN[2].expected()
        x, y = (random.randrange(side) for side in KNOWN[2].size)
        whole = self.stops % (2 * _STOPS_A_FETCH) < _STOPS_A_FETCH
        path.unlink(missing_ok=True)
        output, error = self.debugger.attempt(
            f"texdump textures[2] {path} --sampled"
            if whole
            else f"texfetch textures[2] --at {x}.5,{y}.5 --json"
        )
        self.stops += 1
        if error:
            self._refused(error)
        elif whole:
            assert np.array_equal(np.load(path), texels), f"wrong texels: {output}"
        else:
            assert f'"value": [{float(texels[y, x])!r}]' in output, f"wrong value: {output}"

    def _dump(self):
        if self.debugger.on_gpu and self.stops % _STOPS_A_FETCH == 2:
            self._fetch()
            return
        number = self.stops % len(KNOWN)
        path = self.debugger.directory / "out.raw"
        path.unlink(missing_ok=True)
        listing = "texinfo --json\n" * (self.stops % 7 == 3)
        output, error = self.debugger.attempt(f"{listing}texdump textures[{number}] {path}")
        self.stops += 1
        if error:
            self._refused(error)
            return
        assert path.read_bytes() == KNOWN[number].stored(), f"wrong texels: {output}"
        listed = output.count('"handle"')
        assert not listing or len(KNOWN) <= listed <= len(KNOWN) + self.threads, output

    def watch(self, command, counter, stops, burst=50):
        """Presses Ctrl-C after each `burst` of rounds, whose lines a pipe must hold."""
        debugger, output = self.debugger, ""
        debugger.run(command)
        while self.stops < stops:
            goal = sum(self._rounds()) + min(stops - self.stops, burst)
            debugger.process.transcript = debugger.process.transcript[-20000:]
            debugger.send("continue")
            while sum(self._rounds()) < goal:
                total, deadline = sum(self._rounds()), time.monotonic() + TIMEOUT
                while sum(self._rounds()) == total:
                    assert time.monotonic() < deadline, self._hang_report(total)
                    time.sleep(0.001)
            # Under cuda-gdb, the other threads make a burst's rounds during a single launch's dump.
            slow = debugger.name == "cuda-gdb" and "--kernel" in command
            time.sleep(random.uniform(0.5, 0.8) if slow else random.uniform(0, 0.01))
            output += self._interrupt()
            self.stops = debugger.eval(
                f"max(gdb.breakpoints(), key=lambda each: each.number).{counter}"
            )
        return output

    def _missing(self, count, output):
        """A dump that Ctrl-C has cancelled is none of them."""
        reasons = re.findall(r"texwatch \d+, hit \d+: (.*)", output)
        for _ in range(count - len(re.findall(_CANCELLED, output))):
            self._refused(next((r for r in reasons if "from GDB" not in r), "with no reason"))

    def _hits(self, stops, options="", burst=50):
        folder = self.debugger.directory / "hits"
        command = f"texwatch textures[0] {folder}/{{hit}}.raw --break round_done {options}"
        output, dumps = self.watch(command, "hit_count", stops, burst), list(folder.iterdir())
        assert all(path.read_bytes() == KNOWN[0].stored() for path in dumps), "wrong texels"
        self._missing(self.stops - len(dumps), output)

    def _launches(self, stops):
        """Each frame counts up, and the kernel turns it over."""
        folder = self.debugger.directory / "hits"
        command = f"texwatch --args {folder}/{{hit}}.{{name}}.raw --kernel turn_over --after"
        output, dumps = self.watch(command, "hits", stops), list(folder.glob("*.out.raw"))
        assert len(dumps) >= self.stops // 4, f"{len(dumps)} dumps in {self.stops} launches"
        for path in dumps:
            out, frame = np.fromfile(path, "u4"), path.with_name(path.name.replace("out", "frame"))
            assert (np.diff(out.astype(int)) == -1).all(), f"wrong texels in {path.name}"
            assert not frame.exists() or frame.read_bytes() == out[::-1].tobytes(), "wrong texels"
        # Each thread may be between the two halves of a launch.
        self._missing(self.stops - len(dumps) - self.threads, output)

    def _attach(self, stops):
        debugger, (program, *arguments) = self.debugger, self._command
        command = [machine.program(program), *arguments]
        debugger.attached = Process(command, self._variables, debugger.directory)
        debugger.launch().run(f"file {command[0]}\nset print thread-events off")
        while self.stops < stops:
            self._await_rounds(self._rounds())
            debugger.run(f"attach {debugger.attached.pid}")
            self._dump()
            if debugger.name == "cuda-gdb":  # its detach can crash the program: see docs/support.md
                self.finish()
                return
            debugger.run("detach")
        self._await_rounds(self._rounds())
        self._pulse[_QUIT] = 1
        assert debugger.attached.wait() == 0, debugger.attached.transcript
        debugger.check_ending()
