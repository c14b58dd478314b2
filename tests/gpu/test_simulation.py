"""Watches and conditions on a simulation whose kernels keep their own copy of each step."""

import numpy as np
import pytest
from support import machine
from support.steps import changes, check_dumps, frames

SHAPE = (4, 32)
KERNEL_LINE = machine.marked_line("heat")


def run_to_end(debugger):
    return debugger.finish("run"), frames(debugger.directory, SHAPE)


@pytest.mark.parametrize(("mode", "options"), [("wait", ""), ("nowait", "--sync")])
def test_one_watch_dumps_a_hundred_steps(debugger, tmp_path, mode, options):
    debugger.load("heat", 100, -1, mode)
    debugger.run(f"texwatch state s.npy --break step_done {options}")
    output, truth = run_to_end(debugger)
    check_dumps(tmp_path, "s", truth[1:])
    assert changes(output) == np.count_nonzero(truth[2:] != truth[1:-1], axis=(1, 2)).tolist()
    assert "already hit 100 times" in debugger.run("info breakpoints")


def test_a_condition_stops_where_a_nan_first_appears(debugger, tmp_path):
    debugger.load("heat", 100, 37, "wait")
    debugger.run('break step_done if $texstat(state, "nan") > 0\nrun')
    assert debugger.value("step") == 37
    debugger.run("texdump state nan.npy\ndelete")
    debugger.run("texwatch state live.npy --break step_done --live --sampled --limit 2\ncontinue")
    debugger.check_ending()
    truth = frames(tmp_path, SHAPE)[1:]
    assert not np.isnan(truth[36]).any()
    np.testing.assert_array_equal(np.load(tmp_path / "nan.npy"), truth[37])
    check_dumps(tmp_path, "live", truth[38:40])


@pytest.mark.only("cuda-gdb")
def test_a_kernel_watch_fires_once_a_launch(debugger, tmp_path):
    debugger.load("heat", 5, -1, "wait")
    debugger.run(f"""
        texwatch from each.npy --break {KERNEL_LINE}
        texwatch from late.npy --break diffuse
        ignore 2 3
        texwatch from one.npy --break {KERNEL_LINE} --if x == 7 && y == 3 --region x,y,1,1
    """)
    _, truth = run_to_end(debugger)
    check_dumps(tmp_path, "each", truth[:5])
    check_dumps(tmp_path, "late", truth[3:5])
    check_dumps(tmp_path, "one", truth[:5, 3:4, 7:8])
    assert debugger.hit_counts() == [5, 5, 5]
