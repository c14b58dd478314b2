"""The recorder, texhistory and `texdump check`, through the Driver API."""

import json
import os
import re
import shlex
import shutil
import signal

import pytest
from support import machine
from support.history import SHELL, check, marks, outline

MARK = marks("lifetimes.c")
PROGRAM = machine.program("lifetimes")
MISTAKES = [
    ("dead-handle", "error", 5, {"given": "stale", "destroyed": "destroy", "created": "first"}),
    ("never-written", "warning", 1, {"given": "unwritten", "created": "blank"}),
    ("create-failed", "error", 1, {"failed": "pitch"}),
]


def told(events):
    return [(each["what"], MARK(each["stack"]), each["count"]) for each in events]


def test_what_happened_to_a_texture(debugger):
    debugger.load("lifetimes").run("set texdump record on")
    debugger.run("tbreak ready\nrun")
    events = debugger.json("texhistory texture --json")
    launches_seen = not (debugger.on_gpu and debugger.name == "cuda-gdb")
    assert told(events) == [
        ("created", "array", 1),
        ("written", "upload", 3),
        ("created", "first", 1),
        ("destroyed", "destroy", 1),
        ("created", "second", 1),
        *[("given", None, 1), ("given", "stale", 5)] * launches_seen,
    ]
    assert events[0]["call"] == "cuArrayCreate"
    assert events[0]["thread"] == debugger.eval("gdb.selected_inferior().pid")
    assert [each["function"] for each in events[2]["stack"]] == ["texture_over", "main"]
    text = debugger.run("texhistory texture")
    assert "an earlier texture" in text and ("launches are missing" in text) != launches_seen
    assert told(debugger.json("texhistory array --json")) == told(events[:2])

    (failed,) = debugger.json("texhistory --json")
    assert told([failed]) == [("failed", "pitch", 1)]
    assert "40" in failed["message"] and "cudaMallocPitch" in failed["message"]
    assert failed["message"] in debugger.fails("texdump unmade a.png")
    assert "[never-written]" in debugger.run("texdump blank a.png")
    assert "never written" not in debugger.run("texdump texture a.png")
    assert "no recorded call" in debugger.fails("texhistory 77")
    if debugger.on_gpu:  # cuda-gdb rightly warns of the program's own mistake
        debugger.process.transcript = ""
    debugger.run_to_exit()


def test_the_buffers_are_listed(debugger):
    debugger.load("lifetimes").run("set texdump record on\ntbreak ready\nrun")
    *textures, buffer = debugger.json("texinfo --buffers --json")
    assert textures == debugger.json("texinfo --json")
    assert (buffer["object"], buffer["handle"]) == ("pointer", debugger.value("out"))
    assert (buffer["capacity"], MARK(buffer["created"]["stack"])) == (4096, "buffer")
    assert re.search(
        r"pointer +linear +4,?096 bytes +at lifetimes.c", debugger.run("texinfo --buffers")
    )
    assert "leave out TEXTURE" in debugger.fails("texinfo texture --buffers")
    debugger.run_to_exit()


@pytest.mark.standin
@pytest.mark.only("gdb")
def test_only_what_can_change_is_said_to(debugger):
    debugger.load("lifetimes").run("set texdump record on\ntbreak ready\nrun")
    debugger.run("set var *(int *)&standin_busy = 1")
    assert "may still change" not in debugger.run("texprint texture")
    for unsettled in ("out --as uint8 --size 4", "late"):
        assert "may still change" in debugger.run(f"texprint {unsettled}")
    debugger.run("set var *(int *)&standin_busy = 0")
    debugger.finish()


@pytest.mark.usefixtures("new_debugger")
@pytest.mark.parametrize("options", [[], ["--no-record"]])
def test_the_shell_program_records(debugger_name, run_program, options):
    commands = ["break ready", "run", "texhistory texture", "continue"]
    script = [word for each in commands for word in ("-ex", each)]
    done = run_program(SHELL, debugger_name, *options, "-nx", "-batch", *script, PROGRAM)
    assert ("cuArrayCreate" in done.stdout, "OK\n" in done.stdout) == (not options, True)
    dump = ["--break", "ready", "--texture", "blank", "--out", "a.png", "--debugger", debugger_name]
    done = run_program(SHELL, *options, *dump, "--", PROGRAM)
    assert (done.returncode, done.stdout) == (0, "OK\n"), done.stderr
    assert ("[never-written]" in done.stderr) == (not options)


def test_recording_is_off_until_it_is_asked_for(debugger):
    debugger.load("lifetimes").run("set environment LD_PRELOAD=other.so")
    before = debugger.run("show environment")
    debugger.run("set texdump record on")
    assert "libtexdump_preload.so:other.so" in debugger.run("show environment LD_PRELOAD")
    debugger.run("set texdump record off")
    assert sorted(debugger.run("show environment").splitlines()) == sorted(before.splitlines())
    debugger.run("unset environment LD_PRELOAD\ntbreak ready\nrun")
    assert "set texdump record on" in debugger.fails("texhistory texture")
    assert "set texdump record on" in debugger.fails("texinfo --buffers")
    assert "[never-written]" not in debugger.run("texdump blank a.png")
    debugger.run_to_exit()


@pytest.mark.only("gdb")
def test_check_names_each_mistake_once(debugger_name, run_program, tmp_path):
    result, found = check(run_program, tmp_path, PROGRAM)
    assert (result.returncode, result.stdout) == (0, "OK\n")
    assert outline(found, MARK)[:3] == MISTAKES
    assert [each[:3] for each in outline(found[3:], MARK)] == [("leaked", "note", 1)] * 4
    assert result.stderr.count("error: blur was given texture 1, which had been destroyed") == 1
    assert "happened at least 5 times" in result.stderr

    options = ["--error-exitcode", "9", "--suppress", "leaked", "--suppress=dead-handle"]
    result, found = check(run_program, tmp_path, PROGRAM, options=options)
    assert (result.returncode, outline(found, MARK)) == (9, MISTAKES[1:])
    assert "dead-handle" not in result.stderr


@pytest.mark.only("gdb")
def test_check_follows_children(debugger_name, run_program, tmp_path):
    twice = shlex.join([str(PROGRAM), f"env RANK=3 {shlex.quote(str(PROGRAM))}"])
    options = ["--report", "{rank}.json", "--suppress", "leaked"]
    result = run_program(SHELL, "check", *options, "--", "sh", "-c", f"{twice}; exit 7")
    assert (result.returncode, result.stdout) == (7, "OK\nOK\n"), result.stderr
    for rank in (0, 3):
        found = json.loads((tmp_path / f"{rank}.json").read_text())["findings"]
        assert outline(found, MARK) == MISTAKES


@pytest.mark.only("gdb")
@pytest.mark.skipif(not shutil.which("mpirun"), reason="needs mpirun")
def test_each_rank_has_its_report(debugger_name, run_program, tmp_path):
    mpirun = ["/usr/bin/env", "mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "2"]
    options = ["--report", "{rank}.json", "--suppress", "leaked"]
    result = run_program(*mpirun, SHELL, "check", *options, "--", PROGRAM)
    assert (result.returncode, result.stdout) == (0, "OK\nOK\n"), result.stderr
    for rank in (0, 1):
        found = json.loads((tmp_path / f"{rank}.json").read_text())["findings"]
        assert outline(found, MARK) == MISTAKES


@pytest.mark.only("gdb")
def test_check_leaves_the_program_its_own_ways(debugger_name, run_program, tmp_path):
    variables = {"LD_PRELOAD": "libm.so.6", "ASAN_OPTIONS": "", "ODD": "a 'b'"}
    for env in ({}, variables):
        script = ["sh", "-c", "env | grep -E '^(LD_|ASAN|ODD|TEXDUMP)' | sort; cat"]
        plain = run_program("/usr/bin/env", *script, env=env, input="text")
        checked = run_program(
            SHELL, "check", "--allow-no-cuda", "--", *script, env=env, input="text"
        )
        assert (checked.returncode, checked.stdout) == (0, plain.stdout)
    killed = run_program(SHELL, "check", "--report", "r.json", "--", PROGRAM, "kill -TERM $PPID")
    assert killed.returncode == -signal.SIGTERM
    assert len(json.loads((tmp_path / "r.json").read_text())["findings"]) == len(MISTAKES)
    for words, status, reason in (
        (["--", "./absent"], 127, "cannot run"),
        ([], 2, "PROGRAM is missing"),
        (["--error-exitcode", "x", "--", "true"], 2, "from 1 to 255"),
        (["--report", "{name}.json", "--", "true"], 1, "only the placeholders"),
    ):
        result = run_program(SHELL, "check", *words)
        assert result.returncode == status and reason in result.stderr
    assert not any(name.startswith("core") for name in os.listdir(tmp_path))


@pytest.mark.only("gdb")
def test_a_recording_of_another_version_is_named(debugger):
    debugger.load("lifetimes").run("set texdump record on\ntbreak ready\nrun")
    debugger.run("set var *(unsigned *)&texdump_journal = 0x1234")
    error = debugger.fails("texhistory texture")
    assert re.search(r"made by texdump \d\S* \(build 00001234\)", error)
    assert "values 0..127" in debugger.run("texdump texture a.npy")
    debugger.run_to_exit()
