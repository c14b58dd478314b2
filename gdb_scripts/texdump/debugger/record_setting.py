"""Carries out `set texdump record`.

The recorder comes into a program through environment variables. This module adds them to the
environment that gdb gives the next run, and keeps them there when the user changes it.
"""

from __future__ import annotations

import gdb

from .. import recording
from ..text import output
from .target import sanitizers
from .target.names import answer

_VARIABLE_NAMES = (recording.ADDED, "LD_PRELOAD", "ASAN_OPTIONS", *recording.NO_LEAK_CHECK)
_LEAK_CHECK_NOTE = (
    "LeakSanitizer cannot work under a debugger, so it is off in this run; it stays on under "
    "`texdump check` and `texdump --kernel`"
)
_is_on = _is_changing = _has_hooks = False


def _current_variables() -> dict[str, str]:
    found = {}
    for name in _VARIABLE_NAMES:
        shown = answer(f"show environment {name}")
        if shown.startswith(f"{name} = "):
            found[name] = shown[len(f"{name} = ") : -1]
    return found


def refresh() -> None:
    """Adds the recorder's variables to the environment or removes them, as the setting says.

    It also runs after each change that the user makes to the environment, which may drop an item.
    """
    global _is_changing
    if _is_changing:
        return
    old = _current_variables()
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
        output.say_notes([_LEAK_CHECK_NOTE])


def _add_hooks() -> None:
    """Hooks `set environment` and `unset environment`, since gdb has no event for them.

    If the user has already defined such a hook, it is left alone.
    """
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
        recording.items()  # This may raise Error, so it comes before anything is changed.
    if on and not _has_hooks:
        _has_hooks = True
        _add_hooks()
    _is_on = on
    refresh()
