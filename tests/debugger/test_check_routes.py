"""The findings about lifetimes and order, by each route that a handle can take to a kernel.

The same is expected of real kernels and of the stand-in's. gpu/test_misuses.py has the other ids.
"""

import pytest
from support import machine
from support.history import check, marks, outline

pytestmark = [
    pytest.mark.only("gdb"),
    pytest.mark.usefixtures("debugger_name"),
    pytest.mark.parametrize("route", ["argument", "table", "constant", "graph"]),
]
#: For each finding, in the order of their ids: its id, severity, and the marks of its stacks.
MISTAKES = {
    "uses": [
        ("dead-handle", "error", {"given": "dead", "destroyed": "gone", "created": "made"}),
        ("destroyed-in-use", "warning", {"given": "in use", "destroyed": "freed"}),
        ("never-written", "warning", {"given": "reads blank", "created": "blank"}),
        ("non-finite", "warning", {"given": "reads broken", "created": "broken"}),
        ("unordered", "warning", {"given": "early", "written": "upload"}),
    ],
    "unset": [("bad-handle", "error", {"given": "unset"})],
    "crash": [("kernel-fault", "error", {"launched": "crash"})],
    "unmapped": [("unmapped", "error", {"given": "late", "unmapped": "unmap"})],
}


@pytest.mark.parametrize(
    ("source", "group"),
    [
        *(pytest.param("routes.c", group, marks=pytest.mark.standin) for group in MISTAKES),
        pytest.param("routes_o3.cu", "uses", marks=pytest.mark.gpu),
        pytest.param("routes_o3.cu", "unset", marks=[pytest.mark.gpu, pytest.mark.alone]),
        pytest.param("routes_o3.cu", "crash", marks=[pytest.mark.gpu, pytest.mark.alone]),
    ],
)
def test_each_mistake_is_named_and_its_twin_is_not(run_program, tmp_path, route, source, group):
    program = machine.program(source.partition(".")[0])
    for mode, expected in (("bad", MISTAKES[group]), ("good", [])):
        # A GPU may or may not fault at a fetch through 0.
        may_fault = (group, mode) == ("unset", "bad")
        options = ["--suppress=leaked", *["--suppress=kernel-fault"] * may_fault]
        result, found = check(run_program, tmp_path, program, route, group, mode, options=options)
        assert (result.returncode, result.stdout) == (0, "OK\n"), result.stderr
        seen = [(a, b, places) for a, b, _, places in outline(found, marks(source))]
        assert sorted(seen, key=str) == expected, result.stderr
