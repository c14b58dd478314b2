"""Describes textures and their contents, and writes them to a file that scene.c loads.

Texture("float32x4", (5, 3))                          a 2D array of random values
Texture("uint8", (8, 8), cube=True, layers=2, levels=3)
Texture("uint16x2", (7, 4), resource="pitch2d", pitch=64)
Texture.of(numpy_image, sampler=Sampler(filter="linear"))
"""

from __future__ import annotations

import struct
import zlib
from dataclasses import dataclass, field

import numpy as np

from .formats import FORMATS, VIDEO_FORMATS, VIEW_FORMATS, name_of

_RESOURCES = ("array", "mipmapped_array", "linear", "pitch2d")
_MEMORIES = ("device", "managed", "host", "pool", "mapped")
_ADDRESSES = ("wrap", "clamp", "mirror", "border")
_FILTERS = ("point", "linear")
_LAYERED, _SURFACE, _CUBEMAP, _VIDEO = 0x01, 0x02, 0x04, 0x100
_MAX_LEVELS = 18


@dataclass
class Sampler:
    address: str | tuple = "clamp"  # one mode, or one an axis
    filter: str = "point"
    normalized_coords: bool | None = None  # by default only for mipmapped arrays
    normalized_read: bool = False
    srgb: bool = False
    seamless: bool = False
    exact_trilinear: bool = False
    max_anisotropy: int = 0
    mip_filter: str = "point"
    mip_bias: float = 0
    mip_min: float = 0
    mip_max: float | None = None  # by default the last level
    border: tuple = (0, 0, 0, 0)

    def pack(self, texture):
        """A CUDA_TEXTURE_DESC."""
        modes = (self.address,) * 3 if isinstance(self.address, str) else self.address
        mipmapped = texture.resource == "mipmapped_array"
        shown = FORMATS[texture.view and texture.view.format or texture.format]
        flags = {
            0x01: not (self.normalized_read or shown.normalized),
            0x02: mipmapped if self.normalized_coords is None else self.normalized_coords,
            0x10: self.srgb or texture.format.endswith("_srgb"),
            0x20: self.exact_trilinear,
            0x40: self.seamless,
        }
        return struct.pack(
            "<7I7f48x",
            *(_ADDRESSES.index(mode) for mode in (*modes, "wrap", "wrap")[:3]),
            _FILTERS.index(self.filter),
            sum(bit for bit, wanted in flags.items() if wanted),
            self.max_anisotropy,
            _FILTERS.index(self.mip_filter),
            self.mip_bias,
            self.mip_min,
            texture.levels - 1 if self.mip_max is None else self.mip_max,
            *self.border,
        )


@dataclass
class View:
    format: str | None = None  # by default the resource's
    levels: tuple | None = None  # the first and the last; by default all
    layers: tuple | None = None
    size: tuple | None = None  # width, height and depth as the driver takes them

    def pack(self, texture):
        """A CUDA_RESOURCE_VIEW_DESC."""
        shown = self.format or texture.format
        scale = FORMATS[shown].block // FORMATS[texture.format].block
        width, height, depth = texture.driver_size()
        return struct.pack(
            "<I4x3Q4I64x",
            VIEW_FORMATS.get(shown, 0),
            *(self.size or (width * scale, height * scale, depth)),
            *(self.levels or (0, texture.levels - 1)),
            *(self.layers or (0, max(texture.layers - 1, 0))),
        )


@dataclass(eq=False)
class Texture:
    format: str = "uint8x4"
    size: tuple = (8, 4)  # (width,), (width, height) or (width, height, depth)
    resource: str = "array"  # one of _RESOURCES; several levels imply "mipmapped_array"
    cube: bool = False
    layers: int = 0
    levels: int = 1
    #: An array shaped like `expected()`, or a list of them, one a level. Random by default.
    data: np.ndarray | list | None = field(default=None, repr=False)
    random_bits: bool = False  # random floats take any bit pattern instead of lying in 0..1
    seed: int = 0
    sampler: Sampler = field(default_factory=Sampler)
    view: View | None = None
    texture: bool = True  # make a texture object
    surface: bool = False  # make a surface object
    video: str | None = None  # the array is a plane of one of VIDEO_FORMATS: two channels, chroma
    # Linear and pitch-2D memory:
    pitch: int | None = None  # by default the row, rounded up to 512 bytes
    padding: int = 0xA5  # fills the bytes between the rows and before the offset
    offset: int = 0  # of the first texel in the allocation
    allocation: int | None = None  # bytes allocated, if not what the texture needs
    memory: str = "device"  # one of _MEMORIES
    # What is left dangling at the stop:
    freed: bool = False  # the memory is gone
    destroyed: bool = False  # the handles are gone

    def __post_init__(self):
        if self.levels > 1:
            self.resource = "mipmapped_array"
        row_bytes = self.size[0] * FORMATS[self.format].bytes
        if self.pitch is None:
            self.pitch = -(-row_bytes // 512) * 512 if self.resource == "pitch2d" else row_bytes
        given = [] if self.data is None else self.data
        given = given if isinstance(given, list) else [given]
        self.data = [
            self._shaped(given[level], level) if level < len(given) else self._random(level)
            for level in range(self.levels)
        ]

    @classmethod
    def of(cls, image, **options):
        """A 2D texture from an array with the axes y, x and perhaps channel."""
        channels = image.shape[2] if image.ndim == 3 else 1
        format_name = options.pop("format", name_of(image.dtype.name, channels))
        return cls(format_name, (image.shape[1], image.shape[0]), data=image, **options)

    @property
    def name(self):
        words = [self.format, "x".join(map(str, self.size)), self.resource, self.video]
        words += [self.cube and "cube", self.layers and f"{self.layers}layers"]
        words += [self.levels > 1 and f"{self.levels}levels", self.surface and "surface"]
        words += [self.memory in ("pool", "mapped") and self.memory]
        return "-".join(word for word in words if word)

    def level_size(self, level=0):
        return tuple(max(side >> level, 1) for side in self.size)

    def expected(self, level=0):
        """What `.npy` must hold; for an encoded format, the stored blocks or words instead."""
        return self.data[level]

    def stored(self, level=0):
        """What `.raw` must hold."""
        return self.data[level].tobytes()

    def driver_size(self):
        width, height, depth = (*self.size, 0, 0)[:3]
        if self.cube:
            return width, height, 6 * max(self.layers, 1)
        return width, height, self.layers or depth

    def _shape(self, level):
        info = FORMATS[self.format]
        size = self.level_size(level)
        blocks = [-(-side // info.block) for side in size[:2]] + list(size[2:])
        outer = [self.layers] * bool(self.layers) + [6] * self.cube
        return (*outer, *reversed(blocks), *[info.items] * (info.items > 1))

    def _shaped(self, values, level):
        return np.ascontiguousarray(values, FORMATS[self.format].dtype).reshape(self._shape(level))

    def _random(self, level):
        random = np.random.default_rng([zlib.crc32(self.name.encode()), self.seed, level])
        dtype, count = FORMATS[self.format].dtype, int(np.prod(self._shape(level)))
        if dtype.kind == "f" and not self.random_bits:
            return self._shaped(random.random(count), level)
        return self._shaped(
            np.frombuffer(bytearray(random.bytes(count * dtype.itemsize)), dtype), level
        )

    def _allocation(self):
        rows = self.data[0].view(np.uint8).reshape((*self.size, 1)[1], -1)
        padded = np.full((len(rows), self.pitch), self.padding, np.uint8)
        padded[:, : rows.shape[1]] = rows
        filler = bytes([self.padding])
        contents = filler * self.offset + padded.tobytes()
        size = self.allocation or len(contents)
        return contents[:size].ljust(size, filler)

    def _uploads(self):
        """Each level's bytes, with its row length, rows and slices."""
        if self.resource in ("linear", "pitch2d"):
            contents = self._allocation()
            yield contents, (len(contents), 1, 1)
            return
        info = FORMATS[self.format]
        for level in range(self.levels):
            width, rows = (-(-side // info.block) for side in (*self.level_size(level), 1)[:2])
            contents, row_bytes = self.stored(level), width * info.bytes
            yield contents, (row_bytes, rows, len(contents) // (row_bytes * rows))

    def _descriptor(self):
        """Format, channels, width, height, depth and flags."""
        info = FORMATS[self.format]
        flags = _LAYERED * bool(self.layers) | _CUBEMAP * self.cube | _SURFACE * self.surface
        if not self.video:
            return (info.code, info.channels, *self.driver_size(), flags)
        code, _, *spans = VIDEO_FORMATS[self.video]
        spans = spans if info.channels == 2 else (1, 1)
        width, height = (side * span for side, span in zip(self.size, spans))
        return code, 3, width, height, 0, flags | _SURFACE | _VIDEO

    def record(self):
        """A struct scene_record, followed by its data."""
        head = struct.pack(
            "<95sx17Q",
            self.name.encode(),
            _RESOURCES.index(self.resource),
            *self._descriptor(),
            self.levels,
            self.pitch,
            self.offset,
            _MEMORIES.index(self.memory),
            FORMATS[self.format].channels == 2,
            self.texture,
            self.surface,
            bool(self.view),
            self.freed,
            self.destroyed,
        )
        head += self.sampler.pack(self) + (self.view or View()).pack(self)
        end = len(head) + 32 * _MAX_LEVELS + 8
        extents, data = b"", []
        for contents, extent in self._uploads():
            extents += struct.pack("<4Q", end, *extent)
            data.append(contents + bytes(-len(contents) % 8))
            end += len(data[-1])
        extents = extents.ljust(32 * _MAX_LEVELS, b"\0")
        return b"".join([head, extents, struct.pack("<Q", end), *data])


def write_scene(path, textures):
    with open(path, "wb") as file:
        file.write(struct.pack("<Q", len(textures)))
        for texture in textures:
            file.write(texture.record())
    return path
