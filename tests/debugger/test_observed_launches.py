"""What `check` and `trace` make of an observed launch, from the recorder on, on the stand-in."""

import numpy as np
import pytest
from support import machine
from support.history import check, marks
from support.tracing import trace

pytestmark = [
    pytest.mark.standin,
    pytest.mark.only("gdb"),
    pytest.mark.usefixtures("debugger_name"),
]
#: For each step of the program: its finding's id, its lines in the kernel, the marks of its other
#: stacks, and words of its message.
MISTAKES = {
    "normalised": ("coordinates", {"fetched": 41}, {"created": "unit"}, "(100x60) only between"),
    "integers": ("fetch-mismatch", {"fetched": 41}, {"created": "bytes"}, "bits of uint8"),
    "in_place": ("in-place", {"fetched": 51, "written": 52}, {"created": "own"}, "smooth fetches"),
    "pitch": ("row-stride", {"written": 61}, {"created": "pitched"}, "fill writes the rows"),
    "short_copy": ("partly-written", {"fetched": 41}, {"created": "short"}, "columns 70..99"),
    "elements": ("partly-written", {}, {}, "covered 100 of the 400 bytes"),
    "rounded_down": ("partly-written", {"fetched": 41}, {"written": "too few"}, "rows 48..59"),
    "plain_buffer": (
        "partly-written",
        {"read": 81},
        {"given": "reader", "written": "writer"},
        "reads bytes 19200..23999 of allocation",
    ),
}
each_route = pytest.mark.parametrize("route", [[], ["graphs"]], ids=["launches", "graphs"])


def checked(run_program, tmp_path, *steps):
    options = ["--error-exitcode=9", "--suppress=leaked"]
    return check(run_program, tmp_path, machine.program("sampler"), *steps, options=options)


@each_route
def test_check_names_each_mistake_once(run_program, tmp_path, route):
    result, found = checked(run_program, tmp_path, *route, "bad", *MISTAKES)
    assert (result.returncode, result.stdout) == (9, "OK\n")
    assert [each["id"] for each in found] == [id_ for id_, *_ in MISTAKES.values()], result.stderr
    for each, (_, lines, places, words) in zip(found, MISTAKES.values()):
        stacks = each["stacks"]
        assert words in each["message"]
        assert {what: stacks[what][0]["line"] for what in lines} == lines
        assert {what: marks("sampler.c")(stacks[what]) for what in places} == places
    assert "[coordinates]\n  fetched    at kernels.cu:41" in result.stderr


@each_route
def test_check_is_silent_on_their_correct_twins(run_program, tmp_path, route):
    result, found = checked(run_program, tmp_path, *route, *MISTAKES, "crop")
    assert (result.returncode, result.stdout, found) == (0, "OK\n", [])


def test_a_gap_that_one_node_leaves_and_the_next_reads(run_program, tmp_path):
    result, found = checked(run_program, tmp_path, "bad", "one_graph")
    assert (result.returncode, result.stdout) == (9, "OK\n"), result.stderr
    assert [each["id"] for each in found] == ["partly-written"], result.stderr
    assert "rows 48..59" in found[0]["message"]
    assert "texdump check: 2 launches (2 observed)" in result.stderr  # A captured one runs nothing.
    assert marks("sampler.c")(found[0]["stacks"]["written"]) == "one graph"


@pytest.mark.parametrize("step", ["one_graph", "unobserved_node", "memset_node", "child_graph"])
def test_a_gap_that_another_node_may_have_filled_is_silent(run_program, tmp_path, step):
    result, found = checked(run_program, tmp_path, step)
    assert (result.returncode, result.stdout, found) == (0, "OK\n", []), result.stderr


def test_a_crash_by_a_misaligned_surface_access_is_explained(run_program, tmp_path):
    result, found = checked(run_program, tmp_path, "misaligned")
    assert result.stdout == "crashed\nOK\n"
    assert sorted(each["id"] for each in found) == ["fetch-mismatch", "kernel-fault"]
    assert "for element 3, give 12 [fetch-mismatch]\n  written    at kernels.cu:71" in result.stderr


def traced(run_program, folder, *steps, options=()):
    made = trace(run_program, folder, *options, "--", machine.program("sampler"), *steps)
    assert made.printed == "OK\n"
    made.check_files()
    return made


def test_a_trace_has_what_each_launch_touched(run_program, tmp_path):
    made = traced(run_program, tmp_path / "t", "crop", "integers")
    crop, hidden = made.launches
    texture, out = crop["images"]
    assert crop["observed"] and not crop["findings"]
    assert [each["name"] for each in crop["untouched"]] == ["arg2"]
    for each in (*crop["images"], *crop["untouched"]):
        assert bool(each["handle"]) == (each["object"] != "pointer")
    assert (texture["basis"], texture["regions"]["written"]) == ("observed", None)
    sampled = texture["regions"]["read"]
    assert (sampled["x"], sampled["y"]) == ([40, 64], [20, 34])
    assert sampled["coordinates"] == [[40, 20], [64.75, 34.75]]
    # No argument gives a size, and the grid is larger than the picture.
    assert (out["shape"], out["shape_from"].split("+")[0]) == ([60, 100], "threads")
    assert out["regions"] == {"read": None, "written": {"bytes": [0, 23999]}}
    assert np.array_equal(made.load(out)[::4, ::4], made.load(texture)[20:35, 40:65])
    (found,) = (each for each in hidden["images"] if each["object"] == "texture")
    assert (found["name"][:3], found["basis"], found["format"]) == ("tex", "observed", "uint8")
    assert found["before"] == found["after"] and not found["written"]


@each_route
def test_a_trace_has_the_findings(run_program, tmp_path, route):
    made = traced(run_program, tmp_path / "t", *route, "bad", *MISTAKES)
    found = [each for launch in made.launches for each in launch["findings"] if "sites" in each]
    assert {each["id"] for each in found} == {id_ for id_, *_ in MISTAKES.values()}
    assert found[0]["image"] == "arg0"
    assert found[0]["sites"] == {"fetched": {"file": "kernels.cu", "line": 41}}
    assert made.said.count("[coordinates]\n    fetched    at kernels.cu:41") == 1


def test_a_buffer_that_no_argument_shows_is_judged(run_program, tmp_path):
    _, (found,) = checked(run_program, tmp_path, "bad", "hidden_pitch")
    assert found["id"] == "row-stride"
    assert marks("sampler.c")(found["stacks"]["created"]) == "hidden rows"
    assert checked(run_program, tmp_path, "hidden_pitch")[1] == []
    (launch,) = traced(run_program, tmp_path / "t", "bad", "hidden_pitch").launches
    assert [each["id"] for each in launch["findings"] if "sites" in each] == ["row-stride"]


def test_what_neither_run_touches_is_no_difference(run_program, tmp_path):
    traced(run_program, tmp_path / "good", "crop")
    made = traced(run_program, tmp_path / "t", "bad", "crop", options=["--against", "good"])
    assert (made.status, made.verdicts, made.json["doubts"]) == (0, ["same"], [])


def test_observed_and_unobserved_runs_compare(run_program, tmp_path):
    plain = traced(run_program, tmp_path / "good", "crop", options=["--no-observe"])
    assert not plain.launches[0]["observed"] and len(plain.launches[0]["images"]) == 3
    made = traced(run_program, tmp_path / "t", "crop", options=["--against", "good"])
    assert (made.status, made.verdicts) == (0, ["same"])


def test_a_dump_blames_the_kernel_whose_rows_ignore_the_pitch(debugger):
    debugger.launch().run("set texdump record on")
    debugger.start("sampler", "bad", "pitch", at="new_buffer").run("up")
    (found,) = debugger.json("texinfo in --json")["findings"]
    assert "400 bytes apart, not 512" in found["message"] and "upload" not in found["message"]
    assert "probably fill (at sampler.c:" in found["message"]
    debugger.finish()
