"""The commands in docs/walkthrough.md print what that page says, and make its picture."""

import os
import re
import shlex

import numpy as np
import pytest
from PIL import Image
from support import machine
from support.tracing import Trace

PAGE = machine.ROOT / "docs/walkthrough.md"
PROMPT = "(gdb) "


def sessions():
    """Each shell command on the page, with the lines that follow it."""
    for block in re.findall(r"(?ms)^```console\n(.*?)^```", PAGE.read_text()):
        for session in re.split(r"(?m)^\$ ", block)[1:]:
            command, *lines = session.splitlines()
            yield shlex.split(command), lines


def pattern_of(lines):
    """Dots by themselves stand for any lines, and inside a line for a part of it."""
    return "".join(
        r"(?:.*\n)*" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + r"\n"
        for line in lines
    )


def variables():
    """These are the ones that the page exports, for the build that is being tested."""
    found = dict(re.findall(r"(?m)^    export (\w+)=(\S+)", PAGE.read_text()))
    return {
        name: os.path.expandvars(value.replace("$PWD/build", str(machine.BUILD)))
        for name, value in found.items()
    }


@pytest.mark.standin
def test_the_walkthrough(run_program, tmp_path):
    for words, lines in sessions():
        typed = [line[len(PROMPT) :] for line in lines if line.startswith(PROMPT)]
        if typed:
            echoed = [word for line in typed for word in (rf"echo {PROMPT}{line}\n", line)]
            script = [word for line in (*echoed, "continue") for word in ("-ex", line)]
            words[2:2] = ["-nx", "-batch", *script]
            lines = ["...", *lines, "..."]
        done = run_program("/usr/bin/env", *words, env=variables())
        shown = done.stdout if typed else done.stderr
        assert re.fullmatch(pattern_of(lines), shown), f"{words}\n{done.stdout}{done.stderr}"
        assert "stages: OK" in done.stdout and done.returncode == ("--against" in words)

    # The maths library may round the photograph's last bit another way.
    made, printed = (
        np.asarray(Image.open(path), int)
        for path in (tmp_path / "screen_0000.png", PAGE.with_suffix(".png"))
    )
    assert np.abs(made - printed).mean() < 1
    wrong, right = Trace(tmp_path / "wrong"), Trace(tmp_path / "right")
    assert np.array_equal(wrong.load(wrong.output(0)), right.load(right.output(0)))
    assert not np.array_equal(wrong.load(wrong.output(1)), right.load(right.output(1)))
