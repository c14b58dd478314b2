"""texdiff's references, options and hints under a debugger, and the labels of .dds files."""

import os
import struct

import numpy as np
import pytest
from PIL import DdsImagePlugin, Image
from support.array_source import random_texels
from support.scene import Sampler, Texture


def test_options_and_hints(debugger, tmp_path):
    image = random_texels("uint8", (20, 30, 4))
    matrix = random_texels("float32", (200, 300))
    debugger.scene(
        [
            Texture.of(image, sampler=Sampler(normalized_read=True)),
            Texture.of(image.transpose(2, 0, 1).reshape(image.shape), resource="pitch2d"),
            Texture.of(image[..., :3].reshape(20, 90)),
            Texture.of(matrix.ravel("F").reshape(200, 300), resource="pitch2d"),
            Texture("float32", (60000,), resource="linear", data=matrix.ravel("F")),
            Texture.of(matrix),
        ]
    )
    Image.fromarray(image[..., :3]).save(tmp_path / "rgb.png")
    np.save(tmp_path / "matrix.npy", matrix)
    np.save(tmp_path / "unit.npy", image / 255)
    np.save(tmp_path / "near.npy", matrix * 1.001)
    for arguments, options in [
        ("textures[0] --with uploads[2]", "--channels rgb"),
        ("textures[1] --with uploads[0]", "--layout chw"),
        ("textures[3] --with-file matrix.npy", "--layout wh"),
        ("textures[5] --with pointers[4]", "--with-layout wh"),
        ("textures[5] --with textures[3]", "--with-layout wh"),
        ("pointers[4] --as float --size 300,200 --with-file matrix.npy", "--layout wh"),
    ]:
        assert debugger.json(f"texdiff {arguments} --json")["hint"]["options"] == options
        assert "are equal" in debugger.run(f"texdiff {arguments} {options}")
    # --layout would turn the other texture too.
    hint = debugger.json("texdiff textures[3] --with textures[5] --json")["hint"]
    assert (hint["id"], hint["options"]) == ("layout", None)

    command = "texdiff textures[0] --with-file rgb.png"
    assert "they would match with --channels rgb" in debugger.fails(command)
    assert "equal in 600 texels (channels rgb)" in debugger.run(f"{command} --channels rgb")
    output = debugger.run("texdiff textures[0] --with-file unit.npy")
    assert "scaled from 0..1 to 0..255" in output and "--sampled" in output
    command = "texdiff textures[5] --with-file near.npy --rtol"
    assert "to within 0.002 of the reference" in debugger.run(f"{command} 0.002")
    assert "in 60000 of 60000" in debugger.run(f"{command} 0.0005")

    saved = (tmp_path / "matrix.npy").read_bytes()
    os.symlink("matrix.npy", tmp_path / "soft.npy")
    os.link(tmp_path / "matrix.npy", tmp_path / "hard.npy")
    for out in "matrix.npy", tmp_path / "matrix.npy", "new/../matrix.npy", "soft.npy", "hard.npy":
        command = f"texdiff textures[5] --with-file matrix.npy --out {out}"
        assert "would overwrite the reference" in debugger.fails(command)
    assert (tmp_path / "matrix.npy").read_bytes() == saved
    debugger.finish()


def test_formats_that_only_buffers_have(debugger, tmp_path):
    numbers = random_texels("uint64", (4, 16)) | np.uint64(1 << 63)
    debugger.scene([Texture("uint32", (128,), resource="linear", data=numbers.view("u4").ravel())])
    np.save(tmp_path / "odd.npy", numbers ^ np.uint64(1))
    output = debugger.run("texdiff pointers[0] --as uint64 --size 16,4 --with-file odd.npy")
    assert f"{numbers[0, 0]}, expected {int(numbers[0, 0]) ^ 1}" in output
    for format, size in ("bfloat16x16", "4,4"), ("uint64x8", "2,4"), ("float64", "64"):
        view = f"--as {format} --size {size}"
        assert debugger.json(f"texdiff pointers[0] {view} --with uploads[0] --json")["equal"]
        debugger.run(f"texdump pointers[0] a.raw {view}")
        assert (tmp_path / "a.raw").read_bytes() == numbers.tobytes()
        assert f"no format for {format}; write .npy" in debugger.fails(
            f"texdump pointers[0] a.dds {view}"
        )
    for name in "a.npy", "a.exr":
        debugger.run(f"texdump pointers[0] {name} --as bfloat16x16 --size 4,4")
        command = f"texdiff pointers[0] --with-file {name} --as bfloat16x16 --size 4,4 --json"
        assert debugger.json(command)["equal"]
    assert np.load(tmp_path / "a.npy").tobytes() == (np.uint32(numbers.view("u2")) << 16).tobytes()
    debugger.finish()


def test_dds_files_are_labelled_and_read_back(debugger, tmp_path):
    promoted, srgb = Sampler(normalized_read=True), Sampler(normalized_read=True, srgb=True)
    labels = {
        "R8G8B8A8_UNORM_SRGB": Texture("uint8x4", sampler=srgb),
        "R8G8B8A8_UNORM": Texture("uint8x4", sampler=promoted),
        "R8G8_SNORM": Texture("int8x2", sampler=promoted, resource="pitch2d"),
        "R16_SNORM": Texture("int16", (8, 6, 4), levels=3, sampler=promoted),
        "R16G16_UNORM": Texture(
            "uint16x2", (8, 8), cube=True, layers=2, levels=3, sampler=promoted
        ),
        "R16G16_UINT": Texture("uint16x2", (8,), layers=3, levels=2),
        "R32_SINT": Texture("int32", sampler=promoted),
        "BC7_UNORM_SRGB": Texture("bc7_unorm_srgb", (16, 8)),
        "BC1_UNORM": Texture("bc1_unorm", (32, 16), levels=2),
    }
    debugger.scene(list(labels.values()))
    for index, (label, texture) in enumerate(labels.items()):
        path, command = tmp_path / f"{index}.dds", f"texdiff textures[{index}] --json --with-file"
        debugger.run(f"texdump textures[{index}] {path.name}")
        stored = path.read_bytes()
        assert DdsImagePlugin.DXGI_FORMAT(*struct.unpack_from("<I", stored, 128)).name == label
        path.write_bytes(stored[:-1] + bytes([stored[-1] ^ 1]))
        found = [
            debugger.json(f"{command} {path.name} --level {level}")["mismatches"]
            for level in range(texture.levels)
        ]
        assert found == [0] * (texture.levels - 1) + [16 if label.startswith("BC") else 1]
    assert "encoded as bc1_unorm" in debugger.fails("texdiff textures[7] --with-file 8.dds")
    assert "bit for bit" in debugger.fails("texdiff textures[8] --with-file 8.dds --rtol 0.1")
    debugger.finish()


def test_blocks_from_pillow(debugger, tmp_path):
    """Its files have the old header or a typeless format, and end with the blocks."""
    image = Image.fromarray(random_texels("uint8", (8, 16, 3)))
    kinds = [("DXT1", "bc1_unorm_srgb"), ("DXT3", "bc2_unorm"), ("DXT5", "bc3_unorm")]
    kinds += [("BC3", "bc3_unorm"), ("BC5", "bc5_unorm"), ("BC5", "bc5_snorm")]
    textures = []
    for index, (code, name) in enumerate(kinds):
        image.save(tmp_path / f"{index}.dds", pixel_format=code)
        like = Texture(name, (16, 8)).expected()
        blocks = (tmp_path / f"{index}.dds").read_bytes()[-like.nbytes :]
        blocks = np.frombuffer(blocks, like.dtype).reshape(like.shape)
        textures.append(Texture(name, (16, 8), data=blocks))
    debugger.scene([*textures, Texture("bc3_unorm", (16, 8))])
    for index in range(len(kinds)):
        assert "equal in 128" in debugger.run(f"texdiff textures[{index}] --with-file {index}.dds")
    assert "differ in 128" in debugger.run("texdiff textures[6] --with-file 3.dds")
    debugger.finish()


def test_libtiff_and_minizip_come_only_when_they_are_needed(debugger, tmp_path):
    """They then work beside the debugger's own zlib, liblzma and libstdc++."""
    tifffile, volume = pytest.importorskip("tifffile"), Texture("uint16", (33, 20, 7))
    is_loaded = "'libtiff' in open('/proc/self/maps').read()"
    tifffile.imwrite(tmp_path / "zlib.tif", volume.expected(), compression="zlib")
    tifffile.imwrite(tmp_path / "lzma.tif", volume.expected(), compression="lzma")
    np.savez_compressed(tmp_path / "a.npz", volume.expected())
    debugger.scene([volume, Texture("uint8x4")])
    debugger.run("texdump textures[1] a.jpg  # no library yet")
    assert "lossy" in debugger.run("texdiff textures[1] --with-file a.jpg --channels rgb")
    assert not debugger.eval(is_loaded)
    debugger.run("texdump textures[0] a.tif")
    assert debugger.eval(is_loaded)
    assert np.array_equal(tifffile.imread(tmp_path / "a.tif"), volume.expected())
    for name in "a.tif", "zlib.tif", "lzma.tif", "a.npz":
        assert "are equal" in debugger.run(f"texdiff textures[0] --with-file {name}")
    debugger.finish()


def test_short_forms(debugger, tmp_path):
    image = random_texels("uint8", (20, 30, 4))
    other = image.copy()
    other[4, 3, 0] ^= 1
    debugger.scene([Texture.of(image), Texture.of(other)])
    Image.fromarray(other).save(tmp_path / "ref.png")
    Image.fromarray(other).save(tmp_path / "my ref.png")
    other.tofile(tmp_path / "uploads")
    assert "are equal" in debugger.run("texdiff textures[0] uploads[0]")
    for words in "uploads[1]", "textures[1]", "ref.png", "--with ref.png", "'my ref.png'":
        output = debugger.run(f"texdiff textures[0] {words} -o d.npy")
        assert "differ in 1 of 600" in output and ("and the file" in output) == ("ref" in words)
        assert np.argwhere(np.load(tmp_path / "d.npy")).tolist() == [[4, 3]]
        (tmp_path / "d.npy").unlink()
    assert "would overwrite" in debugger.fails("texdiff textures[0] ref.png -o ref.png")
    assert "is neither a file nor" in debugger.fails("texdiff textures[0] lost.png")
    assert "file" not in debugger.fails("texdiff textures[0] lost")
    assert "write `texdiff textures[0] ref.png`" in debugger.fails("texdiff ref.png textures[0]")
    debugger.finish()


def test_a_short_form_with_two_meanings_is_refused(debugger, tmp_path):
    debugger.start("namesakes")
    values = np.arange(8, dtype=np.float32)
    (values + 1).tofile(tmp_path / "frame.raw")
    both = debugger.fails("texdiff device frame.raw --as float --size 8")
    assert "--with frame.raw" in both and "--with-file frame.raw" in both
    assert "are equal" in debugger.run("texdiff device --with frame.raw --as float --size 8")
    assert "8 of 8" in debugger.run("texdiff device --with-file frame.raw --as float --size 8")

    output = debugger.run("texdiff device &image --as float --size 2")
    assert "note: &image points to a struct that holds pointers" in output
    assert "holds pointers" in debugger.fails("texdiff device &image --as float --size 1000000")
    assert "write 1 for the handle" in debugger.fails("texprint tex1")
    both = debugger.fails("texdump end -o a.npy --size 2")
    assert "`end --out a.npy`" in both and "`end - o a.npy`" in both
    assert not (tmp_path / "a.npy").exists()
    debugger.run("texdump end - o a.npy --size 2\ntexdump frame.raw --size 2 -o b.npy")
    assert np.array_equal(np.load(tmp_path / "a.npy"), values[6:])
    assert np.array_equal(np.load(tmp_path / "b.npy"), values[:2])
    debugger.finish()
