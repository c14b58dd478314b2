"""Findings, the commands that they offer, texprint and texdiff, under a debugger."""

import re

import numpy as np
import pytest
from PIL import Image
from support.photos import photo
from support.scene import Sampler, Texture


def findings(debugger, arguments):
    found = debugger.json(f"texinfo {arguments} --json")["findings"]
    return {finding["id"]: finding["message"] for finding in found}


def follow(debugger, message):
    """Types the command that a finding offers. It must not raise another warning."""
    output = debugger.run(re.search("`(.*?)`", message)[1])
    assert "[row-stride]" not in output and "[empty-tail]" not in output
    return output


def picture(debugger, name="check.png"):
    return np.array(Image.open(debugger.directory / name))


def cells(grid):
    return [line.split()[1:] for line in grid.splitlines() if line.lstrip().startswith("y=")]


def poured(data, shape):
    """An array that starts with the numbers of `data`, and ends with zeros."""
    flat = np.zeros(np.prod(shape), data.dtype)
    flat[: data.size] = data.ravel()[: flat.size]
    return flat.reshape(shape)


def test_offered_commands_put_the_picture_right(debugger):
    rgb = np.maximum(photo("coffee.png", "RGB", (300, 200)), 1)
    packed = rgb.reshape(200, 900)
    padded = np.pad(packed, ((0, 0), (0, 124)))
    pairs = np.pad(np.arange(1, 13, dtype=np.float32).reshape(2, 3, 2), ((0, 0), (0, 3), (0, 0)))
    debugger.scene(
        [
            Texture.of(poured(packed, (200, 1024)), resource="pitch2d"),
            Texture.of(poured(padded, (200, 928)), resource="pitch2d", pitch=928),
            Texture.of(poured(padded, (200, 900))),
            Texture.of(poured(rgb, (200, 300, 4))),
            Texture.of(np.pad(packed, ((0, 0), (0, 300))).reshape(200, 300, 4)),
            Texture.of(packed),
            Texture.of(pairs, resource="pitch2d"),
            Texture.of(rgb.transpose(2, 0, 1).reshape(600, 300), resource="pitch2d"),
        ]
    )
    follow(debugger, findings(debugger, "textures[0]")["row-stride"])
    assert np.array_equal(picture(debugger), packed)
    for index in (1, 2):
        follow(debugger, findings(debugger, f"textures[{index}]")["row-stride"])
        straight = picture(debugger)[:, :900]
        assert len(straight) > 170 and np.array_equal(straight, packed[: len(straight)])
    for index, name in ((3, "empty-tail"), (4, "empty-tail"), (5, "packed-rgb")):
        follow(debugger, findings(debugger, f"textures[{index}]")[name])
        assert np.array_equal(picture(debugger), rgb)
    assert "[row-stride]" in debugger.run("texdump textures[0] sheared.png")
    assert "packed-rgb" not in debugger.run("texdump textures[5] grey.png")

    assert cells(debugger.run("texprint textures[6]"))[0][2:4] == ["(5,6)", "(0,0)"]
    grid = follow(debugger, findings(debugger, "textures[6]")["empty-tail"])
    assert cells(grid) == np.arange(1, 13).reshape(2, 6).astype(str).tolist()

    follow(
        debugger,
        findings(debugger, "pointers[0] --as uint8x3 --size 300,170 --pitch 1024")["row-stride"],
    )
    assert np.array_equal(picture(debugger), rgb[:170])
    debugger.run(
        "texdump textures[7] check.png --as uint8x3 --size 300,200 --planar --channels bgr"
    )
    assert np.array_equal(picture(debugger), rgb[..., ::-1])
    debugger.finish()


def test_options_give_the_source_back(debugger):
    grey = photo("camera.png", "L", (150, 100)) / 255
    rgba = photo("coffee.png", "RGBA", (150, 100))
    matrix = grey.astype(np.float32)
    doubles = grey.view(np.float32).reshape(200, 150)[:100]
    line = Texture("float32", (doubles.size,), resource="linear", data=doubles.ravel())
    cases = [
        ("layout", matrix, Texture.of(matrix.T.reshape(100, 150))),
        ("layout", matrix, Texture.of(matrix.T.reshape(100, 150), resource="pitch2d")),
        ("layout", rgba, Texture.of(rgba.transpose(2, 0, 1).reshape(rgba.shape))),
        ("row-stride", rgba, Texture.of(rgba.reshape(150, 100, 4), resource="pitch2d")),
        ("element-type", grey[:50], Texture.of(doubles)),
        ("element-type", grey[:50].ravel(), line),
    ]
    debugger.scene([texture for _, _, texture in cases])
    for index, (name, source, _) in enumerate(cases):
        found = debugger.json(f"texinfo textures[{index}] --json")["findings"]
        (options,) = (each["options"] for each in found if each["id"] == name)
        assert "warning" not in debugger.run(f"texdump textures[{index}] a.npy {options}")
        assert np.array_equal(np.load(debugger.directory / "a.npy"), source), options
    debugger.finish()


def test_findings_from_the_driver(debugger):
    volume = np.ones((4, 5, 6), np.float32)
    volume[3, 2, 1] = np.nan
    mixed = Sampler(address=("clamp", "clamp", "wrap"), normalized_coords=True)
    levels = [np.full((8 >> n, 8 >> n), 9 * (n == 0), np.uint8) for n in range(3)]
    short = Texture("float32", (1 << 20,), resource="linear", allocation=4096)
    debugger.scene(
        [
            Texture("float32", (6, 5, 4), data=volume, sampler=mixed),
            Texture("uint8", (8, 8), levels=3, data=levels),
            Texture("uint32", (8, 8), sampler=Sampler(address="wrap", normalized_read=True)),
            short,
            Texture(freed=True),
        ]
    )
    found = findings(debugger, "textures[0]")
    assert list(found) == ["non-finite", "mixed-address-modes"]
    assert cells(follow(debugger, found["non-finite"]))[1][1] == "nan"
    assert "non-finite" not in findings(debugger, "textures[0] --slice 2")
    found = findings(debugger, "textures[1]")
    assert list(found) == ["empty-mip-levels", "constant"]
    assert cells(follow(debugger, found["empty-mip-levels"]))[7:9] == [["9"] * 8, ["0"] * 4]
    # As the runtime makes it of a zeroed descriptor.
    integers = debugger.json("texinfo textures[2] --json")
    assert not integers["findings"] and integers["sampler"]["read_mode"] == "element"
    follow(debugger, findings(debugger, "textures[3]")["overrun"])
    assert list(findings(debugger, "textures[4]")) == ["memory-freed"]
    for command in ("texprint textures[4]", "texdiff textures[4] --with uploads[4]"):
        assert "freed" in debugger.fails(command)

    grid = debugger.run("texprint textures[3]")
    assert "corner" in grid
    assert np.array_equal(np.float32(grid.splitlines()[2].split()), short.expected()[:32])
    assert "corner" in debugger.run("texprint textures[3] --region 0,0,100000,1")
    grid = debugger.run("texprint textures[3] --region 24,0,1000,1")
    assert np.array_equal(np.float32(grid.splitlines()[2].split()), short.expected()[24:1024])
    debugger.finish()


def test_texdiff(debugger, tmp_path):
    image = np.random.default_rng(0).random((5, 7, 4), np.float32)
    changed = image.copy()
    changed[1, 2, 0] += 0.5
    changed[3, 6, 3] -= 4
    cubes = Texture("uint16x2", (8, 8), cube=True, layers=2, levels=2)
    debugger.scene(
        [
            Texture.of(image),
            Texture.of(changed, resource="pitch2d"),
            Texture("float32x4", (35,), resource="linear", data=image),
            Texture.of(image.swapaxes(0, 1)),
            cubes,
            Texture("bc1_unorm", (16, 8)),
        ]
    )

    def mismatches(arguments):
        result = debugger.json(f"texdiff {arguments} --json")
        assert debugger.value("$texdiff") == result["mismatches"]
        assert result["equal"] == (result["mismatches"] == 0)
        return result["mismatches"]

    for same in ("uploads[0]", "*(float *)uploads[0]@140", "pointers[2]", "arrays[0]"):
        assert mismatches(f"textures[0] --with {same}") == 0
    assert mismatches("textures[0] --with textures[1] --tolerance 1") == 1
    assert mismatches("textures[1] --with uploads[0] --region 1,1,3,3") == 1
    assert mismatches("textures[2] --with uploads[0] --size 7,5") == 0
    assert mismatches("textures[4] --with uploads[4] --layer 1 --face 3") == 0
    np.save(tmp_path / "level.npy", np.asfortranarray(cubes.expected(1)))
    assert mismatches("textures[4] --with-file level.npy --level 1") == 0
    assert mismatches("textures[4] --with mipmaps[4] --level 1") == 0
    assert mismatches("textures[5] --with uploads[5]") == 0
    assert "bit for bit" in debugger.fails("texdiff textures[5] --with uploads[5] --tolerance 1")
    debugger.run("texdump textures[5] blocks.raw")
    blocks = np.fromfile(tmp_path / "blocks.raw", np.uint8)
    blocks[-1] ^= 1
    blocks.tofile(tmp_path / "blocks.raw")
    assert mismatches("textures[5] --with-file blocks.raw") == 16

    output = debugger.run("texdiff textures[0] --with textures[1] --out out/errors.png")
    for words in ("2 of 35 texels", "first at (2, 1)", "worst at (6, 3)", "from (2, 1) to (6, 3)"):
        assert words in output
    errors = np.abs(image - changed).max(-1)
    shown = picture(debugger, "out/errors.png")
    assert np.array_equal(shown >= 60, errors > 0) and shown[3, 6] == 255
    debugger.run("texdiff textures[0] --with textures[1] --out errors.npy")
    assert np.allclose(np.load(tmp_path / "errors.npy"), errors)

    for reference, words in [
        ("*(float *)uploads[0]@139", "556 bytes, but textures[0] takes 560"),
        ("textures[3]", "is 5x7 float32x4, but textures[0] is 7x5 float32x4; they would match"),
        ("uploads[0] --out errors.gif", "unknown extension"),
        ("(float *)16", ""),
    ]:
        assert words in debugger.fails(f"texdiff textures[0] --with {reference}")
        assert debugger.run("output $texdiff") == "void"
    debugger.finish()


def test_an_arrays_type_gives_its_size(debugger):
    image = np.arange(48, dtype=np.float32).reshape(6, 8)
    debugger.scene([Texture.of(image)])
    first_half = "*(float *)uploads[0]@24"
    debugger.run(f"texdump {first_half} a.npy --as float32")
    assert np.array_equal(np.load(debugger.directory / "a.npy"), image.ravel()[:24])
    assert "ends at 96" in debugger.fails(f"texdump {first_half} a.npy --as float32 --size 8,4")
    assert "give --size" in debugger.fails("texdump uploads[0] a.npy --as uint8")
    debugger.finish()


@pytest.mark.standin
@pytest.mark.only("gdb")
def test_queued_work_gets_a_note_or_is_waited_for(debugger):
    debugger.scene([Texture()])
    assert "may still change" not in debugger.run("texprint textures[0]")
    debugger.run("set var *(int *)&standin_busy = 1")
    assert "may still change" in debugger.run("texprint textures[0]")
    assert "still busy" in debugger.fails(
        "texinfo textures[0] --sync --assume-no-capture --timeout 0.1"
    )
    debugger.run("set var *(int *)&standin_busy = 0")
    debugger.finish()


def test_texprint_at_one_texel(debugger):
    flat, volume = Texture("int16", (7, 6)), Texture("int16", (7, 6, 5))
    debugger.scene([flat, volume])
    output = debugger.run("texprint textures[0] --at 3, 2 + 2")
    assert output.partition("note:")[0].split()[3:] == ["x=3", "y=4", str(flat.expected()[4, 3])]
    output = debugger.run("texprint textures[1] --at 3,4,2")
    assert output.partition("note:")[0].split()[3:] == [
        "z=2:",
        "x=3",
        "y=4",
        str(volume.expected()[2, 4, 3]),
    ]
    for words, message in [
        ("7,0", "out of range"),
        ("-1,0", "whole numbers"),
        ("0.5,0.5", "texfetch"),
        ("3 4", "put a comma between"),
        ("1,1 --region 0,0,2,2", "not both"),
    ]:
        assert message in debugger.fails(f"texprint textures[0] --at {words}")
    debugger.finish()
