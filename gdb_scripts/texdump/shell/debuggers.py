"""Finds gdb and cuda-gdb, chooses between them, and asks them about themselves."""

from __future__ import annotations

import os
import shutil
import subprocess

from ..errors import Error

NAMES = ("gdb", "cuda-gdb")
ATTACH_ADVICE = (
    "Attaching needs the process's own user, no other debugger on it, and the sysctl "
    "kernel.yama.ptrace_scope=0 or the capability SYS_PTRACE."
)
_ANSWER_SECONDS = 60


def find(name: str) -> str | None:
    """Returns a debugger's path, or None. It also looks for cuda-gdb in the CUDA Toolkit."""
    toolkits = [os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda"]
    folders = [os.path.join(root, "bin") for root in toolkits if root and name == "cuda-gdb"]
    return shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), *folders]))


def require(name: str) -> str:
    path = find(name)
    if not path:
        raise Error(f"cannot find the debugger '{name}'; install it, or put its folder on PATH")
    return path


def candidates(wanted: str | None, location: str | None, attaching: bool) -> list[str]:
    """Returns the paths of the debuggers to try, in order.

    Only cuda-gdb stops inside kernels, and a location does not tell whether it is in one, so
    cuda-gdb comes first for any location. But its detaching can crash a process that is launching
    kernels, so it attaches only if the user has named it.
    """
    if wanted:
        return [require(wanted)]
    if attaching and not find("gdb"):
        raise Error(
            "--pid needs gdb, since cuda-gdb can crash a process when it detaches; install gdb, or "
            "let texdump start the program with --kernel NAME, or take that risk with --debugger "
            "cuda-gdb"
        )
    names = NAMES[:1] if attaching else NAMES[::-1] if location else NAMES
    found = [path for path in map(find, names) if path]
    if not found:
        raise Error("cannot find gdb or cuda-gdb; install one, or name it with --debugger")
    return found


def ask(path: str, *arguments: str) -> str:
    """Runs the debugger with these arguments, and returns everything that it prints."""
    try:
        return subprocess.run(
            [path, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=_ANSWER_SECONDS,
            env={**os.environ, "LANGUAGE": "en"},
        ).stdout.decode(errors="surrogateescape")
    except subprocess.TimeoutExpired:
        raise Error(f"{path} did not answer within {_ANSWER_SECONDS} seconds") from None
