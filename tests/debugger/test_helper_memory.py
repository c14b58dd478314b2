"""The helper's context takes GPU memory, which the program must not lack once it runs again."""

import os
import time

import pytest
from support import machine
from support.process import TIMEOUT

pytestmark = [pytest.mark.standin, pytest.mark.only("gdb")]


def helpers(debugger):
    found = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{pid}/stat") as file:
                _, name, state, parent, *_ = file.read().split()
        except OSError:
            continue
        if (name, parent) == ("(texdump-helper)", str(debugger.process.pid)) and state != "Z":
            found.append(pid)
    return found


def await_no_helper(debugger):
    deadline = time.monotonic() + TIMEOUT
    while helpers(debugger):
        assert time.monotonic() < deadline, "the helper stays"
        time.sleep(0.01)


def test_it_stays_only_while_there_is_ample_room(debugger, tmp_path):
    def fetch():
        """The stand-in runs no kernel, but the replica is made."""
        debugger.attempt("texfetch table --at 1,1")
        (helper,) = helpers(debugger)
        return helper

    full = tmp_path / "full"
    debugger.launch({**machine.driver_environment(True), "STANDIN_FULL_IF": str(full)})
    debugger.start("habits", *["ready"] * 4).run("break ready")
    first = fetch()
    debugger.run("continue")
    assert fetch() == first

    full.touch()
    assert fetch() == first
    debugger.run("continue")
    await_no_helper(debugger)

    full.unlink()
    second = fetch()
    debugger.run("continue")
    assert helpers(debugger) == [second]
    full.touch()
    await_no_helper(debugger)
    debugger.finish()
