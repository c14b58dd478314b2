"""DDS: Pillow decodes the first image, and the rest is held against the format's definition."""

import struct

import numpy as np
import pytest
from PIL import DdsImagePlugin, Image
from support.array_source import PLAIN_TYPES, ArraySource, random_texels
from texdump.errors import Error


def read_dds(path):
    data = path.read_bytes()
    assert data[:8] == b"DDS |\0\0\0" and data[84:88] == b"DX10"
    height, width, _, depth, levels = struct.unpack_from("<5I", data, 12)
    code, dimension, flags, layers = struct.unpack_from("<4I", data, 128)
    return {
        "format": DdsImagePlugin.DXGI_FORMAT(code).name,
        "size": (width, height, depth),
        "levels": levels,
        "shape": "cube" if flags & 4 else f"{dimension - 1}d",
        "layers": layers,
        "bytes": data[148:],
    }


@pytest.mark.parametrize("kind", [*PLAIN_TYPES, "unorm8", "snorm8", "unorm16", "snorm16"])
def test_plain_formats(tmp_path, kind):
    dtype = np.dtype(kind.replace("unorm", "uint").replace("snorm", "int"))
    suffix = {"int": "sint"}.get(kind.rstrip("123468"), kind.rstrip("123468")).upper()
    for channels in (1, 2, 3, 4) if dtype.itemsize == 4 else (1, 2, 4):
        texels = random_texels(dtype, (3, 5, channels))
        found = read_dds(ArraySource(texels, kind=kind).write(tmp_path / "a.dds"))
        layout = "".join(f"{letter}{8 * dtype.itemsize}" for letter in "RGBA"[:channels])
        assert found["format"] == f"{layout}_{'UNORM' if kind == 'uint8' else suffix}"
        assert found["bytes"] == texels.tobytes()


def test_booleans_are_small_integers(tmp_path):
    found = read_dds(ArraySource(np.array([[[True], [False]]])).write(tmp_path / "a.dds"))
    assert (found["format"], found["bytes"]) == ("R8_UINT", b"\1\0")


def test_pillow_reads_bytes(tmp_path):
    texels = random_texels("uint8", (6, 9, 4))
    with Image.open(ArraySource(texels).write(tmp_path / "a.dds")) as image:
        assert np.array_equal(image, texels)


def test_pillow_decodes_blocks(tmp_path):
    colours = np.array([[0xF800, 0x07E0, 0x001F], [0xFFFF, 0x0000, 0xFFE0]], "uint16")
    blocks = np.dstack([colours, *[0 * colours] * 3])
    source = ArraySource(blocks, kind="bc1_unorm", size=(10, 7))
    expected = np.dstack([colours >> bit & 1 for bit in (15, 10, 4)]) * 255
    with Image.open(source.write(tmp_path / "a.dds")) as image:
        assert np.array_equal(image.convert("RGB"), expected.repeat(4, 0).repeat(4, 1)[:7, :10])


@pytest.mark.parametrize(
    "kind",
    [f"bc{number}_{ending}" for number in (1, 2, 3, 7) for ending in ("unorm", "srgb")]
    + ["bc4_unorm", "bc4_snorm", "bc5_unorm", "bc5_snorm", "bc6h_uf16", "bc6h_sf16"],
)
def test_block_formats(tmp_path, kind):
    size = 8 if kind[2] in "14" else 16
    levels = [
        random_texels("uint8", (*blocks, size)) for blocks in [(3, 5), (2, 3), (1, 2), (1, 1)]
    ]
    source = ArraySource(*levels, kind=kind, size=(20, 12))
    found = read_dds(source.write(tmp_path / "a.dds", source.all_levels()))
    assert found["format"] == kind.replace("srgb", "unorm_srgb").upper()
    assert (found["size"], found["levels"]) == ((20, 12, 1), 4)
    assert found["bytes"] == b"".join(level.tobytes() for level in levels)
    assert source.gathered[0].channels == 0
    assert source.write(tmp_path / "a.raw").read_bytes() == levels[0].tobytes()


def test_packed_format(tmp_path):
    source = ArraySource(random_texels("uint8", (2, 3, 4)), kind="unorm_1010102")
    assert read_dds(source.write(tmp_path / "a.dds"))["format"] == "R10G10B10A2_UNORM"


def mipmapped(shape, layers, size):
    faces = 6 if shape == "cube" else 1
    levels = [
        random_texels("int16", (layers, faces, *(side >> i or 1 for side in size[::-1]), 2), i)
        for i in range(3)
    ]
    return ArraySource(*levels, shape=shape, layered=layers > 1)


@pytest.mark.parametrize(
    "shape, layers, size",
    [
        ("1d", 1, (9, 1, 1)),
        ("1d", 3, (9, 1, 1)),
        ("2d", 2, (1500, 1500, 1)),
        ("3d", 1, (9, 5, 6)),
        ("cube", 1, (6, 6, 1)),
        ("cube", 2, (6, 6, 1)),
    ],
)
def test_each_face_has_its_levels_together(tmp_path, shape, layers, size):
    source = mipmapped(shape, layers, size)
    found = read_dds(source.write(tmp_path / "a.dds", source.all_levels()))
    assert [found[key] for key in ("shape", "layers", "size", "levels")] == [shape, layers, size, 3]
    faces = np.ndindex(source.levels[0].shape[:2])
    assert found["bytes"] == b"".join(
        level[at].tobytes() for at in faces for level in source.levels
    )


def test_one_face_and_one_slice_are_2d(tmp_path):
    cube, volume = mipmapped("cube", 2, (4, 4, 1)), mipmapped("3d", 1, (4, 5, 6))
    for source, part, size, layers, texels in [
        (cube, cube.part(face=3), (4, 4, 1), 2, cube.levels[0][:, 3]),
        (volume, volume.part(x=1), (5, 6, 1), 1, volume.levels[0][..., 1, :]),
    ]:
        found = read_dds(source.write(tmp_path / "a.dds", [part]))
        assert (found["shape"], found["size"], found["layers"]) == ("2d", size, layers)
        assert found["bytes"] == texels.tobytes()


def test_levels_that_do_not_halve_are_refused(tmp_path):
    source = mipmapped("2d", 1, (8, 8, 1))
    with pytest.raises(Error, match="--level"):
        source.write(tmp_path / "a.dds", source.all_levels(x=range(2)))


def test_blocks_are_neither_split_nor_taken_for_values(tmp_path):
    source = ArraySource(np.zeros((2, 2, 8), "uint8"), kind="bc1_unorm", size=(8, 8))
    with pytest.raises(Error, match="4x4 blocks"):
        source.write(tmp_path / "a.dds", [source.part(x=range(1, 5))])
    with pytest.raises(Error, match="bc1_unorm.*.dds"):
        source.write(tmp_path / "a.npy")
    assert not list(tmp_path.iterdir())
