"""texshow in a real terminal (tmux), in a pty that claims to be kitty, and behind a pipe or MI."""

import base64
import fcntl
import os
import pty
import re
import shlex
import shutil
import struct
import subprocess
import termios
import time
import zlib

import numpy as np
import pytest
from support import machine
from support.process import TIMEOUT
from support.scene import Texture, write_scene

SMALL = Texture("uint8x4", (12, 7))
LARGE = Texture("uint8", (400, 160))
TOKEN = re.compile(r"\x1b\[([\d;]*)m|(.)")


def decode_blocks(text):
    """The pixels of the half blocks in some terminal output. -1 is the terminal's own colour."""
    rows, colours = [], {}
    for line in text.split("\n"):
        cells = []
        for codes, letter in TOKEN.findall(line):
            numbers = [int(code or 0) for code in codes.split(";")] if not letter else []
            while numbers:
                code = numbers.pop(0)
                if code in (38, 48):
                    colours[code], numbers = numbers[1:4], numbers[4:]
                for ground in {0: (38, 48), 39: (38,), 49: (48,)}.get(code, ()):
                    colours.pop(ground, None)
            if letter == "\u2580":
                cells.append([colours.get(ground, [-1] * 3) for ground in (38, 48)])
        rows += zip(*cells)
    return np.array(rows)


def enlarged(texture, factor):
    return texture.expected()[..., :3].repeat(factor, 0).repeat(factor, 1)


def command_line(debugger_name, folder, *commands):
    scene = write_scene(folder / "scene", [SMALL, LARGE])
    steps = [word for each in ("break ready", "run", *commands) for word in ("-ex", each)]
    program = ["--args", machine.program("scene"), scene]
    return [
        str(word) for word in (debugger_name, "-nx", "-q", "-ix", machine.LOADER, *steps, *program)
    ]


def environment(**more):
    inherited = {name: value for name, value in os.environ.items() if name != "TMUX"}
    return {**inherited, **machine.driver_environment(), "DEBUGINFOD_URLS": "", **more}


class Tmux:
    def __init__(self, folder):
        self._command = ["tmux", "-u", "-f", os.devnull, "-S", "tmux"]
        self._folder = folder

    def __call__(self, *words):
        options = {"cwd": self._folder, "env": environment(), "timeout": TIMEOUT}
        return subprocess.check_output([*self._command, *words], **options).decode()

    def screen(self, awaited):
        deadline = time.monotonic() + TIMEOUT
        while not re.search(awaited, self("capture-pane", "-p")):
            assert time.monotonic() < deadline, self("capture-pane", "-p")
            time.sleep(0.05)
        return self("capture-pane", "-p", "-e")

    def enter(self, line, awaited):
        self("send-keys", "-R")
        self("send-keys", "-l", line + "\r")
        return self.screen(awaited)


@pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")
@pytest.mark.usefixtures("new_debugger")
def test_half_blocks_in_a_real_terminal(debugger_name, tmp_path):
    tmux = Tmux(tmp_path)
    start = shlex.join(command_line(debugger_name, tmp_path))
    tmux("new-session", "-d", "-x", "101", "-y", "36", start)
    try:
        tmux.screen(r"(?s)Breakpoint 1, .*gdb\) *\n")
        shown = decode_blocks(tmux.enter("texshow textures[0]", "12x7 uint8x4"))
        assert np.array_equal(shown, enlarged(SMALL, 8))

        shown = decode_blocks(tmux.enter("texshow textures[1]", "400x160 uint8"))
        means = LARGE.expected().reshape(40, 4, 100, 4).mean(axis=(1, 3))
        assert np.abs(shown - means[..., None]).max() <= 0.5

        options = "--zoom 1 --flip --channels bgr"
        shown = decode_blocks(tmux.enter(f"texshow textures[0] {options}", "bgr as is"))
        assert np.array_equal(shown[:7], enlarged(SMALL, 1)[::-1, :, ::-1])
        assert (shown[7] == -1).all()

        tmux.enter("show width", "is 101")
        tmux.enter("continue", r"(?s)OK.*exited normally")
    finally:
        tmux("kill-server")


def test_kitty_graphics(tmp_path):
    reader, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 23, 61, 610, 460))
    command = command_line("gdb", tmp_path, "texshow textures[0]", "texshow textures[1]", "c", "q")
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    with subprocess.Popen(command, env=environment(TERM="xterm-kitty"), **streams) as gdb:
        os.close(terminal)
        try:
            screen = subprocess.run(["cat"], stdin=reader, capture_output=True, timeout=TIMEOUT)
        finally:
            gdb.kill()
    output = screen.stdout
    os.close(reader)
    pictures = []
    for keys, payload in re.findall(rb"\x1b_G(.*?);(.*?)\x1b\\", output, re.S):
        assert len(payload) <= 4096
        keys = dict(pair.split("=") for pair in keys.decode().split(","))
        if "a" in keys:
            assert keys.items() >= {"a": "T", "f": "24", "o": "z", "q": "2"}.items()
            shape, data = (int(keys["v"]), int(keys["s"]), 3), b""
        data += base64.b64decode(payload, validate=True)
        if keys["m"] == "0":
            pictures.append(np.frombuffer(zlib.decompress(data), np.uint8).reshape(shape))
    assert np.array_equal(pictures[0], enlarged(SMALL, 50))
    assert np.array_equal(pictures[1][..., 0], LARGE.expected())
    assert b"exited normally" in output


def test_behind_a_pipe(debugger):
    debugger.launch({"TERM": "xterm-kitty", "COLUMNS": "50", "LINES": "40"}).scene([SMALL, SMALL])
    assert np.array_equal(decode_blocks(debugger.run("texshow textures[0]")), enlarged(SMALL, 4))
    assert debugger.run("texshow textures[0]@2").count("12x7 uint8x4") == 2
    assert "out of range" in debugger.fails("texshow textures[0] --level 1")
    debugger.finish()


def test_behind_mi(tmp_path):
    gdb, *words = command_line("gdb", tmp_path, "texshow textures[0] --zoom 2", "continue")
    output = subprocess.run(
        [gdb, "--interpreter=mi2", *words],
        env=environment(TERM="xterm-kitty"),
        input=b"",
        capture_output=True,
        timeout=TIMEOUT,
    ).stdout
    assert b"\x1b" not in output and b"exited-normally" in output
    records = b"".join(re.findall(rb'^~"(.*)"$', output, re.M)).replace(rb"\e", b"\x1b")
    console = records.decode("unicode_escape").encode("latin-1").decode()
    assert np.array_equal(decode_blocks(console), enlarged(SMALL, 2))
