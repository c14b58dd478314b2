"""Every plain format by every shape, with random contents, and a way to dump them all."""

from __future__ import annotations

import json
import re

import numpy as np

from .formats import COMPRESSED_FORMATS, FORMATS, PLAIN_FORMATS, VIDEO_FORMATS, name_of
from .scene import Texture, write_scene

#: One format for each size of texel.
_BY_BYTES = ("uint8", "float16", "uint8x4", "int32x2", "float32x4")

_SHAPES = [
    {"size": (37, 11)},
    {"size": (1, 1)},
    {"size": (77,)},
    {"size": (13, 7, 5)},
    {"size": (19,), "layers": 3},
    {"size": (9, 13), "layers": 5},
    {"size": (7, 7), "cube": True},
    {"size": (5, 5), "cube": True, "layers": 2},
    {"size": (21,), "levels": 3},
    {"size": (23, 10), "levels": 5},
    {"size": (9, 6, 11), "levels": 3},
    {"size": (11, 6), "layers": 2, "levels": 2},
    {"size": (9, 9), "cube": True, "levels": 2},
    {"size": (6, 6), "cube": True, "layers": 2, "levels": 2},
    {"size": (101,), "resource": "linear"},
    {"size": (29, 6), "resource": "pitch2d"},
    {"size": (17, 9), "surface": True, "texture": False},
]

#: Extremes, and sizes that span many of the hardware's tiles along each axis.
_SHAPES_BY_BYTES = [
    {"size": (1,)},
    {"size": (1, 1, 1)},
    {"size": (1, 1), "layers": 1},
    {"size": (1, 1), "cube": True},
    {"size": (1,), "resource": "linear"},
    {"size": (1, 1), "resource": "pitch2d"},
    {"size": (1, 300)},
    {"size": (300, 1)},
    {"size": (2049,)},
    {"size": (64, 64)},
    {"size": (131, 277)},
    {"size": (70, 19, 37)},
    {"size": (3, 140, 3)},
    {"size": (35, 141), "layers": 3},
    {"size": (67, 67), "cube": True},
    {"size": (150, 290), "levels": 9},
    {"size": (33, 18, 70), "levels": 7},
    {"size": (130,), "layers": 2, "levels": 8},
    {"size": (45, 150), "layers": 3, "levels": 8},
    {"size": (33, 33), "cube": True, "layers": 2, "levels": 6},
    {"size": (45, 7), "resource": "pitch2d", "pitch": 2080, "offset": 512},
    {"size": (99,), "resource": "linear", "offset": 1024},
    {"size": (45, 7), "resource": "pitch2d", "memory": "pool", "offset": 512},
    {"size": (99,), "resource": "linear", "memory": "pool"},
    {"size": (45, 7), "resource": "pitch2d", "memory": "mapped"},
    {"size": (99,), "resource": "linear", "memory": "mapped", "offset": 1024},
    {"size": (41,), "surface": True, "texture": False},
    {"size": (9, 10, 11), "surface": True, "texture": False},
    {"size": (9, 10), "layers": 3, "surface": True, "texture": False},
    {"size": (9, 9), "cube": True, "surface": True, "texture": False},
]

#: These start in one mapped piece of 2 MiB, and end in the next.
_ACROSS_PIECES = [
    {"size": (45, 7), "resource": "pitch2d", "memory": "mapped", "offset": (2 << 20) - 1024},
    {"size": (999,), "resource": "linear", "memory": "mapped", "offset": (2 << 20) - 512},
]

_COMPRESSED_SHAPES = [
    {"size": (4, 4)},
    {"size": (76, 148)},
    {"size": (20, 12), "layers": 3},
    {"size": (12, 12), "cube": True},
    {"size": (64, 32), "levels": 4},
]

_DUMP_EACH = """
failures = {}
for index, command in json.load(open("commands.json")):
    try:
        gdb.execute(command, to_string=True)
    except gdb.error as error:
        failures.setdefault(index, f"`{command}` failed: {error}")
"""


def _crossed(formats, shapes):
    """Every other float texture takes any bit pattern, NaNs with payloads included."""
    return [
        Texture(name, **shape, random_bits=(row + column) % 2 == 1)
        for row, name in enumerate(formats)
        for column, shape in enumerate(shapes)
        if not (FORMATS[name].normalized and "resource" in shape)  # the driver wants an array
    ]


def zoo() -> list[Texture]:
    planes = [
        Texture(name_of(type_name, channels), (38, 22), video=video)
        for video, (_, type_name, *_) in VIDEO_FORMATS.items()
        for channels in (1, 2)
    ]
    plain = _crossed(PLAIN_FORMATS, _SHAPES) + _crossed(_BY_BYTES, _SHAPES_BY_BYTES)
    return plain + _crossed(["float32"], _ACROSS_PIECES) + planes


def compressed_zoo() -> list[Texture]:
    return _crossed(COMPRESSED_FORMATS, _COMPRESSED_SHAPES)


def ragged_zoo() -> list[Texture]:
    """Several of these take over 2 MiB and end inside a page, which cuda-gdb cannot read."""
    return [
        Texture("float32x4", (131056, 2), resource="pitch2d", pitch=2097120),
        Texture("float32", (1000, 1000), resource="pitch2d", pitch=4000),
        *(Texture(name, (16384, 1), levels=15) for name in _BY_BYTES),
        *(Texture(name, (32768, 3), levels=16) for name in _BY_BYTES),
    ]


def shared_zoo() -> list[Texture]:
    """In memory that the host reaches too."""
    flat = ({"size": (31, 9), "resource": "pitch2d"}, {"size": (777,), "resource": "linear"})
    return [
        Texture("float32", **shape, memory=memory, offset=offset)
        for shape in flat
        for memory in ("managed", "host")
        for offset in (0, 512)
    ]


def admit(textures, run_program, directory):
    """The textures that the driver creates, and a complaint about each of the others.

    One refusal would otherwise hide the results of all the rest.
    """
    result = run_program("scene", write_scene(directory / "admission", textures))
    refusals = {
        int(index): f"{textures[int(index)].name}: {reason}"
        for reason, index in re.findall(r"(.*)\nscene: cannot create entry (\d+)", result.stderr)
    }
    assert refusals or result.returncode == 0, result.stderr
    return [t for index, t in enumerate(textures) if index not in refusals], [*refusals.values()]


def _data_file(index, texture, level):
    return f"{index}_{level}.{'raw' if FORMATS[texture.format].block > 1 else 'npy'}"


def _data_fault(path, expected):
    if path.suffix == ".raw":
        found = np.fromfile(path, np.uint8)
        expected = expected.ravel()
    else:
        found = np.load(path)
    if (found.dtype, found.shape) != (expected.dtype, expected.shape):
        return f"{found.dtype}{found.shape} instead of {expected.dtype}{expected.shape}"
    bits = f"u{found.itemsize}"
    wrong = np.argwhere(found.view(bits) != expected.view(bits))
    return len(wrong) and f"{len(wrong)} of {found.size} values differ, first {wrong[0].tolist()}"


def dump_all(debugger, textures, pictures=False):
    """Dumps every level, and with `pictures` also INDEX.png. Returns each fault as a line."""
    commands = []
    for index, texture in enumerate(textures):
        dump = f"texdump {'textures' if texture.texture else 'surfaces'}[{index}]"
        for level in range(texture.levels):
            commands.append((index, f"{dump} {_data_file(index, texture, level)} --level {level}"))
        if pictures:
            commands.append((index, f"{dump} {index}.png"))
    (debugger.directory / "commands.json").write_text(json.dumps(commands))
    debugger.run(f"python import json; exec({_DUMP_EACH!r})", timeout=300)
    failures = debugger.eval("failures")

    faults = [f"{textures[int(index)].name}: {error}" for index, error in failures.items()]
    for index, texture in enumerate(textures):
        for level in range(0 if str(index) in failures else texture.levels):
            path = debugger.directory / _data_file(index, texture, level)
            fault = _data_fault(path, texture.expected(level))
            faults += [f"{texture.name}, level {level}: {fault}"] if fault else []
    return faults


def assert_no_faults(faults):
    assert not faults, f"{len(faults)} faults:\n" + "\n".join(faults)
