"""Waiting for the GPU's work, which must never ruin a graph capture."""

import numpy as np
import pytest
from support.scene import Texture

pytestmark = pytest.mark.standin
TEXELS = np.arange(128, dtype=np.float32).reshape(8, 16)
NOTE = "may still change"


def stay_busy(debugger, length):
    """For good at 1. At -N, the work ends after N milliseconds of queries."""
    debugger.run(f"set var *(int *)&standin_busy = {length}")


@pytest.mark.only("gdb")
def test_only_work_that_outlasts_a_wait_is_noted(debugger):
    debugger.scene([Texture()])
    commands = [
        "texdump 1 a.npy",
        "texdiff 1 --with-file a.npy",
        'print $texstat(1, "max")',
        "print $texel(1, 0, 0)",
    ]
    for command in commands:
        stay_busy(debugger, -100)
        assert NOTE not in debugger.run(command)
    for command in commands:
        stay_busy(debugger, 1)
        assert NOTE in debugger.run(f"stepi\n{command}")
    stay_busy(debugger, 0)
    debugger.finish()


@pytest.mark.only("gdb")
def test_a_condition_waits_though_a_thread_of_the_drivers_runs(debugger):
    debugger.scene([Texture()], env={"STANDIN_THREAD": "1"})
    stay_busy(debugger, -100)
    output = debugger.run('tbreak scene_verify if $texstat(1, "max") > 0\ncontinue')
    assert "hit Temporary breakpoint" in output and NOTE not in output
    debugger.finish()


@pytest.mark.parametrize("option", ["--sync", "--sampled --live"])
def test_no_wait_for_the_whole_gpu_unless_there_is_no_capture(debugger, option):
    debugger.start("habits", "capture", "ready")
    assert "--assume-no-capture" in debugger.fails(f"texdump table a.npy {option}")
    debugger.finish()

    debugger.run("set texdump record on\nbreak ready\nrun")
    assert "capturing" in debugger.fails(f"texdump table a.npy {option} --assume-no-capture")
    assert "a stream is capturing" in debugger.run("texdump table a.npy")
    assert np.array_equal(np.load(debugger.directory / "a.npy"), TEXELS)
    assert "note" not in debugger.run("continue\ntexdump table a.npy --sync")
    debugger.finish()


@pytest.mark.only("gdb")
def test_the_risk_can_be_asked_for(debugger):
    debugger.start("habits", "ready")
    debugger.run("texdump table a.npy --sync --assume-no-capture")
    assert np.array_equal(np.load(debugger.directory / "a.npy"), TEXELS)
    debugger.finish()
