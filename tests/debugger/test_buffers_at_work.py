"""Findings, comparisons and descriptions of buffers that their types describe."""

import re

import numpy as np
import pytest
from PIL import Image
from skimage import data
from support import noise
from support.noise import assert_same, check_dumps, check_refusals, view
from support.scene import Texture

TEXTURES = [Texture("int32", seed=seed) for seed in range(4)]
PHOTO = np.asarray(Image.fromarray(data.astronaut()[:300, :500]).resize((100, 60)))
IMAGE = "textype Image --pointer pixels --size extent.width, extent.height --pitch stride"


def start(debugger, contents=b""):
    """The program's buffers begin with `contents`, and go on with noise."""
    path = debugger.directory / "noise"
    path.write_bytes(contents + noise.BYTES[len(contents) :])
    debugger.scene(TEXTURES, path, program="buffers").run(f"up\n{IMAGE}")


def finding(debugger, texture, wanted):
    found = debugger.json(f"texinfo {texture} --json")["findings"]
    return next(each for each in found if each["id"] == wanted)


def offered(debugger, texture, wanted):
    """What the command in a finding's message prints."""
    return debugger.run(re.search("`(.*?)`", finding(debugger, texture, wanted)["message"])[1])


def has_mdspan(debugger):
    return "by_rows" in debugger.run("ptype b")


@pytest.mark.only("gdb")
def test_the_options_of_a_finding_replace_the_types_own(debugger):
    start(debugger, PHOTO.tobytes())
    debugger.run("set var b.image.extent.width = 100, b.image.extent.height = 60")
    debugger.run("set var b.image.stride = 300")
    assert debugger.json("texinfo b.image --json")["findings"] == []
    debugger.run("textype Image --pointer pixels --size extent.width, extent.height --layout chw")
    check_dumps(debugger, {f"b.image {finding(debugger, 'b.image', 'layout')['options']}": PHOTO})

    address = "(long) b.untyped --kind pointer --as uchar3 --size 97,60"
    offered(debugger, address, "row-stride")
    assert np.array_equal(Image.open(debugger.directory / "check.png"), PHOTO)
    debugger.finish()


@pytest.mark.only("gdb")
def test_findings_about_a_field_and_a_frame(debugger):
    colours = np.ones((4096, 4), "f4")
    colours[17, 2] = np.nan
    start(debugger, colours.tobytes())
    assert "nan" in offered(debugger, "b.colours --size 7,5 --field z", "non-finite")
    assert "y=0..39" in offered(debugger, "b.colours --size 100,50 --field z", "overrun")
    line = finding(debugger, "b.colours --size 5000 --field z", "overrun")["message"]
    assert "--region 0,0,4096,1" in line
    frame = finding(debugger, "b.untyped --as nv12 --size 256,200", "overrun")["message"]
    assert f"reach {256 * 300} bytes" in frame and "--region" not in frame
    check_refusals(debugger, {"b.untyped --as nv12 --size 256,200": "correct --size or --pitch"})
    debugger.finish()


@pytest.mark.only("gdb")
def test_a_reference_is_read_by_its_own_type(debugger):
    start(debugger)
    debugger.run("set var b.pyramid[1] = b.pyramid[2], b.pyramid[1].stride = 48")
    for text in (
        "b.lut --size 4,3 --pitch 48 --with b.pyramid[1]",
        "b.lut --size 4,3 --with b.pyramid[2]",
        "b.untyped --as float32 --size 25,9 --with b.made",
        "b.colours --size 7,5 --field z --with b.colours",
        "b.particles --size 4,3 --field mass --with b.particles[0]@12",
        "b.untyped --as nv12 --size 12,8 --with b.picture",
    ):
        assert debugger.json(f"texdiff {text} --json")["equal"], text
    rows = debugger.json("texdiff b.lut --size 4,3 --with b.pyramid[1] --json")
    assert rows["mismatches"] == 8

    def hint(texture, expected):
        np.save(debugger.directory / "expected.npy", expected)
        return debugger.json(f"texdiff {texture} --with-file expected.npy --json")["hint"]

    by_columns = view("u2", 12, 5).T
    debugger.run("textype Owned --pointer texels --size width, texels.size() / width")
    assert hint("b.owned", by_columns)["options"] == "--layout wh"
    assert debugger.json("texdiff b.owned --layout wh --with-file expected.npy --json")["equal"]
    pitched = view("f4", 6, 8, strides=(64, 4)).reshape(8, 6).T
    assert hint("b.pyramid[0] --size 8,6", pitched)["options"] is None
    debugger.finish()


def test_a_frame_in_every_command(debugger):
    start(debugger)
    debugger.run("textype Image<uchar3> --pointer pixels --size 20, 10 --pitch stride --as nv12")
    assert debugger.json("texinfo b.image --json")["format"] == "nv12"
    text = debugger.run("texinfo b.image")
    assert "20x10, nv12" in text and "rows 128 bytes apart" in text
    assert re.findall(r"^    (\w) ", text, re.M) == list("yuv")
    assert "20x10 nv12" in debugger.run("texprint b.image")
    for name, count in {"png": "200 texels", "npy": "200 texels", "raw": "300 bytes"}.items():
        debugger.run(f"texdump b.image frame.{name}")
        assert f"equal in {count}" in debugger.run(f"texdiff b.image --with-file frame.{name}")
    debugger.run("set var b.image.stride = 16")
    check_refusals(debugger, {"b.image": "claims 20x10 nv12 texels, with rows only 16 bytes"})
    debugger.finish()


@pytest.mark.only("gdb")
def test_sizes_and_rows_that_say_little(debugger):
    start(debugger)
    if has_mdspan(debugger):
        check_dumps(
            debugger,
            {
                "b.by_columns --size 5,4": view("f4", 11, 6, 2).swapaxes(0, 1)[:4, :5],
                "b.by_columns --size 6,11 --layout hwc": view("f4", 11, 6, 2),
                "b.strided --size 3,2": view("i2", 2, 3, strides=(200, 6)),
                "b.by_rows --size 35,2": view("f4", 2, 35),
            },
        )
        check_refusals(debugger, {"b.by_columns --size 6,11": "can only shorten"})
    check_dumps(
        debugger, {"b.counts[0]@6 --as int64": view("i8", 6), "b.derived": view("f4", 3, 4)}
    )
    assert "--kind pointer" in "".join(debugger.attempt("texdump b.counts[0]@6 a.npy"))
    check_refusals(debugger, {"b.materials[0].next->side": "Cannot access memory at address 0x0"})

    debugger.run("textype Image --pointer pixels")
    check_dumps(
        debugger, {f"{each}b.pyramid[0] --size 3,2": view("f4", 2, 3) for each in ("", "&")}
    )
    debugger.run("textype Image --pointer pixels --size stride / $bytes, 2")
    check_dumps(debugger, {"b.pyramid[0]": view("f4", 2, 16)})
    for size in ("$extent", "length"):
        debugger.run(f"textype Image --pointer pixels --size {size}")
        check_refusals(debugger, {"b.image": f"has no member {size}"})
    debugger.finish()


def test_numbers_that_gdb_has_taken_from_the_device(debugger):
    start(debugger)
    width = "b.device_image->extent.width"
    assert debugger.value(f'$texel(b.untyped, {width}, "--as int16 --size 9")') == view("i2", 9)[8]
    debugger.python("import texdump")
    read = f"texdump.read('b.heights', size=gdb.parse_and_eval('{width}'))"
    assert debugger.eval(f"{read}.shape") == [8]
    debugger.run("set $address = (long) b.materials")
    only_for_gdb = '+ $_strlen("")'
    check_refusals(
        debugger,
        {
            f"b.materials->albedo {only_for_gdb}": "b.materials points to the GPU",
            f"((long *) $address)[1] {only_for_gdb}": "$address points to the GPU",
        },
    )
    debugger.finish()


def test_nested_maps_where_no_name_in_a_namespace_is_found(debugger):
    start(debugger)
    debugger.python("""
        find = gdb.lookup_type
        gdb.lookup_type = lambda name, *block: find(name.replace("::", "_"), *block)
    """)
    name = 'cache["wall"][2]["brick"]'
    check_dumps(debugger, {name: TEXTURES[3].expected()})
    assert name in debugger.json("texinfo --json")[3]["variables"]
    debugger.finish()


@pytest.mark.only("gdb")
def test_a_fill_value_is_rounded_to_bfloat16(debugger):
    start(debugger, np.array([0x3DCD, 0x3F00, 0x3F80], "u2").tobytes())  # nearest 0.1; 0.5; 1
    debugger.run("texdump b.untyped a.png --as bfloat16 --size 3,1 --fill 0.1")
    pixels = np.asarray(Image.open(debugger.directory / "a.png"))[0]
    assert_same(pixels, np.array([(0, 64, 96), (128,) * 3, (255,) * 3], "u1"))
    debugger.finish()
