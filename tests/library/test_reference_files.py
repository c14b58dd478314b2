"""texdiff against pictures, .exr and .npz files from other libraries, and texdump's own files."""

import io
import struct
import zipfile
import zlib

import numpy as np
import pytest
from PIL import Image
from support.array_source import PLAIN_TYPES, random_texels
from support.comparing import against_file, assert_holds
from support.host_texture import HostTexture
from support.photos import photo
from texdump.errors import Error
from texdump.native import lib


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
    assert_holds(data, path)
    data = random_texels("uint16", (13, 31, channels))
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in data)
    path.write_bytes(png(31, 13, 16, colour, rows))
    assert_holds(data, path)


@pytest.mark.parametrize("colours", [2, 16, 256])
@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
def test_png_with_a_palette(tmp_path, mode, colours):
    image = Image.fromarray(random_texels("uint8", (13, 31, len(mode)))).quantize(colours)
    image.save(tmp_path / "a.png")
    assert_holds(np.array(image.convert(mode)), tmp_path / "a.png")


@pytest.mark.parametrize("size", [(1, 1), (13, 31), (70, 128)])
@pytest.mark.parametrize(
    ("name", "channels", "options"),
    [
        *(("a.bmp", channels, {}) for channels in (1, 3, 4)),
        *(("a.tga", channels, {}) for channels in (1, 2, 3, 4)),
        ("a.tga", 4, {"compression": "tga_rle", "orientation": 1}),
        ("a.pgm", 1, {}),
        ("a.PPM", 3, {}),
        ("misnamed.jpg", 3, {"format": "png"}),
        *(("a.dds", channels, {}) for channels in (1, 2, 3, 4)),
    ],
)
def test_pillows_lossless_pictures(tmp_path, name, channels, options, size):
    data = random_texels("uint8", (*size, channels)) | 1
    Image.fromarray(data[..., 0] if channels == 1 else data).save(tmp_path / name, **options)
    assert_holds(data, tmp_path / name)


@pytest.mark.parametrize("line_end", [b"\n", b"\r", b"\r\n"])
def test_a_pgm_header_with_any_line_ends(tmp_path, line_end):
    data = random_texels("uint8", (13, 31, 1))
    data[0, 0] = ord("\n")
    head = b"P5\n# by hand\n31 13\n255\n".replace(b"\n", line_end)
    (tmp_path / "a.pgm").write_bytes(head + data.tobytes())
    assert_holds(data, tmp_path / "a.pgm")


def test_other_forms_of_bmp_and_pgm(tmp_path):
    data = random_texels("uint16", (13, 31, 1))
    Image.fromarray(data[..., 0]).save(tmp_path / "a.pgm")
    assert_holds(data, tmp_path / "a.pgm")
    data = random_texels("uint16", (13, 31, 3)) % 1024
    (tmp_path / "a.ppm").write_bytes(b"P6\n# GIMP\n31 13\n1023\n" + data.astype(">u2").tobytes())
    assert_holds(data, tmp_path / "a.ppm")
    image = Image.fromarray(random_texels("uint8", (13, 31, 3))).quantize(16)
    image.save(tmp_path / "a.bmp")
    colours = np.array(image.convert("RGB"))
    assert_holds(colours, tmp_path / "a.bmp")
    assert not against_file(colours[..., :1], tmp_path / "a.bmp")["equal"]
    stored = (tmp_path / "a.bmp").read_bytes()
    (tmp_path / "top-down.bmp").write_bytes(stored[:22] + struct.pack("<i", -13) + stored[26:])
    assert_holds(colours[::-1], tmp_path / "top-down.bmp")


@pytest.mark.parametrize("mode", ["L", "RGB"])
@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"subsampling": 0}])
def test_jpeg_is_read_nearly_as_pillow_does(tmp_path, mode, options):
    for size in (123, 77), (1, 1), (1, 5000):
        Image.fromarray(photo("astronaut.png", "RGB", size)).convert(mode).save(
            tmp_path / "a.jpg", **options
        )
        decoded = np.atleast_3d(np.array(Image.open(tmp_path / "a.jpg")))
        assert against_file(decoded, tmp_path / "a.jpg", tolerance=3)["equal"]
        assert not against_file(decoded ^ 16, tmp_path / "a.jpg", tolerance=3)["equal"]


def test_a_jpeg_with_too_many_codes_is_refused(tmp_path):
    data, path = random_texels("uint8", (9, 12, 3)), tmp_path / "a.jpg"
    Image.fromarray(data).save(path)
    good = path.read_bytes()
    counts = good.rindex(b"\xff\xc4") + 5
    path.write_bytes(good[:counts] + b"\xff" * 16 + good[counts + 16 :])
    with pytest.raises(Error, match="a Huffman table is invalid"):
        against_file(data, path)


@pytest.mark.parametrize("width", [5, 500])
def test_hdr_is_read_as_opencv_does(tmp_path, width):
    opencv, path = pytest.importorskip("cv2"), tmp_path / "a.hdr"
    opencv.imwrite(str(path), np.abs(random_texels("float32", (9, width, 3))))
    assert_holds(opencv.imread(str(path), opencv.IMREAD_UNCHANGED)[..., ::-1], path)


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(("kind", "loss"), [("bmp", 0), ("tga", 0), ("jpg", 4), ("hdr", 0)])
def test_its_own_pictures(tmp_path, kind, loss, channels):
    y, x = np.mgrid[:41, :53]
    data = np.dstack([2 * x, 2 * y, 255 - x - y][:channels]).astype("uint8")
    path = dump(data, tmp_path / f"a.{kind}")
    assert against_file(data, path, tolerance=loss)["equal"]
    assert against_file(data ^ 16, path, tolerance=loss)["mismatches"] == x.size


@pytest.mark.parametrize("name", ["a.bin", "a.DAT"])
def test_plain_bytes_by_other_names(tmp_path, name):
    data = random_texels("float32", (5, 9, 2))
    data.tofile(tmp_path / name)
    assert against_file(data, tmp_path / name)["equal"]
    assert against_file(-data, tmp_path / name)["mismatches"] == 45


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz(tmp_path, save):
    path, data = tmp_path / "a.npz", random_texels("int16", (3, 50, 70, 2))
    for stored in data, np.asfortranarray(data), data.astype(">i4"), data.ravel():
        save(path, volume=stored)
        assert_holds(data, path, "zyxc")
    large = random_texels("uint8", (3000, 3100, 1)) // 128
    save(path, large)
    assert against_file(large, path)["equal"]
    save(path, volume=data, angles=data)
    with pytest.raises(Error, match="a.npz: .* 2 arrays: volume.npy, angles.npy; unzip the one"):
        against_file(data, path, "zyxc")


def test_bad_npz(tmp_path):
    path, data = tmp_path / "a.npz", random_texels("uint8", (200, 200, 1))
    np.savez(path, data)
    good, text = path.read_bytes(), io.BytesIO()
    with zipfile.ZipFile(text, "w") as archive:
        archive.writestr("notes.txt", "no array at all")
    size_at = good.rindex(b"PK\1\2") + 24
    for contents, words in [
        (b"", "not an .npz"),
        (good[:-30], "damaged"),
        (good[:30000] + b"abc" + good[30003:], "damaged"),
        (good[:size_at] + struct.pack("<I", 3 << 30) + good[size_at + 4 :], "limit of 1 GiB"),
        (text.getvalue(), "not an .npy"),
    ]:
        path.write_bytes(contents)
        with pytest.raises(Error, match=f"a.npz: .*{words}"):
            against_file(data, path, options="--region 0,0,2,2")


@pytest.mark.parametrize("kind", ["bmp", "tga", "jpg", "hdr", "ppm", "tif"])
def test_a_picture_that_is_cut_short_anywhere_is_refused(tmp_path, kind):
    data, path = random_texels("uint8", (9, 12, 3)), tmp_path / f"a.{kind}"
    if kind == "hdr":
        dump(data, path)
    else:
        Image.fromarray(data).save(path)
    good = path.read_bytes()
    for size in range(len(good) - (26 if kind == "tga" else 0)):  # Nothing reads a .tga's footer.
        path.write_bytes(good[:size])
        with pytest.raises(Error, match="damaged|is 1x9"):
            against_file(data, path)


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
        assert_holds(data, write_exr(tmp_path / "a.exr", channels, compression))


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize(
    "names",
    [
        *("rgba", "rgb", "XYZW", "xyzw", "XYZA", "YAZ", "YUV", "uvw", "RGBZ", "AZ"),
        ["Red", "Green", "Blue", "Alpha"],
        ["R", "G", "B", "N.x", "N.y", "N.z"],
        [str(number) for number in range(12)],
    ],
)
def test_exr_channels_come_in_their_usual_order(tmp_path, names, dtype):
    data = random_texels(dtype, (7, 9, len(names)))
    assert_holds(data, write_exr(tmp_path / "a.exr", dict(zip(names, data.transpose(2, 0, 1)))))


def test_exr_with_more_channels_than_the_texture(tmp_path):
    data = random_texels("float32", (7, 9, 5))
    path = write_exr(tmp_path / "a.exr", dict(zip("RGBAZ", data.transpose(2, 0, 1))))
    assert_holds(data[..., :4], path, options="--channels rgba")
    assert_holds(data[..., :3], path, options="--channels rgb")
    with pytest.raises(Error, match="they would match with --channels rgba"):
        against_file(data[..., :4], path)


@pytest.mark.parametrize("compression", ["NO", "ZIP", "PIZ"])
@pytest.mark.parametrize("tile", [(16, 8), (1, 37), (256, 256)])
@pytest.mark.parametrize(("dtype", "names"), [("float16", "RGBA"), ("float32", "RGB"), ("u4", "Y")])
def test_tiled_exr(tmp_path, dtype, names, tile, compression):
    exr = pytest.importorskip("OpenEXR")
    data = np.sort(random_texels(dtype, (37, 17, len(names))), 1).repeat(3, 1)
    tiles = exr.TileDescription()
    tiles.xSize, tiles.ySize = tile
    header = {"type": exr.tiledimage, "tiles": tiles, "dataWindow": ((-3, 5), (47, 41))}
    channels = dict(zip(names, data.transpose(2, 0, 1)))
    assert_holds(data, write_exr(tmp_path / "a.exr", channels, compression, **header))


@pytest.mark.parametrize("compression", ["DWAA", "DWAB", "HTJ2K32", "ZSTD"])
def test_a_compression_that_openexr_lacks_is_named(tmp_path, compression):
    exr, data = pytest.importorskip("OpenEXR"), np.ones((300, 50, 3), "float16")
    if not hasattr(exr, f"{compression}_COMPRESSION"):
        pytest.skip("needs a newer OpenEXR for Python")
    path = write_exr(tmp_path / "a.exr", {"RGB": data}, compression)
    try:
        assert against_file(data, path, tolerance=0.01)["equal"]
    except Error as error:
        assert f"has {compression} compression" in str(error) and "damaged" not in str(error)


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
    assert_holds(data, write_exr(tmp_path / "a.exr", channels, dataWindow=window))
    channels["id"] = random_texels("uint32", (20, 9))
    assert_holds(np.dstack([data, channels["id"]]), write_exr(tmp_path / "a.exr", channels))


def dump(data, path, axes=None, options=""):
    texture = HostTexture(data, axes).select(options)
    parts = texture.parts(path.suffix == ".dds")
    stats = lib.td_stats.array(len(parts))
    lib.td_file_write(
        bytes(path), texture.values(), parts, len(parts), lib.td_picture_options(), stats
    )
    return path


@pytest.mark.parametrize("name", ["a.exr", "a.dds", "a.tif"])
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
        assert_holds(data, dump(data, tmp_path / name, axes, options), axes, options)
    dump(data, tmp_path / name, axes)
    for options in ["", *parts]:
        assert_holds(data, tmp_path / name, axes, options)


@pytest.mark.parametrize("dtype", [*PLAIN_TYPES, "bool"])
def test_its_own_files_of_every_type(tmp_path, dtype):
    for name, channels in ("a.dds", 1), ("a.dds", 2), ("a.dds", 4), ("a.exr", 3), ("a.exr", 16):
        data = random_texels("int16", (5, 9, channels)).astype(dtype)
        assert_holds(data, dump(data, tmp_path / name))


def old_dds(data, flags, code=b"", masks=(0,) * 4, bits=0, caps2=0):
    """A file with no DX10 header. `data` is (images, height, width, numbers)."""
    depth, height, width, _ = data.shape
    code = struct.pack("<I", code) if isinstance(code, int) else code
    header = struct.pack("<4s7I44x", b"DDS ", 124, 0x1007, height, width, 0, depth, 0)
    header += struct.pack("<2I4s5I2I12x", 32, flags, code, bits, *masks, 0x1000, caps2)
    return header + data.tobytes()


def test_dds_of_other_writers(tmp_path):
    path, data = tmp_path / "a.dds", random_texels("uint8", (6, 8, 8, 4))
    bgra, words = (0xFF0000, 0xFF00, 0xFF, 0xFF000000), data.view("uint16")
    floats = random_texels("float16", data.shape)
    for contents, expected, axes in [
        (old_dds(data, 0x41, masks=bgra, bits=32, caps2=0xFE00), data[..., [2, 1, 0, 3]], "fyxc"),
        (old_dds(data, 0x40, masks=bgra, bits=32, caps2=0x200000), data[..., 2::-1], "zyxc"),
        (old_dds(words[:1], 0x40, masks=(0xFFFF, 0xFFFF0000, 0, 0), bits=32), words[0], "yxc"),
        (old_dds(floats[:1], 0x4, 113), floats[0], "yxc"),
    ]:
        path.write_bytes(contents)
        assert_holds(expected, path, axes)
    own = dump(data[0], path).read_bytes()
    for dxgi, order in (27, [0, 1, 2, 3]), (87, [2, 1, 0, 3]), (91, [2, 1, 0, 3]), (88, [2, 1, 0]):
        path.write_bytes(own[:128] + bytes([dxgi]) + own[129:])
        assert_holds(data[0][..., order], path)
    path.write_bytes(old_dds(words[:1], 0x40, masks=(0xF800, 0x7E0, 0x1F, 0), bits=16))
    with pytest.raises(Error, match="16 bits with the masks 0xf800, 0x7e0"):
        against_file(data[0], path)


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
        ("dds", good["dds"].replace(b"DX10", b"UYVY"), "no texture has the format UYVY"),
        ("dds", good["dds"][:128] + b"\x55" + good["dds"][129:], "DXGI format 85"),
        ("pgm", b"P2 1 1 255 7", "binary PGM"),
        ("pgm", b"P5 40000 40000 255 ", "40000x40000 is over the limit of 1 GiB"),
        ("gif", b"", "give one of .npy .npz .tif"),
        ("dds", good["dds"][:28] + b"\x99" + good["dds"][29:], "damaged"),
    ]:
        (tmp_path / f"a.{kind}").write_bytes(contents)
        with pytest.raises(Error, match=f"a.{kind}: .*{words}"):
            against_file(data, tmp_path / f"a.{kind}")


def test_a_picture_of_another_size_is_not_decoded(tmp_path):
    (tmp_path / "a.png").write_bytes(png(16000, 16000, 8, 2, b""))
    with pytest.raises(Error, match="is 16000x16000 uint8x3, but tex is 3x2 uint8$"):
        against_file(np.zeros((2, 3), "uint8"), tmp_path / "a.png")
