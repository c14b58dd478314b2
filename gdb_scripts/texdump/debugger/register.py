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


def _number(text: str) -> float:
    from .expressions.evaluation import number

    return number(text)


def _prepare() -> None:
    with contextlib.suppress(Exception):  # the first command meets that again, and reports it
        importlib.import_module(f"{__package__}.commands.texdump")


def _on_library(event: gdb.NewObjFileEvent) -> None:
    """The debugger is idle while CUDA starts, so the first command's modules load then."""
    if "/libcuda.so" in str(event.new_objfile.filename):
        gdb.post_event(_prepare)


@functools.lru_cache(maxsize=None)
def register() -> None:
    """Does nothing the second time, so sourcing the plugin again keeps the settings."""
    settings.register(_number)
    base.register()
    functions.register()
    cuda_gdb.watch_stops()
    gdb.events.new_objfile.connect(_on_library)
