"""What findings, comparisons and grids take for a texture, over a NumPy array."""

import numpy as np
from texdump import findings, native, stats
from texdump.native import lib
from texdump.request import Reference, Reinterpretation

from .sources import memory_of, source_of, whole


class HostTexture:
    """An array, or pitched memory if `pitch` is given. `data` and `axes` are source_of's."""

    sampled = reinterpreted = False
    reinterpretation = Reinterpretation()
    reference = Reference("handle", 1, "tex")

    def __init__(self, data, axes=None, pitch=None, memory=None, **sampler):
        self._source = source_of(data, axes)
        self.layout = self._source.contents.layout
        self.pitch = pitch or lib.td_row_bytes(self.layout.format, self.layout.width)
        self._memory = memory_of(memory if pitch else data[0] if isinstance(data, list) else data)
        self.description = lib.td_description(layout=self.layout, stored=self.layout, has_sampler=1)
        defaults = {"address": (lib.TD_ADDRESS_CLAMP,) * 3, "mip_max": self.layout.levels - 1}
        self.description.sampler = lib.td_sampler(**{**defaults, **sampler})
        if pitch:
            self.description.resource = lib.TD_RESOURCE_PITCH2D
            self.description.capacity = len(memory)
            arguments = self._memory, self.layout, pitch, False
            self._source = native.create(lib.td_source_over_memory, "td_source", *arguments)

    @classmethod
    def pitched(cls, image, pitch, stride=None, padding=0):
        """Memory whose rows lie `stride` apart, described as lying `pitch` apart."""
        rows = np.ascontiguousarray(image).view(np.uint8).reshape(len(image), -1)
        padded = np.full((len(rows), stride or pitch), padding, np.uint8)
        padded[:, : rows.shape[1]] = rows
        memory = padded.tobytes().ljust(len(rows) * pitch, bytes([padding]))
        return cls(image, pitch=pitch, memory=memory)

    def values(self):
        return self._source

    stored = values

    def memory(self):
        return self._memory

    def findings(self, part=None, notes=False):
        """The messages by id."""
        part = part or whole(self._source)
        found = findings.check(self, part, stats.compute(self._source, part), notes)
        return {finding.id: finding.message for finding in found}
