"""Words a texture and a part of it, and makes the line that reports a dump."""

from __future__ import annotations

import math
from typing import Iterator, Sequence

from ..language.options import FACES, MATRICES
from ..native import enum_name, lib
from ..native.texture import Texture, channels
from . import findings, shapes
from . import mapping as mapping_text
from .words import channel_names, counted, dimensions, format_name, number

_OBJECTS = {"mipmapped": "mipmapped array", "texref": "texture reference"}


def title(texture: Texture) -> str:
    """Names a texture, as in `tex (texture 3)` or `array (array 0x5581f0)`."""
    description = texture.description
    kind = enum_name("TD_OBJECT_", description.object)
    handle = description.handle if kind in ("texture", "surface") else hex(description.handle)
    return f"{texture.reference.name} ({_OBJECTS.get(kind, kind)} {handle})"


def _extent(sized: lib.td_layout | lib.td_box, shape: int) -> str:
    return "x".join(map(str, (sized.width, sized.height, sized.depth)[: dimensions(shape)]))


def size(layout: lib.td_layout) -> str:
    """Words a layout's size, as in `64x64 cubemap, 2 layers, 7 levels`."""
    words = [
        _extent(layout, layout.shape) + (" cubemap" if layout.shape == lib.TD_SHAPE_CUBE else "")
    ]
    if layout.layers:
        words.append(counted(layout.layers, "layer"))
    if layout.levels > 1:
        words.append(counted(layout.levels, "level"))
    return ", ".join(words)


def part_words(layout: lib.td_layout, parts: Sequence[lib.td_part]) -> str:
    """Says which part of the texture was picked, or returns an empty string for all of it."""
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


def sampled_levels(texture: Texture, parts: Sequence[lib.td_part]) -> list[float]:
    return [lib.td_reached_level(texture.description, part.level) for part in parts]


def sampled_words(texture: Texture, parts: Sequence[lib.td_part]) -> str:
    """Says that the values were sampled, and for a mipmapped texture, at which levels.

    The sampler's bias and clamps can keep it from the level that was asked for.
    """
    if texture.layout.levels == 1:
        return "sampled"
    reached = ", ".join(map(number, sampled_levels(texture, parts)))
    return f"sampled (the sampler reached level{'s' if len(parts) > 1 else ''} {reached})"


def _colour_note(texture: Texture, mapping: lib.td_mapping) -> str:
    """Says what a picture has taken the channels for, where another reading is as likely."""
    if mapping.scaling == lib.TD_SCALING_EXACT:
        return ""
    if texture.native.video:
        matrix, _, full = MATRICES[max(texture.native.selection.matrix - 1, 0)].partition("-")
        advice = "" if texture.native.selection.matrix else " (--yuv gives others)"
        return f"colours by BT.{matrix[2:]} in {full or 'limited'} range{advice}"
    if (
        texture.reference.bgr
        and texture.layout.format.channels in (3, 4)
        and mapping.channels == b"rgb"
    ):
        return "OpenCV usually keeps blue first (--channels bgr)"
    return ""


def _ranges(found: Sequence[lib.td_channel_stats], of_planes: bool) -> str:
    spans = (
        "not finite" if math.isnan(each.min) else f"{number(each.min)}..{number(each.max)}"
        for each in found
    )
    names = channel_names(len(found), of_planes) if len(found) > 1 else ["values"]
    return ", ".join(map(" ".join, zip(names, spans)))


def _non_finite(found: Sequence[lib.td_channel_stats]) -> str:
    counts = {"NaN": sum(each.nan for each in found), "infinite": sum(each.inf for each in found)}
    return ", ".join(f"{count} {name}" for name, count in counts.items() if count)


def _remarks(texture: Texture, found: lib.td_findings, mapping: lib.td_mapping) -> Iterator[str]:
    """Yields the summary's last clauses: the plugin's remarks, and how a single row is drawn."""
    remarks = {each.name: findings.of_texture(texture, each) for each in findings.items(found)}
    # The UNSHAPED remark is no clause of its own, but follows the words for how the row is drawn.
    advice = remarks.pop(b"UNSHAPED", "")
    yield from remarks.values()
    if mapping.fold:
        yield f"folded into rows of {mapping.fold}{advice}"
    elif advice and mapping.scaling != lib.TD_SCALING_EXACT:
        yield f"drawn as one row{advice}"


def summary(
    texture: Texture,
    parts: Sequence[lib.td_part],
    levels: Sequence[lib.td_stats],
    mapping: lib.td_mapping,
    path: str = "",
) -> str:
    """Returns the one line that reports a dump. `levels` holds each part's statistics."""
    layout = texture.layout
    extent, _, counts = size(layout).partition(", ")
    what = [f"{extent} {format_name(texture.texel_format)}", counts, part_words(layout, parts)]
    if texture.sampled:
        what.append(sampled_words(texture, parts))
    holes, found = sum(each.holes for each in levels), channels(levels)
    clauses = (
        f"{title(texture)}: {', '.join(filter(None, what))}" + (f" -> {path}" if path else ""),
        shapes.clause(texture.reference),
        mapping_text.words(mapping, layout),
        _colour_note(texture, mapping),
        _ranges(found, bool(texture.native.video) and mapping.scaling == lib.TD_SCALING_EXACT),
        _non_finite(found),
        f"{counted(holes, 'texel')} unmapped" if holes else "",
        *_remarks(texture, lib.td_remarks_of(texture.native, parts, levels, len(parts)), mapping),
    )
    return "; ".join(filter(None, clauses))


def activity_notes(activity: int) -> list[str]:
    """Returns a note for each `enum td_activity` bit that is set."""
    notes = {
        lib.TD_ACTIVITY_CAPTURING: "a stream is capturing a graph, so the work sent to it has not "
        "run",
        lib.TD_ACTIVITY_QUEUED: "the GPU has work running or queued, so the contents may still "
        "change; --sync lets it finish first",
        lib.TD_ACTIVITY_UNASKED: "texdump cannot tell at this stop whether the GPU has work queued "
        "that will change the contents; --sync lets any finish first",
        lib.TD_ACTIVITY_UNSEEN: "with this driver texdump cannot see work or graph captures on "
        "non-blocking streams, here or at later stops; --sync lets such work finish first",
    }
    return [note for bit, note in notes.items() if activity & bit]
