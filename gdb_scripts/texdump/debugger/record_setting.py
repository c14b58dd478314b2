"""`set texdump record`: changes the environment of the next run."""

from __future__ import annotations

import gdb

from .. import recording
from ..text import output
from .target import sanitizers
from .target.names import answer

_NAMES = (recording.ADDED, "LD_PRELOAD", "ASAN_OPTIONS", *recording.NO_LEAK_CHECK)
_NO_LEAK_CHECK = (
    "LeakSanitizer cannot work under a debugger, so it is off in this run; it stays on under "
    "`texdump check` and `texdump --kernel`"
)
_is_on = _is_changing = _has_hooks = False


def _variables() -> dict[str, str]:
    found = {}
    for name in _NAMES:
        shown = answer(f"show environment {name}")
        if shown.startswith(f"{name} = "):
            found[name] = shown[len(f"{name} = ") : -1]
    return found


def refresh() -> None:
    """Also runs after each of the user's changes to the environment, which may drop an item."""
    global _is_changing
    if _is_changing:
        return
    old = _variables()
    new = recording.added(old, recording.NO_LEAK_CHECK) if _is_on else recording.removed(old)
    _is_changing = True
    try:
        for name in old.keys() - new.keys():
            gdb.execute(f"unset environment {name}")
        for name, value in new.items() - old.items():
            gdb.execute(f"set environment {name}={value}", to_string=True)
    finally:
        _is_changing = False


def _on_library(event: gdb.NewObjFileEvent) -> None:
    if _is_on and sanitizers.checks_leaks(event.new_objfile):
        output.say_notes([_NO_LEAK_CHECK])


def _add_hooks() -> None:
    """gdb has no event for a change to the environment. A hook of the user's own is left alone."""
    for verb in ("set", "unset"):
        hook = f"{verb} hookpost-environment"
        try:
            gdb.execute(f"show user {hook}", to_string=True)
        except gdb.error:
            call = f"python __import__('sys').modules[{__name__!r}].refresh()"
            gdb.execute(f"define {hook}\n{call}\nend")
    gdb.events.new_objfile.connect(_on_library)


def switch(on: bool) -> None:
    global _is_on, _has_hooks
    if on:
        recording.items()  # this may refuse, and then nothing has changed
    if on and not _has_hooks:
        _has_hooks = True
        _add_hooks()
    _is_on = on
    refresh()
