"""Implements the Python API: texdump.textures, texdump.info, texdump.read and texdump.dump.

The public functions, in the package's __init__.py, import this module when they are called.
"""

from __future__ import annotations

import os
from typing import Any, Mapping, Sequence

import gdb

from ...errors import Error
from ...language import request
from ...language.commands import COMMANDS
from ...language.line import Line, find_option
from ...language.options import ARGS, BYTES, PART, ROUTE, Option
from ...native import lib, texels
from ..commands import texdump, texinfo
from ..expressions import READ, corrected, explained
from ..failures import one_line_errors
from ..subject import opened

#: `as` is one of Python's keywords, so --as needs other names.
_ALIASES = {"as_": "as", "format": "as"}
_READ_OPTIONS = (*PART.options, *BYTES.options, *ROUTE.options)


def _text(value: object) -> str:
    if isinstance(value, (tuple, list)):
        return ",".join(map(_text, value))
    if isinstance(value, gdb.Value):
        with explained("an option's value"):
            value = corrected(value)
        is_float = value.type.strip_typedefs().code == gdb.TYPE_CODE_FLT
        return str(float(value) if is_float else int(value))
    return str(value)


def _line(
    function: str, allowed: Sequence[Option], texture: object, options: Mapping[str, object]
) -> Line:
    """Turns keyword arguments into a command's options, so that they get the same checks."""
    texts = {}
    for keyword, value in options.items():
        option = find_option(_ALIASES.get(keyword, keyword), allowed, f"texdump.{function}")
        if not option.form and value not in (None, True, False):
            raise Error(f"{keyword} is True or False, not {value!r}")
        if option.form and value is not None:
            texts[option.name] = _text(value)
        elif value:
            texts[option.name] = ""
    return Line(texture, "", texts)


def _require(texture: object) -> None:
    if texture is None:
        raise Error("a texture is a string, an integer or a gdb.Value, not None")


@one_line_errors()
def textures(options: Mapping[str, object]) -> Any:
    return texinfo.as_data(_line("textures", (*ROUTE.options, ARGS), None, options))


@one_line_errors()
def info(texture: object, options: Mapping[str, object]) -> Any:
    _require(texture)
    return texinfo.as_data(_line("info", _READ_OPTIONS, texture, options))


@one_line_errors()
def read(texture: object, options: Mapping[str, object]) -> texels.Texels:
    _require(texture)
    with opened(
        request.of(_line("read", _READ_OPTIONS, texture, options), READ), quiet=True
    ) as subject:
        one = subject.one()
        found = texels.read(one.values(), lib.td_texture_part(one.native))
        found.notes = subject.notes
        return found


@one_line_errors()
def dump(texture: object, file: str | os.PathLike[str], options: Mapping[str, object]) -> list[str]:
    if not (options.get("all") or options.get("args")):
        _require(texture)
    elif texture is not None:
        raise Error("with all=True or args=True, give None for the texture")
    line = _line("dump", COMMANDS["texdump"].options, texture, options)
    return texdump.dump(line._replace(file=os.fsdecode(file)))
