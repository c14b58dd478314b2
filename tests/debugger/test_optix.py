"""--kernel on optixLaunch, with a library that looks like libnvoptix."""

import subprocess

import numpy as np
import pytest
from support import machine
from support.watching import Watching

pytestmark = pytest.mark.standin
LIBRARY = machine.BUILD / "tests/programs/libnvoptix.so.1"
#: The ABI, the number of functions and optixLaunch's position, from each release's header.
OPTIX_9_0, OPTIX_7_7 = (105, 52, 41), (84, 48, 39)


def load(debugger, table, record="on"):
    debugger.load("rays_o2", LIBRARY, *table).run(f"set texdump record {record}")


@pytest.mark.parametrize("table", [OPTIX_9_0, OPTIX_7_7])
def test_its_argument_is_the_parameter_block(debugger, table):
    load(debugger, table)
    watch = Watching(debugger, "optix*", skip=1)
    debugger.finish("run")
    assert watch.rows("symbol", "index", "grid", "block", "before", "after") == [
        ("optixLaunch", 3, [16, 4, 1], [1, 1, 1], [[1, 2]], [[2, 2]]),
        ("optixLaunch", 5, [16, 4, 1], [1, 1, 1], [[2, 3]], [[3, 3]]),
    ]
    assert [stack[0][0] for (stack,) in watch.rows("stack")] == ["main", "main"]
    assert watch.counts() == {"copy_block": 3, "optixLaunch": 3}


@pytest.mark.only("gdb")
@pytest.mark.parametrize(
    ("table", "record", "reason"),
    [
        ((999, 52, 41), "on", "does not know OptiX's ABI 999"),
        ((105, 53, 41), "on", "does not know OptiX's ABI 105"),
        (OPTIX_9_0, "off", "not being recorded"),
    ],
)
def test_what_cannot_be_seen_is_said(debugger, table, record, reason):
    load(debugger, table, record)
    watch = Watching(debugger, "optixLaunch")
    assert debugger.finish("run").count(reason) == 1
    assert watch.rows("index") == [] and watch.counts() == {"copy_block": 3}


@pytest.mark.only("gdb")
def test_a_watch_that_begins_too_late_says_so(debugger):
    load(debugger, OPTIX_9_0)
    debugger.run("set breakpoint pending on\ntbreak cuStreamSynchronize\nrun")
    assert "before the watch began" in debugger.run("texwatch --args a.npy --kernel optixLaunch")
    debugger.finish("continue")


def test_the_shell_program_dumps_a_stripped_programs_images(run_program, tmp_path):
    subprocess.check_call(["strip", "-o", tmp_path / "app", machine.program("rays_o2")])
    options = ("--kernel=optixLaunch", "--args", "--after", "--out={name}.npy")
    program = (tmp_path / "app", LIBRARY, *OPTIX_9_0)
    done = run_program(machine.BUILD / "texdump", *options, "--", *program)
    assert done.returncode == 0 and "OK" in done.stdout, done.stderr
    assert [np.load(tmp_path / f"arg0_000{i}.npy").flat[0] for i in range(3)] == [1, 2, 3]
