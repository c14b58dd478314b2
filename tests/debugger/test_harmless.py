"""A program runs under texdump as it does without, however it is built and whatever it does."""

import os
import re
import resource
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
from support import machine
from support.history import SHELL, check, report_in
from support.process import await_state
from support.ways import WAYS, run_under, variant

pytestmark = [pytest.mark.only("gdb"), pytest.mark.usefixtures("debugger_name")]
HABITS = machine.program("habits")
TEXELS = np.arange(128, dtype=np.float32).reshape(8, 16)
LARGE_TLS = machine.BUILD / "tests/programs/liblarge_tls.so"
#: The driver needs the addresses that AddressSanitizer would otherwise keep for itself.
FOR_THE_DRIVER = {"ASAN_OPTIONS": "protect_shadow_gap=0"}
BUILDS = {
    **{name: (f"habits_{name}", {}) for name in ("jemalloc", "tsan", "lsan", "noplt", "gprof")},
    "asan": ("habits_asan", FOR_THE_DRIVER),
    "built-in asan": ("habits_built_in_asan", FOR_THE_DRIVER),
    "preloaded jemalloc": ("habits", {"LD_PRELOAD": "libjemalloc.so.2"}),
    "large TLS": ("habits", {"LD_PRELOAD": str(LARGE_TLS)}),
}
LEAK_CHECKERS = ["asan", "built-in asan", "lsan"]


def build(name):
    program, env = BUILDS[name]
    if "jemalloc" in name:
        variant("habits_jemalloc")
    return variant(program), env


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", BUILDS)
def test_any_build_runs(run_program, tmp_path, name, way):
    program, env = build(name)
    plain = run_program(program, "frames=3", env=env)
    if name == "tsan" and "unexpected memory mapping" in plain.stderr:
        pytest.skip("this ThreadSanitizer cannot run on this kernel")
    status, output, said = run_under(
        run_program, tmp_path, way, [program, "frames=3"], "shade", env
    )
    assert (plain.returncode, plain.stdout) == (status, output) == (0, "OK\n"), said
    if way == "check":
        assert said == "texdump check: 3 launches (3 observed), 3 textures examined; no findings\n"
    if way == "kernel":
        assert np.array_equal(np.load(tmp_path / "arg0_0000.npy"), TEXELS)


@pytest.mark.parametrize("name", BUILDS)
def test_any_build_is_recorded_at_the_prompt(debugger, name):
    program, env = build(name)
    debugger.launch().run("set texdump record on")
    debugger.start(program, "ready", env=env)
    calls = [each["call"] for each in debugger.json("texhistory table --json")]
    assert calls == ["cuArrayCreate", "cuMemcpy2D", "cuTexObjectCreate"]
    assert ("LeakSanitizer" in debugger.transcript) == (name in LEAK_CHECKERS)
    debugger.finish()


@pytest.mark.parametrize("way", ["kernel", "check"])
@pytest.mark.parametrize("name", LEAK_CHECKERS)
def test_a_sanitizer_still_finds_a_leak(run_program, tmp_path, name, way):
    program, env = build(name)
    command = [program, "frames", "leak=1000"]
    status, _, said = run_under(run_program, tmp_path, way, command, "shade", env)
    assert status == run_program(*command, env=env).returncode != 0
    assert "detected memory leaks" in said and "texdump:" not in said


def test_check_goes_on_after_a_search_for_leaks(run_program, tmp_path):
    result, found = check(
        run_program, tmp_path, variant("habits_lsan"), "frames", "search", "mistake"
    )
    assert (result.returncode, result.stdout) == (0, "OK\n")
    assert [each["id"] for each in found] == ["dead-handle"]


@pytest.mark.parametrize("ending", ["anew=0", "anew=1", "own-context frames anew=2"])
def test_a_new_contexts_textures_are_left_alone(run_program, tmp_path, ending):
    steps = ["frames=3", *ending.split(), "frames=300"]
    result, found = check(run_program, tmp_path, HABITS, *steps, options=["--suppress=leaked"])
    assert (result.returncode, result.stdout, found) == (0, "OK\n", [])


def test_a_process_that_does_not_use_cuda_pays_nothing(run_program):
    def size(*before):
        done = run_program(*before, "/bin/sh", "-c", "cat /proc/self/status")
        return int(re.search(r"VmSize:\s*(\d+) kB", done.stdout)[1])

    assert size(SHELL, "check", "--allow-no-cuda", "--") - size("/usr/bin/env") < 256


def test_a_child_that_outlives_check_runs_other_programs(start):
    script = f"(read line; {HABITS} frames; echo done) <&9 &"
    process = start("sh", "-c", f'exec 9<&0; {SHELL} check -- sh -c "{script}" 2>&1; echo ended')
    process.read_until("ended\n")
    process.write("\n")
    assert process.read_until("done\n") == "OK\n"


def test_the_recorder_loads_from_a_folder_with_any_name(run_program, tmp_path):
    prefix = tmp_path / "a b:c"
    subprocess.run(["cmake", "--install", machine.BUILD, "--prefix", prefix], check=True)
    done = run_program(prefix / "bin/texdump", "check", "--", HABITS, "mistake")
    assert (done.returncode, done.stdout) == (0, "OK\n") and "[dead-handle]" in done.stderr


def waiting_pid(process):
    process.read_until("waiting as ")
    return int(process.read_until("\n"))


#: Runs a command as a shell runs a job, in a group of its own, and tells when that has paused.
JOB = """
import os, sys
child = os.fork()
if not child:
    os.setpgid(0, 0)
    os.execv(sys.argv[1], sys.argv[1:])
while os.WIFSTOPPED(status := os.waitpid(child, os.WUNTRACED)[1]):
    print("paused", flush=True)
sys.exit(os.WEXITSTATUS(status))
"""


@pytest.mark.parametrize("way", ["check", "kernel"])
def test_ctrl_z_suspends_the_program(start, tmp_path, way):
    options = {
        "check": ["check", "--report=report.json"],
        "kernel": ["--kernel=shade", "--args", "--out={name}.npy"],
    }[way]
    steps = [
        "frames",
        "threads=3",
        "wait",
        "frames",
        "wait",
        "mistake" if way == "check" else "frames",
    ]
    process = start(sys.executable, "-c", JOB, SHELL, *options, "--", HABITS, *steps)
    for _ in range(2):
        pid = waiting_pid(process)
        os.killpg(os.getpgid(pid), signal.SIGTSTP)
        process.read_until("paused\n")
        process.write("x")
        await_state(pid, "Tt", lasting=0.5)
        os.killpg(os.getpgid(pid), signal.SIGCONT)
    assert process.wait() == 0 and "OK\n" in process.transcript, process.transcript
    if way == "check":
        assert report_in(tmp_path)["complete"] and "[dead-handle]" in process.transcript
    else:
        assert np.array_equal(np.load(tmp_path / "arg0_0002.npy"), TEXELS)


def test_the_program_outlives_the_debugger_of_check(start, tmp_path):
    steps = ["mistake", "threads=2", "wait", "garbage", "frames", "mistake", "exec-fails"]
    process = start(SHELL, "check", "--report=report.json", "--", HABITS, *steps)
    with open(f"/proc/{waiting_pid(process)}/status") as file:
        os.kill(int(re.search(r"TracerPid:\s*(\d+)", file.read())[1]), signal.SIGKILL)
    process.write("x")
    assert process.wait() == 1 and "OK\n" in process.transcript, process.transcript
    report = report_in(tmp_path)
    assert [each["id"] for each in report["findings"]] == ["dead-handle"]
    assert not report["complete"] and "ended early (Killed)" in report["problems"][0]


@pytest.mark.standin
def test_many_processes_need_few_descriptors(run_program, tmp_path):
    script = f"for each in $(seq 40); do {HABITS} frames; done"
    done = run_program(
        *(SHELL, "check", "--report=report.json", "--", "sh", "-c", script),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40)),
    )
    assert (done.returncode, done.stdout) == (0, "OK\n" * 40), done.stderr
    coverage = report_in(tmp_path)["coverage"]
    assert [coverage[key] for key in ("launches", "textures", "examined")] == [40, 80, 40]


def test_the_core_file_is_the_programs(run_program, tmp_path):
    def allow_cores():
        resource.setrlimit(resource.RLIMIT_CORE, (most, most))

    most = resource.getrlimit(resource.RLIMIT_CORE)[1]
    wrapper = tmp_path / "gdb"
    wrapper.write_text('#!/bin/sh\nulimit -c >limit\ngdb "$@"\necho $? >status\n')
    wrapper.chmod(0o755)
    options = ["--debugger", wrapper, "--kernel=shade", "--args", "--out=a.npy", "--"]
    command = ["sh", "-c", f"ulimit -c; ulimit -c 0; exec {HABITS} frames raise={signal.SIGSEGV:d}"]
    done = run_program(SHELL, *options, *command, preexec_fn=allow_cores)
    plain = run_program("/usr/bin/env", *command, preexec_fn=allow_cores)
    assert (done.returncode, done.stdout) == (plain.returncode, plain.stdout)
    assert [(tmp_path / name).read_text() for name in ("status", "limit")] == ["0\n", "0\n"]


def test_cuda_gdb_attaches_only_if_it_is_named(run_program, start, tmp_path):
    (tmp_path / "cuda-gdb").write_text("#!/bin/sh\n: >was-run\n")
    (tmp_path / "cuda-gdb").chmod(0o755)
    process = start(machine.program("witness"), "serve")
    process.read_until("waiting\n")
    dump = [SHELL, "--pid", process.pid, "--break", "absent.cu:1", "--all", "--out", "a.npy"]
    done = run_program(sys.executable, *dump, env={"PATH": str(tmp_path)})
    assert done.returncode == 1 and "--kernel NAME" in done.stderr
    (tmp_path / "gdb").write_text("#!/bin/sh\n: >gdb-was-run\n")
    (tmp_path / "gdb").chmod(0o755)
    run_program(sys.executable, *dump, env={"PATH": str(tmp_path)})
    assert [each.name for each in tmp_path.glob("*was-run")] == ["gdb-was-run"]
    process.end_input()
    assert process.wait() == 0


@pytest.mark.parametrize("setting", ["", "1"])
def test_setting_up_uses_sudo_only_if_asked(run_program, tmp_path, setting):
    """The user is in the group sudo, and every tool that could install is a script that logs."""
    for name, text in {
        "id": "echo sudo",
        "apt-get": "exit 1",
        "sudo": "echo used sudo >&2",
    }.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / name).chmod(0o755)
    script = (machine.ROOT / "scripts/packages.sh").read_text().replace("EUID", "1000")
    helpers = 'build=.; say() { :; }; has() { command -v "$1" >/dev/null; }'
    variables = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "TEXDUMP_SUDO": setting}
    done = run_program(
        shutil.which("bash"), "-c", f"{helpers}\n{script}\ntry_install gdb", env=variables
    )
    assert ("used sudo" in done.stderr) == bool(setting)
