"""Holds the stand-in and the real driver to the same expectations, so that they cannot drift."""

import pytest

DRIVERS = [
    pytest.param("stand-in", marks=pytest.mark.standin),
    pytest.param("real", marks=pytest.mark.gpu),
]


@pytest.mark.parametrize("driver", DRIVERS)
def test_the_driver_answers_as_expected(driver, run_program):
    result = run_program("contract")
    assert (result.stdout, result.returncode) == ("OK\n", 0), result.stdout + result.stderr
