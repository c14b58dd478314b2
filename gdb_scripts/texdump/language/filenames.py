"""FILE patterns: their placeholders, and the suffixes that keep files apart."""

from __future__ import annotations

import os
import re
import string
from typing import Mapping, Sequence

from ..errors import Error

PLACEHOLDERS = ("name", "handle", "i", "level", "hit", "kernel", "pid", "rank")
_TEXTS = ("name", "kernel")

#: Python's format specs, less those that could make a folder or a name of any length.
_SPEC = re.compile(r"([^/{}]?[<>^=])?[-+ ]?#?0?[0-9]{0,2}[_,]?(\.[0-9]{1,3})?[bdoxXs]?")
_LONGEST_NAME = 100
#: A launcher that runs inside a Slurm step knows better than Slurm, so Slurm comes last.
_RANKS = (
    b"OMPI_COMM_WORLD_RANK",
    b"PMI_RANK",
    b"MV2_COMM_WORLD_RANK",
    b"PMIX_RANK",
    b"RANK",
    b"SLURM_PROCID",
)
_RANK_COUNTS = (
    b"OMPI_COMM_WORLD_SIZE",
    b"PMI_SIZE",
    b"MV2_COMM_WORLD_SIZE",
    b"WORLD_SIZE",
    b"SLURM_STEP_NUM_TASKS",
)


Fields = Mapping[str, object]


def reduce_name(name: str) -> str:
    """`this->maps[2]` becomes `this.maps_2`."""
    words = re.findall(r"[A-Za-z0-9_.-]+", name.replace("->", "."))
    return "_".join(words).strip(".-")[:_LONGEST_NAME] or "texture"


def _first_number(environment: Mapping[bytes, bytes], names: Sequence[bytes]) -> int:
    values = (environment.get(name, b"") for name in names)
    return next((int(value) for value in values if value.isdigit()), 0)


def rank_in(environment: Mapping[bytes, bytes]) -> int:
    return _first_number(environment, _RANKS)


def _placeholders(text: str) -> set[str]:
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
        if conversion or not _suits(name, spec or ""):
            example = f"{{{name}:.20}}" if name in _TEXTS else f"{{{name}:04}}"
            raise Error(f"{text} has a format that {{{name}}} does not take; try {example}")
        found.add(name)
    return found


def _suits(name: str, spec: str) -> bool:
    if not _SPEC.fullmatch(spec):
        return False
    try:
        format("" if name in _TEXTS else 0, spec)
    except ValueError:
        return False
    return True


class Pattern:
    """A FILE argument, checked."""

    def __init__(self, text: str) -> None:
        if "\0" in text:
            raise Error("a file name cannot hold a NUL character")
        self.text = text
        self.placeholders = _placeholders(text)
        #: With its dot, as it was typed; empty if there is none.
        self.extension = "".join(re.findall(r"\.[^./{}]*\Z", text))

    def suffixed(self, suffix: str) -> Pattern:
        stem = self.text[: len(self.text) - len(self.extension)]
        return Pattern(stem + suffix + self.extension)

    def for_each_rank(self, environment: Mapping[bytes, bytes]) -> Pattern:
        """With a suffix if this is one of several ranks, which would write the same file."""
        several = _first_number(environment, _RANK_COUNTS) > 1 or rank_in(environment) > 0
        is_device = os.path.exists(self.text) and not os.path.isfile(self.text)
        if not several or is_device or self.placeholders & {"rank", "pid"}:
            return self
        return self.suffixed("_rank{rank}")

    def path(self, fields: Fields) -> str:
        return os.path.expanduser(self.text.format_map(fields))

    def tells_apart(self, textures: Sequence[Fields]) -> bool:
        """Whether it names the texture, and in a way that gives each of these its own file."""
        paths = {os.path.normpath(self.path(fields)) for fields in textures}
        return bool(self.placeholders & {"name", "handle", "i"}) and len(paths) == len(textures)

    def completed(self, many: Sequence[Fields] | None, hits: bool, levels: bool) -> Pattern:
        """With a suffix for each of a container's textures, hits and levels that it lacks."""
        pattern = self
        if many is not None and not self.tells_apart(many):
            pattern = pattern.suffixed("_{i}")
        if hits and "hit" not in self.placeholders:
            pattern = pattern.suffixed("_{hit:04}")
        if levels and "level" not in self.placeholders:
            pattern = pattern.suffixed("_{level}")
        return pattern
