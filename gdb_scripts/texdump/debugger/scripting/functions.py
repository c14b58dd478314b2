"""Registers $texel and $texstat. Their work, in queries.py, loads on first use."""

from __future__ import annotations

import gdb

from ...language.commands import FUNCTIONS
from ..failures import one_line_errors


class _Function(gdb.Function):
    def __init__(self, name: str) -> None:
        self._name = name
        self.__doc__ = FUNCTIONS[name]
        super().__init__(name)

    def invoke(self, *arguments: gdb.Value) -> gdb.Value:
        with one_line_errors():
            from . import queries

            return {"texel": queries.texel, "texstat": queries.texstat}[self._name](arguments)


def register() -> None:
    for name in FUNCTIONS:
        _Function(name)
