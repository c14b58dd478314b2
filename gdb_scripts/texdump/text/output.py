"""Prints lines, tables and strict JSON."""

from __future__ import annotations

import math
import sys
from typing import Container, Iterable, Sequence


def say(text: str) -> None:
    """Prints lines on gdb's own stream. Bytes that a file name could not decode are escaped."""
    sys.stdout.write(text.encode(errors="backslashreplace").decode() + "\n")


def say_notes(notes: Iterable[str]) -> None:
    for note in notes:
        say(f"note: {note}")


def table(rows: Sequence[Sequence[str]], right: Container[int] = ()) -> list[str]:
    """Returns lines with aligned columns. Those whose indices are in `right` align on the right."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    form = "  ".join(f"{{:{'>' if i in right else '<'}{width}}}" for i, width in enumerate(widths))
    return [form.format(*row).rstrip() for row in rows]


def strict(data: object) -> object:
    """Returns the data with each non-finite number as "nan", "inf" or "-inf", as JSON has none."""
    if isinstance(data, float):
        return data if math.isfinite(data) else str(data)
    if isinstance(data, dict):
        return {key: strict(value) for key, value in data.items()}
    if isinstance(data, (list, tuple)):
        return [strict(value) for value in data]
    return data


def say_json(data: object) -> None:
    import json

    try:
        say(json.dumps(data, allow_nan=False))
    except ValueError:
        # `strict` is slow on a long list, so it runs only if there is a non-finite number.
        say(json.dumps(strict(data), allow_nan=False))
