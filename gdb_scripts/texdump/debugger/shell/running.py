"""Attaches to the program and lets it run.

The program's signals are passed on, so that it behaves as if no debugger were attached.
"""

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
from ..overrides import overridden
from ..target import cuda_gdb, teardown

#: These signals need care, since gdb would resume a program that one of them has suspended.
SUSPENDING = ("SIGTSTP", "SIGTTIN", "SIGTTOU", "SIGSTOP")
_WAKE_SECONDS = 0.002
#: gdb takes this as a basic regular expression.
_SYSTEM_LIBRARIES = r"/\(ld-linux[^/]*\|libc\|libm\|libdl\|librt\|libpthread\)\.so"
#: gdb raises these errors when the program dies under it. The second follows a fatal signal that
#: cuda-gdb delivers while it steps past a breakpoint.
_DYING_PROGRAM_ERRORS = "No such process|without a live selected thread"


def alive() -> bool:
    return bool(gdb.selected_inferior().pid)


def attach(pid: int) -> None:
    if not os.path.exists(f"/proc/{pid}"):
        raise Error(f"there is no process {pid}; check the id with ps")
    waiting = cuda_gdb.present()

    def wake_debugger() -> None:
        """Keeps events coming, since cuda-gdb 13.2 waits for any if the driver does not answer."""
        if waiting:
            time.sleep(_WAKE_SECONDS)
            gdb.post_event(wake_debugger)

    wake_debugger()
    try:
        gdb.execute(f"attach {pid}")
    except gdb.error as error:
        reason = str(error).splitlines()[-1]
        raise Error(f"cannot attach to process {pid}: {reason} {ATTACH_ADVICE}") from None
    finally:
        waiting = False


def attach_quickly(pid: int) -> None:
    """Attaches without the separate debug information of the C library and of the loader.

    Where that is installed, reading it takes longer than all the rest of a short check.
    """
    with contextlib.suppress(OSError, UnicodeError, gdb.error):
        path = os.readlink(f"/proc/{pid}/exe")
        if (
            os.path.samefile(path, f"/proc/{pid}/exe")
            and path.isprintable()
            and not cuda_gdb.present()
        ):
            open_program(path)
    if not gdb.objfiles():
        attach(pid)
        return
    with overridden({"auto-solib-add": "off", "debug-file-directory": os.devnull}):
        attach(pid)
        gdb.execute(f"sharedlibrary {_SYSTEM_LIBRARIES}", to_string=True)
    gdb.execute("sharedlibrary", to_string=True)


def open_program(path: str) -> None:
    # Only these characters need a backslash in the arguments of gdb's `file`.
    escaped = "".join("\\" * (each in "\\\"' \t") + each for each in os.path.abspath(path))
    gdb.execute(f"file {escaped}")


def _is_trap_from_program() -> bool:
    """Returns whether the stop is for a SIGTRAP that the program has raised.

    gdb reports such a signal like a stop of its own making, so only the siginfo tells them apart.
    """
    if cuda_gdb.on_device():
        return False
    try:
        info = gdb.parse_and_eval("$_siginfo")
        code, sender = int(info["si_code"]), int(info["_sifields"]["_kill"]["si_pid"])
        # A code of zero or less means that a process has sent the signal.
        sent = code <= 0 and sender == gdb.selected_inferior().pid
        return int(info["si_signo"]) == signal.SIGTRAP and (sent or code == SI_KERNEL)
    except gdb.error:
        return False


class Runner:
    """Resumes the program from stop to stop, delivers its signals and learns how it ends."""

    def __init__(self) -> None:
        #: The signal that the program has stopped with, and gets when it is resumed.
        self.signal = ""
        #: The wait status of a program whose end gdb does not see.
        self._status: int | None = None
        teardown.stop_on_crash()
        gdb.events.stop.connect(self._on_stop)

    def _on_stop(self, event: gdb.StopEvent) -> None:
        """Notes the signal to pass on.

        A stop that ends one of texdump's own calls has none, whether or not the call timed out.
        """
        debugger_call = lib.td_watchdog_state()
        if isinstance(event, gdb.SignalEvent):
            if debugger_call != lib.TD_WATCHDOG_EXPIRED:
                self.signal = event.stop_signal
        elif (
            not (debugger_call or isinstance(event, gdb.BreakpointEvent))
            and _is_trap_from_program()
        ):
            self.signal = "SIGTRAP"

    @property
    def has_program(self) -> bool:
        return alive() and self._status is None

    def stop_for_suspension(self) -> None:
        """Makes gdb stop for the signals that suspend the program."""
        gdb.execute(f"handle {' '.join(SUSPENDING)} stop", to_string=True)

    def resume(self) -> None:
        """Runs the program until its next stop or its end."""
        caught, self.signal = self.signal, ""
        # gdb keeps these two signals for itself, but here they are meant for the program.
        command = f"signal {caught}" if caught in ("SIGINT", "SIGTRAP") else "continue"
        pid = gdb.selected_inferior().pid
        try:
            with contextlib.suppress(KeyboardInterrupt):
                if caught == "SIGSEGV":
                    teardown.ignore_crash_at_exit()
                gdb.execute(command)
        except gdb.error as error:
            if not re.search(_DYING_PROGRAM_ERRORS, str(error)):
                raise
            # gdb has failed on one thread of a dying program, and never sees its end. The last
            # field of its stat file is the wait status.
            self._status = 0
            with contextlib.suppress(OSError), open(f"/proc/{pid}/stat", "rb") as file:
                self._status = int(file.read().split()[-1])

    def detach_and_wait(self) -> None:
        """Detaches from a program that gdb has started, and waits for its end."""
        pid = gdb.selected_inferior().pid
        gdb.execute("detach")
        self._status = os.waitpid(pid, 0)[1]

    def ending(self) -> tuple[int, int]:
        """Returns the exit status and the fatal signal. Each is 0 if there is none."""
        if self._status is not None:
            return os.WEXITSTATUS(self._status), os.WTERMSIG(self._status)
        status, fatal = (gdb.convenience_variable(name) for name in ("_exitcode", "_exitsignal"))
        return (0 if status is None else int(status), 0 if fatal is None else int(fatal))
