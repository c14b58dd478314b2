"""Video frames, taken apart by NumPy."""

import numpy as np

#: The type of a number, the texels across and down that share a U and V, and the planes.
FORMATS = {
    "nv12": ("u1", 2, 2, 2),
    "p010": ("u2", 2, 2, 2),
    "p016": ("u2", 2, 2, 2),
    "nv16": ("u1", 2, 1, 2),
    "p210": ("u2", 2, 1, 2),
    "p216": ("u2", 2, 1, 2),
    "nv24": ("u1", 1, 1, 2),
    "p416": ("u2", 1, 1, 2),
    "i420": ("u1", 2, 2, 3),
    "i444": ("u1", 1, 1, 3),
    "s416": ("u2", 1, 1, 3),
    "yuyv": ("u1", 2, 1, 1),
    "uyvy": ("u1", 2, 1, 1),
}


def planes_of(data, name, width, height):
    """The rows of each plane, from tightly packed bytes."""
    dtype, across, down, count = FORMATS[name]
    narrow, low = -(-width // across), -(-height // down)
    shapes = {
        1: [(height, 4 * narrow)],
        2: [(height, width), (low, 2 * narrow)],
        3: [(height, width), (low, narrow), (low, narrow)],
    }[count]
    starts = np.cumsum([0, *map(np.prod, shapes)]) * np.dtype(dtype).itemsize
    return [np.ndarray(shape, dtype, data, int(start)) for shape, start in zip(shapes, starts)]


def yuv_of(planes, name, width, height):
    """Y, U and V at each texel."""
    _, across, down, count = FORMATS[name]
    if count == 1:
        luma = name != "yuyv"
        y, u, v = planes[0][:, luma::2], planes[0][:, 1 - luma :: 4], planes[0][:, 3 - luma :: 4]
    else:
        y, u, v = planes if count == 3 else (planes[0], planes[1][:, ::2], planes[1][:, 1::2])
    u, v = (each.repeat(down, 0).repeat(across, 1) for each in (u, v))
    return np.dstack([each[:height, :width] for each in (y, u, v)])
