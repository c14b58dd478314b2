"""The runtime's own fatbins and streams, on a copy of the driver that lacks the newer calls."""

import numpy as np
import pytest
from support import drivers, exports, machine
from support.history import SHELL, check


def texels(added):
    return (1000 + added + np.arange(128, dtype="f4")).reshape(8, 16)


@pytest.mark.only("gdb")
def test_kernel_args_sync_and_check(debugger, run_program, tmp_path):
    old = {"LD_LIBRARY_PATH": drivers.secretive(tmp_path)}
    exports.hide(tmp_path / "libcuda.so.1", exports.AFTER_535)
    program = machine.program("launches_o2")

    debugger.start(program, "quick", at="cuLaunchKernel", env=old)
    assert "only a recording" in debugger.fails("texinfo --args"), "the calls are not hidden"
    debugger.finish()

    # The first kernel takes over a second to add 1 to the texture, in a non-blocking stream.
    debugger.load(program, "slow", env=old)
    debugger.run("set texdump record on\nbreak cuLaunchKernel\nrun")
    assert [each["object"] for each in debugger.json("texinfo --args --json")] == ["surface"]
    debugger.run("finish\ntexdump 2 synced.npy --sync --timeout 30")
    debugger.finish()
    np.testing.assert_array_equal(np.load(tmp_path / "synced.npy"), texels(1))

    options = ("--kernel=blur*", "--args", "--after", "--out={name}.npy", "--debugger=gdb")
    done = run_program(SHELL, *options, "--", program, "stream", 2, env=old)
    assert (done.returncode, done.stdout) == (0, "OK\n"), done.stderr
    sources = [np.load(each) for each in sorted(tmp_path.glob("source_*.npy"))]
    np.testing.assert_array_equal(sources, [texels(1), texels(2)])

    def findings(variables):
        def run(*words):
            return run_program(*words, env=variables)

        _, found = check(run, tmp_path, machine.program("mistakes_o2"), "bad")
        return sorted((each["id"], each["severity"], each["count"]) for each in found)

    expected = findings({})
    assert ("dead-handle", "error", 3) in expected and findings(old) == expected
