"""The words for a texture, a part and a mapping, and the line that reports a dump."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Iterable, Sequence

from . import stats
from .native import enum_name, lib
from .values import FACES

if TYPE_CHECKING:
    from .findings import Finding
    from .texture import Texture

_OBJECTS = {"mipmapped": "mipmapped array", "texref": "texture reference"}


def number(value: float) -> str:
    """Integers in full, anything else to six digits."""
    return f"{value:.0f}" if abs(value) < 2**32 and value == int(value) else f"{value:g}"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def format_name(format_: Any) -> str:
    return str(lib.td_format_name(format_).decode())


def object_noun(kind: str) -> str:
    """For a `Reference.kind` or an `enum td_object`'s name."""
    return _OBJECTS.get(kind, kind)


def title(texture: Texture) -> str:
    """`tex (texture 3)`, or `array (array 0x5581f0)`."""
    description = texture.description
    kind = enum_name("TD_OBJECT_", description.object)
    handle = description.handle if kind in ("texture", "surface") else hex(description.handle)
    return f"{texture.reference.name} ({object_noun(kind)} {handle})"


def dimensions(shape: int) -> int:
    return 1 if shape == lib.TD_SHAPE_1D else 3 if shape == lib.TD_SHAPE_3D else 2


def _extent(sized: Any, shape: int) -> str:
    return "x".join(map(str, (sized.width, sized.height, sized.depth)[: dimensions(shape)]))


def size(layout: Any) -> str:
    """`64x64 cubemap, 2 layers, 7 levels`."""
    words = [
        _extent(layout, layout.shape) + (" cubemap" if layout.shape == lib.TD_SHAPE_CUBE else "")
    ]
    if layout.layers:
        words.append(counted(layout.layers, "layer"))
    if layout.levels > 1:
        words.append(counted(layout.levels, "level"))
    return ", ".join(words)


def part_words(layout: Any, parts: Sequence[Any]) -> str:
    """What was picked of the texture; empty if that is all of it."""
    part, words = parts[0], []
    whole = lib.td_level_part(layout, part.level)
    if len(parts) < layout.levels:
        words.append(f"level {part.level} ({_extent(whole.box, layout.shape)})")
    if part.layers < whole.layers:
        words.append(f"layer {part.first_layer}")
    if part.faces < whole.faces:
        words.append(f"face {FACES[part.first_face]}")
    for axis, side in zip("xyz", ("width", "height", "depth")):
        start, length = getattr(part.box, axis), getattr(part.box, side)
        if length < getattr(whole.box, side):
            words.append(f"{axis}={start}" + (f"..{start + length - 1}" if length > 1 else ""))
    return ", ".join(words)


def sampled_words(texture: Texture, parts: Sequence[Any]) -> str:
    """The sampler's bias and clamps can keep it from the level that was asked for."""
    if texture.layout.levels == 1:
        return "sampled"
    reached = ", ".join(number(texture.sampled_level(part.level)) for part in parts)
    return f"sampled (the sampler reached level{'s' if len(parts) > 1 else ''} {reached})"


def mapping_words(mapping: Any) -> str:
    if mapping.scaling == lib.TD_SCALING_EXACT:
        return ""
    span = f"{number(mapping.low)}..{number(mapping.high)}"
    how = {
        lib.TD_SCALING_AS_IS: "as is",
        lib.TD_SCALING_UNIT: "scaled from 0..1",
        lib.TD_SCALING_STRETCHED: f"stretched over {span}",
        lib.TD_SCALING_GIVEN: f"scaled from {span}",
    }[mapping.scaling]
    fill = f", fill {number(mapping.fill_value)}" if mapping.has_fill else ""
    return f"{mapping.channels.decode()} {how}{fill}".strip()


def range_words(channels: Sequence[stats.Channel]) -> str:
    names = "rgba" if len(channels) > 1 else ["values"]
    return ", ".join(
        f"{name} {number(each.min)}..{number(each.max)}" if each.finite else f"{name} not finite"
        for name, each in zip(names, channels)
    )


def summary(
    texture: Texture, parts: Sequence[Any], levels: Sequence[Any], mapping: Any, path: str = ""
) -> str:
    """One line. `levels` holds each part's `td_stats`."""
    layout = texture.layout
    extent, _, counts = size(layout).partition(", ")
    what = [f"{extent} {format_name(layout.format)}", counts, part_words(layout, parts)]
    if texture.sampled:
        what.append(sampled_words(texture, parts))
    holes = sum(each.holes for each in levels)
    clauses = (
        f"{title(texture)}: {', '.join(filter(None, what))}" + (f" -> {path}" if path else ""),
        mapping_words(mapping),
        range_words(stats.channels(levels)),
        f"{counted(holes, 'texel')} unmapped" if holes else "",
    )
    return "; ".join(filter(None, clauses))


def finding_lines(found: Iterable[Finding]) -> list[str]:
    return [f"{each.severity}: {each.message} [{each.id}]" for each in found]
