"""Passes the signals that the shell program gets on to the program that it stands in for."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
from typing import Callable, Collection, Iterator, NamedTuple

from .inheritance import SI_KERNEL

#: The signals by which a user or a job scheduler ends a program, or talks to it.
FORWARDED = {
    *(signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM),
    *(signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM),
}


class Caught(NamedTuple):
    #: 0 if the wait has timed out.
    number: int
    #: Whether it is one to pass on, and there is no program to get it.
    is_undelivered: bool


class Relay:
    """Blocks the signals from its creation on, so that none is lost before the wait begins."""

    def __init__(self, forwarded: Collection[int], wakers: Collection[int] = ()) -> None:
        """`wakers` only end a wait, as SIGCHLD does."""
        self._forwarded, self._awaited = forwarded, {*forwarded, *wakers, signal.SIGCHLD}
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        self._mask = signal.pthread_sigmask(signal.SIG_BLOCK, self._awaited)

    def unblock(self) -> None:
        signal.pthread_sigmask(signal.SIG_SETMASK, self._mask)

    def until_exit(
        self,
        child: subprocess.Popen[bytes],
        program: Callable[[], int],
        timeout: Callable[[], float | None] = lambda: None,
    ) -> Iterator[Caught]:
        """Gives each signal while `child` runs. `program` gives the id to pass them on to, or 0."""
        while child.poll() is None:
            seconds = timeout()
            caught = (
                signal.sigwaitinfo(self._awaited)
                if seconds is None
                else signal.sigtimedwait(self._awaited, seconds)
            )
            if caught is None:
                yield Caught(0, False)
                continue
            is_forwarded = caught.si_signo in self._forwarded
            pid = program() if is_forwarded else 0
            if pid and caught.si_code != SI_KERNEL:  # Otherwise the terminal has sent it to both.
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, caught.si_signo)
            yield Caught(caught.si_signo, is_forwarded and not pid)
