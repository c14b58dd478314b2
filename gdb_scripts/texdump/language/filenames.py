"""Turns a FILE argument into paths.

FILE is a pattern with placeholders such as {name} and {hit}. Where several dumps would get the same
path, a suffix is added that keeps their files apart.
"""

from __future__ import annotations

import os
import re
import string
from typing import Mapping, Sequence

from ..errors import Error

PLACEHOLDERS = ("name", "handle", "i", "level", "hit", "kernel", "pid", "rank")
_TEXT_PLACEHOLDERS = ("name", "kernel")

#: Matches Python's format specs, except those that could put a slash in a name or pad it to any
#: length.
_FORMAT_SPEC = re.compile(r"([^/{}]?[<>^=])?[-+ ]?#?0?[0-9]{0,2}[_,]?(\.[0-9]{1,3})?[bdoxXs]?")
_LONGEST_NAME = 100
#: The environment variables in which job launchers give a process its rank; the first one that is
#: set counts. A launcher that runs inside a Slurm step knows better than Slurm, so Slurm comes
#: last.
_RANK_VARIABLES = (
    b"OMPI_COMM_WORLD_RANK",
    b"PMI_RANK",
    b"MV2_COMM_WORLD_RANK",
    b"PMIX_RANK",
    b"RANK",
    b"SLURM_PROCID",
)
_RANK_COUNT_VARIABLES = (
    b"OMPI_COMM_WORLD_SIZE",
    b"PMI_SIZE",
    b"MV2_COMM_WORLD_SIZE",
    b"WORLD_SIZE",
    b"SLURM_STEP_NUM_TASKS",
)


#: The value of each placeholder, by name.
Fields = Mapping[str, object]


def reduce_name(name: str) -> str:
    """Makes an expression fit for a file name: `this->maps[2]` becomes `this.maps_2`."""
    words = re.findall(r"[A-Za-z0-9_.-]+", name.replace("->", "."))
    return "_".join(words).strip(".-")[:_LONGEST_NAME] or "texture"


def _first_number(environment: Mapping[bytes, bytes], names: Sequence[bytes]) -> int:
    values = (environment.get(name, b"") for name in names)
    return next((int(value) for value in values if value.isdigit()), 0)


def rank_in(environment: Mapping[bytes, bytes]) -> int:
    return _first_number(environment, _RANK_VARIABLES)


def has_several_ranks(environment: Mapping[bytes, bytes]) -> bool:
    return _first_number(environment, _RANK_COUNT_VARIABLES) > 1 or rank_in(environment) > 0


def _placeholders(text: str) -> set[str]:
    """Returns the names of a pattern's placeholders, and refuses any that is not valid."""
    try:
        pieces = list(string.Formatter().parse(text))
    except ValueError:
        raise Error(f"{text} has a stray brace; write {{{{ or }}}} for a brace itself") from None
    found = set()
    for _, name, spec, conversion in pieces:
        if name is None:
            continue
        if name not in PLACEHOLDERS:
            known = " ".join(f"{{{each}}}" for each in PLACEHOLDERS)
            raise Error(f"FILE has no placeholder {{{name}}}; use {known}")
        if conversion or not _is_valid_spec(name, spec or ""):
            example = f"{{{name}:.20}}" if name in _TEXT_PLACEHOLDERS else f"{{{name}:04}}"
            raise Error(f"{text} has a format that {{{name}}} does not take; try {example}")
        found.add(name)
    return found


def _is_valid_spec(name: str, spec: str) -> bool:
    if not _FORMAT_SPEC.fullmatch(spec):
        return False
    try:
        format("" if name in _TEXT_PLACEHOLDERS else 0, spec)
    except ValueError:
        return False
    return True


class Pattern:
    """A FILE argument whose placeholders have been checked."""

    def __init__(self, text: str) -> None:
        if "\0" in text:
            raise Error("a file name cannot hold a NUL character")
        self.text = text
        self.placeholders = _placeholders(text)
        #: The extension as it was typed, with its dot. It is empty if there is none.
        self.extension = "".join(re.findall(r"\.[^./{}]*\Z", text))

    def suffixed(self, suffix: str) -> Pattern:
        stem = self.text[: len(self.text) - len(self.extension)]
        return Pattern(stem + suffix + self.extension)

    def for_each_rank(self, environment: Mapping[bytes, bytes]) -> Pattern:
        """Adds a suffix if this process is one of several ranks that would write the same file."""
        is_device = os.path.exists(self.text) and not os.path.isfile(self.text)
        if not has_several_ranks(environment) or is_device or self.placeholders & {"rank", "pid"}:
            return self
        return self.suffixed("_rank{rank}")

    def path(self, fields: Fields) -> str:
        return os.path.expanduser(self.text.format_map(fields))

    def tells_apart(self, textures: Sequence[Fields]) -> bool:
        """Whether the pattern names the texture in a way that gives each of these its own file."""
        paths = {os.path.normpath(self.path(fields)) for fields in textures}
        return bool(self.placeholders & {"name", "handle", "i"}) and len(paths) == len(textures)

    def completed(self, many: Sequence[Fields] | None, hits: bool, levels: bool) -> Pattern:
        """Adds a suffix for the texture, the hit and the level, where the pattern needs one.

        `many` has the fields of each of a container's textures, or is None for a single texture.
        `hits` and `levels` say whether each hit and each level gets a file of its own.
        """
        pattern = self
        if many is not None and not self.tells_apart(many):
            pattern = pattern.suffixed("_{i}")
        if hits and "hit" not in self.placeholders:
            pattern = pattern.suffixed("_{hit:04}")
        if levels and "level" not in self.placeholders:
            pattern = pattern.suffixed("_{level}")
        return pattern
