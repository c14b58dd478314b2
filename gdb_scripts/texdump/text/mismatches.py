"""How a kernel's call differs from the texture or surface that it is given."""

from __future__ import annotations

from typing import Iterator

from ..native import enum_name, lib
from . import records
from .words import counted, format_name

_SHAPES = {"1d": "1D", "2d": "2D", "3d": "3D", "cube": "cubemap"}


def _geometry(description: lib.td_description) -> str:
    if description.resource == lib.TD_RESOURCE_LINEAR:
        return "linear memory"
    shape = _SHAPES[enum_name("TD_SHAPE_", description.layout.shape)]
    layered = "layered " * bool(description.layout.layers)
    return f"a {layered}{shape} {enum_name('TD_OBJECT_', description.object)}"


def messages(
    description: lib.td_description, found: lib.td_explanation, function: str
) -> Iterator[tuple[int, str]]:
    """For each `enum td_mismatch_kind` that it has."""
    call, format_ = found.query.call, description.layout.format
    name = format_name(format_)
    x = int(found.query.at[0]) if call.access > lib.TD_ACCESS_FETCH else 0
    fitting = records.fitting_fetch(description) or "no call"
    fits = (
        f"{fitting.replace('read', 'write' if call.access == lib.TD_ACCESS_WRITE else 'read')} fits"
    )
    floats = lib.td_type_info(call.type.type).number == lib.TD_NUMBER_FLOAT
    channels = call.type.channels or call.mask.bit_length()
    wanted = f"delivers {counted(channels, 'channel')}"
    if call.shape == lib.TD_FETCH_GATHER:
        wanted = f"gathers channel {call.component}"
    texts = {
        lib.TD_MISMATCH_OBJECT: f"is given handle {description.handle}, which is a "
        f"{enum_name('TD_OBJECT_', description.object)}; {fits}",
        lib.TD_MISMATCH_GEOMETRY: f"is given {_geometry(description)}; {fits}",
        lib.TD_MISMATCH_NUMBER: (
            f"takes the bits of {name} for floats"
            if floats
            else "takes the bits of floats for integers"
        )
        + f"; {fits}",
        lib.TD_MISMATCH_NARROW: f"keeps only the low bits of {name}; {fits}",
        lib.TD_MISMATCH_SIGN: f"changes the sign of this {name} value; {fits}",
        lib.TD_MISMATCH_CHANNELS: f"{wanted}, but {name} has {format_.channels}; {fits}",
        lib.TD_MISMATCH_SIZE: f"moves {counted(call.bytes, 'byte')}, but a texel of {name} has "
        f"{lib.td_format_bytes(format_)}; {fits}",
        lib.TD_MISMATCH_OFFSET: f"has an x of {x}, which counts bytes and is no multiple of "
        f"{call.bytes}; for element {x}, give {x * call.bytes}",
        lib.TD_MISMATCH_TRAP: "lies outside the surface, and its boundary mode is to trap",
    }
    for kind, text in texts.items():
        if found.mismatches & kind:
            yield kind, f"{function} {text}"
