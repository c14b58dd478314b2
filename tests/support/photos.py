"""The pictures that scikit-image ships, and patterns that people test with."""

import functools
from pathlib import Path

import numpy as np
import skimage.data
from PIL import Image

_FOLDER = Path(skimage.data.__file__).parent
PHOTOS = sorted(path.name for path in _FOLDER.iterdir() if path.suffix in (".png", ".jpg", ".gif"))


@functools.lru_cache(maxsize=None)
def photo(name, mode="RGB", size=None):
    """A uint8 array. `size` is a width and a height to scale to."""
    image = Image.open(_FOLDER / name).convert(mode)
    return np.array(image.resize(size) if size else image)


def patterns(width, height):
    """Gradients, checkerboards, stripes and noise by name, as one-channel uint8 arrays."""
    y, x = np.mgrid[:height, :width]
    random = np.random.default_rng([width, height])
    radius = np.hypot(x - width / 2, y - height / 2)
    made = {
        "noise": random.integers(0, 256, x.shape),
        "dots": (random.random(x.shape) < 0.01) * 255,
        "horizontal": x * 255 // width,
        "vertical": y * 255 // height,
        "diagonal": (x + y) * 255 // (width + height),
        "noisy diagonal": (x + y) * 250 // (width + height) + random.integers(0, 3, x.shape),
        "sum": x + y,
        "difference": x - y,
        "slope": 3 * x + 7 * y,
        "product": x * y,
        "xor": x ^ y,
        "index": y * width + x,
        "index mod 251": (y * width + x) % 251,
        "radial": radius * 255 / radius.max(),
        "rings": 127 + 127 * np.sin(radius / 3),
        "waves": 127 + 127 * np.sin(x * 0.2) * np.cos(y * 0.13),
        "plane wave": 127 + 127 * np.sin(x * 0.3 + y * 0.5),
        "rows": y % 2 * 255,
        "columns": x // 4 % 2 * 255,
        "slanted": (x + y) // 6 % 2 * 255,
        "identity": (x * height // width == y) * 255,
        "triangle": (x * height // width <= y) * 200,
        "disc": (radius < min(width, height) / 3) * 255,
        **{f"checker {n}": (x // n + y // n) % 2 * 255 for n in (1, 2, 3, 4, 8, 16)},
    }
    return {name: values.astype(np.int64).astype(np.uint8) for name, values in made.items()}
