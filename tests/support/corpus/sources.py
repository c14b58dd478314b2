"""Photographs and smooth simulated fields, as (n, h, w, c) arrays of any type."""

import numpy as np
from PIL import Image

from ..photos import photo
from .cases import pick

#: For tuning, and held out. Left out: the two chessboards and a picture of 14x25 pixels.
_COLOUR = (
    ["astronaut.png", "chelsea.png", "coffee.png", "rocket.jpg", "ihc.png", "retina.jpg"],
    ["motorcycle_left.png", "hubble_deep_field.jpg", "logo.png", "color.png"],
)
_GREY = (
    ["camera.png", "brick.png", "grass.png", "moon.png", "page.png", "phantom.png", "cell.png"],
    [
        "coins.png",
        "gravel.png",
        "text.png",
        "clock_motion.png",
        "horse.png",
        "microaneurysms.png",
    ],
)


def side(random, low=32, high=640):
    """As often small as large, and often a round number."""
    length = int(np.exp(random.uniform(np.log(low), np.log(high))))
    return max(round(length / 16) * 16, low) if random.random() < 0.3 else length


def picture(random, shape, held_out):
    """A name, and values in 0..1: most of a picture scaled to the size, or a part as it is."""
    _, height, width, channels = shape
    name = pick(random, _COLOUR[held_out] + _GREY[held_out] * (channels == 1))
    pixels = photo(name, "L")[..., None] if channels == 1 else photo(name)
    share = pick(random, [1, random.uniform(0.5, 1)])
    rows, columns = (int(length * share) for length in pixels.shape[:2])
    if random.random() < 0.25 and height <= len(pixels) and width <= pixels.shape[1]:
        rows, columns = height, width
    top, left = random.integers([len(pixels) - rows + 1, pixels.shape[1] - columns + 1])
    crop = pixels[top : top + rows, left : left + columns]
    planes = [
        np.array(Image.fromarray(np.float32(plane)).resize((width, height), Image.BILINEAR)) / 255
        for plane in crop.transpose(2, 0, 1)
    ]
    return name, np.dstack([*planes, np.ones_like(planes[0])][:channels])[None].astype("f8")


def grid(shape):
    """z, y and x in 0..1, to broadcast."""
    return np.ix_(*(np.arange(length) / length for length in shape[:3]))


def _blobs(random, z, y, x):
    def blob():
        (a, b, c), radius = random.uniform(0.1, 0.9, 3), random.uniform(0.08, 0.3)
        fall = np.exp(-((x - a) ** 2) / radius**2) * np.exp(-((y - b) ** 2) / radius**2)
        return random.uniform(0.3, 1) * fall * np.exp(-((z - c) ** 2) / 0.2)

    return sum(blob() for _ in range(random.integers(2, 7)))


def _modes(random, z, y, x):
    def mode(axis):
        return np.sin(random.uniform(1, 14) * axis + random.uniform(0, 7))

    return sum(mode(x) * mode(y) * mode(z / 2) for _ in range(5))


def _turbulence(random, z, y, x):
    """Periodic on every axis, so no edge shows where a row ends."""
    shape = (z.size, y.size, x.size)
    k = sum((np.fft.fftfreq(n) * n)[(...,) + (None,) * (2 - i)] ** 2 for i, n in enumerate(shape))
    spectrum = np.fft.fftn(random.normal(size=shape)) / (4 + k) ** random.uniform(1.2, 2)
    return np.fft.ifftn(spectrum).real


def _potential(random, z, y, x):
    charges = random.uniform(0, 1, (5, 4))
    return sum(
        (q - 0.4) / np.sqrt((x - a) ** 2 + (y - b) ** 2 + (z - c) ** 2 / 4 + 0.01)
        for a, b, c, q in charges
    )


def _ripples(random, z, y, x):
    def ripple():
        a, b, c = random.uniform(0, 1, 3)
        distance = np.sqrt((x - a) ** 2 + (y - b) ** 2 + (z - c) ** 2 / 4)
        return np.cos(random.uniform(10, 30) * distance) * np.exp(-2 * distance)

    return ripple() + ripple()


def _front(random, z, y, x):
    bend = 0.15 * np.sin(random.uniform(4, 12) * x + random.uniform(0, 7) + 3 * z)
    return np.tanh((y - 0.5 + bend) * random.uniform(4, 20)) + 0.3 * _blobs(random, z, y, x)


_FIELDS = ([_blobs, _modes, _turbulence], [_potential, _ripples, _front])


def field(random, shape, held_out):
    make = pick(random, _FIELDS[held_out])
    values = np.stack([make(random, *grid(shape)) for _ in range(shape[3])], axis=-1)
    return make.__name__[1:], (values - values.min()) / np.ptp(values)


def typed(random, values, dtype):
    """Values in 0..1, as programs keep them in that type."""
    if dtype in ("uint8", "uint16", "int16", "int32"):
        top = {"uint8": [255], "uint16": [4095, 65535], "int16": [3000], "int32": [255, 100_000]}
        return np.round(values * pick(random, top[dtype])).astype(dtype)
    levels = np.round(values * 255)
    return pick(random, [values, values, levels / 255, levels, values * 20 - 8]).astype(dtype)


def source(random, shape, dtype, held_out):
    make = picture if shape[0] == 1 and random.random() < 0.6 else field
    name, values = make(random, shape, held_out)
    while not np.ptp(values, axis=(0, 1, 2)).any():  # a blank part looks the same in any layout
        name, values = make(random, shape, held_out)
    return name, typed(random, values, dtype)
