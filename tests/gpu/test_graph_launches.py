"""--kernel on the graphs of a stripped -O2 program, which saves what it downloads."""

import shutil
import subprocess

import numpy as np
import pytest
from support import machine
from support.history import SHELL, report_in
from support.watching import Watching

TEXELS = np.arange(48 * 20, dtype="f4")


@pytest.fixture
def app(tmp_path):
    subprocess.check_call(["strip", "-o", tmp_path / "app", machine.program("graph_steps_o2")])
    return tmp_path / "app"


@pytest.fixture
def dump(run_program, app, tmp_path):
    """Runs the program under a watch. Gives the output, and the floats of each file by its name."""

    def run(way, *options):
        command = ("--args", "--out={kernel}_{name}_{hit}.raw", *options, "--", app, way)
        done = run_program(SHELL, *command)
        output = done.stdout + done.stderr
        files = {each.stem: np.fromfile(each, "f4") for each in sorted(tmp_path.glob("*.raw"))}
        print(output, {name: (len(each), each[:3]) for name, each in files.items()})
        assert done.returncode == 0 and "OK\n" in done.stdout
        return output, {name: each[: TEXELS.size] for name, each in files.items()}

    return run


def assert_same(files, dumped, downloaded):
    np.testing.assert_array_equal(files[dumped], files[downloaded], f"{dumped}, {downloaded}")


@pytest.mark.parametrize("way", ["captured", "changed", "host"])
def test_the_program_is_right_with_no_watch(run_program, app, way):
    done = run_program(app, way)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_dump_is_from_between_two_kernels(dump):
    output, files = dump("captured", "--kernel=*", "--debugger=gdb")
    assert "whole graph" not in output
    for launch in range(3):
        first, second = 2 * launch, 2 * launch + 1
        np.testing.assert_array_equal(files[f"shade_arg0_{first}"], TEXELS)
        assert not files[f"shade_arg1_{first}"].any(), "the memset has run, and shade has not"
        assert_same(files, f"scale_arg0_{second}", f"shaded_{launch}")
    assert not files["scale_arg1_1"].any()


def test_a_graph_is_whole_again_after_the_limit(dump):
    _, files = dump("captured", "--kernel=scale", "--after", "--limit=2", "--debugger=gdb")
    assert_same(files, "scale_arg1_1", "scaled_1")
    assert "scale_arg1_2" not in files


def test_updates_and_new_parameters_are_followed(dump):
    output, files = dump("changed", "--kernel=*", "--after", "--debugger=gdb")
    assert "whole graph" not in output
    for launch in range(4):
        assert_same(files, f"shade_arg1_{2 * launch}", f"shaded_{launch}")
    for launch in range(3):
        assert_same(files, f"scale_arg1_{2 * launch + 1}", f"scaled_{launch}")
    assert "scale_arg1_7" not in files


def test_check_follows_them_too(run_program, app, tmp_path):
    """In the graph's last launch, a node between two others is switched off."""
    done = run_program(SHELL, "check", "--report=report.json", "--", app, "changed")
    assert done.stdout == "OK\n", done.stderr
    assert report_in(tmp_path)["coverage"]["observed"] == 4, done.stderr


def test_divided_graphs_end_on_a_crowded_gpu(start, app, tmp_path):
    """A piece then waits in the queue while the next one is made."""
    watch = ("--args", "--out={name}_{hit}.raw", "--kernel=*", "--after", "--debugger=gdb")
    runs = []
    for number in range(8):
        (tmp_path / str(number)).mkdir()
        command = (SHELL, *watch, "--", app, "changed")
        runs.append(start(shutil.which("env"), "-C", number, *command))
    for run in runs:
        assert run.wait() == 0 and "OK\n" in run.transcript, run.transcript


@pytest.mark.parametrize(
    ("way", "name", "reason"),
    [("host", "gdb", "more than kernels"), ("changed", "cuda-gdb", "only gdb")],
)
def test_a_graph_that_cannot_be_divided_is_one_step(dump, way, name, reason):
    output, files = dump(way, "--kernel=shade", "--after", f"--debugger={name}")
    assert reason in output and "before or after the whole graph" in output
    for launch in range(3):
        assert_same(files, f"graph_shade.arg1_{launch}", f"shaded_{launch}")
        assert_same(files, f"graph_scale.arg1_{launch}", f"scaled_{launch}")
    assert "graph_scale.arg1_3" not in files


@pytest.mark.only("gdb")
def test_a_graphs_kernels_are_numbered_and_counted(debugger, app):
    debugger.load(app, "changed").run("set texdump record on")
    watch = Watching(debugger, "scale", skip=1)
    debugger.finish("run")
    assert watch.rows("index", "grid", "block") == [(i, [3, 5, 1], [16, 4, 1]) for i in (3, 5)]
    assert watch.counts() == {"shade": 4, "scale": 3}


@pytest.mark.only("cuda-gdb")
def test_a_launch_has_its_grid_inside_the_kernel(debugger):
    debugger.start("graph_steps_o2", "captured", at=machine.marked_line("graph_steps_o2"))
    debugger.python("""
        from texdump.debugger.kernel import launch
        from texdump.debugger.session import any_session
        with any_session() as session:
            given = launch.current(session)
    """)
    assert debugger.eval("[given.grid, given.block]") == [[3, 5, 1], [16, 4, 1]]
    debugger.finish()
