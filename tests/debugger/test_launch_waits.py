"""--kernel with the stand-in's copying kernels, which run only once their stream is waited for."""

import numpy as np
import pytest
from support import machine

pytestmark = pytest.mark.standin
WAYS = ["plain", "ex", "cooperative", "per-thread"]
recorded = pytest.mark.parametrize("record", ["on", "off"])


def values_in(folder, pattern):
    """The one value that fills each dump."""
    arrays = [np.load(path) for path in sorted(folder.glob(pattern))]
    assert all(each.shape == (64,) and len(set(each)) == 1 for each in arrays), arrays
    return [each[0] for each in arrays]


@recorded
def test_a_dump_shows_the_earlier_work_and_not_the_kernels_own(debugger, tmp_path, record):
    for way in WAYS:
        debugger.load("relay", way).run(f"set texdump record {record}")
        debugger.finish(f"delete\ntexwatch --args {way}/{{name}}.npy --kernel copy_out\nrun")
        assert values_in(tmp_path / way, "arg1_*") == [1, 2, 3], way
        assert values_in(tmp_path / way, "arg0_*") == [0, 1, 2], way


@recorded
def test_after_shows_what_the_kernel_wrote(debugger, tmp_path, record):
    for way in WAYS:
        debugger.load("relay", way).run(f"set texdump record {record}")
        watch = f"texwatch --args {way}/{{name}}.npy --kernel copy_out --after"
        debugger.finish(f"delete\n{watch}\nrun")
        assert values_in(tmp_path / way, "arg0_*") == [1, 2, 3], way


@recorded
def test_after_shows_each_threads_own_launch(debugger, tmp_path, record):
    debugger.load("overlap").run(f"set texdump record {record}")
    output = debugger.finish("texwatch --args {name}.npy --kernel copy_own --after\nrun")
    # Under cuda-gdb, a launch is passed over while another thread's is under way.
    misses = debugger.name == "cuda-gdb"
    assert sorted(values_in(tmp_path, "arg0_*")) == ([1, 3] if misses else [1, 2, 3, 4])
    assert output.count("gdb sees them all") == misses


def test_a_refused_launch_has_no_after_and_spoils_the_status(run_program, tmp_path):
    options = ["--kernel=copy_out", "--args", "--after", "--out={name}.npy", "--debugger=gdb"]
    program = (machine.program("relay"), "refused")
    done = run_program(machine.BUILD / "texdump", *options, "--", *program)
    assert (done.returncode, done.stdout) == (1, "OK\n"), done.stderr
    assert "the launch failed with the driver's error 1" in done.stderr
    assert "1 of 4 dumps failed" in done.stderr
    assert values_in(tmp_path, "arg0_*") == [1, 2, 3]
