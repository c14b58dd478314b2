"""Statistics and histograms, against NumPy."""

import math

import numpy as np
import pytest
from support.array_source import PLAIN_TYPES, ArraySource, random_texels
from texdump.errors import Error
from texdump.native import lib


def check(stats, texels):
    """`texels` has one row a texel."""
    assert (stats.texels, stats.channels) == texels.shape
    with np.errstate(invalid="ignore"):
        columns = texels.T.astype("float64")
    for found, values in zip(stats.channel, columns):
        finite = values[np.isfinite(values)]
        counts = np.isnan(values).sum(), np.isinf(values).sum(), (values == 0).sum()
        assert (found.nan, found.inf, found.zero) == counts
        assert (found.min, found.max) == (finite.min(), finite.max())
        tolerance = 1e-14 * np.abs(finite).mean()
        assert found.mean == pytest.approx(math.fsum(finite) / finite.size, rel=0, abs=tolerance)


def fields(struct):
    return tuple(getattr(struct, name) for name, _ in struct._fields_)


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("dtype", [*PLAIN_TYPES, "float64"])
def test_every_type(dtype, channels):
    for size in (1, 1), (3, 7), (211, 331):
        texels = random_texels(dtype, (*size, channels))
        texels[1::3, ::2] = 0
        check(ArraySource(texels).stats(), texels.reshape(-1, channels))


def test_every_half_and_random_float_bits():
    halves = np.arange(1 << 16, dtype="uint16").view("float16").reshape(256, 128, 2)
    floats = random_texels("uint32", (300, 200, 3)).view("float32")
    floats[5, 5] = np.inf, -np.inf, -0.0
    for texels in halves, floats:
        check(ArraySource(texels).stats(), texels.reshape(-1, texels.shape[-1]))


@pytest.mark.parametrize("dtype", [*PLAIN_TYPES, "float64"])
def test_extreme_values_do_not_overflow(dtype):
    limits = (np.finfo if dtype.startswith("float") else np.iinfo)(dtype)
    for value in limits.min, limits.max:
        found = ArraySource(np.full((600, 600, 1), value, dtype)).stats().channel[0]
        assert found.min == found.max == float(value)
        assert found.mean == pytest.approx(float(value), rel=1e-15)


def test_mean_is_accurate_and_repeatable_over_several_bands():
    texels = (random_texels("float32", (2500, 2000, 1)) / 1000 + 4096).astype("float32")
    source = ArraySource(texels)
    first = source.stats()
    assert source.reads > 2
    check(first, texels.reshape(-1, 1))
    assert all(bytes(source.stats()) == bytes(first) for _ in range(3))


def test_no_finite_value():
    found = ArraySource(np.array([[[np.nan], [np.inf]]], "float32")).stats().channel[0]
    assert np.isnan([found.min, found.max, found.mean]).all()
    assert (found.nan, found.inf) == (1, 1)


def test_first_non_finite_is_placed_in_the_level():
    texels = np.zeros((3, 6, 1, 300, 300, 2), "float32")
    texels[1, 4, 0, 250, 17, 1] = -np.inf
    texels[1, 4, 0, 251, 12, 0] = texels[1, 5, 0, 11, 11, 0] = texels[0, 0, 0, 0, 0, 0] = np.nan
    source = ArraySource(texels, shape="cube", layered=True)
    stats = source.stats(source.part(x=range(10, 290), y=range(10, 290)))
    assert fields(stats.first_non_finite) == (17, 250, 0, 1, 4)


@pytest.mark.parametrize("seed", range(8))
def test_used_box(seed):
    generator = np.random.default_rng(seed)
    texels = np.zeros((9, 120, 333, 3), "float16")
    places = generator.integers([1, 2, 3, 0], texels.shape, (seed % 4 + 1, 4))
    texels[tuple(places.T)] = -0.0
    source = ArraySource(texels, shape="3d")
    used = source.stats(source.part(x=range(3, 333), y=range(2, 120), z=range(1, 9))).used
    low, high = places.min(0)[2::-1], places.max(0)[2::-1]
    assert fields(used) == (*low, *(high - low + 1))


def test_nothing_used():
    assert ArraySource(np.zeros((40, 50, 2), "int16")).stats().used.width == 0


def test_holes_count_nowhere_else():
    texels = random_texels("float32", (1100, 1024, 2))
    holes = (random_texels("uint8", (11, 16)) < 99).repeat(100, 0).repeat(64, 1)
    holes[:100] = True
    texels[holes] = np.nan, 1e30
    stats = ArraySource(texels, holes=holes).stats()
    assert stats.holes == holes.sum()
    assert stats.used.y == np.flatnonzero(~holes.all(1))[0]
    check(stats, texels[~holes])


def histogram(source, channel, low, high, bins):
    counts = np.full(bins, 7, "uint64")
    lib.td_histogram(
        source.source, source.part(), channel, low, high, bins, np.ctypeslib.as_ctypes(counts)
    )
    return counts.tolist()


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float16", "float32"])
def test_histogram(dtype):
    texels = random_texels(dtype, (400, 300, 3))
    holes = np.arange(400 * 300).reshape(400, 300) % 1000 < 100
    if dtype.startswith("float"):
        texels[7, 200:202, 1] = np.nan, np.inf
    expected, _ = np.histogram(texels[~holes][:, 1].astype("float64"), 16, (8, 136))
    assert histogram(ArraySource(texels, holes=holes), 1, 8, 136, 16) == expected.tolist()


def test_histogram_of_a_constant():
    assert histogram(ArraySource(np.full((4, 5, 1), 3, "uint8")), 0, 3, 3, 2) == [20, 0]


@pytest.mark.parametrize(
    "arguments", [(1, 0, 1, 4), (0, 0, 1, 0), (0, 1, 0, 4), (0, math.nan, 1, 4)]
)
def test_bad_histograms_are_refused(arguments):
    with pytest.raises(Error, match="channel|histogram"):
        histogram(ArraySource(np.zeros((2, 2, 1), "uint8")), *arguments)


def test_encoded_texels_are_refused():
    source = ArraySource(np.zeros((1, 1, 8), "uint8"), kind="bc1_unorm", size=(4, 4))
    with pytest.raises(Error, match="bc1_unorm"):
        source.stats()
