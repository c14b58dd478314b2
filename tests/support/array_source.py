"""A td_source over NumPy arrays, for tests of statistics, pictures and files."""

import ctypes

import numpy as np
from texdump.native import lib

PLAIN_TYPES = ["uint8", "int8", "uint16", "int16", "uint32", "int32", "float16", "float32"]


def random_texels(dtype, shape, seed=0):
    """Integers over the type's whole range, or floats of both signs."""
    generator = np.random.default_rng(seed)
    if np.dtype(dtype).kind == "f":
        return generator.normal(3, 50, shape).astype(dtype)
    limits = np.iinfo(dtype)
    return generator.integers(limits.min, limits.max, shape, dtype, endpoint=True)


def _view(address, dtype, shape):
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    return np.frombuffer((ctypes.c_char * size).from_address(address), dtype).reshape(shape)


class ArraySource:
    """Each level has the axes layer, face, z, y, x, channel; leading ones may be left out.

    A block-compressed `kind` needs `size`, and its levels have one entry a block.
    """

    def __init__(self, *levels, shape="2d", layered=False, kind=None, size=None, holes=None):
        self.levels = [level.reshape((1,) * (6 - level.ndim) + level.shape) for level in levels]
        layers, _, depth, height, width, channels = self.levels[0].shape
        kind = getattr(lib, f"TD_TYPE_{(kind or levels[0].dtype.name).upper()}")
        self.block = lib.td_type_info(kind).block
        self.reads = 0
        self.before_read = lambda: None
        self.source = lib.td_source()
        self.source.layout = lib.td_layout(
            getattr(lib, f"TD_SHAPE_{shape.upper()}"),
            *(size or (width, height)),
            depth,
            layers if layered else 0,
            len(levels),
            lib.td_format(kind, channels if self.block == 1 else min(channels, 4)),
        )
        self.source.read = self._reader(self.levels)
        if holes is not None:
            self.source.read_holes = self._reader(
                [holes.astype("uint8").reshape(self.levels[0].shape[:5] + (1,))]
            )

    def _reader(self, levels):
        def read(_source, plane, box, buffer):
            self.reads += 1
            self.before_read()
            plane, box, block = plane.contents, box.contents, self.block
            texels = levels[plane.level][
                plane.layer,
                plane.face,
                box.z : box.z + box.depth,
                box.y // block : -(-(box.y + box.height) // block),
                box.x // block : -(-(box.x + box.width) // block),
            ]
            _view(buffer, texels.dtype, texels.shape)[...] = texels

        return lib.td_source_reader(read)

    def part(self, level=0, layer=None, face=None, **picked):
        """Each of x, y and z is an index, which drops its axis, or a range."""
        part = lib.td_level_part(self.source.layout, level)
        if layer is not None:
            part.first_layer, part.layers = layer, 1
            part.axes &= ~lib.TD_AXIS_LAYER
        if face is not None:
            part.first_face, part.faces = face, 1
            part.axes &= ~lib.TD_AXIS_FACE
        for axis, where in picked.items():
            if isinstance(where, int):
                where = range(where, where + 1)
                part.axes &= ~getattr(lib, f"TD_AXIS_{axis.upper()}")
            setattr(part.box, axis, where.start)
            setattr(part.box, {"x": "width", "y": "height", "z": "depth"}[axis], len(where))
        return part

    def all_levels(self, **picked):
        return [self.part(level, **picked) for level in range(len(self.levels))]

    def stats(self, part=None):
        return lib.td_stats_compute(self.source, part or self.part())

    def _arguments(self, parts, options):
        parts = parts or [self.part()]
        self.gathered = lib.td_stats.array(len(parts))
        encoded = {k: v.encode() if isinstance(v, str) else v for k, v in options.items()}
        return (
            self.source,
            list(parts),
            len(parts),
            lib.td_picture_options(**encoded),
            self.gathered,
        )

    def picture(self, parts=None, **options):
        """The pixels, as rows, columns and channels. Sets `mapping` and `gathered`."""
        picture = lib.td_picture_create(*self._arguments(parts, options))
        shape = (picture.height, picture.width, picture.channels)
        pixels = _view(ctypes.addressof(picture.pixels.contents), "uint8", shape).copy()
        self.mapping = picture.mapping.copy()
        lib.td_picture_destroy(picture)
        return pixels

    def write(self, path, parts=None, **options):
        """Returns the path. Sets `mapping` and `gathered`."""
        self.mapping = lib.td_file_write(bytes(path), *self._arguments(parts, options))
        return path
