"""Correct uploads get no warning."""

import numpy as np
import pytest
from support.host_texture import HostTexture
from support.photos import PHOTOS, patterns, photo
from texdump.native import lib

SIZES = [(8, 8), (16, 16), (33, 17), (64, 64), (100, 75), (255, 256), (256, 256), (300, 200)]


def uploads(image):
    """An array, and pitched memory with blank and with dirty padding."""
    row_bytes = image[0].nbytes
    yield "array", HostTexture(image)
    yield "pitched", HostTexture.pitched(image, -(-row_bytes // 512) * 512)
    yield "dirty", HostTexture.pitched(image, row_bytes // 32 * 32 + 32, padding=0x3B)


def alarms(images):
    found = {
        (name, kind): texture.messages()
        for name, image in images.items()
        for kind, texture in uploads(np.ascontiguousarray(image))
    }
    return {case: messages for case, messages in found.items() if messages}


def formats(grey, rgba):
    return {
        "uint8": grey,
        "uint16": grey * np.uint16(257),
        "float32": (grey / 255).astype(np.float32),
        "int16": grey.astype(np.int16) - 128,
        "uint8x2": rgba[..., :2],
        "uint8x4": rgba,
        "alpha 0": rgba * np.uint8([1, 1, 1, 0]),
        "packed": rgba[..., :3].reshape(len(rgba), -1),
        "float16x4": (rgba / 255).astype(np.float16),
    }


@pytest.mark.parametrize("name", PHOTOS)
def test_photographs(name):
    for size in (None, (300, 300), (97, 61), (32, 32)):
        assert not alarms(formats(photo(name, "L", size), photo(name, "RGBA", size))), size


@pytest.mark.parametrize("size", SIZES, ids=str)
def test_patterns(size):
    made = patterns(*size)
    images = {}
    for name, grey in made.items():
        colour = np.dstack([made["horizontal"], made["vertical"], grey, np.full_like(grey, 255)])
        images[name] = grey
        images[name, "float"] = grey / np.float32(255)
        images[name, "grey rgba"] = np.dstack([grey] * 4)
        images[name, "blue"] = colour
    assert not alarms(images)


@pytest.mark.parametrize("name", ["astronaut.png", "camera.png", "coffee.png", "retina.jpg"])
@pytest.mark.parametrize(
    "margins",
    [
        (16, 16, 16, 16),
        (64, 64, 64, 64),
        (0, 64, 0, 0),
        (0, 0, 0, 64),
        (0, 40, 0, 56),
        (64, 64, 0, 0),
    ],
    ids=str,
)
def test_black_margins(name, margins):
    left, right, top, bottom = margins
    rgba = photo(name, "RGBA", (256 - left - right, 256 - top - bottom))
    rgba = np.pad(rgba, ((top, bottom), (left, right), (0, 0)))
    assert not alarms(formats(rgba[..., 1], rgba))


def test_mosaics_and_dithering():
    rgb = photo("coffee.png")
    y, x = np.mgrid[: rgb.shape[0], : rgb.shape[1]]
    interlaced = np.where(y % 2, rgb[..., 1], rgb[:, ::-1, 1])
    bayer = rgb[y, x, y % 2 + x % 2]
    dithered = photo("coffee.png", "1").astype(np.uint8) * 255
    assert not alarms({"interlaced": interlaced, "bayer": bayer, "dithered": dithered})


@pytest.mark.parametrize("size", [(97, 61), (128, 96), (256, 256), (451, 300)], ids=str)
def test_a_solver_that_blows_up(size):
    """Its sign alternates from texel to texel, so its rows are most alike one texel apart."""
    y, x = np.mgrid[: size[1], : size[0]]
    field = np.random.default_rng(size[0]).random(x.shape)
    for _ in range(20):
        around = np.pad(field, 1, "edge")
        sides = around[:-2, 1:-1] + around[2:, 1:-1] + around[1:-1, :-2] + around[1:-1, 2:]
        field += 0.27 * (sides - 4 * field)
    mode = np.sin(np.pi * (x + 1) / (size[0] + 1)) * np.sin(np.pi * (y + 1) / (size[1] + 1))
    rippled = mode + 0.3 * (-1.0) ** (x + y) * np.sin(x / 9) * np.cos(y / 13)
    assert not alarms({"noise": np.float32(field), "rippled": np.float32(rippled)})


@pytest.mark.parametrize("size", [(128, 96), (255, 200), (300, 200)], ids=str)
def test_slanted_stripes_with_noise(size):
    """Their rows line up best at the stride that stands them upright."""
    y, x = np.mgrid[: size[1], : size[0]]
    grain = np.random.default_rng(0).normal(size=x.shape).clip(-3.75, 3.75)
    images = {
        (slope, period, noise): np.uint8(
            np.where((x + slope * y) % period < period / 2, 218, 38) + noise * grain
        )
        for slope in (1, 2, -3, 5)
        for period in (16, 37, 90)
        for noise in (2, 8)
    }
    assert not alarms(images)


@pytest.mark.parametrize("axes", ["zyx", "lyx", "fyx"])
def test_stacks_of_pictures(axes):
    z, y, x = np.mgrid[:6, :48, :48]
    stacks = [
        np.stack([photo(name, "L", (48, 48)) for name in PHOTOS[:6]]),
        np.float32(np.hypot(np.hypot(x - 24, y - 24), 8 * z - 20) < 18),
        np.float32(x + 48 * y + 48 * 48 * z),
        np.uint8(x + y + z),
    ]
    for stack in stacks:
        assert not HostTexture(stack, axes).messages()


def test_a_texture_that_a_kernel_will_fill():
    assert not alarms({"empty": np.zeros((64, 64, 4), np.float32)})
    assert not HostTexture([np.zeros((8 >> n, 8 >> n), np.uint8) for n in range(4)]).messages()


@pytest.mark.parametrize("name", ["astronaut.png", "phantom.png", "hubble_deep_field.jpg"])
def test_mip_chains(name):
    top = photo(name, "L", (128, 128))
    averaged = [photo(name, "L", (128 >> n, 128 >> n)) for n in range(8)]
    picked = [np.ascontiguousarray(top[:: 1 << n, :: 1 << n]) for n in range(8)]
    assert not HostTexture(averaged).messages()
    assert not HostTexture(picked).messages()


WRAP, CLAMP, MIRROR, BORDER = range(4)


@pytest.mark.parametrize(
    ("axes", "sampler"),
    [
        ("yx", {"address": (WRAP, WRAP, WRAP)}),
        ("yx", {"address": (BORDER, BORDER, WRAP), "border": (1, 0, 0, 1)}),
        ("yx", {"address": (CLAMP, CLAMP, WRAP), "normalized_coords": 1}),
        ("yx", {"mip_max": 99}),
        ("x", {"address": (CLAMP, MIRROR, WRAP)}),
        ("lyx", {"address": (CLAMP, CLAMP, WRAP), "normalized_coords": 1}),
        ("zyx", {"address": (CLAMP, CLAMP, WRAP)}),
        ("zyx", {"address": (WRAP, WRAP, WRAP), "normalized_coords": 1}),
    ],
)
def test_ordinary_samplers(axes, sampler):
    assert (lib.TD_ADDRESS_WRAP, lib.TD_ADDRESS_BORDER) == (WRAP, BORDER)
    data = np.random.default_rng(0).integers(0, 256, (9,) * len(axes), np.uint8)
    assert not HostTexture(data, axes, normalized_read=1, **sampler).messages()
