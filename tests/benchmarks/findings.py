"""What the findings add to a dump: the search alone, and with its reads if there is a GPU."""

import statistics
import time

import numpy as np
from measure import duration
from pictures import noisy_photo
from support import machine
from support.host_texture import Upload
from support.scene import Texture
from texdump.native import lib

REPEATS = 9
_TIMED_INSIDE = """
import time
from texdump.text import findings
taken, untimed = [], findings.after_dump
def timed_warnings(*arguments):
    start = time.perf_counter()
    found = untimed(*arguments)
    taken.append(time.perf_counter() - start)
    return found
findings.after_dump = timed_warnings
"""


def _inputs():
    """A healthy picture takes the quick exit; the others take the whole search."""
    for side in (256, 4096):
        rgba = noisy_photo(side)
        noise = np.random.default_rng(0).integers(0, 256, rgba.shape, np.uint8)
        sheared = np.resize(rgba[:, 9:], rgba.shape)
        for content, pixels in (("photograph", rgba), ("noise", noise), ("sheared", sheared)):
            for name, data in (("uint8x4", pixels), ("float32", pixels[..., :1] / np.float32(255))):
                yield f"Findings, {side}x{side} {name}, {content}", data


def _taken(pixels):
    texture = Upload(pixels.tobytes(), (1, *pixels.shape), pixels.dtype)
    parts = texture.parts()
    levels = [lib.td_stats_compute(texture.values(), part) for part in parts]
    start = time.perf_counter()
    texture.findings(False, parts, levels)
    return time.perf_counter() - start


def in_debugger(bench, name, inputs):
    with bench.debugger(name) as debugger:
        debugger.scene([Texture.of(data) for data in inputs.values()])
        debugger.python(_TIMED_INSIDE)
        for index, row in enumerate(inputs):
            for _ in range(REPEATS):
                debugger.run(f"texdump textures[{index}] {bench.directory / 'out.npy'}")
            taken = statistics.median(debugger.eval(f"taken[-{REPEATS}:]"))
            bench.note(row, name, duration(taken))
        debugger.finish()


def run(bench):
    inputs = dict(_inputs())
    for row, data in inputs.items():
        taken = statistics.median(_taken(data) for _ in range(REPEATS))
        bench.note(row, "No debugger", duration(taken))
    for name in bench.debuggers if machine.has_gpu() else ():
        in_debugger(bench, name, inputs)
