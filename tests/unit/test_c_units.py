"""Runs each cmocka program of this folder."""

from pathlib import Path

import pytest
from support import machine

pytestmark = pytest.mark.standin  # they need no turn on the GPU
NAMES = sorted(source.stem for source in Path(__file__).parent.glob("test_*.c"))


@pytest.mark.parametrize("name", NAMES)
def test_under_sanitizers(name, run_program):
    result = run_program(machine.BUILD / "tests" / "unit" / name)
    assert result.returncode == 0, result.stdout + result.stderr
