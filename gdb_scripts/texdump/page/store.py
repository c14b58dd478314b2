"""Turns a trace's .npy files into what its page loads: a thumbnail, and scripts with the texels.

Each file gets a number. The page learns of it from an entry, whose keys store.js reads by name.
"""

from __future__ import annotations

import math
import os
import pathlib
import shutil
from typing import Any, Sequence

from ..errors import Error
from ..native import enum_name, lib

#: A flat buffer of more texels than this is folded into rows.
_LONGEST_UNFOLDED = 16
#: If a thumbnail comes out blank, at most this many other slices or layers are tried.
_MOST_OTHER_IMAGES = 8
#: The axes of a file that no record describes, by their number.
_USUAL_AXES = ("layer", "face", "z", "y", "x")
_MOST_COLOUR_CHANNELS = 4


class Store:
    """The files under one folder, which it empties first."""

    def __init__(self, folder: pathlib.Path) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        self._folder = folder
        self._numbers: dict[str, int] = {}
        self._count = 0
        #: The entries that the page has yet to be given. The caller empties this.
        self.new_entries: list[dict[str, Any]] = []

    def add(self, path: pathlib.Path, axes: Sequence[str], twin: pathlib.Path | None = None) -> int:
        """Returns the file's number. `twin` is a file already added that may have equal bytes."""
        key = str(path)
        if key not in self._numbers:
            is_equal = twin and _have_equal_bytes(path, twin)
            self._numbers[key] = self._numbers[str(twin)] if is_equal else self._convert(path, axes)
        return self._numbers[key]

    def _convert(self, path: pathlib.Path, axes: Sequence[str]) -> int:
        entry: dict[str, Any] = {"id": self._count}
        try:
            npy = lib.td_npy_describe(os.fsencode(path))
        except Error as error:
            # One damaged file, such as the other run's, is no reason to lose the launch.
            entry["error"] = f"{path}: {error}"
        else:
            entry.update(self._write_or_remove(path, npy, axes))
        self.new_entries.append(entry)
        self._count += 1
        return self._count - 1

    def _write_or_remove(
        self, path: pathlib.Path, npy: lib.td_npy, axes: Sequence[str]
    ) -> dict[str, Any]:
        """A failure gives back the room that it took, so that a full disk has some for the end."""
        try:
            return _write(path, npy, axes, self._folder / str(self._count))
        except Error:
            for piece in self._folder.glob(f"{self._count}-*.js"):
                piece.unlink()
            raise


def _have_equal_bytes(one: pathlib.Path, other: pathlib.Path) -> bool:
    try:
        with one.open("rb", buffering=0) as first, other.open("rb", buffering=0) as second:
            while True:
                block = first.read(lib.TD_PIECE_BYTES)
                if block != second.read(lib.TD_PIECE_BYTES):
                    return False
                if not block:
                    return True
    except OSError:
        return False


def _sizes(shape: Sequence[int], axes: Sequence[str]) -> dict[str, int]:
    """Names the axes. The other run's file may have others than the record's."""
    sizes = dict(zip(axes, shape))
    if len(axes) == len(shape) and sizes.get("channel", 1) <= lib.TD_MOST_CHANNELS:
        return sizes
    has_channels = len(shape) > 2 and shape[-1] <= _MOST_COLOUR_CHANNELS
    names = (*_USUAL_AXES, "channel") if has_channels else _USUAL_AXES
    return dict(zip(names[-len(shape) :], shape))


def _write(
    path: pathlib.Path, npy: lib.td_npy, axes: Sequence[str], stem: pathlib.Path
) -> dict[str, Any]:
    if not npy.bytes:
        return {"error": "it has no texels"}
    shape = npy.shape[: npy.axes]
    sizes, number = _sizes(shape, axes), lib.td_type_info(npy.type)
    channels = sizes.get("channel", 1)
    lib.td_pieces_write(os.fsencode(stem), os.fsencode(path), npy, channels)
    return {
        "shape": shape,
        "axes": list(sizes),
        "number": enum_name("TD_NUMBER_", number.number),
        "bytes": number.bytes,
        "isBool": npy.type == lib.TD_TYPE_BOOL,
        "step": number.bytes * channels,
        **_write_thumbnail(path, npy, sizes, stem.with_suffix(".png")),
    }


def _fold(width: int) -> int:
    """Returns the power of two that folds a row into about a square, or 0 for a short row."""
    return 1 << math.ceil(math.log2(width) / 2) if width > _LONGEST_UNFOLDED else 0


def _write_thumbnail(
    path: pathlib.Path, npy: lib.td_npy, sizes: dict[str, int], picture: pathlib.Path
) -> dict[str, Any]:
    """Shows the middle slice or the first layer, or else another that is not blank."""
    channels, width = sizes.get("channel", 1), sizes.get("x", 1)
    height = sizes.get("y", 1 if "z" in sizes else sizes.get("layer", 1))
    fold = _fold(width) if height == 1 else 0
    texels = width * height
    count = npy.bytes // (lib.td_type_info(npy.type).bytes * channels * texels)
    others = range(0, count, math.ceil(count / _MOST_OTHER_IMAGES))
    for image in dict.fromkeys([sizes.get("z", 1) // 2, *others]):
        rows = lib.td_npy_rows(channels, fold or width, image * texels, texels)
        made = lib.td_thumbnail_write(os.fsencode(picture), os.fsencode(path), npy, rows)
        if not made.is_blank:
            break
    return {
        "fold": fold,
        "blank": made.is_blank,
        "shownTexel": 0 if made.is_blank else image * texels,
        "fill": made.mapping.fill_value if made.mapping.has_fill else None,
    }
