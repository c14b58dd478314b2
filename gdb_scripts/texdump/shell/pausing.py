"""Makes Ctrl-Z work under `texdump check`.

The user's shell sees only texdump, and takes the job for suspended once texdump is. So texdump
holds the signal back, and suspends itself only after the program has been suspended.
"""

from __future__ import annotations

import contextlib
import os
import re
import signal
import time
from typing import Iterable

SUSPENDING = {signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU}
#: A process that has missed the signal gets it again at this interval, up to _MOST_REPEATS times.
_REPEAT_SECONDS = 0.2
_MOST_REPEATS = 10


def _status(pid: int) -> dict[str, str]:
    """Returns the fields of /proc/PID/status, or none if the process has ended."""
    with contextlib.suppress(OSError), open(f"/proc/{pid}/status", errors="replace") as file:
        return dict(re.findall(r"^(\w+):\s*(\S+)", file.read(), re.M))
    return {}


def is_suspended(pid: int) -> bool:
    return _status(pid).get("State") == "T"


def _has_missed_signal(pid: int, number: int) -> bool:
    """Whether a process of this job still runs, though the signal would suspend it.

    That is so only if it neither catches, ignores nor blocks the signal.
    """
    status = _status(pid)
    masks = (int(status.get(name, "0"), 16) for name in ("SigCgt", "SigIgn", "SigBlk"))
    with contextlib.suppress(OSError):
        runs = status.get("State", "Z") not in "TZ" and os.getpgid(pid) == os.getpgrp()
        return runs and not any(mask >> number - 1 & 1 for mask in masks)
    return False


class Suspension:
    """One suspension of the job, up to the SIGCONT that ends it.

    It begins with one of the SUSPENDING signals, which the caller has blocked.
    """

    def __init__(self, number: int) -> None:
        self._number = number
        self._repeats, self._last = 0, time.monotonic()
        self._signalled_again: set[int] = set()

    @property
    def is_retrying(self) -> bool:
        return self._repeats < _MOST_REPEATS

    def follow(self, program: int, debugged: Iterable[int]) -> None:
        """Suspends this process if the program is suspended and no other has missed the signal.

        gdb may resume a process as it detaches from it, so a debugged process that still runs gets
        the signal again. The caller calls this repeatedly.
        """
        late = [
            pid for pid in debugged if _has_missed_signal(pid, self._number) and self.is_retrying
        ]
        if not late and is_suspended(program) and signal.SIGCONT not in signal.sigpending():
            # This process stops as soon as the signal is unblocked, and goes on at SIGCONT.
            os.kill(os.getpid(), self._number)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [self._number])
            signal.pthread_sigmask(signal.SIG_BLOCK, [self._number])
        elif time.monotonic() > self._last + _REPEAT_SECONDS:
            self._repeats, self._last = self._repeats + 1, time.monotonic()
            self._signalled_again.update(late)
            _send(late, self._number)

    def end(self) -> None:
        """Continues the processes that were sent the signal again."""
        _send(self._signalled_again, signal.SIGCONT)


def _send(pids: Iterable[int], number: int) -> None:
    for pid in pids:
        with contextlib.suppress(OSError):
            os.kill(pid, number)
