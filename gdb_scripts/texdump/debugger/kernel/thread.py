"""The fetch or surface access at which the thread in focus stands, and running to its next."""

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


def _require_kernel() -> None:
    if not cuda_gdb.on_device():
        raise Error(
            "with no TEXTURE, texfetch shows the fetch of the thread in focus: stop in a kernel "
            "under cuda-gdb, or give TEXTURE and --at"
        )


def _require_architecture() -> None:
    own = cuda_gdb.architecture()
    if own.rstrip("af") != instructions.ARCHITECTURE:
        raise Error(
            f"without -G, texdump reads a fetch's instruction only on {instructions.ARCHITECTURE}, "
            f"and this GPU is {own}; build the kernel with -G"
        )


def _register(name: str) -> int:
    return int(gdb.newest_frame().read_register(name)) & 0xFFFFFFFF


def _disassembled(start: int, end: int) -> dict[int, Instruction]:
    lines = gdb.newest_frame().architecture().disassemble(start, end - 1)
    return {line["addr"]: instructions.parse(line["asm"]) for line in lines}


def _access_here() -> Access | None:
    """None if the instruction here is none, or passes this thread by."""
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
    # The warp shares the handle's register, which is another path's while this thread waits.
    if not (instruction.runs(_register) and cuda_gdb.is_active()):
        return None
    return instructions.decode(instruction, _register)


def access() -> Access:
    _require_kernel()
    found = _access_here()
    if not found:
        raise Error(
            "the thread in focus is not about to make a fetch or surface access; --next runs it "
            "to one, or give TEXTURE and --at"
        )
    return found


def place() -> str:
    """The thread, and its line in the program's own source."""
    thread = cuda_gdb.thread_in_focus().partition(" block ")[2].replace(" thread", ", thread")
    lines = (frame.find_sal() for frame in frames() if not functions.is_cudas(frame))
    found = next((each for each in lines if each.symtab), None)
    where = f"{file_of(found.symtab)}:{found.line}" if found else hex(gdb.newest_frame().pc())
    return f"block {thread} now stands at {where}"


def warp() -> Iterator[tuple[int, tuple[int, ...], Access]]:
    """Each lane that makes the access together with this one, and its threadIdx."""
    with cuda_gdb.frame_kept(), cuda_gdb.focus_kept():
        for lane, index in cuda_gdb.active_lanes():
            gdb.execute(f"cuda lane {lane}", to_string=True)
            found = _access_here()
            if found:
                yield lane, index, found


def _sites() -> dict[int, Instruction | None]:
    """Where the thread may next fetch, or end. None stands for a function's start."""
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
    left = deadline - time.monotonic()
    ending = timed.run(lambda: gdb.execute(command, to_string=True), left) if left >= 0 else None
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
    if site is None:
        return len(functions.frames()) == 1
    return site.runs(_register) and cuda_gdb.is_active()


def run_to_next(seconds: float) -> None:
    """Breakpoints stop every warp, but this one runs meanwhile: so a few stops do for any grid."""
    _require_kernel()
    own, sites, deadline = cuda_gdb.thread_in_focus(), _sites(), time.monotonic() + seconds
    left, reporter = gdb.newest_frame().pc(), own
    with contextlib.ExitStack() as undo:
        undo.enter_context(overridden({"suppress-cli-notifications": "on"}))
        for address in sites:
            undo.callback(gdb.Breakpoint(f"*{address}", internal=True).delete)
        while True:
            pc = gdb.newest_frame().pc()
            left = left if pc == left else 0
            site = sites.get(pc)
            if site and site.name == "EXIT" and _has_arrived(site):
                raise Error(
                    "the thread now stands at its end, with no further fetch that texdump sees"
                )
            if pc in sites and not left and _has_arrived(site):
                return
            if pc in sites:
                _resume("stepi", deadline)
            else:
                # Only the warp in focus is moved past its breakpoint, and this one may wait for it.
                cuda_gdb.focus_on(reporter)
                _resume("continue", deadline)
                reporter, left = cuda_gdb.thread_in_focus(), 0
            if not cuda_gdb.focus_on(own):
                raise Error("the thread has ended, with no further fetch that texdump sees")
