"""Comparing texels with reference data."""

from __future__ import annotations

from typing import Any

from ..native import lib


def changed_texels(source: Any, part: Any, earlier: Any, earlier_part: Any = None) -> int:
    """How many texels of a part differ between two `td_source`s. NaN equals NaN.

    `earlier_part` is the same size as `part`, and by default in the same place.
    """
    return int(compare(lib.td_comparison(source, part, earlier, earlier_part or part)).mismatches)


def compare(comparison: Any) -> Any:
    """The `td_difference` of a `td_comparison`."""
    difference = lib.td_difference()
    lib.td_compare(comparison, difference)
    return difference
