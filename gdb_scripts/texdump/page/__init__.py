"""Writes the .html page: one offline file with a viewer and the exact texels of many dumps.

Read `Page`, below, first. `entries` makes the JSON that describes each dump, and `markup` wraps it
in HTML. The viewer is the .js files, which are copied into every page, and starts in viewer.js.
Dumps come last in the file, so that more can be appended. `trace` writes a trace's page, which
shares most of the viewer.
"""

from __future__ import annotations

import os
from typing import Any, NamedTuple, Sequence

from ..errors import Error
from ..native import lib, texels
from ..native.texture import Texture
from . import entries, markup

#: The most bytes of texels in one page. A browser holds several times as much once it has decoded
#: them.
LIMIT = 256 << 20


class Contents(NamedTuple):
    """Texels that a page holds. Several of its textures may share them, to store them once."""

    parts: Sequence[lib.td_part]
    levels: Sequence[lib.td_stats]
    mapping: lib.td_mapping
    record: dict[str, Any]


class Page:
    """Collects dumps, each by `read` and then `add`.

    The viewer shows dumps that have the same name as the hits of one texture.
    """

    def __init__(self) -> None:
        self._chunks = [markup.head("page")]
        self._texel_bytes = 0
        #: The identity of the file as `write` last left it, and how many chunks that holds.
        self._written: tuple[object, int] = (None, 0)

    def read(
        self, texture: Texture, parts: Sequence[lib.td_part], options: lib.td_picture_options
    ) -> Contents:
        """Stores the texels in the page, and returns what `add` needs to refer to them."""
        source = texture.shown()
        size = self.check_room(source, parts)
        with texture.painted(parts, options) as (picture, levels):
            mapping = picture.mapping.copy()
        record: dict[str, Any] = {"look": entries.look_entry(mapping, options), "parts": []}
        chunks: list[bytes] = []
        for part in parts:
            entry = entries.part_entry(part, mapping.fold)
            for kind, data in _read(source, part).items():
                entry[kind] = f"bytes{len(self._chunks) + len(chunks)}"
                chunks += markup.bytes_element(entry[kind], data)
            record["parts"].append(entry)
        self._chunks += chunks
        self._texel_bytes += size
        return Contents(parts, levels, mapping, record)

    def add(self, texture: Texture, contents: Contents, labels: dict[str, Any]) -> None:
        """Adds a dump that shows `contents`.

        `labels` has its name, title and variables, and whether a kernel has changed it.
        """
        record = entries.texture_entry(texture, contents.parts, contents.levels)
        record.update(contents.record, **labels)
        self._chunks.append(markup.record_element("dump", record))

    def write(self, path: str) -> None:
        """Writes the page. Writing it to the same file again costs only what was added."""
        identity, count = self._written
        if count and identity == _file_identity(path):
            markup.append(path, self._chunks[count:])
        else:
            content = b"".join(self._chunks)
            lib.td_file_write_bytes(os.fsencode(path), content, len(content))
        self._written = (_file_identity(path), len(self._chunks))

    def check_room(self, source: lib.td_source, parts: Sequence[lib.td_part]) -> int:
        """Returns the size of the parts in bytes, or raises Error if the page has no room."""
        size = sum(lib.td_part_bytes(source.layout.format, part) for part in parts)
        total = self._texel_bytes + size
        if total > LIMIT:
            needs = "this dump would bring it to" if self._texel_bytes else "this dump has"
            raise Error(
                f"a page holds at most {LIMIT >> 20} MiB of texels, and {needs} "
                f"{-(-total >> 20)} MiB; ask for less with --region, --level or --slice"
            )
        return size


def _read(source: lib.td_source, part: lib.td_part) -> dict[str, bytes | bytearray]:
    values, holes = texels.read(source, part).data, texels.holes(source, part)
    return {"texels": values, "holes": holes} if holes else {"texels": values}


def _file_identity(path: str) -> object:
    """Returns a value that changes when the file is replaced or modified, or None without one."""
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_dev, found.st_ino, found.st_size, found.st_mtime_ns
