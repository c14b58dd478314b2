"""Adds the commands, functions and settings to gdb. The work behind them loads later."""

from __future__ import annotations

import contextlib
import functools
import importlib

import gdb

from . import settings
from .commands import base
from .scripting import functions
from .target import cuda_gdb
from .target.names import file_of


def _number(text: str) -> float:
    from .expressions.evaluation import number

    return number(text)


def _on_library(event: gdb.NewObjFileEvent) -> None:
    """The first command's modules load while CUDA starts, so that it answers at once."""
    if "/libcuda.so" in file_of(event.new_objfile):
        with contextlib.suppress(Exception):  # the first command meets that again, and reports it
            importlib.import_module(f"{__package__}.commands.texdump")


@functools.lru_cache(maxsize=None)
def register() -> None:
    """Does nothing the second time, so sourcing the plugin again keeps the settings."""
    settings.register(_number)
    base.register()
    functions.register()
    cuda_gdb.watch_stops()
    gdb.events.new_objfile.connect(_on_library)
