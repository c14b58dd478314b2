"""The shell program picks cuda-gdb by itself, and dumps from inside a kernel."""

import numpy as np
from support import machine


def test_dumps_once_a_launch(run_program, tmp_path):
    watch = ("--break", machine.marked_line("heat"), "--texture", "from", "--out", "from.npy")
    program = (machine.program("heat"), 3, -1, "wait")
    done = run_program(machine.BUILD / "texdump", *watch, "--", *program, input="")
    assert done.returncode == 0 and done.stdout.endswith("OK\n"), done.stderr
    frames = np.fromfile(tmp_path / "frames.raw", np.float32).reshape(4, 4, 32)
    dumps = [np.load(path) for path in sorted(tmp_path.glob("from_*.npy"))]
    assert np.array_equal(dumps, frames[:3])
