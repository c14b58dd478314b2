"""The Python API, $texel and $texstat."""

import types

import numpy as np
import pytest
from support.scene import Texture


def test_python_api(debugger, tmp_path):
    halves, volume, line = scene = [
        Texture("float16x2", (5, 3), layers=2),
        Texture("int8", (4, 3, 2)),
        Texture("uint32x4", (1,), data=np.array([1, 2, 3, 2**32 - 1])),
    ]
    debugger.scene(scene)
    debugger.python("import pathlib, texdump; value = gdb.parse_and_eval('textures[1]')")

    for arguments, expected in {
        "'textures[0]'": halves.expected(),
        "'textures[0]', layer=1, region=(1, 0, 2, 3), sampled=False": halves.expected()[1, :, 1:3],
        "value, slice='x=count', level=None": volume.expected()[..., 3],
        "int(value), as_='uint16', slice=gdb.Value(1)": volume.expected()[1].view("u2"),
        "'textures[2]', slice='x=0'": line.expected()[0],
    }.items():
        debugger.python(f"texels = texdump.read({arguments})")
        interface = debugger.eval("dict(texels.__array_interface__, data=texels.tobytes().hex())")
        interface.update(data=bytes.fromhex(interface["data"]), shape=tuple(interface["shape"]))
        found = np.asarray(types.SimpleNamespace(__array_interface__=interface))
        np.testing.assert_array_equal(found, expected, arguments, strict=True)
        assert debugger.eval("texels.flat()") == expected.ravel().tolist()

    assert debugger.eval("texdump.textures()") == debugger.json("texinfo --json")
    assert debugger.eval("texdump.info('textures[0]', layer=1)") == debugger.json(
        "texinfo textures[0] --layer 1 --json"
    )
    assert debugger.eval("texdump.dump(value, pathlib.Path('it\\'s (a --b.npy'))") == [
        "it's (a --b.npy"
    ]
    assert np.array_equal(np.load(tmp_path / "it's (a --b.npy"), volume.expected())
    paths = debugger.eval("texdump.dump(None, 'all/a.raw', all=True)")
    assert [(tmp_path / path).read_bytes() for path in paths] == [each.stored() for each in scene]

    for call, message in {
        "read('textures[0]@2')": "holds 2 textures; name one",
        "read(value, zoom=2)": "texdump.read has no option --zoom",
        "read(value, level='all')": "one level at a time",
        "read(value, sampled='yes')": "True or False",
        "info(None)": "not None",
        "info(1.5)": "not 1.5",
        "dump(value, 'a.npy', flip=True)": "shapes a picture",
        "dump(value, 'a.npy', all=True)": "give None",
    }.items():
        code = f"try: texdump.{call}\nexcept texdump.Error as error: print(error)"
        assert message in debugger.python(code), call

    debugger.finish()
    assert debugger.eval("texels.flat()") == line.expected().ravel().tolist()


def test_functions(debugger):
    values = np.arange(-4, 20, dtype="f4").reshape(3, 4, 2)
    values[2, 1] = np.nan, -np.inf
    finite = values[np.isfinite(values)]
    _, volume, cubes, mipmapped = scene = [
        Texture.of(values),
        Texture("uint32", (4, 3, 2)),
        Texture("int8x4", (2, 2), cube=True, layers=2),
        Texture("float16", (8,), levels=3),
    ]
    debugger.scene(scene, at="main")
    debugger.python("calls = []; gdb.events.inferior_call.connect(calls.append)")
    debugger.run('break ready if $texstat(textures[0], "nan") == 0')
    debugger.run('break ready if $texel("textures[0]", 3, 1, "--channel g") == 11')
    debugger.run("continue")
    assert debugger.hit_counts() == [0, 1]

    faces = cubes.expected()
    for expression, expected in {
        "$texel(textures[0], 1, 2)[1]": -np.inf,
        '$texel(textures[0], count - 1, 1.0, "--channel 0")': values[1, 3, 0],
        '$texel(textures[0], 5, 1, "--as float32")': values[1, 2, 1],
        "$texel(textures[1], 3, 2, 1)": volume.expected()[1, 2, 3],
        '$texel("textures[2]", 0, 1, "--layer 1 --face +z")[3]': faces[1, 4, 1, 0, 3],
        '$texel(textures[3], 1, "--level 2")': mipmapped.expected(2)[1],
        '$texstat(textures[0], "min")': finite.min(),
        '$texstat(textures[0], "max", "--channel r")': 18,
        '$texstat(textures[0], "mean")': finite.mean(dtype="f8"),
        '$texstat(textures[0], "inf") + 10 * $texstat(textures[0], "zero")': 11,
        '$texstat(textures[0], "nan", "--region 0,0,4,2")': 0,
        '$texstat(textures[2], "max", "--face 1")': faces[:, 1].max(),
        '$texstat(textures[3], "min", "--level all")': min(map(np.min, mipmapped.data)),
    }.items():
        found = debugger.eval(f"float(gdb.parse_and_eval({expression!r}) + 0.0)")
        assert found == pytest.approx(float(expected), rel=1e-12), expression
    assert debugger.run("output $texel(textures[0], 0, 0)") == "{-4, -3}"
    assert debugger.run('printf "%d\\n", $texstat(textures[0], "zero")') == "1\n"

    for expression, message in {
        "$texel()": "one to three coordinates",
        "$texel(textures[0], 1)": "a coordinate is missing",
        "$texel(textures[0], 4, 0)": "x runs from 0 to 3",
        "$texel(textures[0], 0, -1)": "y = -1 is out of range",
        "$texel(textures[0], 0.5, 0)": "whole texel coordinates",
        '$texel(textures[0], 0, 0, "--channel 2")': "has 2 channels",
        '$texel(textures[0], 0, 0, "layer 1")': "is not an option",
        "$texel(textures[2], 0, 0)": "--layer N",
        "$texstat(textures[0])": "min|max|mean",
        '$texstat(textures[0], "median")': "min|max|mean",
        '$texstat(textures[0], "min", 2)': "usage",
    }.items():
        assert message in debugger.fails(f"print {expression}"), expression
    assert debugger.eval("len(calls)") == 0
    debugger.finish()
