"""What `texdump check` finds in the calls alone, and its stacks, with the runtime at -O3."""

import json
import re
import subprocess
import sys

import pytest
from support import machine
from support.history import SHELL, check, marks, outline

pytestmark = [pytest.mark.only("gdb"), pytest.mark.usefixtures("debugger_name")]
PROGRAM = machine.program("mishaps_o3")
MARK = marks("mishaps_o3.cu")
QUIET = ["--suppress=leaked"]


def test_uploads_with_a_wrong_pitch_or_width(run_program, tmp_path):
    result, found = check(run_program, tmp_path, PROGRAM, "uploads", "bad", options=QUIET)
    assert (result.returncode, result.stdout) == (0, "OK\n"), result.stderr
    assert [(each["id"], MARK(each["stacks"].get("written", []))) for each in found] == [
        ("row-stride", "staged"),
        ("row-stride", "own block"),
        ("row-stride", "dpitch"),
        ("partly-written", None),
    ], result.stderr
    for each, words in zip(found, ("2400.*1804", "2400.*1804", "1804.*2048", "2 bytes for a")):
        assert re.search(words, each["message"])


def test_a_wrong_pitch_at_the_prompt(debugger):
    debugger.launch().run("set texdump record on")
    debugger.start("mishaps_o3", "uploads", "bad")
    assert "300 rows of 1804 (source pitch 2400)" in debugger.run("texhistory picture")
    line = machine.marked_line("mishaps_o3", "// staged")
    assert re.search(f"{line}.*2400.*1804.*row-stride", debugger.run("texdump picture a.png"))
    debugger.finish()


def test_garbage_is_reported_before_it_is_destroyed(run_program, tmp_path):
    result, found = check(run_program, tmp_path, PROGRAM, "garbage", "bad")
    assert outline(found, MARK) == [
        ("bad-handle", "error", 1, {"destroyed": mark}) for mark in ("number", "garbage")
    ], result.stderr


@pytest.mark.parametrize("case", ["uploads", "garbage", "suspects"])
def test_the_correct_twin_is_silent(run_program, tmp_path, case):
    result, found = check(run_program, tmp_path, PROGRAM, case, "good", options=QUIET)
    assert (result.returncode, result.stdout, found) == (0, "OK\n", []), result.stderr


@pytest.mark.alone
@pytest.mark.parametrize(
    ("case", "blocking", "places"),
    [
        ("one suspect", 0, {"launched": "crash", "failed": "copy"}),
        ("suspects", 0, {"launched": "before", "launched 2": "crash", "failed": "copy"}),
        ("suspects", 1, {"launched": "crash", "failed": "crash"}),
    ],
)
def test_a_kernel_that_faults_is_named(run_program, tmp_path, case, blocking, places):
    command = ["env", f"CUDA_LAUNCH_BLOCKING={blocking}", PROGRAM, case, "bad"]
    result, found = check(run_program, tmp_path, *command)
    assert (result.returncode, result.stdout) == (0, "OK\n"), result.stderr
    assert outline(found, MARK) == [("kernel-fault", "error", 1, places)], result.stderr
    assert "scatter" in found[0]["message"] and "error 700" in found[0]["message"]


def test_leaks(run_program, tmp_path):
    result, found = check(run_program, tmp_path, PROGRAM, "leaks", "good")
    assert result.stderr.count("\n") == 2 and len(found) == 2, result.stderr
    assert "left 1 texture and 1 array for its exit" in result.stderr
    result, found = check(run_program, tmp_path, PROGRAM, "leaks", "bad")
    assert "note: 5 textures were never destroyed" in result.stderr


def test_a_stripped_program_has_the_same_offsets(run_program, tmp_path):
    """With symbols, the runtime's frames and the stubs are known by their names."""
    subprocess.run(["strip", "-o", tmp_path / "app", PROGRAM], check=True)

    def offsets(program):
        result, found = check(run_program, tmp_path, program, "uploads", "bad")
        stacks = [stack for each in found for stack in each["stacks"].values()]
        return result.stderr, [list(dict.fromkeys(f["offset"] for f in each)) for each in stacks]

    said, bare = offsets(tmp_path / "app")
    named_said, named = offsets(PROGRAM)
    assert len(bare) > 8 and sorted(bare) == sorted(named), said + named_said
    assert f"  given      in app+{bare[0][0]:#x}, from app+" in said

    traced = run_program(SHELL, "trace", "--", tmp_path / "app", "leaks", "good")
    (launch,) = json.loads((tmp_path / "texdump-trace/trace.json").read_text())["launches"]
    assert launch["stack"][0]["offset"] == bare[0][0], traced.stderr


_CUPY = """\
import cupy
from cupy.cuda import runtime, texture as t
kernel = cupy.RawKernel('''extern "C" __global__ void look(cudaTextureObject_t image, float *out)
    { *out = tex2D<float>(image, 0.5f, 0.5f); }''', "look")
channels = t.ChannelFormatDescriptor(32, 0, 0, 0, runtime.cudaChannelFormatKindFloat)
array, out = t.CUDAarray(channels, 16, 16), cupy.zeros(1, "float32")
resource = t.ResourceDescriptor(runtime.cudaResourceTypeArray, cuArr=array)
def make():
    return t.TextureObject(resource, t.TextureDescriptor())  # created
image = make()
kernel((1,), (1,), (image, out))  # unwritten
runtime.deviceSynchronize()
handle = cupy.uint64(image.ptr)
del image  # destroyed
kernel((1,), (1,), (handle, out))  # stale
runtime.deviceSynchronize()
print("OK")
"""


@pytest.mark.parametrize("with_ptx", [0, 1])
def test_cupys_raw_kernel_is_reported_at_the_python_line(run_program, tmp_path, with_ptx):
    pytest.importorskip("cupy")
    (tmp_path / "app.py").write_text(_CUPY)
    command = ["env", f"CUPY_COMPILE_WITH_PTX={with_ptx}", sys.executable, "app.py"]
    result, found = check(run_program, tmp_path, *command, options=QUIET)
    assert (result.returncode, result.stdout) == (0, "OK\n"), result.stderr

    def mark(stack):
        is_own = (stack[0]["file"] or "").endswith("app.py")
        return is_own and _CUPY.splitlines()[stack[0]["line"] - 1].partition("# ")[2]

    assert {id_: places for id_, _, _, places in outline(found, mark)} == {
        "never-written": {"given": "unwritten", "created": "created"},
        "dead-handle": {"given": "stale", "destroyed": "destroyed", "created": "created"},
    }, result.stderr
