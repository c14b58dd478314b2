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

#: The width and height that a character cell is taken to have if the terminal does not say.
_DEFAULT_CELL_PIXELS = (8, 16)
#: These lines are left free for the summary line, which may wrap, and for the prompt.
_RESERVED_LINES = 3
#: kitty's protocol allows this much base64 in one escape sequence.
_KITTY_CHUNK_BYTES = 4096
#: A picture of a few texels is easier to read when it does not fill the window.
_LARGEST_TEXEL_IN_CELLS = 8
#: The traditional size of a terminal, for one that reports none.
_DEFAULT_COLUMNS = 80
_DEFAULT_LINES = 24
#: A struct winsize has four 16-bit fields.
_WINSIZE_BYTES = 8


class Window(NamedTuple):
    columns: int
    lines: int
    kitty: bool = False
    #: The pixels in one cell, across and down. The default is that of half blocks.
    cell: tuple[int, int] = (1, 2)


def has_kitty_graphics(environment: Mapping[str, str]) -> bool:
    """Guesses from the environment whether the terminal knows kitty's graphics protocol.

    Asking the terminal itself would swallow what the user has typed ahead.
    """
    term = environment.get("TERM", "")
    if "TMUX" in environment or term.startswith(("screen", "tmux")):
        return False
    return (
        term in ("xterm-kitty", "xterm-ghostty", "wezterm")
        or environment.get("TERM_PROGRAM") in ("WezTerm", "ghostty")
        or ("KITTY_WINDOW_ID" in environment and "TERM_PROGRAM" not in environment)
    )


def find_window(direct: bool) -> Window:
    """Describes the window on standard output.

    `direct` is false if a front end stands between the debugger and the terminal.
    """
    wanted = os.environ.get("TEXDUMP_TERMINAL", "")
    if wanted not in ("", "kitty", "blocks"):
        raise Error(f"TEXDUMP_TERMINAL is '{wanted}'; set it to kitty or blocks, or unset it")
    lines = columns = width = height = 0
    if direct and os.isatty(1):
        size = fcntl.ioctl(1, termios.TIOCGWINSZ, bytes(_WINSIZE_BYTES))
        lines, columns, width, height = struct.unpack("4H", size)
        wanted = wanted or ("kitty" if has_kitty_graphics(os.environ) else "blocks")
    if not (lines and columns):
        columns, lines = shutil.get_terminal_size()
    if wanted != "kitty":
        return Window(columns or _DEFAULT_COLUMNS, lines or _DEFAULT_LINES)
    cell = (width // columns or _DEFAULT_CELL_PIXELS[0], height // lines or _DEFAULT_CELL_PIXELS[1])
    return Window(columns, lines, True, cell)


def fitted_size(width: int, height: int, window: Window, zoom: int | None) -> tuple[int, int]:
    """Returns the largest size in pixels at which the picture fits the window.

    A picture is enlarged only by a whole factor, so that all its texels have the same size.
    """
    across, down = window.cell
    # A line that reaches the last column makes some terminals add an empty one.
    room = max(window.columns - 1, 1) * across, max(window.lines - _RESERVED_LINES, 1) * down
    scale = min(room[0] / width, room[1] / height, zoom or _LARGEST_TEXEL_IN_CELLS * across)
    if scale >= 1:
        scale = int(scale)
    # A single row or column of texels stays thick enough to see.
    return (
        max(round(width * scale), across if width == 1 else 1),
        max(round(height * scale), down if height == 1 else 1),
    )


def render(picture: lib.td_picture, window: Window, zoom: int | None = None) -> str:
    """Returns the text that shows a picture, ending with a new line."""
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
    # The keys say to show (a=T) RGB pixels (f=24) that are compressed with zlib (o=z). q=2
    # suppresses the terminal's reply, which would arrive at gdb's prompt.
    keys = f"a=T,f=24,o=z,q=2,s={width},v={height},"
    chunks = []
    for start in range(0, len(payload), _KITTY_CHUNK_BYTES):
        end = start + _KITTY_CHUNK_BYTES
        chunks.append(f"\033_G{keys}m={int(end < len(payload))};{payload[start:end]}\033\\")
        keys = ""
    return "".join(chunks) + "\n"
