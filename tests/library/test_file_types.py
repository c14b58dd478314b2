"""Each file type is read back by another library."""

import struct
import zlib

import numpy as np
import pytest
from PIL import Image
from support.array_source import PLAIN_TYPES, ArraySource, random_texels
from texdump.errors import Error
from texdump.native import lib


def decode(path, mode):
    with Image.open(path) as image:
        return np.atleast_3d(np.array(image.convert(mode)))


def inflate_png(path):
    """The filtered rows. Unlike Pillow, this checks every CRC and the Adler sum."""
    data, at, deflated = path.read_bytes(), 8, []
    while at < len(data):
        size, kind = struct.unpack_from(">I4s", data, at)
        body = data[at + 4 : at + 8 + size]
        assert struct.unpack_from(">I", data, at + 8 + size) == (zlib.crc32(body),)
        deflated += [body[4:]] if kind == b"IDAT" else []
        at += size + 12
    assert kind == b"IEND"
    return zlib.decompress(b"".join(deflated))


@pytest.mark.parametrize("letters, mode", [("r", "L"), ("rgb", "RGB"), ("rgba", "RGBA")])
@pytest.mark.parametrize("name", ["a.png", "a.bmp", "a.tga", "A.PNG"])
def test_lossless_pictures(tmp_path, name, letters, mode):
    for size in (1, 1), (1, 37), (37, 1), (205, 333):
        texels = random_texels("uint8", (*size, 4))
        texels[20:30] = 7
        path = ArraySource(texels).write(tmp_path / name, channels=letters)
        assert np.array_equal(decode(path, mode), texels[..., : len(letters)])


@pytest.mark.parametrize("size, spread", [((2600, 2300), 8), ((2, 500_000), 256), ((90_000, 2), 2)])
def test_png_in_many_pieces(tmp_path, size, spread):
    texels = random_texels("uint8", (*size, 3)) // (256 // spread)
    path = ArraySource(texels).write(tmp_path / "a.png")
    assert len(inflate_png(path)) == texels.size + size[0]
    assert np.array_equal(decode(path, "RGB"), texels)


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((1901, 1003), {}),
        ((1201, 1103), {"zoom": 2}),
        ((1901, 1003), {"flip": True}),
        ((7, 700_000), {}),
    ],
)
def test_png_is_written_while_it_is_painted(tmp_path, shape, options):
    """Over several bands, so that the rows in hand are used again; also in rows longer than one."""
    levels = random_texels("uint8", (*shape, 4))
    path = ArraySource(levels / np.float32(255)).write(tmp_path / "a.png", **options)
    zoom = options.get("zoom", 1)
    expected = levels[:: -1 if "flip" in options else 1, :, :3].repeat(zoom, 0).repeat(zoom, 1)
    assert np.array_equal(decode(path, "RGB"), expected)


def test_png_predicts_every_neighbourhood(tmp_path):
    edges = np.array([0, 1, 2, 3, 63, 64, 126, 127, 128, 129, 191, 253, 254, 255], "uint8")
    texels = np.random.default_rng(0).choice(edges, (400, 400, 1))
    assert np.array_equal(decode(ArraySource(texels).write(tmp_path / "a.png"), "L"), texels)


def test_png_of_16384_squared(tmp_path, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", None)
    line = random_texels("uint8", 2 * 16384) // 64
    texels = np.lib.stride_tricks.sliding_window_view(line, 16384)[:16384]
    path = ArraySource(texels[..., None]).write(tmp_path / "a.png")
    with Image.open(path) as image:
        assert image.size == (16384, 16384)
        for y in 0, 9001, 16383:
            assert image.crop((0, y, 16384, y + 1)).tobytes() == texels[y].tobytes()
    path.unlink()


@pytest.mark.parametrize("name", ["a.jpg", "a.jpeg"])
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_jpeg(tmp_path, name, mode):
    y, x = np.mgrid[:101, :123]
    texels = np.dstack([2 * x, 2 * y, 255 - x - y][: len(mode)]).astype("uint8")
    pixels = decode(ArraySource(texels).write(tmp_path / name), mode)
    assert np.abs(pixels.astype(int) - texels).max() <= 4


def test_the_widest_jpeg_is_readable(tmp_path):
    texels = np.full((1, 65500, 1), 90, "uint8")
    assert np.array_equal(decode(ArraySource(texels).write(tmp_path / "a.jpg"), "L"), texels)


@pytest.mark.parametrize("channels", [1, 2, 3, 4, 16])
@pytest.mark.parametrize("dtype", [*PLAIN_TYPES, "bool", "uint64", "int64", "float64"])
def test_npy_and_raw_keep_every_bit(tmp_path, dtype, channels):
    texels = random_texels("uint8", (5, 7, channels * np.dtype(dtype).itemsize)).view(dtype)
    source = ArraySource(texels)
    loaded = np.load(source.write(tmp_path / "a.npy"))
    assert (loaded.dtype, loaded.shape) == (dtype, texels.squeeze().shape)
    assert loaded.tobytes() == source.write(tmp_path / "a.raw").read_bytes() == texels.tobytes()
    assert source.mapping.scaling == lib.TD_SCALING_EXACT
    assert bytes(source.gathered[0]) == bytes(source.stats())


@pytest.mark.parametrize(
    "shape, stored, picked, index",
    [
        ("1d", (1, 1, 1, 1, 20), {}, np.s_[0, 0, 0, 0]),
        ("1d", (3, 1, 1, 1, 20), {}, np.s_[:, 0, 0, 0]),
        ("1d", (1, 1, 1, 1, 20), {"x": 4}, np.s_[0, 0, 0, 0, 4]),
        ("2d", (1, 1, 1, 1, 20), {}, np.s_[0, 0, 0]),
        ("3d", (1, 1, 4, 5, 6), {"y": range(1, 2)}, np.s_[0, 0, :, 1:2]),
        ("3d", (1, 1, 4, 5, 6), {"x": 3}, np.s_[0, 0, :, :, 3]),
        ("cube", (2, 6, 1, 3, 3), {}, np.s_[:, :, 0]),
        ("cube", (2, 6, 1, 3, 3), {"face": 5}, np.s_[:, 5, 0]),
        ("cube", (2, 6, 1, 3, 3), {"layer": 1}, np.s_[1, :, 0]),
    ],
)
def test_npy_axes(tmp_path, shape, stored, picked, index):
    texels = random_texels("int16", stored)
    source = ArraySource(texels[..., None], shape=shape, layered=stored[0] > 1)
    loaded = np.load(source.write(tmp_path / "a.npy", [source.part(**picked)]))
    assert np.array_equal(loaded, texels[index])


@pytest.mark.parametrize("shape", [(30, 500, 501), (1, 1, 7_000_001)])
def test_npy_in_several_bands(tmp_path, shape):
    texels = random_texels("uint8", (*shape, 3))
    source = ArraySource(texels, shape="3d")
    assert np.array_equal(np.load(source.write(tmp_path / "a.npy")), texels)
    assert source.reads == 3
    assert source.gathered[0].channel[2].zero == (texels[..., 2] == 0).sum()


def read_exr(path):
    channels = pytest.importorskip("OpenEXR").File(str(path), separate_channels=True).channels()
    names = [*"YRGBA", *(f"c{i:02}" for i in range(4, 16))]
    return np.dstack([channels[name].pixels for name in names if name in channels])


@pytest.mark.parametrize("channels", [1, 2, 3, 4, 5, 16])
@pytest.mark.parametrize("dtype", PLAIN_TYPES)
def test_exr_is_exact(tmp_path, dtype, channels):
    texels = random_texels("uint8", (9, 500, channels * np.dtype(dtype).itemsize)).view(dtype)
    if dtype == "int32":
        texels &= ~0xFF
    loaded = read_exr(ArraySource(texels).write(tmp_path / "a.exr"))
    kept = dtype if dtype in ("float16", "float32", "uint32") else "float32"
    assert (loaded.dtype, loaded.shape) == (kept, texels.shape)
    assert loaded.tobytes() == texels.astype(kept).tobytes()


@pytest.mark.parametrize("dtype", ["bool", "uint64", "int64", "float64"])
def test_exr_and_hdr_take_wide_numbers_that_floats_hold(tmp_path, dtype):
    texels = (random_texels("uint8", (4, 300, 3)) // 2 * 2.0**55).astype(dtype)
    assert np.array_equal(read_exr(ArraySource(texels).write(tmp_path / "a.exr")), texels)
    assert np.array_equal(read_hdr(ArraySource(texels).write(tmp_path / "a.hdr")), texels)


@pytest.mark.parametrize("shape", [(5, 400, 500), (1, 2, 600_000)])
def test_exr_stacks_slices(tmp_path, shape):
    texels = random_texels("float32", (*shape, 4))
    source = ArraySource(texels, shape="3d")
    assert np.array_equal(read_exr(source.write(tmp_path / "a.exr")), np.vstack(texels))
    path = source.write(tmp_path / "x.exr", [source.part(x=7)])
    assert np.array_equal(read_exr(path), texels[:, :, 7])


def read_hdr(path):
    opencv = pytest.importorskip("cv2")
    return opencv.imread(str(path), opencv.IMREAD_UNCHANGED)[..., ::-1]


@pytest.mark.parametrize("width", [5, 500])
@pytest.mark.parametrize(
    "dtype, channels", [("float32", 4), ("float16", 3), ("uint16", 2), ("float32", 1)]
)
def test_hdr(tmp_path, dtype, channels, width):
    texels = np.abs(random_texels(dtype, (6, width, channels)))
    texels[2] = 0
    expected = np.zeros((6, width, 3))
    expected[..., : 3 if channels == 1 else channels] = texels[..., :3]
    error = np.abs(read_hdr(ArraySource(texels).write(tmp_path / "a.hdr")) - expected)
    assert (error <= expected.max(2, keepdims=True) / 128).all()


@pytest.mark.parametrize(
    "name, texels, options, words",
    [
        ("a.hdr", np.float32([[[1], [-2]]]), {}, "negative.*-2; write .exr"),
        ("a.hdr", np.float32([[[1, np.nan]]]), {}, "non-finite.*write .exr"),
        ("a.hdr", np.float32([[[3e38]]]), {}, "huge.*write .exr"),
        ("a.exr", np.int32([[[2**24 + 1]]]), {}, "16777217 exactly; write .npy"),
        ("a.exr", np.zeros((1, 2**20 + 1, 1), "uint8"), {}, "limit.*write .npy"),
        ("a.jpg", np.zeros((1, 65501, 1), "uint8"), {}, "65500.*write .png"),
        ("a.jpeg", np.zeros((65535, 1, 1), "uint8"), {}, "65500.*write .png"),
        ("a.exr", np.uint64([[[1, 2**60 + 1]]]), {}, "1152921504606846977 exactly; write .npy"),
        ("a.exr", np.int64([[[-(2**60) - 1]]]), {}, "-1152921504606846977 exactly; write .npy"),
        ("a.exr", np.float64([[[0.1]]]), {}, r"float64 value 0\.10000000000000001 exactly"),
        ("a.hdr", np.zeros((1, 1, 5), "float32"), {}, "5 channels; write .exr"),
        ("a.dds", np.zeros((1, 1, 5), "float32"), {}, "float32x5; write .npy"),
        ("a.dds", np.zeros((1, 1, 1), "float64"), {}, "float64; write .npy"),
        ("a.dds", np.zeros((1, 1, 2), "int64"), {}, "int64x2; write .npy"),
        ("a.tga", np.zeros((40000, 1, 1), "uint8"), {"zoom": 2}, "65535.*write .png"),
        ("a.jpg", np.zeros((1, 1, 4), "uint8"), {"channels": "rgba"}, "alpha; write .png"),
        ("a.dds", np.zeros((1, 1, 3), "uint8"), {}, "uint8x3; write .npy"),
        ("a.gif", np.zeros((1, 1, 1), "uint8"), {}, r"unknown extension.*\.png.*\.raw.*\.html"),
        ("a.png/b", np.zeros((1, 1, 1), "uint8"), {}, "unknown extension"),
    ],
)
def test_what_a_type_cannot_hold_is_refused(tmp_path, name, texels, options, words):
    with pytest.raises(Error, match=words):
        ArraySource(texels).write(tmp_path / "new" / name, **options)
    assert not list(tmp_path.iterdir())


def test_several_levels_need_a_type_that_holds_them(tmp_path):
    source = ArraySource(np.zeros((2, 2, 1), "uint8"), np.zeros((1, 1, 1), "uint8"))
    with pytest.raises(Error, match="one level.*--level.*.dds"):
        source.write(tmp_path / "a.npy", source.all_levels())


def test_png_keeps_the_far_matches_of_a_pattern(tmp_path):
    """No pixel of this is like its neighbour, as in noise, but each row repeats itself."""
    texels = np.tile(random_texels("uint8", (600, 4, 3)), (1, 256, 1))
    path = ArraySource(texels).write(tmp_path / "a.png")
    assert np.array_equal(decode(path, "RGB"), texels)
    assert path.stat().st_size < texels.size / 8
