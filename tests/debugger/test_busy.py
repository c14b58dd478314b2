"""Programs whose threads are inside the driver at the stop. `./run soak` does this at length."""

import numpy as np
import pytest
from support.scene import Texture
from support.soak import Soak

STOPS = 40


@pytest.mark.only("gdb")
@pytest.mark.parametrize("kind", ["interrupt", "attach", "host", "watch"])
@pytest.mark.parametrize("threads", [1, 4])
def test_nearly_every_stop_gives_the_dump(debugger, kind, threads):
    stops = 5 if kind == "attach" else STOPS
    soak = Soak(debugger, "crowd", threads).run(kind, stops)
    assert soak.stops >= stops and sum(soak.refusals.values()) <= 2, soak.refusals


@pytest.mark.parametrize("threads", [1, 3])
def test_ctrl_c_at_any_moment_of_a_watch_that_waits_for_the_gpu(debugger, tmp_path, threads):
    Soak(debugger, "crowd", threads).run("sync", STOPS)
    assert list(tmp_path.glob("hits/*.raw"))


@pytest.mark.gpu
@pytest.mark.only("cuda-gdb")
@pytest.mark.parametrize("kind", ["attach", "host", "kernel", "watch"])
def test_a_pipeline_of_three_workers(debugger, kind):
    assert not Soak(debugger, "workers_o2", 3).run(kind, 4).refusals


@pytest.mark.gpu
def test_the_launches_of_three_workers(debugger):
    assert not Soak(debugger, "workers_o2", 3).run("launch", 4).refusals


@pytest.mark.parametrize("record", ["on", "off"])
def test_after_dumps_before_a_busy_thread_goes_on(debugger, tmp_path, record):
    debugger.launch().run(f"set texdump record {record}")
    soak = Soak(debugger, "crowd_launching", 3).start()
    output = soak.watch("texwatch --args hits/{hit}.raw --kernel take --after", "hits", 20)
    soak.finish()
    dumps = [np.fromfile(path, "u4").tolist() for path in tmp_path.glob("hits/*.raw")]
    assert len(dumps) >= 10 and all(each == [1] * 16 for each in dumps), dumps
    assert output.count("gdb sees them all") == (debugger.name == "cuda-gdb")


@pytest.mark.standin
def test_a_thread_finishes_its_driver_call_and_runs_nothing_more(debugger):
    debugger.scene([Texture()], "driver", program="traps")
    thread = debugger.eval("gdb.selected_thread().num")
    debugger.run(f"tbreak *pthread_mutex_unlock thread {thread}\ncontinue")
    # A signal stops it where it is, as an interrupt would; at a breakpoint it would stay.
    debugger.python("import ctypes; ctypes.CDLL(None).tgkill(*gdb.selected_thread().ptid[:2], 2)")
    assert "SIGINT" in debugger.run("continue\nframe function query")
    return_address = debugger.value("$pc")
    debugger.run("texdump 1 out.npy")
    # Under cuda-gdb it runs only while texdump's call waits for it, which may end a moment sooner.
    assert debugger.eval("gdb.selected_frame().level()") == 0 or debugger.name == "cuda-gdb"
    assert debugger.value("$pc") == return_address
    assert debugger.value("$_siginfo.si_signo") == 2
    debugger.finish()


@pytest.mark.standin
def test_what_cannot_be_seen_is_said_once_a_run(debugger):
    debugger.scene([Texture()])
    assert "cannot see work or graph captures on non-blocking" in debugger.run("texdump 1 a.npy")
    assert "note" not in debugger.run("texdump 1 a.npy")
    debugger.finish()


@pytest.mark.standin
def test_reading_with_no_call_is_refused_on_an_unknown_driver(debugger):
    debugger.scene([Texture()]).run("set texdump read debugger")
    assert "could not learn how this driver keeps its textures" in debugger.fails("texdump 1 a.npy")
    assert "texdump_agent" not in debugger.run("info proc mappings")
    debugger.finish()


@pytest.mark.standin
@pytest.mark.only("gdb")
def test_errors_that_end_a_context_name_their_cause(debugger):
    debugger.scene([Texture()])
    causes = {702: "time limit", 721: "kernel has crashed", 226: "fault of the GPU", 911: "outside"}
    for number, cause in causes.items():
        debugger.run(f"set var *(int *)&standin_error = {number}")
        error = debugger.fails("texdump 1 a.npy")
        assert f"({number})" in error and cause in error
    debugger.run("set var *(int *)&standin_error = 0")
    debugger.finish()
