"""Finds the calls that the CUDA runtime refuses by itself, for `texdump check`.

The runtime refuses some descriptors and pitches without calling the driver, so the recorder never
sees those calls. This module puts breakpoints on the runtime's functions instead, and looks at what
they return.
"""

from __future__ import annotations

import contextlib
import struct
from functools import partial
from typing import Callable, Sequence

import gdb

from ...errors import Error
from ...native import lib
from ...text import calls
from ...text.history import Event
from ..history import stacks
from ..session import any_session
from ..target import abi
from ..target.breakpoints import HiddenBreakpoint
from ..target.threads import frames, selected_thread
from .checker import Checker

#: Only this many calls of each function are watched, since one costs as much as a thousand recorded
#: calls.
_CALLS_WATCHED = 50
#: How much the plugin reads of a cudaResourceDesc, a cudaTextureDesc, a cudaResourceViewDesc and a
#: cudaChannelFormatDesc.
_RESOURCE_BYTES, _SAMPLER_BYTES, _VIEW_BYTES, _CHANNELS_BYTES = 64, 72, 48, 20
#: The upper half of a register that holds an unsigned int may be anything.
_UINT_MASK = 0xFFFFFFFF
#: A judge takes a call's arguments, and asks the plugin which of CUDA's rules they break.
_Judge = Callable[["lib.td_target", Sequence[int]], "lib.td_rejection"]


def _read(address: int, size: int) -> bytes | None:
    """Reads the struct that an argument points to. Returns None for a null pointer."""
    return bytes(gdb.selected_inferior().read_memory(address, size)) if address else None


def _judge_object(
    target: lib.td_target, arguments: Sequence[int], surface: bool
) -> lib.td_rejection:
    """Judges the creation of a texture or a surface object."""
    _, resource, sampler, view, *_ = arguments
    return lib.td_runtime_texture_rejection(
        target,
        0,
        surface,
        _read(resource, _RESOURCE_BYTES) or bytes(_RESOURCE_BYTES),
        None if surface else _read(sampler, _SAMPLER_BYTES),
        None if surface else _read(view, _VIEW_BYTES),
    )


def _judge_array(target: lib.td_target, arguments: Sequence[int], shape: str) -> lib.td_rejection:
    """Judges the allocation of an array.

    The size follows the channel descriptor in the arguments. It is a width and a height if `shape`
    is "flat", and otherwise a cudaExtent that is passed by value.
    """
    channels = _read(arguments[1], _CHANNELS_BYTES) or bytes(_CHANNELS_BYTES)
    size: Sequence[int]
    if shape == "flat":
        size, rest = [*arguments[2:4], 0], arguments[4:]
    else:
        size, rest = abi.large_struct(arguments, position=2, words=3)
    levels, flags = (max(rest[0] & _UINT_MASK, 1), rest[1]) if shape == "mip" else (0, rest[0])
    extent = struct.pack("<3Q", *size)
    return lib.td_runtime_array_rejection(target, 0, channels, extent, flags & _UINT_MASK, levels)


def _judge_copy(_: lib.td_target, arguments: Sequence[int], parameters: str) -> lib.td_rejection:
    """Judges the pitches of a copy. `parameters` names the arguments in order."""
    named = dict(zip(parameters.split(), arguments))
    judged = (
        lib.td_runtime_pitch_rejection(name.encode(), named[name], named["width"])
        for name in ("dpitch", "spitch")
        if name in named
    )
    return next((each for each in judged if each.rule), lib.td_rejection())


#: The names of each copy function's parameters, up to the last one that is judged.
_COPIES = {
    "cudaMemcpy2D": "dst dpitch src spitch width",
    "cudaMemcpy2DToArray": "dst wOffset hOffset src spitch width",
    "cudaMemcpy2DFromArray": "dst dpitch src wOffset hOffset width",
    "cudaMemcpy3D": "",
}
#: For each watched function, the kind of object that it makes (None for a copy) and its judge.
_CALLS: dict[str, tuple[int | None, _Judge]] = {
    "cudaCreateTextureObject": (lib.TD_OBJECT_TEXTURE, partial(_judge_object, surface=False)),
    "cudaCreateSurfaceObject": (lib.TD_OBJECT_SURFACE, partial(_judge_object, surface=True)),
    "cudaMallocArray": (lib.TD_OBJECT_ARRAY, partial(_judge_array, shape="flat")),
    "cudaMalloc3DArray": (lib.TD_OBJECT_ARRAY, partial(_judge_array, shape="3d")),
    "cudaMallocMipmappedArray": (lib.TD_OBJECT_MIPMAPPED, partial(_judge_array, shape="mip")),
    **{
        name + form: (None, partial(_judge_copy, parameters=parameters))
        for name, parameters in _COPIES.items()
        for form in ("", "_ptds", "Async", "Async_ptsz")
    },
}


def _failure(name: str, arguments: Sequence[int], result: int) -> calls.Reported:
    """Builds the finding for a call that has just returned the error `result`."""
    made, judge = _CALLS[name]
    rejection = lib.td_rejection()
    with contextlib.suppress(Error, gdb.error), any_session() as session:
        rejection = judge(session.target, arguments)
    kind = lib.TD_INCIDENT_COPY_FAILED if made is None else lib.TD_INCIDENT_CREATE_FAILED
    finding = lib.td_finding_of_failure(kind, made or 0, result, rejection)
    message = calls.message(finding)
    callers = [each.pc() for each in frames() if each.type() == gdb.NORMAL_FRAME]
    stack = stacks.frames(callers[: lib.TD_MOST_FRAMES])
    event = Event("failed", name, selected_thread(), 0, message, stack, 1)
    return calls.reported(finding, message, [event])


class RuntimeCalls:
    """Watches the first calls of each runtime function, and reports those that it refuses.

    A breakpoint at a function's entry notes the arguments, and one at the return address reads the
    result. A hit that needs these breakpoints changed asks for a stop, and `_update_breakpoints`
    changes them at that stop.
    """

    def __init__(self, checker: Checker, counters: lib.td_counters) -> None:
        self._checker, self._counters = checker, counters
        self._calls_left: dict[str, int] = {}
        #: The breakpoints at the entries are kept by function, and those at the returns by function
        #: and return address.
        self._entries: dict[str, HiddenBreakpoint] = {}
        self._returns: dict[tuple[str, int], HiddenBreakpoint] = {}
        #: For each thread that is in a watched call: the function, its return address, its
        #: arguments, and how many calls the driver had refused before.
        self._in_progress: dict[int, tuple[str, int, Sequence[int], int]] = {}
        for name in _CALLS:
            # The program may have no runtime, or one without symbols.
            with contextlib.suppress(gdb.error):
                address = int(gdb.parse_and_eval("&" + name))
                self._entries[name] = HiddenBreakpoint(f"*{address}", partial(self._entered, name))
                self._calls_left[name] = _CALLS_WATCHED
        gdb.events.stop.connect(self._update_breakpoints)

    def _entered(self, name: str) -> bool:
        return_address = abi.return_address()
        call = (name, return_address, abi.arguments(), self._counters.failures)
        self._in_progress[selected_thread()] = call
        self._calls_left[name] -= 1
        return (name, return_address) not in self._returns or self._calls_left[name] <= 0

    def _returned(self, place: tuple[str, int]) -> bool:
        call = self._in_progress.get(selected_thread())
        if call and call[:2] == place:
            del self._in_progress[selected_thread()]
            # What the driver has refused, the recorder has reported, with any Python frames.
            if lib.td_runtime_error_is_own(abi.result()) and call[3] == self._counters.failures:
                self._checker.add(_failure(place[0], call[2], abi.result()))
        return self._calls_left[place[0]] <= 0

    def _update_breakpoints(self, _: object) -> None:
        awaited = {call[:2] for call in self._in_progress.values()}
        for place in awaited - self._returns.keys():
            self._returns[place] = HiddenBreakpoint(f"*{place[1]}", partial(self._returned, place))
        for name, entry in self._entries.items():
            entry.enabled = self._calls_left[name] > 0
        for place, point in self._returns.items():
            point.enabled = self._calls_left[place[0]] > 0 or place in awaited
