"""texdiff against .png and .exr files that other libraries write, and against texdump's own."""

import struct
import zlib

import numpy as np
import pytest
from PIL import Image
from support.array_source import PLAIN_TYPES, random_texels
from support.comparing import against_file
from support.host_texture import HostTexture
from texdump.errors import Error
from texdump.native import lib


def check(data, path, axes=None, options=""):
    """The file holds `data`, and texdiff would notice if it did not."""
    assert against_file(data, path, axes, options)["equal"]
    other = np.float64(data) + 2
    found = against_file(other, path, axes, options)
    assert found["mismatches"] == found["texels"] and found["max_error"] == pytest.approx(2)


def png(width, height, depth, colour, rows):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBB3x", width, height, depth, colour)
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        map(chunk, [header, b"IDAT" + zlib.compress(rows), b"IEND"])
    )


@pytest.mark.parametrize(("channels", "colour"), [(1, 0), (2, 4), (3, 2), (4, 6)])
def test_png(tmp_path, channels, colour):
    path = tmp_path / "a.PNG"
    data = random_texels("uint8", (13, 31, channels))
    Image.fromarray(data.squeeze()).save(path)
    check(data, path)
    data = random_texels("uint16", (13, 31, channels))
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in data)
    path.write_bytes(png(31, 13, 16, colour, rows))
    check(data, path)


@pytest.mark.parametrize("colours", [2, 16, 256])
@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
def test_png_with_a_palette(tmp_path, mode, colours):
    image = Image.fromarray(random_texels("uint8", (13, 31, len(mode)))).quantize(colours)
    image.save(tmp_path / "a.png")
    check(np.array(image.convert(mode)), tmp_path / "a.png")


def write_exr(path, channels, compression="ZIP", **header):
    exr = pytest.importorskip("OpenEXR")
    header = {"compression": getattr(exr, f"{compression}_COMPRESSION"), **header}
    planes = {name: np.ascontiguousarray(plane) for name, plane in channels.items()}
    exr.File({"type": exr.scanlineimage, **header}, planes).write(str(path))
    return path


@pytest.mark.parametrize("compression", ["NO", "RLE", "ZIPS", "ZIP", "PIZ"])
@pytest.mark.parametrize("dtype", ["float16", "float32", "uint32"])
def test_exr(tmp_path, dtype, compression):
    for names in "Y", "YA", "RGB", "XYZ", "RGBA", "RGBAZ", ["a.R", "a.G", "a.B", "b.R", "b.G"]:
        data = np.sort(random_texels(dtype, (37, 50, len(names))), 1).repeat(3, 1)
        channels = dict(zip(names, data.transpose(2, 0, 1)))
        check(data, write_exr(tmp_path / "a.exr", channels, compression))


@pytest.mark.parametrize("compression", ["PXR24", "B44", "B44A", "DWAA", "DWAB"])
@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_lossy_exr_is_read_as_its_library_does_or_refused(tmp_path, dtype, compression):
    data = np.sort(np.abs(random_texels(dtype, (37, 50, 3))), 1)
    path = write_exr(tmp_path / "a.exr", {"RGB": data}, compression)
    pixels = pytest.importorskip("OpenEXR").File(str(path)).channels()["RGB"].pixels
    try:
        assert against_file(pixels, path, options="--rtol 0.002")["equal"]
    except Error as error:
        words = {("DWA", dtype): "save it with ZIP", ("B44", "float32"): "32-bit channels"}
        assert words[compression[:3], dtype] in str(error)


def test_exr_with_mixed_floats_and_a_window(tmp_path):
    data = random_texels("float16", (20, 9, 4))
    channels = dict(zip("RGBA", [*data.transpose(2, 0, 1)[:3], np.float32(data[..., 3])]))
    window = np.int32([-3, -7]), np.int32([5, 12])
    check(data, write_exr(tmp_path / "a.exr", channels, dataWindow=window))
    channels["A"] = np.zeros((20, 9), "uint32")
    with pytest.raises(Error, match="both integer and float"):
        against_file(data, write_exr(tmp_path / "a.exr", channels))


def dump(data, path, axes=None, options=""):
    texture = HostTexture(data, axes).select(options)
    parts = texture.parts(path.suffix == ".dds")
    stats = lib.td_stats.array(len(parts))
    lib.td_file_write(
        bytes(path), texture.values(), parts, len(parts), lib.td_picture_options(), stats
    )
    return path


@pytest.mark.parametrize("name", ["a.exr", "a.dds"])
@pytest.mark.parametrize(
    ("axes", "shape", "parts"),
    [
        ("xc", (9, 2), ["--region 2,5"]),
        ("lxc", (3, 9, 4), ["--layer 1"]),
        ("yx", (5, 9), ["--region 1,2,4,3"]),
        ("zyxc", (4, 5, 9, 2), ["--slice x=3", "--slice y=1", "--slice 2", "--region 1,1,1,2,3,2"]),
        ("lfyxc", (2, 6, 5, 5, 4), ["--face 3", "--layer 1", "--region 1,1,2,3"]),
    ],
)
def test_its_own_files_of_every_shape(tmp_path, name, axes, shape, parts):
    data = random_texels("float16", shape)
    for options in parts:
        check(data, dump(data, tmp_path / name, axes, options), axes, options)
    dump(data, tmp_path / name, axes)
    for options in ["", *parts]:
        check(data, tmp_path / name, axes, options)


@pytest.mark.parametrize("dtype", [*PLAIN_TYPES, "bool"])
def test_its_own_files_of_every_type(tmp_path, dtype):
    for name, channels in ("a.dds", 1), ("a.dds", 2), ("a.dds", 4), ("a.exr", 3), ("a.exr", 16):
        data = random_texels("int16", (5, 9, channels)).astype(dtype)
        check(data, dump(data, tmp_path / name))


def test_bad_pictures(tmp_path):
    data = random_texels("uint8", (40, 40, 4))
    Image.fromarray(data).save(tmp_path / "a.png")
    good = {"png": (tmp_path / "a.png").read_bytes()}
    good.update({k: dump(data, tmp_path / f"a.{k}").read_bytes() for k in ("exr", "dds")})
    window = struct.pack("<4i", 0, 0, 39, 39)
    for kind, contents, words in [
        ("png", b"", "not a PNG"),
        ("png", good["exr"], "not a PNG"),
        ("png", good["png"][:-20], "cut short"),
        ("png", good["png"][:3000] + b"abc" + good["png"][3003:], "checksum"),
        ("png", png(30000, 30000, 8, 6, b""), "30000x30000 is over the limit of 1 GiB"),
        ("png", png(2**24 + 1, 1, 8, 0, b""), "limit"),
        ("png", png(40, 40, 3, 6, b""), "header is invalid"),
        ("png", png(40, 40, 8, 6, bytes(99)), "cannot be decoded"),
        ("png", png(40, 40, 8, 6, bytes(20 << 20)), "cannot be decoded"),
        ("exr", b"", "not an OpenEXR"),
        ("exr", good["png"], "not an OpenEXR"),
        ("exr", good["exr"][:-1], "damaged"),
        ("exr", good["exr"].replace(window, struct.pack("<4i", 0, 0, 10**7, 39)), "limit of 1 GiB"),
        ("dds", b"", "not a .dds"),
        ("dds", good["dds"][:-1], "cut short"),
        ("dds", good["dds"][:12] + b"\xff" * 8 + good["dds"][20:], "cut short"),
        ("dds", good["dds"].replace(b"DX10", b"DXT1"), "no DX10 header"),
        ("dds", good["dds"][:128] + b"\x57" + good["dds"][129:], "DXGI format 87"),
        ("dds", good["dds"][:28] + b"\x99" + good["dds"][29:], "damaged"),
    ]:
        (tmp_path / f"a.{kind}").write_bytes(contents)
        with pytest.raises(Error, match=f"a.{kind}: .*{words}"):
            against_file(data, tmp_path / f"a.{kind}")


def test_a_picture_of_another_size_is_not_decoded(tmp_path):
    (tmp_path / "a.png").write_bytes(png(16000, 16000, 8, 2, b""))
    with pytest.raises(Error, match="is 16000x16000 uint8x3, but tex is 3x2 uint8$"):
        against_file(np.zeros((2, 3), "uint8"), tmp_path / "a.png")
