"""A crash of cuda-gdb's own library at exit does not kill the program that the user debugs.

Under that library's name, a test program's code passes for cuda-gdb's. It crashes twice: in a
second thread, and then in the exit handler that joins it.
"""

import re
import shutil

import numpy as np
import pytest
from support import machine
from support.debugger import CRASH_AT_EXIT
from support.ide import Ide

pytestmark = [pytest.mark.only("cuda-gdb"), pytest.mark.standin]
LIBRARY = "libcudadebugger.so.1"


@pytest.fixture
def witness(tmp_path):
    """Gives a copy of the program under another name."""
    return lambda name: shutil.copy(machine.program("witness"), tmp_path / name)


@pytest.mark.parametrize("command", ["continue", "continue &"])
def test_the_program_ends_well_and_can_run_again(new_debugger, witness, tmp_path, command):
    debugger = new_debugger().load(witness(LIBRARY), "crash-at-exit")
    for attempt in range(2):
        debugger.run(f"tbreak stepped\nrun\ntexdump tex {attempt}.npy")
        assert np.array_equal(np.load(tmp_path / f"{attempt}.npy").ravel(), np.arange(64))
        output = debugger.type(command) + debugger.process.read_until("exited normally")
        assert output.count(CRASH_AT_EXIT) == 2 and "joined" in output and "Python" not in output
    debugger.check_ending()


def test_it_ends_after_a_script_that_was_started_at_the_prompt(new_debugger, witness):
    debugger = new_debugger().start(witness(LIBRARY), "crash-at-exit", at="stepped")
    assert "joined" in debugger.finish()


def test_a_script_that_resumes_the_program_keeps_its_later_stop(new_debugger, witness):
    debugger = new_debugger().start(witness(LIBRARY), "crash-at-exit", at="stepped")
    assert debugger.run("break _exit\ncontinue\ncontinue\ncontinue").count(CRASH_AT_EXIT) == 2
    assert "_exit" in debugger.eval("gdb.newest_frame().name()")
    debugger.finish()


def test_a_batch_goes_on_only_when_the_program_has_ended(new_debugger, witness, run_program):
    commands = [f"source {machine.LOADER}"]
    commands += [f"set environment {k}={v}" for k, v in new_debugger().program_env.items()]
    commands += ["run crash-at-exit </dev/null", 'printf "status %d\\n", $_exitcode']
    options = [word for command in commands for word in ("-ex", command)]
    done = run_program(shutil.which("cuda-gdb"), "-q", "-nx", "-batch", *options, witness(LIBRARY))
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "status 0"), done.stderr


@pytest.mark.parametrize("is_async", ["on", "off"])
def test_an_ide_learns_of_each_resumption_and_of_the_end(new_debugger, witness, is_async):
    debugger = new_debugger()
    ide = Ide(debugger, {"DEBUGINFOD_URLS": "", **debugger.program_env})
    ide.send(f"-gdb-set mi-async {is_async}")
    ide.console(f"source {machine.LOADER}")
    ide.send(f"-file-exec-and-symbols {witness(LIBRARY)}")
    ide.send("-exec-arguments crash-at-exit </dev/null")
    records = ide.send("-exec-run", "exited-normally") + ide.send("-list-features")
    states = " ".join(re.findall(r"^\*(running|stopped)", records, re.MULTILINE))
    assert re.fullmatch(r"((running )+stopped ?){3}", states), records
    assert re.findall(r'^\*stopped,reason="(.*?)"', records, re.MULTILINE)[-1] == "exited-normally"
    debugger.check_ending()


@pytest.mark.parametrize(("name", "ending"), [(LIBRARY, "crash"), ("witness", "crash-at-exit")])
def test_any_other_crash_stops_and_is_delivered(new_debugger, witness, name, ending):
    debugger = new_debugger().start(witness(name), ending, at="stepped")
    output = debugger.run("continue")
    assert "received signal SIGSEGV" in output and CRASH_AT_EXIT not in output
    assert debugger.eval("[gdb.selected_thread().num, gdb.selected_frame().name()]") == [2, "crash"]
    debugger.attempt("continue")
    assert "joined" not in debugger.transcript and "exited normally" not in debugger.transcript
    debugger.check_ending()
