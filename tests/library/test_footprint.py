"""The texels and weights behind a fetch, against NumPy's padding and interpolation."""

import numpy as np
import pytest
from support.host_texture import HostTexture
from texdump.errors import Error
from texdump.native import lib

IMAGE = np.random.default_rng(0).random((4, 8), np.float32)
PADDINGS = {"WRAP": "wrap", "CLAMP": "edge", "MIRROR": "symmetric", "BORDER": "constant"}
MARGIN = 24


def locate(texture, *at, lod=0):
    return lib.td_footprint_locate(
        texture.description, lib.td_query(len(at), at, has_lod=True, lod=lod)
    )


def blend(levels, footprint):
    taps = footprint.tap[: footprint.taps]
    assert sum(tap.weight for tap in taps) == pytest.approx(1)
    inside = (tap for tap in taps if not tap.border)
    return sum(tap.weight * levels[tap.level][tap.texel[1], tap.texel[0]] for tap in inside)


@pytest.mark.parametrize("linear", [False, True])
@pytest.mark.parametrize("normalized", [False, True])
@pytest.mark.parametrize("mode", PADDINGS)
def test_address_modes_and_filters(mode, normalized, linear):
    address = (getattr(lib, f"TD_ADDRESS_{mode}"),) * 3
    texture = HostTexture(IMAGE, address=address, normalized_coords=normalized, filter=linear)
    padded = np.pad(IMAGE, MARGIN, PADDINGS[mode if normalized or mode == "BORDER" else "CLAMP"])
    centres_y, centres_x = (np.arange(side) - MARGIN + 0.5 for side in padded.shape)
    # In sixteenths of a texel, which the weights' 8 bits hold exactly.
    for x, y in np.random.default_rng(1).integers(-300, 300, (200, 2)) / 16:
        expected = padded[int(y + MARGIN), int(x + MARGIN)]
        if linear:
            expected = np.interp(y, centres_y, [np.interp(x, centres_x, row) for row in padded])
        at = (x / 8, y / 4) if normalized else (x, y)
        assert blend([IMAGE], locate(texture, *at)) == pytest.approx(expected), (x, y)


def test_a_long_side_shows_the_coordinates_precision():
    """The GPU's fetch at this row's centre has 1/256 of the row before it."""
    texture = HostTexture(np.zeros((12008, 96), "f4"), normalized_coords=1, filter=1)
    footprint = locate(texture, 0.5 / 96, float(np.float32(4.5 / 12008)))
    weights = {tap.texel[1]: tap.weight * 256 for tap in footprint.tap[: footprint.taps]}
    assert weights == {3: 1, 4: 255} and footprint.landing[1].cut_to_bits


@pytest.mark.parametrize(
    ("sampler", "lod", "level"),
    [
        ({}, 1.4, 1),
        ({}, 1.5, 2),
        ({"mip_filter": 1}, 1.25, 1.25),
        ({"mip_filter": 1, "mip_bias": -1}, 1.25, 0.25),
        ({"mip_filter": 1, "mip_min": 0.5}, 0, 0.5),
        ({"mip_max": 1}, 2, 1),
        ({"mip_max": 99}, 50, 2),
    ],
)
def test_levels(sampler, lod, level):
    """Each level holds its own number. The coordinates are normalised, though nobody asked."""
    levels = [np.full((4 >> n, 8 >> n), n, np.float32) for n in range(3)]
    footprint = locate(HostTexture(levels, **sampler), 0.75, 0.5, lod=lod)
    assert footprint.level == blend(levels, footprint) == level
    assert footprint.landing[0].position == 0.75 * (8 >> int(level))


@pytest.mark.parametrize(
    ("direction", "face"),
    [
        ((2, 1, -0.5), 0),
        ((-2, 1, 0.5), 1),
        ((0.5, 2, -1), 2),
        ((0.5, -2, 1), 3),
        ((0.5, 1, 2), 4),
        ((-0.5, 1, -2), 5),
    ],
)
def test_cubemap_faces(direction, face):
    """By the table in CUDA's programming guide, each of these has s = 1/4 and t = -1/2."""
    footprint = locate(HostTexture(np.zeros((6, 8, 8), np.uint8), "fyx"), *direction)
    assert (footprint.face, footprint.tap[0].texel[:2]) == (face, [5, 2])


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"axes": 3}, "takes --at U,V$"),
        ({"axes": 2, "has_layer": True}, "no layers"),
        ({"axes": 2, "has_lod": True}, "no mip levels"),
    ],
)
def test_a_fetch_that_does_not_suit_the_texture(query, message):
    with pytest.raises(Error, match=message):
        lib.td_explain(HostTexture(IMAGE).native, lib.td_query(**query))
