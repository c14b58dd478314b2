"""A program that is built with -rdc=true is observed, and runs as it does alone."""

import pytest
from support import machine, nvcc
from support.history import check, marks, report_in

pytestmark = [pytest.mark.only("gdb"), pytest.mark.usefixtures("debugger_name")]
LAUNCHES = 8


#: With only PTX, the driver links the units itself.
@pytest.mark.parametrize("code", ["sm_{}", "compute_75"], ids=["nvlink", "driver"])
def test_two_units(run_program, tmp_path, code):
    sources = sorted((machine.ROOT / "tests/programs/separate").glob("*.cu"))
    options = ["-rdc=true", "-O3", "-lineinfo", f"-arch={code.format(nvcc.own_architecture())}"]
    program = nvcc.program(sources, tmp_path / "separate", *options)
    for mode, expected in (("bad", [("coordinates", "fetch")]), ("good", [])):
        alone = run_program(program, mode)
        assert "main.cu has 101 after 8192 visits\n" in alone.stdout, alone.stderr
        result, found = check(run_program, tmp_path, program, mode)
        assert (result.returncode, result.stdout) == (0, alone.stdout), result.stderr
        coverage = report_in(tmp_path)["coverage"]
        assert (coverage["observed"], coverage["unobserved"]) == (LAUNCHES, []), result.stderr
        mark = marks("separate/main.cu")
        grave = [each for each in found if each["severity"] != "note"]
        named = [(each["id"], mark(each["stacks"].get("fetched", []))) for each in grave]
        assert named == expected, result.stderr
