"""Describes where and how the program has stopped, in the td_stop that the plugin takes."""

from __future__ import annotations

import contextlib
import functools
import os
import re

import gdb

from ...errors import Error
from ...native import cores, lib
from . import cuda_gdb
from .names import answer, file_of
from .threads import on_thread, selected_thread

_CORE_FILE = re.compile(r"^Local core dump file:\s*`(.*)',\s+file type", re.M)
_PROGRAM_HEADERS = re.compile(r"AT_PHDR .* 0x(\w+)")
_PAGE_BYTES = 4096


def _is_traced_here(pid: int) -> bool:
    """Returns whether this debugger is itself the tracer of the process, with no gdbserver."""
    try:
        with open(f"/proc/{pid}/status", errors="replace") as file:
            return f"\nTracerPid:\t{os.getpid()}\n" in file.read()
    except OSError:
        return False


def _check_program(core: str) -> None:
    """Raises an error if the core file comes from another build of the program.

    gdb accepts any program with a core file, and would read its variables from the wrong places. So
    the program's build id is looked for in the core file's copy of its first page.
    """
    path = file_of(gdb.selected_inferior().progspace)
    build_id = next((each.build_id for each in gdb.objfiles() if file_of(each) == path), None)
    with contextlib.suppress(gdb.error, OSError), on_thread(selected_thread()):
        headers = _PROGRAM_HEADERS.search(gdb.execute("info auxv", to_string=True))
        if not (path and build_id and headers):
            return
        with open(path, "rb") as file:
            is_in_first_page = bytes.fromhex(build_id) in file.read(_PAGE_BYTES)
        loaded = gdb.selected_inferior().read_memory(
            int(headers[1], 16) & -_PAGE_BYTES, _PAGE_BYTES
        )
        if is_in_first_page and bytes.fromhex(build_id) not in bytes(loaded):
            raise Error(f"{os.path.realpath(core)} is not from this build of {path}")


@functools.lru_cache(maxsize=1)
def _core_file(connection: object) -> str | None:
    """Returns the path of the host's core file, if there is one.

    The answer is cached for each connection, since asking takes as long as listing every library's
    sections.
    """
    match = _CORE_FILE.search(answer("info target"))
    if match:
        _check_program(match[1])
    return match and match[1]


def _gpu_core_file() -> bytes | None:
    """Returns the path of the GPU's core file, if exactly one is open.

    No command of cuda-gdb's names the file, but it stays among the debugger's open files.
    """
    found = set()
    for link in (f"/proc/self/fd/{name}" for name in os.listdir("/proc/self/fd")):
        with contextlib.suppress(OSError):
            if os.path.isfile(link) and cores.is_of_gpu(link):
                found.add(os.readlink(link))
    return os.fsencode(found.pop()) if len(found) == 1 else None


def _thread_pointer() -> int:
    try:
        return int(gdb.newest_frame().read_register("fs_base"))
    except (gdb.error, ValueError):
        return 0


def current_stop() -> lib.td_stop:
    inferior, thread = gdb.selected_inferior(), gdb.selected_thread()
    traced = _is_traced_here(inferior.pid)
    is_core = inferior.connection is not None and "core" in inferior.connection.type
    core = _core_file(inferior.connection) if is_core else None
    if is_core and not core:
        raise Error(
            "a GPU's core file does not describe its textures; open the host's core file with it: "
            "target core HOST-CORE GPU-CORE"
        )
    if not inferior.pid:
        raise Error("the program is not being run; run it to a stop where the texture exists")
    contexts, focused = cuda_gdb.contexts()
    del contexts[lib.TD_MOST_CONTEXTS :]
    return lib.td_stop(
        pid=inferior.pid,
        remote=not traced and not core,
        core=os.fsencode(os.path.realpath(core)) if core else None,
        gpu_core=_gpu_core_file() if core and contexts else None,
        thread=selected_thread(),
        thread_pointer=0 if focused else _thread_pointer(),
        # Inside a condition or Breakpoint.stop, gdb has not stopped the other threads.
        others_may_run=not thread or thread.is_running() or bool(gdb.parameter("non-stop")),
        under_cuda_gdb=cuda_gdb.present(),
        kernels_stopped=cuda_gdb.has_kernels(),
        at_kernel_stop=cuda_gdb.at_kernel_stop(),
        focused_context=focused,
        device_contexts=tuple(contexts),
        device_context_count=len(contexts),
    )
