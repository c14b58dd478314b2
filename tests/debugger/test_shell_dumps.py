"""The shell program dumps from a program that keeps everything it would have had without it."""

import os
import pty
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from support import machine
from support.process import TIMEOUT

TEXDUMP = machine.BUILD / "texdump"
WITNESS = machine.program("witness")
WATCH = ("--break", "stepped", "--texture", "tex", "--out", "tex.npy")
AWKWARD = (
    "two words",
    "",
    "'",
    '"',
    "$HOME `id` *",
    "back\\slash",
    "new\nline",
    "--all",
    ">x",
    "é",
)
#: cuda-gdb may set these for the driver.
ADDED = tuple(f"variable [{name}" for name in ("CUDA_", "CUDBG_", "NV"))

both = pytest.mark.usefixtures("new_debugger")


def texels(step):
    return np.arange(64, dtype=np.float32) + 100 * step


def names(folder, pattern="*.npy"):
    return sorted(path.name for path in folder.glob(pattern))


def inherited(output):
    return [line for line in output.splitlines() if not line.startswith(ADDED)]


@pytest.fixture
def texdump(run_program):
    def run(*arguments, debugger="gdb", **options):
        options = {"input": "", **options}
        return run_program(sys.executable, TEXDUMP, "--debugger", debugger, *arguments, **options)

    return run


@both
def test_the_program_keeps_what_it_inherits(texdump, run_program, debugger_name, tmp_path):
    def inherit_more():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])

    with open(os.devnull) as extra:
        options = {
            "input": "some\ninput\n",
            "env": {"ODD": "a b\n'c'", "SHELL": "/bin/false", "LINES": "7"},
            "pass_fds": [extra.fileno()],
            "preexec_fn": inherit_more,
        }
        program = (WITNESS, "exit=3", *AWKWARD)
        alone = run_program(*program, **options)
        watch = (*WATCH[:-1], "a 'b\" --c/tex.npy")
        under = texdump(*watch, "--", *program, debugger=debugger_name, **options)
    assert "argument []" in alone.stdout and alone.stdout.endswith("some\ninput\nOK\n")
    assert inherited(under.stdout) == inherited(alone.stdout)
    assert under.returncode == alone.returncode == 3
    own, *lines = (line for line in under.stderr.splitlines() if not line.startswith("note:"))
    assert own == alone.stderr.strip()
    assert len(lines) == 3 and all("-> a 'b\" --c/tex_000" in line for line in lines)
    for step in range(3):
        assert np.array_equal(np.load(tmp_path / f"a 'b\" --c/tex_{step:04}.npy"), texels(step))


def test_options_are_passed_on_through_a_script(texdump, tmp_path):
    script = tmp_path / "my script"
    script.write_text(f'#!/bin/sh\nexec "{WITNESS}" "$@"\n')
    script.chmod(0o755)
    options = ("--if", "step >= 2", "--limit=2", "--region", "step, 0, 4, 1")
    done = texdump(*WATCH, *options, "--", script, "steps=6")
    assert done.returncode == 0, done.stderr
    assert names(tmp_path) == ["tex_0000.npy", "tex_0001.npy"]
    assert np.array_equal(np.load(tmp_path / "tex_0001.npy"), texels(3)[3:7])


@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGINT, signal.SIGTRAP, signal.SIGKILL])
def test_death_by_a_signal_is_kept(texdump, tmp_path, number):
    done = texdump(*WATCH, "--", WITNESS, f"raise={number:d}")
    assert done.returncode == -number, done.stderr
    assert len(names(tmp_path)) == 3


@both
@pytest.mark.only("cuda-gdb")
@pytest.mark.standin
@pytest.mark.parametrize(
    ("name", "ending", "status", "last_line"),
    [
        ("libcudadebugger.so.1", "crash-at-exit", 0, "joined"),
        ("libcudadebugger.so.1", "crash", -signal.SIGSEGV, "OK"),
        ("witness", "crash-at-exit", -signal.SIGSEGV, "OK"),
    ],
)
def test_only_the_debuggers_own_crash_at_exit_is_absorbed(
    texdump, debugger_name, tmp_path, name, ending, status, last_line
):
    """Under the library's name, the program's code passes for cuda-gdb's."""
    program = shutil.copy(WITNESS, tmp_path / name)
    done = texdump(*WATCH, "--", program, ending, debugger=debugger_name)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (status, last_line), done.stderr
    assert len(names(tmp_path)) == 3


@pytest.mark.parametrize(
    ("location", "texture", "ending", "status", "cause"),
    [
        ("nowhere", "tex", "exit=0", 1, "never reached nowhere"),
        ("stepped", "missing", "exit=0", 1, 'No symbol "missing"'),
        ("stepped", "tex\nshell touch injected.npy", "exit=5", 5, "failed"),
    ],
)
def test_a_missing_dump_spoils_only_a_zero_status(
    texdump, tmp_path, location, texture, ending, status, cause
):
    done = texdump("--break", location, "--texture", texture, *WATCH[4:], "--", WITNESS, ending)
    assert (done.returncode, names(tmp_path)) == (status, [])
    assert done.stdout.endswith("OK\n")
    assert cause in done.stderr and "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ((*WATCH,), 2, "give one of -- PROGRAM"),
        ((*WATCH, "--all", "--", WITNESS), 2, "give one of --texture"),
        ((*WATCH, "--chanels", "r", "--", WITNESS), 2, "did you mean --channels?"),
        ((*WATCH, "--limit", "--", WITNESS), 2, "--limit needs a value"),
        ((*WATCH, "more", "--", WITNESS), 2, "put the program after --"),
        ((*WATCH[2:], "--", WITNESS), 2, "--break LOCATION or --kernel NAME is missing"),
        ((*WATCH[2:], "--pid", "-1"), 2, "no process id"),
        ((*WATCH, "--", "./absent"), 127, "cannot run ./absent"),
        ((*WATCH, "--", "/dev/null"), 126, "cannot run /dev/null"),
        ((*WATCH[:-1], "tex.gif", "--", WITNESS), 1, ".gif"),
        ((*WATCH[2:], "--pid", 2**31 - 1), 1, "there is no process"),
    ],
)
def test_bad_input_gets_one_line_and_runs_nothing(texdump, arguments, status, cause):
    done = texdump(*arguments)
    assert (done.returncode, done.stdout) == (status, "")
    assert cause in done.stderr and done.stderr.count("\n") == 1


def test_the_file_and_the_dashes_may_be_left_out(texdump, tmp_path):
    done = texdump(*WATCH[:4], "--limit", 1, WITNESS, "--all")
    assert done.returncode == 0 and "argument [--all]" in done.stdout, done.stderr
    assert names(tmp_path, "*.png") == ["tex_0000.png"]


def test_a_kernel_alone_means_its_arguments(texdump, tmp_path):
    stages = (machine.BUILD / "tests/demo/stages", "--size", "48x32", "--frames", 1)
    done = texdump("--kernel", "encode", "--after", *stages)
    assert (done.returncode, done.stdout) == (0, "stages: OK\n"), done.stderr
    assert names(tmp_path, "*.png") == ["arg0_0000.png", "arg1_0000.png"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [((WITNESS,), "texdump check"), (("tex", "out.png"), "at the debugger's prompt")],
)
def test_a_first_word_that_is_no_command_gets_the_ways_in(run_program, arguments, cause):
    done = run_program(TEXDUMP, *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr and done.stderr.count("\n") == 1


@pytest.mark.parametrize("before", [("doctor",), ("trace", "--out", "a"), WATCH])
def test_help_may_follow_other_words(run_program, before):
    done = run_program(TEXDUMP, *before, "--help")
    assert done.returncode == 0 and "Usage: texdump" in done.stdout
    assert "texdump --version\n" in done.stdout


def test_signals_reach_the_program(start):
    process = start(TEXDUMP, "--debugger=gdb", *WATCH, "--limit=1", "--", WITNESS, "serve")
    process.read_until("waiting\n")
    os.kill(process.pid, signal.SIGUSR1)
    process.read_until("signalled\n")
    os.kill(process.pid, signal.SIGTERM)
    assert process.wait() == -signal.SIGTERM


@both
@pytest.mark.only("cuda-gdb")
@pytest.mark.standin
def test_an_interrupt_during_the_debuggers_call_reaches_the_program(start):
    options = ("--debugger=cuda-gdb", *WATCH, "--sync", "--timeout=2")
    process = start(TEXDUMP, *options, "--", WITNESS, STANDIN_BUSY="1")
    process.read_until("still busy")
    time.sleep(0.5)  # into the next hit's call
    os.kill(process.pid, signal.SIGINT)
    assert process.wait(20) == -signal.SIGINT, process.transcript


@both
@pytest.mark.only("cuda-gdb")
@pytest.mark.standin
def test_the_interrupt_that_ends_a_slow_call_does_not(texdump, tmp_path):
    options = (*WATCH, "--sync", "--timeout=1", "--", WITNESS)
    done = texdump(*options, debugger="cuda-gdb", env={"STANDIN_SLOW": "4"})
    assert done.returncode == 1 and "did not answer" in done.stderr, done.stderr
    assert done.stdout.endswith("OK\n")
    assert np.array_equal(np.load(tmp_path / names(tmp_path)[-1]), texels(2))


@pytest.mark.parametrize(("keys", "status"), [(b"typed\n\x04", 0), (b"\x03", -signal.SIGINT)])
def test_the_program_owns_the_terminal(tmp_path, keys, status):
    keyboard, terminal = pty.openpty()
    command = ["setsid", "--ctty", TEXDUMP, "--debugger=gdb", *WATCH, "--limit=1", "--"]
    with subprocess.Popen(
        [*command, WITNESS, "serve"],
        stdin=terminal,
        stdout=subprocess.PIPE,
        cwd=tmp_path,
        env={**os.environ, **machine.driver_environment()},
    ) as process:
        assert b"waiting\n" in iter(process.stdout.readline, b"")
        os.write(keyboard, keys)
        output, _ = process.communicate(timeout=TIMEOUT)
    os.close(keyboard)
    os.close(terminal)
    assert (process.returncode, output) == (status, b"" if status else b"typed\nOK\n")


@both
def test_a_running_process_goes_on(texdump, start, debugger_name, tmp_path):
    witness = start(WITNESS, "serve")
    witness.read_until("waiting\n")
    once = texdump("--pid", witness.pid, "--all", "--out", "all.npy", debugger=debugger_name)
    assert (once.returncode, once.stdout) == (0, ""), once.stderr
    assert ("detach can crash" in once.stderr) == (debugger_name == "cuda-gdb")
    twice = texdump("--pid", witness.pid, *WATCH, "--limit", 2)
    assert twice.returncode == 0, twice.stderr
    assert names(tmp_path) == ["all_0.npy", "tex_0000.npy", "tex_0001.npy"]
    assert all(np.array_equal(np.load(tmp_path / name), texels(7)) for name in names(tmp_path))
    witness.end_input()
    assert witness.wait() == 0 and witness.transcript.endswith("OK\n")


#: gdb drops an interrupt that falls in a Python event handler. This one waits for the first.
DROPS_AN_INTERRUPT = """
import os, time
def linger(_):
    if os.path.exists("tex_0001.npy"):
        gdb.events.breakpoint_modified.disconnect(linger)
        print("lingering", flush=True)
        time.sleep(60)
gdb.events.breakpoint_modified.connect(linger)
"""


@pytest.mark.parametrize("dropped", [False, True])
def test_a_signal_detaches_from_a_running_process(start, tmp_path, dropped):
    (tmp_path / "first.py").write_text(DROPS_AN_INTERRUPT if dropped else "")
    wrapper = tmp_path / "gdb"
    wrapper.write_text('#!/bin/sh\nexec gdb -ix first.py "$@"\n')
    wrapper.chmod(0o755)
    witness = start(WITNESS, "serve")
    witness.read_until("waiting\n")
    watcher = start(TEXDUMP, "--debugger", wrapper, "--pid", witness.pid, *WATCH)
    watcher.read_until("lingering" if dropped else "tex_0001.npy")
    os.kill(watcher.pid, signal.SIGINT)
    assert watcher.wait() == 0, watcher.transcript
    witness.end_input()
    assert witness.wait() == 0 and witness.transcript.endswith("OK\n")


@pytest.mark.skipif(not shutil.which("mpirun"), reason="needs mpirun")
def test_each_mpi_rank_gets_its_own_file(run_program, tmp_path):
    allowed = ("ALLOW_RUN_AS_ROOT", "ALLOW_RUN_AS_ROOT_CONFIRM", "MCA_rmaps_base_oversubscribe")
    dump = (TEXDUMP, *WATCH[:-1], "rank{rank}_{hit}.npy", "--limit", 1, "--", WITNESS)
    variables = {f"OMPI_{name}": "1" for name in allowed}
    done = run_program(shutil.which("mpirun"), "-n", 2, *dump, env=variables, input="")
    assert done.returncode == 0 and done.stdout.count("OK\n") == 2, done.stderr
    assert names(tmp_path) == ["rank0_0.npy", "rank1_0.npy"]
    assert np.array_equal(np.load(tmp_path / "rank1_0.npy"), texels(0))


@both
def test_skip_passes_over_hits(texdump, debugger_name, tmp_path):
    done = texdump(*WATCH, "--skip", "3", "--", WITNESS, debugger=debugger_name)
    assert done.returncode == 1 and "--skip 3 passed over all 3 hits" in done.stderr, done.stderr
    done = texdump(*WATCH, "--skip", "1", "--limit", "1", "--", WITNESS, debugger=debugger_name)
    assert (done.returncode, names(tmp_path)) == (0, ["tex_0000.npy"]), done.stderr
    assert np.array_equal(np.load(tmp_path / "tex_0000.npy").ravel(), texels(1))
