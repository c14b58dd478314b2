"""Kernels that a twin could get wrong give the same output under `check` and `trace` as alone."""

import json

import pytest
from support import drivers, machine
from support.history import SHELL, report_in

pytestmark = [pytest.mark.only("gdb"), pytest.mark.usefixtures("debugger_name")]
TWINS = machine.program("twins_o2")
#: Each case has the fewest launches that must be observed, and the kernels that must not be, each
#: with a part of the reason.
CASES = {
    "registers": (2, {}),
    "cooperative": (2, {}),
    "persistent": (4, {"release": "never idle"}),
    "many-streams": (2, {"release": "never idle"}),
    "variables": (8, {}),
    "printf": (8, {}),
    "pointers": (1, {"curved": "pointer"}),
    "attributes": (2, {}),
    "graph-in-a-line": (7, {}),
    "graph-with-branches": (20, {}),
    "graph-with-attributes": (3, {}),
    "graph-in-a-queue": (8, {}),
    "graph-beside-a-server": (4, {}),
    "threads": (8, {}),
    "small-stack": (1, {}),
    "clusters": (1, {}),
    "resets": (7, {}),
    "modules": (3, {}),
}


@pytest.mark.parametrize("case", CASES)
def test_check_leaves_the_output_as_it_is(run_program, tmp_path, case):
    alone = run_program(TWINS, case)
    assert alone.stdout.endswith("OK\n"), alone.stdout + alone.stderr
    checked = run_program(SHELL, "check", "--report=report.json", "--", TWINS, case)
    assert (checked.returncode, checked.stdout) == (0, alone.stdout), checked.stderr
    report = report_in(tmp_path)
    assert all(each["severity"] == "note" for each in report["findings"]), checked.stderr
    fewest, expected = CASES[case]
    reasons = {each["kernel"]: each["reason"] for each in report["coverage"]["unobserved"]}
    assert reasons.keys() == expected.keys(), checked.stderr
    assert all(words in reasons[kernel] for kernel, words in expected.items()), checked.stderr
    assert report["coverage"]["observed"] >= fewest, checked.stderr


def test_graphs_on_a_crowded_gpu(run_program, start):
    """On such a GPU, launches wait in the queue while the next ones are made."""
    alone = run_program(TWINS, "graph-in-a-queue").stdout
    assert alone.endswith("OK\n"), alone
    for run in [start(SHELL, "check", "--", TWINS, "graph-in-a-queue") for _ in range(8)]:
        assert run.wait() == 0 and alone in run.transcript, run.transcript


@pytest.mark.parametrize(
    "case", ["cooperative", "variables", "graph-in-a-line", "graph-with-attributes"]
)
def test_trace_leaves_the_output_as_it_is(run_program, tmp_path, case):
    alone = run_program(TWINS, case)
    traced = run_program(SHELL, "trace", "--debugger=gdb", "--limit=6", "--", TWINS, case)
    assert (traced.returncode, traced.stdout) == (0, alone.stdout), traced.stderr
    launches = json.loads((tmp_path / "texdump-trace/trace.json").read_text())["launches"]
    for launch in launches:
        assert "observed" in {each["basis"] for each in launch["images"]}, (launch, traced.stderr)


@pytest.mark.parametrize(
    ("case", "setting"),
    [
        ("variables", "CUDA_LAUNCH_BLOCKING"),
        ("threads", "CUDA_LAUNCH_BLOCKING"),
        ("small-stack", "CUDA_CACHE_DISABLE"),
        # All streams share one queue, which a copy behind the waiting kernel would hold up.
        ("persistent", "CUDA_DEVICE_MAX_CONNECTIONS"),
        ("many-streams", "CUDA_DEVICE_MAX_CONNECTIONS"),
    ],
)
def test_under_a_setting_of_the_drivers(run_program, case, setting):
    alone = run_program(TWINS, case, env={setting: "1"})
    checked = run_program(SHELL, "check", "--", TWINS, case, env={setting: "1"})
    assert (checked.returncode, checked.stdout) == (0, alone.stdout), checked.stderr


def test_no_twin_is_given_to_a_compiler_of_another_release(run_program, tmp_path):
    env = {"LD_LIBRARY_PATH": drivers.with_foreign_compiler(tmp_path)}
    alone = run_program(TWINS, "variables", env=env)
    checked = run_program(SHELL, "check", "--", TWINS, "variables", env=env)
    assert (checked.returncode, checked.stdout) == (0, alone.stdout), checked.stderr
    assert "(0 observed)" in checked.stderr and "of another release" in checked.stderr
