"""Each command as the first use of a run, from every place that a script can put it."""

import os
import re
import subprocess
import textwrap

import numpy as np
import pytest
from support import machine
from support.ide import Ide, console_text
from support.process import TIMEOUT
from support.steps import changes, check_dumps, frames

pytestmark = pytest.mark.standin

#: Each command, and what it prints at step 2 or later, where the first texel is `step`.
COMMANDS = {
    "texdump state out.npy": r"16x16 float32.*out\.npy",
    "texinfo": r"1 +.*16x16.*float32",
    "texinfo state --json": r'"fetch": "tex2D<float>"',
    "texprint state --region 0,0,2,1": r"\b2 +139\b",
    "texdiff state --with expected": r"equal",
    "texshow state": "\u2580",
    'printf "<%g>\\n", $texel(state, 1, 0)': r"<139>",
    'printf "<%d>\\n", $texstat("state", "nan")': r"<0>",
    "python print(__import__('texdump').read('state').flat()[:2])": r"\(2\.0, 139\.0\)",
}
AT_STEP = "break step_done if step == 2"
PLACES = {
    "commands": "{at}\ncommands\nsilent\n{command}\ncontinue\nend\nrun",
    "define": "define look\n{command}\nend\n{at}\nrun\nlook\ncontinue",
    "stop": """\
python
class Look(gdb.Breakpoint):
    def stop(self):
        if gdb.parse_and_eval("step") == 2:
            gdb.execute({command!r})
Look("step_done")
end
run""",
    "condition": """\
python
class Look(gdb.Function):
    def invoke(self):
        gdb.execute({command!r})
        return 0
Look("look")
end
{at} && $look()
run""",
}


def environment():
    return {"DEBUGINFOD_URLS": "", "LC_ALL": "C.UTF-8", **machine.driver_environment(standin=True)}


def batch(debugger, *options, arguments=(4,)):
    command = [debugger.name, "-q", "-nx", "-batch", "-x", machine.LOADER, *options, "--args"]
    result = subprocess.run(
        [*command, machine.program("steps"), *map(str, arguments)],
        env={**os.environ, **environment()},
        cwd=debugger.directory,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=TIMEOUT,
    )
    assert "Traceback" not in result.stdout and "Python Exception" not in result.stdout
    return result


def script(debugger, text, **options):
    (debugger.directory / "script.gdb").write_text(text + "\n")
    return batch(debugger, "-x", "script.gdb", **options)


def check_runs(output, directory):
    """One run a command, each of which printed its answer and ended well."""
    runs = output.split("exited normally")[:-1]
    assert len(runs) == len(COMMANDS), output
    for (command, answer), run in zip(COMMANDS.items(), runs):
        assert re.search(answer, run) and "OK\n" in run, f"{command}:\n{run}"
    np.testing.assert_array_equal(np.load(directory / "out.npy"), frames(directory)[2])


@pytest.mark.parametrize("place", PLACES)
def test_first_use_in_a_script(debugger, tmp_path, place):
    runs = (PLACES[place].format(at=AT_STEP, command=command) for command in COMMANDS)
    result = script(debugger, "\ndelete\n".join(runs))
    assert result.returncode == 0, result.stdout
    check_runs(result.stdout, tmp_path)


def test_first_use_on_the_command_line(debugger, tmp_path):
    lines = [AT_STEP, *(line for command in COMMANDS for line in ("run", command, "continue"))]
    check_runs(batch(debugger, *(f"-ex={line}" for line in lines)).stdout, tmp_path)


def test_a_watch_set_from_breakpoint_commands(debugger, tmp_path):
    command = "texwatch state s.npy --break step_done"
    result = script(debugger, PLACES["commands"].format(at="break ready", command=command))
    assert "OK\n" in result.stdout
    check_dumps(tmp_path, "s", frames(tmp_path))


def test_a_failure_ends_the_script(debugger):
    result = script(debugger, f"{AT_STEP}\nrun\ntexdump 99 out.png\necho went on")
    assert result.returncode == 1 and "went on" not in result.stdout


def test_an_ide_sees_nothing_but_the_answer(debugger, tmp_path):
    ide = Ide(debugger, environment())
    ide.send("-gdb-set mi-async on")
    ide.console(f"source {machine.LOADER}")
    ide.send(f"-file-exec-and-symbols {machine.program('steps')}")
    ide.send("-exec-arguments 4 </dev/null")
    ide.send('-break-insert -f -c "step == 2" step_done')
    with_operators = {"texprint (&state)[step - 2] --region 0,0,side / 8,1": r"\b2 +139\b"}
    for command, answer in {**COMMANDS, **with_operators}.items():
        assert "breakpoint-hit" in ide.send("-exec-run", "*stopped")
        records = ide.console(command)
        assert re.search(answer, console_text(records)), records
        assert not re.findall(r"^[*=].*", records, re.MULTILINE), command
        assert 'value="139"' in ide.send('-data-evaluate-expression "$texel(state, 1, 0)"')
        assert "exited-normally" in ide.send("-exec-continue", "*stopped")

    ide.send("-break-delete")
    assert "=breakpoint-created" in ide.console("texwatch state s.npy --break step_done")
    ide.send('-break-condition 2 "step > 0"')
    records = ide.send("-exec-run", "*stopped")
    assert "exited-normally" in records and "cmd-param-changed" not in records
    assert changes(console_text(records)) == [2, 3]
    assert 'times="3"' in ide.send("-break-list")
    assert "Traceback" not in ide.console("texdump state out.png", "^error")
    check_dumps(tmp_path, "s", frames(tmp_path)[1:])
    debugger.check_ending()


def recipes():
    text = (machine.ROOT / "docs" / "scripting.md").read_text()
    found = dict(re.findall(r"^### ([^\n]*)\n\n```gdb\n(.*?)^```", text, re.MULTILINE | re.DOTALL))
    assert len(found) == text.count("```gdb")
    return found


def test_the_recipes_in_the_docs(debugger, tmp_path):
    untried = recipes()

    def run(title, then=""):
        text = untried.pop(title) + textwrap.dedent(then)
        result = script(debugger, text, arguments=(10, 6))
        assert result.returncode == 0 and "OK\n" in result.stdout, result.stdout
        return result.stdout

    to_the_end = "delete\ncontinue"
    run("Dump every step")
    truth = frames(tmp_path)
    check_dumps(tmp_path, "frames/state", truth)
    assert changes(run("Collect some steps in one page")) == [2, 4]
    assert (tmp_path / "run.html").exists()
    assert "first NaN at step 6\n" in run("Stop where a NaN first appears", to_the_end)
    assert (tmp_path / "nan.png").exists()
    logged = re.findall(r"step \d: (\d+)", run("Log a texel"))
    assert list(map(float, logged)) == truth[:, 0, 2].tolist()
    assert "reached at step 4\n" in run("Stop on any property of the texels", to_the_end)

    check = untried["Fail a job when an upload is wrong"]
    assert run("Fail a job when an upload is wrong").count("equal") == 10
    spoiled = script(debugger, check.replace("  silent\n", "  silent\nset var expected[9] = -1\n"))
    assert spoiled.returncode == 1 and "OK\n" not in spoiled.stdout
    assert not untried
