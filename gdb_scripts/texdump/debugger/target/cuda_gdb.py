"""Asks what only cuda-gdb knows: its contexts, its kernels and the GPU thread in focus.

Most answers are parsed from the output of its commands. Under plain gdb they are empty, so most
callers need not ask which debugger they are in.
"""

from __future__ import annotations

import contextlib
import functools
import re
from typing import Any, Callable, Iterator

import gdb

from ...errors import Error

#: These match the rows of `info cuda contexts`, `kernels` and `lanes`. A star marks the focus.
_CONTEXT_ROW = re.compile(r"^(\*?)\s*(0x[0-9a-f]+)\s+\d+", re.M)
_KERNEL_ROW = re.compile(r"^\*?\s*\d+\s+\S+\s+\d+\s+-?\d+\s+\w", re.M)
_LANE_ROW = re.compile(r"^(\*?) *(\d+) +active +0x\w+ +\((\d+),(\d+),(\d+)\)", re.M)
_WARP_SIZE = 32

#: These settings hold during a command. The driver calls that fail while texdump probes handles are
#: then neither reported nor collected, and the user is not told of the threads that it visits.
QUIET = {"cuda api_failures": "hide", "cuda driver_logs": "off", "suppress-cli-notifications": "on"}

_stopped_in_kernel = False


@functools.lru_cache(maxsize=None)
def present() -> bool:
    """Returns whether the debugger is cuda-gdb."""
    try:
        gdb.parameter("cuda api_failures")
    except RuntimeError:
        return False
    return True


def _ask(command: str) -> str:
    """Returns a command's output, or "" if it fails or the debugger is not cuda-gdb."""
    try:
        return gdb.execute(command, to_string=True) if present() else ""
    except gdb.error:
        return ""


@contextlib.contextmanager
def keeping_frame() -> Iterator[None]:
    """Selects the frame at the current level again when the block ends."""
    try:
        level = gdb.selected_frame().level()
    except gdb.error:
        level = 0
    try:
        yield
    finally:
        if level:
            frame = gdb.newest_frame()
            for _ in range(level):
                frame = frame.older() or frame
            frame.select()


def _info(subject: str) -> str:
    if not present():
        return ""
    # A listing visits each kernel, and comes back to the innermost frame.
    with keeping_frame():
        return _ask(f"info cuda {subject}")


def _python_api(name: str) -> Any:
    """Returns a member of the module gdb.cuda, or None if this debugger lacks it."""
    return getattr(getattr(gdb, "cuda", None), name, None)


def contexts() -> tuple[list[int], int]:
    """Returns all contexts, and the one that is in focus or 0."""
    rows = [(mark, int(address, 16)) for mark, address in _CONTEXT_ROW.findall(_info("contexts"))]
    return [context for _, context in rows], next((context for mark, context in rows if mark), 0)


def launch_id() -> str | None:
    """Returns a text that is the same for all threads of one launch, or None on the host."""
    focus = _ask("cuda device grid").strip()
    return focus if focus.startswith(("device", "grid")) else None


def on_device() -> bool:
    return launch_id() is not None


def thread_in_focus() -> str:
    """Names the GPU thread in focus, in the form that the command `cuda` takes."""
    return re.sub(r", +", " ", _ask("cuda kernel block thread").strip())


def focus_on(thread: str) -> bool:
    """Moves the focus to a thread that `thread_in_focus` named. Returns False if it has ended."""
    if thread_in_focus() != thread:
        _ask(f"cuda {thread}")
    return thread_in_focus() == thread


def active_lanes() -> list[tuple[int, tuple[int, ...]]]:
    """Returns the number and threadIdx of each lane on the current path of the warp in focus."""
    rows = _LANE_ROW.findall(_info("lanes"))
    return [(int(lane), tuple(map(int, index))) for _, lane, *index in rows]


def is_active() -> bool:
    """Returns whether the thread in focus is on its warp's current path."""
    return any(mark for mark, *_ in _LANE_ROW.findall(_info("lanes")))


def has_exception() -> bool:
    """Returns whether the warp in focus has faulted."""
    return bool(re.search(r"^\*.*\)\s+(?!None)\w", _info("lanes"), re.M))


def architecture() -> str:
    """Returns the architecture of the GPU in focus, such as "sm_90"."""
    found = re.search(r"^\*.*\b(sm_\w+)", _info("devices"), re.M)
    return found[1] if found else "unknown"


def warps_in_launch() -> int:
    grid, block = (
        gdb.parse_and_eval(f"(long){n}.x * {n}.y * {n}.z") for n in ("gridDim", "blockDim")
    )
    return int(grid) * -(-int(block) // _WARP_SIZE)


def has_kernels() -> bool:
    return bool(_KERNEL_ROW.search(_info("kernels")))


def at_kernel_stop() -> bool:
    """Returns whether a kernel caused the stop, even if the focus is now on a host thread."""
    return on_device() or (_stopped_in_kernel and has_kernels())


def watch_stops() -> None:
    """Notes from now on whether each stop is in a kernel, for `at_kernel_stop`."""

    def note(_: object) -> None:
        global _stopped_in_kernel
        _stopped_in_kernel = on_device()

    if present():
        gdb.events.stop.connect(note)


def device_reader() -> Callable[[int, int], bytes] | None:
    """Returns cuda-gdb's function that reads global memory, if it has one.

    Inferior.read_memory is no substitute, since it gives zeros for a device address.
    """
    reader: Callable[[int, int], bytes] | None = _python_api("read_global_memory")
    return reader


def read_in_focus(space: str, address: int, size: int) -> bytes | None:
    """Reads memory in an address space, as the thread in focus sees it.

    It returns None if cuda-gdb has no function that reads this space.
    """
    if not _python_api("lane") or space not in ("shared", "local", "generic"):
        return None
    at = _python_api("get_focus_physical")()
    warp = at.device_id, at.sm_id, at.warp_id
    owner = (
        _python_api("warp")(*warp) if space == "shared" else _python_api("lane")(*warp, at.lane_id)
    )
    try:
        return bytes(getattr(owner, f"read_{space}_memory")(address, size))
    except RuntimeError:
        where = "a live allocation or the kernel's own" if space == "generic" else f"its {space}"
        raise Error(f"the {size} bytes at {address:#x} are not all in {where} memory") from None


@contextlib.contextmanager
def keeping_focus() -> Iterator[None]:
    """Moves the focus back to the current GPU thread, if there is one, when the block ends."""
    focus = _ask("cuda device sm warp lane") if on_device() else ""
    try:
        yield
    finally:
        if focus:
            gdb.execute("cuda " + focus.strip().replace(",", ""), to_string=True)
