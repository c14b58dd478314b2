"""texinfo: all live textures as a table, or one in full."""

from __future__ import annotations

import functools
from typing import Any

from .. import describe, expressions, findings, output, report
from ..arguments import Arguments
from ..errors import Error
from ..native import enum_name, lib
from ..options import BYTES, PART, SAMPLED
from ..subject import Subject, opened
from ..survey import survey
from ..texture import Texture
from . import description_text

_HEADINGS = ("Handle", "Object", "Context", "Memory", "Size", "Format", "Findings", "Variables")
_NAMES_IN_A_ROW = 3


def run(arguments: Arguments) -> None:
    if arguments.texture is None:
        _refuse_texel_options(arguments)
    with opened(arguments) as subject:
        if arguments.json:
            output.say_json(as_data(subject, arguments))
        elif arguments.texture is None:
            output.say(_table(subject))
        else:
            subject.each(
                lambda texture, _: output.say(
                    "\n".join(description_text.lines(texture, survey(texture, arguments)))
                )
            )


def as_data(subject: Subject, arguments: Arguments) -> Any:
    """One object for one texture; a list for a container, or for all textures."""
    if arguments.texture is None:
        names = expressions.variables_by_handle()
        return subject.each(
            lambda texture, reference: describe.listed(
                texture, names.get(reference.value, []), findings.check(texture)
            )
        )
    found = subject.each(lambda texture, _: describe.in_full(texture, survey(texture, arguments)))
    for data in found:
        data["notes"] = subject.notes
    return found if subject.many else found[0]


def _refuse_texel_options(arguments: Arguments) -> None:
    for option in (*PART.options, *BYTES.options, SAMPLED):
        if option.name in arguments.given:
            raise Error(
                f"--{option.name} needs a TEXTURE; the list of all textures reads no texels"
            )


@functools.lru_cache(maxsize=256)
def _size_and_format(layout_bytes: bytes) -> tuple[str, str]:
    """A program with thousands of textures has few layouts."""
    layout = lib.td_layout.from_buffer_copy(layout_bytes)
    return (report.size(layout), report.format_name(layout.format)) if layout.width else ("?", "?")


def _row(texture: Texture, names: list[str]) -> list[str]:
    description = texture.description
    more = len(names) - _NAMES_IN_A_ROW
    return [
        str(description.handle),
        enum_name("TD_OBJECT_", description.object),
        f"{description.context:#x} (device {description.device})",
        enum_name("TD_RESOURCE_", description.resource),
        *_size_and_format(bytes(texture.layout)),
        ", ".join(each.id for each in findings.check(texture, notes=False)),
        ", ".join(names[:_NAMES_IN_A_ROW]) + (f" and {more} more" if more > 0 else ""),
    ]


def _table(subject: Subject) -> str:
    if not subject.references:
        return "No live texture or surface objects."
    names = expressions.variables_by_handle()
    rows = subject.each(lambda texture, reference: _row(texture, names.get(reference.value, [])))
    columns = dict(zip(_HEADINGS, zip(*rows)))
    if len(set(columns["Context"])) == 1:
        del columns["Context"]
    shown = [(heading, *cells) for heading, cells in columns.items() if any(cells)]
    return "\n".join(output.table(list(zip(*shown)), right=[0]))
