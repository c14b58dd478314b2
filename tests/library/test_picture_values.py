"""How values become colours."""

import itertools

import numpy as np
import pytest
from skimage.color import rgb2lab
from support.array_source import PLAIN_TYPES, ArraySource, random_texels
from texdump.errors import Error
from texdump.native import lib

NAN, INFINITY, FILL, HOLE = (255, 0, 255), (0, 255, 128), (0, 64, 96), (96, 48, 24)
FLT_MAX = float(np.finfo("float32").max)


def assert_scaled(pixels, values, low, high):
    """Each pixel is the nearest level; a value halfway may go either way."""
    exact = np.clip((values.astype("float64") - low) / (float(high) - low), 0, 1) * 255
    assert np.abs(pixels - exact).max() <= 0.5 + 1e-9


def uniform(low, high, channels, dtype="float32"):
    return np.random.default_rng(1).uniform(low, high, (60, 70, channels)).astype(dtype)


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("dtype", [*PLAIN_TYPES, "uint64", "int64", "float64"])
def test_default_picture(dtype, channels):
    texels = random_texels(dtype, (130, 270, channels))
    source = ArraySource(texels)
    pixels = source.picture()
    shown = texels[..., :3]
    span = (0, 255) if dtype == "uint8" else (float(shown.min()), float(shown.max()))
    assert pixels.shape == (130, 270, 1 if channels == 1 else 3)
    assert_scaled(pixels[..., :channels], shown, *span)
    assert not pixels[..., channels:].any()
    assert (source.mapping.low, source.mapping.high) == span
    assert source.mapping.channels == b"rgb"[:channels]
    assert bytes(source.gathered[0]) == bytes(source.stats())


def test_narrow_bytes_and_unit_floats_are_not_stretched():
    for texels, high, scaling in [
        (uniform(40, 90, 3, "uint8"), 255, lib.TD_SCALING_AS_IS),
        (uniform(0.3, 0.6, 3), 1, lib.TD_SCALING_UNIT),
    ]:
        source = ArraySource(texels)
        assert_scaled(source.picture(), texels, 0, high)
        assert source.mapping.scaling == scaling


def test_a_picture_too_large_to_hold_is_read_twice():
    texels = np.resize(random_texels("int32", 100_003), (2100, 2048, 4))
    source = ArraySource(texels)
    pixels = source.picture(channels="b")
    assert_scaled(pixels[..., 0], texels[..., 2], texels[..., 2].min(), texels[..., 2].max())


@pytest.mark.parametrize("letters", ["r", "a", "gb", "bgr", "BGRA", "abgr", "rgba", "rrr"])
def test_channels(letters):
    texels = random_texels("uint8", (9, 11, 4))
    picked = texels[..., ["rgba".index(letter) for letter in letters.lower()]]
    assert (ArraySource(texels).picture(channels=letters)[..., : len(letters)] == picked).all()


@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_every_choice_of_channels(count):
    texels = random_texels("uint8", (9, 11, 4))
    for picks in itertools.product(range(4), repeat=count):
        pixels = ArraySource(texels).picture(channels=",".join(map(str, picks)))
        assert (pixels[..., :count] == texels[..., picks]).all(), picks
        assert not pixels[..., count:].any(), picks


@pytest.mark.parametrize("channels", range(5, 17))
def test_channels_by_number(channels):
    texels = uniform(2, 3, channels) * np.arange(1, channels + 1, dtype="float32")
    picks = [channels - 1, 4, 1]
    texels[:9, :, picks] = -9999
    source = ArraySource(texels)
    pixels, rest = source.picture(channels=",".join(map(str, picks))), texels[9:, :, picks]
    assert (pixels[:9] == FILL).all()
    assert_scaled(pixels[9:], rest, rest.min(), rest.max())
    first = texels[..., :3]
    assert_scaled(source.picture()[9:], first[9:], first[..., 0].min(), first.max())
    assert source.mapping.channels == b"0,1,2"


def test_bool_is_black_and_white():
    stored = np.array([[[0, 1], [1, 0], [2, 255]]], "uint8")
    source = ArraySource(stored, kind="bool")
    assert np.array_equal(source.picture(channels="r")[..., 0], (stored[..., 0] > 0) * 255)
    assert np.array_equal(source.picture(channels="0,0,0,1")[..., 3], (stored[..., 1] > 0) * 255)


def test_grey_with_alpha():
    texels = random_texels("uint8", (9, 11, 4))
    assert (ArraySource(texels).picture(channels="ga") == texels[..., [1, 1, 1, 3]]).all()


def test_alpha_shares_the_range_unless_it_is_an_opacity():
    texels = uniform(-4, 9, 4)
    assert_scaled(ArraySource(texels).picture(channels="rgba"), texels, texels.min(), texels.max())
    texels[..., 3:] = uniform(0, 1, 1)
    pixels = ArraySource(texels).picture(channels="rgba", srgb=True)
    assert_scaled(pixels[..., 3], texels[..., 3], 0, 1)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32"])
@pytest.mark.parametrize("low, high", [(20, 100), (100, 20)])
def test_range(dtype, low, high):
    texels = uniform(0, 200, 3, dtype)
    source = ArraySource(texels)
    assert_scaled(source.picture(has_range=True, low=low, high=high), texels, low, high)
    assert source.mapping.scaling == lib.TD_SCALING_GIVEN


def test_the_widest_range():
    texels = np.array([[[-FLT_MAX], [-FLT_MAX / 2], [FLT_MAX]]], "float32")
    assert ArraySource(texels).picture().ravel().tolist() == [0, 64, 255]


@pytest.mark.parametrize("value, level", [(0, 0), (7, 128), (-7, 128)])
def test_constant(value, level):
    assert (ArraySource(np.full((3, 3, 1), value, "int16")).picture() == level).all()


@pytest.mark.parametrize("dtype, high", [("float32", 1), ("uint8", 255)])
def test_srgb(dtype, high):
    texels = np.linspace(0, high, 100_000).astype(dtype).reshape(100, 1000, 1)
    linear = texels.astype("float64") / high
    encoded = np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    assert_scaled(ArraySource(texels).picture(srgb=True), encoded, 0, 1)


def test_marks():
    texels = np.array([[np.nan, np.inf, -np.inf, -9999, -9999, 5e9, 2, 3]], "float32")[..., None]
    pixels = ArraySource(texels, holes=texels == 5e9).picture()
    expected = [NAN, INFINITY, INFINITY, FILL, FILL, HOLE, (0,) * 3, (255,) * 3]
    assert list(map(tuple, pixels[0])) == expected


def test_marks_follow_the_channels_shown_and_are_opaque():
    source = ArraySource(np.array([[[1, np.nan, 1, 0], [0, 1, 0, 0]]], "float16"))
    assert source.picture(channels="r").tolist() == [[[255], [0]]]
    assert source.picture(channels="rgba").tolist() == [[[*NAN, 255], [0, 255, 0, 0]]]


def test_nothing_but_nan():
    assert (ArraySource(np.full((2, 2, 2), np.nan, "float32")).picture() == NAN).all()


def test_holes_among_bytes():
    texels = np.array([[[9], [0]]], "uint8")
    assert ArraySource(texels, holes=texels == 0).picture().tolist() == [[[9] * 3, list(HOLE)]]


@pytest.mark.parametrize(
    "texels, fill",
    [
        (uniform(-10, 10, 4), -1000),
        (uniform(-150, 150, 4), -1000),
        (uniform(0, 1, 1), -1000),
        (uniform(0.1, 500, 1), FLT_MAX),
        (uniform(-3, 3, 2, "float16"), 65504),
        (uniform(400, 4000, 1, "uint16"), 65535),
        (uniform(0, 900, 1, "int16"), -9999),
    ],
)
def test_a_fill_is_found(texels, fill):
    texels = texels.copy()
    texels[10:50, :, :3] = fill
    source = ArraySource(texels)
    pixels = source.picture()
    rest = np.delete(texels, slice(10, 50), 0)[..., :3]
    assert (source.mapping.has_fill, source.mapping.fill_value) == (True, fill)
    assert (pixels[10:50] == FILL).all()
    shown = np.delete(pixels, slice(10, 50), 0)[..., : rest.shape[-1]]
    assert_scaled(shown, rest, float(rest.min()), float(rest.max()))
    assert bytes(source.gathered[0]) == bytes(source.stats())


def with_value(texels, where, value):
    texels[where] = value
    return texels


@pytest.mark.parametrize(
    "texels",
    [
        pytest.param(with_value(uniform(-100, 1200, 1, "int16"), np.s_[:30], -1000), id="CT"),
        pytest.param(with_value(uniform(20, 80, 1), np.s_[:30], -1024), id="CT, soft tissue"),
        pytest.param(with_value(np.zeros((9, 9, 1), "int32"), np.s_[:4], 1000), id="mask"),
        pytest.param(with_value(uniform(0, 1, 3), np.s_[3, 3], -1000), id="one outlier"),
        pytest.param(with_value(uniform(0, 1, 3), np.s_[..., 2], 500), id="constant channel"),
        pytest.param(with_value(uniform(0.9, 1, 3), np.s_[:30], 0), id="unit floats"),
        pytest.param(with_value(uniform(240, 250, 3, "uint8"), np.s_[:30], 0), id="bytes"),
    ],
)
def test_no_fill_is_found(texels):
    source = ArraySource(texels)
    source.picture()
    assert not source.mapping.has_fill


@pytest.mark.parametrize("brightness", [6, 50, 1000])
def test_a_flat_highlight_is_drawn_bright(brightness):
    texels = with_value(uniform(0, 1, 3), np.s_[:9, :9], (brightness, brightness, 0))
    source = ArraySource(texels)
    assert (source.picture()[:9, :9] == (255, 255, 0)).all() and not source.mapping.has_fill


def test_fill_options():
    texels = with_value(uniform(2, 3, 1), np.s_[:9], -1000)
    source = ArraySource(texels)
    span = {"has_range": True, "low": 0, "high": 4}
    assert_scaled(source.picture(fill=lib.TD_FILL_NONE), texels, -1000, texels.max())
    assert_scaled(source.picture(**span), texels, 0, 4)
    for options in {"keep_range": True}, {"fill": lib.TD_FILL_VALUE, "fill_value": -1000}:
        pixels = source.picture(**span, **options)
        assert (pixels[:9] == FILL).all()
        assert_scaled(pixels[9:], texels[9:], 0, 4)


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_a_given_fill_is_rounded_like_the_texels(dtype):
    source = ArraySource(np.array([[[0.1], [2], [4]]], dtype))
    pixels = source.picture(fill=lib.TD_FILL_VALUE, fill_value=0.1)
    assert pixels.tolist() == [[list(FILL), [0] * 3, [255] * 3]]


def test_a_given_fill_needs_every_colour():
    source = ArraySource(np.array([[[0, 0, 0], [255, 0, 0]]], "uint8"))
    assert source.picture(fill=lib.TD_FILL_VALUE).tolist() == [[list(FILL), [255, 0, 0]]]


def test_colour_maps_are_smooth_and_keep_clear_of_the_marks():
    ramp = ArraySource(np.arange(256, dtype="uint8").reshape(1, 256, 1))
    names = list(itertools.takewhile(bool, map(lib.td_colormap_name, itertools.count())))
    maps = {name: ramp.picture(colormap=name)[0].astype(int) for name in names}
    assert len({colours.tobytes() for colours in maps.values()}) == len(names) > 3
    for colours in maps.values():
        assert np.abs(np.diff(colours, axis=0)).max() < 8
        for mark in NAN, INFINITY, FILL, HOLE:
            assert np.abs(colours - mark).sum(1).min() > 16
    assert maps[b"hot"][[0, 85, 170, 255]].tolist() == (np.tri(4, 3, -1) * 255).tolist()
    for name in b"viridis", b"cubehelix":
        assert (np.diff(maps[name][::5] @ [0.3, 0.59, 0.11]) > 0).all()


def colour_map(name):
    return np.array(lib.td_colormap_find(name.encode()).colours, int)


@pytest.mark.parametrize("name, error", [("viridis", 0), ("jet", 1)])
def test_colour_maps_equal_opencvs(name, error):
    """Jet has values exactly between two levels."""
    cv2 = pytest.importorskip("cv2")
    code = getattr(cv2, f"COLORMAP_{name.upper()}")
    theirs = cv2.applyColorMap(np.arange(256, dtype="uint8")[None], code)[0, :, ::-1]
    assert np.abs(colour_map(name) - theirs).max() <= error


def test_coolwarm_follows_morelands_construction():
    """In polar CIELAB, straight lines from each end to an unsaturated middle."""
    colours = colour_map("coolwarm")
    assert colours[[0, 127, 255]].tolist() == [[59, 76, 192], [220, 221, 221], [180, 4, 38]]
    lab = rgb2lab(colours / 255)
    magnitude = np.linalg.norm(lab, axis=1)
    outwards = np.abs(np.linspace(-1, 1, 256))
    assert magnitude == pytest.approx(88 - 8 * outwards, abs=0.7)
    assert np.arccos(lab[:, 0] / magnitude) == pytest.approx(1.08 * outwards, abs=0.03)


@pytest.mark.parametrize(
    "options, words",
    [
        ({"channels": ""}, "letters r, g, b and a"),
        ({"channels": "xyz"}, "letters r, g, b and a"),
        ({"channels": "rgrgr"}, "one to four"),
        ({"channels": "rgb"}, "float32x2 has no channel b"),
        ({"channels": "0,2"}, "float32x2 has no channel 2.*from 0 to 1"),
        ({"channels": "0,"}, "numbers 0 to 15"),
        ({"channels": "256"}, "numbers 0 to 15"),
        ({"channels": "0,1,0,1,0"}, "one to four"),
        ({"exposure": 1000}, "--exposure"),
        ({"percent": np.nan}, "--range"),
        ({"colormap": "plaid"}, "'plaid'.*viridis"),
        ({"colormap": "hot"}, "--channels r"),
        ({"has_range": True, "low": 1, "high": 1}, "--range"),
        ({"has_range": True, "high": np.inf}, "--range"),
        ({"fill": 2, "fill_value": np.nan}, "--fill"),
    ],
)
def test_bad_options_are_refused_before_any_read(options, words):
    source = ArraySource(uniform(0, 1, 2))
    with pytest.raises(Error, match=words):
        source.picture(**options)
    assert source.reads == 0
