"""Finds the fetch or surface access that the thread in focus is about to make, for texfetch.

It can also run that thread to its next access, and list the accesses of the rest of its warp.
"""

from __future__ import annotations

import contextlib
import time
from typing import Iterator

import gdb

from ...errors import Error
from ...native.access import Access
from ..overrides import overridden
from ..target import cuda_gdb, timed
from ..target.names import file_of
from ..target.threads import frames
from . import code, functions, instructions
from .instructions import Instruction

_REGISTER_MASK = 0xFFFFFFFF


def _require_kernel() -> None:
    if not cuda_gdb.on_device():
        raise Error(
            "with no TEXTURE, texfetch shows the fetch of the thread in focus: stop in a kernel "
            "under cuda-gdb, or give TEXTURE and --at"
        )


def _require_architecture() -> None:
    architecture = cuda_gdb.architecture()
    # A variant such as sm_90a counts as its base architecture.
    if architecture.rstrip("af") != instructions.ARCHITECTURE:
        raise Error(
            f"without -G, texdump reads a fetch's instruction only on {instructions.ARCHITECTURE}, "
            f"and this GPU is {architecture}; build the kernel with -G"
        )


def _register(name: str) -> int:
    return int(gdb.newest_frame().read_register(name)) & _REGISTER_MASK


def _disassembled(start: int, end: int) -> dict[int, Instruction]:
    lines = gdb.newest_frame().architecture().disassemble(start, end - 1)
    return {line["addr"]: instructions.parse(line["asm"]) for line in lines}


def _access_here() -> Access | None:
    """Returns the access here, or None if there is none or this thread takes no part in it."""
    calls = functions.frames()
    for frame in reversed(calls[1:]):
        with contextlib.suppress(Error):
            return functions.access_in(frame)
    if calls:
        return functions.access_in(calls[0])
    pc = gdb.newest_frame().pc()
    instruction = _disassembled(pc, pc + 1)[pc]
    if not instruction.is_access:
        return None
    _require_architecture()
    # The handle's register is shared by the warp. While this thread waits in a diverged warp, the
    # register belongs to the threads on another path.
    if not (instruction.runs(_register) and cuda_gdb.is_active()):
        return None
    return instructions.decode(instruction, _register)


def access() -> Access:
    """Returns the access that the thread in focus is about to make, or raises an error."""
    _require_kernel()
    found = _access_here()
    if not found:
        raise Error(
            "the thread in focus is not about to make a fetch or surface access; --next runs it "
            "to one, or give TEXTURE and --at"
        )
    return found


def place() -> str:
    """Says which thread is in focus, and at which line of the program's own source it stands."""
    thread = cuda_gdb.thread_in_focus().partition(" block ")[2].replace(" thread", ", thread")
    lines = (frame.find_sal() for frame in frames() if not functions.is_in_cuda_header(frame))
    found = next((each for each in lines if each.symtab), None)
    where = f"{file_of(found.symtab)}:{found.line}" if found else hex(gdb.newest_frame().pc())
    return f"block {thread} now stands at {where}"


def warp() -> Iterator[tuple[int, tuple[int, ...], Access]]:
    """Yields the number, threadIdx and access of each lane that accesses together with this one."""
    with cuda_gdb.keeping_frame(), cuda_gdb.keeping_focus():
        for lane, index in cuda_gdb.active_lanes():
            gdb.execute(f"cuda lane {lane}", to_string=True)
            found = _access_here()
            if found:
                yield lane, index, found


def _sites() -> dict[int, Instruction | None]:
    """Returns the instructions at which the thread may next fetch or end, by their addresses.

    The start of one of CUDA's functions has None in place of an instruction.
    """
    kernel = code.of_kernel()
    listed = _disassembled(kernel.start, kernel.end)
    if any(each.is_access for each in listed.values()):
        _require_architecture()
    calls = any(each.name == "CALL" for each in listed.values())
    return {
        **{at: each for at, each in listed.items() if each.is_access or each.name == "EXIT"},
        **dict.fromkeys(functions.starts() if calls else ()),
    }


def _resume(command: str, deadline: float) -> None:
    """Runs a gdb command that resumes the program, which must stop in a kernel by `deadline`."""
    seconds_left = deadline - time.monotonic()
    ending = (
        timed.run(lambda: gdb.execute(command, to_string=True), seconds_left)
        if seconds_left >= 0
        else None
    )
    if ending and ending.error:
        raise ending.error
    if not ending or ending.expired:
        raise Error("the thread has not come to a fetch in time; --timeout gives it longer")
    signals = list(filter(None, ending.signals))
    if not gdb.selected_inferior().pid:
        raise Error("the program ended before the thread came to a fetch")
    if signals or not cuda_gdb.on_device():
        why = f"with {signals[0]}" if signals else "on the host"
        raise Error(f"the program stopped {why} before the thread came to a fetch")


def _has_arrived(site: Instruction | None) -> bool:
    """Returns whether the thread, which stands at this site, is about to make use of it.

    At a function's start, only the outermost of the overloads that call each other counts.
    """
    if site is None:
        return len(functions.frames()) == 1
    return site.runs(_register) and cuda_gdb.is_active()


def run_to_next(seconds: float) -> None:
    """Runs the thread in focus to its next fetch or surface access.

    The breakpoints stop every warp that reaches them, but this thread's warp runs meanwhile. So a
    few stops are enough for a grid of any size.
    """
    _require_kernel()
    thread, sites, deadline = cuda_gdb.thread_in_focus(), _sites(), time.monotonic() + seconds
    start_pc, last_stopped = gdb.newest_frame().pc(), thread
    with contextlib.ExitStack() as undo:
        undo.enter_context(overridden({"suppress-cli-notifications": "on"}))
        for address in sites:
            undo.callback(gdb.Breakpoint(f"*{address}", internal=True).delete)
        while True:
            pc = gdb.newest_frame().pc()
            # The access at which the thread began counts only once the thread has moved on.
            start_pc = start_pc if pc == start_pc else 0
            site = sites.get(pc)
            if site and site.name == "EXIT" and _has_arrived(site):
                raise Error(
                    "the thread now stands at its end, with no further fetch that texdump sees"
                )
            if pc in sites and not start_pc and _has_arrived(site):
                return
            if pc in sites:
                _resume("stepi", deadline)
            else:
                # cuda-gdb moves only the warp in focus past its breakpoint, and this thread may be
                # waiting for the warp that stopped last.
                cuda_gdb.focus_on(last_stopped)
                _resume("continue", deadline)
                last_stopped, start_pc = cuda_gdb.thread_in_focus(), 0
            if not cuda_gdb.focus_on(thread):
                raise Error("the thread has ended, with no further fetch that texdump sees")
