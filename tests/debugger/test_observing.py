"""`texdump check` runs twins for a few launches, never to the program's harm, and says which."""

import re
import shutil

import pytest
from support import machine
from support.history import SHELL, marks, outline, report_in
from support.tracing import trace

pytestmark = [
    pytest.mark.only("gdb"),
    pytest.mark.standin,
    pytest.mark.usefixtures("debugger_name"),
]
OBSERVED = machine.program("observed")
#: These are values of CUjitInputType.
PTX, OBJECT, LIBRARY = 1, 3, 4


@pytest.fixture
def checked(run_program, tmp_path):
    def run(steps, *options, ends_well=True, **env):
        """Gives the finished process, and the report. The program counts its twins itself."""
        words = ["check", "--report=report.json", "--suppress=leaked", *options]
        done = run_program(SHELL, *words, "--", OBSERVED, *steps.split(), env=env)
        report = report_in(tmp_path)
        if ends_well:
            assert (done.returncode, done.stdout[-3:]) == (0, "OK\n"), done.stdout + done.stderr
            assert report["complete"], done.stderr
        return done, report

    return run


def twins_in(done):
    return int(re.search(r"(\d+) twins", done.stdout)[1])


def dead_handles(report):
    found = [each for each in report["findings"] if each["id"] == "dead-handle"]
    return [(severity, lines) for _, severity, _, lines in outline(found, marks("observed.c"))]


def test_the_first_launches_and_then_a_thin_sample(checked):
    done, report = checked("frames=1200")
    # These are 1 to 8, the powers of two from 16 to 128, and each 256th.
    assert twins_in(done) == report["coverage"]["observed"] == 8 + 4 + 4
    assert report["coverage"]["unobserved"] == report["findings"] == []
    assert "texdump check: 1,200 launches (16 observed), " in done.stderr


def test_no_observe_runs_only_the_programs_own_code(checked):
    done, report = checked("frames=3 graph", "--no-observe")
    assert twins_in(done) == report["coverage"]["observed"] == 0
    assert "not observed" not in done.stderr


def test_only_check_and_trace_run_twins(run_program):
    watch = ["--kernel=shade", "--all", "--after", "--out={name}.npy"]
    for words, twins in ((watch, 0), (["trace", "--limit=2"], 2), (["trace", "--no-observe"], 0)):
        done = run_program(SHELL, *words, "--debugger=gdb", "--", OBSERVED, "frames=3")
        assert (done.returncode, twins_in(done)) == (0, twins), done.stderr


@pytest.mark.parametrize(
    ("steps", "launch"),
    [
        ("stale=1000 frames=1004", "launched"),
        ("hurry stale=1000 frames=1004", "launched"),
        ("churn stale=1000 frames=1004", "launched"),
        ("stale=1000 graph=1001", "graph"),
    ],
)
def test_a_handle_in_a_table_goes_stale_late(checked, steps, launch):
    _, report = checked(steps)
    lines = {"given": launch, "destroyed": "destroyed", "created": "created"}
    assert dead_handles(report) == [("error", lines)]
    assert report["findings"][0]["basis"] == "observed"


def test_only_what_is_new_takes_a_stop(checked):
    """The 23 launches that are observed before the change would use up a place's 16 stops."""
    _, report = checked("frames=3000 retype frames", "--suppress=never-written")
    assert [(each["id"], each["basis"]) for each in report["findings"]] == [
        ("fetch-mismatch", "observed")
    ]


@pytest.mark.parametrize("steps", ["destroy crash", "destroy frames kill", "destroy hurry frames"])
def test_what_was_observed_outlasts_any_ending(checked, steps):
    _, report = checked(steps, ends_well=False)
    assert [severity for severity, _ in dead_handles(report)] == ["error"]


@pytest.mark.parametrize(
    ("steps", "twins"),
    [
        ("library frames=2", 2),
        ("link frames=2", 2),
        (f"input={LIBRARY} link frames=2", 2),
        ("intruder", 1),
        ("busy=-100 frames busy=0", 1),
        ("frames reload frames reload frames", 3),
        ("hurry frames reset frames", 2),
        ("allow=60000 shared=60000 frames", 1),
        ("frames allow=60000 shared=60000 frames", 2),
        ("busy frames busy=0 frames", 1),
        ("frames busy frames busy=0", 2),
        ("amplify", 2),
        ("amplify=2", 1),
    ],
)
def test_launches_that_are_observed(checked, steps, twins):
    done, report = checked(steps)
    assert twins_in(done) == report["coverage"]["observed"] == twins, done.stderr


def test_a_graphs_launch_counts_once(checked):
    done, report = checked("graph=10")
    assert (twins_in(done), report["coverage"]["observed"]) == (2 * 8, 8)


def test_threads(checked):
    done, report = checked("threads=4")
    assert twins_in(done) == report["coverage"]["observed"] >= 8


def test_a_launch_that_waits_for_another_threads_does_not_hold_that_back(checked):
    done, report = checked("rendezvous frames")
    assert twins_in(done) == report["coverage"]["observed"] == 1


@pytest.mark.parametrize("ending", ["wait", "wait kill", "reset", "hurry"])
def test_no_copy_is_queued_behind_a_kernel_that_waits(checked, ending):
    """The stand-in aborts at such a copy. The notes come later, however the program ends."""
    done, report = checked(f"frames destroy serve {ending}", ends_well="kill" not in ending)
    lines = {"given": "served", "destroyed": "destroyed", "created": "created"}
    assert dead_handles(report) == [("error", lines)], done.stderr
    assert report["coverage"]["observed"] == 3


def test_a_trace_has_the_notes_of_a_kernel_that_may_wait(run_program, tmp_path):
    made = trace(run_program, tmp_path / "t", OBSERVED, "serve=0")
    assert (made.status, [each["observed"] for each in made.launches]) == (0, [True, True])
    for launch in made.launches:
        (sampled,) = (
            each
            for each in launch["images"]
            if each["object"] == "texture" and each["basis"] == "observed"
        )
        assert sampled["regions"]["read"]["x"] == [0, 7]


def test_a_twins_first_launch_needs_an_idle_gpu_also_if_it_was_loaded_earlier(checked):
    """The first grid does not suit the twin. The stand-in aborts where a GPU would hang."""
    steps = "grid=8 frames grid=4 busy frames busy=0 frames"
    assert twins_in(checked(steps, STANDIN_TWIN_REGISTERS="8")[0]) == 1


def test_work_that_always_waits_for_the_host_is_not_waited_for_at_every_launch(checked):
    """After three waits in vain, even half a second is too long. An idle GPU will still do."""
    steps = "busy frames busy=0 wait " * 3 + "busy=-500 frames busy=0 wait frames"
    assert twins_in(checked(steps)[0]) == 1


def test_a_traced_graph_runs_if_a_twin_cannot(run_program):
    words = ["trace", "--debugger=gdb", "--", OBSERVED, "nodes=1", "graph=2"]
    assert twins_in(run_program(SHELL, *words)) == 2
    done = run_program(SHELL, *words, env={"STANDIN_TWIN_LAUNCH_ERROR": "2"})
    assert (done.returncode, done.stdout) == (0, "0 twins\nOK\n"), done.stderr


def test_separately_compiled_code(checked):
    done, report = checked("units frames=2")
    assert twins_in(done) == 2 and report["coverage"]["unobserved"] == [], done.stderr


def test_an_older_driver(checked):
    folder = str(machine.BUILD / "tests/standin/535")
    assert twins_in(checked("frames=2", LD_LIBRARY_PATH=folder)[0]) == 2


@pytest.mark.parametrize(
    ("steps", "env", "kernel", "words"),
    [
        ("link=0 frames=2", {}, "shade", "loaded from a cubin"),
        # A second input can replace a weak function of the first.
        (f"input={PTX} link frames=2", {}, "shade", "loaded from a cubin"),
        (f"input={OBJECT} link frames=2", {}, "shade", "loaded from a cubin"),
        ("frames=2", {"STANDIN_FULL_IF": "/"}, "shade", "little memory"),
        ("frames=2", {"STANDIN_TWIN_STACK": "500000"}, "shade", "little memory"),
        ("frames=2 graph", {"STANDIN_TWIN_LAUNCH_ERROR": "2"}, "shade", "its twin (error 2)"),
        ("busy frames=2 busy=0", {}, "shade", "never idle"),
        ("capture", {}, "late", "being captured"),
        ("frames=2", {"STANDIN_TWIN_ERROR": "222"}, "shade", "compile its PTX (error 222)"),
        # Eight blocks of the kernel run at once, and only four of this twin.
        ("grid=8 frames=2", {"STANDIN_TWIN_REGISTERS": "8"}, "shade", "more registers"),
        ("graph", {"STANDIN_REFUSES": "cuGraphClone"}, "shade", "in a graph"),
        ("graph", {"STANDIN_REFUSES": "cuGraphLaunch"}, "shade", "its twin (error 801)"),
    ],
)
def test_a_kernel_that_is_not_observed_runs_and_is_named(checked, steps, env, kernel, words):
    done, report = checked(steps, **env)
    (unobserved,) = report["coverage"]["unobserved"]
    assert twins_in(done) == report["coverage"]["observed"] == 0
    assert unobserved["kernel"] == kernel and words in unobserved["reason"]
    assert f"note: not observed: {kernel}: {unobserved['reason']}" in done.stderr
    assert unobserved["remedy"] in done.stderr


def test_a_program_that_dies_before_a_twin_runs_is_not_said_to_be_running(checked):
    _, report = checked("kill-in-load frames", ends_well=False)
    (unobserved,) = report["coverage"]["unobserved"]
    assert "the program ended" in unobserved["reason"]


@pytest.mark.parametrize("command", ["check", "trace"])
@pytest.mark.parametrize("name", ["libcuda.so.700.1.2", "libcuda.so.999.1", "libcuda.so.1"])
@pytest.mark.parametrize(("release", "twins"), [("700.1.2", 2), ("700.1", 0)])
def test_only_the_drivers_own_compiler_is_used(
    run_program, tmp_path, command, name, release, twins
):
    """This stand-in is of release 700.1.2 under any name, and crashes in another's compiler."""
    built, driver = machine.STANDIN / "compiler", tmp_path / "driver"
    driver.mkdir()
    shutil.copy(built / "driver/libcuda.so.1", driver / name)
    if name != "libcuda.so.1":
        (driver / "libcuda.so.1").symlink_to(name)
    env = {"LD_LIBRARY_PATH": f"{driver}:{built / release}"}
    done = run_program(SHELL, command, "--debugger=gdb", "--", OBSERVED, "frames=2", env=env)
    assert (done.returncode, done.stdout[-3:]) == (0, "OK\n"), done.stderr
    assert twins_in(done) == twins
    said = (
        done.stderr if command == "check" else (tmp_path / "texdump-trace/trace.json").read_text()
    )
    assert ("compiler is of another release" in said) == (not twins), said


@pytest.mark.parametrize("blocks", [4, 9])
def test_a_larger_twin_runs_where_no_block_can_wait_for_another(checked, blocks):
    done, _ = checked(f"grid={blocks} frames", STANDIN_TWIN_REGISTERS="8")
    assert twins_in(done) == 1


def test_a_launch_that_fails_does_so_as_it_would_alone(checked, run_program):
    steps = "frames shared=60000 refused"
    alone = run_program(OBSERVED, *steps.split())
    assert (
        "the launch gives 1\n" in alone.stdout
        and "the launch gives 1\n" in checked(steps)[0].stdout
    )
