"""texwatch at host locations. Step n of the program changes n texels."""

import os
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support.steps import changes, check_dumps, frames

pytestmark = pytest.mark.standin


def test_dumps_each_hit_in_each_run(debugger, tmp_path):
    debugger.load("steps", 6, 4)
    debugger.run("texwatch state out/s.npy --break step_done")
    debugger.run("texwatch --all row.npy --break step_done --region 0, step, side, 1")
    for _ in range(2):
        output = debugger.finish("run")
        truth = frames(tmp_path)
        check_dumps(tmp_path, "out/s", truth)
        check_dumps(tmp_path, "row_0", [frame[n : n + 1] for n, frame in enumerate(truth)])
        lines = [line for line in output.splitlines() if "out/s_" in line]
        assert len(lines) == 6 and lines[0].endswith("first dump")
        assert changes("\n".join(lines)) == [1, 2, 3, 4 + 1, 5], "a NaN counts once"
        assert debugger.run("info breakpoints").count("already hit 6 times") == 2
        for path in tmp_path.glob("**/*.npy"):
            path.unlink()


def test_is_a_breakpoint_like_any_other(debugger, tmp_path):
    debugger.load("steps", 20)
    debugger.run("texwatch state s.npy --break step_done --if step % 2 == 1")
    assert debugger.value("$bpnum") == 1

    def go_to(step, command="continue"):
        assert f"step={step}" in debugger.run(f"tbreak step_done if step == {step}\n{command}")
        return debugger.run("info breakpoints 1")

    listed = go_to(4, "run")
    assert "step % 2 == 1" in listed and "hit 2 times" in listed and "gnore" not in listed
    debugger.run("condition 1 step != 6\nignore 1 3")
    assert "next 1" in go_to(7).replace("next crossing", "next 1")
    assert "hit 6 times" in go_to(9)
    debugger.run("disable 1")
    go_to(11)
    debugger.run("enable 1\nset $n = 0\ncondition 1 $n++ % 2 == 0")
    go_to(15)
    assert debugger.value("$n") == 4, "the condition is evaluated once a hit"
    debugger.run("condition 1")
    go_to(16)
    debugger.run("delete 1")
    debugger.finish()
    check_dumps(tmp_path, "s", frames(tmp_path)[[1, 3, 9, 12, 14, 16]])


def test_a_script_can_count_and_delete_watches(debugger, tmp_path):
    debugger.load("steps", 3)
    debugger.run("texwatch state s.npy --break step_done\ntexwatch state t.npy --break step_done")
    debugger.finish("run")
    assert debugger.hit_counts() == [3, 3]
    debugger.python("for each in gdb.breakpoints(): each.delete()")
    assert "s_0000" not in debugger.finish("run")
    assert debugger.eval("len(gdb.breakpoints())") == 0


def test_leaves_stepping_alone(debugger, tmp_path):
    debugger.start("steps", 4, at="advance")
    debugger.run("texwatch state s.npy --break step_done")
    debugger.run("finish")
    assert debugger.eval("gdb.selected_frame().name()") == "main"
    debugger.run("tbreak advance\ncontinue")
    for _ in range(20):
        if len(list(tmp_path.glob("s_*"))) == 2:
            break
        debugger.run("next")
        assert debugger.eval("gdb.selected_frame().name()") == "advance"
    debugger.run("break step_done\ncommands\nsilent\nset $seen = step\nend")
    debugger.type("continue")
    assert debugger.value("$seen") == 2
    debugger.finish("delete $bpnum\ncontinue")
    check_dumps(tmp_path, "s", frames(tmp_path))


def test_a_call_by_the_user_is_a_hit_and_no_stop(debugger, tmp_path):
    debugger.start("steps", 1)
    debugger.run("texwatch state s.npy --break step_done --if step == 77")
    _, error = debugger.attempt("call step_done(77)\ncall step_done(78)")
    if error and "extended state" in error:
        pytest.skip("this gdb cannot make calls on this processor")
    assert error is None
    assert "gnore" not in debugger.run("info breakpoints")
    debugger.finish()
    check_dumps(tmp_path, "s", frames(tmp_path))


def test_limit_page_and_kept_range(debugger, tmp_path):
    debugger.load("steps", 9)
    debugger.run("""
        texwatch state s.npy --break step_done --limit 1 + 1
        texwatch state all.html --break step_done --limit 3
        texwatch state p.png --break step_done --region 0,0,2,1
        tbreak step_done if step == 5
    """)
    assert "texwatch 1 is at its limit" in debugger.run("run")
    debugger.finish("enable 1\ncontinue")
    truth = frames(tmp_path)
    check_dumps(tmp_path, "s", truth[[0, 1, 6, 7]])
    assert [path.name for path in tmp_path.glob("*.html")] == ["all.html"]
    page = (tmp_path / "all.html").read_text()
    assert set(re.findall(r"state, hit (\d)", page)) == {"0", "1", "2"}
    low, high = truth[0, 0, :2]
    last = np.asarray(Image.open(tmp_path / "p_0008.png").convert("L"))
    assert abs(last[0, 0] - 255 * (truth[8, 0, 0] - low) / (high - low)) <= 1


def test_counts_changes_in_a_texture_too_large_to_keep_in_memory(new_debugger, tmp_path):
    spill = tmp_path / "spill"
    spill.mkdir()
    debugger = new_debugger().launch(env={"TMPDIR": str(spill)}).load("steps", 3, -1, 3000)
    output = debugger.run(
        "texwatch state {name}_{hit}.raw --break step_done\ntbreak step_done if step == 2\nrun"
    )
    assert changes(output) == [1, 2]

    pid = debugger.eval("__import__('os').getpid()")

    def open_spills():
        folder = Path(f"/proc/{pid}/fd")
        return [link for link in map(os.readlink, folder.iterdir()) if "texwatch-" in link]

    assert len(open_spills()) == 1 and not list(spill.glob("texwatch-*"))
    debugger.run("delete")
    assert not open_spills()
    debugger.finish()


def test_a_pending_location_keeps_its_condition(debugger, tmp_path):
    debugger.load("steps", 4)
    debugger.run("set $writes = 0")
    output = debugger.run("texwatch state s.npy --break _IO_fwrite --if $writes++ > 1")
    assert output.count("not defined") == 1
    debugger.run("texwatch state bad.npy --break _IO_fwrite --if missing")
    assert debugger.eval("gdb.breakpoints()[0].pending")
    assert "breakpoint 2 is disabled" in debugger.finish("run")
    check_dumps(tmp_path, "s", frames(tmp_path)[2:])
    assert not list(tmp_path.glob("bad*"))


def test_reports_failed_dumps_and_goes_on(debugger, tmp_path):
    debugger.load("steps", 5)
    debugger.run("texwatch step < 3 ? 0 : state s.npy --break step_done")
    output = debugger.finish("run")
    (failure,) = re.findall(r"texwatch 1, hit .*", output)
    assert "hit 1: " in failure and "names no texture" in failure
    check_dumps(tmp_path, "s", frames(tmp_path)[3:])


def test_refuses_bad_input_and_leaves_no_breakpoint(debugger):
    debugger.start("steps", 1)
    for line, reason in (
        ("state s.npy", "--break or --kernel is missing"),
        ("state s.gif --break step_done", "unknown extension"),
        ("state {nope}.png --break step_done", "no placeholder"),
        ("state s.png --break step_done --limit 0", "--limit"),
        ("state s.png --break step_done --if missing > 1", 'No symbol "missing"'),
        ("state s.png --break step_done --if step >", "--if"),
        ("state s.png --break step_done if step > 1", "--if"),
        ("state++ s.png --break step_done", "would change"),
        ("state s.png --break step_done --level side = 0", "would change"),
        ("state s.png --break *missing", "--break"),
    ):
        assert reason in debugger.fails(f"texwatch {line}"), line
    debugger.run("set breakpoint pending off")
    assert "no such place" in debugger.fails("texwatch state s.png --break nowhere")
    assert debugger.eval("len(gdb.breakpoints())") == 0
    debugger.finish()
