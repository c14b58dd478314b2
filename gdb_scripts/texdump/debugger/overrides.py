"""Changes to the debugger's settings that last for a block."""

from __future__ import annotations

import contextlib
from typing import Iterator

import gdb


def _set(name: str, value: str) -> None:
    execute_mi = getattr(gdb, "execute_mi", None)
    if execute_mi:  # an IDE is not told of a change made this way
        execute_mi("-gdb-set", *name.split(), value)
    else:  # to_string also makes gdb put the window's size back afterwards
        gdb.execute(f"set {name} {value}", to_string=name not in ("width", "height"))


def _spelling(name: str, value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if value is None:
        return "auto" if name.endswith("-packet") else "unlimited"
    return str(value)


@contextlib.contextmanager
def overridden(settings: dict[str, str]) -> Iterator[None]:
    """Settings that this debugger lacks are passed over."""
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
