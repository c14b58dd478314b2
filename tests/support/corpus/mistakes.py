"""Each kind of mistake: what was meant, and the bytes and the declaration that came of it."""

import numpy as np

from . import sources
from .cases import Case, padded_rows, pick, place, round_up

_FORMATS = [
    *[("uint8", channels) for channels in (1, 3, 4)],
    *[("float32", channels) for channels in (1, 1, 2, 4)],
    *[("uint16", 1), ("float16", 1), ("float16", 4)],
]
_TEXTURE_FORMATS = [each for each in _FORMATS if each[1] != 3]
_COLOUR_FORMATS = [each for each in _FORMATS if each[1] > 1]


class _Maker:
    def __init__(self, kind, random, held_out):
        self.kind, self.random, self.held_out, self.about = kind, random, held_out, ""

    def pick(self, *choices):
        return pick(self.random, choices)

    def source(self, dtype, channels, volumes=0.15):
        """No two sides are equal, and no row fills an allocation's pitch: that hides mistakes."""
        is_volume = self.random.random() < volumes
        while True:
            sides = [sources.side(self.random, *(20, 80) * is_volume) for _ in range(3)]
            shape = (sides[0] if is_volume else 1, sides[1], sides[2], channels)
            if len(set(shape[:3])) == 3 and shape[2] * channels * np.dtype(dtype).itemsize % 256:
                break
        self.about, made = sources.source(self.random, shape, dtype, self.held_out)
        return made

    def place(self, source, data=None, shape=None, dtype=None, **how):
        data = source.tobytes() if data is None else data
        dtype = dtype or source.dtype.name
        return place(self.kind, source, data, shape or source.shape, dtype, self.random, **how)

    def flat_copy_into_pitched_memory(self):
        source = self.source(*self.pick(*_TEXTURE_FORMATS), volumes=0)
        pitch = round_up(source[0, 0].nbytes, 512)
        data = source.tobytes().ljust(pitch * source.shape[1], self.pick(b"\0", b"\0", b"\xcd"))
        return Case(self.kind, source, data, source.shape, source.dtype.name, "pitched", pitch)

    def wrong_pitch_in_the_descriptor(self):
        source = self.source(*self.pick(*_TEXTURE_FORMATS), volumes=0)
        row = source[0, 0].nbytes
        pitch = round_up(row, 32)
        stride = round_up(pitch + 1, 512)
        data = padded_rows(source.tobytes(), row, stride, self.pick(0, 0, 0xCD))
        return Case(self.kind, source, data, source.shape, source.dtype.name, "pitched", pitch)

    def padded_source_taken_as_tight(self):
        source = self.source(*self.pick(*_FORMATS))
        row = source[0, 0].nbytes
        data = padded_rows(source.tobytes(), row, round_up(row, self.pick(256, 512)))
        return self.place(source, data, memories=["array", "pointer"])

    def wrong_width(self):
        source = self.source(*self.pick(*_FORMATS), volumes=0)
        _, height, width, channels = source.shape
        off = self.pick(1, 2, self.random.integers(3, width // 3)) * self.pick(-1, 1)
        return self.place(source, shape=(1, height, int(width + off), channels))

    def width_and_height_swapped(self):
        source = self.source(*self.pick(*_FORMATS))
        return self.place(source, shape=source.swapaxes(1, 2).shape)

    def width_and_depth_swapped(self):
        source = self.source(self.pick("float32", "uint8", "uint16"), 1, volumes=1)
        return self.place(source, shape=source.swapaxes(0, 2).shape)

    def column_major(self):
        source = self.source(*self.pick(("float32", 1), ("float64", 1), self.pick(*_FORMATS)))
        return self.place(source, source.swapaxes(1, 2).tobytes())

    def planar_read_as_interleaved(self):
        source = self.source(*self.pick(*_COLOUR_FORMATS))
        return self.place(source, np.moveaxis(source, 3, 0).tobytes())

    def interleaved_read_as_planar(self):
        return self.place(self.source(*self.pick(*_COLOUR_FORMATS)), order="--planar")

    def _redeclared(self, source, dtype, channels):
        """Copied in one run, or row by row if the declared rows are the longer."""
        shape = (*source.shape[:3], channels)
        row, declared = source[0, 0].nbytes, shape[2] * channels * np.dtype(dtype).itemsize
        by_rows = row < declared and self.random.random() < 0.4
        data = padded_rows(source.tobytes(), row, declared) if by_rows else source.tobytes()
        return self.place(source, data, shape, dtype)

    def wrong_channel_count(self):
        real, declared = self.pick((3, 4), (3, 4), (1, 4), (1, 2), (2, 4), (4, 3), (3, 1), (4, 1))
        dtype = self.pick("uint8", "float32")
        return self._redeclared(self.source(dtype, real), dtype, declared)

    def doubles_read_as_floats(self):
        channels = self.pick(1, 1, 2)
        return self._redeclared(self.source("float64", channels), "float32", channels)

    def wrong_element_size(self):
        real, declared = self.pick(
            *[("float16", "float32"), ("float32", "float16"), ("uint8", "float32")],
            *[("float32", "float64"), ("uint16", "uint8"), ("uint8", "uint16")],
            ("float32", "uint8"),
        )
        channels = self.pick(1, 1, 4)
        return self._redeclared(self.source(real, channels), declared, channels)

    def wrong_type_of_the_same_size(self):
        real, declared = self.pick(
            (("uint8", 4), ("float32", 1)),
            (("float32", 1), ("uint8", 4)),
            (("float32", 1), ("int32", 1)),
            (("int32", 1), ("float32", 1)),
        )
        return self._redeclared(self.source(*real), *declared)


KINDS = [
    name
    for name in vars(_Maker)
    if not name.startswith("_") and name not in ("pick", "source", "place")
]


def make(kind, random, held_out):
    maker = _Maker(kind.replace("_", " "), random, held_out)
    case = getattr(maker, kind)()
    case.about = maker.about
    return case
