"""Common, correct idioms run under `check` as they do alone, with no error or warning."""

import re

import pytest
from support import machine
from support.history import SHELL, report_in

pytestmark = [pytest.mark.only("gdb"), pytest.mark.usefixtures("debugger_name")]


@pytest.mark.parametrize(("name", "idioms"), [("idioms_o2", 16), ("idioms_memory_o2", 13)])
def test_idioms_are_silent_and_unchanged(run_program, tmp_path, name, idioms):
    program = machine.program(name)
    alone = run_program(program)
    options = ["--report=report.json", "--error-exitcode=9", "--suppress=leaked"]
    checked = run_program(SHELL, "check", *options, "--", program)
    print(f"Alone:\n{alone.stdout}{alone.stderr}\nChecked:\n{checked.stdout}{checked.stderr}")
    print(f"`{program} IDIOM` runs one of them.")
    assert (alone.returncode, len(alone.stdout.splitlines())) == (0, idioms)
    assert " 00000000" not in alone.stdout, "an idiom has no results"
    assert checked.stdout == alone.stdout
    report = report_in(tmp_path)
    assert [each["message"] for each in report["findings"] if each["severity"] != "note"] == []
    # Thrust's own kernels vary with its version.
    unobserved = report["coverage"]["unobserved"]
    assert [each for each in unobserved if not re.search("thrust|cub", each["symbol"])] == []
    assert report["coverage"]["observed"] >= idioms
    assert (report["complete"], checked.returncode) == (True, 0)
