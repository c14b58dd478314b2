"""Kinds of data that are declared as they lie. Each function gives (h, w) values in 0..1."""

import numpy as np
from PIL import Image, ImageDraw

from ..photos import patterns
from . import sources
from .cases import pick, place


class _Canvas:
    def __init__(self, random, held_out, height, width):
        self.random, self.held_out, self.height, self.width = random, held_out, height, width
        self.y, self.x = np.mgrid[:height, :width]
        self.u, self.v = self.x / width, self.y / height

    def photo(self, height=None, width=None):
        shape = (1, max(height or self.height, 1), max(width or self.width, 1), 1)
        return sources.picture(self.random, shape, self.held_out)[1][0, ..., 0]

    def field(self):
        shape = (1, self.height, self.width, 1)
        return sources.field(self.random, shape, self.held_out)[1][0, ..., 0]

    def noise(self):
        return self.random.random(self.x.shape)

    def between(self, low, high):
        return self.random.uniform(low, high)

    def whole(self, low, high):
        return int(self.random.integers(low, high + 1))

    def slant(self, steepest):
        return self.between(-steepest, steepest) * self.x + self.between(-1, 1) * steepest * self.y

    def in_corner(self, values):
        return np.pad(values, ((0, self.height - len(values)), (0, self.width - values.shape[1])))

    def tiled(self, tile):
        return tile[self.y % len(tile), self.x % tile.shape[1]]


def _atlas(c):
    values, size = np.zeros(c.x.shape), max(min(c.height, c.width) // c.whole(2, 6), 1)
    across = c.width // size
    for index in range(c.whole(1, across * (c.height // size))):
        top, left = index // across * size, index % across * size
        values[top : top + size, left : left + size] = c.photo(size, size)
        if index > 12:
            break
    return values


def _text(c):
    image = Image.new("L", (c.width, c.height))
    for top in range(0, c.height, 14):
        letters = c.random.choice(list("etaoin shrdlu CUDA 0123"), c.width // 5 + 1)
        ImageDraw.Draw(image).text((2, top), "".join(letters), fill=255)
    return np.array(image) / 255


def _labels(c):
    seeds = c.random.random((c.whole(3, 20), 2))
    return np.argmin([np.hypot(c.u - a, c.v - b) for a, b in seeds], axis=0) / 20


def _fractal(c):
    point = (c.u * 3 - 2 + 1j * (c.v * 2.4 - 1.2)) * c.between(0.5, 1)
    z, steps = np.zeros_like(point), np.zeros(c.x.shape)
    for _ in range(16):
        z = np.where(abs(z) < 2, z * z + point, z)
        steps += abs(z) < 2
    return steps / 16


def _side_by_side(c):
    left = c.photo(width=-(-c.width // 2))
    return np.hstack([left, np.roll(left, c.whole(0, 3), 1) * 0.9])[:, : c.width]


def _bricks(c):
    high, wide = c.whole(4, 16), c.whole(8, 40)
    mortar = (c.y % high == 0) | ((c.x + c.y // high * (wide // 2)) % wide == 0)
    return np.where(mortar, 0.9, 0.3 + 0.1 * c.noise())


def _sprites(c):
    size = max(c.width // c.whole(2, 8), 2)
    frame = c.x // size + c.y // size
    return np.hypot(c.x % size - size / 2 - frame % 3, c.y % size - size / 2) < size / 3


def _pattern(c):
    made = patterns(c.width, c.height)
    return made[pick(c.random, sorted(made))] / 255


def _cells(c):
    seeds = c.random.random((c.whole(4, 24), 2))
    return np.min([np.hypot(c.u - a, c.v - b) for a, b in seeds], axis=0)


def _life(c):
    alive = c.noise() < 0.35
    for _ in range(c.whole(1, 6)):
        near = sum(np.roll(alive, (a, b), (0, 1)) for a in (-1, 0, 1) for b in (-1, 0, 1))
        alive = (near == 3) | (alive & (near == 4))
    return alive


def _lines(c):
    image = Image.new("L", (c.width, c.height))
    for _ in range(c.whole(2, 30)):
        ends = c.random.random(4) * [c.width, c.height, c.width, c.height]
        ImageDraw.Draw(image).line(ends.tolist(), fill=c.whole(50, 255), width=c.whole(1, 3))
    return np.array(image) / 255


def _rotated(c):
    image = Image.fromarray(np.float32(c.photo()))
    return np.array(image.rotate(c.between(0, 360), Image.BILINEAR))


def _pyramid(c):
    values, left = np.zeros(c.x.shape), 0
    for level in range(1, 5):
        height, width = c.height >> level - 1, c.width >> level
        if height and width:
            values[:height, left : left + width] = c.photo(height, width)
        left += width
    return values


def _seismogram(c):
    late = c.v - c.between(0.1, 0.4) - np.hypot(0.1, (c.u - c.between(0, 1)) * c.between(0.2, 1))
    return 0.5 + np.cos(90 * late) * np.exp(-400 * late**2) / 2.2 + 0.02 * c.noise()


def _radius(c):
    return np.hypot(c.u - 0.5, c.v - 0.5)


TUNING = {
    "photograph": _Canvas.photo,
    "field": _Canvas.field,
    "noise": _Canvas.noise,
    "mask": lambda c: c.photo() > c.between(0.3, 0.6),
    "atlas": _atlas,
    "padded for an FFT": lambda c: c.in_corner(c.photo(c.height // 2, c.width // 2)),
    "lower half empty": lambda c: c.in_corner(c.photo(c.height // 2)),
    "right part empty": lambda c: c.in_corner(c.photo(width=c.width * c.whole(1, 3) // 4)),
    "plane wave": lambda c: 0.5 + np.sin(c.slant(pick(c.random, [0.05, 0.3, 1.5]))) / 2,
    "periodic wave": lambda c: np.sin(np.pi * (c.whole(1, 12) * c.u + c.whole(-9, 9) * c.v)) ** 2,
    "checkerboard": lambda c: (c.x // (n := c.whole(1, 32)) + c.y // n) % 2,
    "stripes": lambda c: c.slant(0.3) % 2 < 1,
    "ramp": lambda c: (ramp := c.slant(1)) / (2 * abs(ramp).max() + 1e-9) + 0.5,
    "test pattern": _pattern,
    "sparse points": lambda c: (c.noise() < c.between(0.001, 0.05)) * c.noise(),
    "label ids": _labels,
    "tiles": lambda c: c.tiled(c.photo(c.whole(4, 64), c.whole(4, 64))),
    "side by side": _side_by_side,
    "banded matrix": lambda c: (abs(c.x - c.y) <= c.whole(0, 5)) * pick(c.random, [1, c.noise()]),
    "lookup table": lambda c: pick(c.random, [c.x % 16 / 15, c.v, c.x // 16 * 16 / c.width]),
    "noisy field": lambda c: 0.8 * c.field() + 0.2 * c.noise(),
    "text": _text,
    "normal map": lambda c: 0.5 + np.tanh(8 * (np.roll(p := c.photo(), 1, c.whole(0, 1)) - p)) / 2,
    "fractal": _fractal,
    "brick wall": _bricks,
    "sprite sheet": _sprites,
    "zone plate": lambda c: np.cos(c.between(20, 200) * ((c.u - 0.5) ** 2 + (c.v - 0.5) ** 2)) ** 2,
    "two waves": lambda c: 0.5 + (np.sin(c.slant(0.5)) + np.sin(c.slant(0.5))) / 4,
    "wave packet": lambda c: (
        np.sin(c.slant(0.5)) ** 2 * np.exp(-20 * np.hypot(c.u - 0.5, c.v - 0.5) ** 2)
    ),
    "spectrum": lambda c: np.log1p(abs(np.fft.fftshift(np.fft.fft2(c.photo())))) / 14,
    "distance field": lambda c: abs(np.hypot(c.u - c.between(0, 1), c.v - 0.5) - 0.3),
    "ordered dither": lambda c: c.photo() > c.tiled(np.array([[1, 5], [7, 3]]) / 8),
    "enlarged pixels": lambda c: c.photo()[c.y // (n := c.whole(2, 8)), c.x // n],
    "letterbox": lambda c: (
        c.photo() * (abs(pick(c.random, [c.u, c.v]) - 0.5) < c.between(0.2, 0.4))
    ),
    "summed-area table": lambda c: c.photo().cumsum(0).cumsum(1) / c.x.size,
    "sinogram": lambda c: (
        sum(
            np.exp(
                -((c.u - 0.5 - c.between(0, 0.4) * np.sin(6.3 * c.v + c.between(0, 7))) ** 2) * 900
            )
            for _ in range(4)
        )
        / 4
    ),
    "triangular matrix": lambda c: (c.u <= c.v) * c.noise(),
    "bar chart": lambda c: c.random.random(c.width)[c.x // c.whole(1, 9)] > 1 - c.v,
    "depth with holes": lambda c: c.field() * (c.photo() > 0.3),
    "cellular noise": _cells,
    "game of life": _life,
    "line drawing": _lines,
    "rotated photograph": _rotated,
    "pyramid in one image": _pyramid,
    "seismogram": _seismogram,
    "spiral": lambda c: (
        np.sin(np.arctan2(c.v - 0.5, c.u - 0.5) + c.between(5, 60) * _radius(c)) ** 2
    ),
    "wrapped phase": lambda c: c.field() * c.between(2, 12) % 1,
    "contour lines": lambda c: c.field() * c.whole(4, 12) % 1 < 0.15,
    "wood grain": lambda c: 0.5 + np.sin(c.slant(0.4) + 8 * c.field()) / 2,
    "colour mosaic": lambda c: c.photo() * c.tiled(np.array([[c.between(0.3, 1), 1], [1, 0.6]])),
    "scan lines": lambda c: c.photo() * np.where(c.y % c.whole(2, 4), 1, c.between(0, 0.7)),
    "halftone": lambda c: (
        c.photo() > (2 + np.sin(0.9 * (c.x + c.y)) + np.sin(0.9 * (c.x - c.y))) / 4
    ),
    "mirrored": lambda c: np.maximum(p := c.photo(), p[:, ::-1]),
    "photon counts": lambda c: c.random.poisson(c.between(1, 40) * c.photo()) / 64,
    "distance matrix": lambda c: abs((p := c.random.random(c.width + c.height))[c.x] - p[c.y]),
    "convolution kernel": lambda c: np.sinc(_radius(c) * c.between(2, 20)) ** 2,
    "render in progress": lambda c: (
        c.photo() * (c.y // 16 * c.width + c.x < c.between(0, c.x.size / 16))
    ),
}


def _discs(c):
    values = np.zeros(c.x.shape)
    for a, b, size, shade in c.random.random((c.whole(2, 25), 4)):
        values[np.hypot(c.u - a, c.v - b) < size / 5] = shade
    return values


def _spectrogram(c):
    pitch = 0.1 + 0.05 * np.sin(c.between(3, 20) * c.u)
    return np.cos(np.pi * c.v / pitch) ** 8 * np.exp(-2 * c.v) * (0.7 + 0.3 * c.noise())


def _floor(c):
    depth = 1 / (c.v + c.between(0.05, 0.5))
    return (np.floor((c.u - 0.5) * depth * 4) + np.floor(depth * 3)) % 2 * (0.3 + 0.7 * c.v)


def _blocks(c):
    size = pick(c.random, [4, 8, 16])
    return c.photo()[c.y // size * size, c.x // size * size] * 0.8 + 0.2 * c.photo()


def _streaks(c):
    values, slope = c.noise(), c.whole(-2, 2)
    return sum(np.roll(values, (step, step * slope), (0, 1)) for step in range(6)) / 6


def _attention(c):
    scores = np.exp(3 * c.noise() - abs(c.u - c.v) * c.between(0, 20))
    return scores / scores.max(axis=1, keepdims=True)


HELD_OUT = {
    "photograph": _Canvas.photo,
    "field": _Canvas.field,
    "discs": _discs,
    "spectrogram": _spectrogram,
    "floor in perspective": _floor,
    "block artefacts": _blocks,
    "motion-blurred noise": _streaks,
    "attention weights": _attention,
    "vignette": lambda c: c.photo() * np.exp(-c.between(2, 20) * _radius(c) ** 2),
    "edge map": lambda c: 4 * abs((p := c.photo()) - np.roll(p, (1, 1), (0, 1))),
    "posterised": lambda c: np.round(c.photo() * (n := c.whole(2, 24))) / n,
    "salt and pepper": lambda c: np.where(
        c.noise() < c.between(0, 0.2), c.noise() > 0.5, c.photo()
    ),
    "overexposed": lambda c: c.photo() * c.between(1.5, 4),
    "column noise": lambda c: 0.8 * c.photo() + 0.2 * c.random.random(c.width),
    "outer product": lambda c: np.outer(c.random.random(c.height), c.random.random(c.width)),
    "standing wave": lambda c: (
        (np.sin(c.whole(1, 9) * np.pi * c.u) * np.sin(c.whole(1, 9) * np.pi * c.v)) ** 2
    ),
    "polar angle": lambda c: np.arctan2(c.v - c.between(0, 1), c.u - c.between(0, 1)) / 6.3 + 0.5,
    "ghost cells": lambda c: np.pad(c.field(), 2)[: c.height, : c.width],
    "random walks": lambda c: 0.5 + (c.noise() - 0.5).cumsum(c.whole(0, 1)) / 20,
    "grid over a photograph": lambda c: np.maximum(
        c.photo(), (c.x % (n := c.whole(8, 40))) * (c.y % n) == 0
    ),
}


def _shape(random):
    form = pick(random, ["image"] * 7 + ["volume", "tiny", "line"])
    if form == "volume":
        return tuple(sources.side(random, 8, 48) for _ in range(3))
    if form == "line":
        return 1, 1, sources.side(random, 16, 4096)
    height, width = (sources.side(random, *(4, 24) * (form == "tiny")) for _ in range(2))
    return 1, pick(random, [height, height, width]), width


def make(kind, random, held_out):
    images, height, width = _shape(random)
    canvas = _Canvas(random, held_out, height, width)
    paint = (HELD_OUT if held_out else TUNING)[kind]
    channels = pick(random, [1, 1, 1, 2, 3, 4, 4])
    dtype = pick(
        random, ["uint8"] * 3 + ["float32"] * 4 + ["uint16", "float16", "int32", "float64"]
    )
    shape = (images, height, width, channels)
    if kind == "photograph" and images == 1:
        values = sources.picture(random, shape, held_out)[1]
    elif kind == "field":
        values = sources.field(random, shape, held_out)[1]
    else:
        first = np.float64(paint(canvas))
        others = pick(
            random, [lambda: first, lambda: first * random.random(), lambda: paint(canvas)]
        )
        image = np.dstack([first, *(others() for _ in range(channels - 1))])
        if channels == 4 and random.random() < 0.5:
            image[..., 3] = first.any() and pick(random, [1, first > 0])
        drift = random.integers(0, 3)
        values = np.stack([np.roll(image, drift * z, 1) for z in range(images)])
    source = sources.typed(random, values.clip(0, 1), dtype)
    return place(kind, source, source.tobytes(), shape, dtype, random)
