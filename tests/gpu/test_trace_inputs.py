"""`--against` tells a launch that got another constant or sampler from a changed kernel."""

import pytest
from support import machine
from support.tracing import trace


@pytest.mark.only("gdb")
def test_a_constant_a_sampler_and_coarser_levels(run_program, tmp_path, debugger_name):
    program = machine.program("settings_o2")
    good = trace(run_program, tmp_path / "good", program)
    assert set(good.launches[0]["variables"]) == {"gain", "target"}
    for change, verdict, words in (
        ("nothing", "same", "no difference"),
        ("gain", "inputs", "its module's variable gain differs. After it, target differs in"),
        ("filter", "inputs", "texture's filter is linear in place of point"),
        ("kernel", "differs", "with equal inputs, target differs in"),
        ("mipmaps", "differs", "But the coarser levels of texture could not be compared"),
    ):
        made = trace(run_program, tmp_path / "bad", "--against", "good", program, change)
        assert (made.printed, made.verdicts) == ("OK\n", [verdict]), made.said
        assert words in made.last_line
