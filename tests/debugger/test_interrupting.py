"""Ctrl-C, for the program and for a command."""

import contextlib
import ctypes
import os
import pty
import re
import select
import signal
import time
from pathlib import Path

import numpy as np
import pytest
from support.process import TIMEOUT
from support.scene import Texture, write_scene


def await_running(thread):
    status, deadline = Path(f"/proc/{thread}/status"), time.monotonic() + TIMEOUT
    while "tracing stop" in status.read_text():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def agents_states(pid):
    """A letter for each of the agent's threads."""
    states = []
    for task in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(OSError):
            states += re.findall(r"\(texdump\) (\w)", (task / "stat").read_text())
    return states


def await_agents_wait(pid):
    """Until a thread of the agent's sleeps between two questions to the GPU."""
    deadline = time.monotonic() + TIMEOUT
    while "S" not in agents_states(pid):
        assert time.monotonic() < deadline, "texdump made no call"


@pytest.mark.only("gdb")
def test_after_attaching_and_interrupting(debugger, tmp_path):
    texture = Texture()
    debugger.attach("scene", write_scene(tmp_path / "scene", [texture]), "--wait")
    debugger.send("continue")
    await_running(debugger.attached.pid)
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


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_ending_the_debugger_during_a_dump_leaves_no_file(debugger, tmp_path, number):
    debugger.scene([Texture("uint8", (1 << 23,), resource="linear")])
    debugger.send("texdump textures[0] out/a.raw --size 1 << 22, 1 << 9 --pitch 1")
    deadline = time.monotonic() + TIMEOUT
    while not list(tmp_path.glob("out/.texdump*")):
        assert time.monotonic() < deadline
    os.kill(debugger.process.pid, number)
    assert debugger.process.wait() in (0, -signal.SIGHUP), debugger.transcript
    assert not list(tmp_path.glob("out/*")) + list(tmp_path.glob("out/.*"))


@pytest.mark.standin
@pytest.mark.only("cuda-gdb")
@pytest.mark.parametrize("victim", [0, 1])
def test_a_signal_on_any_thread_during_sync_leaves_no_call_behind(debugger, tmp_path, victim):
    texture = Texture()
    debugger.scene([texture], "repeat", program="traps")
    debugger.run("set var *(int *)&standin_busy = 1\nup")
    threads = sorted(debugger.eval("[each.ptid[1] for each in gdb.selected_inferior().threads()]"))
    before = debugger.run("frame\nbacktrace\ninfo registers")
    debugger.send("texdump textures[0] a.npy --sync --assume-no-capture --timeout 100")
    await_running(threads[1])
    ctypes.CDLL(None).tgkill(threads[0], threads[victim], signal.SIGINT)
    assert "call into the program failed" in debugger.wait()[1]
    assert debugger.run("frame\nbacktrace\ninfo registers") == before
    debugger.run(
        "set var *(int *)&standin_busy = 0\ntexdump textures[0] a.npy --sync --assume-no-capture"
    )
    assert np.array_equal(np.load(tmp_path / "a.npy"), texture.expected())
    debugger.finish()


def interrupt_call(debugger, victim, number):
    """Continues to a watch's call, which the stand-in keeps waiting, and signals one thread."""
    threads = sorted(debugger.eval("[each.ptid[1] for each in gdb.selected_inferior().threads()]"))
    debugger.send("set var *(int *)&standin_busy = 1\ncontinue")
    await_agents_wait(threads[0])
    ctypes.CDLL(None).tgkill(threads[0], threads[victim], number)
    output, error = debugger.wait()
    assert "call into the program failed" in output and number.name in output and not error
    assert not debugger.eval("any(t.is_running() for t in gdb.selected_inferior().threads())")
    assert not agents_states(threads[0]), "cuda-gdb would report the errors of a call that goes on"
    debugger.run("set var *(int *)&standin_busy = 0")


@pytest.mark.standin
@pytest.mark.only("cuda-gdb")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGUSR2])
@pytest.mark.parametrize("victim", [0, 1])
def test_a_signal_during_a_watchs_call_stops_at_the_hit(debugger, tmp_path, victim, number):
    texture = Texture()
    debugger.scene([texture], "repeat", program="traps")
    debugger.run(
        "set var payload = -1\n"
        "texwatch 1 {hit}.npy --break ready --sync --assume-no-capture --timeout 100"
    )
    interrupt_call(debugger, victim, number)
    assert debugger.eval("gdb.newest_frame().name()") == "ready"
    assert debugger.value("payload") == -1
    debugger.run("tbreak afterwards\ncontinue")
    assert (debugger.value("payload") != -1) == (number == signal.SIGUSR2), "it is delivered now"
    assert np.array_equal(np.load(tmp_path / "10.npy"), texture.expected())
    debugger.finish()


@pytest.mark.standin
@pytest.mark.only("cuda-gdb")
@pytest.mark.parametrize("record", ["on", "off"])
def test_ctrl_c_during_a_launchs_wait_stops_at_the_launch(debugger, tmp_path, record):
    debugger.launch().run(f"set texdump record {record}")
    debugger.scene(
        [Texture("float32", (32,), resource="linear")] * 4,
        9,
        1,
        program="launcher",
        at="cuModuleLoadData",
    )
    debugger.run("texwatch source {hit}.npy --kernel blur --timeout 100")
    interrupt_call(debugger, 0, signal.SIGINT)
    assert "called from gdb" not in debugger.run("backtrace")
    debugger.finish("continue")
    assert (np.load(max(tmp_path.glob("*.npy"))) == 8).all()
