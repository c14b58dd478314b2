"""Small images of a real driver's memory, on which the records are read with no GPU.

An image has the pages that reading SCENE touched. To make one, on a machine with that driver:

    PYTHONPATH=tests python3 -m support.images tests/library/images/NAME.json.gz
"""

import base64
import ctypes
import gzip
import json
import sys
import tempfile
from pathlib import Path

from .debugger import Debugger
from .scene import Sampler, Texture, View

PAGE = 4096
SCENE = [
    Texture("float32x2", (37, 21)),
    Texture("uint8", (70, 140), sampler=Sampler("border", border=(0.25, 0.5, 0.75, 1))),
    Texture("uint16", (77,)),
    Texture("uint8", (33, 9, 19), levels=3),
    Texture("uint8x2", (45, 30), layers=3, levels=4),
    Texture("uint8x4", (9, 9), cube=True, layers=2),
    Texture("bc7_unorm", (20, 12)),
    Texture("int16", (17, 9), surface=True, texture=False),
    Texture("uint8", (16, 12), layers=4, levels=3, view=View(levels=(1, 2), layers=(1, 2))),
    Texture("float32", (29, 6), resource="pitch2d", offset=512),
    Texture("uint8x4", (5, 1), resource="pitch2d"),
    Texture("int16x4", (101,), resource="linear"),
    Texture("float32", (31, 3), resource="pitch2d", memory="managed"),
    Texture("uint8", (777,), resource="linear", memory="host", offset=512),
    Texture("uint8", (8, 4), freed=True),
    Texture("uint8", (8, 4), freed=True, levels=2),
    Texture("uint8", (64,), resource="linear", freed=True),
    Texture("uint8", (8, 4), destroyed=True),
]


class Memory:
    """Sparse, and zero wherever the image has nothing."""

    def __init__(self, pieces):
        self.pages = {}
        for address, text in pieces:
            self.write(address, base64.b64decode(text))

    def _spans(self, address, size):
        for start in range(address & -PAGE, address + size, PAGE):
            page = self.pages.setdefault(start, bytearray(PAGE))
            yield page, slice(max(address - start, 0), min(address + size - start, PAGE))

    def read(self, address, size):
        return b"".join(page[span] for page, span in self._spans(address, size))

    def write(self, address, data):
        for page, span in self._spans(address, len(data)):
            page[span], data = data[: span.stop - span.start], data[span.stop - span.start :]

    def accessor(self, _context, address, into, size):
        ctypes.memmove(into, self.read(address, size), size)


def load(path):
    image = json.loads(gzip.decompress(path.read_bytes()))
    return {**image, "host": Memory(image["host"]), "device": Memory(image["device"])}


def capture(path):
    commands = [
        f"texdump {name}[{i}] out.raw" for i in range(len(SCENE)) for name in ("arrays", "pointers")
    ]
    commands += [
        f"texdump {'textures' if texture.texture else 'surfaces'}[{i}] out.raw --level {level}"
        for i, texture in enumerate(SCENE)
        for level in range(texture.levels)
    ]
    with tempfile.TemporaryDirectory() as directory:
        debugger = Debugger("cuda-gdb", Path(directory)).scene(SCENE)
        debugger.run(f"source {Path(__file__).with_name('capture_image.py')}")
        debugger.python(f"capture({commands!r}, {len(SCENE)})")
        debugger.close()
        path.write_bytes(gzip.compress((Path(directory) / "image.json").read_bytes(), mtime=0))


if __name__ == "__main__":
    capture(Path(sys.argv[1]))
