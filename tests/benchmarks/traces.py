"""What `texdump trace` costs for each launch, and whether that stays so at ten times as many."""

import contextlib
import json
import pathlib
import re
import shutil
import statistics
import subprocess
import time

import numpy as np
from measure import MIB, duration
from support import machine
from support.photos import photo

FEW, MANY = 20, 200
NOT_KEPT = 1_000_000
ROOM_MIB = 4096
SAMPLE_SECONDS = 0.05


def children(pid):
    return pathlib.Path(f"/proc/{pid}/task/{pid}/children").read_text().split()


def peak_bytes(pid):
    return 1024 * int(
        re.findall(r"VmHWM:\s*(\d+)", pathlib.Path(f"/proc/{pid}/status").read_text())[0]
    )


def traced(bench, *words):
    """Returns what the program printed, the whole time, and the peaks of texdump and of gdb."""
    shutil.rmtree(bench.directory / "trace", ignore_errors=True)
    options = ("--out", "trace", "--room", ROOM_MIB, "--debugger", "gdb")
    command = [*map(str, (machine.BUILD / "texdump", "trace", *options, *words))]
    environment = {**bench.environment(), **machine.driver_environment()}
    log, peaks, start = bench.directory / "trace.log", [0, 0], time.perf_counter()
    with log.open("w") as file, subprocess.Popen(
        command, cwd=bench.directory, env=environment, stdout=file, stderr=file
    ) as process:
        while process.poll() is None:
            with contextlib.suppress(OSError, IndexError):  # One of them has ended.
                peaks[0] = peak_bytes(process.pid)
                peaks[1] = max(peaks[1], peak_bytes(children(process.pid)[0]))
            time.sleep(SAMPLE_SECONDS)
    assert process.returncode == 0, log.read_text()
    return log.read_text(), time.perf_counter() - start, peaks


def kept(bench, name, pixels, count):
    pixels.tofile(bench.directory / "frame.raw")
    printed, whole, peaks = traced(bench, machine.program("frames_o2"), count, name)
    launches = json.loads((bench.directory / "trace/trace.json").read_text())["launches"]
    last = np.load(bench.directory / "trace" / launches[-1]["images"][1]["after"])
    assert len(launches) == count and (last.shape, last.dtype) == (pixels.shape, pixels.dtype)
    assert np.array_equal(last.view(np.uint32), pixels.view(np.uint32) + np.uint32(count))
    row = f"`trace`, {count} launches, 1080p `{name}`"
    bench.note(f"{row}: a launch", "gdb", duration(float(re.search(r"(\S+) s a", printed)[1])))
    bench.note(f"{row}: the whole run, with its page", "gdb", duration(whole))
    memory = "{} MiB and {} MiB".format(*(each // MIB for each in peaks))
    bench.note(f"{row}: peak memory of texdump and of gdb", "gdb", memory)


def plain_write(bench, name, pixels):
    """A kept launch writes one new image, and so cannot take less than this."""
    times, paths = [], [bench.directory / f"plain{index}.raw" for index in range(FEW)]
    for path in paths:
        start = time.perf_counter()
        pixels.tofile(path)
        times.append(time.perf_counter() - start)
    for path in paths:
        path.unlink()
    row = f"Writing one 1080p `{name}` image to a new file"
    bench.note(row, "By hand", duration(statistics.median(times)))


def not_kept(bench):
    """The time in the launching thread. A GPU's own launch takes some microseconds."""
    count = NOT_KEPT // (10 if machine.has_gpu() else 1)
    program = [str(each) for each in (machine.program("tally_o2"), count // 2, "return")]
    environment = {**bench.environment(), **machine.driver_environment()}
    for column, printed in (
        ("No debugger", subprocess.check_output(program, env=environment, text=True)),
        ("gdb", traced(bench, "--limit", 1, *program)[0]),
    ):
        nanoseconds = int(re.search(r"(\d+) ns a launch", printed)[1])
        bench.note("`trace`, a launch that is not kept", column, f"{nanoseconds / 1000:.3g} µs")


def run(bench):
    pixels = photo("coffee.png", "RGBA", (1920, 1080))
    # The first run learns the driver, and compiles the Python.
    traced(bench, machine.program("tally_o2"), 1, "return")
    not_kept(bench)
    for name, values, counts in (
        ("float32x4", pixels / np.float32(255), [FEW]),
        ("uint8x4", pixels, [FEW, MANY]),
    ):
        plain_write(bench, name, values)
        for count in counts:
            kept(bench, name, values, count)
    shutil.rmtree(bench.directory / "trace")
