"""Whatever goes through the texture unit equals the test program's own fetches, bit for bit."""

import itertools
import json

import numpy as np
import pytest
from support import fetches
from support.formats import COMPRESSED_FORMATS, FORMATS, VIEW_FORMATS
from support.scene import Sampler, Texture, View

PACKED = next(name for name, info in FORMATS.items() if info.code == 0x50)
SHAPES = [
    {"size": (13,)},
    {"size": (13, 7)},
    {"size": (7, 5, 3)},
    {"size": (9,), "layers": 3},
    {"size": (9, 5), "layers": 3},
    {"size": (5, 5), "cube": True},
    {"size": (4, 4), "cube": True, "layers": 2},
    {"size": (21, 10), "levels": 4},
    {"size": (17,), "levels": 3},
    {"size": (9, 6, 5), "levels": 3},
    {"size": (12, 6), "layers": 2, "levels": 3},
    {"size": (8, 8), "cube": True, "levels": 3},
    {"size": (11, 6), "resource": "pitch2d"},
    {"size": (37,), "resource": "linear"},
]
#: Format, whether integers are promoted, filter.
READS = [
    ("float32x4", False, "linear"),
    ("float16x2", False, "point"),
    ("uint8x4", True, "linear"),
    ("int16", True, "linear"),
    ("int8x2", False, "point"),
    ("uint16x4", False, "point"),
    ("uint32", False, "point"),
    ("unorm8x2", True, "linear"),
]


def sampled_zoo():
    modes = itertools.cycle(itertools.product(("wrap", "clamp", "mirror", "border"), (True, False)))
    for shape in SHAPES:
        next(modes)
        for (name, promoted, kind), (address, normalized) in zip(READS, modes):
            sampler = Sampler(
                address, kind, normalized or "levels" in shape, promoted, mip_filter=kind
            )
            if not (FORMATS[name].normalized and "resource" in shape):  # these need an array
                yield Texture(name, **shape, sampler=sampler)
    yield Texture("uint8x4", (9, 4), sampler=Sampler(normalized_read=True, srgb=True))
    yield Texture("float32", (32, 16), levels=5, sampler=Sampler(mip_max=1))
    yield Texture("float32", (32, 16), levels=5, sampler=Sampler(mip_bias=1, mip_min=2))
    yield Texture("float32", (32, 16), levels=5, sampler=Sampler(mip_bias=2))
    yield Texture("float32", (32, 16), levels=3, sampler=Sampler(normalized_coords=False))
    yield Texture("float32x2", (5, 4), sampler=Sampler("border", "linear", border=(7, 8, 0, 0)))
    yield Texture("float32", (6, 6), cube=True, sampler=Sampler(filter="linear", seamless=True))


def decoded_zoo():
    """With point samplers, so that the program's fetches are the decoded texels."""
    for name in COMPRESSED_FORMATS:
        yield Texture(name, (20, 12))
        yield Texture(name, (32, 16), levels=3)
    yield Texture("bc7_unorm", (24, 40), levels=5)
    yield Texture("bc1_unorm", (16, 8), layers=3)
    yield Texture("bc3_unorm", (8, 8), cube=True)
    yield Texture("bc7_unorm", (8, 8, 4))
    yield Texture(PACKED, (13, 7))
    yield Texture(PACKED, (7, 5, 3), levels=2)
    for name in filter(VIEW_FORMATS.get, COMPRESSED_FORMATS):
        yield Texture(f"uint32x{FORMATS[name].bytes // 4}", (5, 3), view=View(name))
    yield Texture("uint32x4", (8, 8), levels=3, view=View("bc7_unorm"))
    yield Texture("uint32x2", (7, 3), view=View("int32x2"))
    yield Texture("float32", (33, 18), levels=5, view=View(levels=(1, 3)))
    yield Texture("float32", (12, 9, 7), levels=3, view=View(levels=(1, 2)))
    yield Texture("uint16x2", (9, 5), layers=5, view=View(layers=(1, 3)))
    yield Texture("float32", (4, 4), cube=True, layers=4, view=View(layers=(1, 2)))
    yield Texture("float32", (16, 8), layers=4, levels=3, view=View(None, (1, 2), (2, 3)))


def identity(array):
    return array.dtype, array.shape, array.tobytes()


def check_dumps(debugger, textures, levels, expected, options):
    wrong = []
    for (number, level), values in zip(levels, expected):
        command = f"texdump textures[{number}] out.npy --level {level} {options}"
        _, error = debugger.attempt(command)
        if error or identity(np.load(debugger.directory / "out.npy")) != identity(values):
            wrong.append(f"{textures[number].name} {textures[number].view}: {command}: {error}")
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize("place", ["replica", "live"])
@pytest.mark.parametrize(("zoo", "options"), [(sampled_zoo, "--sampled"), (decoded_zoo, "")])
def test_dumps_equal_the_programs_fetches(debugger, zoo, options, place):
    textures = list(zoo())
    levels = [(i, n) for i, t in enumerate(textures) for n in range(fetches.shown_levels(t))]
    batches = [fetches.centres(i, textures[i], level) for i, level in levels]
    expected = fetches.start(debugger, textures, batches)
    check_dumps(debugger, textures, levels, expected, options + " --live" * (place == "live"))
    if debugger.name == "cuda-gdb" and place == "replica":
        debugger.run("tbreak hold\ncontinue")
        check_dumps(debugger, textures, levels, expected, options)
        assert "stopped kernel" in debugger.fails("texdump textures[0] out.npy --sampled --live")
    debugger.finish()


def random_points(number, texture, random, count):
    points = fetches.blank_points(number, texture, count)
    size = np.array((*fetches.shown_size(texture), 1, 1)[:3])
    scale = 1 if texture.cube or fetches.is_normalized(texture) else size
    points["at"] = random.uniform(-1.5 if texture.cube else -0.7, 1.7, (count, 3)) * scale
    points["index"] = random.integers(-3, size[0] + 3, count)
    points["layer"] = random.integers(0, fetches.shown_layers(texture) + 1, count)
    points["has_lod"] = (texture.levels > 1) & (random.random(count) < 0.8)
    points["lod"] = random.uniform(-0.5, texture.levels, count)
    return points


def texfetch_line(texture, point):
    at = ",".join(
        f"{value:.9e}" for value in point["at"][: 3 if texture.cube else len(texture.size)]
    )
    line = f"texfetch textures[{point['texture']}] --json"
    line += f" --at {point['index'] if texture.resource == 'linear' else at}"
    line += f" --layer {point['layer']}" * bool(texture.layers)
    return line + f" --lod {point['lod']:.9e}" * bool(point["has_lod"])


def explained(texture, answer):
    """The value that the listed texels and weights give, for a texture of plain floats."""
    channels = len(answer["value"])
    border = [0] * channels if texture.resource == "linear" else texture.sampler.border[:channels]
    return sum(np.array(t["stored"] or border) * t["weight"] for t in answer["texels"])


@pytest.mark.parametrize(("options", "count"), [("", 7), (" --live", 1)])
def test_texfetch_equals_the_programs_fetch(debugger, options, count):
    textures = [*sampled_zoo(), *decoded_zoo()]
    random = np.random.default_rng(3)
    batches = [random_points(i, texture, random, count) for i, texture in enumerate(textures)]
    assert options or sum(map(len, batches)) >= 1000
    wrong, unexplained = [], []
    for texture, points, values in zip(
        textures, batches, fetches.start(debugger, textures, batches)
    ):
        lines = [texfetch_line(texture, point) + options for point in points]
        output, error = debugger.attempt("\n".join(lines))
        answers = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
        wrong += [f"{texture.name}: {error}"] * (len(answers) != count)
        for line, answer, value in zip(lines, answers, values):
            got = np.array([float(number) for number in answer["value"]])
            if not np.array_equal(got, np.atleast_1d(value), equal_nan=True):
                wrong.append(f"{texture.name}: {line}: {got} is not {value}")
            plain_floats = texture.format.startswith("float") and not texture.sampler.seamless
            if plain_floats and not np.allclose(explained(texture, answer), got, atol=0.04):
                wrong.append(f"{texture.name} {texture.sampler}: {line}: misexplained: {answer}")
            if "do not give this value" in str(answer["explanation"]):
                unexplained.append(f"{texture.name} {texture.sampler}: {line}: {answer}")
    assert not wrong, "\n".join(wrong[:40])
    assert len(unexplained) <= 0.01 * count * len(textures), "\n".join(unexplained[:40])
    debugger.finish()


@pytest.mark.only("gdb")
def test_the_weights_are_the_hardwares(debugger):
    """In tables this long, a normalised coordinate has too few bits for every weight."""
    sampler = Sampler("clamp", "linear", True)
    sizes = [
        (96, 12008),
        (5000, 9),
        (37, 21),
        (3, 5, 5000),
        (2100, 3, 4),
        (5, 3, 2100),
        (5, 3, 2300),
        (5, 3, 2301),
        (5, 3, 4000),
        (100000,),
    ]
    textures = [Texture("float32", size, sampler=sampler) for size in sizes]
    random = np.random.default_rng(4)
    batches = [random_points(i, texture, random, 60) for i, texture in enumerate(textures)]
    for points in batches:
        points["at"] = random.random((60, 3))
    batches[0]["at"][0] = 0.5 / 96, 4.5 / 12008, 0
    wrong, remarks = [], []
    for texture, points, values in zip(
        textures, batches, fetches.start(debugger, textures, batches)
    ):
        for point, value in zip(points, values):
            answer = debugger.json(texfetch_line(texture, point))
            remarks.append(" ".join(answer["explanation"]))
            size = max(abs(each["stored"][0]) for each in answer["texels"])
            if abs(explained(texture, answer)[0] - value) > 1e-6 * size:
                wrong.append(f"{texture.name}: {answer}")
    assert not wrong, f"{len(wrong)}\n" + "\n".join(wrong[:: len(wrong) // 12 + 1])
    assert "fractional bits" in remarks[0] and "do not give" not in " ".join(remarks)
    debugger.finish()


def test_sparse_holes_are_marked_and_deferred_arrays_refused(debugger):
    debugger.start("sparse")
    assert "--live" in debugger.fails("texdump sparse out.npy")
    assert "deferred" in debugger.fails("texdump deferred out.npy")
    assert "deferred" in debugger.fails("texdump deferred out.npy --sampled --live")
    width, height = debugger.value("tile_width"), debugger.value("tile_height")
    expected = np.zeros((2 * height, 2 * width), "f4")
    expected[:height, width:] = np.arange(1, width * height + 1).reshape(height, width)
    debugger.run("texdump sparse out.npy --live\ntexdump sparse out.png --live")
    np.testing.assert_array_equal(np.load(debugger.directory / "out.npy"), expected)
    assert debugger.json("texinfo sparse --live --json")["holes"] == 3 * width * height
    assert debugger.json("texfetch sparse --at 1,1 --live --json")["hole"]
    assert not debugger.json(f"texfetch sparse --at {width + 1},1 --live --json")["hole"]
    debugger.finish()


@pytest.mark.only("gdb")
def test_a_gradient_fetch_from_one_level_is_warned_of(debugger):
    one, whole = (Texture("float32", (64, 64), "mipmapped_array", levels=n) for n in (1, 7))
    debugger.scene([one, whole])
    line = "texfetch textures[{}] --at 0.5,0.5 --grad 0.125,0,0,0.125 --json"
    (found,), silent = (debugger.json(line.format(i))["findings"] for i in range(2))
    assert (found["id"], silent) == ("missing-level", [])
    assert "about level 3, but the texture has only 1 level" in found["message"]
    debugger.finish()
