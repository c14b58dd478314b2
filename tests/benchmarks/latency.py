"""The small waits: loading, first and later dumps, texfetch, and the list of textures."""

import statistics

from measure import duration
from pictures import check, noisy_photo
from PIL import Image
from support import machine
from support.scene import Texture

MANY = 21  # repeats of what takes milliseconds
FEW = 50
MADE, KEPT = 100_000, 10_000


def small_dumps(bench, name):
    pixels, out = noisy_photo(256), bench.directory / "out.png"
    dump, fetch = f"texdump textures[0] {out}", "texfetch textures[0] --at 3.5,2.5"
    firsts = {}
    # The first round fills the caches of kernels and of Python's bytecode, and does not count.
    for _ in range(bench.repeats + 1):
        with bench.debugger(name, loader=None) as debugger:
            loading = debugger.time(f"source {machine.LOADER}")
            debugger.scene([Texture.of(pixels)], "device-sync", program="stops", at="launch")
            firsts.setdefault("Loading the plugin", []).append(loading)
            firsts.setdefault("First dump of a run", []).append(debugger.time(dump, out=out))
            firsts.setdefault("First `texfetch`, kernel cached", []).append(debugger.time(fetch))
            later = {
                "Later `texfetch`": debugger.time(fetch, MANY),
                "256x256 to PNG, host stop": debugger.time(dump, MANY, out),
            }
            if name == "cuda-gdb":
                debugger.run("tbreak reached\ncontinue")
                later["256x256 to PNG, kernel stop"] = debugger.time(dump, MANY, out)
                later["Later `texfetch`, kernel stop"] = debugger.time(fetch, MANY)
            check(out, pixels)
            assert debugger.json(f"{fetch} --json")["value"] == pixels[2, 3].tolist()
            debugger.finish()
    for row, times in firsts.items():
        bench.note(row, name, duration(statistics.median(times[1:])))
    for row, taken in later.items():
        bench.note(row, name, duration(taken))


def first_in_a_large_program(bench, name):
    out, times = bench.directory / "out.png", []
    for _ in range(bench.repeats):
        with bench.debugger(name) as debugger:
            debugger.start("volumes_o2", 256, 256, 0, 1024, 1024, 358)
            times.append(debugger.time(f"texdump textures[0] {out}", out=out))
            assert Image.open(out).size == (256, 256)
            debugger.finish()
    bench.note("First dump, beside 1.4 GiB of textures", name, duration(statistics.median(times)))


def stalled_copy(bench):
    pixels, out = noisy_photo(256), bench.directory / "out.png"
    with bench.debugger("cuda-gdb") as debugger:
        debugger.scene([Texture.of(pixels)], "first-launch", program="stops", at="reached")
        for which, repeats in (("first", 1), ("later", MANY)):
            taken = debugger.time(f"texdump textures[0] {out}", repeats, out)
            check(out, pixels)
            bench.note(f"256x256 to PNG by debugger read, {which}", "cuda-gdb", duration(taken))
        debugger.finish()


def short_list(bench, name):
    with bench.debugger(name) as debugger:
        debugger.scene([Texture(seed=seed) for seed in range(FEW)])
        assert len(debugger.run("texinfo").splitlines()) == 1 + FEW
        bench.note(f"`texinfo`, {FEW} textures", name, duration(debugger.time("texinfo", MANY)))
        debugger.finish()


def long_list(bench, name):
    with bench.debugger(name) as debugger:
        debugger.start("survivors", MADE, KEPT)
        taken = debugger.time("texinfo", bench.repeats)
        handles = [int(row.split()[0]) for row in debugger.run("texinfo").splitlines()[1:]]
        assert len(set(handles)) == KEPT and debugger.value(f"handles[{MADE - 1}]") in handles
        bench.note(f"`texinfo`, {KEPT:,} textures left of {MADE:,}", name, duration(taken))
        debugger.finish()


def run(bench):
    for name in bench.debuggers:
        small_dumps(bench, name)
        first_in_a_large_program(bench, name)
        short_list(bench, name)
        long_list(bench, name)
    if "cuda-gdb" in bench.debuggers:
        stalled_copy(bench)
