"""Implements `texprint`, which prints the values of texels as a grid."""

from __future__ import annotations

from ...errors import Error
from ...language import request
from ...language.line import Line
from ...text import grid, output
from ..expressions import READ
from ..subject import opened


def _with_region(line: Line) -> Line:
    """Turns --at into the region of that one texel."""
    position = line.value("at", READ.position)
    if position is None:
        return line
    if line.has("region"):
        raise Error("give --at or --region, not both")
    region = ",".join(map(str, (*position, *[1] * len(position))))
    return line._replace(options={**line.options, "region": region})


def run(line: Line) -> None:
    with opened(request.of(_with_region(line), READ)) as subject:
        subject.each(lambda texture: output.say("\n".join(grid.lines(texture))))
