"""Statistics as Python sees them. The plugin does the counting."""

from __future__ import annotations

import ctypes
import math
from typing import Any, Iterable, NamedTuple, Sequence

from .native import lib


class Channel(NamedTuple):
    """Minimum, maximum and mean are over the finite values, and NaN if there are none."""

    min: float
    max: float
    mean: float
    nan: int
    inf: int
    zero: int
    finite: int


def compute(source: Any, part: Any) -> Any:
    """The part's `td_stats`."""
    stats = lib.td_stats()
    lib.td_stats_compute(source, part, stats)
    return stats


def histogram(source: Any, part: Any, index: int, channel: Channel, bins: int) -> list[int]:
    counts = (ctypes.c_uint64 * bins)()
    lib.td_histogram(source, part, index, channel.min, channel.max, bins, counts)
    return list(counts)


def merge(channels: Sequence[Channel]) -> Channel:
    if len(channels) == 1:
        return channels[0]
    filled = [each for each in channels if each.finite]
    finite = sum(each.finite for each in filled)
    return Channel(
        min((each.min for each in filled), default=math.nan),
        max((each.max for each in filled), default=math.nan),
        sum(each.mean * each.finite for each in filled) / finite if finite else math.nan,
        sum(each.nan for each in channels),
        sum(each.inf for each in channels),
        sum(each.zero for each in channels),
        finite,
    )


def _channels(stats: Any) -> list[Channel]:
    return [
        Channel(c.min, c.max, c.mean, c.nan, c.inf, c.zero, stats.texels - c.nan - c.inf)
        for c in stats.channel[: stats.channels]
    ]


def channels(levels: Iterable[Any]) -> list[Channel]:
    """Each channel over all these `td_stats`."""
    return [merge(each) for each in zip(*map(_channels, levels))]
