"""The work behind the package's functions."""

from __future__ import annotations

import os
from typing import Any, Mapping, Sequence

import gdb

from .. import output, parts
from ..arguments import Arguments, Parsed, find_option
from ..commands import texinfo
from ..commands.table import COMMANDS
from ..errors import Error
from ..options import BYTES, PART, ROUTE, Option
from ..subject import opened
from ..writing import dump as dumping
from . import texels

#: `as` is one of Python's keywords.
_ALIASES = {"as_": "as", "format": "as"}
_READING = (*PART.options, *BYTES.options, *ROUTE.options)


def _text(value: object) -> str:
    if isinstance(value, (tuple, list)):
        return ",".join(map(_text, value))
    if isinstance(value, gdb.Value):
        is_float = value.type.strip_typedefs().code == gdb.TYPE_CODE_FLT
        return str(float(value) if is_float else int(value))
    return str(value)


def _arguments(
    function: str,
    allowed: Sequence[Option],
    texture: Any,
    options: Mapping[str, object],
    file: str = "",
) -> Arguments:
    """Keywords go the same way as a command's options, so they get the same checks."""
    texts = {}
    for keyword, value in options.items():
        option = find_option(_ALIASES.get(keyword, keyword), allowed, f"texdump.{function}")
        if not option.form and value not in (None, True, False):
            raise Error(f"{keyword} is True or False, not {value!r}")
        if option.form and value is not None:
            texts[option] = _text(value)
        elif value:
            texts[option] = ""
    return Parsed(texture, file, texts).evaluate()


def _require(texture: object) -> None:
    if texture is None:
        raise Error("a texture is a string, an integer or a gdb.Value, not None")


@output.one_line_errors()
def textures(options: Mapping[str, object]) -> Any:
    arguments = _arguments("textures", ROUTE.options, None, options)
    with opened(arguments, quiet=True) as subject:
        return texinfo.as_data(subject, arguments)


@output.one_line_errors()
def info(texture: object, options: Mapping[str, object]) -> Any:
    _require(texture)
    arguments = _arguments("info", _READING, texture, options)
    with opened(arguments, quiet=True) as subject:
        return texinfo.as_data(subject, arguments)


@output.one_line_errors()
def read(texture: object, options: Mapping[str, object]) -> texels.Texels:
    _require(texture)
    arguments = _arguments("read", _READING, texture, options)
    with opened(arguments, quiet=True) as subject:
        one = subject.one()
        found = texels.read(one.values(), parts.select_one(arguments, one.layout))
        found.notes = subject.notes
        return found


@output.one_line_errors()
def dump(texture: object, file: str | os.PathLike[str], options: Mapping[str, object]) -> list[str]:
    if not options.get("all"):
        _require(texture)
    elif texture is not None:
        raise Error("with all=True, give None for the texture")
    allowed = COMMANDS["texdump"].options
    return dumping.dump(_arguments("dump", allowed, texture, options, os.fsdecode(file)))
