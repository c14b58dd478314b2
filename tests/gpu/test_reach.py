"""A renderer whose textures lie in material tables, behind a struct and __constant__ variables."""

import subprocess

import numpy as np
import pytest
from support import machine

pytestmark = pytest.mark.only("gdb")

#: These give the number of the texture that each file shows.
THROUGH_THE_ARGUMENT = {"arg0_8.at16": 2, "arg0_8.at40": 3, "arg0_8.at64": 4}
THROUGH_VARIABLES = {"decals_16": 5, "decals_40": 6, "backdrop.at16": 7}
NAMED = {
    **{f"scene.materials_{i}_.albedo": 2 + i for i in range(3)},
    **{"decals_0_.albedo": 5, "decals_1_.albedo": 6, "backdrop_0_.albedo": 7},
}


def texels(number):
    return (1000 * number + np.arange(128, dtype="f4")).reshape(8, 16)


@pytest.fixture
def stripped(tmp_path):
    subprocess.check_call(["strip", "-o", tmp_path / "app", machine.program("materials_o2")])
    return tmp_path / "app"


def check_files(folder, textures, buffers, output, suffix=""):
    found = sorted(path.name for path in folder.glob(f"*{suffix}.npy"))
    assert found == sorted(f"{name}{suffix}.npy" for name in [*textures, *buffers]), output
    for name, number in textures.items():
        np.testing.assert_array_equal(np.load(folder / f"{name}{suffix}.npy"), texels(number), name)


@pytest.mark.parametrize("record", [(), ("--no-record",)], ids=["recorded", "unrecorded"])
def test_a_stripped_build(run_program, stripped, tmp_path, debugger_name, record):
    options = ("--kernel", "shade", "--args", "--after", "--out", "{name}.npy", *record)
    result = run_program(
        machine.BUILD / "texdump", *options, "--debugger", debugger_name, "--", stripped, 2
    )
    assert (result.returncode, result.stdout) == (0, "OK\n"), result.stderr
    buffers = ("arg0_8", "arg0_16", "arg1", "backdrop")
    for hit in ("_0000", "_0001"):
        textures = {**THROUGH_THE_ARGUMENT, **THROUGH_VARIABLES}
        check_files(tmp_path, textures, buffers, result.stderr, hit)
    assert "searched" not in result.stderr
    chosen = 1000 * (2 + np.arange(128).reshape(8, 16) % 3) + texels(0)
    expected = (2 * chosen + texels(6) + texels(7)).astype("f4")
    assert np.load(tmp_path / "arg1_0000.npy").tobytes() == expected.tobytes()


def test_names_at_the_drivers_call(debugger, stripped, tmp_path):
    debugger.start(stripped, at="cuLaunchKernel")
    tables = [each["is_table"] for each in debugger.json("texinfo --args --json")]
    assert tables == [False] * 8 + [True] * 2
    for name, number in (("arg0+8.at40", 3), ("decals+40", 6)):
        debugger.run(f"texdump {name} a.npy")
        np.testing.assert_array_equal(np.load(tmp_path / "a.npy"), texels(number))
    debugger.finish()


def test_with_debug_information_a_stale_variable_is_a_note(debugger, tmp_path):
    debugger.start("materials_o2", at="cuLaunchKernel")
    output = debugger.run("texinfo --args\ntexdump --args {name}.npy")
    check_files(tmp_path, NAMED, ("scene.materials", "scene.choices", "out", "backdrop"), output)
    assert "skipped retired: not a live" in output and "a guess" not in output
    debugger.finish()
