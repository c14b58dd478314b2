"""The part options against layouts. NumPy's slicing says what each should pick."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.host_texture import selection
from texdump.errors import Error
from texdump.native import lib
from texdump.native.texture import Texture

LAYOUTS = {
    "line": ("1D", 20, 1, 1, 0, 1),
    "row": ("2D", 20, 1, 1, 0, 1),
    "mipmapped": ("2D", 20, 9, 1, 0, 4),
    "layered": ("2D", 6, 5, 1, 3, 1),
    "volume": ("3D", 7, 6, 5, 0, 1),
    "cubes": ("CUBE", 4, 4, 1, 2, 1),
}


def select(name, all_by_default=False, **options):
    def text(value):
        if isinstance(value, tuple):
            return ("=" if isinstance(value[0], str) else ",").join(map(str, value))
        return "" if value is True else value

    shape, *sizes = LAYOUTS[name]
    texel = lib.td_format(lib.TD_TYPE_UINT8, 1)
    layout = lib.td_layout(getattr(lib, f"TD_SHAPE_{shape}"), *sizes, texel)
    native = lib.td_texture_init(None, lib.td_description(layout=layout))
    typed = " ".join(f"--{key.rstrip('_')} {text(value)}" for key, value in options.items())
    lib.td_texture_select(native, selection(typed))
    return Texture(None, native).parts(all_by_default)


def axes_of(part, channels):
    axes = lib.td_part_axes(part, channels)
    return tuple(axes.items[: axes.count])


def box_of(part):
    box = part.box
    return box.x, box.y, box.z, box.width, box.height, box.depth


@pytest.mark.parametrize(
    ("name", "options", "shape", "box"),
    [
        ("line", {}, (20,), (0, 0, 0, 20, 1, 1)),
        ("line", {"region": (3, 5)}, (5,), (3, 0, 0, 5, 1, 1)),
        ("row", {}, (1, 20), (0, 0, 0, 20, 1, 1)),
        ("mipmapped", {"level": 2}, (2, 5), (0, 0, 0, 5, 2, 1)),
        ("mipmapped", {"level": 1, "as_": "uint16"}, (4, 5), (0, 0, 0, 5, 4, 1)),
        ("layered", {}, (3, 5, 6), (0, 0, 0, 6, 5, 1)),
        ("layered", {"layer": 2, "slice": ("y", 4)}, (6,), (0, 4, 0, 6, 1, 1)),
        ("volume", {"slice": ("x", 6)}, (5, 6), (6, 0, 0, 1, 6, 5)),
        ("volume", {"region": (1, 2, 3, 1)}, (5, 1, 3), (1, 2, 0, 3, 1, 5)),
        ("volume", {"region": (1, 2, 3, 3, 2, 2), "slice": ("z", 4)}, (2, 3), (1, 2, 4, 3, 2, 1)),
        ("cubes", {}, (2, 6, 4, 4), (0, 0, 0, 4, 4, 1)),
        ("cubes", {"face": 5}, (2, 4, 4), (0, 0, 0, 4, 4, 1)),
    ],
)
def test_parts_and_their_axes(name, options, shape, box):
    (part,) = select(name, **options)
    assert (axes_of(part, 1), axes_of(part, 4), box_of(part)) == (shape, (*shape, 4), box)
    assert (part.first_layer, part.first_face) == (options.get("layer", 0), options.get("face", 0))


def test_a_region_shrinks_with_the_levels():
    assert [box_of(part) for part in select("mipmapped", level="all", region=(12, 8, 8, 1))] == [
        (12, 8, 0, 8, 1, 1),
        (6, 3, 0, 4, 1, 1),
        (3, 1, 0, 2, 1, 1),
        (1, 0, 0, 1, 1, 1),
    ]


def test_every_level_is_a_default_only_for_whole_images():
    choices = ({}, {"level": 1}, {"region": (0, 0, 4, 4)})
    found = [[part.level for part in select("mipmapped", True, **each)] for each in choices]
    assert found == [[0, 1, 2, 3], [1], [0]]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("mipmapped", {"level": 4}, "--level 4 is out of range: the texture has levels 0 to 3"),
        (
            "mipmapped",
            {"level": 1, "region": (8, 0, 3, 1)},
            "x = 10, but level 1 has x from 0 to 9",
        ),
        ("mipmapped", {"level": "all", "planar": True}, "give --level a number"),
        ("row", {"level": 1}, "is not mipmapped"),
        ("row", {"layer": 1}, "is not layered"),
        ("row", {"face": 1}, "is not a cubemap"),
        ("row", {"region": (2**32 - 1, 0, 2, 1)}, "out of range"),
        ("layered", {"layer": 3}, "has layers 0 to 2"),
        ("layered", {"slice": ("z", 1)}, "no z axis; --layer picks a layer"),
        ("volume", {"slice": ("z", 5)}, "has z from 0 to 4"),
        ("volume", {"region": (2, 0, 2, 2), "slice": ("x", 1)}, "the region has x from 2 to 3"),
    ],
)
def test_ranges(name, options, message):
    with pytest.raises(Error) as caught:
        select(name, **options)
    assert message in str(caught.value)


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.tuples(*[st.integers(0, 5)] * 3, *[st.integers(1, 4)] * 3))
def test_a_region_is_taken_exactly_when_it_fits(region):
    x, y, z, width, height, depth = region
    fits = np.empty((5, 6, 7))[z : z + depth, y : y + height, x : x + width].shape == region[:2:-1]
    if fits:
        assert box_of(select("volume", region=region)[0]) == region
    else:
        with pytest.raises(Error, match="out of range"):
            select("volume", region=region)
