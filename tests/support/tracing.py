"""Runs `texdump trace` as a user would, and reads what it leaves."""

import json
import os
import shutil
import sys
import textwrap
import time

import numpy as np

from support import machine
from support.process import TIMEOUT

TEXDUMP = machine.BUILD / "texdump"
#: This is the pipeline of tests/demo/stages.c. It launches these kernels for each frame.
STAGES = machine.BUILD / "tests/demo/stages"
KERNELS = ["decode", "blur", "edges", "ink", "encode", "shrink"]


class Trace:
    """A trace's folder, with the `status` and the `said` of the command that made it."""

    def __init__(self, folder, done=None):
        self.folder = folder
        if done:
            self.status, self.printed, self.said = done.returncode, done.stdout, done.stderr
            self.last_line = done.stderr.splitlines()[-1]
        assert (folder / "trace.json").exists(), done and done.stderr
        self.json = json.loads((folder / "trace.json").read_text())
        self.launches, self.first = self.json["launches"], self.json["first_difference"]

    def __repr__(self):
        return f"<the trace in {self.folder}>"

    @property
    def kernels(self):
        return [each["kernel"] for each in self.launches]

    @property
    def verdicts(self):
        return [each["against"] and each["against"]["verdict"] for each in self.launches]

    def load(self, image, phase="after"):
        return np.load(self.folder / image[phase])

    def output(self, position):
        """The one image that a launch has written."""
        (image,) = (each for each in self.launches[position]["images"] if each["written"])
        return image

    def check_files(self):
        """Every file that trace.json names is whole, and has the shape that it says."""
        for image in (each for launch in self.launches for each in launch["images"]):
            for phase in filter(image.get, ("before", "after")):
                assert list(self.load(image, phase).shape) == image["shape"]
        assert (self.folder / "index.html").exists()


def trace(run_program, folder, *words, **options):
    done = run_program(TEXDUMP, "trace", "--out", folder, *words, **options)
    print(done.stderr)
    return Trace(folder, done)


def script(text, *arguments):
    """Returns the command of a program for the stand-in. See scripted.py."""
    head = f"import os, sys; sys.path.append({os.path.dirname(__file__)!r}); from scripted import *"
    body = f"{head}\n{textwrap.dedent(text)}\nprint('OK', flush=True)"
    # The system's Python has no debug information, which would take gdb long to read.
    python = shutil.which("python3", path=os.defpath) or sys.executable
    return [python, "-I", "-S", "-c", body, *map(str, arguments)]


def await_launches(folder, count):
    """Waits until the page, which is written after trace.json, has this many."""
    deadline = time.monotonic() + TIMEOUT
    while (folder / "index.html").read_text().count('class="launch">{') < count:
        assert time.monotonic() < deadline
        time.sleep(0.02)
