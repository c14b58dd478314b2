"""The findings about what real, optimised kernels do, and what `trace` shows of it."""

import subprocess

import numpy as np
import pytest
from support import machine
from support.history import check, marks
from support.tracing import trace

pytestmark = [pytest.mark.only("gdb"), pytest.mark.usefixtures("debugger_name")]
ROUTES = ["argument", "table", "constant", "graph"]
#: For each mistake: its id, the marks of its stacks, and words of its message.
MISTAKES = [
    ("fetch-mismatch", {"fetched": "lookup", "created": "geometry"}, "is given linear memory"),
    ("fetch-mismatch", {"fetched": "copy", "created": "integers"}, "bits of uint8 for floats"),
    ("missing-level", {"fetched": "minify", "created": "one level"}, "about level 3, but"),
    ("coordinates", {"fetched": "resize", "created": "normalised"}, "between (0, 0) and (1, 1)"),
    ("coordinates", {"fetched": "copy", "created": "texels"}, "a count of texels"),
    ("coordinates", {"fetched": "copy", "created": "exchanged"}, "x and y look exchanged"),
    ("half-texel", {"fetched": "copy", "created": "corners"}, "the corner of every texel"),
    ("mixed-address-modes", {"fetched": "march", "created": "seam"}, "first and last slices"),
    ("in-place", {"fetched": "tap", "written": "smoothed", "created": "in place"}, "neighbouring"),
    ("in-place", {"fetched": "looped tap", "written": "blurred", "created": "around"}, "blur"),
    ("fetch-mismatch", {"written": "paint", "created": "size"}, "moves 4 bytes"),
    ("row-stride", {"written": "fill", "created": "pitch"}, "800 bytes apart, but its pitch is"),
    ("partly-written", {"fetched": "copy", "created": "short copy"}, "rows 100..119"),
    ("partly-written", {"fetched": "copy", "created": "rounded down"}, "rows 112..119"),
]


def checked(run_program, tmp_path, *command):
    options = ["--error-exitcode=9", "--suppress=leaked"]
    result, found = check(run_program, tmp_path, *command, options=options)
    print(result.stderr)
    return result, found


@pytest.mark.parametrize("route", ROUTES)
def test_each_mistake_is_named_at_its_lines(run_program, tmp_path, route):
    result, found = checked(run_program, tmp_path, machine.program("misuses_o2"), "bad", route)
    mark = marks("misuses_o2.cu")
    assert [each["id"] for each in found] == [id_ for id_, _, _ in MISTAKES]
    for each, (_, places, words) in zip(found, MISTAKES):
        assert words in each["message"]
        assert {what: mark(each["stacks"][what]) for what in places} == places
    assert result.returncode == 9


@pytest.mark.parametrize("route", ROUTES)
def test_their_correct_twins_are_silent_and_unchanged(run_program, tmp_path, route):
    command = (machine.program("misuses_o2"), "good", route)
    result, found = checked(run_program, tmp_path, *command)
    assert (found, result.returncode, result.stdout) == ([], 0, run_program(*command).stdout)


def test_a_loop_in_place_that_starts_at_its_own_texel(run_program, tmp_path):
    program = machine.program("misuses_o2")
    _, found = checked(run_program, tmp_path, program, "bad", "argument", "forward")
    assert [each["id"] for each in found] == ["in-place"]
    assert marks("misuses_o2.cu")(found[0]["stacks"]["fetched"]) == "looped tap"
    assert checked(run_program, tmp_path, program, "good", "argument", "forward")[1] == []


def test_a_stripped_program_keeps_its_kernels_lines(run_program, tmp_path):
    subprocess.run(["strip", "-o", tmp_path / "bare", machine.program("misuses_o2")], check=True)
    _, (found,) = checked(run_program, tmp_path, tmp_path / "bare", "bad", "table", "normalised")
    assert marks("misuses_o2.cu")(found["stacks"]["fetched"]) == "resize"


def test_a_crash_by_a_misaligned_surface_access_is_explained(run_program, tmp_path):
    command = (machine.program("misuses_o2"), "bad", "argument", "x in texels")
    _, found = checked(run_program, tmp_path, *command)
    (mismatch,) = (each for each in found if each["id"] == "fetch-mismatch")
    assert "which counts bytes and is no multiple of 4" in mismatch["message"]
    assert marks("misuses_o2.cu")(mismatch["stacks"]["written"]) == "paint"


@pytest.mark.parametrize("route", ROUTES)
def test_a_trace_has_the_regions_and_the_findings(run_program, tmp_path, route):
    made = trace(run_program, tmp_path / "t", machine.program("misuses_o2"), "bad", route)
    assert made.status == 0 and all(each["observed"] for each in made.launches)
    ids = {found["id"] for each in made.launches for found in each["findings"] if "sites" in found}
    assert ids == {id_ for id_, _, _ in MISTAKES}

    def images(kernel):
        launch = next(each for each in made.launches if each["kernel"].startswith(kernel))
        return {each["object"]: each for each in launch["images"] if not each["is_table"]}

    sampled = images("resize")["texture"]
    assert sampled["basis"] == "observed"
    assert [sampled["regions"]["read"][axis] for axis in "xy"] == [[0, 1], [0, 1]]
    out = images("minify")["pointer"]
    assert (out["shape"], out["shape_from"].split("+")[0]) == ([120, 200], "threads")
    assert out["regions"] == {"read": None, "written": {"bytes": [0, 4 * 120 * 200 - 1]}}
    *_, too_few = (each for each in made.launches if each["kernel"] == "paint")
    (painted,) = too_few["images"]
    assert [painted["regions"]["written"][axis] for axis in "xy"] == [[0, 191], [0, 111]]
    assert np.array_equal(made.load(painted)[:112, :192], np.add(*np.ogrid[:112, :192]))
    made.check_files()
