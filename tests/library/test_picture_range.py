"""The range that comes from the data, exposure and the logarithm."""

import numpy as np
import pytest
from support.array_source import ArraySource
from support.photos import photo
from texdump.native import lib

MINMAX = {"stretch": lib.TD_STRETCH_MINMAX}
Y, X = np.mgrid[-1:1:300j, -1:1:400j]
RADIUS = np.hypot(X, Y)


def random():
    return np.random.default_rng(5)


def with_outliers(texels, count, low, high):
    texels, generator = texels.copy(), random()
    places = generator.choice(texels.size, count, replace=False)
    texels.reshape(-1)[places] = generator.uniform(low, high, count)
    return texels


def render():
    return photo("astronaut.png", "RGB", (400, 300)) / np.float32(255)


def assert_levels(pixels, places):
    assert np.abs(pixels - np.clip(places, 0, 1) * 255).max() <= 0.501


@pytest.mark.parametrize(
    "clean, count, outliers",
    [
        pytest.param(render(), 20, (50, 9000), id="accumulation"),
        pytest.param(render(), 2000, (50, 9000), id="one in 200"),
        pytest.param(render().astype("f2"), 1, (9000, 9000), id="one, in halves"),
        pytest.param(render() * (RADIUS < 0.4)[..., None], 20, (50, 9000), id="on black"),
        pytest.param(render().astype("f8") - 7, 9, (-1e308, -1e300), id="below"),
        pytest.param((render() * 900).astype("i4"), 30, (-1e9, 1e9), id="both sides"),
        pytest.param(render()[::38, ::50, :1] * 40, 1, (1e4, 1e4), id="8x8"),
    ],
)
def test_a_few_outliers_are_clipped(clean, count, outliers):
    texels = with_outliers(clean, count, *outliers)
    source, odd = ArraySource(texels), texels != clean
    pixels, mapping = source.picture(), source.mapping
    ordinary = texels[~odd].astype("f8")
    assert (mapping.low, mapping.high) == pytest.approx((ordinary.min(), ordinary.max()), abs=0.02)
    assert_levels(pixels[~odd], (ordinary - mapping.low) / (mapping.high - mapping.low))
    assert mapping.below.count + mapping.above.count == count
    for side, beyond, farthest, level in [
        (mapping.below, texels < ordinary.min(), texels.min(), 0),
        (mapping.above, texels > ordinary.max(), texels.max(), 255),
    ]:
        assert side.count == beyond.sum() and (pixels[beyond] == level).all()
        if side.count:
            assert side.farthest == farthest and farthest in texels[side.place.y, side.place.x]
    source.picture(**MINMAX)
    assert (source.mapping.low, source.mapping.high) == (texels.min(), texels.max())


BLACK = np.zeros(X.shape, "f4")


@pytest.mark.parametrize(
    "texels",
    [
        pytest.param(render() * 500, id="photograph"),
        pytest.param(with_outliers(render(), 20, 2, 6), id="mild highlights"),
        pytest.param(with_outliers(render(), 36_000, 50, 9000), id="a tenth is bright"),
        pytest.param(with_outliers((render() * 9).astype("u1"), 20, 200, 255), id="bytes"),
        pytest.param(with_outliers(render() / 100, 20, 0.9, 1), id="unit floats"),
        pytest.param((RADIUS < 0.05).astype("i4") * 1000, id="small mask"),
        pytest.param((RADIUS > 0.05).astype("i4") * 1000, id="small hole"),
        *(
            pytest.param(with_outliers(BLACK, count, 1, 9000), id=f"{count} points")
            for count in (5, 1000, 1250, 3000, 20_000)
        ),
        pytest.param(900 * np.exp(-((RADIUS / 0.03) ** 2)), id="narrow peak"),
        pytest.param(300 + 900 * np.exp(-RADIUS / 0.02).astype("f4"), id="hot spot"),
        pytest.param(np.sin(200 * X) * np.exp(-((RADIUS / 0.04) ** 2)), id="wave packet"),
        pytest.param(np.where(RADIUS < 0.02, -1000, 5 + X), id="rare fill"),
        pytest.param(np.where(RADIUS > 0.3, -1000, 5 + X), id="common fill"),
        pytest.param(random().normal(size=X.shape), id="noise"),
        pytest.param(np.array([[1, 2, 3, 9000]], "f4"), id="too few to tell"),
    ],
)
def test_other_pictures_keep_their_whole_range(texels):
    source = ArraySource(np.atleast_3d(texels))
    assert np.array_equal(source.picture(**MINMAX), source.picture())
    assert not source.mapping.below.count and not source.mapping.above.count


def test_marks_are_not_outliers():
    texels = with_outliers(render() + 2, 20, 200, 900)
    texels[:5], texels[5:9], texels[9:12] = -1e9, np.nan, np.inf
    holes = np.zeros(texels.shape[:2], bool)
    holes[12:15], texels[12:15] = True, 1e30
    source = ArraySource(texels, holes=holes)
    source.picture()
    mapping, rest = source.mapping, texels[15:]
    assert (mapping.low, mapping.high, mapping.fill_value) == (2, 3, -1e9)
    assert (mapping.below.count, mapping.above.count) == (0, (rest > 3).sum())
    assert mapping.above.farthest == rest.max()


def test_the_maximum_is_placed_in_its_level_and_layer():
    levels = [random().uniform(2, 3, (3, 1, 1, 40 >> i, 60 >> i, 1)) for i in range(2)]
    levels[1][2, 0, 0, 7, 11] = 5000
    source = ArraySource(*levels, layered=True)
    source.picture([source.part(i, x=range(4, 25)) for i in range(2)])
    above = source.mapping.above
    assert (above.level, above.place.layer, above.place.x, above.place.y) == (1, 2, 11, 7)


def test_only_outliers_cost_a_pass():
    """Too large to hold, so each pass reads."""
    texels = np.resize(random().uniform(2, 3, 100_003), (2100, 4096, 1))
    source = ArraySource(texels)
    source.stats()
    one_pass = source.reads
    source.picture()
    assert source.reads == 3 * one_pass
    texels[2050, 9] = 700
    source.picture()
    above = source.mapping.above
    assert (source.reads, above.count, above.place.y) == (6 * one_pass, 1, 2050)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32"])
@pytest.mark.parametrize("percent, tail", [(98, 1), (1, 1), (50, 25), (100, 0), (0, 0)])
def test_percentiles(dtype, percent, tail):
    texels = random().gamma(2, 14, (201, 300, 3)).astype(dtype)
    source = ArraySource(texels)
    pixels = source.picture(stretch=lib.TD_STRETCH_PERCENT, percent=percent)
    low = float(np.percentile(texels, tail, method="lower"))
    high = float(np.percentile(texels, 100 - tail, method="higher"))
    assert_levels(pixels, (texels - low) / (high - low))
    counts = source.mapping.below.count, source.mapping.above.count
    assert counts == ((texels < low).sum(), (texels > high).sum())


def test_percentiles_of_a_large_picture_do_not_follow_its_columns():
    texels = np.resize(np.arange(8, dtype="f4") + 1, (2048, 4096, 1))
    source = ArraySource(texels)
    source.picture(stretch=lib.TD_STRETCH_PERCENT, percent=60)
    assert (source.mapping.low, source.mapping.high) == (2, 7)


def test_a_percentile_that_is_all_background_keeps_the_points():
    source = ArraySource(with_outliers(BLACK, 50, 2, 9)[..., None])
    assert np.array_equal(
        source.picture(stretch=lib.TD_STRETCH_PERCENT, percent=99), source.picture()
    )


@pytest.mark.parametrize("dtype, white", [("uint8", 255), ("float32", 1)])
@pytest.mark.parametrize("stops", [-1, 2.5])
def test_exposure_leaves_opacity_alone(dtype, white, stops):
    texels = random().uniform(0, white, (20, 30, 4)).astype(dtype)
    pixels = ArraySource(texels).picture(exposure=stops, channels="rgba")
    assert_levels(pixels, texels / white * ([2**stops] * 3 + [1]))


@pytest.mark.parametrize(
    "values, options, places",
    [
        ([1e-9, 1e-6, 1, 1e3], {}, [0, 1 / 4, 3 / 4, 1]),
        ([-5.0, 0, 10, 1e9], {"has_range": True, "low": 1, "high": 1e4}, [0, 0, 1 / 4, 1]),
        ([1.0, 4, 16], {"exposure": 1}, [1 / 4, 3 / 4, 1]),
        ([0, 9, 99, 999], {}, [0, 1 / 3, 2 / 3, 1]),
        ([0.0, 1e-4, 1e-2, 1], {}, [0, 1 / 3, 2 / 3, 1]),
        ([-8.0, -8e-3, 0, 8e-3, 8], {}, [0, 1 / 4, 1 / 2, 3 / 4, 1]),
    ],
)
def test_logarithm(values, options, places):
    pixels = ArraySource(np.array(values)[None, :, None]).picture(log=True, **options)
    assert pixels.ravel() == pytest.approx(np.array(places) * 255, abs=0.7)


@pytest.mark.parametrize(
    ("odd", "options", "reads"),
    [
        (1, {}, 9),
        (7, {"has_range": True, "low": 0, "high": 2}, 9),
        (2, {}, 18),
        (np.nan, {}, 18),
    ],
)
def test_floats_are_read_once_unless_a_late_value_changes_the_picture(odd, options, reads):
    """It is too large to be kept between two passes."""
    levels = np.tile(np.arange(0, 256, 2, dtype="uint8"), (2100, 64))
    texels = (levels / np.float32(255))[..., None]
    texels[-1, -1] = odd
    source = ArraySource(texels)
    pixels = source.picture(**options)
    halved = odd > 1
    assert np.array_equal(pixels[:-1, :, 0], levels[:-1] // (2 if halved else 1))
    assert tuple(pixels[-1, -1]) == ((255, 0, 255) if np.isnan(odd) else (255,))
    assert source.reads == reads


@pytest.mark.parametrize("places", [[-1], [-1, -900_000], [5, -1], [5, 6]])
@pytest.mark.parametrize("fill", [-9999, 9999])
def test_a_fill_value_is_found_however_late_it_comes(places, fill):
    texels = np.random.default_rng(0).uniform(2, 3, (2500, 2000, 1)).astype("float32")
    texels.flat[-77] = 1.5
    texels.flat[-99] = 3.5
    texels.flat[places] = fill
    source = ArraySource(texels)
    source.picture()
    assert source.mapping.has_fill == (len(places) > 1)
    assert len(places) == 1 or (source.mapping.low, source.mapping.high) == (1.5, 3.5)
