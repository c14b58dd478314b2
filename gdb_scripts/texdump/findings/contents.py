"""Findings about the values in a texture."""

from __future__ import annotations

import ctypes
from typing import Any, Iterator

from ..native import lib
from ..report import counted
from ..wording import place_text, texel_text
from .sampler import reachable_levels
from .subject import Subject, listed


def _channels(stats: Any) -> list[Any]:
    return list(stats.channel[: stats.channels])


def _around(subject: Subject, place: Any) -> str:
    """A texprint of the texels near a place."""
    axes, box = subject.whole.axes, subject.part.box
    width, height = min(box.width, 4), min(box.height, 4)
    x = min(max(place.x - 1, box.x), box.x + box.width - width)
    y = min(max(place.y - 1, box.y), box.y + box.height - height)
    return subject.command(
        "texprint",
        level=subject.part.level or None,
        layer=place.layer if axes & lib.TD_AXIS_LAYER else None,
        face=place.face if axes & lib.TD_AXIS_FACE else None,
        slice=place.z if axes & lib.TD_AXIS_Z else None,
        region=listed(x, y, width, height),
    )


def non_finite(subject: Subject) -> Iterator[str]:
    channels = _channels(subject.stats)
    totals = {"NaN": sum(c.nan for c in channels), "infinite": sum(c.inf for c in channels)}
    found = [counted(count, f"{kind} value") for kind, count in totals.items() if count]
    if found:
        first = subject.stats.first_non_finite
        yield (
            f"{' and '.join(found)}, the first at {place_text(first, subject.whole.axes)}; "
            f"{_around(subject, first)} shows it"
        )


def _looks_empty(subject: Subject, level: int) -> bool:
    part = lib.td_level_part(subject.layout, level)
    # A level that the filter made from a small patch on black has its data in the same place.
    used, box = subject.stats.used, part.box
    block = subject.type_info.block
    for start, side in (("x", "width"), ("y", "height"), ("z", "depth")):
        size, first = getattr(box, side), getattr(used, start)
        begin = min(first >> level, size - 1) // block * block
        end = (((first + getattr(used, side) - 1) >> level) // block + 1) * block
        setattr(box, start, begin)
        setattr(box, side, min(end, size) - begin)
    part.first_layer, part.layers = subject.part.first_layer, subject.part.layers
    part.first_face, part.faces = subject.part.first_face, subject.part.faces
    empty = ctypes.c_bool()
    lib.td_part_looks_empty(subject.texture.stored(), part, ctypes.byref(empty))
    return empty.value


def _may_shrink_to_zero(subject: Subject, level: int) -> bool:
    """Whether picking or averaging the texels of level 0 could well give this level only zeros."""
    stats = subject.stats
    channels = _channels(stats)
    if lib.td_part_texels(lib.td_level_part(subject.layout, level)) < 16 * subject.whole.layers:
        return all(c.zero * 4 > stats.texels or c.min < 0 < c.max for c in channels)
    return all(c.zero * 100 > stats.texels * 99 for c in channels)


def empty_mip_levels(subject: Subject) -> Iterator[str]:
    texture, description = subject.texture, subject.description
    if not description.has_sampler or description.storage == lib.TD_STORAGE_SPARSE:
        return
    if (
        texture.reinterpreted
        or texture.sampled
        or subject.part.level
        or not subject.stats.used.width
    ):
        return
    levels = [n for n in reachable_levels(description) if n and _looks_empty(subject, n)]
    if not all(_may_shrink_to_zero(subject, level) for level in levels):
        which = f"level {levels[0]} is"
        if levels[1:]:
            which = f"levels {', '.join(map(str, levels))} are"
        yield (
            f"level 0 has data, but {which} empty and within the sampler's reach; fill every level "
            f"(CUDA generates none), or set maxMipmapLevelClamp = {levels[0] - 1}. "
            f"{subject.look(level='all')} shows them"
        )


def constant(subject: Subject) -> Iterator[str]:
    stats = subject.stats
    texels = stats.texels
    channels = _channels(stats)
    if texels < 2 or not all(
        c.nan == texels or (c.min == c.max and not c.nan and not c.inf) for c in channels
    ):
        return
    value = texel_text(
        [c.min for c in channels], subject.texture.values().contents.layout.format.type
    )
    yield (
        f"every texel{'' if subject.is_whole else ' of this part'} is "
        f"{value}: perhaps it was never written. Stop "
        "after the upload or the kernel that fills it, and add --sync if that work may be queued"
    )


def sparse_holes(subject: Subject) -> Iterator[str]:
    if subject.stats.holes:
        yield (
            f"no memory is mapped behind {counted(subject.stats.holes, 'texel')} of this sparse "
            "texture, which the statistics leave out; cuMemMapArrayAsync maps tiles"
        )
