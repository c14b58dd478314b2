"""A texture's statistics and findings, over the levels that a command works on."""

from __future__ import annotations

from typing import Any, NamedTuple, Sequence

from . import findings, parts, stats
from .arguments import Arguments
from .errors import Error
from .native import lib
from .texture import Texture


class Survey(NamedTuple):
    parts: list[Any]
    #: A `td_stats` for each part; none if the texels cannot be read.
    levels: list[Any]
    findings: list[findings.Finding]
    #: Why the texels cannot be read.
    obstacle: str | None = None


def findings_of(
    texture: Texture, picked: Sequence[Any], levels: Sequence[Any], notes: bool
) -> list[findings.Finding]:
    """Each finding once, from the first level that has it. Notes are for the first level only."""
    found: dict[str, list[findings.Finding]] = {}
    for index, (part, counted) in enumerate(zip(picked, levels)):
        new = findings.check(texture, part, counted, notes=notes and index == 0)
        for each in [each for each in new if each.id not in found]:
            found.setdefault(each.id, []).append(each)
    return [each for same in found.values() for each in same]


def warnings(
    texture: Texture, picked: Sequence[Any], levels: Sequence[Any]
) -> list[findings.Finding]:
    """What follows a picture or a file. That work is done, so a failure here is only a note."""
    try:
        return findings_of(texture, picked, levels, notes=False)
    except Error as error:
        return [findings.Finding("unchecked", "note", f"the texels could not be checked: {error}")]


def survey(texture: Texture, arguments: Arguments) -> Survey:
    """Fails for a part that is out of range, but not for texels that cannot be read."""
    if texture.description.storage == lib.TD_STORAGE_FREED:
        return Survey([], [], findings.check(texture), "its memory has been freed")
    picked = parts.select(arguments, texture.layout)
    try:
        levels = [stats.compute(texture.values(), part) for part in picked]
        return Survey(picked, levels, findings_of(texture, picked, levels, notes=True))
    except Error as error:
        return Survey(picked, [], findings.check(texture), str(error))
