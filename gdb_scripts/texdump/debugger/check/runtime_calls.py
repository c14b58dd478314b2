"""The runtime refuses some calls itself, so the recorder never sees them. Breakpoints do."""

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
from ..target.points import Point
from ..target.threads import frames, selected_thread
from .checker import Checker

#: How many calls of each function are watched. One costs as much as a thousand recorded calls.
_CALLS_WATCHED = 50
#: How much the plugin reads of a cudaResourceDesc, a cudaTextureDesc, a cudaResourceViewDesc and a
#: cudaChannelFormatDesc.
_RESOURCE_BYTES, _SAMPLER_BYTES, _VIEW_BYTES, _CHANNELS_BYTES = 64, 72, 48, 20
#: The upper half of a register that holds an unsigned int may be anything.
_UNSIGNED = 0xFFFFFFFF
_Judge = Callable[["lib.td_target", Sequence[int]], "lib.td_rejection"]


def _bytes(address: int, size: int) -> bytes | None:
    return bytes(gdb.selected_inferior().read_memory(address, size)) if address else None


def _object(target: lib.td_target, given: Sequence[int], surface: bool) -> lib.td_rejection:
    _, resource, sampler, view, *_ = given
    return lib.td_runtime_texture_rejection(
        target,
        0,
        surface,
        _bytes(resource, _RESOURCE_BYTES) or bytes(_RESOURCE_BYTES),
        None if surface else _bytes(sampler, _SAMPLER_BYTES),
        None if surface else _bytes(view, _VIEW_BYTES),
    )


def _array(target: lib.td_target, given: Sequence[int], shape: str) -> lib.td_rejection:
    """The size follows the channels: as a width and a height, or as a cudaExtent by value."""
    channels = _bytes(given[1], _CHANNELS_BYTES) or bytes(_CHANNELS_BYTES)
    size: Sequence[int]
    if shape == "flat":
        size, rest = [*given[2:4], 0], given[4:]
    else:
        size, rest = abi.large_struct(given, 2, words=3)
    levels, flags = (max(rest[0] & _UNSIGNED, 1), rest[1]) if shape == "mip" else (0, rest[0])
    extent = struct.pack("<3Q", *size)
    return lib.td_runtime_array_rejection(target, 0, channels, extent, flags & _UNSIGNED, levels)


def _copy(_: lib.td_target, given: Sequence[int], parameters: str) -> lib.td_rejection:
    named = dict(zip(parameters.split(), given))
    judged = (
        lib.td_runtime_pitch_rejection(name.encode(), named[name], named["width"])
        for name in ("dpitch", "spitch")
        if name in named
    )
    return next((each for each in judged if each.rule), lib.td_rejection())


#: The parameters of each copy, as far as they matter.
_COPIES = {
    "cudaMemcpy2D": "dst dpitch src spitch width",
    "cudaMemcpy2DToArray": "dst wOffset hOffset src spitch width",
    "cudaMemcpy2DFromArray": "dst dpitch src wOffset hOffset width",
    "cudaMemcpy3D": "",
}
#: What each makes, or None for a copy.
_CALLS: dict[str, tuple[int | None, _Judge]] = {
    "cudaCreateTextureObject": (lib.TD_OBJECT_TEXTURE, partial(_object, surface=False)),
    "cudaCreateSurfaceObject": (lib.TD_OBJECT_SURFACE, partial(_object, surface=True)),
    "cudaMallocArray": (lib.TD_OBJECT_ARRAY, partial(_array, shape="flat")),
    "cudaMalloc3DArray": (lib.TD_OBJECT_ARRAY, partial(_array, shape="3d")),
    "cudaMallocMipmappedArray": (lib.TD_OBJECT_MIPMAPPED, partial(_array, shape="mip")),
    **{
        name + form: (None, partial(_copy, parameters=parameters))
        for name, parameters in _COPIES.items()
        for form in ("", "_ptds", "Async", "Async_ptsz")
    },
}


def _failure(name: str, given: Sequence[int], result: int) -> calls.Reported:
    made, judge = _CALLS[name]
    rejection = lib.td_rejection()
    with contextlib.suppress(Error, gdb.error), any_session() as session:
        rejection = judge(session.target, given)
    kind = lib.TD_INCIDENT_COPY_FAILED if made is None else lib.TD_INCIDENT_CREATE_FAILED
    finding = lib.td_finding_of_failure(kind, made or 0, result, rejection)
    message = calls.message(finding)
    callers = [each.pc() for each in frames() if each.type() == gdb.NORMAL_FRAME]
    stack = stacks.frames(callers[: lib.TD_MOST_FRAMES])
    event = Event("failed", name, selected_thread(), 0, message, stack, 1)
    return calls.reported(finding, message, [event])


class RuntimeCalls:
    """A hit that needs the breakpoints changed asks for a stop."""

    def __init__(self, checker: Checker) -> None:
        self._checker = checker
        self._left: dict[str, int] = {}
        #: By function, and by the address to which it returns.
        self._entries: dict[str, Point] = {}
        self._returns: dict[tuple[str, int], Point] = {}
        #: By thread: the function, that address, and the arguments.
        self._under_way: dict[int, tuple[str, int, Sequence[int]]] = {}
        for name in _CALLS:
            with contextlib.suppress(gdb.error):  # there is no runtime, or it has no symbols
                address = int(gdb.parse_and_eval("&" + name))
                self._entries[name] = Point(f"*{address}", partial(self._entered, name))
                self._left[name] = _CALLS_WATCHED
        gdb.events.stop.connect(self._rearrange)

    def _entered(self, name: str) -> bool:
        back = abi.return_address()
        self._under_way[selected_thread()] = (name, back, abi.arguments())
        self._left[name] -= 1
        return (name, back) not in self._returns or self._left[name] <= 0

    def _returned(self, place: tuple[str, int]) -> bool:
        call = self._under_way.get(selected_thread())
        if call and call[:2] == place:
            del self._under_way[selected_thread()]
            if lib.td_runtime_error_is_own(abi.result()):
                self._checker.add(_failure(place[0], call[2], abi.result()))
        return self._left[place[0]] <= 0

    def _rearrange(self, _: object) -> None:
        awaited = {call[:2] for call in self._under_way.values()}
        for place in awaited - self._returns.keys():
            self._returns[place] = Point(f"*{place[1]}", partial(self._returned, place))
        for name, entry in self._entries.items():
            entry.enabled = self._left[name] > 0
        for place, point in self._returns.items():
            point.enabled = self._left[place[0]] > 0 or place in awaited
