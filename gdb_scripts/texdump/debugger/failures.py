"""Turns any failure into an error of one line, so that the user never sees a Python traceback."""

from __future__ import annotations

import contextlib
import os
from typing import Iterator

import gdb

from ..errors import Error


def _message(error: Exception) -> str:
    if isinstance(error, (gdb.GdbError, gdb.error, OSError)):
        return str(error)
    if isinstance(error, MemoryError):
        return "the debugger is out of memory; ask for less with --region, --slice or --level"
    import traceback

    place = traceback.extract_tb(error.__traceback__)[-1]
    return (
        f"internal error in texdump, please report it: {type(error).__name__}: {error} "
        f"({os.path.basename(place.filename)}:{place.lineno})"
    )


@contextlib.contextmanager
def one_line_errors() -> Iterator[None]:
    """Turns every exception into an Error of one line. Only Ctrl-C reaches gdb unchanged."""
    try:
        yield
    except Exception as error:
        line = " ".join(_message(error).splitlines()).encode(errors="backslashreplace").decode()
        raise Error(line or type(error).__name__, getattr(error, "code", 0)) from error
