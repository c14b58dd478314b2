"""Gives a program what it would inherit from the user's shell, though a debugger starts it.

The shell program calls `capture` to save its own streams, environment, process group, signal state
and core limit. The debugger then runs this file as its exec-wrapper, which restores them and
executes the program. Since it runs on its own, it imports nothing of texdump.
"""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import resource
import signal
import sys
from typing import Any, NoReturn, Sequence

#: Linux's `si_code` for a signal that no process has sent.
SI_KERNEL = 0x80
#: Python ignores these from its start, and a program must not inherit that.
IGNORED_BY_PYTHON = (signal.SIGPIPE, signal.SIGXFSZ)
#: cuda-gdb talks to the driver through variables with these prefixes, so the program keeps them.
_DEBUGGER_VARIABLES = ("CUDA_", "CUDBG_", "NV")
#: Copies of the standard streams get numbers from here on, if the limit on open files allows.
_FIRST_SPARE_DESCRIPTOR = 100
#: A shell reports a death by a signal as this status plus the signal's number.
_SIGNAL_STATUS_BASE = 128


def environment() -> dict[str, str]:
    """Returns the environment as it was before Python started and added its locale."""
    with open("/proc/self/environ", "rb") as file:
        entries = [os.fsdecode(entry).partition("=") for entry in file.read().split(b"\0")]
    return {name: value for name, equals, value in entries if name and equals}


def spare_copy(descriptor: int) -> int | None:
    """Copies a descriptor to a high number that children inherit. Returns None if it is closed."""
    first = min(_FIRST_SPARE_DESCRIPTOR, resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 2)
    try:
        return fcntl.fcntl(descriptor, fcntl.F_DUPFD, first)
    except OSError:
        return None


def capture(executable: str, arguments: Sequence[str]) -> dict[str, Any]:
    """Returns what this process has inherited. The caller closes the copies in "streams"."""
    ignored = [n for n in signal.valid_signals() if signal.getsignal(n) == signal.SIG_IGN]
    return {
        "executable": executable,
        "arguments": list(arguments),
        "environment": environment(),
        "streams": [spare_copy(descriptor) for descriptor in range(3)],
        "group": os.getpgrp(),
        "core_limits": resource.getrlimit(resource.RLIMIT_CORE),
        "ignored": [number for number in ignored if number not in IGNORED_BY_PYTHON],
        "blocked": list(signal.pthread_sigmask(signal.SIG_BLOCK, [])),
    }


def _exec_program(inherited: dict[str, Any]) -> NoReturn:
    for descriptor, copy in enumerate(inherited["streams"]):
        if copy is None:
            os.close(descriptor)
        else:
            os.dup2(copy, descriptor)
            os.close(copy)
    # Back in the shell's job, the program owns the terminal and gets its Ctrl-C.
    with contextlib.suppress(PermissionError):  # The job's group may be outside this container.
        os.setpgid(0, inherited["group"])
    for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
        signal.signal(number, signal.SIG_IGN if number in inherited["ignored"] else signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, inherited["blocked"])
    resource.setrlimit(resource.RLIMIT_CORE, inherited["core_limits"])
    added = {k: v for k, v in environment().items() if k.startswith(_DEBUGGER_VARIABLES)}
    variables = {**inherited["environment"], **added}
    os.execve(inherited["executable"], inherited["arguments"], variables)


def exit_by_signal(number: int) -> NoReturn:
    """Ends this process as the signal ended the program, without a core file of its own."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if number != signal.SIGKILL:
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [number])
    os.kill(os.getpid(), number)
    os._exit(_SIGNAL_STATUS_BASE + number)


if __name__ == "__main__":
    with open(sys.argv[1]) as job:
        inheritance = json.load(job)["inheritance"]
    _exec_program(inheritance)
