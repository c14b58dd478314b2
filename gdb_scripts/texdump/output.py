"""What commands print: text, strict JSON, and failures as one line."""

from __future__ import annotations

import contextlib
import math
import os
import sys
from typing import Any, Container, Iterable, Iterator, Sequence

from .errors import Error


def say(text: str) -> None:
    """Prints lines on gdb's own stream. Bytes that a file name could not decode are escaped."""
    sys.stdout.write(text.encode(errors="backslashreplace").decode() + "\n")


def say_notes(notes: Iterable[str]) -> None:
    for note in notes:
        say(f"note: {note}")


def table(rows: Sequence[Sequence[str]], right: Container[int] = ()) -> list[str]:
    """Lines with aligned columns. Those whose numbers are in `right` align on the right."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    form = "  ".join(f"{{:{'>' if i in right else '<'}{width}}}" for i, width in enumerate(widths))
    return [form.format(*row).rstrip() for row in rows]


def strict(data: Any) -> Any:
    """The same data with each non-finite number as "nan", "inf" or "-inf"."""
    if isinstance(data, float):
        return data if math.isfinite(data) else str(data)
    if isinstance(data, dict):
        return {key: strict(value) for key, value in data.items()}
    if isinstance(data, (list, tuple)):
        return [strict(value) for value in data]
    return data


def say_json(data: Any) -> None:
    import json

    try:
        say(json.dumps(data, allow_nan=False))
    except ValueError:  # only then is the walk over a long list worth its time
        say(json.dumps(strict(data), allow_nan=False))


def _message(error: Exception) -> str:
    import gdb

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
    """Lets only a one-line Error, or Ctrl-C, out to gdb."""
    try:
        yield
    except Exception as error:
        line = " ".join(_message(error).splitlines()).encode(errors="backslashreplace").decode()
        raise Error(line or type(error).__name__, getattr(error, "code", 0)) from error
