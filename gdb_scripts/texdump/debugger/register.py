"""Adds the commands, functions and settings to gdb. The work behind them loads on first use."""

from __future__ import annotations

import functools

from . import settings
from .commands import base
from .scripting import functions
from .target import cuda_gdb


def _number(text: str) -> float:
    from .expressions.evaluation import number

    return number(text)


@functools.lru_cache(maxsize=None)
def register() -> None:
    """Does nothing the second time, so sourcing the plugin again keeps the settings."""
    settings.register(_number)
    base.register()
    functions.register()
    cuda_gdb.watch_stops()
