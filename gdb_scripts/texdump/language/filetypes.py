"""Picks the type of file that a dump writes, and checks that the options suit it."""

from __future__ import annotations

import functools
import itertools
from typing import Collection

from ..errors import Error
from ..native import lib
from .filenames import Pattern
from .options import PICTURE

PAGE = ".html"


@functools.lru_cache(maxsize=None)
def _types() -> dict[str, lib.td_file_type]:
    """Returns the types by extension: the plugin's, and the page, which Python writes."""
    rows = filter(None, itertools.takewhile(bool, map(lib.td_file_type_at, itertools.count())))
    page = lib.td_file_type(PAGE.encode(), picture=True, many_levels=True)
    return {each.extension.decode(): each for each in (*rows, page)}


def extensions() -> tuple[str, ...]:
    return tuple(_types())


def file_type(pattern: Pattern, given: Collection[str]) -> lib.td_file_type:
    """Returns the type that the extension names, provided that the options `given` apply to it."""
    extension = pattern.extension.lower()
    found = _types().get(extension)
    if found is None:
        problem = (
            f"the unknown extension {pattern.extension}" if pattern.extension else "no extension"
        )
        raise Error(f"{pattern.text} has {problem}; use one of {' '.join(_types())}")
    picture_options = [option.name for option in PICTURE.options if option.name in given]
    if picture_options and not found.picture:
        raise Error(
            f"--{picture_options[0]} shapes a picture, but {extension} holds the values as they "
            "are; leave it out, or write .png"
        )
    if found.stored and "sampled" in given:
        raise Error(
            f"{extension} holds the stored bytes, which --sampled does not give; "
            "leave it out, or write .npy"
        )
    return found
