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


class CaughtSignal(NamedTuple):
    #: The signal's number, or 0 if the wait has timed out.
    number: int
    #: Whether it should have been passed on, but there is no program to get it.
    is_undelivered: bool


class SignalRelay:
    """Waits for signals, and passes some of them on.

    It blocks them from its creation on, so that none is lost before the wait begins.
    """

    def __init__(self, forwarded: Collection[int], wake_signals: Collection[int] = ()) -> None:
        """`forwarded` are passed on. `wake_signals` only end a wait, as SIGCHLD always does."""
        self._forwarded, self._awaited = forwarded, {*forwarded, *wake_signals, signal.SIGCHLD}
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        self._mask = signal.pthread_sigmask(signal.SIG_BLOCK, self._awaited)

    def unblock(self) -> None:
        signal.pthread_sigmask(signal.SIG_SETMASK, self._mask)

    def until_exit(
        self,
        child: subprocess.Popen[bytes],
        program: Callable[[], int],
        timeout: Callable[[], float | None] = lambda: None,
    ) -> Iterator[CaughtSignal]:
        """Yields each signal that arrives while `child` runs, after passing it on if need be.

        `program` returns the id of the process to pass signals to, or 0 if there is none. `timeout`
        returns how long the next wait may take, or None for no limit.
        """
        while child.poll() is None:
            seconds = timeout()
            caught = (
                signal.sigwaitinfo(self._awaited)
                if seconds is None
                else signal.sigtimedwait(self._awaited, seconds)
            )
            if caught is None:
                yield CaughtSignal(0, False)
                continue
            is_forwarded = caught.si_signo in self._forwarded
            pid = program() if is_forwarded else 0
            # A signal from the terminal has SI_KERNEL, and has reached the program already.
            if pid and caught.si_code != SI_KERNEL:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, caught.si_signo)
            yield CaughtSignal(caught.si_signo, is_forwarded and not pid)
