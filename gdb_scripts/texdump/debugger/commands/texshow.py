"""Implements `texshow`, which draws a texture in the terminal."""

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

#: This matches an option on gdb's command line that chooses any interpreter but the console.
_INTERPRETER_OPTION = re.compile(rb"\0--?(i|ui|interp\w*)[=\0]+(?!console\0)")
#: gdb's console would count the bytes of a picture as columns, then break its lines and page it.
_UNPAGED = {"width": "unlimited", "height": "unlimited"}
#: The window's size if gdb's own width or height is unlimited.
_DEFAULT_COLUMNS, _DEFAULT_LINES = 80, 24


def _in_tui() -> bool:
    try:
        return "not active" not in gdb.execute("info win", to_string=True)
    except gdb.error:  # This gdb was built without the TUI.
        return False


@functools.lru_cache(maxsize=None)
def _behind_mi() -> bool:
    """Whether gdb was started with an interpreter such as MI, as an IDE starts it."""
    with open("/proc/self/cmdline", "rb") as file:
        own_arguments = file.read().partition(b"\0--args\0")[0] + b"\0"
    return bool(_INTERPRETER_OPTION.search(own_arguments))


def _window() -> terminal.Window:
    """Returns the window to draw in.

    Under MI or the TUI, gdb's output does not go straight to the terminal.
    """
    if _in_tui():
        columns, lines = (gdb.parameter(name) for name in ("width", "height"))
        return terminal.Window(
            int(str(columns or _DEFAULT_COLUMNS)), int(str(lines or _DEFAULT_LINES))
        )
    return terminal.find_window(direct=not _behind_mi())


def _show(texture: Texture, options: lib.td_picture_options, window: terminal.Window) -> None:
    # This comes first, so that a freed array is reported as freed and not as lacking a size.
    texture.shown()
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
