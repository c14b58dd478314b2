"""The plugin without a debugger: sources of texels over NumPy arrays."""

import ctypes

import numpy as np
from texdump.native import lib

from .formats import name_of

# Sources borrow their memory, and a test has no reason to keep track of that.
_borrowed = []


def format_of(name):
    """The td_format for any name that texdump prints."""
    for type_index in range(1, lib.TD_TYPE_COUNT):
        for channels in (4, 3, 2, 1, *range(5, lib.TD_MOST_CHANNELS + 1)):
            found = lib.td_format(type_index, channels)
            if lib.td_format_name(found).decode() == name:
                return found
    raise KeyError(name)


def memory_of(data):
    """A td_memory over a copy of an array or of bytes."""
    data = data if isinstance(data, bytes) else np.asarray(data).tobytes()
    buffer = ctypes.create_string_buffer(data, len(data))
    _borrowed.append(buffer)
    return lib.td_memory_over_buffer(buffer, len(data))


def source_of(data, axes=None, format=None):
    """A td_source over an array, or over a list of them, one a level.

    `axes` names the array's axes with letters of "lfzyxc": layer, face, z, y, x and channel.
    By default they are "x", "yx", "yxc" or "zyxc", and the format follows from the array.
    """
    levels = data if isinstance(data, list) else [data]
    first = levels[0]
    axes = axes or ("x", "yx", "yxc", "zyxc")[first.ndim - 1]
    size = dict(zip(axes, first.shape))
    shape = "CUBE" if "f" in size else "3D" if "z" in size else "2D" if "y" in size else "1D"
    layout = lib.td_layout(
        getattr(lib, f"TD_SHAPE_{shape}"),
        *(size.get(axis, 1) for axis in "xyz"),
        size.get("l", 0),
        len(levels),
        format_of(format or name_of(first.dtype.name, size.get("c", 1))),
    )
    return source_over(b"".join(level.tobytes() for level in levels), layout)


def source_over(data, layout):
    """A td_source over bytes in any td_layout."""
    return lib.td_source_over_memory(memory_of(data), layout)


def whole(source, level=0):
    """The td_part that is all of a level."""
    return lib.td_level_part(source.layout, level)
