"""Words the full description that `texinfo TEXTURE` prints.

Most fields are taken from the data that `as_json` makes, so that the two forms agree.
"""

from __future__ import annotations

import ctypes
from typing import Any, Iterator

from ..native import lib
from ..native.texture import Texture
from . import as_json, findings, output, summary
from .words import channel_names, counted, format_name, number

_BARS = "▁▂▃▄▅▆▇█"
_BINS = 16
#: A histogram reads the texels once more for each channel. So for a part that is larger than this,
#: it covers only one image.
_HISTOGRAM_BYTES = 256 << 20
#: The columns of the statistics from min to zero, which align on the right.
_NUMBER_COLUMNS = range(1, 7)

_RESOURCES = {
    "array": "CUDA array",
    "mipmapped_array": "mipmapped array",
    "linear": "linear memory at",
    "pitch2d": "pitched memory at",
}


def _memory(data: dict[str, Any], description: lib.td_description) -> str:
    words = [f"{_RESOURCES[data['resource']]} {data['address']}"]
    if data["storage"] != "device":
        words.append(data["storage"])
    if data["resource"] == "pitch2d":
        row = lib.td_row_bytes(description.stored.format, description.stored.width)
        words.append(f"pitch {data['pitch']} bytes for rows of {row}")
    elif data["resource"] == "linear" and description.stored.height > 1:
        # Linear memory has rows only if a buffer's type gives them.
        words.append(f"rows {data['pitch']} bytes apart")
    if data["capacity"] and description.context:  # Plain host memory has no known allocation.
        words.append(f"{data['capacity']} bytes to the allocation's end")
    return ", ".join(words)


def _layout(layout: lib.td_layout) -> str:
    return f"{summary.size(layout)}, {format_name(layout.format)}"


def _view(view: dict[str, Any]) -> str:
    return (
        f"{view['format']}, levels {view['first_level']}..{view['last_level']}, "
        f"layers {view['first_layer']}..{view['last_layer']}"
    )


def _sampler(sampler: dict[str, Any], is_normalized: bool) -> Iterator[tuple[str, str]]:
    def switch(name: str) -> str:
        return "on" if sampler[name] else "off"

    modes = ", ".join(f"{axis} {mode}" for axis, mode in zip("xyz", sampler["address"]))
    if "border" in sampler["address"]:
        colour = sampler["border"] and f"({', '.join(map(number, sampler['border']))})"
        modes += f"; border colour {colour or 'not known with this driver'}"
    units = "normalised (0..1)" if is_normalized else "in texels (not normalised)"
    if is_normalized and not sampler["normalized_coords"]:
        units += ", as always for mipmaps and cubemaps"
    yield "coordinates", units
    yield "address", modes
    yield "filter", f"{sampler['filter']}; anisotropy {sampler['max_anisotropy']}"
    yield "read mode", f"{sampler['read_mode'].replace('_', ' ')}; sRGB {switch('srgb')}"
    yield (
        "mipmapping",
        f"{sampler['mip_filter']}; bias {number(sampler['mip_bias'])}; "
        f"clamp {number(sampler['mip_min'])}..{number(sampler['mip_max'])}",
    )
    flags = ("seamless_cubemap", "exact_trilinear")
    yield "flags", "; ".join(f"{flag.replace('_', ' ')} {switch(flag)}" for flag in flags)


def _fetch(fetch: str, description: lib.td_description) -> str:
    """Adds to the name of the fitting fetch what a caller has to know of its units."""
    if not description.has_sampler:
        return f"{fetch}, with x in bytes"
    info = lib.td_type_info(description.layout.format.type)
    words = [fetch]
    if lib.td_is_promoted(description) and b"bc6h" not in info.name:
        signed = info.number == lib.TD_NUMBER_SIGNED or b"snorm" in info.name
        words.append("-1..1" if signed else "0..1")
        if info.srgb or (description.sampler.srgb and info.name in (b"uint8", b"unorm8")):
            words.append("sRGB decoded")
    return ", ".join(words)


def _fields(texture: Texture) -> Iterator[tuple[str, str]]:
    data, description = as_json.describe(texture), texture.description
    if data["device"] >= 0 and description.context:
        yield "device", f"{data['device']}, context {data['context']}"
    yield "memory", _memory(data, description)
    if description.stored.width:
        yield "texels", _layout(description.stored)
    if data["view"]:
        yield "view", f"{summary.size(description.layout)}, {_view(data['view'])}"
    if texture.native.reshaped:
        yield "read as", _layout(texture.layout.copy(format=texture.texel_format))
    if data["sampler"]:
        yield from _sampler(data["sampler"], lib.td_is_normalized(description))
    if data["fetch"]:
        yield "fetch", _fetch(data["fetch"], description)


def _histogram_part(source: lib.td_source, part: lib.td_part) -> lib.td_part:
    """Returns the part, or if it is too large, the middle slice of its first layer and face."""
    if lib.td_part_bytes(source.layout.format, part) <= _HISTOGRAM_BYTES:
        return part
    image = part.copy(layers=1, faces=1)
    image.box.z, image.box.depth = part.box.z + part.box.depth // 2, 1
    return image


def _histogram_bars(
    source: lib.td_source, part: lib.td_part, index: int, channel: lib.td_channel_stats
) -> str:
    if not channel.min < channel.max:
        return ""
    bins = _BINS
    if lib.td_type_info(source.layout.format.type).number != lib.TD_NUMBER_FLOAT:
        # With more bins than there are integers in the range, some would look like gaps.
        bins = min(bins, int(channel.max - channel.min) + 1)
    counts = (ctypes.c_uint64 * bins)()
    lib.td_histogram(source, part, index, channel.min, channel.max, bins, counts)
    # Any count above zero gets a bar, since a few stray values are often what the user looks for.
    bars = (_BARS[(count * len(_BARS) - 1) // max(counts)] if count else " " for count in counts)
    return f"|{''.join(bars)}|"


def _statistics(texture: Texture, part: lib.td_part, stats: lib.td_stats) -> list[str]:
    source = texture.values()
    what = [summary.part_words(texture.layout, [part]), counted(stats.texels, "texel")]
    if stats.holes:
        what.append(f"{stats.holes} more unmapped")
    if texture.sampled:
        what.append(summary.sampled_words(texture, [part]))
    image = _histogram_part(source, part)
    scope = (
        "" if bytes(image) == bytes(part) else f" of {summary.part_words(texture.layout, [image])}"
    )
    rows = [["", "min", "max", "mean", "NaN", "inf", "zero", f"histogram{scope}"]]
    names = channel_names(stats.channels, bool(texture.native.video))
    for index, each in enumerate(stats.channel[: stats.channels]):
        numbers = map(number, (each.min, each.max, each.mean))
        counts = map(str, (each.nan, each.inf, each.zero))
        rows.append([names[index], *numbers, *counts, _histogram_bars(source, image, index, each)])
    table = output.table(rows, right=_NUMBER_COLUMNS)
    return [_row("statistics", ", ".join(filter(None, what))), *(f"    {row}" for row in table)]


def _row(label: str, text: str) -> str:
    return f"  {label:<13}{text}"


def lines(texture: Texture) -> list[str]:
    inspection = texture.inspect()
    found = [summary.title(texture), *(_row(*field) for field in _fields(texture))]
    for part, stats in zip(inspection.parts, inspection.levels):
        found += _statistics(texture, part, stats)
    if inspection.read_error:
        found.append(_row("statistics", f"none: {inspection.read_error}"))
    return found + findings.lines(findings.records(texture, inspection.findings, inspection.levels))
