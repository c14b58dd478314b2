"""Changes some of the debugger's settings for the length of a `with` block."""

from __future__ import annotations

import contextlib
from typing import Iterator

import gdb


def _set(name: str, value: str) -> None:
    execute_mi = getattr(gdb, "execute_mi", None)
    # An IDE is not told of a change that is made through MI.
    if execute_mi:
        execute_mi("-gdb-set", *name.split(), value)
    else:
        # With to_string, gdb restores the window's size afterwards, which would undo the change.
        gdb.execute(f"set {name} {value}", to_string=name not in ("width", "height"))


def _spelling(name: str, value: object) -> str:
    """Returns a value from gdb.parameter in the form that the `set` command takes."""
    if isinstance(value, bool):
        return "on" if value else "off"
    if value is None:
        return "auto" if name.endswith("-packet") else "unlimited"
    return str(value)


@contextlib.contextmanager
def overridden(settings: dict[str, str]) -> Iterator[None]:
    """Applies the settings until the block ends, and skips those that this debugger lacks."""
    with contextlib.ExitStack() as undo:
        for name, value in settings.items():
            try:
                before = _spelling(name, gdb.parameter(name))
            except RuntimeError:
                continue
            if before != value:
                _set(name, value)
                undo.callback(_set, name, before)
        yield
