"""`texdump trace` as a user meets it: its folder, its limits, and each way in which a run ends."""

import json
import os
import re
import resource
import shutil
import signal
import subprocess

import numpy as np
import pytest
from support import machine, tracing
from support.browser import TraceTab, chromium
from support.process import await_end
from support.tracing import KERNELS, STAGES, TEXDUMP, Trace, script

pytestmark = pytest.mark.standin

SMALL = (STAGES, "--size", "48x32")
ONE_LAUNCH = (*SMALL, "--frames", 1)
#: This makes three launches, and a fourth once its input has ended.
WAITING = script("""
    out = Buffer(bytes(64))
    for value in (1, 2, 3):
        launch("step", out, body=fill(value))
    print("waiting", os.getpid(), flush=True)
    sys.stdin.read()
    launch("step", out, body=fill(4))
""")


@pytest.fixture
def trace(run_program, tmp_path):
    return lambda *words, **options: tracing.trace(run_program, tmp_path / "out", *words, **options)


def page_records(folder, kind="launch"):
    text = (folder / "index.html").read_text()
    return [json.loads(each) for each in re.findall(rf'class="{kind}">(.*)\n', text)]


def check_opens(made):
    made.check_files()
    assert [each["kernel"] for each in page_records(made.folder)] == made.kernels


def refusal(done, status=1):
    assert (done.returncode, done.stdout) == (status, "")
    (line,) = done.stderr.splitlines()
    return line


def contents(folder):
    return {each: each.read_bytes() for each in folder.rglob("*") if each.is_file()}


def test_a_trace_replaces_an_earlier_one(run_program, tmp_path):
    assert run_program(TEXDUMP, "trace", *SMALL).stdout == "stages: OK\n"
    folder = tmp_path / "texdump-trace"
    first = Trace(folder)
    assert first.json["version"] == 1 and first.json["command"] == [*map(str, SMALL)]
    assert [each["index"] for each in first.launches] == [*range(12)]
    blur, edges = first.launches[1:3]
    assert (blur["symbol"], blur["grid"]) == ("_Z4blurPK6float4mPS_ii", [3, 2, 1])
    assert [each["value"] for each in blur["scalars"]] == [1024, 48, 32]
    assert blur["images"][1]["after"] == edges["images"][0]["before"]
    texels = [path.read_bytes() for path in folder.glob("images/*")]
    assert len(texels) == len(set(texels))

    # An editor has saved it in its own way.
    (folder / "trace.json").write_text(json.dumps(first.json, indent=2))
    done = run_program(TEXDUMP, "trace", "--limit", 1, "--", *SMALL)
    second = Trace(folder, done)
    assert (second.status, second.kernels) == (0, ["decode"])
    assert len([*folder.glob("images/*")]) == 3
    check_opens(second)


def test_what_is_no_trace_is_left_alone(trace, run_program, tmp_path):
    made = trace("--limit", 1, *ONE_LAUNCH)

    def refuses(out, *options):
        before = contents(tmp_path)
        line = refusal(run_program(TEXDUMP, "trace", "--out", out, *options, *ONE_LAUNCH))
        assert contents(tmp_path) == before
        return line

    (tmp_path / "link").symlink_to("out")
    for out in ("out", "link", "out/../out/"):
        assert "would replace the one in out" in refuses(out, "--against", "out")
    assert "is inside the trace in out" in refuses("out/images/new", "--against", "out")
    assert "holds no trace" in refuses("out", "--against", "nowhere")
    assert "is a file" in refuses("out/index.html")
    assert "Not a directory" in refuses("out/index.html/below")
    (tmp_path / "dangling").symlink_to("nowhere")
    assert "is a link to nothing" in refuses("dangling")
    assert "no part of a trace" in refuses(".")

    (tmp_path / "mine/images").mkdir(parents=True)
    for name in ("images/0001.npy", "index.html", "trace.json"):
        (tmp_path / "mine" / name).write_text('{"traceEvents": []}')
    assert "no part of a trace" in refuses("mine")
    (made.folder / "images/notes.txt").write_text("mine")
    assert "holds images/notes.txt" in refuses("out")
    shutil.rmtree(made.folder / "images")
    (made.folder / "images").symlink_to(tmp_path / "mine/images")
    assert "holds images," in refuses("out")


def test_a_program_that_cannot_run_replaces_no_trace(trace, run_program, tmp_path):
    trace("--limit", 1, *ONE_LAUNCH)
    before = contents(tmp_path)
    assert "cannot run" in refusal(run_program(TEXDUMP, "trace", "--out", "out", "./absent"), 127)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("", "PROGRAM is missing"),
        ("--limit 0 true", "--limit 0 is no whole number from 1"),
        ("--skip -1 true", "--skip -1 is no whole number from 0"),
        ("--room 1G true", "--room 1G is no whole number"),
        ("--tolerance 1 true", "--tolerance goes with --against"),
        ("--against a --rtol nan true", "--rtol nan is no number"),
        ("--timeout abc true", "--timeout abc: give a number"),
        ("--out= true", "--out FOLDER"),
        ("--after true", "--after"),
    ],
)
def test_bad_options(run_program, tmp_path, words, said):
    assert said in refusal(run_program(TEXDUMP, "trace", *words.split()), 2)
    assert not [*tmp_path.iterdir()]


def test_each_rank_has_its_own_folder(run_program, tmp_path):
    ranks = {"OMPI_COMM_WORLD_SIZE": "2", "OMPI_COMM_WORLD_RANK": "1"}
    for options in (("--out", "good/"), ("--out", "bad{rank}", "--against", "good")):
        done = run_program(TEXDUMP, "trace", *options, "--limit", 1, *ONE_LAUNCH, env=ranks)
        assert done.returncode == 0, done.stderr
    assert sorted(each.name for each in tmp_path.iterdir()) == ["bad1", "good_rank1"]
    assert Trace(tmp_path / "bad1").verdicts == ["same"]


@pytest.mark.parametrize("recording", [(), ("--no-record",)])
def test_kernel_skip_and_limit(trace, recording):
    made = trace(*recording, "--kernel", "e*", "--skip", 1, "--limit", 2, *SMALL, "--frames", 3)
    assert (made.status, made.printed) == (0, "stages: OK\n")
    assert [(each["index"], each["kernel"]) for each in made.launches] == [
        (4, "encode"),
        (8, "edges"),
    ]
    if recording:
        assert "not counted" in made.said and made.json["limited_by"]
        return
    counts = {kernel: 3 - (kernel in made.kernels) for kernel in KERNELS}
    assert made.json["not_kept"] == counts and made.json["complete"]
    rows = re.findall(r"^(\w+) +(\d) +(\d)$", made.said, re.MULTILINE)
    assert sorted(rows) == sorted((k, str(3 - n), str(n)) for k, n in counts.items())
    assert "--limit of 2" in made.said and "2 of 18 launches kept" in made.last_line


def test_room(trace):
    made = trace("--room", 1, *script("""
        launch("huge", Buffer(bytes((1 << 20) + 4)), body=fill(1))
        out = Buffer(bytes(300_000))
        for value in range(1, 6):
            launch("step", out, body=fill(value))
    """))  # fmt: skip
    assert (made.status, made.printed) == (0, "OK\n") and not made.json["complete"]
    assert "more than a trace holds; raise --room" in made.launches[0]["images"][0]["error"]
    assert made.kernels == ["huge"] + ["step"] * 3 and made.json["not_kept"] == {"step": 2}
    assert "reached its 1 MiB" in made.json["limited_by"]
    assert sum(each.stat().st_size for each in made.folder.glob("images/*")) < 1 << 20
    check_opens(made)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (("true",), "no launch was kept"),
        (("--kernel", "sharpen", *ONE_LAUNCH), "Launched were: decode, blur"),
        (("--skip", 6, *ONE_LAUNCH), "--skip has passed over all 6"),
    ],
)
def test_a_trace_with_no_launch_fails(trace, run_program, words, said):
    made = trace(*words)
    assert (made.status, made.launches) == (1, []) and said in made.last_line
    assert "no launches" in refusal(run_program(TEXDUMP, "trace", "--against", "out", "true"))


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("sys.exit(7)", 7),
        ("os.kill(os.getpid(), 9)", -signal.SIGKILL),
    ],
)
def test_the_status_is_the_programs(trace, ending, status):
    made = trace(*script(f"launch('step', Buffer(bytes(64)), body=fill(5)); {ending}"))
    assert made.status == status and made.load(made.output(0)).tobytes() == b"\5" * 64
    assert made.json["status"] == status
    check_opens(made)


def test_a_crash_within_a_launch_keeps_what_it_was_given(trace):
    made = trace(*script("launch('step', Buffer(noise(64, 1)), body=lambda _: os.abort())"))
    assert made.status == -signal.SIGABRT and not made.json["complete"]
    assert "did not finish" in made.launches[0]["notes"][-1]
    check_opens(made)


def test_a_crash_is_no_reason_to_call_later_launches_added_or_missing(run_program, tmp_path):
    def run(name, *words):
        return tracing.trace(run_program, tmp_path / name, *words)

    crashed = run("crashed", *SMALL, "--bug", "abort")
    assert (crashed.status, len(crashed.launches)) == (-signal.SIGABRT, 9)
    whole = run("whole", "--against", "crashed", *SMALL)
    assert (whole.status, whole.verdicts) == (0, ["same"] * 9 + [None] * 3)
    assert whole.last_line.endswith("of 9 launches; 3 more were not compared")
    again = run("crashed", "--against", "whole", *SMALL, "--bug", "abort")
    assert (again.status, again.verdicts) == (-signal.SIGABRT, ["same"] * 9)
    assert "the other trace goes on for 3 launches" in again.said


def waiting(start):
    process = start(TEXDUMP, "trace", "--out", "out", *WAITING)
    process.read_until("waiting ")
    return process, int(process.read_until("\n"))


def test_two_traces_do_not_share_a_folder(start, run_program, tmp_path):
    process, _ = waiting(start)
    for options in (("--out", "out"), ("--against", "out")):
        assert "is being written" in refusal(run_program(TEXDUMP, "trace", *options, "true"))
    process.end_input()
    assert process.wait() == 0 and len(Trace(tmp_path / "out").launches) == 4


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_program_and_the_trace(start, tmp_path, number):
    process, _ = waiting(start)
    (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
    assert process.wait() == -number and "3 launches kept" in process.transcript
    check_opens(Trace(tmp_path / "out"))


def test_a_trace_whose_texdump_is_killed_opens_and_can_be_replaced(start, trace, tmp_path):
    process, program = waiting(start)
    tracing.await_launches(tmp_path / "out", 3)
    os.kill(process.pid, signal.SIGKILL)
    await_end(program)
    made = Trace(tmp_path / "out")
    assert len(made.launches) == 3 and not made.json["complete"]
    check_opens(made)
    assert trace("--limit", 1, *ONE_LAUNCH).status == 0


def test_a_full_disk(run_program, tmp_path):
    """The disk is a small tmpfs that only this command sees."""
    (tmp_path / "disk").mkdir()
    alone, mount = (
        [shutil.which("unshare"), "-rm", "sh", "-c"],
        "mount -t tmpfs -o size=20m x disk",
    )
    if not alone[0] or subprocess.run([*alone, mount], cwd=tmp_path).returncode:
        pytest.skip("needs to mount a tmpfs")
    line = f'{mount} && "$@"; status=$?; cp -r disk/out out; exit $status'
    program = (STAGES, "--size", "200x120", "--frames", 4)
    done = run_program(*alone, line, "sh", TEXDUMP, "trace", "--out", "disk/out", *program)
    made = Trace(tmp_path / "out", done)
    assert (made.status, made.printed) == (1, "stages: OK\n") and "Traceback" not in made.said
    assert "the disk is nearly full" in made.last_line
    assert not made.json["complete"] and 2 < len(made.launches) < 24
    check_opens(made)


def test_a_file_that_cannot_be_written_whole(trace):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (40 << 20, 40 << 20))

    made = trace(*script("""
        launch("small", Buffer(bytes(64)), body=fill(1))
        launch("large", Buffer(bytes((48 << 20) + 4)), body=fill(1))
        launch("small", Buffer(bytes(64)), body=fill(2))
    """), preexec_fn=limit)  # fmt: skip
    assert (made.status, made.printed) == (1, "OK\n") and "File too large" in made.last_line
    assert made.kernels == ["small", "large"]
    check_opens(made)


def test_names_stay_text(run_program, tmp_path):
    """A symbol that no compiler makes is "a kernel"."""
    names = {
        "_Z1fI6scriptEvPh": "f<script>",
        "_Z1fI9plaintextEvPh": "f<plaintext>",
        "</script><img src=x onerror=pwned=1>": "a kernel",
        "../$HOME {0} %s \x1b[2J\nlaunch 9: \udcff": "a kernel",
    }
    program = script(f"""
        for name in {[*names]!a}:
            launch(name, Buffer(bytes(64)), body=fill(int(sys.argv[1])))
    """)
    good = tracing.trace(run_program, tmp_path / "<b>good", *program, 1)
    made = tracing.trace(run_program, tmp_path / "bad", "--against", good.folder, *program, 2)
    assert made.kernels == [*names.values()]
    assert [each["symbol"] for each in made.launches[:3]] == [*names][:3]
    assert all(each.isprintable() for each in made.said.split("\n"))
    assert len(re.findall("^launch [0-9]+:", made.said, re.MULTILINE)) == len(names)
    assert sorted(each.name for each in tmp_path.iterdir()) == ["<b>good", "bad"]
    with chromium() as browser:
        tab = TraceTab(browser).open(made.folder / "index.html")
        assert tab.page.locator("#rows .kernel").all_text_contents() == made.kernels
        assert tab.text("#kernel") == "f<script>" and "<b>good" in tab.text("#summary")
        assert tab.page.evaluate("window.pwned") is None and not tab.problems
        assert tab.bytes(1) == b"\2" * 64 and tab.bytes(0) == b"\1" * 64


def test_a_race_that_the_waits_hide_is_noted(trace):
    made = trace(machine.program("tally_o2"), 1, "return")
    (race,) = (each for each in made.launches[-1]["findings"] if not each["image"])
    assert "whose memory writer may still be writing" in race["message"]
    assert race["message"] in made.said
    ordered = trace(machine.program("tally_o2"), 1, "return", "ordered")
    assert "may still be writing" not in ordered.said


def test_a_graphs_kernels_are_launches(trace):
    made = trace(*script("""
        out = Buffer(bytes(64))
        def record(stream):
            launch("first", out, body=fill(1), stream=stream)
            launch("second", out, body=fill(2), stream=stream)
        in_graph(record)
    """))  # fmt: skip
    assert (made.status, made.printed, made.kernels) == (0, "OK\n", ["first", "second"])
    assert [np.unique(made.load(made.output(i)).view("u1")) for i in range(2)] == [1, 2]


def test_a_trace_of_version_1_can_be_compared_with(trace):
    stored = machine.ROOT / "tests/library/traces/version1"
    made = trace("--against", stored, STAGES, "--size", "16x8", "--frames", 1, "--bug", "channels")
    assert made.verdicts == ["same"] * 4 + ["differs", "inputs"]
