"""Stacks with no symbols, and stacks of Python code."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from support import machine, nvcc
from support.history import SHELL, check, marks

pytestmark = [
    pytest.mark.standin,
    pytest.mark.only("gdb"),
    pytest.mark.usefixtures("debugger_name"),
]
PYTHONS = [sys.executable, *filter(None, os.environ.get("TEXDUMP_TEST_PYTHONS", "").split(","))]


def stripped(program, folder):
    subprocess.run(["strip", "-o", folder / "app", program], check=True)
    return folder / "app"


def lines_at(program, offset):
    """Asks addr2line for the file and the line at an offset, and those that it was inlined in."""
    printed = subprocess.check_output(["addr2line", "-i", "-e", program, hex(offset)], text=True)
    return [{"file": file, "line": int(n)} for file, n in re.findall(r"(.+):(\d+)", printed)]


def test_a_stripped_program_is_reported_by_module_and_offset(run_program, tmp_path):
    program, mark = machine.program("mishaps"), marks("mishaps.c")
    app = stripped(program, tmp_path)
    result, (found,) = check(run_program, tmp_path, app, "graph", "bad")
    for what, comment in (("launched", "graph"), ("failed", "wait")):
        call, main = found["stacks"][what]
        assert call["module"] == main["module"] == str(app) and not call["file"]
        assert mark(lines_at(program, call["offset"])) == comment
        assert f"in app+{call['offset']:#x}, from app+{main['offset']:#x}\n" in result.stderr

    _, (named,) = check(run_program, tmp_path, program, "graph", "bad")
    assert [each["offset"] for each in named["stacks"]["failed"]] == [
        call["offset"],
        main["offset"],
    ]


def test_a_trace_of_a_stripped_program_has_its_places(run_program, tmp_path):
    program = machine.program("mishaps")
    result = run_program(SHELL, "trace", "--", stripped(program, tmp_path), "half4", "good")
    assert (result.returncode, result.stdout) == (0, "OK\n"), result.stderr
    (launch,) = json.loads((tmp_path / "texdump-trace/trace.json").read_text())["launches"]
    offset = launch["stack"][0]["offset"]
    assert marks("mishaps.c")(lines_at(program, offset)) == "use"
    assert f">>> in app+{offset:#x}" in result.stderr


_INLINED = """
#include <cstdio>
#include <vector>
template <typename Step> static void run(Step step)
{
    cudaDeviceSynchronize();
    step();
}
int main(int count, char **)
{
    std::vector<float> values(count);
    run([&] { cudaFree(nullptr); });
    values.push_back(1);
    run([&] { cudaFreeHost(nullptr); });
    return puts("OK") < 0;
}
"""


def test_each_call_in_optimised_code_has_its_own_line(debugger, tmp_path):
    """By itself, gdb puts the first call in `run` on that function's opening line."""
    program = nvcc.build(_INLINED, tmp_path / "app", "-O2", "-g")
    code = subprocess.check_output(["objdump", "--disassemble=main", program], text=True)
    calls = re.findall(r"<(cuda\w+)>\n *(\w+):", code)
    debugger.launch().run(f"file {program}\ntbreak main\nrun")
    debugger.python("from texdump.debugger.history import stacks")
    main = int(re.search(r"(\w+) <main>:", code)[1], 16)
    base = debugger.eval("int(gdb.parse_and_eval('&main'))") - main
    assert {called for called, _ in calls} == {"cudaDeviceSynchronize", "cudaFree", "cudaFreeHost"}
    for called, after in calls:
        line = debugger.eval(f"stacks.frames([{base + int(after, 16)}])[0].line")
        assert f"{called}(" in _INLINED.splitlines()[line - 1]
    assert "OK" in debugger.run("continue")


_WITH_RUNTIME = """
#include <cstdio>
struct Large { float values[40]; };
__global__ void plain(float *out) { *out = 1; }
__global__ void large(Large in, float *out, int a, int b, int c, int d, int e, int f) { *out = f; }
__attribute__((noinline)) void report(const char *call, int error) { printf("%s %d", call, error); }
__attribute__((noinline)) void work(char which)
{
    float *out = nullptr;
    if (which == 'm')
        report("cudaMalloc", cudaMalloc((void **)&out, 4)); // m
    if (which == 'p')
        plain<<<1, 1>>>(out); // p
    if (which == 'l')
        large<<<1, 1>>>(Large{}, out, 1, 2, 3, 4, 5, 6); // l
    puts("");
}
int main(int, char **argv) { work(*argv[1]); return puts("OK") < 0; }
"""
_FRAMES_HERE = """
from texdump.debugger.history import stacks
from texdump.debugger.target.threads import frames
def offsets(kernel):
    callers = [each.pc() for each in frames() if each.type() == gdb.NORMAL_FRAME][1:]
    return [each.offset for each in stacks.frames(callers[:24], kernel)]
"""


@pytest.mark.parametrize("options", ["-O3", "-O0", "-O3 -cudart=shared"])
def test_the_runtimes_frames_and_the_stubs_are_known_by_their_code(debugger, tmp_path, options):
    """The runtime gives up on the stand-in, so this stops inside it by breakpoints."""
    rpath = f"-Xlinker=-rpath={nvcc.library_folder()}"
    program = nvcc.build(_WITH_RUNTIME, tmp_path / "full", "-g", rpath, *options.split())
    source = _WITH_RUNTIME.splitlines()
    debugger.launch().python(_FRAMES_HERE)
    debugger.run(f"file {stripped(program, tmp_path)}\nset breakpoint pending on")
    listed = subprocess.check_output(["nm", program], text=True)
    symbols = {name: int(at, 16) for at, name in re.findall(r"(\w+) [tT] (\w+)", listed)}
    for which, function in zip("mpl", ("cudaMalloc", "cudaLaunchKernel", "cudaLaunchKernel")):
        start = int(
            re.search(r"AT_ENTRY.*(0x\w+)", debugger.run(f"starti {which}\ninfo auxv"))[1], 16
        )
        inside = symbols.get(function)
        place = f"*{start - symbols['_start'] + inside}" if inside else function
        debugger.run(f"tbreak {place}\ncontinue\ntbreak pthread_once\ncontinue")
        call, main = debugger.eval(f"offsets({'' if which == 'm' else 'kernel'!r})")
        assert source[lines_at(program, call)[-1]["line"] - 1].endswith(f"// {which}")
        assert source[lines_at(program, main)[0]["line"] - 1].startswith("int main")
        assert "OK" in debugger.run("continue")


#: This stands for a binding such as CuPy, whose own frames are left out.
_BINDING = """
import ctypes
from scripted import cuda
def destroy(value):
    return _destroy(value)
def _destroy(value):
    return cuda.cuTexObjectDestroy(ctypes.c_uint64(value))
"""
_SCRIPT = """
import ctypes, sys, threading
import cupy, scripted

def wörk(value):
    cupy.destroy(value)  # work

def steps():
    yield
    wörk(1003)  # generator

class Holder:
    def __init__(self):
        cupy.destroy(1006)  # constructor

counts = sys.getrefcount(wörk.__code__), sys.getrefcount(wörk.__code__.co_filename)
scripted.cuda.cuTexObjectDestroy(1001)  # direct
for _ in range(3000):
    wörk(1002)  # loop
list(steps())  # list
thread = threading.Thread(target=wörk, args=[1004])
thread.start()
thread.join()
for cell in range(2):
    exec(compile("\\n" * cell + "cupy.destroy(1005)", f"cell{cell}", "exec"))  # exec
Holder()  # holder
assert counts == (sys.getrefcount(wörk.__code__), sys.getrefcount(wörk.__code__.co_filename))

def forever():
    while True:
        scripted.cuda.cuMemFree_v2(ctypes.c_uint64(0))
for _ in range(4):
    threading.Thread(target=forever, daemon=True).start()
print("OK")
"""


@pytest.fixture
def python_path(tmp_path):
    packages = tmp_path / "site-packages"
    (packages / "cupy").mkdir(parents=True)
    (packages / "cupy/__init__.py").write_text(_BINDING)
    shutil.copy(machine.ROOT / "tests/support/scripted.py", tmp_path)
    return f"PYTHONPATH={packages}"


@pytest.mark.parametrize("python", PYTHONS)
def test_a_python_program_is_reported_at_its_lines(run_program, tmp_path, python_path, python):
    script = tmp_path / "скрипт 🙂.py"
    script.write_text(_SCRIPT)
    result, found = check(run_program, tmp_path, "env", python_path, python, script)
    assert (result.returncode, result.stdout) == (0, "OK\n"), result.stderr

    def named(frame):
        if frame["file"] != str(script):
            return f"{frame['file']}:{frame['line']}"
        return f"{frame['function']}: {_SCRIPT.splitlines()[frame['line'] - 1].partition('# ')[2]}"

    stacks = [each["stacks"]["destroyed"] for each in found]
    assert [
        [named(frame) for frame in stack if not frame["file"].endswith("threading.py")]
        for stack in stacks
    ] == [
        ["<module>: direct"],
        ["wörk: work", "<module>: loop"],
        ["wörk: work", "steps: generator", "<module>: list"],
        ["wörk: work"],
        ["cell0:1", "<module>: exec"],
        ["cell1:2", "<module>: exec"],
        ["__init__: constructor", "<module>: holder"],
    ]
    assert found[1]["count"] == 3000 and stacks[0][0]["module"] is None
    assert f"  destroyed  at {script.name}:{stacks[0][0]['line']}\n" in result.stderr


@pytest.mark.parametrize("packages", ["site-packages", "checkout/cupy"])
def test_a_users_folder_may_have_a_bindings_name(run_program, tmp_path, packages):
    binding, script = tmp_path / packages / "cupy/__init__.py", tmp_path / "cupy/mine.py"
    for path, text in ((binding, _BINDING), (script, "import cupy\ncupy.destroy(1001)\n")):
        path.parent.mkdir(parents=True)
        path.write_text(text)
    shutil.copy(machine.ROOT / "tests/support/scripted.py", tmp_path / packages)
    path = f"PYTHONPATH={tmp_path / packages}"
    _, (found,) = check(run_program, tmp_path, "env", path, sys.executable, script)
    stack = found["stacks"]["destroyed"]
    assert [(each["file"], each["line"]) for each in stack] == [(str(script), 2)]


def test_a_trace_of_a_python_program_has_its_lines(run_program, tmp_path):
    shutil.copy(machine.ROOT / "tests/support/scripted.py", tmp_path)
    (tmp_path / "app.py").write_text(
        "from scripted import *\nout = Buffer(bytes(64))\nlaunch('a', out)\nlaunch('a', out)\n"
    )
    result = run_program(SHELL, "trace", "--", sys.executable, "app.py")
    assert result.returncode == 0, result.stderr
    launches = json.loads((tmp_path / "texdump-trace/trace.json").read_text())["launches"]
    assert [(each["stack"][0]["function"], each["stack"][-1]["line"]) for each in launches] == [
        ("call", 3),
        ("call", 4),
    ]
