"""Makes the JSON records that tell the viewer about a dump and its parts.

The .js files read these keys by name, so the two must change together.
"""

from __future__ import annotations

from typing import Any, Sequence

from ..language.reader import colormap_names
from ..native import enum_name, lib
from ..native.texture import Texture, channels
from ..text import findings, summary
from ..text.as_json import describe
from ..text.words import format_name

_AXES = ("x", "y", "z", "face", "layer")


def part_entry(part: lib.td_part, fold: int) -> dict[str, Any]:
    """Describes one level. `fold` is the width at which a single long row is wrapped, or 0."""
    box = part.box
    return {
        "level": part.level,
        "fold": fold,
        "start": dict(zip(_AXES, (box.x, box.y, box.z, part.first_face, part.first_layer))),
        "size": dict(zip(_AXES, (box.width, box.height, box.depth, part.faces, part.layers))),
        "axes": [axis for axis in _AXES if part.axes & getattr(lib, f"TD_AXIS_{axis.upper()}")],
    }


def texture_entry(
    texture: Texture, parts: Sequence[lib.td_part], levels: Sequence[lib.td_stats]
) -> dict[str, Any]:
    layout, format_ = texture.layout, texture.shown().layout.format
    number = lib.td_type_info(format_.type)
    words = (
        summary.size(layout),
        format_name(layout.format),
        summary.part_words(layout, parts),
        summary.sampled_words(texture, parts) if texture.sampled else "",
    )
    description = describe(texture)
    found = findings.after_dump(texture, parts, levels, notes=True)
    return {
        "name": description.pop("name"),
        "summary": ", ".join(filter(None, words)),
        "description": description,
        "findings": found,
        "number": enum_name("TD_NUMBER_", number.number),
        "bytes": number.bytes,
        "isBool": format_.type == lib.TD_TYPE_BOOL,
        "channels": format_.channels,
        "strides": _strides(texture),
        "ranges": [(each.min, each.max) for each in channels(levels)],
    }


def _strides(texture: Texture) -> list[int] | None:
    """Returns a buffer's steps in bytes to the next image, row, texel and channel."""
    native = texture.native
    if texture.reference.kind != "pointer" or native.video or native.unpadded:
        return None
    return [native.strides.image, native.strides.y, native.strides.x, native.strides.channel]


def look_entry(mapping: lib.td_mapping, options: lib.td_picture_options) -> dict[str, Any]:
    """Describes how the viewer first shows the dump, which is as a picture file would."""
    return {
        "colours": mapping.picks[: mapping.colours],
        "alpha": mapping.picks[mapping.colours] if mapping.picked > mapping.colours else None,
        "low": mapping.low,
        "high": mapping.high,
        "clips": bool(mapping.below.count or mapping.above.count),
        "exposure": mapping.exposure,
        "log": mapping.log,
        "fill": mapping.fill_value if mapping.has_fill else None,
        "fillIsGiven": options.fill == lib.TD_FILL_VALUE,
        "colormap": options.colormap.decode() if options.colormap else "gray",
        "srgb": options.srgb,
        "flip": options.flip,
        "zoom": options.zoom,
    }


def palette() -> dict[str, Any]:
    """Returns the plugin's own colours, so that the page's always equal a PNG's."""
    ramps = {name: lib.td_colormap_find(name.encode()).colours for name in colormap_names()}
    marks = lib.td_mark_colours()
    return {
        "colormaps": {name: [colour[:] for colour in ramp] for name, ramp in ramps.items()},
        "special": {name: getattr(marks, name)[:3] for name in ("nan", "inf", "fill", "hole")},
    }
