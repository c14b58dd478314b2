"""Sets and removes the environment variables that bring the recorder into a program.

texdump puts an item in front of some variables, and lists those items in TEXDUMP_ADDED. The
preloaded library takes them out of the program's sight again: see driver/preload/preload.h.
"""

from __future__ import annotations

import contextlib
import os
import re
import stat
from typing import Mapping

from . import locations
from .errors import Error

ADDED = "TEXDUMP_ADDED"
#: LeakSanitizer ends a program that a debugger is attached to, unless it has this option.
NO_LEAK_CHECK = {"LSAN_OPTIONS": "detect_leaks=0"}
_LIBRARY = "libtexdump_preload.so"
#: A link is named after this many hexadecimal digits of the hash of its target.
_LINK_NAME_DIGITS = 16


def _preloadable_path(folder: str) -> str:
    """Returns a path to the folder that can stand in LD_PRELOAD.

    The loader splits LD_PRELOAD at spaces and colons and expands $, so a folder with one of those
    in its path is reached through a symbolic link in /tmp. The link is never removed, since a child
    of the program may start at any later time.
    """
    if not re.search(r"[\s:$]", folder):
        return folder
    import hashlib  # It is slow to load, and seldom needed.

    own = f"/tmp/texdump-{os.getuid()}"
    with contextlib.suppress(FileExistsError):
        os.mkdir(own, 0o700)
    found = os.lstat(own)
    if found.st_uid != os.getuid() or found.st_mode & ~stat.S_ISGID != stat.S_IFDIR | 0o700:
        raise Error(f"cannot load the recorder, since {own} is not a folder of yours alone")
    link = os.path.join(own, hashlib.sha256(os.fsencode(folder)).hexdigest()[:_LINK_NAME_DIGITS])
    with contextlib.suppress(FileExistsError):
        os.symlink(folder, link)
    return link


def items() -> dict[str, str]:
    """Returns the item that every recorded program gets in front of each variable."""
    folder = _preloadable_path(os.path.abspath(locations.native_dir))
    return {
        "LD_PRELOAD": os.path.join(folder, _LIBRARY),
        # AddressSanitizer refuses to start behind another library, lest that replace malloc.
        "ASAN_OPTIONS": "verify_asan_link_order=0",
    }


def removed(variables: Mapping[str, str]) -> dict[str, str]:
    """Returns a copy of the environment without what texdump has added to it."""
    result = dict(variables)
    for entry in filter(None, result.pop(ADDED, "").split(":")):
        name, _, item = entry.partition("=")
        first, colon, rest = result.get(name, "").partition(":")
        if first == item and colon:
            result[name] = rest
        elif first == item:
            del result[name]
    return result


def added(variables: Mapping[str, str], more: Mapping[str, str] | None = None) -> dict[str, str]:
    """Returns a copy of the environment that has a program recorded.

    `more` gives further items by variable. None may hold a colon, which separates the items.
    """
    result, wanted = removed(variables), {**items(), **(more or {})}
    for name, item in wanted.items():
        result[name] = f"{item}:{result[name]}" if name in result else item
    result[ADDED] = ":".join(f"{name}={item}" for name, item in wanted.items())
    return result
