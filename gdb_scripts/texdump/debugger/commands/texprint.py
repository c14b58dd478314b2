"""Implements `texprint`, which prints the values of texels as a grid."""

from __future__ import annotations

from ...language import request
from ...language.line import Line
from ...text import grid, output
from ..expressions import READ
from ..subject import opened


def run(line: Line) -> None:
    with opened(request.of(line, READ)) as subject:
        subject.each(lambda texture: output.say("\n".join(grid.lines(texture))))
