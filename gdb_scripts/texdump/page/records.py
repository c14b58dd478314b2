"""What the viewer is told about a dump and its parts."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Sequence

from .. import report, stats
from ..describe import describe
from ..errors import Error
from ..native import enum_name, lib
from ..survey import findings_of

if TYPE_CHECKING:
    from ..texture import Texture

_AXES = ("x", "y", "z", "face", "layer")


def part_record(part: Any) -> dict[str, Any]:
    box = part.box
    return {
        "level": part.level,
        "start": dict(zip(_AXES, (box.x, box.y, box.z, part.first_face, part.first_layer))),
        "size": dict(zip(_AXES, (box.width, box.height, box.depth, part.faces, part.layers))),
        "axes": [axis for axis in _AXES if part.axes & getattr(lib, f"TD_AXIS_{axis.upper()}")],
    }


def texture_record(texture: Texture, parts: Sequence[Any], levels: Any) -> dict[str, Any]:
    layout, format_ = texture.layout, texture.values().contents.layout.format
    number = lib.td_type_info(format_.type).contents
    words = (
        report.size(layout),
        report.format_name(layout.format),
        report.part_words(layout, parts),
        report.sampled_words(texture, parts) if texture.sampled else "",
    )
    description = describe(texture)
    try:
        found = [each._asdict() for each in findings_of(texture, parts, levels, notes=True)]
    except Error as error:  # the texels are there, so the page is still worth having
        found = [{"id": "not checked", "severity": "note", "message": str(error)}]
    return {
        "name": description.pop("name"),
        "summary": ", ".join(filter(None, words)),
        "description": description,
        "findings": found,
        "number": enum_name("TD_NUMBER_", number.number),
        "bytes": number.bytes,
        "channels": format_.channels,
        "ranges": [(each.min, each.max) for each in stats.channels(levels)],
    }


def look_record(mapping: Any, options: Any) -> dict[str, Any]:
    """The first view, which is what a picture file would show."""
    return {
        "channels": mapping.channels.decode(),
        "low": mapping.low,
        "high": mapping.high,
        "fill": mapping.fill_value if mapping.has_fill else None,
        "fillIsGiven": options.fill == lib.TD_FILL_VALUE,
        "colormap": options.colormap.decode() if options.colormap else "gray",
        "srgb": options.srgb,
        "flip": options.flip,
        "zoom": options.zoom,
    }
