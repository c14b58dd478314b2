"""Gets the names of files and functions from gdb.

gdb raises an error for a name that the locale cannot decode, so these functions recover the name
from that error.
"""

from __future__ import annotations

import os
from typing import Callable

import gdb


def decoded(ask: Callable[[], str | None]) -> str:
    """Returns what `ask` gets from gdb, or else the bytes that gdb could not decode, as a path."""
    try:
        return ask() or ""
    except UnicodeDecodeError as error:
        return os.fsdecode(error.object)


def answer(command: str) -> str:
    """Returns the output of a command that may name files."""
    return decoded(lambda: gdb.execute(command, to_string=True))


def file_of(owner: gdb.Symtab | gdb.Objfile | gdb.Progspace | None) -> str:
    return decoded(lambda: owner.filename if owner else "")


def library_at(address: int) -> str:
    """Returns the path of the library at an address, or "" for the program itself."""
    return decoded(lambda: gdb.solib_name(address))


def short_name(function: str) -> str:
    """Returns a function's name without its parameters."""
    if function.endswith("operator()"):
        return function
    depth = 0
    for at in reversed(range(len(function))) if function.endswith((")", ") const")) else ():
        depth += {")": 1, "(": -1}.get(function[at], 0)
        if function[at] == "(" and not depth:
            return function[:at]
    return function
