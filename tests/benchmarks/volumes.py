"""Gigabytes: time, and what they cost in memory."""

import re
from pathlib import Path

import numpy as np
from measure import MIB, duration
from PIL import Image

#: Width, height and depth of float32 textures.
SIZES = {
    "1 GiB": (1024, 1024, 256),
    "8 GiB": (2048, 2048, 512),
    "10 GiB": (2048, 2048, 640),
    "32 GiB": (2048, 2048, 2048),
    "flat": (16384, 16384, 0),
}


def expression(size):
    return f"textures[{list(SIZES).index(size)}]"


def levels(size, z, rows=slice(None)):
    """A slice of what programs/volume.cuh fills in, times 255."""
    x = np.arange(SIZES[size][0], dtype=np.uint32)
    y = np.arange(SIZES[size][1], dtype=np.uint32)[rows, None]
    mixed = x * np.uint32(73856093) ^ y * np.uint32(19349663) ^ np.uint32(z * 83492791 % 2**32)
    return (((x + 2 * y + 3 * z) // 64 + (mixed * np.uint32(2654435761) >> 29)) & 255).astype("u1")


def check_volume(path, size):
    """Also deletes the file. In each type, the texels follow a header."""
    header = {".npy": 128, ".dds": 148, ".raw": 0}[path.suffix]
    values = np.memmap(path, "f4", "r", header).reshape(SIZES[size][::-1])
    path.unlink()
    for z in (0, 101, len(values) - 1):
        assert np.array_equal(values[z], levels(size, z) / np.float32(255)), z


def to_file(bench, debugger, size, extension, repeats=1):
    out = bench.directory / f"out{extension}"
    taken = debugger.time(f"texdump {expression(size)} {out}", repeats, out)
    check_volume(out, size)
    bench.note(f"{size} volume to `{extension}`", debugger.name, duration(taken))


def mean(bench, debugger, size, repeats):
    taken = debugger.time(f'set $mean = $texstat({expression(size)}, "mean")', repeats)
    level_sum = debugger.value(expression(size).replace("textures", "level_sums"))
    found = debugger.eval("float(gdb.convenience_variable('mean'))")
    assert abs(found - level_sum / 255 / np.prod(SIZES[size])) < 1e-7
    bench.note(f"Statistics of {size}", debugger.name, duration(taken))


def streamed(bench, debugger):
    to_file(bench, debugger, "1 GiB", ".npy", bench.repeats)
    to_file(bench, debugger, "1 GiB", ".raw")
    to_file(bench, debugger, "1 GiB", ".dds")
    to_file(bench, debugger, "8 GiB", ".npy")
    for size in ("1 GiB", "10 GiB", "32 GiB"):
        mean(bench, debugger, size, bench.repeats if size == "1 GiB" else 1)
    first = expression("1 GiB")
    taken = debugger.time(f"texdiff {first} --with {first}")
    assert debugger.value("$texdiff") == 0
    bench.note("`texdiff` of 1 GiB against a texture", debugger.name, duration(taken))


def pictures(bench, debugger):
    out = bench.directory / "out.png"
    taken = debugger.time(f"texdump {expression('32 GiB')} {out} --slice 2000", 5, out)
    assert np.array_equal(np.asarray(Image.open(out)), levels("32 GiB", 2000))
    bench.note("A 2048x2048 `--slice` of 32 GiB to PNG", debugger.name, duration(taken))
    assert "--slice" in debugger.fails(f"texdump {expression('32 GiB')} {out}")


def large_picture(bench, debugger):
    """In a debugger that has no buffers at hand yet."""
    out = bench.directory / "out.png"
    debugger.start("volumes_o2", *SIZES["flat"]).run("texprint textures[0]")
    with debugger.peak_growth() as growth:
        taken = debugger.time(f"texdump textures[0] {out}", out=out)
    debugger.finish()
    Image.MAX_IMAGE_PIXELS, rows = None, slice(None, None, 129)
    assert np.array_equal(np.asarray(Image.open(out))[rows], levels("flat", 0, rows))
    bench.note(
        "16384x16384 float32 to PNG",
        debugger.name,
        f"{duration(taken)}, adding {growth['debugger'] / MIB:.0f} MiB",
    )


def run(bench):
    out = bench.directory / "out.raw"
    whole, write = bench.baseline(out, *SIZES["1 GiB"])
    check_volume(out, "1 GiB")
    figure = f"{duration(whole)}, of which the write {duration(write)}"
    bench.note("1 GiB volume to `.npy`", "By hand", figure)
    (copy,) = bench.baseline(Path("pinned"), *SIZES["32 GiB"])
    bench.note("Statistics of 32 GiB", "By hand", f"{duration(copy)} for a pinned copy alone")
    for name in bench.debuggers:
        with bench.debugger(name) as debugger:
            large_picture(bench, debugger)
        with bench.debugger(name) as debugger:
            debugger.start("volumes_o2", *(side for size in SIZES.values() for side in size))
            with debugger.peak_growth() as growth:
                streamed(bench, debugger)
            pictures(bench, debugger)
            growth["GPU"] = int(re.search(r"device bytes taken: (-?\d+)", debugger.finish())[1])
            for place, size in growth.items():
                bench.note(f"Most memory added, {place}", name, f"{size / MIB:.0f} MiB")
