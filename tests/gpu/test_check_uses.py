"""The verdicts of `texdump check` on lifetimes and order, for real optimised kernels."""

import sys

import pytest
from support import machine
from support.history import check, marks, outline

pytestmark = [pytest.mark.only("gdb"), pytest.mark.usefixtures("debugger_name")]


def race(reader, writer):
    return "unordered", "warning", {"given": reader, "written": writer}


def dead(given, destroyed, **others):
    return "dead-handle", "error", {"given": given, "destroyed": destroyed, **others}


MATERIALS = [
    ("never-written", "warning", {"given": "render", "created": "load"}),
    ("non-finite", "warning", {"given": "render", "created": "load"}),
    dead("render", "unload", created="load"),
]
#: For each finding: its id, its severity, and the marks of its stacks.
MISTAKES = {
    "order": [
        race("still reads", "next upload"),
        race("after d2d", "d2d"),
        race("after timing", "timed"),
        race("after a download", "before a download"),
        race("projector", "volume"),
        ("destroyed-in-use", "warning", {"given": "in use", "destroyed": "freed"}),
    ],
    "parts": [
        race("one layer", "each layer"),
        race("by rows", "upper half"),
        race("by columns", "left half"),
        race("beside a pointer", "pointer"),
        race("beside a surface", "surface"),
    ],
    "table": MATERIALS,
    "graph": [*MATERIALS, race("render", "before a graph")],
    "holders": [
        *(dead(holder, "gone") for holder in ("variable", "argument", "member")),
        ("never-written", "warning", {"given": "blank"}),
    ],
    "stale": [dead("frame", "replaced")],
    "numbers": [("destroyed-in-use", "note", {"given": "last use", "destroyed": "straight after"})],
    "unset": [("bad-handle", "error", {"given": "unset"})],
    "orphan": [dead("orphan", "free")],
}
RAW_KERNEL = """
import sys
import cupy
from cupy.cuda import runtime, texture as t

bad = sys.argv[1] == "bad"
peek = cupy.RawKernel('''extern "C" __global__ void peek(cudaTextureObject_t from, float *to)
                         { *to = tex2D<float>(from, 0.5f, 0.5f); }''', "peek")
channels = t.ChannelFormatDescriptor(32, 0, 0, 0, runtime.cudaChannelFormatKindFloat)
out = cupy.zeros(1, "float32")

def texture(is_written):
    array = t.CUDAarray(channels, 8, 8)
    if is_written:
        array.copy_from(cupy.arange(1, 65, dtype="float32").reshape(8, 8))
    resource = t.ResourceDescriptor(runtime.cudaResourceTypeArray, cuArr=array)
    return array, t.TextureObject(resource, t.TextureDescriptor((1, 1), 0, 0))

blank, (array, made) = texture(not bad), texture(True)
peek((1,), (1,), (blank[1], out))
handle = cupy.uint64(made.ptr)
if bad:
    del made
peek((1,), (1,), (handle, out))
print(float(out[0]))
"""


@pytest.fixture
def findings(run_program, tmp_path):
    def run(program, *arguments):
        options = ["--suppress=leaked", "--suppress=kernel-fault"]
        command = (machine.program(program), *arguments)
        result, found = check(run_program, tmp_path, *command, options=options)
        print(result.stderr)
        assert (result.returncode, result.stdout) == (0, "OK\n")
        seen = outline(found, marks("uses_o2.cu"))
        return sorted(((id_, severity, places) for id_, severity, _, places in seen), key=str)

    return run


@pytest.mark.parametrize("group", MISTAKES)
def test_each_mistake_is_named_and_its_twin_is_not(findings, group):
    assert findings("uses_o2", group, "bad") == sorted(MISTAKES[group], key=str)
    assert findings("uses_o2", group, "good") == []


@pytest.mark.parametrize("group", ["table", "graph", "holders", "stale"])
def test_with_no_ptx_only_the_types_confirm_a_use(findings, group):
    expected = [
        (id_, severity if id_ == "non-finite" or places["given"] == "member" else "note", places)
        for id_, severity, places in MISTAKES[group]
    ]
    assert findings("uses_o2_cubin", group, "bad") == sorted(expected, key=str)
    assert findings("uses_o2_cubin", group, "good") == []


@pytest.mark.parametrize("mode", ["bad", "good"])
def test_a_raw_kernel_of_cupys(run_program, tmp_path, mode):
    pytest.importorskip("cupy")
    (tmp_path / "program.py").write_text(RAW_KERNEL)
    command = (sys.executable, "program.py", mode)
    result, found = check(run_program, tmp_path, *command, options=["--suppress=leaked"])
    assert (result.returncode, result.stdout) == (0, "1.0\n"), result.stderr
    expected = ["dead-handle", "never-written"] if mode == "bad" else []
    assert sorted(each["id"] for each in found) == expected, result.stderr
