"""Counts the texels that have changed from one hit of a watch to the next.

It keeps a copy of the last hit's texels for that, in a bounded amount of memory.
"""

from __future__ import annotations

import ctypes
import os
import weakref
from typing import NamedTuple, Sequence

from ...errors import Error
from ...native import lib
from ...native.texture import Texture

#: These limits are for one hit. Texels that do not fit in memory go to unlinked files, and those
#: that would need more files are not kept.
_MOST_BYTES_IN_MEMORY = 32 << 20
_MOST_FILES = 64


class Change(NamedTuple):
    """What a dump's line says about the texels since the last hit."""

    text: str = ""
    #: Whether some texels are known to differ.
    differs: bool = False


def _in_memory(
    source: lib.td_source, part: lib.td_part, data: ctypes.Array[ctypes.c_char]
) -> lib.td_memory:
    lib.td_source_read_part(source, part, data)
    return lib.td_memory_over_buffer(data, len(data))


class Snapshot:
    """A copy of one part of a texture, with its faces and layers stacked into one volume.

    The texture's source reads that part from this copy afterwards, and not from the program again.
    """

    def __init__(
        self, source: lib.td_source, part: lib.td_part, data: ctypes.Array[ctypes.c_char] | None
    ) -> None:
        """The copy goes into `data`, which has the part's size, or without that into a file."""
        self._data = data
        format_, box = source.layout.format, part.box
        planes = box.depth * part.faces * part.layers
        layout = lib.td_layout(lib.TD_SHAPE_3D, box.width, box.height, planes, 0, 1, format_)
        #: Two snapshots can be compared only if they agree in this.
        self.layout_bytes = bytes(layout)
        self.part = lib.td_level_part(layout, 0)
        memory = self._in_file(source, part) if data is None else _in_memory(source, part, data)
        weakref.finalize(self, lib.td_memory_destroy, memory)
        self.source = lib.td_source_over_memory(memory, layout)
        weakref.finalize(self, lib.td_source_destroy, self.source)
        self._kept = lib.td_kept(part, self.source.pointer(), source.kept)
        source.kept = self._kept.pointer()

    def let_go(self, source: lib.td_source) -> None:
        """Makes the source do without this copy, which must be its newest."""
        source.kept = self._kept.next

    def _in_file(self, source: lib.td_source, part: lib.td_part) -> lib.td_memory:
        import tempfile

        with tempfile.TemporaryDirectory(prefix="texwatch-") as folder:
            path = os.fsencode(os.path.join(folder, "last.raw"))
            lib.td_file_write(path, source, [part], 1, lib.td_picture_options(), [lib.td_stats()])
            return lib.td_memory_over_file(path)

    def changes_since(self, earlier: Snapshot) -> int:
        both = self.source.pointer(), self.part, earlier.source.pointer(), self.part
        return lib.td_compare(lib.td_comparison(*both)).mismatches


class Baseline:
    """The snapshots of a watch's last hit, with which those of the current hit are compared."""

    def __init__(self) -> None:
        #: The key is the texture's name and the level, since one name may alternate between
        #: handles.
        self._last: dict[tuple[str, int], Snapshot] = {}
        self._current: dict[tuple[str, int], Snapshot] = {}
        #: This keeps all of the current hit's snapshots alive, since its sources read from them.
        self._in_use: list[Snapshot] = []
        self._bytes = self._files = 0

    def end_hit(self) -> None:
        """Makes this hit the one to compare with, unless it has read nothing."""
        if self._current:
            self._last, self._current = self._current, {}
        self._in_use, self._bytes, self._files = [], 0, 0

    def keep(self, texture: Texture, parts: Sequence[lib.td_part]) -> Change:
        """Reads these parts for the dump that follows, and compares them with the last hit's."""
        keys = [(texture.reference.name, part.level) for part in parts]
        try:
            source = texture.values()
            now = [self._snapshot(source, part) for part in parts]
            self._current.update(zip(keys, now))
            before = [self._last[key] for key in keys if key in self._last]
            if not before:
                return Change("first dump")
            if [each.layout_bytes for each in before] != [each.layout_bytes for each in now]:
                return Change("size or format changed", True)
            changed = sum(new.changes_since(old) for new, old in zip(now, before))
        except (Error, OSError) as error:  # The dump itself may still work.
            return Change(f"changes not counted: {error}")
        total = sum(map(lib.td_part_texels, parts))
        return Change(f"{changed} of {total} texels changed", changed > 0)

    def _snapshot(self, source: lib.td_source, part: lib.td_part) -> Snapshot:
        size = lib.td_part_bytes(source.layout.format, part)
        in_memory = self._bytes + size <= _MOST_BYTES_IN_MEMORY
        if in_memory:
            self._bytes += size
        elif self._files < _MOST_FILES:
            self._files += 1
        else:
            raise Error("too many large textures in one watch")
        self._in_use.append(
            Snapshot(source, part, ctypes.create_string_buffer(size) if in_memory else None)
        )
        return self._in_use[-1]
