"""texdump's .tif files as tifffile reads them, and tifffile's and Pillow's as references."""

import struct

import numpy as np
import pytest
from PIL import Image
from support.array_source import PLAIN_TYPES, ArraySource, random_texels
from support.comparing import against_file, assert_holds
from texdump.errors import Error

tifffile = pytest.importorskip("tifffile")
ALL_TYPES = [*PLAIN_TYPES, "uint64", "int64", "float64"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.tif"


@pytest.mark.parametrize("channels", [1, 2, 3, 4, 5, 16])
@pytest.mark.parametrize("dtype", [*ALL_TYPES, "bool"])
def test_every_bit_is_kept(path, dtype, channels):
    texels = random_texels("uint8", (3, 5, 7, channels * np.dtype(dtype).itemsize)).view(dtype)
    source = ArraySource(texels, shape="3d")
    loaded = tifffile.imread(source.write(path))
    assert (loaded.dtype, loaded.shape) == (dtype.replace("bool", "uint8"), texels.squeeze().shape)
    assert loaded.tobytes() == texels.tobytes()
    assert bytes(source.gathered[0]) == bytes(source.stats())


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(
    ("shape", "stored", "picked", "pages"),
    [
        ("1d", (1, 1, 1, 1, 20), {}, 1),
        ("1d", (3, 1, 1, 1, 20), {}, 1),
        ("1d", (1, 1, 1, 1, 20), {"x": 4}, 1),
        ("2d", (1, 1, 1, 1, 20), {}, 1),
        ("3d", (1, 1, 4, 5, 6), {}, 4),
        ("3d", (1, 1, 4, 5, 6), {"x": 3}, 1),
        ("3d", (1, 1, 4, 5, 6), {"y": 3}, 1),
        ("3d", (1, 1, 3000, 2, 2), {}, 3000),
        ("cube", (2, 6, 1, 9, 9), {}, 12),
        ("cube", (2, 6, 1, 3, 3), {"y": 1}, 2),
        ("cube", (2, 6, 1, 3, 3), {"face": 5}, 2),
    ],
)
def test_it_has_the_shape_of_the_npy_file(path, shape, stored, picked, pages, channels):
    texels = random_texels("int16", (*stored, channels))
    source = ArraySource(texels, shape=shape, layered=stored[0] > 1)
    parts = [source.part(**picked)]
    with tifffile.TiffFile(source.write(path, parts)) as file:
        assert (len(file.pages), file.is_bigtiff) == (pages, False)
        assert np.array_equal(
            file.asarray(), np.load(source.write(path.with_suffix(".npy"), parts))
        )


def test_stacks_that_are_smaller_than_their_tags(path):
    for width in range(1, 1200, 13):
        texels = random_texels("uint8", (2, 1, width))
        loaded = tifffile.imread(ArraySource(texels[..., None], shape="3d").write(path))
        assert loaded.tobytes() == texels.tobytes()


@pytest.mark.parametrize("shape", [(30, 500, 501), (2, 1801, 1901), (2, 2, 3_000_001)])
def test_pages_strips_and_rows_across_bands(path, shape):
    texels = random_texels("uint8", (*shape, 3))
    assert np.array_equal(tifffile.imread(ArraySource(texels, shape="3d").write(path)), texels)
    assert against_file(texels, path, "zyxc")["equal"]


@pytest.mark.parametrize(("dtype", "channels"), [("uint8", 2), ("uint8", 4), ("float32", 1)])
def test_pillow_reads_the_pages(tmp_path, dtype, channels):
    texels = random_texels(dtype, (3, 5, 7, channels))
    with Image.open(ArraySource(texels, shape="3d").write(tmp_path / "a.TIFF")) as image:
        image.seek(2)
        assert np.array_equal(np.atleast_3d(image), texels[2])


def test_past_4_gib_it_is_a_bigtiff(path):
    line = random_texels("uint8", 4096 * 4096 + 257)
    texels = np.lib.stride_tricks.as_strided(line, (257, 4096, 4096, 1), (1, 4096, 1, 1))
    try:
        with tifffile.TiffFile(ArraySource(texels, shape="3d").write(path)) as file:
            assert file.is_bigtiff and file.series[0].shape == texels.shape[:3]
            assert np.array_equal(file.pages[256].asarray(), texels[256, ..., 0])
    finally:
        path.unlink(missing_ok=True)


def test_a_stack_with_more_pages_than_are_kept(path):
    """As doubles, two pages fill the room for decoded ones."""
    data = np.zeros((3, 4096, 4096), "uint8")
    data[:, 7, 9] = 1, 2, 3
    tifffile.imwrite(path, np.float64(data), photometric="minisblack", compression="zlib")
    assert against_file(data, path, "zyx", "--region 0,0,0,16,16,3")["equal"]
    found = against_file(data[::-1], path, "zyx", "--region 0,0,0,16,16,3")
    assert found["hint"]["message"] == "flipped along z"


@pytest.mark.parametrize("dtype", ALL_TYPES)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"byteorder": ">", "bigtiff": True},
        {"compression": "zlib", "rowsperstrip": 7},
        {"tile": (16, 32)},
        {"tile": (16, 16), "planarconfig": "separate"},
    ],
)
def test_tifffiles_stacks(path, dtype, options):
    data = (random_texels("uint8", (2, 37, 50, 3)) // 2).astype(dtype)
    stored = np.moveaxis(data, 3, 1) if "planarconfig" in options else data
    tifffile.imwrite(path, stored, photometric="rgb", **options)
    assert_holds(data, path, "zyxc")
    assert_holds(data, path, "lyxc", "--layer 1")


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
@pytest.mark.parametrize(
    ("axes", "shape"),
    [
        ("x", (9,)),
        *(("yxc", (8, 9, channels)) for channels in (2, 3, 4, 7)),
        *(("zyx", (depth, 8, 9)) for depth in (2, 3, 4, 5)),
        ("zyx", (5, 8, 3)),
        ("zyxc", (5, 8, 9, 2)),
        ("lfyx", (2, 6, 8, 8)),
        ("lfyx", (3, 6, 4, 4)),
    ],
)
def test_however_tifffile_lays_an_array_out(path, axes, shape, dtype):
    data = random_texels(dtype, shape)
    tifffile.imwrite(path, data)
    assert_holds(data, path, axes)


def test_planes_complex_numbers_bits_and_thumbnails(path):
    data = random_texels("float32", (8, 9, 3))
    tifffile.imwrite(path, np.moveaxis(data, 2, 0), photometric="rgb", planarconfig="separate")
    assert_holds(data, path, options="--with-layout chw")
    tifffile.imwrite(path, data[..., 0] + 1j * data[..., 1])
    assert_holds(data[..., :2], path)
    tifffile.imwrite(path, data[..., 0] > 0)
    assert_holds(data[..., :1] > 0, path)
    with tifffile.TiffWriter(path) as file:
        file.write(data[:4, :4, 0], subfiletype=1)
        file.write(data[..., 0])
    assert_holds(data[..., :1], path)
    stack = random_texels("uint16", (5, 8, 9))
    tifffile.imwrite(path, stack, imagej=True)
    assert_holds(stack, path, "zyx")


@pytest.mark.parametrize("compression", [None, "tiff_lzw", "tiff_adobe_deflate", "packbits"])
@pytest.mark.parametrize(
    ("dtype", "shape"),
    [("u1", ()), ("u1", (2,)), ("u1", (3,)), ("u1", (4,)), ("u2", ()), ("i4", ()), ("f4", ())],
)
def test_pillows_stacks(path, dtype, shape, compression):
    data = random_texels(dtype, (3, 13, 31, *shape))
    first, *rest = map(Image.fromarray, data)
    first.save(path, save_all=True, append_images=rest, compression=compression)
    assert_holds(data, path, "zyxc"[: data.ndim])


def test_a_palette_gives_its_colours_or_to_one_channel_its_indices(path):
    image = Image.fromarray(random_texels("uint8", (13, 31, 3))).quantize(16)
    image.save(path)
    assert_holds(np.array(image.convert("RGB")), path)
    assert_holds(np.array(image), path, "yx")


def test_jpeg_in_a_tiff_gives_rgb(path):
    y, x = np.mgrid[:41, :53]
    data = np.dstack([2 * x, 2 * y, 255 - x - y]).astype("uint8")
    Image.fromarray(data).convert("YCbCr").save(path, compression="jpeg", quality=95)
    assert against_file(data, path, tolerance=8)["equal"]


def test_bad_files(path):
    data = random_texels("uint8", (2, 40, 40))
    tifffile.imwrite(path, data, compression="zlib", tile=(16, 16))
    good = path.read_bytes()
    with tifffile.TiffFile(path) as file:
        pages = list(file.pages)

    def with_tags(count=2, **values):
        contents = bytearray(good)
        for page in pages[:count]:
            for name, value in values.items():
                struct.pack_into("<I", contents, page.tags[name].valueoffset, value)
        return contents

    first, link = pages[0].dataoffsets[0], pages[1].offset + 2 + 12 * len(pages[1].tags)
    huge = dict.fromkeys(["ImageWidth", "ImageLength", "TileWidth", "TileLength"], 40000)
    for contents, words in [
        (b"", "not a TIFF"),
        (good[: pages[1].offset + 4], "damaged"),
        (good[:-9], "damaged"),
        (good[:first] + b"abc" + good[first + 3 :], "damaged"),
        (good[:link] + struct.pack("<I", pages[0].offset) + good[link + 4 :], "damaged"),
        (with_tags(1, ImageWidth=39), "page 2 differs from the first"),
        (with_tags(Compression=34712), "cannot decode compression 34712"),
        (with_tags(BitsPerSample=24), "a type of number"),
        (with_tags(**huge), "40000x40000 is over the limit of 1 GiB"),
        (with_tags(TileWidth=32768, TileLength=32768), "tiles that are far larger"),
    ]:
        path.write_bytes(contents)
        with pytest.raises(Error, match=words):
            against_file(data, path, "zyx")
