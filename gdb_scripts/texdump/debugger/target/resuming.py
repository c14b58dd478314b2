"""Resumes the program from a handler of gdb's stop event.

A `continue` in such a handler works only if gdb is waiting for the program in the foreground.
Otherwise gdb stops listening to the program when the handler returns, and hangs. A posted event is
always safe, but it runs only after the current script, and never in a batch. gdb does not tell
which case holds, so the `continue` is used only while it is surely running its start-up commands.
"""

from __future__ import annotations

import contextlib
import re

import gdb

#: This finds the argument that chooses GDB/MI, under which gdb reports no prompts.
_MACHINE_INTERFACE = re.compile(rb"[=\0]mi\d?\0")

_has_prompted = False


def watch_prompts() -> None:
    """Notes from now on whether gdb has shown a prompt."""

    def note(*_: object) -> None:
        global _has_prompted
        _has_prompted = True

    gdb.events.before_prompt.connect(note)


def _is_starting_up() -> bool:
    with open("/proc/self/cmdline", "rb") as file:
        return not _has_prompted and not _MACHINE_INTERFACE.search(file.read())


def resume() -> None:
    """Resumes the program now, or as soon as gdb is idle unless a script has done so by then."""
    if _is_starting_up():
        gdb.execute("continue")
        return
    resumptions: list[object] = []
    note = resumptions.append

    def resume_if_left_stopped() -> None:
        gdb.events.cont.disconnect(note)
        if not resumptions:
            with contextlib.suppress(gdb.error):  # The script may have killed the program.
                gdb.execute("continue &")

    gdb.events.cont.connect(note)
    gdb.post_event(resume_if_left_stopped)
