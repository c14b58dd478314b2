"""Seeded uploads whose source pitch is larger than a row, rightly or wrongly.

As a program, this makes a range of them on the stand-in, with the handles 1, 2 and so on. Each
source lies in a large staging buffer, so that only the texels can tell a mistake.
"""

import ctypes
import struct
import sys
from typing import NamedTuple

import numpy as np

from ..photos import PHOTOS, photo
from . import healthy, sources
from .cases import pick

_SEEDS = {"tuning": 10, "held-out": 11}
_FORMATS = {"uint8": 1, "uint16": 2, "int32": 10, "float16": 16, "float32": 32}
_HOST, _ARRAY = 1, 3
_STAGING_BYTES = 32 << 20
#: A process makes this many uploads.
_BATCH = 200


class Upload(NamedTuple):
    kind: str
    #: What lies in the staging buffer, from the copy's first byte.
    data: bytes
    shape: tuple
    dtype: str
    pitch: int

    @property
    def row(self):
        return self.shape[1] * self.shape[2] * np.dtype(self.dtype).itemsize


def mistake(random, held_out):
    """A packed picture, with the pitch of a wider one that may still lie behind it."""
    shape = (sources.side(random), sources.side(random), pick(random, [1, 1, 2, 4, 4]))
    dtype = pick(random, ["uint8", "uint8", "float32", "float32", "uint16", "float16"])
    name, values = sources.source(random, (1, *shape), dtype, held_out)
    width = shape[1]
    kind, wider = pick(
        random,
        [
            ("a little wider", width + random.integers(1, 5)),
            ("rounded up", (width // 32 + 1) * 32),
            *[("wider", int(width * random.uniform(1.05, 2)))] * 3,
            ("much wider", int(width * random.uniform(2, 3))),
        ],
    )
    earlier = sources.source(random, (1, shape[0], wider, shape[2]), dtype, held_out)[1]
    rest = earlier.tobytes()[values.nbytes :] * int(random.integers(2))
    kind = f"{'photograph' if '.' in name else 'field'}, {kind}"
    return Upload(kind, values.tobytes() + rest, shape, dtype, wider * values[0, 0, 0].nbytes)


def correct(random, held_out, number):
    """A part of a wider picture, one with padded rows, or every second row of one."""
    kinds = list(healthy.HELD_OUT if held_out else healthy.TUNING)
    kind = kinds[number % len(kinds)]
    while True:
        image = healthy.make(kind, random, held_out).source[0]
        if min(image.shape[:2]) >= 32 and image.shape[2] != 3 and image.dtype.name in _FORMATS:
            break
    height, width, channels = image.shape
    how = pick(random, ["part", "part", "nearly all", "padded", "field"])
    if how == "padded":
        image = np.pad(image, ((0, 0), (0, 32 - width % 32), (0, 0)))
    elif how == "field":
        height //= 2
        image = image[: 2 * height].reshape(height, 2 * width, channels)
    else:
        less = random.integers(1, width * 2 // 3 if how == "part" else 5)
        width -= less
    start = random.integers(less + 1) * image[0, 0].nbytes if how in ("part", "nearly all") else 0
    shape = (height, width, channels)
    return Upload(kind, image.tobytes()[start:], shape, image.dtype.name, image[0].nbytes)


def after_600(number):
    """Each photograph at 451x300, with the pitch of one that is 600 wide."""
    name, mode = PHOTOS[number % len(PHOTOS)], ("L", "RGBA")[number // len(PHOTOS) % 2]
    pixels = photo(name, mode, (451, 300)).reshape(300, 451, -1)
    return Upload(name, pixels.tobytes(), pixels.shape, "uint8", 600 * pixels.shape[2])


def case(group, name, number):
    """`group` is "mistakes", "correct" or "600", and `name` is that of a set."""
    random = np.random.default_rng([_SEEDS[name], group == "correct", number])
    if group == "600":
        return after_600(number)
    if group == "correct":
        return correct(random, name == "held-out", number)
    return mistake(random, name == "held-out")


_SHEARS = """
import json
def shears(count):
    for handle in range(1, count + 1):
        found = json.loads(gdb.execute(f"texinfo {handle} --json", to_string=True))["findings"]
        yield " ".join(each["message"] for each in found if "but its source's" in each["message"])
"""


def outcomes(debugger, group, name, count):
    """Yields each upload's kind, and whether its pitch was "blamed", "misread" or "passed"."""
    debugger.load(sys.executable, env={"PYTHONPATH": ":".join(sys.path)}).python(_SHEARS)
    debugger.run("set texdump record on\nset breakpoint pending on\nbreak cuCtxSynchronize")
    for first in range(0, count, _BATCH):
        last = min(first + _BATCH, count)
        words = f"-m support.corpus.uploads {group} {name} {first} {last}"
        made = [line for line in debugger.run(f"run {words}", 600).splitlines() if "|" in line]
        for line, said in zip(made, debugger.eval(f"list(shears({last - first}))")):
            kind, row = line.split("|")
            yield kind, "blamed" if f"up {row} bytes" in said else "misread" if said else "passed"
        assert len(made) == last - first and "OK" in debugger.run("continue")


def _make(upload, staging):
    from ..scripted import call

    array, texture = ctypes.c_void_p(), ctypes.c_uint64()
    height, width, channels = upload.shape
    ctypes.memset(staging, 0, upload.pitch * height)
    ctypes.memmove(staging, upload.data, len(upload.data))
    shape = struct.pack("QQII", width, height, _FORMATS[upload.dtype], channels)
    call("cuArrayCreate_v2", ctypes.byref(array), shape)
    source = (0, 0, _HOST, ctypes.addressof(staging), 0, 0, upload.pitch)
    copy = struct.pack("16Q", *source, 0, 0, _ARRAY, 0, 0, array.value, 0, upload.row, height)
    call("cuMemcpy2D_v2", copy)
    resource = struct.pack("QQ", 0, array.value).ljust(256, b"\0")
    call("cuTexObjectCreate", ctypes.byref(texture), resource, bytes(256), None)


def main(group, name, first, last):
    from ..scripted import call

    staging = ctypes.create_string_buffer(_STAGING_BYTES)
    for number in range(int(first), int(last)):
        upload = case(group, name, number)
        _make(upload, staging)
        print(f"{upload.kind}|{upload.row}", flush=True)
    call("cuCtxSynchronize")
    print("OK")


if __name__ == "__main__":
    main(*sys.argv[1:])
