"""What the two ways of calling a function in the stopped program share."""

from __future__ import annotations

import contextlib
import itertools
import re
from typing import Iterator

import gdb

from ..errors import Error
from . import cuda_gdb

_ALLOCATOR = re.compile(
    r"(__GI_)?(__libc_|_int_|je_|tc_)?"
    r"((m|c|re|v|sysm)alloc(_\w+)?|c?free(_\w+)?|(posix_)?memalign|aligned_alloc|fork)$|_dl_|dlopen"
)
_FRAMES_CHECKED = 24


class AbandonedError(Error):
    """The call began, and did not return."""


def selected_thread() -> int:
    thread = gdb.selected_thread()
    return thread.ptid[1] if thread else 0


def frames() -> Iterator[gdb.Frame]:
    """The selected thread's, innermost first, as far as they unwind. A running one has none."""
    with contextlib.suppress(gdb.error):
        frame: gdb.Frame | None = gdb.newest_frame()
        while frame is not None:
            yield frame
            frame = frame.older()


def is_outside_allocator(pc: int) -> bool:
    """The allocator's inner functions may have no symbol, so only a name can tell."""
    name = gdb.execute(f"info symbol {pc}", to_string=True).split()[0]
    return name != "No" and not _ALLOCATOR.match(name)


def selected_is_allocating() -> bool:
    """Whether a call on the selected host thread would re-enter malloc or the loader."""
    if cuda_gdb.on_device():
        return False
    innermost = itertools.islice(frames(), _FRAMES_CHECKED)
    with contextlib.suppress(gdb.error):
        return any(_ALLOCATOR.match(frame.name() or "") for frame in innermost)
    return False


NO_THREAD = (
    "no thread can take a call here: each is running, or stopped inside malloc, the loader or a "
    "caught system call; interrupt, step or continue to another stop"
)
