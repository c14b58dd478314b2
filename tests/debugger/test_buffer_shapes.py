"""The shapes that --args gives to buffers, with kernels that do nothing."""

import numpy as np
import pytest
from PIL import Image
from support import machine, pages, photos
from support.tracing import script

pytestmark = pytest.mark.standin

PLANES = np.moveaxis(photos.photo("chelsea.png", "RGB", (300, 200)), -1, 0) / np.float32(255)
PICTURE = PLANES[0]
#: Each kernel's buffer, and what its line says with a recording and without one.
EXPECTED = {
    "pitched": (PICTURE, "shape from its pitched allocation", "inferred from the arguments"),
    "packed": (PICTURE, "inferred from the arguments", "inferred from the arguments"),
    "planar": (np.dstack(PLANES), "inferred from the arguments", "inferred from the arguments"),
    "pooled": (PICTURE, "inferred from the arguments", "inferred from the arguments"),
    "described": (PICTURE.T, "partly inferred, with rows from the extents", "the extents"),
    "counted": (PICTURE.T, "inferred from an earlier launch", "inferred from an earlier launch"),
    "volume": (PICTURE.reshape(5, 40, 300), "shape from a 2D or 3D copy", None),
    "sampled": (PICTURE, "shape from a texture over its memory", None),
}


@pytest.fixture(autouse=True)
def picture_file(tmp_path):
    (tmp_path / "picture.raw").write_bytes(PLANES.tobytes())


@pytest.fixture
def dump(run_program):
    def run(kernel, out, *options):
        options = ("--kernel", kernel, "--args", "--out", out, "--debugger", "gdb", *options)
        result = run_program(machine.BUILD / "texdump", *options, "--", machine.program("shapes"))
        assert (result.returncode, result.stdout) == (0, "OK\n"), result.stderr
        return result.stderr

    return run


@pytest.mark.parametrize("is_recorded", [True, False])
def test_each_kind_of_memory_gives_its_picture(dump, tmp_path, is_recorded):
    lines = dump("*", "{kernel}.npy", "--after", *["--no-record"] * (not is_recorded)).splitlines()
    for kernel, (image, *words) in EXPECTED.items():
        if words[not is_recorded]:
            (path,) = tmp_path.glob(f"{kernel}_*.npy")
            (line,) = (each for each in lines if path.name in each)
            assert words[not is_recorded] in line
            np.testing.assert_array_equal(np.load(path), image, line, strict=True)


def test_planes_make_a_colour_picture(dump, tmp_path):
    dump("planar", "a.png", "--range", "0,1")
    (path,) = tmp_path.glob("*.png")
    np.testing.assert_array_equal(Image.open(path), np.rint(np.dstack(PLANES) * 255))


def test_a_buffer_with_no_end_is_cut_and_says_so(dump, tmp_path):
    output = dump("endless", "a.npy")
    assert "no shape is known" in output and "nothing tells where arg0 ends" in output
    assert np.load(next(tmp_path.glob("*.npy"))).nbytes == 16 << 20


def test_only_a_sure_shape_has_findings_about_its_layout(dump):
    assert "row-stride" in dump("sheared", "a.npy")
    output = dump("mislaid", "a.npy")
    assert "400x150 float32" in output and "inferred" in output and "row-stride" not in output
    assert "row-stride" in dump("mislaid", "a.npy", "--size", "400,150")


def test_the_table_and_json_say_where_a_shape_came_from(debugger):
    debugger.load("shapes").run("set texdump record on\nset breakpoint pending on")
    debugger.run("break cuLaunchKernel\nrun")
    (buffer,) = debugger.json("texinfo --args --json")
    keys = ("shape_from", "shape_is_inferred", "width", "height", "format")
    assert [buffer[key] for key in keys] == ["allocation", False, 300, 200, "float32"]
    debugger.run("ignore 1 2\ncontinue")
    table = debugger.run("texinfo --args")
    assert "Shape from" in table and "300x200" in table and "arguments (inferred)" in table
    debugger.finish()


BOTH_STATES = """
from texdump.debugger.kernel import arguments, launch, shapes
from texdump.debugger.session import any_session
with any_session() as session:
    given, shaper = launch.current(session), shapes.Shapes()
    references = arguments.references(session, given).references
    (window,) = shaper.windows(session, given, references)
    after = bytearray(open("picture.raw", "rb").read(240000).ljust(window, b"\\0"))
    contents = {0: shapes.Contents(memoryview(bytes(window)), memoryview(after))}
    (buffer,) = shaper.shaped(session, given, references, contents)
    del contents
    after.clear()
"""


@pytest.mark.only("gdb")
def test_a_window_and_its_changes_give_the_shape(debugger):
    debugger.start("shapes", at="cuLaunchKernel")
    debugger.run("break cuLaunchKernel\nignore 2 5\ncontinue")
    debugger.python(BOTH_STATES)
    window, *found = debugger.eval(
        "[window, buffer.size, buffer.shape_from, buffer.typed.size[:2]]"
    )
    assert found == [PICTURE.nbytes, "arguments", [300, 200]]
    assert PICTURE.nbytes < window < 5 * PICTURE.nbytes
    debugger.finish()


def test_a_size_is_only_for_the_buffers_that_have_no_sure_shape(dump, tmp_path):
    output = dump("p[ia]*", "{kernel}.npy", "--size=150x400", "--as=float", "--after")
    (pitched,), (packed,) = (tmp_path.glob(f"{name}_*.npy") for name in ("pitched", "packed"))
    np.testing.assert_array_equal(np.load(pitched), PICTURE, strict=True)
    np.testing.assert_array_equal(np.load(packed), PICTURE.reshape(400, 150), strict=True)
    assert output.count("shape from the options") == 1


@pytest.mark.standin
def test_a_page_has_a_buffer_before_and_after_its_kernel(run_program, tmp_path):
    options = ("--kernel", "copy_out", "--args", "--after", "--out", "a.html", "--debugger", "gdb")
    result = run_program(
        machine.BUILD / "texdump", *options, "--", machine.program("relay"), "plain"
    )
    assert (result.returncode, result.stdout) == (0, "OK\n"), result.stderr
    shown = [each for each in pages.dumps(tmp_path / "a.html") if each["name"] == "copy_out arg0"]
    assert [each["bytes"] for each in shown] == [bytes([n]) * 64 for n in (0, 1, 1, 2, 2, 3)]
    assert [each["changed"] for each in shown] == [False, True] * 3


_FIFTH_TEXTURE = """
array, handle = ctypes.c_void_p(), ctypes.c_uint64()
call("cuArrayCreate_v2", ctypes.byref(array), (ctypes.c_uint64 * 3)(155, 3, 1 << 32 | 3))
while handle.value != 5:
    resource, sampler = (ctypes.c_uint64 * 18)(0, array.value), (ctypes.c_uint32 * 26)()
    call("cuTexObjectCreate", ctypes.byref(handle), resource, sampler, None)
out = Buffer(bytes((ctypes.c_uint32 * 465)(*range(465))))
launch("_Z4copyyPjii", handle, out, 155, 3, block=128)
"""


def test_a_handle_is_no_side(run_program, tmp_path):
    """With handle 5 for a width, 155x3 numbers would make three planes of 5x31."""
    options = ("--kernel=copy", "--args", "--out={name}.raw", "--debugger=gdb")
    result = run_program(machine.BUILD / "texdump", *options, "--", *script(_FIFTH_TEXTURE))
    assert (result.returncode, result.stdout) == (0, "OK\n"), result.stderr
    (path,) = tmp_path.glob("arg1*.raw")
    assert np.fromfile(path, "u4").tolist() == list(range(465)), result.stderr
