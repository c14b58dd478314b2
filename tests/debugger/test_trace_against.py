"""`texdump trace --against` names the launch at which each planted bug first shows.

These run on a GPU if there is one. tests/demo/bugs.h describes the bugs.
"""

import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from support import machine
from support.process import TIMEOUT
from support.tracing import KERNELS, STAGES, TEXDUMP, Trace, trace

WIDTH, HEIGHT = 200, 120
SIZE = ("--size", f"{WIDTH}x{HEIGHT}")
#: The name, shape and type of what each kernel writes.
OUTPUTS = {
    "decode": ("arg1", (HEIGHT, WIDTH, 4), np.float32),
    "blur": ("arg2", (HEIGHT, WIDTH, 4), np.float32),
    "edges": ("arg1", (HEIGHT, WIDTH), np.float32),
    "ink": ("arg0", (HEIGHT, WIDTH, 4), np.float32),
    "encode": ("arg1", (HEIGHT, WIDTH, 4), np.uint8),
    "shrink": ("arg1", (HEIGHT // 2, WIDTH // 2, 4), np.uint8),
}


@pytest.fixture(scope="module")
def stripped(tmp_path_factory):
    path = tmp_path_factory.mktemp("stripped") / "stages"
    subprocess.run(["strip", "-o", path, STAGES], check=True)
    return path


@pytest.fixture(scope="module")
def good(tmp_path_factory, stripped):
    """The program's own downloads lie beside this trace."""
    folder = tmp_path_factory.mktemp("good")

    def run(*command):
        environment = {**os.environ, **machine.driver_with_records()}
        options = {"capture_output": True, "text": True, "timeout": TIMEOUT}
        return subprocess.run(command, cwd=folder, env=environment, **options)

    return trace(run, folder / "good", stripped, *SIZE, "--save")


@pytest.fixture
def against(run_program, tmp_path, good, stripped):
    def run(*arguments, options=(), program=stripped, finishes=True):
        words = ("--against", good.folder, *options, program, *SIZE, *arguments)
        made = trace(run_program, tmp_path / "bad", *words, env=machine.driver_with_records())
        assert ("stages: OK" in made.printed) == finishes
        return made

    return run


def download(folder, index, kernel):
    _, shape, dtype = OUTPUTS[kernel]
    return np.fromfile(folder / f"{index}.raw", dtype).reshape(shape)


def check_outputs(made, downloads):
    assert made.kernels == KERNELS * 2
    for index, kernel in enumerate(made.kernels):
        image = made.output(index)
        assert (image["name"], tuple(image["shape"])) == OUTPUTS[kernel][:2], image
        np.testing.assert_array_equal(
            made.load(image), download(downloads, index, kernel), strict=True
        )


def test_each_output_has_its_shape_and_equals_the_download(good):
    assert (good.status, good.printed) == (0, "stages: OK\n"), good.said
    assert good.json["complete"] and good.first is None
    check_outputs(good, good.folder.parent)
    in_place = good.load(good.output(3), "before")
    np.testing.assert_array_equal(in_place, download(good.folder.parent, 1, "blur"))


@pytest.mark.parametrize("garbage", [0, 3])
def test_equal_runs_have_no_difference(against, tmp_path, garbage):
    """This build has debug information. Its garbage comes with other addresses and handles."""
    made = against("--garbage", garbage, "--save", program=STAGES)
    assert (made.status, made.first, made.verdicts) == (0, None, ["same"] * 12)
    assert made.last_line == "no difference in the results of 12 launches"
    assert not made.json["doubts"]
    check_outputs(made, tmp_path)
    assert re.match(r"launch 0: decode<<<13x8, 16x16>>> at stages.c:\d+ wrote arg1 \(", made.said)


@pytest.mark.parametrize(
    ("bug", "index", "verdict", "words"),
    [
        ("texel", 0, "differs", "in 1 texel, in column 77 and row 33, by up to 0.25"),
        ("border", 1, "differs", "rows 118..119"),
        ("nan", 2, "differs", " NaN"),
        ("twice", 3, "differs", "all in columns 0..99"),
        ("channels", 4, "differs", "with equal inputs, arg1 differs in"),
        ("idle", 5, "differs", "only the other run changed it"),
        ("grid", 1, "inputs", "its grid is 12x8 in place of 13x8"),
        ("pitch", 1, "inputs", "arg1 is 3200 in place of "),
        ("upload", 6, "inputs", "all in rows 110..119"),
        ("scalar", 9, "inputs", "arg2 is 2.5 in place of 25"),
        ("stale", 9, "inputs", "different inputs: arg1 differs in"),
    ],
)
def test_a_bug_is_found_at_its_launch(against, good, tmp_path, bug, index, verdict, words):
    frames = ("--frames", index // len(KERNELS) + 1)
    made, kernel = against("--bug", bug, "--save", *frames), KERNELS[index % len(KERNELS)]
    assert made.status == 1 and made.verdicts[: index + 1] == ["same"] * index + [verdict]
    found = tuple(made.first[key] for key in ("index", "kernel", "image", "verdict"))
    assert found == (index, kernel, OUTPUTS[kernel][0], verdict)
    assert made.last_line.startswith(f"launch {index}, {kernel}, is the first that differs: ")
    assert words in made.last_line
    unequal = download(tmp_path, index, kernel) != download(good.folder.parent, index, kernel)
    count = unequal.reshape(*unequal.shape[:2], -1).any(axis=2).sum()
    assert bug == "idle" or f"{found[2]} differs in {count:,} texel" in made.last_line


def test_garbage_in_an_output_is_not_taken_for_an_input(against):
    made = against("--bug", "border", "--garbage", 2, "--frames", 1)
    assert (made.first["index"], made.first["verdict"]) == (1, "differs")
    assert "rows 118..119" in made.last_line and "arg2 differed before it too" in made.last_line


def test_a_sampler_is_an_input(run_program, tmp_path, good, stripped):
    other = shutil.copytree(good.folder, tmp_path / "other") / "trace.json"
    other.write_text(other.read_text().replace('"filter": "point"', '"filter": "linear"'))
    words = ("--against", other.parent, "--limit", 1, stripped, *SIZE, "--bug", "texel")
    made = trace(run_program, tmp_path / "bad", *words)
    assert made.verdicts == ["inputs"] and "stages: OK" in made.printed
    assert "different inputs: arg0's filter is point in place of linear. After" in made.last_line


def test_an_added_launch(against):
    made = against("--bug", "added")
    assert (made.status, made.verdicts) == (0, ["same"] * 9 + ["added"] + ["same"] * 3)
    assert "note: only this run has 1 launch: edges" in made.said
    assert made.last_line == "no difference in the results of 12 launches; 1 more was not compared"


def test_a_missing_launch(against):
    made = against("--bug", "dropped")
    assert (made.status, made.verdicts) == (0, ["same"] * 11)
    assert "note: only the other run has 1 launch: shrink" in made.said


@pytest.mark.parametrize(
    ("options", "first"),
    [(("--tolerance", 0.24), 0), (("--tolerance", 0.26), None), (("--rtol", 1e6), None)],
)
def test_tolerances(against, options, first):
    made = against("--bug", "texel", "--frames", 1, options=(*options, "--limit", 3))
    assert (made.status, made.first and made.first["index"]) == (int(first is not None), first)


def test_a_kernel_that_faults_is_the_last_launch(against, good):
    made = against("--bug", "fault", finishes=False)
    assert made.status == 1 and not made.json["complete"] and made.first is None
    assert made.kernels == [*KERNELS, *KERNELS[:3], "crash"]
    assert "launch 9, crash, did not finish" in made.last_line
    (given,) = made.launches[-1]["images"]
    assert given["after"] is None
    edges = download(good.folder.parent, 8, "edges")
    assert made.load(given, "before").tobytes()[: edges.nbytes] == edges.tobytes()
    made.check_files()


@pytest.mark.parametrize("name", ["index.html", "trace.json"])
def test_a_file_of_a_trace_stands_for_its_folder(run_program, tmp_path, good, stripped, name):
    words = ("-o", "same", "--against", good.folder / name, stripped, *SIZE)
    done = run_program(TEXDUMP, "trace", *words, env=machine.driver_with_records())
    made = Trace(tmp_path / "same", done)
    assert (made.status, made.first) == (0, None) and "stages: OK" in made.printed, made.said
    assert all(made.verdicts) and len(made.verdicts) == len(good.launches)


def test_skip_dumps_the_launch_that_a_trace_names(run_program, tmp_path, good, stripped):
    index = len(KERNELS) + KERNELS.index("encode")
    words = ("--kernel", "*", "--skip", index, "--limit", 1, "--after", "--texture", "arg1")
    environment = machine.driver_with_records()
    done = run_program(TEXDUMP, *words, "-o", "a.npy", stripped, *SIZE, env=environment)
    assert done.returncode == 0 and "stages: OK" in done.stdout, done.stderr
    expected = download(good.folder.parent, index, "encode")
    assert np.array_equal(np.load(tmp_path / "a_0000.npy"), expected)
