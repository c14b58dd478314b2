"""Makes the table of textures and buffers that `texinfo` prints when it is given no TEXTURE."""

from __future__ import annotations

import functools
from typing import Mapping, Sequence

from ..native import enum_name, lib
from ..native.texture import Reference, Texture
from . import output, shapes, summary
from .history import Allocation, place
from .words import counted, format_name, some_of

_HEADINGS = (
    "Argument",
    "Handle",
    "Object",
    "Context",
    "Memory",
    "Size",
    "Format",
    "Shape from",
    "Findings",
    "Variables",
    "Made",
)
_NAMES_IN_A_ROW = 3
#: The index of "Context" in _HEADINGS.
_CONTEXT_COLUMN = 3
_CACHED_LAYOUTS = 256


@functools.lru_cache(maxsize=_CACHED_LAYOUTS)
def _size_and_format(layout_bytes: bytes) -> tuple[str, str]:
    """Words a layout. This is cached, since a program with thousands of textures has few."""
    layout = lib.td_layout.from_buffer_copy(layout_bytes)
    return (summary.size(layout), format_name(layout.format)) if layout.width else ("?", "?")


def _argument(reference: Reference) -> str:
    return reference.name + " (a guess)" * reference.is_guess if reference.given else ""


def _row(texture: Texture, names: Sequence[str]) -> list[str]:
    description = texture.description
    return [
        _argument(texture.reference),
        (hex if description.object == lib.TD_OBJECT_POINTER else str)(description.handle),
        enum_name("TD_OBJECT_", description.object),
        f"{description.context:#x} (device {description.device})",
        enum_name("TD_RESOURCE_", description.resource),
        *_size_and_format(bytes(texture.layout)),
        shapes.cell(texture.reference),
        ", ".join(each.id.decode() for each in texture.findings(notes=False)),
        some_of(names, _NAMES_IN_A_ROW),
        "",
    ]


def _allocation_row(each: Allocation, contexts: Mapping[int, str]) -> list[str]:
    context = contexts.get(each.context, hex(each.context))
    size, made = counted(each.size, "byte"), place(each.created.stack)
    return ["", hex(each.address), "pointer", context, "linear", size, "", "", "", "", made]


def lines(
    textures: Sequence[Texture],
    variables: Mapping[int, Sequence[str]],
    allocations: Sequence[Allocation] = (),
) -> list[str]:
    """Returns the table. `variables` has the names of the variables that hold each handle.

    Empty columns are left out, and so is the context if all rows have the same.
    """
    rows = [_row(each, variables.get(each.reference.value, ())) for each in textures]
    contexts = {
        each.description.context: row[_CONTEXT_COLUMN]
        for each, row in zip(textures, rows)
        if allocations
    }
    rows += [_allocation_row(each, contexts) for each in allocations]
    columns = dict(zip(_HEADINGS, zip(*rows)))
    if len(set(columns["Context"])) == 1:
        del columns["Context"]
    shown = [(heading, *cells) for heading, cells in columns.items() if any(cells)]
    # The handles align on the right. They come second if the arguments are shown.
    return output.table(list(zip(*shown)), right=[int(any(columns["Argument"]))])
