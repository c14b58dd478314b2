"""Findings about the memory behind a texture."""

from __future__ import annotations

from typing import Iterator

from ..native import lib
from .subject import Subject, listed


def freed(subject: Subject) -> Iterator[str]:
    description = subject.description
    if description.storage != lib.TD_STORAGE_FREED:
        return
    what, call = {
        lib.TD_RESOURCE_ARRAY: ("array", "cudaFreeArray"),
        lib.TD_RESOURCE_MIPMAPPED_ARRAY: ("mipmapped array", "cudaFreeMipmappedArray"),
    }.get(description.resource, ("allocation", "cudaFree"))
    yield (
        f"the {what} at {description.address:#x} has been freed, so fetches read whatever took "
        f"its place; call {call} only after the texture's last use"
    )


def overrun(subject: Subject) -> Iterator[str]:
    description, layout = subject.description, subject.layout
    capacity = description.capacity
    if not capacity or description.storage == lib.TD_STORAGE_FREED:
        return
    if subject.texture.reinterpretation.planar:
        return
    pitch = subject.texture.pitch
    row_bytes = lib.td_row_bytes(layout.format, layout.width)
    needed = pitch * (layout.height * layout.depth - 1) + row_bytes
    if needed <= capacity:
        return
    message = (
        f"the texels reach {needed} bytes from their start, but the allocation ends after "
        f"{capacity}; allocate more, or correct the size or pitch (both count bytes)"
    )
    width = min(layout.width, capacity // lib.td_format_bytes(layout.format))
    if not width:
        yield message
        return
    rows = max(capacity - row_bytes, 0) // max(pitch, 1) + 1
    sides = width, min(rows, layout.height)
    if layout.depth > 1:
        region = listed(0, 0, 0, *sides, max(rows // layout.height, 1))
    else:
        region = listed(0, 0, *sides)
    yield f"{message}. {subject.look(region=region)} shows the part that exists"
