"""texshow: the picture, in the terminal."""

from __future__ import annotations

import functools
import re

import gdb

from ...language import request
from ...language.line import Line
from ...native import lib
from ...native.texture import Texture
from ...text import findings, output, summary, terminal
from ..expressions import READ
from ..overrides import overridden
from ..subject import opened

_INTERPRETER = re.compile(rb"\0--?(i|ui|interp\w*)[=\0]+(?!console\0)")
#: gdb's console would count the bytes of a picture as columns, then break its lines and page it.
_UNPAGED = {"width": "unlimited", "height": "unlimited"}


def _in_tui() -> bool:
    try:
        return "not active" not in gdb.execute("info win", to_string=True)
    except gdb.error:  # built without the TUI
        return False


@functools.lru_cache(maxsize=None)
def _behind_mi() -> bool:
    with open("/proc/self/cmdline", "rb") as file:
        own_arguments = file.read().partition(b"\0--args\0")[0] + b"\0"
    return bool(_INTERPRETER.search(own_arguments))


def _window() -> terminal.Window:
    """Behind MI or the TUI, gdb's output is not what the terminal gets."""
    if _in_tui():
        columns, lines = (gdb.parameter(name) for name in ("width", "height"))
        return terminal.Window(int(str(columns or 80)), int(str(lines or 24)))
    return terminal.find_window(direct=not _behind_mi())


def _show(texture: Texture, options: lib.td_picture_options, window: terminal.Window) -> None:
    texture.shown()  # a freed array fails here, and not for its lack of a size
    parts = texture.parts()
    with texture.painted(parts, options) as (picture, levels):
        text = terminal.render(picture, window, options.zoom)
        line = summary.summary(texture, parts, levels, picture.mapping)
    warnings = findings.lines(findings.after_dump(texture, parts, levels))
    with overridden({} if _behind_mi() else _UNPAGED):
        gdb.write(text)
        output.say("\n".join([line, *warnings]))


def run(line: Line) -> None:
    wanted, options, window = request.of(line, READ), request.picture(line, READ), _window()
    with opened(wanted) as subject:
        subject.each(lambda texture: _show(texture, options, window))
