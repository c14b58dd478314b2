"""Where slices, faces, layers and levels lie in a picture."""

import numpy as np
import pytest
from support.array_source import ArraySource, random_texels
from texdump.errors import Error


def noise(*shape):
    return random_texels("uint8", (*shape, 3))


def tiled(images, columns):
    rows = images.reshape(-1, columns, *images.shape[-3:])
    return np.vstack([np.hstack(row) for row in rows])


def assert_gap(pixels):
    assert pixels.size and set(np.unique(pixels)) <= {48, 72}


def test_slices():
    texels = noise(7, 5, 6)
    pixels = ArraySource(texels, shape="3d").picture()
    assert pixels.shape == (15, 18, 3)
    assert np.array_equal(pixels[:10], tiled(texels[:6], 3))
    assert np.array_equal(pixels[10:, :6], texels[6])
    assert_gap(pixels[10:, 6:])


@pytest.mark.parametrize("layers, columns", [(1, 3), (4, 6)])
def test_cubemaps(layers, columns):
    texels = noise(layers, 6, 1, 5, 5)
    pixels = ArraySource(texels, shape="cube", layered=layers > 1).picture()
    assert np.array_equal(pixels, tiled(texels, columns))


@pytest.mark.parametrize("axis", "zyx")
def test_a_slice_is_one_image(axis):
    texels = noise(5, 6, 7)
    source = ArraySource(texels, shape="3d")
    pixels = source.picture([source.part(**{axis: 2})])
    assert np.array_equal(pixels, texels.take(2, "zyx".index(axis)))


def test_a_region_of_one_face():
    texels = noise(2, 6, 1, 9, 9)
    source = ArraySource(texels, shape="cube", layered=True)
    part = source.part(layer=1, face=4, x=range(2, 7), y=range(3, 5))
    assert np.array_equal(source.picture([part]), texels[1, 4, 0, 3:5, 2:7])


def test_levels():
    levels = [noise(8 >> level or 1, 12 >> level) for level in range(4)]
    source = ArraySource(*levels)
    pixels = source.picture(source.all_levels())
    assert pixels.shape == (8, 18, 3)
    for level, (x, y) in zip(levels, [(0, 0), (12, 0), (12, 4), (12, 6)]):
        assert np.array_equal(pixels[y : y + len(level), x : x + level.shape[1]], level)
    assert_gap(pixels[4:, 15:])
    assert [stats.texels for stats in source.gathered] == [96, 24, 6, 1]


def test_levels_share_one_range():
    source = ArraySource(np.full((2, 2, 1), 10, "int16"), np.full((1, 1, 1), 20, "int16"))
    assert source.picture(source.all_levels())[0, :, 0].tolist() == [0, 0, 255]


def test_one_dimensional_textures_are_lines():
    levels = [noise(5, 1, 1, 1, 20), noise(5, 1, 1, 1, 10)]
    source = ArraySource(*levels, shape="1d", layered=True)
    pixels = source.picture(source.all_levels())
    assert np.array_equal(pixels[:5], levels[0].squeeze())
    assert np.array_equal(pixels[5:, :10], levels[1].squeeze())


@pytest.mark.parametrize(
    "length, zoom, row",
    [(10**6, 1, 10**6), (10**6 + 1, 1, 1024), (2**20, 1, 1024), (600_000, 2, 1024)],
)
def test_a_row_too_long_for_libpng_is_folded(length, zoom, row):
    texels = noise(length)
    source = ArraySource(texels, shape="1d")
    pixels = source.picture(zoom=zoom)[::zoom, ::zoom]
    assert pixels.shape[:2] == (-(-length // row), row)
    assert source.mapping.fold == row % length
    assert np.array_equal(pixels.reshape(-1, 3)[:length], texels)
    if length % row:
        assert_gap(pixels.reshape(-1, 3)[length:])


def test_each_long_row_is_folded_by_itself():
    texels = noise(2, 1, 2**20 + 5)
    pixels = ArraySource(texels, shape="3d").picture()
    assert np.array_equal(pixels.reshape(2, -1, 3)[:, : 2**20 + 5], texels[:, 0])


def test_flip_and_zoom_apply_to_each_image():
    texels = noise(4, 150, 401)
    pixels = ArraySource(texels, shape="3d").picture(flip=True, zoom=3)
    assert np.array_equal(pixels, tiled(texels[:, ::-1], 2).repeat(3, 0).repeat(3, 1))


@pytest.mark.parametrize(
    "shape, zoom", [((1024, 1024, 1024), 1), ((1, 4, 4), 2**32 - 1), ((2**20,) * 3, 2**31)]
)
def test_too_many_pixels_are_refused_before_any_read(shape, zoom):
    source = ArraySource(np.broadcast_to(np.uint8(0), (*shape, 1)), shape="3d")
    with pytest.raises(Error, match="500 million pixels.*--slice, --level or --region"):
        source.picture(zoom=zoom)
    assert source.reads == 0
