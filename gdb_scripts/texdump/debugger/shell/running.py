"""Attaches to the program and lets it run, with its signals passed on as if nobody watched."""

from __future__ import annotations

import contextlib
import os
import re
import signal
import time

import gdb

from ...errors import Error
from ...native import lib
from ...shell.debuggers import ATTACH_ADVICE
from ...shell.inheritance import SI_KERNEL
from ..target import cuda_gdb
from . import teardown

#: gdb would resume a program that one of these has suspended.
SUSPENDING = ("SIGTSTP", "SIGTTIN", "SIGTTOU", "SIGSTOP")
_NUDGE_SECONDS = 0.002
#: The second follows a fatal signal that cuda-gdb delivers while it steps past a breakpoint.
_DYING = "No such process|without a live selected thread"


def alive() -> bool:
    return bool(gdb.selected_inferior().pid)


def attach(pid: int) -> None:
    if not os.path.exists(f"/proc/{pid}"):
        raise Error(f"there is no process {pid}; check the id with ps")
    waiting = cuda_gdb.present()

    def nudge() -> None:
        """If the driver does not answer, cuda-gdb 13.2 then waits for any event at all."""
        if waiting:
            time.sleep(_NUDGE_SECONDS)
            gdb.post_event(nudge)

    nudge()
    try:
        gdb.execute(f"attach {pid}")
    except gdb.error as error:
        reason = str(error).splitlines()[-1]
        raise Error(f"cannot attach to process {pid}: {reason} {ATTACH_ADVICE}") from None
    finally:
        waiting = False


def _is_programs_trap() -> bool:
    """gdb reports a SIGTRAP that the program raised like a stop of its own making."""
    if cuda_gdb.on_device():
        return False
    try:
        info = gdb.parse_and_eval("$_siginfo")
        code, sender = int(info["si_code"]), int(info["_sifields"]["_kill"]["si_pid"])
        sent = code <= 0 and sender == gdb.selected_inferior().pid
        return int(info["si_signo"]) == signal.SIGTRAP and (sent or code == SI_KERNEL)
    except gdb.error:
        return False


class Runner:
    def __init__(self) -> None:
        #: What the program has stopped with, and gets when it goes on.
        self.signal = ""
        #: The wait status of a program whose end gdb does not see.
        self._status: int | None = None
        teardown.watch()
        gdb.events.stop.connect(self._on_stop)

    def _on_stop(self, event: gdb.StopEvent) -> None:
        """The end of one of texdump's own calls, timed out or not, is nothing to pass on."""
        own_call = lib.td_watchdog_state()
        if isinstance(event, gdb.SignalEvent):
            if own_call != lib.TD_WATCHDOG_EXPIRED:
                self.signal = event.stop_signal
        elif not (own_call or isinstance(event, gdb.BreakpointEvent)) and _is_programs_trap():
            self.signal = "SIGTRAP"

    @property
    def has_program(self) -> bool:
        return alive() and self._status is None

    def stop_for_suspension(self) -> None:
        gdb.execute(f"handle {' '.join(SUSPENDING)} stop", to_string=True)

    def resume(self) -> None:
        """Until the next stop, or the program's end."""
        caught, self.signal = self.signal, ""
        # gdb keeps these two for itself, but here they are the program's.
        command = f"signal {caught}" if caught in ("SIGINT", "SIGTRAP") else "continue"
        pid = gdb.selected_inferior().pid
        try:
            with contextlib.suppress(KeyboardInterrupt):
                if caught == "SIGSEGV":
                    teardown.absorb_crash()
                gdb.execute(command)
        except gdb.error as error:
            if not re.search(_DYING, str(error)):
                raise
            # gdb has tripped over one thread of a dying program, and never sees its end.
            self._status = 0
            with contextlib.suppress(OSError), open(f"/proc/{pid}/stat", "rb") as file:
                self._status = int(file.read().split()[-1])

    def let_go(self) -> None:
        """Detaches from a program that gdb has started, and waits for its end."""
        pid = gdb.selected_inferior().pid
        gdb.execute("detach")
        self._status = os.waitpid(pid, 0)[1]

    def ending(self) -> tuple[int, int]:
        """The exit status and the fatal signal."""
        if self._status is not None:
            return os.WEXITSTATUS(self._status), os.WTERMSIG(self._status)
        status, fatal = (gdb.convenience_variable(name) for name in ("_exitcode", "_exitsignal"))
        return (0 if status is None else int(status), 0 if fatal is None else int(fatal))
