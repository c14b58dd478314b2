"""A texture over a NumPy array, with no program behind it."""

import numpy as np
from texdump.language import request
from texdump.language.commands import COMMANDS
from texdump.language.line import parse
from texdump.language.reader import Reader
from texdump.native import lib
from texdump.native.texture import Reference, Texture
from texdump.text import findings

from .formats import name_of
from .sources import format_of, memory_of, source_of

#: For options whose numbers are all literals.
READ = Reader(float)


def selection(options):
    return request.of(parse(COMMANDS["texinfo"], options), READ).selection


class HostTexture(Texture):
    """An array, or pitched memory if `pitch` is given. `data` and `axes` are source_of's."""

    def __init__(self, data, axes=None, pitch=None, memory=None, **sampler):
        source = source_of(data, axes)
        layout = source.layout
        description = lib.td_description(layout=layout, stored=layout, has_sampler=1)
        defaults = {"address": (lib.TD_ADDRESS_CLAMP,) * 3, "mip_max": layout.levels - 1}
        description.sampler = lib.td_sampler(**{**defaults, **sampler})
        opened = {}
        if pitch:
            description.resource = lib.TD_RESOURCE_PITCH2D
            description.pitch, description.capacity = pitch, len(memory)
            opened["allocation"] = memory_of(memory).pointer()
            strides = lib.td_strides_of(layout, b"", pitch, 0)
            source = lib.td_source_strided(opened["allocation"], layout, strides)
        elif layout.levels > 1:
            description.resource = lib.TD_RESOURCE_MIPMAPPED_ARRAY
        native = lib.td_texture_init(None, description).copy(original=source.pointer(), **opened)
        super().__init__(Reference("handle", 1, "tex"), native)

    @classmethod
    def pitched(cls, image, pitch, stride=None, padding=0):
        """Memory whose rows lie `stride` apart, described as lying `pitch` apart."""
        rows = np.ascontiguousarray(image).view(np.uint8).reshape(len(image), -1)
        padded = np.full((len(rows), stride or pitch), padding, np.uint8)
        padded[:, : rows.shape[1]] = rows
        memory = padded.tobytes().ljust(len(rows) * pitch, bytes([padding]))
        return cls(image, pitch=pitch, memory=memory)

    def select(self, options):
        lib.td_texture_select(self.native, selection(options))
        return self

    def records(self, notes=False):
        parts = self.parts()
        levels = [lib.td_stats_compute(self.values(), part) for part in parts]
        return findings.records(self, self.findings(notes, parts, levels), levels)

    def messages(self, notes=False):
        """The findings' messages by id."""
        return {each["id"]: each["message"] for each in self.records(notes)}

    def texels(self):
        """What a data file would hold, as (n, h, w, c)."""
        source, (part,) = lib.td_texture_stored(self.native), self.parts()
        number_type = lib.td_type_info(source.layout.format.type).name.decode()
        shape = (-1, part.box.height, part.box.width, source.layout.format.channels)
        raw = np.empty(lib.td_part_bytes(source.layout.format, part), np.uint8)
        lib.td_source_read_part(source, part, raw.ctypes.data)
        return raw.view(number_type).reshape(shape)


class Upload(HostTexture):
    """Any bytes, declared as texels of `dtype` in `shape`, which is (n, h, w, c).

    `memory` is "array", "layers", "pitched", "linear" or "pointer". Unlike a HostTexture, it
    lets go of its bytes, so there can be thousands.
    """

    def __init__(self, data, shape, dtype, memory="array", pitch=0):
        self._data = np.frombuffer(data, np.uint8)
        images, height, width, channels = shape
        format_ = format_of(name_of(np.dtype(dtype).name, channels))
        is_volume = images > 1 and memory != "layers"
        form = lib.TD_SHAPE_3D if is_volume else lib.TD_SHAPE_2D if height > 1 else lib.TD_SHAPE_1D
        depth, layers = (1, images) if memory == "layers" else (images, 0)
        layout = lib.td_layout(form, width, height, depth, layers, 1, format_)
        description = lib.td_description(layout=layout, stored=layout)
        bytes_ = lib.td_memory_over_buffer(self._data.ctypes.data, len(data))
        strides = lib.td_strides_of(layout, b"", pitch, 0)
        opened = {"original": lib.td_source_strided(bytes_, layout, strides).pointer()}
        if memory == "pointer":
            description = lib.td_description(object=lib.TD_OBJECT_POINTER)
            description.layout.levels = 1
        if memory not in ("array", "layers"):
            description.resource = lib.TD_RESOURCE_PITCH2D if pitch else lib.TD_RESOURCE_LINEAR
            description.pitch, description.capacity = pitch, len(data)
        opened["allocation"] = bytes_.pointer()
        native = lib.td_texture_init(None, description).copy(**opened)
        Texture.__init__(self, Reference("handle", 1, "tex"), native)

    def __del__(self):
        lib.td_texture_release(self.native)
