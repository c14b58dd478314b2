"""Tells when LeakSanitizer is about to search for leaks, so that the debugger can detach first.

The sanitizer attaches to its own process for the search, which fails while a debugger is attached.
"""

from __future__ import annotations

import re

import gdb

from .breakpoints import HiddenBreakpoint, defined
from .names import file_of

_LIBRARY = re.compile(r"/lib(clang_rt\.)?(a|hwa|l)san[-.][^/]*$")
#: A program may call these functions at any time to start a search.
_CHECKS = ("__lsan_do_leak_check", "__lsan_do_recoverable_leak_check")


def checks_leaks(file: gdb.Objfile) -> bool:
    """Returns whether this is the sanitizer's library, or a program that has it built in."""
    name = file_of(file)
    if name == file_of(file.progspace):
        return bool(defined(_CHECKS[:1]))
    return bool(_LIBRARY.search(name))


class LeakChecks:
    """Stops a program that has the sanitizer just before each search for leaks."""

    def __init__(self) -> None:
        #: Whether a search is about to begin. The caller that detaches for it clears this.
        self.is_due = False
        self.is_exiting = False
        self._points: list[HiddenBreakpoint] = []
        for file in gdb.objfiles():
            self._notice(file)
        gdb.events.new_objfile.connect(lambda event: self._notice(event.new_objfile))

    def _notice(self, file: gdb.Objfile) -> None:
        # Just after an exec, gdb cannot yet look for a function in the new program. So the program
        # is asked again once the C library has been loaded.
        files = gdb.objfiles() if "/libc.so" in file_of(file) else [file]
        if not self._points and any(map(checks_leaks, files)):
            self._points = [
                HiddenBreakpoint("-qualified exit", self._exiting),
                # The search at exit comes no sooner than this call, and the program's destructors
                # have run by then.
                HiddenBreakpoint("__cxa_finalize", lambda: self.is_exiting and self._stop()),
                *(HiddenBreakpoint(name, self._stop) for name in _CHECKS),
            ]

    def _exiting(self) -> bool:
        self.is_exiting = True
        return False

    def _stop(self) -> bool:
        self.is_due = True
        return True
