"""Adds the commands, functions and settings to gdb. The work behind them loads on first use."""

from __future__ import annotations

import functools

from . import settings
from .commands import base
from .scripting import functions


@functools.lru_cache(maxsize=None)
def register() -> None:
    """Does nothing the second time, so sourcing the plugin again keeps the settings."""
    settings.register()
    base.register()
    functions.register()
