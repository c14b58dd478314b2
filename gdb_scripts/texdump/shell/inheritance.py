"""What a program inherits from its shell, carried past the debugger.

The debugger runs this file as its exec-wrapper, so it imports nothing of texdump.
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

#: The `si_code` of a signal that no process sent.
SI_KERNEL = 0x80
IGNORED_BY_PYTHON = (signal.SIGPIPE, signal.SIGXFSZ)
#: cuda-gdb talks to the driver through variables of its own.
_DEBUGGER_VARIABLES = ("CUDA_", "CUDBG_", "NV")
_FIRST_SPARE_DESCRIPTOR = 100


def environment() -> dict[str, str]:
    """The variables as they were before Python started and added its locale."""
    with open("/proc/self/environ", "rb") as file:
        entries = [os.fsdecode(entry).partition("=") for entry in file.read().split(b"\0")]
    return {name: value for name, equals, value in entries if name and equals}


def spare_copy(descriptor: int) -> int | None:
    first = min(_FIRST_SPARE_DESCRIPTOR, resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 2)
    try:
        return fcntl.fcntl(descriptor, fcntl.F_DUPFD, first)
    except OSError:  # it is closed
        return None


def capture(executable: str, arguments: Sequence[str]) -> dict[str, Any]:
    """This process's inheritance. The caller closes the copies in "streams"."""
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


def _become(inherited: dict[str, Any]) -> NoReturn:
    for descriptor, copy in enumerate(inherited["streams"]):
        if copy is None:
            os.close(descriptor)
        else:
            os.dup2(copy, descriptor)
            os.close(copy)
    # Back in the shell's job, the program owns the terminal and gets its Ctrl-C.
    with contextlib.suppress(PermissionError):  # the job's group is outside this container
        os.setpgid(0, inherited["group"])
    for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
        signal.signal(number, signal.SIG_IGN if number in inherited["ignored"] else signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, inherited["blocked"])
    resource.setrlimit(resource.RLIMIT_CORE, inherited["core_limits"])
    added = {k: v for k, v in environment().items() if k.startswith(_DEBUGGER_VARIABLES)}
    variables = {**inherited["environment"], **added}
    os.execve(inherited["executable"], inherited["arguments"], variables)


def die_of(number: int) -> NoReturn:
    """Ends this process as the signal ended the program, without a core file of its own."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if number != signal.SIGKILL:
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [number])
    os.kill(os.getpid(), number)
    os._exit(128 + number)


if __name__ == "__main__":
    with open(sys.argv[1]) as job:
        inheritance = json.load(job)["inheritance"]
    _become(inheritance)
