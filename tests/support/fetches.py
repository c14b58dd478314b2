"""Has the program `fetches` sample a scene with its own kernel, as the reference for texdump."""

import numpy as np

from .formats import FORMATS

POINT = np.dtype(
    [(name, "i4") for name in ("texture", "shape", "type", "has_lod", "layer", "index")]
    + [("at", "f4", 3), ("lod", "f4")]
)
_HALF = np.float32(0.5)


def shown_format(texture):
    return FORMATS[texture.view and texture.view.format or texture.format]


def returned(texture):
    """The type and the number of channels of a fetch."""
    info = shown_format(texture)
    promoted = texture.sampler.normalized_read and info.dtype.itemsize < 4
    is_float = info.normalized or info.dtype.kind == "f" or promoted
    return np.dtype("f4") if is_float else info.dtype, 4 if info.channels == 3 else info.channels


def _range(texture, name, count):
    first, last = texture.view and getattr(texture.view, name) or (0, count - 1)
    return first, last - first + 1


def shown_levels(texture):
    return _range(texture, "levels", texture.levels)[1]


def shown_layers(texture):
    return _range(texture, "layers", texture.layers)[1]


def shown_size(texture, level=0):
    scale = shown_format(texture).block // FORMATS[texture.format].block
    level += _range(texture, "levels", texture.levels)[0]
    return [max(side * scale >> level, 1) for side in texture.size]


def is_normalized(texture):
    return bool(texture.sampler.normalized_coords) or texture.resource == "mipmapped_array"


def blank_points(number, texture, shape):
    points = np.zeros(shape, POINT)
    points["texture"] = number
    points["type"] = "fiu".index(returned(texture)[0].kind)
    if texture.resource != "linear":
        plain = 4 if texture.cube else len(texture.size)
        points["shape"] = {1: 5, 2: 6, 4: 7}[plain] if texture.layers else plain
    return points


def centres(number, texture, level):
    """A point at each texel's centre, in an array with the axes of .npy."""
    size = shown_size(texture, level)
    outer = [shown_layers(texture)] * bool(texture.layers) + [6] * texture.cube
    points = blank_points(number, texture, (*outer, *reversed(size)))
    indices = np.indices(points.shape)
    points["has_lod"], points["lod"] = texture.resource == "mipmapped_array", level
    points["layer"], points["index"] = indices[0] * bool(texture.layers), indices[-1]
    at = [indices[-1 - axis].astype("f4") + _HALF for axis in range(len(size))]
    if texture.cube or is_normalized(texture):
        at = [values / np.float32(side) for values, side in zip(at, size)]
    if texture.cube:
        s, t = (2 * values - 1 for values in at)
        one = np.ones_like(s)
        faces = [
            (one, -t, -s),
            (-one, -t, s),
            (s, one, t),
            (s, -one, -t),
            (s, -t, one),
            (-s, -t, -one),
        ]
        at = [np.choose(indices[-3], [face[axis] for face in faces]) for axis in range(3)]
    for axis, values in enumerate(at):
        points["at"][..., axis] = values
    return points


def start(debugger, textures, batches):
    """Runs to ready(), and returns what the program fetched for each array of points."""
    directory = debugger.directory
    np.concatenate([batch.ravel() for batch in batches]).tofile(directory / "points")
    debugger.scene(textures, "points", "results", program="fetches")
    words = np.fromfile(directory / "results", "u4").reshape(-1, 4)
    results = []
    for batch, own in zip(batches, np.split(words, np.cumsum([b.size for b in batches]))):
        dtype, channels = returned(textures[batch.flat[0]["texture"]])
        values = own.view("f4") if dtype.kind == "f" else own.astype(dtype)
        results.append(values[:, :channels].reshape(batch.shape + (channels,) * (channels > 1)))
    return results
