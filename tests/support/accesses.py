"""Has the program `accesses` make fetches and surface accesses, each by its call's own text."""

import re
from dataclasses import dataclass

import numpy as np

from . import machine
from .scene import Texture

THREADS = 64
CALLS = re.findall(
    r"^ +(?:READ|WRITE)\((.*)\) *\\?$",
    (machine.ROOT / "tests" / "programs" / "accesses.cu").read_text(),
    re.M,
)
_STEP = np.dtype(
    {
        "names": ["dx", "dy", "handles", "call", "layer", "mode", "at", "lod", "spread"],
        "formats": ["4f4", "4f4", "2u8", "i4", "i4", "i4", "3f4", "f4", "f4"],
    }
)
_NUMBERS = {"float": "f4", "int": "i4", "short": "i2", "uchar": "u1"}


@dataclass
class Step:
    #: The start of one of CALLS.
    call: str
    texture: Texture
    at: tuple = (0.3, 0.6, 0.8)
    layer: int = 1
    lod: float = 1.25
    dx: tuple = (0.2, 0.05, 0.1, 0)
    dy: tuple = (0.03, 0.3, 0.15, 0)
    mode: str = "trap"
    spread: float = 0
    other: Texture = None
    #: A part of the message of each `fetch-mismatch` that it earns, with -G and without.
    wrong: tuple = ()
    wrong_optimised: tuple = ()

    @property
    def number(self):
        return next(n for n, text in enumerate(CALLS) if text.startswith(self.call))

    def decoded(self, result):
        """What a thread got, in the call's own type."""
        name, count = re.search(r"<([a-z]+)(\d?)>", self.call).groups()
        return np.frombuffer(result.tobytes(), _NUMBERS[name], int(count or 1)).tolist()


def write_steps(folder, steps):
    """Returns the scene."""
    scene = list(dict.fromkeys(t for step in steps for t in (step.texture, step.other) if t))
    rows = [
        (
            step.dx,
            step.dy,
            (scene.index(step.texture), scene.index(step.other or step.texture)),
            step.number,
            step.layer,
            ("zero", "clamp", "trap").index(step.mode),
            (*step.at, 0, 0)[:3],
            step.lod,
            step.spread,
        )
        for step in steps
    ]
    np.array(rows, _STEP).tofile(folder / "steps")
    return scene


def start(debugger, program, steps, blocks=1):
    """Stops at the kernel's start."""
    scene = write_steps(debugger.directory, steps)
    # Until then, the kernel's name is also that of the host's function that launches it.
    debugger.scene(scene, "steps", "results", blocks, program=program, at="cuLaunchKernel")
    debugger.run("tbreak access_all\ncontinue")


def results(debugger):
    """Ends the program. Returns 16 bytes for each step and thread."""
    debugger.finish()
    return np.fromfile(debugger.directory / "results", "u1").reshape(-1, THREADS, 16)
