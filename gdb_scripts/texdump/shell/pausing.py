"""Ctrl-Z under `texdump check`. The shell sees only texdump, which pauses once the program has."""

from __future__ import annotations

import contextlib
import os
import re
import signal
import time
from typing import Iterable

SUSPENDING = {signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU}
_REPEAT_SECONDS = 0.2
_MOST_REPEATS = 10


def _status(pid: int) -> dict[str, str]:
    """Empty for a process that has ended."""
    with contextlib.suppress(OSError), open(f"/proc/{pid}/status", errors="replace") as file:
        return dict(re.findall(r"^(\w+):\s*(\S+)", file.read(), re.M))
    return {}


def is_suspended(pid: int) -> bool:
    return _status(pid).get("State") == "T"


def _has_missed(pid: int, number: int) -> bool:
    """Whether a process of this job runs, though the signal would suspend it."""
    status = _status(pid)
    masks = (int(status.get(name, "0"), 16) for name in ("SigCgt", "SigIgn", "SigBlk"))
    with contextlib.suppress(OSError):
        runs = status.get("State", "Z") not in "TZ" and os.getpgid(pid) == os.getpgrp()
        return runs and not any(mask >> number - 1 & 1 for mask in masks)
    return False


class Pause:
    """Begins with one of the SUSPENDING signals, which the caller has blocked."""

    def __init__(self, number: int) -> None:
        self._number = number
        self._repeats, self._last = 0, time.monotonic()
        self._reminded: set[int] = set()

    @property
    def is_recent(self) -> bool:
        return self._repeats < _MOST_REPEATS

    def follow(self, program: int, debugged: Iterable[int]) -> None:
        """gdb may resume a process as it detaches from it, so those get the signal again."""
        late = [pid for pid in debugged if _has_missed(pid, self._number) and self.is_recent]
        if not late and is_suspended(program) and signal.SIGCONT not in signal.sigpending():
            os.kill(os.getpid(), self._number)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [self._number])
            signal.pthread_sigmask(signal.SIG_BLOCK, [self._number])
        elif time.monotonic() > self._last + _REPEAT_SECONDS:
            self._repeats, self._last = self._repeats + 1, time.monotonic()
            self._reminded.update(late)
            _send(late, self._number)

    def end(self) -> None:
        _send(self._reminded, signal.SIGCONT)


def _send(pids: Iterable[int], number: int) -> None:
    for pid in pids:
        with contextlib.suppress(OSError):
            os.kill(pid, number)
