"""Stores a trace's texels as .npy files. Equal contents share a file."""

from __future__ import annotations

import contextlib
import os
import pathlib
import shutil
from typing import NamedTuple

from ...errors import Error
from ...native import lib, texels
from ...native.texture import Texture, channels
from ...text import findings
from ...trace import folder
from ..watch.changes import Snapshot

#: Writing stops while the disk still has this much room, and this many times the next file's size.
#: The page and the trace's end need it, and so may the program.
_SPARE_DISK_BYTES = 16 << 20
_SPARE_DISK_FACTOR = 3


class NoRoom(Error):
    """The trace has reached its limit on bytes."""


class TooLarge(Error):
    """An image would not fit even in an empty trace."""


class DiskFull(Error):
    """A file could not be written."""


class Stored(NamedTuple):
    #: The file's path within the trace's folder.
    path: str
    nan: int
    findings: list[findings.Record]


class _File(NamedTuple):
    path: str
    stats: lib.td_stats


class Files:
    def __init__(self, root: pathlib.Path, most_bytes: int) -> None:
        self._root, self._most_bytes = root, most_bytes
        self._bytes = self._count = 0
        #: The files by their format, shape and checksum.
        self._files: dict[object, _File] = {}
        #: The findings by file and texture, so that the same texels are judged once.
        self._findings: dict[object, list[findings.Record]] = {}

    def store(self, texture: Texture, judge: bool, is_as_kept: bool) -> Stored:
        """Stores level 0. With `judge`, it also looks for findings.

        `is_as_kept` says that the file's bytes are the first of the copy in `reference.kept`.
        """
        source = texture.values()
        part, format_ = lib.td_level_part(source.layout, 0), source.layout.format
        size = lib.td_part_bytes(format_, part)
        if size > self._most_bytes:
            raise TooLarge(
                f"its {size / (1 << 20):.1f} MiB are more than a trace holds; raise --room"
            )
        with contextlib.ExitStack() as undo:
            kept = texture.reference.kept
            if kept and is_as_kept and size <= len(kept.data):
                data = kept.data
            else:
                data = texels.scratch(size)
                undo.callback(Snapshot(source, part, data).let_go, source)
            key = (bytes(format_), bytes(part), lib.td_checksum(data, size))
            file = self._files.get(key)
            if not file or not lib.td_npy_holds(os.fsencode(self._root / file.path), data, size):
                file = self._files[key] = self._write(source, part, size)
            judged = (file.path, texture.reference.name, texture.contents_key(True))
            if judge and judged not in self._findings:
                self._findings[judged] = findings.after_dump(texture, [part], [file.stats])
        nan = sum(each.nan for each in channels([file.stats]))
        return Stored(file.path, nan, self._findings[judged] if judge else [])

    def _write(self, source: lib.td_source, part: lib.td_part, size: int) -> _File:
        if self._bytes + size > self._most_bytes:
            raise NoRoom(f"the trace has reached its {self._most_bytes >> 20} MiB; raise --room")
        if shutil.disk_usage(self._root).free < _SPARE_DISK_BYTES + _SPARE_DISK_FACTOR * size:
            raise DiskFull("the disk is nearly full")
        path, stats = folder.image_path(self._count), lib.td_stats.array(1)
        try:
            file = os.fsencode(self._root / path)
            lib.td_file_write(file, source, [part], 1, lib.td_picture_options(), stats)
        except Error as error:
            raise DiskFull(str(error)) from None
        self._bytes += size
        self._count += 1
        return _File(path, stats[0])
