"""Finds the description behind a reference, and lists the live handles."""

from __future__ import annotations

import contextlib
from typing import Any, Iterator

from ..errors import Error
from ..native import lib
from ..report import object_noun
from ..request import Reference
from .borders import Borders
from .contexts import Contexts
from .link import Link
from .process import Process

_HANDLE_KINDS = ("handle", "texture", "surface")
#: No call says which handles are live, and each wrong guess costs a microsecond or two. Numbers
#: are reused, so handle N means that N objects once existed together, each taking at least this
#: much of the heap. Measured with driver 580: 1,260 bytes a texture, and 1,005 a surface.
_OBJECT_BYTES = 768
_HANDLES_PER_CALL = 1 << 16


def _places(descriptions: list[Any]) -> str:
    return ", ".join(f"{d.context:#x} (device {d.device})" for d in descriptions)


class Catalog:
    def __init__(self, process: Process, link: Link, contexts: Contexts) -> None:
        self._process, self._link, self._contexts = process, link, contexts
        self._borders = Borders(process)

    def _completed(self, description: Any) -> Any:
        """Adds what the agent cannot know."""
        if description.resource == lib.TD_RESOURCE_LINEAR:
            width = description.pitch // lib.td_format_bytes(description.stored.format)
            description.stored.width = description.layout.width = width
        self._borders.fill_in(description)
        return description

    def live(self) -> Iterator[Any]:
        peak = self._process.peak_bytes()
        limit = min(peak // _OBJECT_BYTES if peak else lib.TD_HANDLE_LIMIT, lib.TD_HANDLE_LIMIT)
        for context in self._contexts.all():
            cursor = 1
            while cursor < limit:
                step = min(limit, cursor + _HANDLES_PER_CALL)
                answer = self._link.request(
                    lib.TD_OP_LIST, context=context, cursor=cursor, limit=step
                )
                cursor = answer.cursor
                yield from map(
                    self._completed, self._link.scratch(lib.td_description, answer.count)
                )

    def find(self, reference: Reference) -> Any:
        if not reference.value:
            raise Error(f"{reference.name} is 0, which names nothing; stop after it is created")
        if reference.kind in _HANDLE_KINDS:
            return self._find_handle(reference)
        if reference.kind == "pointer":
            return self._find_pointer(reference)
        return self._find_object(reference)

    def _describe(self, kind: int, value: int, contexts: list[int]) -> list[Any]:
        found = []
        for context in contexts:
            question = lib.td_description(handle=value, object=kind)
            try:
                answer = self._link.request(lib.TD_OP_DESCRIBE, context=context, texture=question)
                found.append(self._completed(answer.texture))
            except Error as error:
                if error.code != lib.TD_ERROR_NOT_FOUND:
                    raise
        return found

    def _find_handle(self, reference: Reference) -> Any:
        name, handle = reference.name, reference.value
        # The driver ignores the upper bits, so garbage could pass for a live handle.
        if not 0 < handle < lib.TD_HANDLE_LIMIT:
            raise Error(
                f"{name} is {handle:#x}, which is not a texture handle: it is uninitialised or "
                "overwritten (for an address, add --kind pointer)"
            )
        found = self._describe(lib.TD_OBJECT_TEXTURE, handle, self._contexts.likely())
        if len(found) > 1:
            raise Error(
                f"handle {handle} is live in several contexts: {_places(found)}; choose with "
                "--context or --device"
            )
        if not found:
            elsewhere = []
            with contextlib.suppress(Error):
                elsewhere = self._describe(lib.TD_OBJECT_TEXTURE, handle, self._contexts.all())
            advice = "it was destroyed or never created; texinfo lists the live ones"
            if elsewhere:
                advice = f"it is live in context {_places(elsewhere)}, which --context chooses"
            raise Error(f"handle {handle} is not a live texture or surface here: {advice}")
        actual = "surface" if found[0].object == lib.TD_OBJECT_SURFACE else "texture"
        if reference.kind not in ("handle", actual):
            raise Error(
                f"handle {handle} is a {actual}, not a {reference.kind}, so {name} is stale or "
                f"mistyped; --kind {actual} reads it anyway"
            )
        return found[0]

    def _find_pointer(self, reference: Reference) -> Any:
        address = reference.value
        host_bytes = self._process.host_bytes_from(address)
        if host_bytes:
            layout = lib.td_layout(lib.TD_SHAPE_1D, 0, 1, 1, 0, 1, (lib.TD_TYPE_UINT8, 1))
            found = lib.td_description(
                handle=address,
                device=-1,
                object=lib.TD_OBJECT_POINTER,
                resource=lib.TD_RESOURCE_LINEAR,
                storage=lib.TD_STORAGE_HOST,
                address=address,
                host_address=address,
                capacity=host_bytes,
                stored=layout,
                layout=layout,
            )
        else:
            contexts = self._contexts.likely()[:1]
            (found,) = self._describe(lib.TD_OBJECT_POINTER, address, contexts)
        if found.storage == lib.TD_STORAGE_FREED:
            raise Error(f"{reference.name} is {address:#x}, in no live host or device allocation")
        if reference.size is not None:
            found.capacity = min(found.capacity, reference.size)
        return found

    def _find_object(self, reference: Reference) -> Any:
        name, address = reference.name, reference.value
        noun = object_noun(reference.kind)
        dead = Error(f"{name} is {address:#x}, not a live {noun}: freed, or never created")
        # These handles point into the driver's heap, and it follows them unchecked.
        if address % 8 or not self._process.host_bytes_from(address):
            raise dead
        contexts = self._contexts.likely()
        if len(contexts) > 1:
            raise Error(
                f"the driver cannot say which context {name} belongs to; choose one of "
                f"{', '.join(map(hex, contexts))} with --context or --device"
            )
        kind = getattr(lib, "TD_OBJECT_" + reference.kind.upper())
        found = self._describe(kind, address, contexts)
        if not found or (found[0].storage == lib.TD_STORAGE_FREED and reference.kind != "texref"):
            raise dead
        return found[0]
