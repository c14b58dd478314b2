"""Where a coordinate lands, by the rules of CUDA's texture unit.

This only explains a fetch. The value always comes from the hardware.
"""

from __future__ import annotations

import ctypes
import itertools
import math
from typing import Any, NamedTuple, Sequence

from .native import enum_name, lib

_WEIGHT_STEPS = 256  # filter weights have 8 fractional bits
_FAR = 2.0**40


class Axis(NamedTuple):
    name: str
    size: int
    #: In texels: texel i covers i up to i + 1.
    position: float
    mode: str
    #: Texels, None for the border, with their weights.
    taps: list[tuple[int | None, float]]
    #: Whether the address mode came into play.
    outside: bool


class Tap(NamedTuple):
    level: int
    #: None for the border.
    texel: tuple[int, ...] | None
    weight: float


class Footprint(NamedTuple):
    level: float
    layer: int
    face: int
    #: At the finest level used.
    axes: list[Axis]
    taps: list[Tap]


def single(value: float) -> float:
    return ctypes.c_float(value).value


def is_normalized(description: Any) -> bool:
    """The driver normalises a mipmapped texture's coordinates whatever its sampler says."""
    return bool(
        description.sampler.normalized_coords
        or description.resource == lib.TD_RESOURCE_MIPMAPPED_ARRAY
    )


def reached_level(description: Any, lod: float) -> float:
    sampler = description.sampler
    if description.resource != lib.TD_RESOURCE_MIPMAPPED_ARRAY:
        return 0.0
    level = min(max(lod + sampler.mip_bias, sampler.mip_min), sampler.mip_max)
    level = min(max(level, 0.0), description.layout.levels - 1.0)
    if sampler.mip_filter == lib.TD_FILTER_POINT:
        return float(math.floor(level + 0.5))
    return math.floor(level * _WEIGHT_STEPS) / _WEIGHT_STEPS


def _addressed(index: int, size: int, mode: str) -> int | None:
    if mode == "wrap":
        return index % size
    if mode == "mirror":
        return min(index % (2 * size), -(index + 1) % (2 * size))
    if mode == "border":
        return index if 0 <= index < size else None
    return min(max(index, 0), size - 1)


def _axis(name: str, size: int, position: float, mode: str, linear: bool) -> Axis:
    position = 0.0 if math.isnan(position) else min(max(position, -_FAR), _FAR)
    taps = [(math.floor(position), 1.0)]
    if linear:
        first, steps = divmod(math.floor((position - 0.5) * _WEIGHT_STEPS + 0.5), _WEIGHT_STEPS)
        share = steps / _WEIGHT_STEPS
        taps = [(first, 1 - share), (first + 1, share)][: 2 if share else 1]
    outside = any(not 0 <= index < size for index, _ in taps)
    addressed = [(_addressed(index, size, mode), weight) for index, weight in taps]
    return Axis(name, size, position, mode, addressed, outside)


def _cube_face(x: float, y: float, z: float) -> tuple[int, list[float]]:
    """The face that a direction points at, and the place on it from 0 to 1."""
    if abs(z) >= abs(x) and abs(z) >= abs(y):
        face, major, s, t = (4, z, x, -y) if z >= 0 else (5, -z, -x, -y)
    elif abs(y) >= abs(x):
        face, major, s, t = (2, y, x, z) if y >= 0 else (3, -y, x, -z)
    else:
        face, major, s, t = (0, x, -z, -y) if x >= 0 else (1, -x, z, -y)
    return face, [(side / major + 1) / 2 if major else 0.5 for side in (s, t)]


def _axes(description: Any, level: int, at: Sequence[float]) -> list[Axis]:
    layout, sampler = description.layout, description.sampler
    box = lib.td_level_part(layout, level).box
    if description.resource == lib.TD_RESOURCE_LINEAR:
        return [_axis("x", box.width, at[0], "border", False)]
    cube = layout.shape == lib.TD_SHAPE_CUBE
    normalized = cube or is_normalized(description)
    axes = []
    for name, size, value, code in zip(
        "xyz", (box.width, box.height, box.depth), at, sampler.address
    ):
        mode = enum_name("TD_ADDRESS_", code)
        if mode in ("wrap", "mirror") and not normalized:
            mode = "clamp"
        if cube and sampler.seamless_cubemap:
            mode = "clamp"
        position = value * size if normalized else value
        axes.append(_axis(name, size, position, mode, sampler.filter == lib.TD_FILTER_LINEAR))
    return axes


def locate(description: Any, at: Sequence[float], layer: int, lod: float | None) -> Footprint:
    face = 0
    if description.layout.shape == lib.TD_SHAPE_CUBE:
        face, at = _cube_face(*at)
    level = reached_level(description, lod or 0.0)
    finest, share = int(level), level % 1
    weights: dict[tuple[int, tuple[int, ...] | None], float] = {}
    for index, level_weight in [(finest, 1 - share), (finest + 1, share)][: 2 if share else 1]:
        for corner in itertools.product(*(axis.taps for axis in _axes(description, index, at))):
            texel = tuple(i for i, _ in corner if i is not None)
            key = (index, texel if len(texel) == len(corner) else None)
            weights[key] = weights.get(key, 0) + level_weight * math.prod(w for _, w in corner)
    taps = [Tap(index, texel, weight) for (index, texel), weight in weights.items()]
    last_layer = max(description.layout.layers - 1, 0)
    # The layer is unsigned in the hardware, so a negative one clamps to the last.
    layer = min(layer & 0xFFFF, last_layer)
    return Footprint(level, layer, face, _axes(description, finest, at), taps)
