"""`texdump check` says what it saw, and what it could not see never passes."""

import json
import os
import shutil
import subprocess

import pytest
from support import machine
from support.history import SHELL, check, report_in

pytestmark = [pytest.mark.only("gdb"), pytest.mark.usefixtures("debugger_name")]
HABITS = machine.program("habits")


@pytest.fixture
def incomplete(run_program, tmp_path):
    def run(*command, before=(SHELL,), **options):
        """Checks the statuses, and returns the problems as one text."""
        for more, status in (([], 1), (["--error-exitcode=9"], 9)):
            words = [*before, "check", "--report=report.json", *more, "--", *command]
            done = run_program(*words, **options)
            report = report_in(tmp_path)
            assert (done.returncode, report["complete"]) == (status, False), done.stderr
            assert done.stderr.endswith("; incomplete\n") and "OK" in done.stdout
            assert all(f"texdump: {each}\n" in done.stderr for each in report["problems"])
        return " ".join(report["problems"])

    return run


def test_the_closing_line_and_the_coverage(run_program, tmp_path):
    result, _ = check(run_program, tmp_path, HABITS, "frames=1200", "mistake=4")
    report = report_in(tmp_path)
    observed = report["coverage"].pop("observed")
    assert 0 < observed <= 1204 and result.stderr.endswith(
        f"\ntexdump check: 1,204 launches ({observed:,} observed), 4 textures examined; 1 error\n"
    )
    assert (report["complete"], report["problems"]) == (True, [])
    assert report["coverage"] == {
        "launches": 1204,
        "textures": 1205,
        "examined": 4,
        "unobserved": [],
    }


def test_a_process_that_cannot_be_attached_to(incomplete):
    drop = ["/usr/bin/env", "setpriv", "--bounding-set=-sys_ptrace", "--inh-caps=-sys_ptrace"]
    before = [*drop, SHELL] if os.geteuid() == 0 else [SHELL]
    assert "cannot attach" in incomplete(HABITS, "hide", "mistake", before=before)


def test_a_recorder_that_cannot_start(incomplete, tmp_path):
    subprocess.run(["cmake", "--install", machine.BUILD, "--prefix", tmp_path / "to"], check=True)
    next(tmp_path.rglob("libtexdump_recorder.so")).write_text("damaged")
    assert "could not start" in incomplete(HABITS, "mistake", before=[tmp_path / "to/bin/texdump"])


def test_a_run_without_cuda(incomplete, run_program, tmp_path):
    assert "nothing was checked" in incomplete(HABITS)
    result, _ = check(run_program, tmp_path, HABITS, options=["--allow-no-cuda"])
    assert result.returncode == 0
    assert run_program(SHELL, "check", "--", HABITS, "_exit=5").returncode == 5


def test_a_process_that_outlives_the_program(start, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    script = f"{HABITS} mistake wait frames <&9 >pipe & exec 8<pipe; read line <&8; cat <&8 &"
    command = f'exec 9<&0; {SHELL} check --report=report.json -- sh -c "{script}"; echo "status $?"'
    process = start("sh", "-c", command)
    process.read_until("status 1\n")
    process.write("x")
    process.read_until("OK\n")
    report = report_in(tmp_path)
    assert "still running" in report["problems"][0] and len(report["findings"]) == 1


@pytest.mark.parametrize(
    ("steps", "count"),
    [
        ("retire allocate=5000 misuse", 1),
        ("garbage mistake", 1),
        ("exec-fails mistake", 1),
        ("threads=2 frames exec-fails frames exec-fails mistake", 1),
        ("mistake=3 exec=0 frames", 3),
        ("frames exec=0 mistake", 1),
        ("mistake exec=1 frames", 1),
        ("borrow=120000 mistake", 1),
        ("look-up frames mistake", 1),
        ("mistake=5 _exit=0", 5),
    ],
)
def test_a_dead_handle_is_reported(run_program, tmp_path, steps, count):
    result, found = check(
        run_program,
        tmp_path,
        HABITS,
        *steps.split(),
        options=["--suppress=leaked", "--suppress=bad-handle"],
    )
    assert result.returncode == 0
    assert [(each["id"], each["severity"], each["count"]) for each in found] == [
        ("dead-handle", "error", count)
    ]


def test_calls_that_bypass_the_linkage_table_are_seen(run_program, tmp_path):
    _, found = check(run_program, tmp_path, machine.program("habits_noplt"), "frames", "mistake")
    assert [each["id"] for each in found] == ["dead-handle"]


@pytest.mark.parametrize(
    ("name", "locale"), [("données.c".encode(), "C"), (b"donn\xe9es.c", "C.UTF-8")]
)
def test_a_source_file_that_the_locale_cannot_name(run_program, tmp_path, name, locale):
    program = tmp_path / os.fsdecode(name[:-2])
    program.write_bytes(HABITS.read_bytes().replace(b"habits.c\0", name[-8:] + b"\0"))
    program.chmod(0o755)
    options = ["--report=report.json", "--", program, "mistake"]
    done = run_program(SHELL, "check", *options, env={"LC_ALL": locale}, errors="replace")
    (found,) = report_in(tmp_path)["findings"]
    assert done.returncode == 0 and "[dead-handle]" in done.stderr, done.stderr
    assert os.fsencode(found["stacks"]["given"][0]["file"]).endswith(name[-8:])


@pytest.mark.standin
def test_no_conclusion_is_drawn_across_an_unknown_call(incomplete, run_program, tmp_path):
    result, found = check(run_program, tmp_path, HABITS, "novelty=0", options=["--suppress=leaked"])
    assert (result.returncode, found) == (0, [])
    assert "does not know cuMemcpyNovelty" in result.stderr
    assert "does not know" in incomplete(HABITS, "novelty=1")


@pytest.mark.skipif(not shutil.which("mpirun"), reason="needs mpirun")
def test_ranks_do_not_share_a_file(run_program, tmp_path):
    mpirun = ["/usr/bin/env", "mpirun", "--allow-run-as-root", "--oversubscribe", "-n"]
    for ranks in (1, 2):
        for words in (
            ["check", "--report=r.json"],
            ["--break=ready", "--texture=table", "--out=t.npy"],
        ):
            done = run_program(
                *mpirun, ranks, SHELL, *words, "--debugger=gdb", "--", HABITS, "mistake", "ready"
            )
            assert done.returncode == 0, done.stderr
    assert sorted(os.listdir(tmp_path)) == [
        *("r.json", "r_rank0.json", "r_rank1.json"),
        *("t_0000.npy", "t_rank0_0000.npy", "t_rank1_0000.npy"),
    ]
    assert len(json.loads((tmp_path / "r_rank1.json").read_text())["findings"]) == 1
