"""texinfo: the table, the description and their JSON."""

import json
import re

import numpy as np
import pytest
from support.scene import Sampler, Texture, View


def only_json(debugger, command):
    """The whole output must be strict JSON."""
    return json.loads(debugger.run(command), parse_constant=pytest.fail)


def stats_of(values):
    finite = values[np.isfinite(values)].astype("f8")
    counts = {"nan": np.isnan(values), "inf": np.isinf(values), "zero": values == 0}
    return pytest.approx(
        {"min": finite.min(), "max": finite.max(), "mean": finite.mean()}
        | {name: where.sum() for name, where in counts.items()}
    )


def test_descriptions(debugger):
    values = np.arange(24, dtype="f4").reshape(2, 6, 2)
    values[1, 1] = np.nan, np.inf
    sampler = Sampler(("wrap", "border"), "linear", True, True, srgb=True, border=(1, 0, 0.5, 1))
    fetches = {
        Texture.of(values, resource="pitch2d"): "tex2D<float2>",
        Texture("uint8x4", (8, 8), levels=3, sampler=sampler): "tex2DLod<float4>",
        Texture("uint16", (9,), resource="linear"): "tex1Dfetch<unsigned short>",
        Texture("int8x2", (9,), layers=2): "tex1DLayered<char2>",
        Texture("float16", (3, 4, 5), data=np.full(60, np.nan), surface=True): "tex3D<float>",
        Texture("uint32x4", (4, 4), cube=True, layers=2): "texCubemapLayered<uint4>",
        Texture("snorm16x2", (4, 4), cube=True): "texCubemap<float2>",
        Texture("uint32", (8, 8), levels=3, view=View("int32", levels=(1, 2))): "tex2DLod<int>",
    }
    scene = list(fetches)
    debugger.scene(scene)
    infos = only_json(debugger, f"texinfo textures[0]@{len(scene)} --json")
    assert [info["fetch"] for info in infos] == list(fetches.values())

    pitched = only_json(debugger, "texinfo textures[0] --json")
    expected = {
        "handle": debugger.value("textures[0]"),
        "object": "texture",
        "device": 0,
        "context": hex(debugger.value("context")),
        "resource": "pitch2d",
        "address": hex(debugger.value("pointers[0]")),
        **{"shape": "2d", "width": 6, "height": 2, "depth": 1, "layers": 0, "levels": 1},
        **{"format": "float32x2", "pitch": 512, "view": None},
        "stats": [stats_of(values[..., 0]), stats_of(values[..., 1])],
    }
    assert {key: pitched[key] for key in expected} == expected
    assert pitched["sampler"]["read_mode"] == "element"
    assert [(each["id"], each["severity"]) for each in pitched["findings"]] == [
        ("non-finite", "warning")
    ]
    expected = {
        **{"address": ["wrap", "border"], "filter": "linear", "normalized_coords": True},
        **{"read_mode": "normalized_float", "srgb": True, "mip_max": 2},
        "border": [1, 0, 0.5, 1] if debugger.on_gpu else None,
    }
    assert {key: infos[1]["sampler"][key] for key in expected} == expected
    assert infos[4]["stats"] == [
        {"min": "nan", "max": "nan", "mean": "nan", "nan": 60, "inf": 0, "zero": 0}
    ]
    viewed = infos[7]
    assert (viewed["format"], viewed["width"], viewed["view"]["first_level"]) == ("int32", 4, 1)
    assert (viewed["stored"]["format"], viewed["stored"]["levels"]) == ("uint32", 3)

    surface = only_json(debugger, "texinfo surfaces[4] --json")
    assert (surface["object"], surface["sampler"]) == ("surface", None)
    assert surface["fetch"] == "surf3Dread<unsigned short>"
    levels = [scene[1].expected(level)[..., 2].ravel() for level in range(3)]
    every = only_json(debugger, "texinfo textures[1] --level all --json")
    assert every["stats"][2] == stats_of(np.concatenate(levels))
    assert [level[2] for level in every["level_stats"]] == list(map(stats_of, levels))
    corner = only_json(debugger, "texinfo textures[0] --region 0,0,2,1 --as float32 --json")
    assert corner["stats"] == [stats_of(values[0, 0])] and corner["width"] == 12

    text = debugger.run("texinfo textures[0]")
    assert "pitch 512 bytes for rows of 48" in text and "in texels (not normalised)" in text
    assert re.search(r"^ +r +0 +22 +10.7273 +1 +0 +1 +\|.{16}\|$", text, re.MULTILINE)
    assert re.search(r"^warning: .*\[non-finite\]$", text, re.MULTILINE)
    text = debugger.run("texinfo textures[1] --level 1")
    for words in ("8x8, 3 levels, uint8x4", "x wrap, y border", "level 1 (4x4), 16 texels"):
        assert words in text
    assert "tex2DLod<float4>, 0..1, sRGB decoded" in text
    assert re.search(
        r"view +4x4, 2 levels, int32, levels 1..2", debugger.run("texinfo textures[7]")
    )
    debugger.finish()


def test_mipmaps_always_take_normalised_coordinates(debugger):
    debugger.scene([Texture("float32", (8, 8), levels=2, sampler=Sampler(normalized_coords=False))])
    assert "coordinates  normalised (0..1)" in debugger.run("texinfo textures[0]")
    debugger.finish()


@pytest.mark.parametrize("driver_crashes", ["0", "1"])
def test_the_table_and_broken_textures(debugger, driver_crashes):
    scene = [
        Texture("uint8", (8, 2), data=np.repeat([0, 1, 255], [8, 4, 4]), surface=True),
        Texture("float32", (5, 3), freed=True),
        Texture("float32", (1 << 20,), resource="linear", allocation=4096),
        Texture("bc1_unorm", (8, 8)),
        Texture(texture=False),
    ]
    debugger.scene(scene, env={"STANDIN_FRAGILE": driver_crashes})
    handles = [debugger.value(f"textures[{i}]") for i in range(4)]
    surface = debugger.value("surfaces[0]")

    listed = {each["handle"]: each for each in only_json(debugger, "texinfo --json")}
    assert sorted(listed) == sorted([*handles, surface])
    assert not any("stats" in each for each in listed.values())
    found = [listed[handle]["findings"] for handle in handles]
    ids = [[each["id"] for each in own if each["severity"] != "note"] for own in found]
    assert ids == [[], ["memory-freed"], ["overrun"], []]

    heading, *lines = debugger.run("texinfo").splitlines()
    assert heading.split() == ["Handle", "Object", "Memory", "Size", "Format", "Findings"]
    rows = {int(line.split()[0]): line.split()[1:] for line in lines}
    assert rows[surface][:4] == ["surface", "array", "8x2", "uint8"]
    assert rows[handles[2]][:5] == ["texture", "linear", "1048576", "float32", "overrun"]
    assert "memory-freed" in rows[handles[1]] and "bc1_unorm" in rows[handles[3]]

    assert "|█              ▃|" in debugger.run("texinfo textures[0]")
    for index, finding in ((1, "memory-freed"), (2, "overrun")):
        text = debugger.run(f"texinfo textures[{index}]")
        assert re.search(rf"statistics +none: .*\n(.*\n)*error: .*\[{finding}\]", text)
        info = only_json(debugger, f"texinfo textures[{index}] --json")
        assert info["stats"] is None and info["stats_error"]
    exists = only_json(debugger, "texinfo textures[2] --region 0,1024 --json")
    assert exists["stats"] == [stats_of(scene[2].expected()[:1024])]
    compressed = only_json(debugger, "texinfo textures[3] --json")
    assert compressed["fetch"] == "tex2D<float4>"
    assert len(compressed["stats"]) == 4 if debugger.on_gpu else compressed["stats_error"]

    (with_note,) = only_json(debugger, "texinfo textures[3]@2 --json")
    assert any("zero" in note for note in with_note["notes"])
    assert "needs a TEXTURE" in debugger.fails("texinfo --level 1")
    assert "out of range" in debugger.fails("texinfo textures[0] --slice y=2")
    debugger.finish()


def test_the_table_names_variables(debugger):
    debugger.scene([Texture(surface=True), Texture(), Texture()], program="named_handles")
    albedo, target, copy = map(debugger.value, ("albedo", "target", "copies[0]"))
    heading, *lines = debugger.run("texinfo").splitlines()
    names = {int(line.split()[0]): line[heading.index("Variables") :] for line in lines}
    assert (names.pop(albedo), names.pop(target)) == ("albedo", "target")
    assert names.pop(copy) == "copies[0], copies[1], copies[2] and 2 more"
    assert list(names.values()) == [""]
    listed = {each["handle"]: each["variables"] for each in only_json(debugger, "texinfo --json")}
    assert listed[copy] == [f"copies[{i}]" for i in range(5)]
    debugger.finish()


def test_no_textures(debugger):
    debugger.scene([])
    assert debugger.run("texinfo") == "No live texture or surface objects.\n"
    assert only_json(debugger, "texinfo --json") == []
    assert re.search("no live texture.*--kernel NAME", debugger.fails("texdump --all a.png"))
    debugger.finish()
