"""A texture over a NumPy array, with no program behind it."""

import numpy as np
from texdump.language import request
from texdump.language.commands import COMMANDS
from texdump.language.line import parse
from texdump.language.reader import Reader
from texdump.native import lib
from texdump.native.texture import Reference, Texture
from texdump.text import findings

from .sources import memory_of, source_of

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

    def messages(self, notes=False):
        """The findings' messages by id."""
        parts = self.parts()
        levels = [lib.td_stats_compute(self.values(), part) for part in parts]
        found = findings.records(self, self.findings(notes, parts, levels), levels)
        return {each["id"]: each["message"] for each in found}
