"""The formats that only buffers have, in the commands and functions that show values."""

import re

import numpy as np
from PIL import Image
from support.scene import Texture


def buffers(*arrays):
    return [Texture.of(each.view("u1").reshape(len(each), -1)) for each in arrays]


def test_wide_numbers_are_exact(debugger):
    arrays = {
        "uint64x2": np.array([[[1, 2**64 - 1], [2**63 + 1, 2**53 + 1]]], "u8"),
        "int64x2": np.array([[[-(2**63), 2**63 - 1], [-(2**53) - 1, 7]]], "i8"),
        "float64x2": np.array([[[0.1 + 0.2, 1.7e308], [5e-324, 1.7e308]]]),
        "boolx2": np.array([[[True, False], [False, True]]]),
    }
    close = np.array([[2**60, 2**60 + 1]])
    debugger.scene(buffers(*arrays.values(), close))
    debugger.python("import texdump")
    for index, (name, array) in enumerate(arrays.items()):
        texture, values = f"textures[{index}]", array.ravel().tolist()
        kind = float if "float" in name else int
        row = debugger.run(f"texprint {texture} --as {name}").splitlines()[2]
        assert list(map(kind, re.findall(r"[(,]([^,)]+)", row))) == values
        for form in '$texel({}, {}, 0, "--as {}")[{}]', '$texel({}, {}, 0, "--as {} --channel {}")':
            texts = [form.format(texture, x, name, c) for x in (0, 1) for c in (0, 1)]
            assert [kind(debugger.run(f"output {text}")) for text in texts] == values
        read = f"texdump.read('{texture}', as_='{name}')"
        assert debugger.eval(f"[{read}.flat(), {read}.dtype]") == [values, array.dtype.str]
        assert name in debugger.run(f"texinfo {texture} --as {name}")
    mean = debugger.run('output $texstat(textures[2], "mean", "--as float64x2")')
    assert float(mean) == 1.7e308 / 2
    assert "never written" not in debugger.run("texdump textures[4] a.npy --as int64")
    debugger.finish()


def test_many_channels_bool_and_bfloat16(debugger, tmp_path):
    random = np.random.default_rng(0)
    bands = random.integers(0, 256, (5, 7, 16), "u1")
    mask = random.random((5, 7)) > 0.5
    upper = (random.normal(0, 900, (5, 7)).astype("f4").view("u4") >> 16).astype("u2")
    floats = (upper.astype("u4") << 16).view("f4")
    debugger.scene(buffers(bands, mask, upper))

    def picture(arguments):
        line = debugger.run(f"texdump {arguments}")
        return np.asarray(Image.open(tmp_path / "a.png")), line

    pixels, line = picture("textures[0] a.png --as uint8x16 --channels 15, 4, 9")
    last = bands[..., 15]
    assert np.array_equal(pixels, bands[..., [15, 4, 9]])
    assert "channels 15,4,9 as is" in line and f"c15 {last.min()}..{last.max()}" in line
    assert "channel 9 as is" in debugger.run("texshow textures[0] --as uint8x16 --channels 9")
    described = debugger.run("texinfo textures[0] --as uint8x16")
    assert re.search(rf"c15 +{last.min()} +{last.max()} ", described)
    printed = debugger.run("texprint textures[0] --as uint8x16 --region 3,2,1,1")
    assert f"({','.join(map(str, bands[2, 3]))})" in printed
    options = '"--as uint8x16 --channel 15"'
    assert debugger.value(f'$texstat(textures[0], "max", {options})') == last.max()
    assert debugger.value(f"$texel(textures[0], 3, 2, {options})") == last[2, 3]
    assert "the most is 15" in debugger.fails('print $texel(textures[0], 0, 0, "--channel 16")')

    pixels, line = picture("textures[1] a.png --as bool")
    assert np.array_equal(pixels, mask * 255) and "black and white" in line

    span = f"values {floats.min():g}..{floats.max():g}"
    pixels, line = picture("textures[2] a.png --as bfloat16")
    assert np.abs(pixels - (floats - floats.min()) / np.ptp(floats) * 255).max() < 0.51
    assert span in line and span in debugger.run("texdump textures[2] a.raw --as bfloat16")
    assert float(debugger.run('output $texel(textures[2], 3, 2, "--as bfloat16")')) == floats[2, 3]
    debugger.finish()
