"""A launch's kernel and the bytes of its arguments: in the kernel, or in the call that makes it."""

from __future__ import annotations

import ctypes
import functools
import itertools
from typing import NamedTuple, Sequence

import gdb

from ...errors import Error
from ...native import lib
from ..session import Session
from ..target import abi, cuda_gdb, kernel_memory, points
from . import code


class Launch(NamedTuple):
    symbol: str
    arguments: Sequence[bytes]


@functools.lru_cache(maxsize=None)
def launching_functions() -> list[str]:
    """The driver's, from the plugin's table of calls."""
    names = itertools.takewhile(bool, map(lib.td_launching_function, itertools.count()))
    return [(name or b"").decode() + suffix for name in names for suffix in ("", "_ptsz")]


def call_here(session: Session, function: str) -> lib.td_launch:
    """At the start of one of the launching functions."""
    return lib.td_launch_of_call(session.target, function.encode(), abi.arguments())


def read(session: Session, call: lib.td_launch, signature: lib.td_signature) -> Launch:
    places = signature.parameters[: signature.count]
    space = ctypes.create_string_buffer(max((p.offset + p.size for p in places), default=0))
    lib.td_launch_arguments(session.target, call, signature, space)
    found = [space.raw[each.offset : each.offset + each.size] for each in places]
    return Launch(signature.symbol.decode(errors="replace"), found)


def _in_kernel() -> Launch:
    signature = code.of_kernel().signature
    places = signature.parameters[: signature.count]
    found = [kernel_memory.bytes_at("parameter", each.offset, each.size) for each in places]
    return Launch(signature.symbol.decode(errors="replace"), found)


def _function_at_its_start() -> str | None:
    """Further in, the registers that held its arguments are put to other uses."""
    frame = gdb.newest_frame()
    name = frame.name() or ""
    if name not in launching_functions():
        return None
    entries = [place.pc for place in gdb.decode_line(name)[1] or ()]
    return name if frame.pc() in (*entries, *points.starts_of([name])) else None


def current(session: Session) -> Launch:
    if cuda_gdb.on_device():
        return _in_kernel()
    function = _function_at_its_start()
    if not function:
        raise Error(
            "--args needs a launch: stop in a kernel under cuda-gdb, or at `break cuLaunchKernel`; "
            "or use --kernel NAME in place of --break"
        )
    call = call_here(session, function)
    return read(session, call, lib.td_signature_of(session.target, call.function))
