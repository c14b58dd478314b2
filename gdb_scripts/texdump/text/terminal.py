"""Turns a picture into what a terminal shows: kitty's graphics protocol, or half blocks."""

from __future__ import annotations

import base64
import ctypes
import fcntl
import os
import shutil
import struct
import termios
import zlib
from typing import Mapping, NamedTuple

from ..errors import Error
from ..native import lib

_USUAL_CELL = (8, 16)
#: For the summary line, which may wrap, and the prompt.
_LINES_KEPT = 3
_KITTY_CHUNK = 4096
#: A picture of a few texels is easier to read when it does not fill the window.
_LARGEST_TEXEL_IN_CELLS = 8


class Window(NamedTuple):
    columns: int
    lines: int
    kitty: bool = False
    #: Pixels in one cell, across and down.
    cell: tuple[int, int] = (1, 2)


def has_kitty_graphics(environment: Mapping[str, str]) -> bool:
    """Judges by the environment: asking the terminal would swallow what the user typed ahead."""
    term = environment.get("TERM", "")
    if "TMUX" in environment or term.startswith(("screen", "tmux")):
        return False
    return (
        term in ("xterm-kitty", "xterm-ghostty", "wezterm")
        or environment.get("TERM_PROGRAM") in ("WezTerm", "ghostty")
        or ("KITTY_WINDOW_ID" in environment and "TERM_PROGRAM" not in environment)
    )


def find_window(direct: bool) -> Window:
    """The window on standard output. `direct` is false if a front end stands in between."""
    wanted = os.environ.get("TEXDUMP_TERMINAL", "")
    if wanted not in ("", "kitty", "blocks"):
        raise Error(f"TEXDUMP_TERMINAL is '{wanted}'; set it to kitty or blocks, or unset it")
    lines = columns = width = height = 0
    if direct and os.isatty(1):
        size = fcntl.ioctl(1, termios.TIOCGWINSZ, bytes(8))
        lines, columns, width, height = struct.unpack("4H", size)
        wanted = wanted or ("kitty" if has_kitty_graphics(os.environ) else "blocks")
    if not (lines and columns):
        columns, lines = shutil.get_terminal_size()
    if wanted != "kitty":
        return Window(columns or 80, lines or 24)
    cell = (width // columns or _USUAL_CELL[0], height // lines or _USUAL_CELL[1])
    return Window(columns, lines, True, cell)


def fitted_size(width: int, height: int, window: Window, zoom: int | None) -> tuple[int, int]:
    """The largest size that fits. Enlarging is by whole factors, so all texels look alike."""
    across, down = window.cell
    # A line that reaches the last column makes some terminals add an empty one.
    room = max(window.columns - 1, 1) * across, max(window.lines - _LINES_KEPT, 1) * down
    scale = min(room[0] / width, room[1] / height, zoom or _LARGEST_TEXEL_IN_CELLS * across)
    if scale >= 1:
        scale = int(scale)
    # A single row or column of texels stays thick enough to see.
    return (
        max(round(width * scale), across if width == 1 else 1),
        max(round(height * scale), down if height == 1 else 1),
    )


def render(picture: lib.td_picture, window: Window, zoom: int | None = None) -> str:
    """The text that shows a picture, ending with a new line."""
    width, height = fitted_size(picture.width, picture.height, window, zoom)
    rgb = (ctypes.c_uint8 * (width * height * 3))()
    lib.td_terminal_resize(picture, width, height, window.cell[1] // 2 + 1, rgb)
    if window.kitty:
        return _kitty(bytes(rgb), width, height)
    cells = (width + 1) * ((height + 1) // 2)
    text = ctypes.create_string_buffer(cells * lib.TD_TERMINAL_CELL_BYTES)
    length = lib.td_terminal_blocks(rgb, width, height, text)
    return text.raw[:length].decode()


def _kitty(rgb: bytes, width: int, height: int) -> str:
    payload = base64.b64encode(zlib.compress(rgb, 1)).decode()
    # q=2: the terminal's reply would arrive at gdb's prompt.
    keys = f"a=T,f=24,o=z,q=2,s={width},v={height},"
    chunks = []
    for start in range(0, len(payload), _KITTY_CHUNK):
        end = start + _KITTY_CHUNK
        chunks.append(f"\033_G{keys}m={int(end < len(payload))};{payload[start:end]}\033\\")
        keys = ""
    return "".join(chunks) + "\n"
