"""--args and --kernel on a program that has six textures, and gives a kernel two."""

import re
import resource
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import machine, pages

TEXDUMP = machine.BUILD / "texdump"
#: On the host, only a template's parameter keeps its typedef. This matches any other's name.
GUESS = r"([\w.]+) \([^)]*\): .*a guess"
KEYS = ("name", "argument", "offset", "certain", "object", "format")
NAMED = [
    ["source", 0, 0, True, "texture", "float32"],
    ["material.detail", 2, 8, True, "texture", "float32"],
    ["material.weights.ptr", 2, 16, True, "pointer", "float32"],
    ["out", 3, 0, True, "pointer", "float32x2"],
    ["frame.sky[0]", None, 24, True, "texture", "float32"],
    ["lens", None, 0, True, "texture", "float32"],
]
#: The struct's first member is 6 with zeros for padding, which nothing tells from a handle.
NAMELESS = [
    ["arg0", 0, 0, False, "texture", "float32"],
    ["arg2", 2, 0, False, "texture", "float32"],
    ["arg2+8", 2, 8, False, "texture", "float32"],
    ["arg2+16", 2, 16, True, "pointer", "float32"],
    ["arg3", 3, 0, True, "pointer", "float32x2"],
]


def texels(number, added=0):
    return (1000 * number + added + np.arange(128, dtype="f4")).reshape(8, 16)


def blurred(launch):
    """The buffer `out` after that many launches."""
    out = np.stack([2 * texels(1, launch), texels(7) * texels(4)], -1)
    out[-1, -4:] = 0
    return out * bool(launch)


def outline(debugger):
    return [[each[key] for key in KEYS] for each in debugger.json("texinfo --args --json")]


def of_arguments(debugger):
    """Leaves out what a stripped build's variables hold, which test_reach.py checks."""
    return [row for row in outline(debugger) if row[KEYS.index("argument")] is not None]


def check_nameless(debugger, faulted=True):
    """The fault comes of a null pointer for the last."""
    assert of_arguments(debugger) == NAMELESS[: -1 if faulted else None]
    debugger.run("texdump --args {name}.npy")
    folder = debugger.directory
    np.testing.assert_array_equal(np.load(folder / "arg0.npy"), texels(1, 1))
    np.testing.assert_array_equal(np.load(folder / "arg2_8.npy"), texels(4))
    assert np.load(folder / "arg2_16.npy").tobytes() == texels(7).tobytes()


def check_series(folder, name, expected):
    paths = sorted(folder.glob(f"{name}_0*.npy"))
    assert len(paths) == len(expected)
    for path, values in zip(paths, expected):
        np.testing.assert_array_equal(np.load(path), values)


@pytest.fixture
def stripped(tmp_path):
    subprocess.check_call(["strip", "-o", tmp_path / "app", machine.program("launches_o2")])
    return tmp_path / "app"


@pytest.mark.only("cuda-gdb")
@pytest.mark.parametrize("program", ["launches", "launches_o2"])
def test_debug_information_names_them_in_the_kernel(debugger, tmp_path, program):
    debugger.start(program, "plain", at=machine.marked_line("launches"))
    assert outline(debugger) == NAMED
    debugger.run("textype cudaPitchedPtr --pointer ptr --size xsize/4,ysize --as float32")
    debugger.run("texdump --args {name}.npy")
    for name, expected in (
        ("source", texels(1, 1)),
        ("material.detail", texels(4)),
        ("material.weights", texels(7)),
        ("frame.sky_0", texels(0)),
        ("lens", texels(2)),
    ):
        np.testing.assert_array_equal(np.load(tmp_path / f"{name}.npy"), expected)
    debugger.finish()


@pytest.mark.only("cuda-gdb")
def test_a_stripped_kernel_at_a_stop_and_at_its_fault(debugger, stripped):
    debugger.start(stripped, "plain", at="blur")
    check_nameless(debugger, faulted=False)
    debugger.finish()
    assert "CUDA_EXCEPTION" in debugger.run("run fault")
    check_nameless(debugger)


@pytest.mark.only("cuda-gdb")
def test_a_stripped_kernel_in_a_core(debugger, run_program, stripped, tmp_path):
    if Path("/proc/sys/kernel/core_pattern").read_text()[0] in "|/":
        pytest.skip("this machine sends core files elsewhere")
    result = run_program(
        stripped,
        "fault",
        env={"CUDA_ENABLE_COREDUMP_ON_EXCEPTION": "1", "CUDA_COREDUMP_FILE": "gpu"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (-1, -1)),
    )
    assert result.returncode == -signal.SIGABRT, result.stderr
    debugger.launch().run(f"file {stripped}\ntarget core {next(tmp_path.glob('core*'))} gpu")
    check_nameless(debugger)


def test_debug_information_names_them_on_the_host(debugger, tmp_path):
    debugger.load("launches_o2", "plain", 2).run("set texdump record on")
    debugger.run("texwatch --args {name}.npy --kernel blur")
    debugger.run("texwatch --args {name}.npy --kernel advance --after")
    debugger.run("texwatch --args idle/{name}.npy --kernel idle --limit 1")
    output = debugger.finish("run")
    guesses = {each for line in output.splitlines() for each in re.findall(GUESS, line)}
    assert guesses == {"state"}, output
    check_series(tmp_path, "source", [texels(1, 1), texels(1, 2)])
    check_series(tmp_path, "state", [texels(1, 1), texels(1, 2)])
    check_series(tmp_path, "out", [blurred(0), blurred(1)])
    check_series(tmp_path / "idle", "lens", [texels(2)])
    assert {path.name.rpartition("_")[0] for path in tmp_path.glob("*.npy")} == {
        *("source", "material.detail", "material.weights.ptr", "out", "frame.sky_0", "state"),
        "lens",
    }


@pytest.mark.only("gdb")
@pytest.mark.parametrize("record", [(), ("--no-record",)])
@pytest.mark.parametrize("way", ["plain", "stream", "per-thread", "extended", "cooperative"])
def test_before_and_after_each_way_of_launching(
    run_program, stripped, tmp_path, debugger_name, way, record
):
    options = ("--kernel", "blur*", "--args", "--after", "--out", "p.html", *record)
    result = run_program(TEXDUMP, *options, "--", stripped, way, 2)
    assert (result.returncode, result.stdout) == (0, "OK\n"), result.stderr
    assert "may still change" not in result.stderr
    found = pages.dumps(tmp_path / "p.html")
    assert {each["name"].split()[-1] for each in found if each["changed"]} == {"arg3"}

    def shown(name):
        return [each["bytes"] for each in found if each["name"].endswith(name)]

    assert shown("arg0") == [texels(1, n).tobytes() for n in (1, 1, 2, 2)]
    assert shown("arg3") == [blurred(n).tobytes() for n in (0, 1, 1, 2)]


def test_at_the_drivers_call(debugger, stripped):
    """The kernel has not been loaded yet, and texture 1 not changed."""
    debugger.start(stripped, "plain", at="cuLaunchKernel")
    assert of_arguments(debugger) == [["arg0", 0, 0, False, "surface", "float32"]]
    debugger.run("texdump --args {name}.npy")
    np.testing.assert_array_equal(np.load(debugger.directory / "arg0.npy"), texels(1))
    debugger.finish()


def test_an_unrecorded_graph_is_named_and_left_whole(debugger, stripped, tmp_path):
    debugger.load(stripped, "graph", 2).run("texwatch --args a.npy --kernel blur --after")
    assert debugger.finish("run").count("the program launches a graph") == 1
    assert not list(tmp_path.glob("*.npy"))


@pytest.mark.only("gdb")
def test_a_texture_that_is_destroyed_straight_after_its_launch(debugger, tmp_path):
    debugger.load("early_destroy").run("texwatch --args {name}.npy --kernel add")
    debugger.run("texwatch --args never.npy --kernel add --after --timeout 0.2")
    assert "may be waiting for the host" in debugger.finish("run")
    check_series(tmp_path, "first", [(np.arange(40) ** 2).reshape(5, 8)])
    check_series(tmp_path, "second", [(np.arange(40, 80) ** 2).reshape(5, 8)])


@pytest.mark.only("cuda-gdb")
def test_a_watch_in_a_kernel_gives_up_and_points_to_the_host(debugger, run_program, tmp_path):
    place = machine.marked_line("launches")
    debugger.load("launches", "quick", 6).run(f"texwatch 777 a.npy --break {place} --limit 1")
    output = debugger.finish("run")
    assert "not a live" in output and "3 dumps in a row have failed; --kernel" in output
    program = (machine.program("launches"), "quick", 2, 5000)
    result = run_program(TEXDUMP, "--break", place, "--args", "--out", "{name}.npy", "--", *program)
    assert (result.returncode, result.stdout) == (1, "OK\n")
    assert "each of a launch's 20000 warps; --kernel" in result.stderr
    check_series(tmp_path, "source", [texels(1, 1)])
