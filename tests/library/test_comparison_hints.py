"""texdiff's options and hints. An option that it offers must make the two equal."""

import itertools
import re

import numpy as np
import pytest
from support.array_source import random_texels
from support.comparing import against, against_file
from texdump.errors import Error


@pytest.fixture(params=[".npy", ".raw"])
def either(request, tmp_path):
    return tmp_path / f"reference{request.param}"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "reference.npy"


def offered(data, reference, path, **how):
    """The options that texdiff says would make the two equal, or None."""
    try:
        hint = against(data, reference, path, **how)["hint"]
        return hint and hint["options"]
    except Error as error:
        found = re.search("they would match .*?(--.*)", str(error))
        return found and found[1]


def spoiled(array):
    """With one number changed, far from the first."""
    copy = array.copy()
    copy.flat[-2] = copy.flat[-2] / 2 if copy.flat[-2] > array.max() / 4 else array.max()
    return copy


def check_remedy(data, reference, path, axes=None):
    options = offered(data, reference, path, axes=axes)
    assert options and against_file(data, path, axes, options)["equal"], options
    assert offered(data, spoiled(reference), path, axes=axes) is None
    assert against_file(data, path, axes, options)["mismatches"] == 1
    return options


@pytest.mark.parametrize("memory", "CF")
def test_every_order_reads_as_numpy_transposes(either, memory):
    data = random_texels("int16", (2, 5, 7, 3))
    for order in map("".join, itertools.permutations("nhwc")):
        reference = np.asarray(data.transpose(["nhwc".index(axis) for axis in order]), order=memory)
        for axes in "zyxc", "lyxc":
            options = f"--with-layout {order} --region 1,2,5,3"
            assert against(data, reference, either, axes=axes, options=options)["equal"], order


@pytest.mark.parametrize(
    ("shape", "axes", "order", "options"),
    [
        ((200, 300), "yx", (1, 0), "wh"),
        ((9, 9, 2), "yxc", (1, 0, 2), "wh"),
        ((20, 30, 3), "yxc", (2, 0, 1), "chw"),
        ((20, 30, 4), "yxc", (2, 1, 0), "cwh"),
        ((4, 5, 6, 3), "lyxc", (0, 3, 1, 2), "chw"),
        ((4, 5, 6, 3), "zyxc", (3, 0, 1, 2), "cnhw"),
        ((4, 5, 6), "zyx", (2, 1, 0), "whn"),
    ],
)
def test_an_order_is_named_on_either_side(either, shape, axes, order, options):
    data = random_texels("float32", shape)
    turned = np.ascontiguousarray(data.transpose(order))
    assert check_remedy(data, turned, either, axes) == f"--with-layout {options}"
    uploaded = check_remedy(turned.reshape(shape), data, either, axes)
    assert uploaded == f"--layout {options}" or shape[0] == shape[1]


def test_a_column_major_upload_is_called_transposed(path):
    matrix = np.asfortranarray(random_texels("float32", (200, 300)))
    hint = against(matrix.ravel("F").reshape(200, 300), matrix, path)["hint"]
    assert (hint["id"], hint["options"]) == ("layout", "--layout wh")
    assert "transposed, in column-major order" in hint["message"]


@pytest.mark.parametrize(
    ("own", "pick", "options"),
    [
        (4, lambda a: a[..., :3], "--channels rgb"),
        (4, lambda a: a[..., 2::-1], "--channels bgr"),
        (4, lambda a: a[..., :3].transpose(2, 0, 1), "--channels rgb --with-layout chw"),
        (4, lambda a: a[..., 3], "--channels a"),
        (4, lambda a: a[..., [1, 2, 3, 0]], "--channels gbar"),
        (1, lambda a: a[..., [0, 0, 0]], "--channels rrr"),
    ],
)
def test_channels_are_named(either, own, pick, options):
    data = random_texels("uint8", (6, 11, own))
    assert check_remedy(data, np.ascontiguousarray(pick(data)), either) == options


def test_channels_pick_from_a_reference_that_has_more(path):
    data = random_texels("uint8", (6, 11, 4))
    other_alpha = data ^ np.uint8([0, 0, 0, 1])
    assert offered(data[..., :3], other_alpha, path) == "--channels rgb"
    assert against_file(data, path)["hint"] is None
    assert against_file(data, path, options="--channels rgb")["equal"]
    values = against_file(data, path, options="--channels a")["first_values"]
    assert values == {"actual": [data[0, 0, 3]], "expected": [other_alpha[0, 0, 3]]}
    with pytest.raises(Error, match=r"\(6, 11, 4\); the sizes agree with --channels rgb$"):
        against(data, ~data[..., :3], path)
    with pytest.raises(Error, match="names a, but tex is uint8x3"):
        against(data[..., :3], data, path, options="--channels rgba")


@pytest.mark.parametrize("memory", "CF")
@pytest.mark.parametrize("dtype", ["<c8", ">c8", "<c16"])
def test_complex_numbers_are_two_channels(path, dtype, memory):
    data = random_texels("float32", (5, 7, 2))
    numbers = data.view("c8")[..., 0]
    assert against(data, np.asarray(numbers, dtype, memory), path)["equal"]
    assert against(data, numbers.ravel().astype(dtype), path)["equal"]
    assert offered(data, np.asarray(numbers.T, dtype, memory), path) == "--with-layout wh"
    assert against(data, np.asarray(numbers.conj(), dtype, memory), path)["mismatches"] == 35


def decoded(values):
    return np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)


def encoded(values):
    return np.where(values <= 0.0031308, values * 12.92, 1.055 * values ** (1 / 2.4) - 0.055)


BYTES = random_texels("uint8", (40, 50, 4))
WORDS = random_texels("uint16", (40, 50, 4))
UNIT = np.random.default_rng(0).random((40, 50, 4), np.float32)


@pytest.mark.parametrize(
    ("one", "other", "hint", "words"),
    [
        (BYTES, BYTES / np.float32(255), "scaled", "0..255"),
        (BYTES, BYTES * np.float32(1 / 255), "scaled", "0..255"),
        (BYTES, (BYTES / 255).astype("f2"), "scaled", "0..255"),
        (WORDS, WORDS / 65535, "scaled", "0..65535"),
        (BYTES, BYTES * np.uint16(257), "scaled", "0..65535"),
        (UNIT, UNIT * 255, "scaled", "0..255"),
        (UNIT, np.uint8(UNIT * 255 + 0.5), "scaled", "from 0..1 to 0..255 and rounded$"),
        (UNIT, np.uint8(UNIT * 255), "scaled", "0..255 and rounded down"),
        (BYTES > 99, np.uint8(BYTES > 99) * 255, "scaled", "0..255"),
        (UNIT, decoded(UNIT), "srgb", "sRGB$"),
        (UNIT, np.dstack([encoded(UNIT[..., :3]), UNIT[..., 3]]), "srgb", "alpha is linear"),
        (BYTES, np.float32(decoded(BYTES / 255)), "srgb", "0..255"),
        (BYTES, np.uint8(decoded(BYTES / 255) * 255 + 0.5), "srgb", "from sRGB and rounded"),
        (UNIT, np.uint8(encoded(UNIT) * 255 + 0.5), "srgb", "encoded as sRGB, scaled"),
    ],
)
def test_scales_and_curves_are_named_either_way(path, one, other, hint, words):
    for data, reference in (one, other), (other, one):
        found = against(data, reference, path)["hint"]
        assert found["id"] == hint and re.search(words, found["message"]), found
        assert against(data, spoiled(reference), path)["hint"] is None


def test_a_hint_names_the_side_and_the_direction(path):
    linear = np.uint8(decoded(BYTES / 255) * 255 + 0.5)
    assert "reference decoded from" in against(linear, BYTES, path)["hint"]["message"]
    assert "texture decoded from" in against(BYTES, linear, path)["hint"]["message"]
    message = against(BYTES, BYTES / 255, path)["hint"]["message"]
    assert message == "with the reference scaled from 0..1 to 0..255 and rounded"


def test_unrelated_data_gets_no_hint(path):
    for data, reference, tolerance in [
        (0 * BYTES, WORDS // 1000, 0),
        (0 * BYTES, UNIT / 1000, 0),
        (BYTES, UNIT, 1),
        (UNIT, BYTES, 1),
        (BYTES // 2, BYTES // 2 + 1, 0),
        (UNIT, UNIT * np.float32(1.0001), 0),
    ]:
        assert against(data, reference, path, tolerance=tolerance)["hint"] is None


def test_a_hint_holds_past_the_first_band(path):
    data = random_texels("uint8", (1100, 1000))
    assert against(data, data / 255, path)["hint"]["id"] == "scaled"
    assert against(data, spoiled(data / 255), path)["hint"] is None


def test_a_relative_tolerance_is_numpys(path):
    random = np.random.default_rng(0)
    reference = random.normal(0, 1, (30, 40, 5)) * 10.0 ** random.integers(-4, 4, (30, 40, 5))
    data = reference * random.normal(1, 5e-4, reference.shape)
    data[0, :3, 0], reference[0, :3, 0] = (1, np.inf, np.nan), (np.inf, np.inf, np.nan)
    result = against(data, reference, path, options="--rtol 1e-3", tolerance=1e-5)
    wrong = ~np.isclose(data, reference, 1e-3, 1e-5, equal_nan=True).all(-1)
    assert 50 < result["mismatches"] == wrong.sum() < 600
    result = against(np.float32([1001, 2]), np.float32([1000, 1.5]), path, options="--rtol 0.01")
    assert (result["mismatches"], result["worst"]["x"], result["max_error"]) == (1, 1, 1)


@pytest.mark.parametrize("dtype", ["uint64", "int64"])
def test_64_bit_integers_are_exact(either, dtype):
    data = random_texels(dtype, (9, 300, 16))
    data[8, 299, :2] = np.iinfo(dtype).min, np.iinfo(dtype).max
    reference = data.copy()
    assert against(data, reference, either)["equal"]
    reference[8, 299, 15] ^= 1
    reference[2, 1, 7] ^= 2
    result = against(data, reference, either, tolerance=1)
    assert (result["mismatches"], result["max_error"]) == (1, 2)
    assert against_file(data, either, options="--region 0,8,300,1")["first_values"] == {
        "actual": data[8, 299].tolist(),
        "expected": reference[8, 299].tolist(),
    }


def test_64_bit_integers_against_other_types(path):
    data = np.int64([2**60, 2**60 + 1, -1, -(2**53) - 1])
    assert against(data, data.astype("f8"), path)["mismatches"] == 2
    assert against(data, data.astype("u8"), path)["mismatches"] == 2


def test_bfloat16(either):
    bits = UNIT[..., 0].view("u4")
    stored = np.uint16((bits + 0x7FFF + (bits >> 16 & 1)) >> 16)
    values = (np.uint32(stored) << 16).view("f4")
    how = {"options": "--as bfloat16"}
    reference = stored if either.suffix == ".raw" else values
    assert against(stored, reference, either, **how)["equal"]
    found = against(stored, reference[::-1], either, **how)
    assert found["first_values"] == {"actual": [values[0, 0]], "expected": [values[-1, 0]]}
    hint = against(stored, UNIT[..., 0], either.with_suffix(".npy"), **how)["hint"]
    assert hint["message"] == "with the reference rounded to bfloat16"


@pytest.mark.parametrize("fill", ["rolled", "zeros", "noise"])
@pytest.mark.parametrize(
    ("size", "shift", "words"),
    [
        ((1, 9, 7), (0, 1, 0), "1 row down"),
        ((1, 300, 200), (0, -1, 0), "1 row up"),
        ((1, 300, 200), (0, 16, -3), "3 columns left and 16 rows down"),
        ((1, 1, 200), (0, 0, 2), "2 columns right"),
        ((5, 90, 20), (0, 0, -1), "1 column left"),
        ((5, 9, 20), (-1, 0, 0), "1 slice to lower z"),
    ],
)
def test_a_shift_is_named(either, size, shift, words, fill):
    reference = random_texels("float32", (*size, 2))
    data = np.roll(reference, shift, (0, 1, 2))
    for axis, by in enumerate(shift if fill != "rolled" else ()):
        edge = np.moveaxis(data, axis, 0)[slice(by) if by >= 0 else slice(by, None)]
        edge[...] = random_texels("float32", edge.shape, 1) * 100 * (fill == "noise")
    assert against(data, reference, either, axes="zyxc")["hint"] == {
        "id": "shifted",
        "message": f"with the reference shifted {words}, where the two overlap",
        "options": None,
    }
    data[tuple(side // 2 for side in size)] += 1
    assert against(data, reference, either, axes="zyxc")["hint"] is None


def test_a_shift_is_found_in_a_region_of_a_picture_that_is_mostly_flat(path):
    reference = np.zeros((400, 500, 1), "uint8")
    reference[300:320, 100:130] = 255
    found = against(np.roll(reference, 2, 0), reference, path, options="--region 50,200,300,150")
    assert "2 rows down" in found["hint"]["message"]


@pytest.mark.parametrize("wrong", [np.s_[-1], np.s_[0, 0], np.s_[:, :2], np.s_[20, 20]])
def test_a_flat_picture_with_a_wrong_edge_is_not_shifted(path, wrong):
    flat = np.full((40, 50, 1), 9, "uint8")
    other = flat.copy()
    other[wrong] = 77
    assert against(flat, other, path)["hint"] is None
    assert against(other, flat, path)["hint"] is None
