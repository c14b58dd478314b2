"""Implements td_debugger, the callbacks by which the plugin asks for what only gdb can do.

plugin/include/td_debugger.h says what each callback has to do.
"""

from __future__ import annotations

import ctypes
import functools
import re
from typing import Callable, TypeVar

import gdb

from ...errors import Error
from ...native import lib, new_error
from . import cuda_gdb, debugger_call
from .threads import forget_registers, frames, on_thread

#: This matches a row of `info proc mappings`, in which older versions of gdb list no permissions.
_MAPPING = re.compile(r"^ *0x(\w+) +0x(\w+)(?: +0x\w+){2} *([r-][w-][x-][ps])? *(.*?) *$", re.M)
#: This keeps alive the text that `_read_maps` has last handed to the plugin.
_maps = ctypes.c_char_p()
_Callback = TypeVar("_Callback", bound="lib.Callback")


def callback(kind: type[_Callback], function: Callable[..., None]) -> _Callback:
    """Wraps a function as a C callback. An exception cannot cross C, so it becomes a td_error."""

    def guarded(_context: int, *arguments: object) -> int | None:
        try:
            function(*arguments)
        except KeyboardInterrupt:
            return new_error(lib.TD_ERROR_INTERRUPTED, "interrupted")
        except Exception as error:
            return new_error(getattr(error, "code", 0) or lib.TD_ERROR_SYSTEM, str(error))
        return None

    return kind(guarded)


def _copy_out(data: bytes, address: int, into: int, size: int) -> None:
    """Copies what was read at `address` into the plugin's buffer, unless the read was short."""
    if len(data) != size:
        raise Error(f"the debugger read {len(data)} of {size} bytes at {address:#x}")
    ctypes.memmove(into, data, size)


def _read_host(address: int, into: int, size: int) -> None:
    if size:
        _copy_out(bytes(gdb.selected_inferior().read_memory(address, size)), address, into, size)


def _write_host(address: int, source: int, size: int) -> None:
    if size:
        gdb.selected_inferior().write_memory(address, ctypes.string_at(source, size))


def _read_device(read: Callable[[int, int], bytes], address: int, into: int, size: int) -> None:
    try:
        data = read(address, size)
    except RuntimeError as error:
        reason = " ".join(str(error).split())
        raise Error(
            f"cuda-gdb cannot read the texture's memory ({reason}); focus on a kernel of its "
            "context, or try another stop",
            lib.TD_ERROR_DRIVER,
        ) from None
    _copy_out(data, address, into, size)


def _read_maps(text: ctypes._Pointer[ctypes.c_char_p]) -> None:
    rows = _MAPPING.findall(gdb.execute("info proc mappings", to_string=True))
    lines = (f"{start}-{end} {mode or 'rw-p'} 0 0 0 {path}\n" for start, end, mode, path in rows)
    _maps.value = "".join(lines).encode(errors="surrogateescape")
    text[0] = _maps


def _list_threads(
    into: ctypes._Pointer[ctypes.c_int32], count: ctypes._Pointer[ctypes.c_uint32]
) -> None:
    stopped = [each.ptid[1] for each in gdb.selected_inferior().threads() if each.is_stopped()]
    count[0] = min(count[0], len(stopped))
    for index in range(count[0]):
        into[index] = stopped[index]


def _unwind(thread: int, visitor: Callable[[int, int, int, bytes], bool], visit: int) -> None:
    with on_thread(thread):
        for frame in frames():
            if frame.type() in (gdb.INLINE_FRAME, gdb.TAILCALL_FRAME):
                continue
            try:
                place = frame.pc(), int(frame.read_register("sp")), (frame.name() or "").encode()
            except gdb.error:
                return
            if not visitor(visit, *place):
                return


@functools.lru_cache(maxsize=None)
def callbacks() -> lib.td_debugger:
    table = lib.td_debugger(
        read_host=callback(lib.td_accessor, _read_host),
        write_host=callback(lib.td_accessor, _write_host),
        read_maps=callback(lib.td_maps_reader, _read_maps),
        list_threads=callback(lib.td_thread_lister, _list_threads),
        unwind=callback(lib.td_unwinder, _unwind),
        call=callback(lib.td_caller, lambda call: debugger_call.make(call.contents)),
        threads_moved=callback(lib.td_notifier, forget_registers),
    )
    read = cuda_gdb.device_reader()
    if read:
        table.read_device = callback(lib.td_accessor, functools.partial(_read_device, read))
    return table
