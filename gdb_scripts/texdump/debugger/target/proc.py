"""Reads facts about the program from /proc on its own machine, which may be a remote one."""

from __future__ import annotations

import functools
import re
import signal

import gdb

from ...errors import Error
from ...language import grammar
from ...language.filenames import rank_in


@functools.lru_cache(maxsize=1)
def rank(pid: int) -> int:
    """Returns the rank that a launcher such as mpirun gave the process, or 0 if none started it."""
    try:
        entries = _read_on_target(f"/proc/{pid}/environ").split(b"\0")
    except (OSError, gdb.error) as error:
        raise Error(f"{{rank}} needs the program's environment ({error}); use {{pid}}") from None
    return rank_in(dict(entry.partition(b"=")[::2] for entry in entries))


def blocks_handled_sigsegv(thread: int) -> bool:
    """Returns whether the thread blocks SIGSEGV while the program has a handler for it."""
    try:
        status = _read_on_target(f"/proc/{gdb.selected_inferior().pid}/task/{thread}/status")
    except (OSError, gdb.error):
        return False
    # These are the masks of the blocked and of the caught signals. Signal N has bit N - 1.
    masks = re.findall(rb"^Sig(?:Blk|Cgt):\s*(\w+)", status, re.M)
    return [int(mask, 16) >> signal.SIGSEGV - 1 & 1 for mask in masks] == [1, 1]


def _read_on_target(path: str) -> bytes:
    connection = gdb.selected_inferior().connection
    if connection and "core" in connection.type:
        raise OSError("this is a core file")
    if connection is None or "remote" not in connection.type:
        with open(path, "rb") as file:
            return file.read()
    import tempfile

    with tempfile.NamedTemporaryFile() as copy:
        gdb.execute(f"remote get {path} {grammar.quote(copy.name)}", to_string=True)
        return copy.read()
