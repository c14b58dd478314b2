"""The runtime refuses some calls itself, so the recorder never sees them. Breakpoints do."""

from __future__ import annotations

import contextlib
from functools import partial
from typing import Callable, Sequence

import gdb

from ...errors import Error
from ...native import lib
from ...text import history
from ...text.history import Event, Finding
from ..session import any_session
from ..target import abi
from ..target.points import Point
from ..target.threads import frames, selected_thread
from . import stacks
from .checker import Checker

#: Of each function. One costs a thousand times as much as a recorded call.
_CALLS_WATCHED = 50
#: Those that a call earns by its own arguments, and not by an earlier fault.
_OWN_ERRORS = (1, 12, 20, 21, 26, 27, 400, 801)
_Judge = Callable[["lib.td_target", Sequence[int]], "lib.td_rejection"]


def _bytes(address: int, size: int) -> bytes | None:
    return bytes(gdb.selected_inferior().read_memory(address, size)) if address else None


def _object(target: lib.td_target, given: Sequence[int], surface: bool) -> lib.td_rejection:
    sampler, view = (None, None) if surface else (_bytes(given[2], 72), _bytes(given[3], 48))
    return lib.td_runtime_texture_rejection(
        target, 0, surface, _bytes(given[1], 64) or bytes(64), sampler, view
    )


def _array(target: lib.td_target, given: Sequence[int], shape: str) -> lib.td_rejection:
    size: Sequence[int]
    if shape == "flat":
        size, rest = [*given[2:4], 0], given[4:]
    else:
        size, rest = abi.large_struct(given, 2, words=3)
    levels, flags = (max(rest[0] & 0xFFFFFFFF, 1), rest[1]) if shape == "mip" else (0, rest[0])
    extent = b"".join(each.to_bytes(8, "little") for each in size)
    return lib.td_runtime_array_rejection(
        target, 0, _bytes(given[1], 20) or bytes(20), extent, flags & 0xFFFFFFFF, levels
    )


def _rows(
    _: lib.td_target, given: Sequence[int], width: int = 0, **pitches: int
) -> lib.td_rejection:
    """The numbers are the arguments' positions."""
    for name, pitch in pitches.items():
        if given[pitch] < given[width]:
            return lib.td_rejection(
                lib.TD_REJECT_SHORT_PITCH,
                field=name.encode(),
                value=given[pitch],
                limit=given[width],
            )
    return lib.td_rejection()


_COPIES: dict[str, _Judge] = {
    "cudaMemcpy2D": partial(_rows, width=4, dpitch=1, spitch=3),
    "cudaMemcpy2DToArray": partial(_rows, width=5, spitch=4),
    "cudaMemcpy2DFromArray": partial(_rows, width=5, dpitch=1),
    "cudaMemcpy3D": _rows,
}
#: What each makes, or None for a copy.
_CALLS: dict[str, tuple[int | None, _Judge]] = {
    "cudaCreateTextureObject": (lib.TD_OBJECT_TEXTURE, partial(_object, surface=False)),
    "cudaCreateSurfaceObject": (lib.TD_OBJECT_SURFACE, partial(_object, surface=True)),
    "cudaMallocArray": (lib.TD_OBJECT_ARRAY, partial(_array, shape="flat")),
    "cudaMalloc3DArray": (lib.TD_OBJECT_ARRAY, partial(_array, shape="3d")),
    "cudaMallocMipmappedArray": (lib.TD_OBJECT_MIPMAPPED, partial(_array, shape="mip")),
    **{
        name + form: (None, judge)
        for name, judge in _COPIES.items()
        for form in ("", "_ptds", "Async", "Async_ptsz")
    },
}


def _failure(name: str, given: Sequence[int], result: int) -> Finding:
    made, judge = _CALLS[name]
    rejection = lib.td_rejection()
    with contextlib.suppress(Error, gdb.error), any_session() as session:
        rejection = judge(session.target, given)
    kind = lib.TD_INCIDENT_COPY_FAILED if made is None else lib.TD_INCIDENT_CREATE_FAILED
    report = lib.td_report(kind, made or 0, event=lib.td_event(result=result))
    message = history.failure(report, rejection)
    callers = [each.pc() for each in frames() if each.type() == gdb.NORMAL_FRAME]
    stack = stacks.frames(callers[: lib.TD_MOST_FRAMES])
    event = Event("failed", name, selected_thread(), 0, message, stack, 1)
    return Finding("copy-failed" if made is None else "create-failed", "error", message, 1, [event])


class Watcher:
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
            if abi.result() in _OWN_ERRORS:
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
