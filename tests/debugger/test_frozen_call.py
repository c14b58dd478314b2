"""The traps of calling into a stopped program. Each dump is the first, so it loads the agent."""

import time

import numpy as np
import pytest
from support.scene import Texture
from support.stillness import nothing_moves

TEXTURE = Texture("uint16x2", (19, 7))
DUMP = "texdump textures[0] out.npy"


def start(debugger, mode, at="ready"):
    debugger.scene([TEXTURE], mode, program="traps", at=at)


def check_file(debugger):
    path = debugger.directory / "out.npy"
    np.testing.assert_array_equal(np.load(path), TEXTURE.expected())
    path.unlink()


def check_dump(debugger):
    with nothing_moves(debugger, "ticks"):
        debugger.run(DUMP)
    check_file(debugger)


def check_refusal(debugger):
    """It must leave no lock held, so a dump at a later stop has to work."""
    with nothing_moves(debugger, "ticks"):
        assert "another stop" in debugger.fails(DUMP)
    debugger.run("delete\ntbreak afterwards\ncontinue")
    check_dump(debugger)


def test_signals_errno_and_float_state_survive(debugger):
    start(debugger, "state")
    debugger.run("handle SIGUSR1 SIGSEGV nostop noprint pass\nup")
    check_dump(debugger)
    debugger.finish()


def test_the_stops_own_signal_keeps_its_payload(debugger):
    start(debugger, "signal", at="main")
    assert "SIGUSR2" in debugger.run("continue")
    check_dump(debugger)
    debugger.finish()


def test_an_interrupted_sleep_goes_on(debugger):
    start(debugger, "sleeping", at="main")
    debugger.send("continue")
    debugger.process.wait_for("sleeping")
    time.sleep(0.2)
    debugger.interrupt()
    debugger.run("thread 1")
    check_dump(debugger)
    debugger.finish()


def test_a_small_stack_does_not_overflow(debugger):
    start(debugger, "stack")
    check_dump(debugger)
    debugger.finish()


def test_inside_malloc(debugger):
    start(debugger, "malloc")
    check_refusal(debugger)
    debugger.finish()


def test_another_thread_inside_the_loader(debugger):
    start(debugger, "loader")
    debugger.run("thread 1")
    check_refusal(debugger)
    debugger.finish()


@pytest.mark.parametrize("selection", ["thread", "thread 1"])
def test_a_thread_holds_a_driver_lock(debugger, selection):
    start(debugger, "driver")
    debugger.run(DUMP)
    thread = debugger.eval("gdb.selected_thread().num")
    unlock = "pthread_rwlock_unlock" if debugger.on_gpu else "pthread_mutex_unlock"
    debugger.run(f"tbreak *{unlock} thread {thread}\ncontinue\n{selection}")
    with nothing_moves(debugger, "ticks"):
        _, error = debugger.attempt(DUMP)
    assert error is None or "inside the CUDA driver" in error
    debugger.run("tbreak afterwards\ncontinue")
    check_dump(debugger)
    debugger.finish()


@pytest.mark.parametrize(("event", "check"), [("fork", check_refusal), ("syscall 61", check_dump)])
def test_at_a_caught_event(debugger, event, check):
    """During a fork, malloc is locked. 61 is wait4, whose name a gdb without XML does not know."""
    start(debugger, "fork")
    assert "atchpoint" in debugger.run(f"catch {event}\ncontinue")
    check(debugger)
    debugger.finish()


def test_inserted_breakpoints_and_watchpoints_do_not_fire(debugger):
    start(debugger, "repeat")
    debugger.run(
        """
        set breakpoint always-inserted on
        break malloc
        break dlopen
        break cuTexObjectGetResourceDesc
        awatch -location *(int *)&errno
        """
    )
    check_dump(debugger)
    debugger.run("delete\nwatch finished")
    debugger.run("texinfo 1")
    assert "New value = 1" in debugger.run("continue")
    debugger.finish()


def test_in_a_condition_while_other_threads_run(debugger):
    start(debugger, "repeat")
    value = TEXTURE.expected()[2, 3, 0]
    debugger.run(f'break ready if $texel(textures[0], 3, 2, "--channel 0") != {value}')
    debugger.run("tbreak afterwards")
    assert "afterwards" in debugger.run("continue")
    debugger.finish()


@pytest.mark.only("gdb")
def test_in_non_stop_mode(debugger):
    debugger.launch().run("set non-stop on")
    start(debugger, "repeat")
    debugger.run(DUMP)
    check_file(debugger)
    debugger.finish()


@pytest.mark.standin
def test_a_stalled_copy_is_given_up_and_the_next_one_is_right(debugger):
    other = Texture("uint16x2", (19, 7), seed=1)
    debugger.scene([TEXTURE, other], "repeat", program="traps")
    debugger.run("set var *(int *)&standin_stall = 1")
    with nothing_moves(debugger, "ticks"):
        assert "CUDA_MODULE_LOADING=EAGER" in debugger.fails("texdump 2 out.npy --timeout 0.2")
    debugger.run("set var *(int *)&standin_stall = 0")
    check_dump(debugger)
    debugger.finish()
