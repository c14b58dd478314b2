"""--args and --kernel on the host, with kernels that do nothing."""

import re

import numpy as np
import pytest
from support import machine, pages
from support.process import Process
from support.scene import Texture, write_scene

SOURCE = Texture("float32", (32,), resource="linear")
TARGET = Texture("uint8x4", (5, 3), texture=False, surface=True)
BYSTANDER = Texture("int16", (4, 4))
BUFFER = Texture("float32x2", (12,), resource="linear", texture=False)
SCENE = [SOURCE, TARGET, BYSTANDER, BUFFER]
IDLE_LAUNCHES = 5
recorded = pytest.mark.parametrize("record", ["on", "off"])


def load(debugger, frames, record="off", idle=IDLE_LAUNCHES):
    debugger.load("launcher", write_scene(debugger.directory / "scene", SCENE), frames, idle)
    debugger.run(f"set texdump record {record}")


def frames_in(folder, pattern):
    """The frame that each dump of SOURCE shows."""
    arrays = [np.load(path) for path in sorted(folder.glob(pattern))]
    assert all(each.shape == (32,) and len(set(each)) == 1 for each in arrays)
    return [each[0] for each in arrays]


@pytest.fixture
def shell(run_program, tmp_path):
    def run(*options, frames=3):
        scene = write_scene(tmp_path / "scene", SCENE)
        program = (machine.program("launcher"), scene, frames, IDLE_LAUNCHES)
        result = run_program(machine.BUILD / "texdump", *options, "--", *program)
        assert result.returncode == 2 or result.stdout.endswith("OK\n"), result.stderr
        return result

    return run


def test_args_at_the_start_of_the_call(debugger, tmp_path):
    debugger.scene(SCENE, 1, 1, program="launcher", at="cuLaunchKernel")
    listed = debugger.json("texinfo --args --json")
    keys = ("name", "argument", "offset", "certain", "object", "format", "width")
    assert [[each[key] for key in keys] for each in listed] == [
        ["arg0", 0, 0, False, "texture", "float32", 32],
        ["arg2", 2, 0, True, "pointer", "float32x2", 10],
        ["arg3", 3, 0, False, "surface", "uint8x4", 5],
    ], "the size_t that looks like a handle is none"
    table = debugger.run("texinfo --args")
    assert "filters::blur<2>:" in table and "arg0 (a guess)" in table and "arg2  " in table
    assert debugger.run("texdump --args {kernel}_{name}.npy").count("a guess") == 2
    for name, expected in (("arg2", BUFFER.expected()[2:]), ("arg3", TARGET.expected())):
        np.testing.assert_array_equal(np.load(tmp_path / f"filters.blur_2_{name}.npy"), expected)
    debugger.python("import texdump")
    assert debugger.eval("texdump.textures(args=True)") == listed
    assert len(debugger.eval("texdump.dump(None, 'p.raw', args=True)")) == 3
    debugger.run("finish")
    assert "--kernel" in debugger.fails("texinfo --args")
    assert "{kernel}" in debugger.fails("texdump --all {kernel}.npy")
    debugger.finish()


@recorded
def test_a_watch_dumps_each_launch_in_each_run(debugger, tmp_path, record):
    # cuda-gdb is slow at each launch, and has stops of its own there.
    idle = 50 if debugger.name == "gdb" else IDLE_LAUNCHES
    load(debugger, 4, record, idle)
    debugger.run("texwatch --args {name}.npy --kernel blur")
    debugger.run("texwatch --args packed_{name}.npy --kernel pl*n --after")
    for _ in range(2):
        output = debugger.finish("run")
        assert frames_in(tmp_path, "arg0_*") == [0, 1, 2, 3]
        assert output.count("32 of 32 texels changed") == 3
        stops = int(re.search(r"(\d+) stops", output)[1])
        assert stops >= 4 * idle if record == "off" else stops < 100 or debugger.name == "cuda-gdb"
        assert sorted(each.name for each in tmp_path.glob("packed*")) == [
            "packed_arg2_0000.npy",
            "packed_arg3_0000.npy",
        ], "neither a host address nor a number that is no live handle"
        np.testing.assert_array_equal(
            np.load(tmp_path / "packed_arg2_0000.npy"), BYSTANDER.expected()
        )
        assert np.load(tmp_path / "packed_arg3_0000.npy").tobytes() == BUFFER.stored()[16:]
        for path in tmp_path.glob("*.npy"):
            path.unlink()


@recorded
def test_a_watch_is_a_breakpoint_with_the_launchers_variables(debugger, tmp_path, record):
    load(debugger, 12, record)
    line = (machine.ROOT / "tests/programs/launcher.c").read_text().split("cuMemsetD32")[0]
    place = f"launcher.c:{line.count(chr(10)) + 1}"
    debugger.run(f"tbreak {place} if frame == 2\nrun")
    debugger.run("texwatch source s.npy --kernel filters::blur<2> --if frame != 4 --limit 3")
    debugger.run("ignore 2 1")
    assert "at its limit" in debugger.run(f"tbreak {place} if frame == 8\ncontinue")
    debugger.run(f"enable 2\ntbreak {place} if frame == 10\ncontinue")
    debugger.finish()
    assert frames_in(tmp_path, "s_*") == [3, 5, 6, 8, 9]


@pytest.mark.only("gdb")
def test_a_launch_that_returns_while_the_watch_is_disabled_gets_no_dump(debugger, tmp_path):
    load(debugger, 3)
    debugger.run("set breakpoint pending on\ntexwatch source s.npy --kernel blur --after")
    debugger.run("break cuLaunchKernel\nrun\ndisable 1")
    debugger.run(f"ignore 2 {IDLE_LAUNCHES}\ncontinue\nenable 1")
    debugger.finish("delete 2\ncontinue")
    assert frames_in(tmp_path, "s_*") == [2]


def test_args_at_a_location_and_options_from_the_launchers_frame(debugger, tmp_path):
    load(debugger, 3)
    debugger.run("texwatch --args one_{name}.npy --break cuLaunchKernel --limit 1")
    debugger.run("texwatch source s.npy --kernel blur --timeout frame + 5\nignore 2 2")
    debugger.run("texwatch source never.npy --kernel blur --if frame == 99")
    assert "launched with frame == 99" in debugger.finish("run")
    assert frames_in(tmp_path, "one_arg0_*") == [0] and frames_in(tmp_path, "s_*") == [2]


def test_a_capture_on_another_stream_survives_a_launch_on_the_threads_own(debugger, tmp_path):
    load(debugger, 0)
    debugger.finish("texwatch source s.npy --kernel idle\nrun")
    np.testing.assert_array_equal(np.load(tmp_path / "s_0000.npy"), SOURCE.expected())


@pytest.mark.only("gdb")
def test_a_launch_is_never_looked_up_in_another_context(debugger):
    debugger.scene(SCENE, 1, 1, program="launcher", at="cuLaunchKernel")
    debugger.run("set $spare = use_new_context(0)\ncall (int)cuCtxPopCurrent_v2(0)")
    assert "another context" in debugger.fails("texinfo --args --context $spare")
    debugger.finish()


def test_a_name_that_never_ran_lists_those_that_did(debugger, shell):
    load(debugger, 1)
    launched = "Launched were: filters::blur<2>, idle, plain"
    assert launched in debugger.finish("texwatch --args a.npy --kernel blurr\nrun")
    result = shell("--kernel", "blur(", "--args", "--out", "a.npy", "--debugger", debugger.name)
    assert result.returncode == 1 and launched in result.stderr


def test_the_shell_program_writes_a_page_of_before_and_after(shell, tmp_path):
    result = shell("--kernel", "blur*", "--args", "--after", "--out", "p.html", "--limit", 2)
    assert result.returncode == 0, result.stderr
    found = [each for each in pages.dumps(tmp_path / "p.html") if each["name"].endswith("arg0")]
    assert [each["title"].partition("arg0, ")[2] for each in found] == [
        f"hit {hit}, {phase}"
        for hit in (0, 1)
        for phase in ("before the kernel", "after it, 0 of 32 texels changed")
    ]
    assert [np.frombuffer(each["bytes"], "f4")[5] for each in found] == [0, 0, 1, 1]
    assert all(not each["changed"] and each["variables"] == ["a guess"] for each in found)


def test_a_running_process_is_left_at_the_limit(run_program, standin, tmp_path):
    command = [machine.program("launcher"), write_scene(tmp_path / "scene", SCENE), 4, 1, "wait"]
    program = Process(command, machine.driver_environment(standin), tmp_path)
    program.read_until("waiting\n")
    options = ["--kernel", "blur", "--args", "--limit", 2, "--out", "{name}.npy", "--verbose"]
    shell = Process([machine.BUILD / "texdump", "--pid", program.pid, *options], {}, tmp_path)
    try:
        shell.read_until("Breakpoint 1 at")
        program.end_input()
        assert shell.wait() == 0 and program.wait() == 0, shell.transcript
    finally:
        shell.close()
        program.close()
    assert frames_in(tmp_path, "arg0_*") == [0, 1] and "OK" in program.transcript


@pytest.mark.parametrize(
    ("options", "status", "reason"),
    [
        (("--break", "blur", "--args"), 1, "--kernel NAME"),
        (("--break", "launch", "--args"), 1, "--kernel NAME"),
        (("--break", "launch", "--kernel", "blur", "--args"), 2, "not both"),
        (("--break", "launch", "--all", "--after"), 2, "--after goes with --kernel"),
        (("--kernel", "blur", "--all", "--args"), 2, "give one of"),
        (("--kernel", "idle", "--args"), 1, "given no texture"),
        (("--kernel", "blur", "--args", "--if", "missing"), 1, 'No symbol "missing"'),
    ],
)
def test_what_cannot_be_done_is_said(shell, tmp_path, options, status, reason):
    result = shell(*options, "--out", "a.npy", "--debugger", "gdb", frames=1)
    assert result.returncode == status and reason in result.stderr, result.stderr
    assert not list(tmp_path.glob("*.npy"))


def test_texfetch_needs_a_thread_or_a_texture(debugger):
    debugger.scene(SCENE)
    for line, reason in (
        ("", "stop in a kernel"),
        ("--next", "stop in a kernel"),
        ("--at 1", "needs a TEXTURE"),
        ("textures[0] --at 1 --warp", "leave out TEXTURE"),
        ("textures[2] --at 1,1 --grad 1,2,3", "DX,DY"),
        ("textures[2] --at 1,1 --grad 1,2,3,4 --lod 1", "not both"),
        ("textures[0] --at 1 --grad 1,2", "no gradient"),
    ):
        assert reason in debugger.fails(f"texfetch {line}"), line
    debugger.finish()


@pytest.mark.only("gdb")
def test_a_buffer_below_4_gib_is_listed(debugger, tmp_path):
    debugger.start("habits", "low-buffer", at="cuLaunchKernel")
    _, buffer = debugger.json("texinfo --args --json")
    assert buffer["handle"] < 1 << 32 and buffer["certain"]
    debugger.run("texdump --args {name}.npy")
    assert np.load(tmp_path / "arg1.npy")[:128].tolist() == list(range(128))
    debugger.finish()
