"""Has the plugin shape the buffers of made-up launches, with no debugger."""

import struct
from dataclasses import dataclass, field, replace

import numpy as np
from texdump.native import lib
from texdump.text import shapes as words

MIB = 1 << 20
POOL = 512 * MIB
BASE = 0x7F12_0000_0000


def format_of(name):
    return lib.td_format_parse(name.encode()) if name else lib.td_format()


def round_up(value, step):
    return -(-value // step) * step


def blocks(*pairs):
    """A grid and a block, from each axis' length, threads, and perhaps texels a thread."""
    pairs = [(*pair, 1)[:3] for pair in pairs] + [(1, 1, 1)] * (3 - len(pairs))
    return [-(-n // (threads * run)) for n, threads, run in pairs], [each[1] for each in pairs]


@dataclass(eq=False)
class Buffer:
    """`image` is what the memory holds after the launch, as an .npy should have it."""

    image: np.ndarray
    #: The pointer's type, if the symbol gives one.
    element: str = ""
    is_written: bool = True
    pitch: int = 0
    is_planar: bool = False
    #: The bytes to the allocation's end, if there are more than the image has.
    room: int = 0
    address: int = 0
    #: Fields of td_recorded_memory.
    recorded: dict = field(default_factory=dict)
    #: The word that has to come out, or None if any answer will do.
    source: str = "arguments"
    #: What an observation tells of it.
    touch: object = None
    #: What the memory held before the launch, if that is neither `image` nor stale bytes.
    before: object = None

    def stored(self):
        image = np.moveaxis(self.image, -1, 0) if self.is_planar else self.image
        if not self.pitch:
            return np.ascontiguousarray(image).view("u1").ravel()
        has_channels = not self.is_planar and image.shape[-1] <= 4
        rows = np.ascontiguousarray(image).reshape(-1, np.prod(image.shape[-1 - has_channels :]))
        rows = rows.view("u1")
        return np.pad(rows, ((0, 0), (0, self.pitch - rows.shape[1]))).ravel()


def rows_of(row_bytes, pitch, rows, slices=1, format_=""):
    return lib.td_known_rows(row_bytes, pitch, rows, slices, pitch * rows, format_of(format_))


def pack(layout, *values):
    """One argument. A Buffer among the values stands for its address."""
    return lambda: struct.pack(layout, *(getattr(each, "address", each) for each in values))


@dataclass
class Launch:
    grid_and_block: tuple
    #: Each is a Buffer, an int, a float, or the result of `pack`.
    arguments: list
    #: The buffers that are not arguments by themselves.
    inside: list = field(default_factory=list)
    #: Each is a format, a width and a height.
    textures: list = field(default_factory=list)
    named: tuple = ()
    kernel: int = 1

    def __post_init__(self):
        self.buffers = [each for each in self.arguments if isinstance(each, Buffer)] + self.inside
        for number, each in enumerate(self.buffers):
            each.address = each.address or BASE + number * 2 * POOL
            each.room = each.room or len(each.stored())

    def facts(self):
        layouts = {Buffer: "P", int: "i", float: "f"}
        self._bytes = [
            (each if callable(each) else pack(layouts[type(each)], each))()
            for each in self.arguments
        ]
        arguments = lib.td_argument_bytes.array(len(self._bytes))
        for native, data in zip(arguments, self._bytes):
            native.bytes, native.size = data, len(data)
        grid, block = map(tuple, self.grid_and_block)
        named = sum(1 << format_of(name).type for name in self.named)
        launch = lib.td_launch_facts(self.kernel, grid, block, arguments, len(arguments), named)
        launch.texture_count = len(self.textures)
        for i, (name, width, height) in enumerate(self.textures):
            launch.textures[i] = lib.td_layout(1, width, height, 1, 0, 1, format_of(name))
        buffers = lib.td_buffer_facts.array(len(self.buffers))
        for native, each in zip(buffers, self.buffers):
            native.address, native.room = each.address, each.room
            native.element = format_of(each.element)
            native.recorded = lib.td_recorded_memory(**each.recorded)
            native.touch = each.touch or lib.td_touch()
        return launch, buffers


@dataclass
class Result:
    source: str
    array: np.ndarray
    window: int
    shortfall: int


def _read(typed, data):
    """Reads bytes as a dump would, through the plugin's own layout and strides."""
    flat = lib.td_layout(lib.TD_SHAPE_1D, 0, 1, 1, 0, 1, format_of("uint8"))
    description = lib.td_description(
        object=lib.TD_OBJECT_POINTER, resource=lib.TD_RESOURCE_LINEAR, capacity=len(data)
    )
    description.stored = description.layout = flat
    texture = lib.td_texture_init(None, description)
    texture.typed, texture.known_bytes = typed, len(data)
    lib.td_texture_select(texture, lib.td_selection())
    layout, steps = texture.layout, texture.strides
    axes = [(layout.depth, steps.image), (layout.height, steps.y), (layout.width, steps.x)]
    axes = axes[2 - layout.shape :] + [(layout.format.channels, steps.channel)] * (
        layout.format.channels > 1
    )
    shape, strides = zip(*axes)
    return np.ndarray(shape, lib.td_type_info(layout.format.type).name.decode(), data, 0, strides)


def _memory(buffer, length, stale):
    memory, stored = np.full(length, stale, "u1"), buffer.stored()[:length]
    texels = replace(buffer, image=np.empty_like(buffer.image, order="C"))
    texels.image.view("u1")[...] = 1
    np.copyto(memory[: len(stored)], stored, where=texels.stored()[:length] > 0)
    return memory


def decide(launch, memory=None, sees_changes=True, stale=0):
    """Returns each buffer's Result. Memory that the kernel has not written is full of `stale`."""
    memory = memory or lib.td_shape_memory()
    facts, buffers = launch.facts()
    windows = lib.td_window_of_buffer.array(len(buffers))
    lib.td_shapes_windows(memory, facts, buffers, len(buffers), windows)
    held = []
    for native, each, window in zip(buffers, launch.buffers, windows):
        after = _memory(each, window.bytes, stale)
        before = np.full_like(after, stale) if each.is_written else after
        if each.before is not None:
            before = _memory(replace(each, image=each.before), window.bytes, stale)
        held.append((before, after))
        if sees_changes or window.needs_contents:
            native.now, native.length = after.ctypes.data, len(after)
        if sees_changes:
            native.before = held[-1][0].ctypes.data
    answers = lib.td_shaped_buffer.array(len(buffers))
    lib.td_shapes_decide(memory, facts, buffers, len(buffers), answers)
    results = []
    for answer, each, (_, after) in zip(answers, launch.buffers, held):
        # With no copy from before the kernel, a dump reads the memory itself, and not the window.
        data = after if sees_changes else _memory(each, min(answer.size, each.room), stale)
        array = _read(answer.typed, data[: answer.size])
        results.append(Result(words.source(answer), array, len(after), answer.shortfall))
    return results
