"""Texel formats by texdump's names, from cuda.h and independent of the plugin's table."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

_PLAIN = {
    "uint8": 0x01,
    "uint16": 0x02,
    "uint32": 0x03,
    "int8": 0x08,
    "int16": 0x09,
    "int32": 0x0A,
    "float16": 0x10,
    "float32": 0x20,
}
#: The stored type, and the CUarray_format of one channel, which those of two and four follow.
_NORMALIZED = {
    "unorm8": ("uint8", 0xC0),
    "unorm16": ("uint16", 0xC3),
    "snorm8": ("int8", 0xC6),
    "snorm16": ("int16", 0xC9),
}
#: Channels and bytes a block, in the order of CUarray_format from 0x91.
_COMPRESSED = {
    "bc1_unorm": (4, 8),
    "bc1_unorm_srgb": (4, 8),
    "bc2_unorm": (4, 16),
    "bc2_unorm_srgb": (4, 16),
    "bc3_unorm": (4, 16),
    "bc3_unorm_srgb": (4, 16),
    "bc4_unorm": (1, 8),
    "bc4_snorm": (1, 8),
    "bc5_unorm": (2, 16),
    "bc5_snorm": (2, 16),
    "bc6h_uf16": (3, 16),
    "bc6h_sf16": (3, 16),
    "bc7_unorm": (4, 16),
    "bc7_unorm_srgb": (4, 16),
}


@dataclass(frozen=True)
class Format:
    code: int  # CUarray_format
    channels: int
    dtype: np.dtype
    items: int  # of `dtype` in one texel or block
    block: int = 1
    normalized: bool = True

    @property
    def bytes(self):
        return self.items * self.dtype.itemsize


def name_of(type_name, channels):
    return type_name if channels == 1 else f"{type_name}x{channels}"


FORMATS = {}
for step, channels in enumerate((1, 2, 4)):
    for name, code in _PLAIN.items():
        FORMATS[name_of(name, channels)] = Format(
            code, channels, np.dtype(name), channels, normalized=False
        )
    for name, (stored, code) in _NORMALIZED.items():
        FORMATS[name_of(name, channels)] = Format(code + step, channels, np.dtype(stored), channels)
PLAIN_FORMATS = list(FORMATS)

for code, (name, (channels, size)) in enumerate(_COMPRESSED.items(), 0x91):
    FORMATS[name] = Format(code, channels, np.dtype("uint8"), size, block=4)
COMPRESSED_FORMATS = list(_COMPRESSED)

FORMATS["unorm_10_10_10_2"] = Format(0x50, 4, np.dtype("uint32"), 1)

#: CUresourceViewFormat. A view of sRGB blocks is the unorm one with the sampler's `srgb`.
_VIEW_TYPES = ("uint8", "int8", "uint16", "int16", "uint32", "int32", "float16", "float32")
_VIEWS = [None] + [name_of(name, channels) for name in _VIEW_TYPES for channels in (1, 2, 4)]
_VIEWS += [name for name in _COMPRESSED if "srgb" not in name]
VIEW_FORMATS = {name: code for code, name in enumerate(_VIEWS)}

#: CUarray_format, the planes' type, and how many luma texels a chroma texel spans in x and y.
VIDEO_FORMATS = {
    "nv12": (0xB0, "uint8", 2, 2),
    "nv16": (0xA2, "uint8", 2, 1),
    "p016": (0xA1, "uint16", 2, 2),
    "p216": (0xA4, "uint16", 2, 1),
}
