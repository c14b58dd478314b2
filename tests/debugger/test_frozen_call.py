"""The traps of calling into a stopped program. Each dump is the first, so it loads the agent."""

import time
from pathlib import Path

import numpy as np
import pytest
from support.process import TIMEOUT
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
    if debugger.on_gpu and debugger.name == "cuda-gdb":  # it needs no call
        check_dump(debugger)
    else:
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


def await_sleep(pid):
    deadline = time.monotonic() + TIMEOUT
    while Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "S":
        assert time.monotonic() < deadline, "the program does not sleep"
        time.sleep(0.001)


@pytest.mark.parametrize("drowsy", [False, pytest.param(True, marks=pytest.mark.standin)])
def test_an_interrupted_sleep_goes_on(debugger, drowsy):
    """If texdump's call on that thread sleeps too, Linux forgets the rest of the first sleep."""
    start(debugger, "sleeping", at="main")
    pid = debugger.eval("gdb.selected_inferior().pid")
    debugger.send("continue")
    debugger.process.wait_for("sleeping")
    await_sleep(pid)
    debugger.interrupt()
    debugger.run("thread 1")
    if drowsy:
        debugger.run("set var *(int *)&standin_drowsy = 1")
        debugger.run(DUMP)  # which has to change a register, so that the sleep starts again
        check_file(debugger)
    else:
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


def stop_inside_the_driver(debugger):
    """A thread stands at a breakpoint there, with a lock that a look-up needs."""
    debugger.run(DUMP)
    thread = debugger.eval("gdb.selected_thread().num")
    debugger.run(f"tbreak *pthread_mutex_unlock thread {thread}\ncontinue")


@pytest.mark.standin
@pytest.mark.parametrize("selection", ["thread", "thread 1"])
def test_a_call_that_meets_a_lock_is_left_to_finish(debugger, selection):
    start(debugger, "driver")
    stop_inside_the_driver(debugger)
    debugger.run(selection)
    with nothing_moves(debugger, "ticks"):
        assert "inside the CUDA driver" in debugger.fails(DUMP)
        assert "earlier call" in debugger.fails(DUMP)
    debugger.run("tbreak afterwards\ncontinue")
    check_dump(debugger)
    debugger.finish()


@pytest.mark.standin
def test_a_pending_cancellation_stays_pending(debugger):
    start(debugger, "cancel")
    debugger.run("set var *(int *)&standin_busy = 1")
    check_dump(debugger)
    debugger.run("set var *(int *)&standin_busy = 0")
    debugger.finish()


def test_no_thread_stays_behind(debugger):
    """gdb loses the exit of a program that has a thread unknown to it."""
    start(debugger, "repeat")
    tasks = Path(f"/proc/{debugger.eval('gdb.selected_inferior().pid')}/task")
    before = set(tasks.iterdir())
    check_dump(debugger)
    assert set(tasks.iterdir()) == before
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
