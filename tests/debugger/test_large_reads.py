"""Textures of many bands, of which one is copied while the one before is read."""

import numpy as np
import pytest
from PIL import Image
from support.array_source import random_texels
from support.scene import Texture

#: As float32x4 this is five bands, and the last is short.
LEVELS = random_texels("uint8", (1500, 1501, 4))
UNIT = LEVELS / np.float32(255)


def check_mean(debugger, texture, data):
    """A band that was read twice, or half overwritten, would move the mean of random values."""
    debugger.run(f'set $mean = $texstat({texture}, "mean")')
    found = debugger.eval("float(gdb.convenience_variable('mean'))")
    assert found == pytest.approx(data.mean(dtype="float64"), rel=1e-12)


def check_picture(debugger, arguments, levels=LEVELS):
    debugger.run(f"texdump {arguments}")
    assert np.array_equal(Image.open(debugger.directory / "a.png"), levels[..., :3])


def test_every_kind_of_memory(debugger, tmp_path):
    volume = random_texels("int16", (70, 400, 401))
    bright = np.float32(LEVELS)
    debugger.scene(
        [
            Texture.of(UNIT),
            Texture.of(UNIT, resource="pitch2d"),
            Texture("int16", (401, 400, 70), data=volume),
            Texture("int16", (401, 400), layers=70, data=volume),
            Texture.of(bright),
        ]
    )
    for index in 0, 1:
        check_picture(debugger, f"textures[{index}] a.png")
        check_picture(
            debugger, f"textures[{index}] a.png --region 3,5,1490,1480", LEVELS[5:-15, 3:-8]
        )
    check_picture(debugger, "textures[4] a.png")
    for index in 2, 3:
        check_mean(debugger, f"textures[{index}]", volume)
        debugger.run(f"texdump textures[{index}] a.npy")
        assert np.array_equal(np.load(tmp_path / "a.npy"), volume)
    columns = UNIT.reshape(1501, 1500, 4).transpose(1, 0, 2)
    levels = np.uint8(np.rint(columns * 255))
    check_picture(debugger, "textures[0] a.png --size 1501,1500 --layout wh", levels)
    debugger.finish()


def test_a_part_that_is_borrowed_in_large_bands(debugger):
    """Its texels fill neither a run nor a band exactly."""
    volume = random_texels("uint8", (450, 201, 403, 2))
    volume[volume == 255] = 254
    volume[-1, -1, -1, 1] = 255
    debugger.scene([Texture("uint8x2", (403, 201, 450), data=volume)])
    check_mean(debugger, "textures[0]", volume)
    assert debugger.value('$texstat(textures[0], "max")') == 255
    debugger.finish()


@pytest.mark.standin
@pytest.mark.only("gdb")
@pytest.mark.parametrize("name", ["a.png", "a.npy"])
def test_a_copy_that_stalls_midway_leaves_no_file_and_no_stale_band(debugger, tmp_path, name):
    debugger.scene([Texture.of(UNIT[::-1]), Texture.of(UNIT)])
    for copy in 2, 3, 5:
        debugger.run(f"set var *(int *)&standin_stall_at = {copy}")
        assert "in time" in debugger.fails(f"texdump textures[0] new/{name} --timeout 0.2")
        assert not (tmp_path / "new").exists()
        debugger.run("set var *(int *)&standin_stall = 0")
        check_picture(debugger, "textures[1] a.png")
    debugger.finish()


@pytest.mark.standin
@pytest.mark.only("gdb")
def test_the_second_buffer_is_pinned_only_if_it_helps_and_can_be_had(debugger):
    def pinned():
        return debugger.value("*(int *)&standin_pins")

    debugger.scene([Texture.of(UNIT)])
    debugger.run("texdump textures[0] a.npy")
    assert pinned() == 1
    debugger.run("set var *(int *)&standin_pin_fails = 1")
    check_picture(debugger, "textures[0] a.png")
    assert pinned() == 1
    debugger.run("set var *(int *)&standin_pin_fails = 0")
    check_picture(debugger, "textures[0] a.png")
    assert pinned() == 2
    debugger.finish()
