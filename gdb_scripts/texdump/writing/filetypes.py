"""The kinds of file that a dump can write, and the options that suit each."""

from __future__ import annotations

import functools
from typing import Collection, NamedTuple

from ..errors import Error
from ..native import lib
from ..options import PICTURE
from .filenames import Pattern


class FileType(NamedTuple):
    """The plugin's `td_file_type`."""

    extension: str
    picture: bool
    stored: bool
    many_levels: bool
    all_levels: bool


PAGE = FileType(".html", picture=True, stored=False, many_levels=True, all_levels=False)


@functools.lru_cache(maxsize=None)
def _types() -> dict[str, FileType]:
    types: list[FileType] = []
    while found := lib.td_file_type_at(len(types)):
        row = found.contents
        flags = (row.picture, row.stored, row.many_levels, row.all_levels)
        types.append(FileType(row.extension.decode(), *flags))
    return {each.extension: each for each in (*types, PAGE)}


def file_type(pattern: Pattern, given: Collection[str]) -> FileType:
    """The type that the extension names, provided that the options `given` apply to it."""
    found = _types().get(pattern.extension.lower())
    if found is None:
        problem = (
            f"the unknown extension {pattern.extension}" if pattern.extension else "no extension"
        )
        raise Error(f"{pattern.text} has {problem}; use one of {' '.join(_types())}")
    misfits = [option.name for option in PICTURE.options if option.name in given]
    if misfits and not found.picture:
        raise Error(
            f"--{misfits[0]} shapes a picture, but {found.extension} holds the values as they are; "
            "leave it out, or write .png"
        )
    if found.stored and "sampled" in given:
        raise Error(
            f"{found.extension} holds the stored bytes, which --sampled does not give; "
            "leave it out, or write .npy"
        )
    return found
