"""A trace's page with 1080p images: what a new image costs, and how long the page takes to open."""

import statistics
import time

import numpy as np
from measure import duration
from support.browser import TraceTab, chromium
from support.photos import photo
from support.traces import Recording
from texdump.page.trace import TracePage

IMAGES = 8


def timed(action, *arguments):
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def recording(folder, pixels):
    made = Recording(folder)
    frames = [np.roll(pixels, 16 * step, axis=1) for step in range(IMAGES)]
    for given, written in zip(frames, frames[1:]):
        made.launch("shift", made.image("in", given), made.image("out", given, written))
    return made, frames


def run(bench):
    pixels = photo("coffee.png", "RGBA", (1920, 1080))
    for name, values in [("uint8x4", pixels), ("float32x4", pixels / np.float32(255))]:
        made, frames = recording(bench.directory / name, values)
        for count in (200, 2000):
            page, times = TracePage(made.folder, ["shift"], None), []
            for index in range(count):
                launch = {**made.launches[index % len(made.launches)], "index": index}
                times.append(timed(page.add, launch))
            with chromium() as browser:
                tab = TraceTab(browser)
                opening = timed(tab.open, made.folder / "index.html")
                assert tab.bytes(1) == frames[(count - 1) % len(made.launches) + 1].tobytes()
            bench.note(
                f"Opening a page of {count} launches, {name}", "No debugger", duration(opening)
            )
        new = statistics.median(times[1 : len(made.launches)])
        bench.note(f"Adding a new 1080p {name} image to it", "No debugger", duration(new))
