"""Findings about what the program asked of the sampler."""

from __future__ import annotations

import math
from typing import Any, Iterator

from ..native import enum_name, lib
from ..report import format_name
from .subject import Subject


def _mode(address: int) -> str:
    return enum_name("TD_ADDRESS_", address)


def reachable_levels(description: Any) -> range:
    """The mip levels that the sampler's clamp leaves."""
    sampler, last = description.sampler, description.layout.levels - 1
    low, high = (
        min(clamp, last) if clamp > 0 else 0 for clamp in (sampler.mip_min, sampler.mip_max)
    )
    if sampler.mip_filter == lib.TD_FILTER_POINT:
        low, high = math.floor(low + 0.5), math.ceil(high - 0.5)
    return range(math.floor(min(low, high)), math.ceil(high) + 1)


def mixed_address_modes(subject: Subject) -> Iterator[str]:
    description = subject.description
    if not description.has_sampler or description.layout.shape != lib.TD_SHAPE_3D:
        return
    x, y, z = description.sampler.address
    clamps = x == y and x in (lib.TD_ADDRESS_CLAMP, lib.TD_ADDRESS_BORDER)
    # Without normalised coordinates, wrap acts as clamp.
    if clamps and z == lib.TD_ADDRESS_WRAP and description.sampler.normalized_coords:
        yield (
            f"x and y use {_mode(x)}, but addressMode[2] is left at 0, which is wrap, so the first "
            f"and last slices run into each other; set addressMode[2] = "
            f"cudaAddressMode{_mode(x).title()}"
        )


def no_promotion(subject: Subject) -> Iterator[str]:
    description = subject.description
    if not description.has_sampler or not description.sampler.normalized_read:
        return
    texel_format = description.layout.format
    if texel_format.type in (lib.TD_TYPE_UINT32, lib.TD_TYPE_INT32):
        yield (
            f"the sampler asks for normalised floats, but {format_name(texel_format)} is never "
            "promoted; fetch integers, with "
            "cudaReadModeElementType or CU_TRSF_READ_AS_INTEGER, or store 8 or 16 bits"
        )


def ignored_settings(subject: Subject) -> Iterator[str]:
    description = subject.description
    if not description.has_sampler or description.storage == lib.TD_STORAGE_FREED:
        return
    sampler, layout = description.sampler, description.layout
    if description.resource == lib.TD_RESOURCE_LINEAR:
        asked = f"address mode {_mode(sampler.address[0])}"
        if sampler.filter == lib.TD_FILTER_LINEAR:
            asked = f"linear filtering and {asked}"
        yield (
            f"linear memory ignores {asked}: tex1Dfetch returns the element at an integer index, "
            "and 0 outside the texture; use an array or pitch-2D memory to sample"
        )
        return

    axes = {lib.TD_SHAPE_1D: "x", lib.TD_SHAPE_2D: "xy", lib.TD_SHAPE_3D: "xyz"}
    repeating = [
        f"{_mode(address)} on {axis}"
        for axis, address in zip(axes.get(layout.shape, ""), sampler.address)
        if address in (lib.TD_ADDRESS_WRAP, lib.TD_ADDRESS_MIRROR)
    ]
    if repeating and not sampler.normalized_coords:
        yield (
            f"clamp takes effect, not {' and '.join(repeating)}, because the coordinates are not "
            "normalised; to repeat the texture, set normalizedCoords = 1 and fetch at 0..1"
        )

    levels = reachable_levels(description)
    if len(levels) < layout.levels:
        reached = f"levels {levels[0]} to {levels[-1]}" if levels[1:] else f"level {levels[0]}"
        yield (
            f"the mip clamp {sampler.mip_min:g}..{sampler.mip_max:g} leaves only {reached} of "
            f"{layout.levels}; to reach all, set minMipmapLevelClamp = 0 and "
            f"maxMipmapLevelClamp = {layout.levels - 1}"
        )
