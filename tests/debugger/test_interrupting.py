"""Ctrl-C, for the program and for a command."""

import os
import pty
import select
import time
from pathlib import Path

import numpy as np
import pytest
from support.process import TIMEOUT
from support.scene import Texture, write_scene


@pytest.mark.only("gdb")
def test_after_attaching_and_interrupting(debugger, tmp_path):
    texture = Texture()
    debugger.attach("scene", write_scene(tmp_path / "scene", [texture]), "--wait")
    debugger.send("continue")
    status, deadline = Path(f"/proc/{debugger.attached.pid}/status"), time.monotonic() + TIMEOUT
    while "tracing stop" in status.read_text() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert "SIGINT" in debugger.interrupt()[0]
    debugger.run("texdump textures[0] a.npy")
    assert np.array_equal(np.load(tmp_path / "a.npy"), texture.expected())
    debugger.finish()


def test_long_work_shows_progress_and_can_be_cancelled(debugger, tmp_path):
    texture = Texture("uint8", (1 << 23,), resource="linear")
    debugger.scene([texture])
    screen, terminal = pty.openpty()
    debugger.python(f"import os; os.dup2(os.open({os.ttyname(terminal)!r}, os.O_WRONLY), 2)")
    # Rows that overlap make 16 TiB out of 8 MiB.
    debugger.send("texinfo textures[0] --size 1 << 22, 1 << 22 --pitch 1")
    assert select.select([screen], [], [], TIMEOUT)[0]
    assert b"% (Ctrl-C cancels)" in os.read(screen, 4096)
    _, error = debugger.interrupt()
    assert error is not None
    debugger.python("os.dup2(1, 2)")
    debugger.run("texdump textures[0] a.npy")
    assert np.array_equal(np.load(tmp_path / "a.npy"), texture.expected())
    debugger.finish()
