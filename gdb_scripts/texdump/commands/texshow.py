"""texshow: the picture, in the terminal."""

from __future__ import annotations

import functools
import re

import gdb

from .. import output, parts, report, survey, terminal
from ..arguments import Arguments
from ..overrides import overridden
from ..picture import painted
from ..subject import opened
from ..texture import Texture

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


def _show(texture: Texture, arguments: Arguments, window: terminal.Window) -> None:
    source, options = texture.values(), arguments.picture_options
    picked = parts.select(arguments, texture.layout)
    with painted(source, picked, options) as (picture, levels):
        text = terminal.render(picture, window, arguments.zoom)
        line = report.summary(texture, picked, levels, picture.mapping)
    warnings = report.finding_lines(survey.warnings(texture, picked, levels))
    with overridden({} if _behind_mi() else _UNPAGED):
        gdb.write(text)
        output.say("\n".join([line, *warnings]))


def run(arguments: Arguments) -> None:
    window = _window()
    with opened(arguments) as subject:
        subject.require_some()
        subject.each(lambda texture, _: _show(texture, arguments, window))
