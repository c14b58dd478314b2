"""Images in plain memory, named by their types; and values that lie in device memory."""

import re
import subprocess

import numpy as np
import pytest
from conftest import require
from PIL import Image
from support import machine, noise, video
from support.noise import check_dumps, check_refusals, view
from support.scene import Texture

TEXTURES = [Texture("int32", seed=seed) for seed in range(4)]
PARTICLE = np.dtype(
    [("id", "i4"), ("velocity", "3f4"), ("age", "2i2"), ("flag", "u4"), ("mass", "f8")], align=True
)
PLAIN = {
    "b.colours --size 7,5": view("f4", 5, 7, 4),
    "b.colours + 2 --size 7,5 --pitch 256": view("f4", 5, 7, 4, strides=(256, 16, 4), offset=32),
    "b.colours --size 7,5 --field z": view("f4", 5, 7, 4)[..., 2],
    "b.colours[0]@35": view("f4", 35, 4),
    "b.heights --size 7,5 --layout wh": view("f8", 7, 5).T,
    "b.heights --size 7,5,2 --as uint8x3 --layout nchw": np.moveaxis(view("u1", 2, 3, 5, 7), 1, 3),
    "b.counts --size 9": view("i8", 9),
    "b.mask --size 9,2": view("?", 2, 9),
    "b.spectrum --size 4,3": view("f4", 3, 4, 2),
    "b.triples --size 4,3": view("f4", 3, 4, 3),
    "b.padded --size 4,3": view("f4", 3, 4, 4)[..., :3],
    "b.particles --size 4,3 --field velocity": view(PARTICLE, 3, 4)["velocity"],
    "b.particles --size 4,3 --field life.age[1]": view(PARTICLE, 3, 4)["age"][..., 1],
    "b.particles[0]@12 --field mass": view(PARTICLE, 12)["mass"],
    "b.particles --size 12 --field velocity --as int32": view(PARTICLE, 12)["velocity"][:, 0].view(
        "i4"
    ),
    "(short *) b.untyped --size 5": view("i2", 5),
    "*(float (*)[3][9]) b.untyped": view("f4", 3, 9),
    "b.lut": view("f4", 16, 12),
    "&b.lut": view("f4", 16, 12),
    "b.lut[3]": view("f4", 16, 12)[3],
    "b.lut --layout wh": view("f4", 16, 12).T,
    "b.lut --size 8,24": view("f4", 24, 8),
    "b.lut --as float32": view("f4", 192),
    "b.picture": view("u1", 6, 8, 3),
    "b.picture --size 6,8": view("u1", 8, 6, 3),
    "b.volume --slice 1": view("i2", 3, 5, 7)[1],
    "b.volume --layout chw": np.moveaxis(view("i2", 3, 5, 7), 0, 2),
    "b.batch --layout nchw": np.moveaxis(view("f4", 2, 3, 5, 20), 1, 3),
    "b.nested": view("f4", 5, 9),
    "b.vector": view("u1", 60, 4),
    "b.vector --size 10,6": view("u1", 6, 10, 4),
    "b.vector --pitch 48": view("u1", 5, 12, 4),
    "b.unique --size 10,6": view("f4", 6, 10),
    "b.pitched --as float32": view("f4", 9, 25, strides=(512, 4)),
    "b.pitched --as float32 --size 25,9,3": view("f4", 3, 9, 25, strides=(9 * 512, 512, 4)),
    "b.made --as float32": view("f4", 9, 25),
}
LIBCUDACXX = {
    "b.halves --size 4,3": view("f2", 3, 4, 2),
    "b.brains --size 4,3": (view("u2", 3, 4).astype("u4") << 16).view("f4"),
    "b.by_rows": view("f4", 7, 10),
    "b.by_rows --as int32": view("i4", 7, 10),
    "b.by_columns": view("f4", 11, 6, 2).swapaxes(0, 1),
    "b.strided": view("i2", 2, 5, 7, strides=(2, 200, 6)),
}
REFUSED = {
    "b.colours": "give --size",
    "b.untyped": "give --as and --size",
    "b.pitched": "give --as",
    "b.particles --size 4": "--field with one of id, velocity, life, flag, mass",
    "b.particles --size 4 --field flag": "is not whole bytes",
    "b.particles --size 4 --field speed": "has no member speed",
    "b.particles --size 4 --field mass --as float32x4": "into the next element",
    "b.heights --size 4 --field x": "a buffer of structs",
    "albedo_map --field x": "a buffer of structs",
    "b.batch": "with --layout, such as nchw",
    "b.lut --layout chw": "has 2 indices",
    "b.lut, b.volume": "a comma",
    "(b.lut, b.volume)": "a comma",
    "b.lut[1, 2]": "a comma",
    "b.image": "textype",
}
PICTURE = view("u1", 10, 21, 3, strides=(128, 3, 1))
FLOATS = view("f4", 6, 8, strides=(64, 4))


def start(debugger, program="buffers"):
    return debugger.scene(TEXTURES, noise.write(debugger.directory), program=program)


@pytest.mark.parametrize("program", ["buffers", "buffers_o2"])
def test_the_type_gives_format_and_size(debugger, program):
    start(debugger, program).run("up")
    check_dumps(debugger, PLAIN)
    if "by_rows" in debugger.run("ptype b"):
        check_dumps(debugger, LIBCUDACXX)
    check_refusals(debugger, REFUSED)
    assert debugger.value("$texel(b.volume, 6, 4, 2)") == view("i2", 3, 5, 7)[2, 4, 6]
    assert debugger.value("$texel(table, 4, 2)") == view("i2", 3, 5)[2, 4]
    assert debugger.json("texinfo b.picture --json")["format"] == "uint8x3"

    debugger.run("""
        textype Image --pointer pixels --size extent.width, extent.height --pitch stride
        textype struct Owned --pointer texels --size width, texels.size() / width
    """)
    assert "--pitch stride" in debugger.run("textype Image")
    check_dumps(
        debugger,
        {
            "b.image": PICTURE,
            "&b.image": PICTURE,
            "b.image --size 5,4": PICTURE[:4, :5],
            "b.image --as uint8": PICTURE.reshape(10, 63),
            "b.image --field y": PICTURE[..., 1],
            "b.device_image": FLOATS,
            "b.owned": view("u2", 5, 12),
            "b.unset --size 21,10": PICTURE,
        },
    )
    assert "skipped b.pyramid[1]: it is empty" in debugger.run("texdump b.pyramid level.npy")
    noise.assert_same(np.load(debugger.directory / "level_0.npy"), FLOATS)
    noise.assert_same(np.load(debugger.directory / "level_2.npy"), view("f4", 3, 4))
    assert debugger.json("texdiff b.pyramid[0] --with *b.device_image --json")["equal"]
    assert not debugger.json("texdiff b.pyramid[0] --with b.untyped --json")["equal"]
    check_refusals(
        debugger,
        {
            "b.unset": "claims 21x100000 uint8x3 texels",
            "b.negative": "may be uninitialised",
            "b.pyramid[1]": "is empty",
        },
    )
    debugger.run("textype Image<uchar3> --pointer pixels --size wide, 3")
    check_refusals(debugger, {"b.image": "has no member wide"})
    check_dumps(debugger, {"b.pyramid[0]": FLOATS})
    debugger.finish()


def test_textype_needs_no_program(debugger):
    debugger.launch()
    debugger.run("textype Frame --pointer data --size w,h --as nv12")
    listed = debugger.run("textype")
    assert "textype Frame --pointer data --size w,h --as nv12\n" in listed
    assert "textype cv::cuda::GpuMat --pointer data" in listed
    debugger.run(listed)
    for text, reason in {
        "Frame --size w,h": "--pointer",
        "Frame --pointer p --as rgb": "unknown format",
        "Frame --pointer p --size w++": "would change the program",
        "Frame --pointer p --size a,b,c,d": "W,H,D",
        "Missing": "no textype has been given",
    }.items():
        assert reason in debugger.fails(f"textype {text}")
    start(debugger).finish()


@pytest.mark.parametrize("program", ["buffers", "buffers_o2"])
def test_a_device_address_is_never_read_as_the_hosts(debugger, program):
    start(debugger, program).run("up")
    check_dumps(
        debugger,
        {
            "b.materials[2].albedo": TEXTURES[2].expected(),
            "b.materials->albedo": TEXTURES[0].expected(),
            "b.materials.albedo": TEXTURES[0].expected(),
            "(*(b.materials + 1)).albedo": TEXTURES[1].expected(),
            "b.materials[2].next->albedo": TEXTURES[3].expected(),
            "b.materials[b.materials[1].side].albedo": TEXTURES[2].expected(),
            "b.materials[2].weights --size -b.materials[2].side, b.materials[2].next->side": view(
                "f4", 7, 3
            ),
            "*&b.materials[1].albedo": TEXTURES[1].expected(),
        },
    )
    debugger.run("texdump b.materials[0]@3 table.npy")
    for position in range(3):
        found = np.load(debugger.directory / f"table_{position}.npy")
        noise.assert_same(found, TEXTURES[position].expected())
    first = TEXTURES[2].expected()[0, 0]
    assert debugger.value("$texel(b.materials[2].albedo, 0, 0)") == first
    debugger.run("print b.materials[2].albedo")
    assert debugger.value('$texel("$", 0, 0)') == first
    check_refusals(
        debugger,
        {
            "b.freed[2].albedo": "in no live host or device allocation",
            "b.materials[2].next->next->albedo": "in no live host or device allocation",
            "{long} b.materials[2].weights + 0": "points to the GPU",
            "(long) b.handle_address": f"holds {debugger.value('albedo_map')}, a live texture",
            "(long) b.heights": "it is a device pointer",
            "(long) &b.lut": "an address in host memory",
            "0x123456789": "uninitialised",
        },
    )
    debugger.finish()


def test_a_cast_gives_a_variable_its_type(debugger, tmp_path):
    subprocess.run(["strip", "-g", "-o", tmp_path / "bare", machine.program("buffers")], check=True)
    start(debugger, tmp_path / "bare")
    expected = TEXTURES[1].expected()
    check_dumps(debugger, {"(long) albedo_map": expected, "*(long *) &albedo_map": expected})
    check_refusals(debugger, {"albedo_map": "cast it"})
    debugger.finish()


@pytest.mark.parametrize("blind", [False, True], ids=["as-it-is", "without-namespaces"])
def test_standard_containers_need_no_set_up(debugger, blind):
    scene = [Texture("float32", seed=seed, surface=seed == 0) for seed in range(6)]
    scene += [Texture("float32", (8, 8), levels=2), Texture("float32", (32,), resource="linear")]
    debugger.scene(scene, program="holders")
    if blind:  # as cuda-gdb 13.0 is
        debugger.python("""
            find = gdb.lookup_type
            gdb.lookup_type = lambda name, *block: find(name.replace("::", "_"), *block)
        """)
    printed = debugger.type("output h->numbered")
    check_dumps(
        debugger,
        {
            'h->named["normal"]': scene[4].expected(),
            'h->named.at("normal")': scene[4].expected(),
            "h->numbered[20]": scene[2].expected(),
            "h->list[1]": scene[0].expected(),
        },
    )
    assert 'h->named["normal"] (texture' in debugger.run("texdump h->named map.npy")
    assert debugger.type("output h->numbered") == printed
    debugger.finish()


@pytest.mark.parametrize("program", ["opencv", "opencv_o2"])
def test_opencvs_classes(debugger, program):
    require(machine.program(program).exists(), "needs OpenCV's headers and library")
    debugger.start(program, noise.write(debugger.directory)).run("up")
    bgr, doubles = (
        view("u1", 20, 30, 3, strides=(512, 3, 1)),
        view("f8", 4, 5, 2, strides=(256, 16, 8)),
    )
    check_dumps(
        debugger,
        {
            "b.bgr": bgr,
            "b.part": bgr[2:7, 3:13],
            "b.doubles": doubles,
            "b.pyramid[1]": doubles,
            "b.sized": view("f4", 6, 7, strides=(64, 4)),
            "b.unsized --size 7,6": view("i2", 6, 7, strides=(32, 2)),
            "b.host": view("u2", 9, 11, 4),
            "b.inner": view("u2", 9, 11, 4)[2:6, 1:6],
            "b.wide": view("i4", 3, 4, 7),
            "b.blob": view("f4", 6, 5, 8),
            "b.typed": view("f4", 5, 6, 2),
        },
    )
    assert "--channels bgr" in debugger.run("texdump b.pyramid level.png --range 0,255")
    assert np.array_equal(Image.open(debugger.directory / "level_0.png"), bgr)
    check_refusals(
        debugger, {"b.empty": "is empty", "b.overwritten": "uninitialised", "b.unsized": "--size"}
    )
    cv2 = pytest.importorskip("cv2")
    version = int(cv2.__version__.split(".")[0])
    debugger.python("from texdump.debugger.expressions import formats as f")
    for name, code in (("uint8x3", cv2.CV_8UC3), ("float64x2", cv2.CV_64FC2)):
        assert (
            debugger.eval(f"f.lib.td_format_name(f.of_opencv({code}, {version})).decode()") == name
        )
    debugger.finish()


def test_whole_video_arrays(debugger, tmp_path):
    codes = {"nv12": 0xB0, "p016": 0xA1, "nv16": 0xA2, "p216": 0xA4}
    if debugger.on_gpu:
        codes.update(p010=0x9F, p210=0xA3, i444=0xB2, s416=0xB3, nv24=0xB4, p416=0xB5)
    debugger.start("video", noise.write(tmp_path), *codes.values())
    routes = ["auto", "debugger"] if debugger.on_gpu and debugger.name == "cuda-gdb" else ["auto"]
    for route in routes:
        debugger.run(f"set texdump read {route}")
        for index, name in enumerate(codes):
            planes = video.planes_of(noise.BYTES, name, 38, 22)
            check_dumps(debugger, {f"frames[{index}]": video.yuv_of(planes, name, 38, 22)})
            assert f"38x22 {name} ->" in debugger.run(f"texdump frames[{index}] planes.raw")
            assert (tmp_path / "planes.raw").read_bytes() == b"".join(map(bytes, planes))
    check_dumps(debugger, {"frames[0] --as uint8 --size 38,33": view("u1", 33, 38)})
    assert "BT.601 in limited range" in debugger.run("texdump frames[0] colours.png")
    assert "BT.709 in full range" in debugger.run("texdump frames[0] page.html --yuv bt709-full")
    assert "nv12" in debugger.run("texinfo frames[0]")
    assert debugger.json("texinfo frames[0] --json")["format"] == "nv12"
    for other in ("--with frames[0]", "--with-file colours.png"):
        assert debugger.json(f"texdiff frames[0] {other} --json")["equal"]
    assert "go whole into .raw" in debugger.fails("texdump frames[0] a.raw --region 0,0,2,2")
    debugger.finish()
    cv2 = pytest.importorskip("cv2")
    expected = cv2.cvtColor(view("u1", 33, 38), cv2.COLOR_YUV2RGB_NV12)
    assert abs(np.asarray(Image.open(tmp_path / "colours.png"), int) - expected).max() <= 1


def test_a_recording_tells_what_xsize_counts(debugger, tmp_path):
    def dump(name):
        output = debugger.run(f"texdump {name} out.npy --as float32")
        return np.load(tmp_path / "out.npy").tolist(), output

    texels = np.add.outer(1000 * np.arange(4), np.arange(128))
    debugger.start("pitched")
    assert re.search(r"note: wide is 32x4 .* but 128x4 .* --size 128,4", dump("wide")[1])
    debugger.finish()
    debugger.run("set texdump record on\ntbreak ready\nrun")
    for name, width in (("wide", 128), ("narrow", 32)):
        found, output = dump(name)
        assert found == texels[:, :width].tolist() and "note" not in output
    debugger.finish()
