"""`texdump gdb`, `texdump setup` and `texdump doctor`."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from support import machine

TEXDUMP = (sys.executable, machine.BUILD / "texdump")
LINE = f"source {machine.LOADER}\n"


@pytest.fixture
def home(tmp_path):
    return {"HOME": str(tmp_path), "XDG_CONFIG_HOME": str(tmp_path / ".config")}


@pytest.fixture
def pythonless(tmp_path):
    """A PATH whose cuda-gdb answers as a build without Python does."""
    fake = tmp_path / "bin" / "cuda-gdb"
    fake.parent.mkdir()
    fake.write_text("#!/bin/sh\necho Python scripting is not supported in this copy of GDB.\n")
    fake.chmod(0o755)
    return {"PATH": f"{fake.parent}{os.pathsep}{os.environ['PATH']}"}


def verdicts(output):
    return {subject: word for word, subject in re.findall(r"^(ok|MISSING) +(.+?):", output, re.M)}


@pytest.mark.usefixtures("new_debugger")
def test_starts_a_debugger_with_the_commands(run_program, debugger_name):
    commands = ("-ex", "help texshow", "-ex", "show args", "-ex", "quit 7")
    done = run_program(*TEXDUMP, debugger_name, "-nx", "-batch", *commands, "--args", "true", "a")
    assert "Usage: texshow" in done.stdout and '"a"' in done.stdout
    assert done.returncode == 7


@pytest.mark.usefixtures("new_debugger")
@pytest.mark.parametrize("existing", [None, ".{}init", ".config/gdb/{}init"])
def test_setup_can_run_twice(run_program, debugger_name, home, tmp_path, existing):
    file = tmp_path / (existing or ".{}init").format(debugger_name)
    if existing:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("set $mine = 42")
    assert "now loads" in run_program(*TEXDUMP, "setup", env=home).stdout
    assert "now loads" not in run_program(*TEXDUMP, "setup", env=home).stdout
    assert file.read_text() == ("set $mine = 42\n" if existing else "") + LINE
    done = run_program(shutil.which(debugger_name), "-batch", "-ex", "help texshow", env=home)
    assert "Usage: texshow" in done.stdout


def test_setup_takes_over_another_installation_through_a_link(run_program, home, tmp_path):
    kept = tmp_path / "dotfiles"
    kept.write_bytes(b"# \xff\nsource /old/place/texdump-gdb.py\nset $mine = 42\n")
    (tmp_path / ".gdbinit").symlink_to(kept)
    assert run_program(*TEXDUMP, "setup", env=home).returncode == 0
    assert (tmp_path / ".gdbinit").is_symlink()
    assert kept.read_bytes() == b"# \xff\n" + LINE.encode() + b"set $mine = 42\n"


def test_doctor_makes_a_real_dump(run_program):
    done = run_program(*TEXDUMP, "doctor")
    found = verdicts(done.stdout)
    assert done.returncode == 0, done.stdout
    for name in filter(shutil.which, ("gdb", "cuda-gdb")):
        assert found[name] == found[f"dump under {name}"] == "ok", done.stdout
        # The stand-in runs no kernels.
        fetches = found[f"NVRTC fetch under {name}"] == "ok"
        assert fetches == machine.has_gpu(), done.stdout
    assert "ptrace permission" in found
    # The stand-in keeps no records to learn.
    assert (found["profile"], found["without calls"] == "ok") == ("ok", machine.has_gpu())
    assert Path(re.search(r" is in (.+\.profile)$", done.stdout, re.M)[1]).exists()


def test_doctor_names_what_is_missing(run_program, pythonless, tmp_path):
    (tmp_path / "libcuda.so.1").touch()
    done = run_program(*TEXDUMP, "doctor", env={**pythonless, "LD_LIBRARY_PATH": str(tmp_path)})
    found = verdicts(done.stdout)
    assert (found["gdb"], found["cuda-gdb"], found["driver"]) == ("ok", "MISSING", "MISSING")
    assert "has no Python" in done.stdout and "install the NVIDIA driver" in done.stdout
    assert done.returncode == 1


def test_a_debugger_without_python_is_passed_over(run_program, pythonless, tmp_path):
    dump = ("--break", "stepped", "--all", "--out", "{hit}{i}.raw")
    program = ("--", machine.program("witness"))
    refused = run_program(*TEXDUMP, *dump, "--debugger", "cuda-gdb", *program, env=pythonless)
    assert refused.returncode == 1 and "Python scripting is not supported" in refused.stderr
    assert run_program(*TEXDUMP, *dump, *program, env=pythonless, input="").returncode == 0
    assert len(list(tmp_path.glob("*.raw"))) == 3


def test_the_version_is_the_projects(run_program):
    declared = re.search(
        r"project\(\w+\s+VERSION (\S+)", (machine.ROOT / "CMakeLists.txt").read_text()
    )
    for word in "--version", "version", "-V":
        assert run_program(*TEXDUMP, word).stdout == f"texdump {declared[1]}\n"
    changelog = (machine.ROOT / "CHANGELOG.md").read_text()
    assert re.search(r"(?m)^## (\d\S*)", changelog)[1] == declared[1]


def test_check_needs_no_dashes_before_its_program(run_program):
    done = run_program(*TEXDUMP, "check", "--allow-no-cuda", "echo", "--report", "--", "x")
    assert (done.returncode, done.stdout) == (0, "--report -- x\n"), done.stderr


def test_o_names_what_is_written(run_program, tmp_path):
    program = (machine.program("witness"), "-o", "own")
    done = run_program(*TEXDUMP, "--break", "stepped", "--all", "-o", "a.raw", *program, input="")
    assert done.returncode == 0 and len(list(tmp_path.glob("a_*.raw"))) == 3, done.stderr
    assert "[-o]" in done.stdout
    done = run_program(*TEXDUMP, "check", "-o", "r.json", "--allow-no-cuda", "true")
    assert done.returncode == 0 and (tmp_path / "r.json").exists(), done.stderr


def test_an_unknown_id_is_named_but_fails_nothing(run_program):
    ids = ("--suppress=leak", "--suppress=dead_handle,unordered")
    done = run_program(*TEXDUMP, "check", "--error-exitcode=9", *ids, "--allow-no-cuda", "true")
    assert done.returncode == 0, done.stderr
    assert re.findall(r"--suppress (\S+) .* did you mean (\S+)\?", done.stderr) == [
        ("leak", "leaked"),
        ("dead_handle", "dead-handle"),
    ]


def test_a_program_that_is_not_found_gets_a_hint(run_program, tmp_path):
    (tmp_path / "mine").symlink_to(machine.program("witness"))
    for word, hint in ("mine", "write ./mine"), ("A=1", "put A=1 before texdump"):
        done = run_program(*TEXDUMP, "check", word, "true")
        assert done.returncode == 127 and hint in done.stderr, done.stderr
