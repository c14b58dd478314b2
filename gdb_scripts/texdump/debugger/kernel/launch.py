"""Reads which kernel a launch runs, and the bytes of its arguments.

They can be read inside the kernel under cuda-gdb, or on the host at the start of the driver's
function that makes the launch.
"""

from __future__ import annotations

import ctypes
import functools
import itertools
from typing import NamedTuple, Sequence

import gdb

from ...errors import Error
from ...native import lib
from ...text.findings import Record
from ...text.history import Frame
from ..observer import Observed
from ..session import Session
from ..target import abi, breakpoints, cuda_gdb, kernel_memory
from . import code

#: These are the symbols of the launches that are not one kernel's.
GRAPH, OPTIX = "graph", "optixLaunch"


class Launch(NamedTuple):
    """A launch that has been read: its kernel's symbol, and the bytes of each argument.

    The plugin's td_launch, which is named `call` here, only says where those are in the program.
    """

    symbol: str
    arguments: Sequence[bytes]
    #: The grid in blocks, and the block in threads. They are zeros where they are not known.
    grid: Sequence[int] = (0, 0, 0)
    block: Sequence[int] = (0, 0, 0)
    stream: int = 0
    #: The kernel's CUfunction or CUkernel, or 0 if that is not known.
    function: int = 0
    #: A graph whose kernels cannot be seen one by one is one launch, with no arguments of its own.
    #: These are then its kernels.
    members: Sequence[Launch] = ()
    #: Only a watch fills in the rest. This is its number among all of the process's launches, from
    #: 0. A whole graph has the number of its first kernel.
    index: int = -1  # type: ignore[assignment]
    #: The program's own call, innermost first. Read it while the program still exists.
    stack: Sequence[Frame] = ()
    #: The races that `texdump check` would report for it, which the watch's waits hide.
    races: Sequence[Record] = ()
    #: What a user has to be told with its dumps, such as that they are of a whole graph.
    notes: Sequence[str] = ()
    #: This is None unless the watch observes its launches.
    observed: Observed | None = None


@functools.lru_cache(maxsize=None)
def launching_functions() -> list[str]:
    """Returns the names of the driver's functions that launch, from the plugin's table of calls."""
    names = itertools.takewhile(bool, map(lib.td_launching_function, itertools.count()))
    return [(name or b"").decode() + suffix for name in names for suffix in ("", "_ptsz")]


def at_function_start(session: Session, function: str) -> lib.td_launch:
    """Returns the launch that one of those functions makes. The thread must be at its start."""
    return lib.td_launch_of_call(session.target, function.encode(), abi.arguments())


def read(session: Session, call: lib.td_launch, signature: lib.td_signature) -> Launch:
    """Reads the arguments of a launch that the host is about to make."""
    parameters = signature.parameters[: signature.count]
    buffer = ctypes.create_string_buffer(max((p.offset + p.size for p in parameters), default=0))
    lib.td_launch_arguments(session.target, call, signature, buffer)
    found = [buffer.raw[each.offset : each.offset + each.size] for each in parameters]
    symbol = signature.symbol.decode(errors="replace")
    return Launch(symbol, found, call.grid[:], call.block[:], call.stream, call.function)


def _sides(variable: str) -> Sequence[int]:
    """Returns one of cuda-gdb's built-in variables, or zeros if it cannot tell."""
    try:
        value = gdb.parse_and_eval(variable)
        return [int(value[axis]) for axis in "xyz"]
    except gdb.error:
        return (0, 0, 0)


def _in_kernel() -> Launch:
    signature = code.of_kernel().signature
    parameters = signature.parameters[: signature.count]
    found = [kernel_memory.bytes_at("parameter", each.offset, each.size) for each in parameters]
    symbol = signature.symbol.decode(errors="replace")
    return Launch(symbol, found, _sides("gridDim"), _sides("blockDim"))


def _function_at_its_start() -> str | None:
    """Returns the launching function at whose start the thread stands, if there is one.

    Further into the function, the registers that held its arguments are put to other uses.
    """
    frame = gdb.newest_frame()
    name = frame.name() or ""
    if name not in launching_functions():
        return None
    entries = [place.pc for place in gdb.decode_line(name)[1] or ()]
    return name if frame.pc() in (*entries, *breakpoints.starts_of([name])) else None


def current(session: Session) -> Launch:
    """Returns the launch at which the program has stopped, in the kernel or on the host."""
    if cuda_gdb.on_device():
        return _in_kernel()
    function = _function_at_its_start()
    if not function:
        raise Error(
            "--args needs a launch: stop in a kernel under cuda-gdb, or at `break cuLaunchKernel`; "
            "or use --kernel NAME in place of --break"
        )
    call = at_function_start(session, function)
    return read(session, call, lib.td_signature_of(session.target, call.function))
