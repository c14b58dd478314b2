"""The .html page: one offline file that holds the viewer and the exact texels of many dumps."""

from __future__ import annotations

import os
from typing import Any, NamedTuple, Sequence

from ..errors import Error
from ..native import lib, texels
from ..native.texture import Texture
from . import entries, markup

#: Bytes of texels in one page. A browser holds several times as much once it has decoded them.
LIMIT = 256 << 20


class Contents(NamedTuple):
    """Texels that a page holds. Several of its textures may show them."""

    parts: Sequence[lib.td_part]
    levels: Sequence[lib.td_stats]
    mapping: lib.td_mapping
    record: dict[str, Any]


class Page:
    """Collects dumps. Those with the same name become the hits of one texture."""

    def __init__(self) -> None:
        self._chunks = [markup.head()]
        self._texel_bytes = 0
        #: The file as `write` last left it, and how many chunks it holds.
        self._written: tuple[object, int] = (None, 0)

    def read(
        self, texture: Texture, parts: Sequence[lib.td_part], options: lib.td_picture_options
    ) -> Contents:
        """Takes in the texels, for `add`."""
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
        """`labels` has its name, title and variables, and whether a kernel has changed it."""
        record = entries.texture_entry(texture, contents.parts, contents.levels)
        record.update(contents.record, **labels)
        self._chunks.append(markup.dump_element(record))

    def write(self, path: str) -> None:
        """Writes the page. Writing it to the same file again costs only what was added."""
        identity, count = self._written
        if count and identity == _identity(path):
            _append(path, self._chunks[count:])
        else:
            content = b"".join(self._chunks)
            lib.td_file_write_bytes(os.fsencode(path), content, len(content))
        self._written = (_identity(path), len(self._chunks))

    def check_room(self, source: lib.td_source, parts: Sequence[lib.td_part]) -> int:
        """Returns the bytes that they take."""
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


def _identity(path: str) -> object:
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_dev, found.st_ino, found.st_size, found.st_mtime_ns


def _append(path: str, chunks: Sequence[bytes]) -> None:
    """After any failure the file is as it was."""
    size = os.path.getsize(path)
    try:
        with open(path, "ab") as file:
            file.writelines(chunks)
    except BaseException as error:
        if os.path.getsize(path) != size:
            os.truncate(path, size)
        if isinstance(error, OSError):
            raise Error(f"cannot add to {path}: {error.strerror}") from None
        raise
