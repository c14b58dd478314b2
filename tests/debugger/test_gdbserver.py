"""Under gdbserver the debugger is not the tracer, so it makes the calls itself."""

import re
import shutil

import numpy as np
import pytest
from support import machine
from support.process import Process
from support.scene import Texture, write_scene
from support.stillness import nothing_moves

SCENE = [
    Texture("float32x2", (67, 45)),
    Texture("uint16", (17, 11, 9)),
    Texture("uint8x4", (30, 17), levels=3),
    Texture("float32", (33, 17), resource="pitch2d"),
    Texture("int16x4", (1001,), resource="linear"),
]


def connect(debugger, tmp_path, mode):
    program = machine.program("traps")
    command = ["gdbserver", "--once", "127.0.0.1:0", program]
    command += [write_scene(tmp_path / "scene", SCENE), mode]
    debugger.attached = Process(command, debugger.program_env, tmp_path)
    debugger.attached.read_until("Listening on port ")
    port = re.match(r"\d+", debugger.attached.read_until("\n")).group()
    debugger.launch().run(f"file {program}\nset sysroot /\ntarget remote 127.0.0.1:{port}")


@pytest.mark.only("gdb")
def test_a_call_that_blocks_is_given_up(debugger, tmp_path):
    connect(debugger, tmp_path, "loader")
    debugger.run("tbreak ready\ncontinue\nthread 1")
    with nothing_moves(debugger, "ticks"):
        assert "within 1 s" in debugger.fails("texdump 1 out.npy --timeout 1")
    debugger.run("tbreak afterwards\ncontinue\ntexdump 1 out.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), SCENE[0].expected())
    debugger.finish()


@pytest.mark.standin
@pytest.mark.only("gdb")
def test_a_driver_call_that_blocks_is_left_to_finish(debugger, tmp_path):
    connect(debugger, tmp_path, "driver")
    debugger.run("tbreak ready\ncontinue\ntexdump 1 out.npy")
    thread = debugger.eval("gdb.selected_thread().num")
    debugger.run(f"tbreak *pthread_mutex_unlock thread {thread}\ncontinue")
    with nothing_moves(debugger, "ticks"):
        assert "within 1 s" in debugger.fails("texdump 1 out.npy --timeout 1")
    debugger.run("tbreak afterwards\ncontinue")
    for _ in range(100):  # the program may have got here before the call's thread had its turn
        error = debugger.attempt("texdump 2 out.npy")[1]
        if "an earlier call" not in (error or ""):
            break
        debugger.run("call (int)usleep(10000)")
    assert error is None
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), SCENE[1].expected())
    debugger.finish()


@pytest.mark.only("gdb")
def test_the_handler_of_a_blocked_fault_stays(debugger, tmp_path):
    connect(debugger, tmp_path, "state")
    debugger.run("handle SIGUSR1 SIGSEGV nostop noprint pass\ntbreak ready\ncontinue")
    with nothing_moves(debugger, "ticks"):
        assert "blocks SIGSEGV" in debugger.fails("texdump 1 out.npy")
    debugger.finish()


@pytest.mark.only("gdb")
def test_a_watch(debugger, tmp_path):
    connect(debugger, tmp_path, "repeat")
    debugger.run("texwatch 1 {hit}.npy --break ready --limit 3\ntbreak afterwards\ncontinue")
    np.testing.assert_array_equal(np.load(tmp_path / "2.npy"), SCENE[0].expected())
    debugger.finish()


@pytest.mark.only("gdb")
def test_on_loopback(debugger, tmp_path):
    connect(debugger, tmp_path, "state")
    debugger.run("handle SIGUSR1 SIGSEGV nostop noprint pass\ntbreak main\ncontinue\nnext 5")
    debugger.run("break cuTexObjectGetResourceDesc\nbreak malloc\ndisable\ntbreak afterwards")
    debugger.run("continue\nenable\nup")

    debugger.run(f"set texdump agent-path {tmp_path}/agent.so")
    assert "agent-path" in debugger.fails("texdump 1 out.npy")
    shutil.copy(machine.BUILD / "lib" / "libtexdump_agent.so", tmp_path / "agent.so")
    with nothing_moves(debugger, "ticks"):
        for number, texture in enumerate(SCENE):
            level = texture.levels - 1
            debugger.run(f"texdump textures[{number}] out.npy --level {level}")
            np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), texture.expected(level))
        assert len(debugger.json("texinfo --json")) == len(SCENE)
        if debugger.on_gpu:
            fetched = debugger.json("texfetch textures[0] --at 3.5,2.5 --json")
            assert fetched["value"] == SCENE[0].expected()[2, 3].tolist()
    debugger.finish()
