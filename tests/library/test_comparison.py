"""texdiff's work against files as NumPy writes them, and texprint's grid."""

import ctypes
import os

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.comparing import against, against_file
from support.host_texture import HostTexture
from support.sources import source_of, whole
from texdump.errors import Error
from texdump.native import lib
from texdump.text import grid
from texdump.text.words import number_text

AXES = ["x", "xc", "yx", "yxc", "zyx", "zyxc", "lyxc", "lx", "fyx", "lfyxc"]
DTYPES = ["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("reference") / "reference.npy"


def mismatches(source, other):
    both = source.pointer(), whole(source), other.pointer(), whole(other)
    return lib.td_compare(lib.td_comparison(*both)).mismatches


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(
    axes=st.sampled_from(AXES),
    dtype=st.sampled_from(DTYPES),
    byte_order=st.sampled_from("<>"),
    order=st.sampled_from("CF"),
    version=st.sampled_from([(1, 0), (2, 0), (3, 0)]),
    seed=st.integers(0, 1 << 30),
)
def test_any_file_that_numpy_writes(path, axes, dtype, byte_order, order, version, seed):
    random = np.random.default_rng(seed)
    sides = {axis: int(random.integers(1, 5 if axis in "lc" else 9)) for axis in axes}
    if "f" in axes:
        sides.update(f=6, y=sides["x"])
    shape = [sides[axis] for axis in axes]
    reference = random.integers(-100 * (dtype[0] in "if"), 2 if dtype == "?" else 100, shape)
    data = (reference + random.integers(1, 9, shape) * (random.random(shape) < 0.1)).astype("f4")
    with open(path, "wb") as file:
        saved = np.asarray(reference, np.dtype(dtype).newbyteorder(byte_order), order)
        np.lib.format.write_array(file, saved, version)

    result = against_file(data, path, axes)
    errors = np.abs(data - reference)
    errors = errors.max(-1) if "c" in axes else errors
    assert (result["mismatches"], result["max_error"]) == (np.count_nonzero(errors), errors.max())
    if errors.any():

        def place(index):
            at = dict(zip(axes, index))
            return {name: at.get(name[0], 0) for name in ("x", "y", "z", "layer", "face")}

        wrong = np.argwhere(errors)
        assert result["first"] == place(wrong[0])
        assert result["worst"] == place(np.unravel_index(errors.argmax(), errors.shape))
        assert result["bounds"] == {"min": place(wrong.min(0)), "max": place(wrong.max(0))}


@pytest.mark.parametrize("order", "CF")
def test_a_volume_of_many_bands(path, order):
    data = np.random.default_rng(0).random((40, 260, 270), np.float32)
    reference = np.array(data, np.float64, order=order)
    reference[39, 0, 0] += 2
    reference[1, 259, 269] += 1
    result = against(data, reference, path, axes="zyx")
    assert (result["mismatches"], result["first"]["z"], result["worst"]["z"]) == (2, 1, 39)


def test_special_values_and_tolerance(path):
    data = np.float32([np.nan, np.inf, -0.0, 1, 2, np.nan, np.inf])
    reference = np.float32([-np.nan, np.inf, 0, 1.25, 2.5, 3, -np.inf])
    assert against(data, reference, path)["mismatches"] == 4
    result = against(data, reference, path, tolerance=0.25)
    assert (result["mismatches"], result["first"]["x"], result["max_error"]) == (3, 4, np.inf)
    assert mismatches(source_of(data), source_of(reference)) == 4


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda a: a[:, ::-1], "flipped vertically"),
        (lambda a: a[:, :, ::-1], "flipped horizontally"),
        (lambda a: a[::-1], "flipped along z"),
        (lambda a: a[:, ::-1, ::-1], "flipped both"),
        (lambda a: a.swapaxes(1, 2), "transposed"),
        (lambda a: a[..., [2, 1, 0, 3]], "bgra"),
        (lambda a: a[..., [1, 2, 3, 0]], "argb"),
        (lambda a: a.astype("f8") * (1 + 1e-12), "rounded to float32"),
    ],
)
def test_hints(path, change, words):
    data = np.random.default_rng(1).random((3, 7, 7, 4), np.float32)
    assert words in against(data, change(data), path)["hint"]["message"]
    spoiled = change(data).copy()
    spoiled[2, 6, 5] = 9
    assert against(data, spoiled, path)["hint"] is None


def test_a_raw_file_of_the_transpose(path):
    data = np.arange(15, dtype=np.uint16).reshape(3, 5)
    path.with_suffix(".raw").write_bytes(data.T.tobytes())
    assert against_file(data, path.with_suffix(".raw"))["hint"]["id"] == "transposed"


def test_shapes_that_fit(path):
    data = np.arange(48, dtype=np.uint8).reshape(4, 12)
    for reference in (data[..., None], data[None], data.ravel(), data.reshape(4, 4, 3)):
        assert against(data, reference, path)["equal"]
    for reference in (data, data[1:3, 2:7]):
        result = against(data, reference, path, options="--region 2,1,5,2")
        assert result["equal"] and result["texels"] == 10
    with pytest.raises(Error, match=r"shape \(2, 24\), but tex has \(4, 12\), .* \(2, 5\)"):
        against(data, data.reshape(2, 24), path, options="--region 2,1,5,2")


def test_bad_files(path):
    data = np.zeros((4, 4), np.float32)
    for reference, words in [
        (data.astype(np.clongdouble), "holds <c32"),
        (np.zeros(16, [("a", "f4")]), "holds records"),
        (np.array(["a"] * 16), "holds <U1"),
        (np.zeros((0, 4)), r"shape \(0, 4\)"),
        (np.float32(1), r"shape \(\)"),
    ]:
        with pytest.raises(Error, match=words):
            against(data, reference, path)
    np.save(path, data)
    good = path.read_bytes()
    for contents, words in [
        (good[:-1], "cut short"),
        (b"", "not an .npy"),
        (good.replace(b"(4, 4), } " + b" " * 20, b"(4, " + b"9" * 21 + b"), } "), "cut short"),
        (good.replace(b"(4, 4)", b"(4,-4)"), "malformed"),
        (good.replace(b"NUMPY\1", b"NUMPY\4"), "version 4"),
    ]:
        path.write_bytes(contents)
        with pytest.raises(Error, match=f"reference.npy: .*{words}"):
            against_file(data, path)
    os.mkfifo(path.with_name("pipe.raw"))
    for name, words in [("pipe.raw", "regular"), ("no.npy", "No such"), ("a.gif", "one of .npy")]:
        with pytest.raises(Error, match=words):
            against_file(data, path.with_name(name))


def digits(text):
    return len(text.split("e")[0].replace(".", "").strip("-0"))


def test_floats_print_in_the_shortest_form_that_reads_back():
    halves = np.arange(0, 1 << 16, 7, dtype=np.uint16).view(np.float16)
    singles = np.frombuffer(np.random.default_rng(0).bytes(20000), np.float32)
    powers = np.ldexp(np.float32(1), np.arange(-149, 128))
    for values, kind in ((halves, lib.TD_TYPE_FLOAT16), ([*singles, *powers], lib.TD_TYPE_FLOAT32)):
        for value in filter(np.isfinite, values):
            text = number_text(float(value), kind)
            assert type(value)(text).tobytes() == value.tobytes()
            assert text.lstrip("-").isdigit() or digits(text) == digits(str(value))


def test_grids():
    def lines(data, axes, **box):
        source = source_of(data, axes)
        part = whole(source)
        for axis, index in box.items():
            setattr(part.box, axis, index)
            setattr(part.box, {"x": "width", "y": "height", "z": "depth"}[axis], 1)
            part.axes &= ~getattr(lib, f"TD_AXIS_{axis.upper()}")
        return list(grid.tables(source, part))

    assert lines(np.float32([[0.1, -2], [np.nan, 1e20]]), "yx") == [
        "     x=0    x=1",
        "y=0  0.1     -2",
        "y=1  nan  1e+20",
    ]
    assert lines(np.int8([[1, -2], [3, 4]]), "xc") == ["     x=0    x=1", "  (1,-2)  (3,4)"]
    volume = np.arange(8, dtype=np.uint8).reshape(2, 2, 2)
    assert lines(volume, "zyx")[4:] == ["z=1:", "     x=0  x=1", "y=0    4    5", "y=1    6    7"]
    assert lines(volume, "zyx", x=1) == ["x=1:", "     y=0  y=1", "z=0    1    3", "z=1    5    7"]
    assert lines(volume, "zyx", y=1) == ["y=1:", "     x=0  x=1", "z=0    2    3", "z=1    6    7"]
    cubes = np.arange(12, dtype=np.uint8).reshape(2, 6, 1, 1)
    assert lines(cubes, "lfyx")[-3:] == ["layer 1, face 5 (-z):", "     x=0", "y=0   11"]


@pytest.mark.parametrize(
    ("axes", "picked", "sides"),
    [
        ("xc", 0, (8, 1, 1)),
        ("yx", 0, (16, 16, 1)),
        ("zyxc", 0, (4, 16, 2)),
        ("zyxc", 1, (1, 4, 16)),
    ],
)
def test_a_large_part_is_cut_to_a_corner(axes, picked, sides):
    source = source_of(np.zeros([4 if axis == "c" else 40 for axis in axes], np.uint8), axes)
    part = whole(source)
    if picked:
        part.box.width, part.axes = 1, part.axes & ~lib.TD_AXIS_X
    box = grid.shown_part(source.layout, part, asked=False).box
    assert (box.width, box.height, box.depth) == sides


def test_holes_are_marked_and_not_compared():
    def read_holes(source, plane, box, buffer):
        ctypes.memmove(buffer, b"\0\1\0", 3)

    source = source_of(np.uint8([1, 2, 3]))
    reader = type(source.read)(read_holes)
    source.read_holes = reader
    assert list(grid.tables(source, whole(source)))[1].split() == ["1", "--", "3"]
    assert mismatches(source, source_of(np.uint8([1, 0, 0]))) == 1


def test_a_pointer_with_a_layout_is_compared_by_value():
    data = np.arange(15, dtype=np.uint8).reshape(3, 5)
    other = HostTexture.pitched(np.float32(data), pitch=32)
    other.native.description.object = lib.TD_OBJECT_POINTER
    asked = lib.td_diff_request(b"tex", b"mat", other.native.pointer())
    assert not lib.td_diff(HostTexture(data).native, asked).difference.mismatches
    assert lib.td_diff(HostTexture(data + 1).native, asked).difference.mismatches == 15
