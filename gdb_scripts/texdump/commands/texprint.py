"""texprint: texel values as a grid."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Iterator

from .. import grid, output, parts, subject
from ..native import lib
from ..report import format_name
from ..wording import size_text

if TYPE_CHECKING:
    from ..arguments import Arguments
    from ..texture import Texture


def _heading(texture: Texture, part: Any) -> str:
    layout, shown = texture.layout, texture.values().contents.layout.format
    level = f" level {part.level}" if layout.levels > 1 else ""
    whole = size_text(lib.td_level_part(layout, part.level))
    text = f"{texture.reference.name}{level}: {whole} {format_name(layout.format)}"
    if texture.sampled or shown.type != layout.format.type:
        text += f", {'sampled' if texture.sampled else 'decoded'} as {format_name(shown)}"
    return text


def _hint(part: Any, shown: Any) -> str:
    picks = ["--region X,Y,W,H"]
    if shown.box.depth < part.box.depth:
        picks = ["--region X,Y,Z,W,H,D", "--slice"]
    picks += ["--layer"] if shown.layers < part.layers else []
    return (
        f"(a {size_text(shown)} corner of {size_text(part)}; pick another with {', '.join(picks)})"
    )


def _lines(texture: Texture, arguments: Arguments) -> Iterator[str]:
    source = texture.values()
    for part in parts.select(arguments, texture.layout):
        shown = grid.shown_part(source.contents.layout, part, asked=bool(arguments.region))
        table = list(grid.lines(source, shown))
        yield _heading(texture, part)
        yield from table
        if any(grid.HOLE in line for line in table):
            yield f"({grid.HOLE} is a hole, where no memory is mapped)"
        if lib.td_part_texels(shown) < lib.td_part_texels(part):
            yield _hint(part, shown)


def run(arguments: Arguments) -> None:
    with subject.opened(arguments) as opened:
        opened.require_some()
        opened.each(lambda texture, _: output.say("\n".join(_lines(texture, arguments))))
