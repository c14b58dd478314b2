"""Every kind of stop by every kind of texture: the texels are exact, and nothing moves."""

import zlib

import numpy as np
import pytest
from PIL import Image
from support import drivers
from support.process import resident_bytes
from support.scene import Texture, write_scene
from support.stillness import nothing_moves

PLAIN = [
    Texture("float32x2", (67, 45)),
    Texture("uint16", (37, 21, 19)),
    Texture("uint8x4", (130, 70), levels=5),
    Texture("float32", (33, 17), resource="pitch2d"),
    Texture("int16x4", (1001,), resource="linear"),
    Texture("float32", (31, 9), resource="pitch2d", memory="managed"),
    Texture("uint8", (777,), resource="linear", memory="host"),
]
BC7 = Texture("bc7_unorm", (36, 20))
BC7.data[0][..., 0] |= 0x80  # a block with no mode bit is invalid
SCENE = [*PLAIN, BC7]
KERNEL_MODES = [
    "device-sync",
    "blocking-sync",
    "full-grid",
    "stream-sync",
    "event-sync",
    "memcpy",
    "free",
    "first-launch",
    "full-queue",
    "busy-threads",
]


def load(debugger, command):
    output = debugger.run(command.format("out.npy"))
    return np.load(debugger.directory / "out.npy"), output


def check_scene(debugger, kernel_is_still=True):
    """Returns the output of the first dump."""
    outputs = []
    with nothing_moves(debugger, "ticks", *["shared->progress"] * kernel_is_still):
        for number, texture in enumerate(PLAIN):
            for level in range(texture.levels):
                got, output = load(debugger, f"texdump textures[{number}] {{}} --level {level}")
                np.testing.assert_array_equal(got, texture.expected(level), texture.name)
                outputs.append(output)
        decoded, _ = load(debugger, f"texdump textures[{len(PLAIN)}] {{}}")
        reference = Image.frombytes("RGBA", BC7.size, BC7.stored(), "bcn", 7)
        np.testing.assert_array_equal(np.rint(decoded * 255), np.asarray(reference))
        assert len(debugger.json("texinfo --json")) == len(SCENE) + 1
        fetched = debugger.json("texfetch textures[0] --at 3.5,2.5 --json")
        assert fetched["value"] == PLAIN[0].expected()[2, 3].tolist()
        debugger.run("texprint textures[3]\ntexdump textures[2] out.png\ntexinfo textures[1]")
        assert debugger.json("texdiff textures[4] --with uploads[4] --json")["equal"]
    return outputs[0]


def check_canvas(debugger):
    painted = np.zeros((4, 4), "f4")
    painted[2, 1] = 42
    np.testing.assert_array_equal(load(debugger, "texdump canvas {}")[0], painted)


def step_and_finish(debugger):
    debugger.run("stepi")
    debugger.finish()


@pytest.mark.only("cuda-gdb")
@pytest.mark.parametrize("mode", KERNEL_MODES)
def test_kernel_breakpoint(debugger, mode):
    debugger.scene(SCENE, mode, program="stops", at="reached")
    said = len(debugger.transcript)
    assert "may still change" not in check_scene(debugger)
    assert "[Switching" not in debugger.transcript[said:]
    check_canvas(debugger)
    debugger.run("up")
    with nothing_moves(debugger):
        np.testing.assert_array_equal(load(debugger, "texdump tex {}")[0], PLAIN[0].expected())
        assert "stopped kernel" in debugger.fails("texdump tex out.npy --sync")
    debugger.run("stepi")
    check_scene(debugger)
    debugger.finish()


@pytest.mark.only("cuda-gdb")
def test_the_stopped_kernels_context_is_the_one_used(debugger, tmp_path):
    decoy = Texture(PLAIN[0].format, PLAIN[0].size, seed=1)
    write_scene(tmp_path / "decoy", [decoy])
    debugger.scene(SCENE, "other-context", program="stops", at="reached")
    for route in ("auto", "debugger"):
        debugger.run(f"set texdump read {route}")
        np.testing.assert_array_equal(load(debugger, "texdump 1 {}")[0], PLAIN[0].expected())
        _, error = debugger.attempt("texdump 1 out.npy --context decoy")
        if error:
            assert route == "debugger" and "focus on a kernel of its context" in error
        else:
            np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), decoy.expected())
    step_and_finish(debugger)


@pytest.mark.only("cuda-gdb")
def test_a_stopped_kernel_whose_context_no_thread_has(debugger):
    debugger.scene(SCENE, "popped", program="stops", at="reached")
    with nothing_moves(debugger, "ticks", "shared->progress"):
        np.testing.assert_array_equal(load(debugger, "texdump 1 {}")[0], PLAIN[0].expected())
    step_and_finish(debugger)


@pytest.mark.only("cuda-gdb")
@pytest.mark.parametrize(("mode", "report"), [("exception", "CUDA Exception"), ("assert", "ssert")])
def test_after_a_device_fault(debugger, mode, report):
    debugger.scene(SCENE, mode, program="stops", at="main")
    assert report in debugger.run("continue")
    check_scene(debugger)
    check_canvas(debugger)
    assert "work" in debugger.run("backtrace")


def test_host_breakpoint_while_a_kernel_never_ends(debugger):
    debugger.scene(SCENE, "endless", program="stops")
    first = check_scene(debugger, kernel_is_still=debugger.name == "cuda-gdb")
    assert "may still change" in first and "--sync" in first
    assert "busy" in debugger.fails("texdump textures[0] out.npy --sampled --live")
    assert "busy" in debugger.fails("texdump textures[0] out.npy --sync --timeout 0.5")
    step_and_finish(debugger)


def test_work_on_a_non_blocking_stream_is_noted(debugger):
    debugger.scene(SCENE, "non-blocking", program="stops")
    assert "note" not in load(debugger, "texdump canvas {}")[1]
    debugger.run("tbreak ready\ncontinue")
    assert "may still change" in load(debugger, "texdump canvas {}")[1]
    debugger.finish()


@pytest.mark.parametrize("mode", ["capture", "capture-non-blocking"])
def test_a_watch_inside_a_capture_says_so(debugger, mode):
    debugger.scene(SCENE, mode, program="stops", at="main")
    output = debugger.finish("texwatch canvas {hit}.npy --break ready\ncontinue")
    assert "a stream is capturing a graph" in output


@pytest.mark.parametrize("record", ["on", "off"])
def test_sync_spares_a_capture_that_the_drivers_records_do_not_show(debugger, record):
    debugger.program_env = {"LD_LIBRARY_PATH": drivers.secretive(debugger.directory)}
    debugger.launch().run(f"set texdump record {record}")
    debugger.scene([PLAIN[0]], "capture-non-blocking", program="stops")
    assert "captur" in debugger.fails("texdump textures[0] out.npy --sync")
    np.testing.assert_array_equal(load(debugger, "texdump 1 {}")[0], PLAIN[0].expected())
    debugger.finish()


def test_sync_waits_for_a_long_kernel(debugger):
    debugger.scene(SCENE, "long", program="stops")
    painted, output = load(debugger, "texdump canvas {} --sync --timeout 60")
    assert painted[2, 1] == 42 and "may still change" not in output
    step_and_finish(debugger)


@pytest.mark.parametrize("mode", ["capture", "capture-non-blocking", "other-thread", "green"])
def test_host_breakpoint(debugger, mode):
    debugger.scene(SCENE, mode, program="stops")
    assert ("capturing" in check_scene(debugger)) == mode.startswith("capture")
    if mode.startswith("capture"):
        assert "capturing" in debugger.fails("texdump textures[0] out.npy --sync")
    step_and_finish(debugger)


@pytest.mark.parametrize("mode", ["interrupt", "sleeping"])
def test_after_ctrl_c(debugger, mode):
    debugger.scene(SCENE, mode, program="stops", at="main")
    debugger.send("continue")
    debugger.interrupt(after="idling")
    check_scene(debugger, kernel_is_still=debugger.name == "cuda-gdb" or mode == "sleeping")
    debugger.run("thread 1\nset var go_on = 1")
    step_and_finish(debugger)


def test_after_attaching(debugger, tmp_path):
    debugger.attach("stops", str(write_scene(tmp_path / "scene", SCENE)), "attach")
    check_scene(debugger)
    debugger.finish()


def test_after_a_host_crash(debugger):
    debugger.scene(SCENE, "segv", program="stops", at="main")
    assert "SIGSEGV" in debugger.run("continue")
    check_scene(debugger)
    assert "main" in debugger.run("backtrace")


def test_after_a_reset_and_in_a_second_run(debugger):
    debugger.scene(SCENE, "reset", program="stops")
    check_scene(debugger)
    debugger.run("tbreak ready\ncontinue")
    check_scene(debugger)
    debugger.finish()
    debugger.run("tbreak ready\nrun")
    check_scene(debugger)
    step_and_finish(debugger)


#: One breakpoint at a time: cuda-gdb 13.0 can miss a kernel's while it steps over the host's.
SOAK = """
import itertools, texdump, zlib
places = itertools.cycle({places!r})
def soak(stops, wanted={wanted!r}):
    served = 0
    for stop in range(stops):
        gdb.execute("tbreak " + next(places), to_string=True)
        gdb.execute("continue", to_string=True)
        for number, checksum in enumerate(wanted):
            assert zlib.crc32(texdump.read(f"textures[{{number}}]").tobytes()) == checksum
            served += 1
    return served
"""


def test_soak(debugger):
    """A thousand dumps, with other threads stopped anywhere in the driver."""
    debugger.scene(SCENE, "soak", program="stops")
    places = ["launch", *["reached"] * (debugger.name == "cuda-gdb"), "ready"]
    wanted = [zlib.crc32(texture.stored()) for texture in PLAIN]
    debugger.python(SOAK.format(places=places, wanted=wanted))
    pids = [
        debugger.eval("gdb.selected_inferior().pid"),
        debugger.eval("__import__('os').getpid()"),
    ]
    debugger.eval("soak(20)")
    before = [resident_bytes(pid) for pid in pids]
    served = 0
    for _ in range(20):
        served += debugger.eval("soak(20)") if served < 1000 else 0
    assert served >= 1000
    growth = [resident_bytes(pid) - start for pid, start in zip(pids, before)]
    print(f"{served} dumps; the program and the debugger grew by {growth} bytes")
    assert max(growth) < 8 << 20, growth
    debugger.run("thread 1\nset var go_on = 1")
    debugger.finish()
