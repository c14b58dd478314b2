"""Data in some kind of memory, with what the program says about it."""

from dataclasses import dataclass

import numpy as np
from texdump.errors import Error

from ..formats import name_of
from ..host_texture import Upload


def round_up(value, step):
    return -(-value // step) * step


def pick(random, choices):
    return choices[random.integers(len(choices))]


def padded_rows(data, row, pitch, filler=0):
    rows = np.frombuffer(data, np.uint8).reshape(-1, row)
    return np.pad(rows, ((0, 0), (0, pitch - row)), constant_values=filler).tobytes()


@dataclass
class Case:
    kind: str
    #: What the program meant, as (n, h, w, c).
    source: np.ndarray
    data: bytes
    shape: tuple
    dtype: str
    memory: str
    pitch: int = 0
    #: The user's own.
    options: str = ""
    about: str = ""

    def __str__(self):
        return (
            f"{self.kind}: {self.about} {self.source.dtype} {self.source.shape} as {self.dtype} "
            f"{self.shape} in {self.memory}, pitch {self.pitch} {self.options}"
        )

    def open(self, options=None):
        shape = self.shape
        if self.memory == "linear":
            shape = (1, 1, len(self.data) // (shape[3] * np.dtype(self.dtype).itemsize), shape[3])
        texture = Upload(self.data, shape, self.dtype, self.memory, self.pitch)
        return texture.select(self.options if options is None else options)

    def is_undone_by(self, options):
        """Whether they give the source bit for bit, less only what never reached the memory."""
        shown, source = self.open(options).texels(), self.source
        if shown.dtype != source.dtype or shown.shape[2:] != source.shape[2:]:
            return False
        images, rows = shown.shape[:2]
        is_all_there = shown.shape == source.shape or not self._has_more(options, images, rows)
        return is_all_there and shown.tobytes() == source[:images, :rows].tobytes()

    def _has_more(self, options, images, rows):
        size = options.split("--size ")[1].split()[0]
        width = size.split(",")[0]
        more = f"{width},{rows},{images + 1}" if len(self.source) > 1 else f"{width},{rows + 1}"
        try:
            self.open(options.replace(size, more, 1)).texels()
        except Error:
            return False
        return True


def place(kind, source, data, shape, dtype, random, memories=None, order=""):
    """Copies bytes into a random kind of memory, as far as they fit; zeros fill the rest."""
    images, height, width, channels = shape
    row = width * channels * np.dtype(dtype).itemsize
    size = images * height * row
    if channels == 3 or dtype == "float64" or order:
        memories = ["pointer"]
    memories = memories or ["array", "pointer", *["pitched", "linear"] * (images == 1)]
    case = Case(kind, source, data[:size].ljust(size, b"\0"), shape, dtype, pick(random, memories))
    if case.memory == "pitched":
        case.pitch = round_up(row, 512)
        case.data = padded_rows(case.data, row, case.pitch, pick(random, [0, 0, 0xCD]))
    if case.memory in ("pointer", "linear"):
        case.data = data.ljust(size, b"\0")
        sides = (width, height, images)[: 3 if images > 1 else 2 if height > 1 else 1]
        case.options = f"--as {name_of(dtype, channels)} --size {','.join(map(str, sides))} {order}"
    return case
