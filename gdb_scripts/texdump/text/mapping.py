"""Words how a picture's values became pixels: the channels, the range and what was clipped."""

from __future__ import annotations

from ..native import lib
from .words import counted, number, place_text


def _clipped(side: lib.td_clipped, words: tuple[str, str], layout: lib.td_layout) -> str:
    place = place_text(side.place, lib.td_level_part(layout, 0).axes)
    level = f" of level {side.level}" if layout.levels > 1 else ""
    return (
        f"{counted(side.count, 'value')} {words[0]} clipped "
        f"({words[1]} {number(side.farthest)} at {place}{level})"
    )


def _scaling(mapping: lib.td_mapping) -> str:
    span = f"{number(mapping.low)}..{number(mapping.high)}"
    how = {
        lib.TD_SCALING_AS_IS: "as is",
        lib.TD_SCALING_TRUTH: "as black and white",
        lib.TD_SCALING_UNIT: "scaled from 0..1",
        lib.TD_SCALING_STRETCHED: f"stretched over {span}",
        lib.TD_SCALING_GIVEN: f"scaled from {span}",
    }[mapping.scaling]
    names = mapping.channels.decode()
    if names[0].isdigit():
        names = f"{'channels' if mapping.picked > 1 else 'channel'} {names}"
    hint = f" (nearly black; try --range 0,{number(mapping.dim_top)})" if mapping.dim_top else ""
    return f"{names} {how}{hint}"


def words(mapping: lib.td_mapping, layout: lib.td_layout) -> str:
    """Returns the clause for a dump's summary. It is empty for a file that holds exact values."""
    if mapping.scaling == lib.TD_SCALING_EXACT:
        return ""
    sides = ((mapping.below, ("below", "minimum")), (mapping.above, ("above", "maximum")))
    clauses = (
        _scaling(mapping),
        "logarithmic" if mapping.log else "",
        f"exposure {mapping.exposure:+g}" if mapping.exposure else "",
        f"fill {number(mapping.fill_value)}" if mapping.has_fill else "",
        *(_clipped(side, names, layout) for side, names in sides if side.count),
    )
    return ", ".join(filter(None, clauses))
