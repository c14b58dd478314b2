"""Adds texdump's commands, functions and settings to gdb.

gdb loads this module first. The modules that do the work are imported later, when they are needed.
"""

from __future__ import annotations

import contextlib
import functools
import importlib

import gdb

from . import settings
from .commands import base
from .scripting import functions
from .target import cuda_gdb, resuming
from .target.names import file_of


def _number(text: str) -> float:
    from .expressions.evaluation import number

    return number(text)


def _on_library(event: gdb.NewObjFileEvent) -> None:
    """Imports a dump's modules while CUDA starts, so that the first command answers at once."""
    if "/libcuda.so" in file_of(event.new_objfile):
        # If the import fails, the first command meets the same failure and reports it.
        with contextlib.suppress(Exception):
            importlib.import_module(f"{__package__}.commands.texdump")


def _on_stop(event: gdb.StopEvent) -> None:
    if isinstance(event, gdb.SignalEvent) and event.stop_signal == "SIGSEGV" and cuda_gdb.present():
        from .target.teardown import run_past_crash

        run_past_crash()


@functools.lru_cache(maxsize=None)
def register() -> None:
    """Registers everything once, so that sourcing the plugin again keeps the settings."""
    settings.register(_number)
    base.register()
    functions.register()
    cuda_gdb.watch_stops()
    resuming.watch_prompts()
    gdb.events.stop.connect(_on_stop)
    gdb.events.new_objfile.connect(_on_library)
