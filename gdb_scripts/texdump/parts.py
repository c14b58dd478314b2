"""The part options, applied to a texture's layout."""

from __future__ import annotations

from typing import Any

from .arguments import Arguments
from .errors import Error
from .native import lib

_SIZES = {"x": "width", "y": "height", "z": "depth"}


def select(arguments: Arguments, layout: Any, all_levels: bool = False) -> list[Any]:
    """One `td_part` a level. `all_levels` makes every level the default for whole images.

    With several levels, a region or slice is given in level 0 and shrinks with the others.
    """
    level = arguments.level
    if arguments.reinterpretation.given:
        level = 0  # the reinterpretation has picked the level already
    elif level is None:
        level = "all" if all_levels and not (arguments.region or arguments.slice) else 0
    if isinstance(level, int):
        _check_index("level", level, layout.levels, "is not mipmapped")
        return [_part(arguments, layout, level)]
    top = _part(arguments, layout, 0)
    return [_shrunk(top, layout, each) for each in range(layout.levels)]


def select_one(arguments: Arguments, layout: Any) -> Any:
    """The `td_part`, for work that takes one level."""
    if arguments.level == "all":
        raise Error("this takes one level at a time; give --level a number")
    return select(arguments, layout)[0]


def shape(part: Any, channels: int) -> tuple[int, ...]:
    """The part's axes as an .npy file has them."""
    axes = (
        (lib.TD_AXIS_LAYER, part.layers),
        (lib.TD_AXIS_FACE, part.faces),
        (lib.TD_AXIS_Z, part.box.depth),
        (lib.TD_AXIS_Y, part.box.height),
        (lib.TD_AXIS_X, part.box.width),
    )
    sizes = tuple(size for bit, size in axes if part.axes & bit)
    return (*sizes, channels) if channels > 1 else sizes


def _check_index(name: str, index: int, count: int, lacking: str) -> None:
    if index >= count:
        has = f"has {name}s 0 to {count - 1}" if count > 1 else lacking
        raise Error(f"--{name} {index} is out of range: the texture {has}")


def _part(arguments: Arguments, layout: Any, level: int) -> Any:
    part = lib.td_level_part(layout, level)
    if arguments.layer is not None:
        lacking = "has only layer 0" if layout.layers else "is not layered"
        _check_index("layer", arguments.layer, part.layers, lacking)
        part.first_layer, part.layers = arguments.layer, 1
        part.axes &= ~lib.TD_AXIS_LAYER
    if arguments.face is not None:
        _check_index("face", arguments.face, part.faces, "is not a cubemap")
        part.first_face, part.faces = arguments.face, 1
        part.axes &= ~lib.TD_AXIS_FACE
    whole = f"level {level}" if layout.levels > 1 else "the texture"
    if arguments.region:
        _crop(part.box, arguments.region, whole)
    if arguments.slice:
        _slice(part, *arguments.slice, "the region" if arguments.region else whole)
    return part


def _crop(box: Any, region: tuple[int, ...], whole: str) -> None:
    count = len(region) // 2
    for (axis, size), start, length in zip(_SIZES.items(), region[:count], region[count:]):
        end = getattr(box, size)
        if start + length > end:
            raise Error(
                f"--region {','.join(map(str, region))} is out of range: it reaches "
                f"{axis} = {start + length - 1}, but {whole} has {axis} from 0 to {end - 1}"
            )
        setattr(box, axis, start)
        setattr(box, size, length)


def _slice(part: Any, axis: str, index: int, whole: str) -> None:
    start, length = getattr(part.box, axis), getattr(part.box, _SIZES[axis])
    bit = getattr(lib, f"TD_AXIS_{axis.upper()}")
    if not start <= index < start + length:
        has = f"{whole} has {axis} from {start} to {start + length - 1}"
        if not part.axes & bit:
            hint = "; --layer picks a layer" if part.axes & lib.TD_AXIS_LAYER else ""
            has = f"the texture has no {axis} axis{hint}"
        raise Error(f"--slice {axis}={index} is out of range: {has}")
    setattr(part.box, axis, index)
    setattr(part.box, _SIZES[axis], 1)
    part.axes &= ~bit


def _shrunk(top: Any, layout: Any, level: int) -> Any:
    part = lib.td_part.from_buffer_copy(top)
    part.level = level
    whole = lib.td_level_part(layout, level).box
    for axis, size in _SIZES.items():
        length = max(1, getattr(top.box, size) >> level)
        setattr(part.box, size, length)
        setattr(part.box, axis, min(getattr(top.box, axis) >> level, getattr(whole, size) - length))
    return part
