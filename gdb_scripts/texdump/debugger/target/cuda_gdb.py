"""What only cuda-gdb knows. Under gdb, every answer is empty."""

from __future__ import annotations

import contextlib
import functools
import re
from typing import Any, Callable, Iterator

import gdb

from ...errors import Error

_CONTEXT_ROW = re.compile(r"^(\*?)\s*(0x[0-9a-f]+)\s+\d+", re.M)
_KERNEL_ROW = re.compile(r"^\*?\s*\d+\s+\S+\s+\d+\s+-?\d+\s+\w", re.M)
_LANE_ROW = re.compile(r"^(\*?) *(\d+) +active +0x\w+ +\((\d+),(\d+),(\d+)\)", re.M)

#: While texdump probes handles, failing driver calls are neither reported nor collected. Nor is
#: the user told of the threads that it visits.
QUIET = {"cuda api_failures": "hide", "cuda driver_logs": "off", "suppress-cli-notifications": "on"}

_stopped_in_kernel = False


@functools.lru_cache(maxsize=None)
def present() -> bool:
    try:
        gdb.parameter("cuda api_failures")
    except RuntimeError:
        return False
    return True


def _ask(command: str) -> str:
    try:
        return gdb.execute(command, to_string=True) if present() else ""
    except gdb.error:
        return ""


@contextlib.contextmanager
def frame_kept() -> Iterator[None]:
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
    with frame_kept():  # listing visits each kernel, and comes back to the innermost frame
        return _ask(f"info cuda {subject}")


def _api(name: str) -> Any:
    return getattr(getattr(gdb, "cuda", None), name, None)


def contexts() -> tuple[list[int], int]:
    """All of them, and the one in focus or 0."""
    rows = [(mark, int(address, 16)) for mark, address in _CONTEXT_ROW.findall(_info("contexts"))]
    return [context for _, context in rows], next((context for mark, context in rows if mark), 0)


def launch_id() -> str | None:
    """The same for all threads of one kernel launch; None on the host."""
    focus = _ask("cuda device grid").strip()
    return focus if focus.startswith(("device", "grid")) else None


def on_device() -> bool:
    return launch_id() is not None


def thread_in_focus() -> str:
    """As the command `cuda` takes it."""
    return re.sub(r", +", " ", _ask("cuda kernel block thread").strip())


def focus_on(thread: str) -> bool:
    """False if it has ended."""
    if thread_in_focus() != thread:
        _ask(f"cuda {thread}")
    return thread_in_focus() == thread


def active_lanes() -> list[tuple[int, tuple[int, ...]]]:
    """Those of the warp in focus that are on its current path, each with its threadIdx."""
    rows = _LANE_ROW.findall(_info("lanes"))
    return [(int(lane), tuple(map(int, index))) for _, lane, *index in rows]


def is_active() -> bool:
    return any(mark for mark, *_ in _LANE_ROW.findall(_info("lanes")))


def has_exception() -> bool:
    """Whether the warp in focus has faulted."""
    return bool(re.search(r"^\*.*\)\s+(?!None)\w", _info("lanes"), re.M))


def architecture() -> str:
    """Of the GPU in focus: "sm_90"."""
    found = re.search(r"^\*.*\b(sm_\w+)", _info("devices"), re.M)
    return found[1] if found else "unknown"


def warps_in_launch() -> int:
    grid, block = (
        gdb.parse_and_eval(f"(long){n}.x * {n}.y * {n}.z") for n in ("gridDim", "blockDim")
    )
    return int(grid) * -(-int(block) // 32)


def has_kernels() -> bool:
    return bool(_KERNEL_ROW.search(_info("kernels")))


def at_kernel_stop() -> bool:
    """Also after the user has moved the focus to a host thread."""
    return on_device() or (_stopped_in_kernel and has_kernels())


def watch_stops() -> None:
    def note(_: object) -> None:
        global _stopped_in_kernel
        _stopped_in_kernel = on_device()

    if present():
        gdb.events.stop.connect(note)


def device_reader() -> Callable[[int, int], bytes] | None:
    """Inferior.read_memory is no substitute: it gives zeros for a device address."""
    reader: Callable[[int, int], bytes] | None = _api("read_global_memory")
    return reader


def threads_bytes(space: str, address: int, size: int) -> bytes | None:
    """What the thread in focus has there. None if cuda-gdb has no such read for this space."""
    if not _api("lane") or space not in ("shared", "local", "generic"):
        return None
    at = _api("get_focus_physical")()
    warp = at.device_id, at.sm_id, at.warp_id
    owner = _api("warp")(*warp) if space == "shared" else _api("lane")(*warp, at.lane_id)
    try:
        return bytes(getattr(owner, f"read_{space}_memory")(address, size))
    except RuntimeError:
        where = "a live allocation or the kernel's own" if space == "generic" else f"its {space}"
        raise Error(f"the {size} bytes at {address:#x} are not all in {where} memory") from None


@contextlib.contextmanager
def focus_kept() -> Iterator[None]:
    focus = _ask("cuda device sm warp lane") if on_device() else ""
    try:
        yield
    finally:
        if focus:
            gdb.execute("cuda " + focus.strip().replace(",", ""), to_string=True)
