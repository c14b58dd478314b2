"""The textures, surfaces and buffers among a launch's arguments."""

from __future__ import annotations

import contextlib
import struct
from typing import Iterator

import gdb

from ...errors import Error
from ...native import lib
from ...native.texture import Given, Reference, Texture
from ..expressions import Reading, Resolved, buffers, twins
from ..expressions.memory import space_of
from ..session import Session
from ..target import cuda_gdb, kernel_memory
from .declaration import Kernel, Word, kernel_named, words_of
from .launch import Launch

#: Below this, an address could as well be a count. CUDA has memory there in some processes.
_SURELY_AN_ADDRESS = 1 << 32
_HIGHEST_ADDRESS = 1 << 57


def references(session: Session, launch: Launch) -> Resolved:
    kernel, search = kernel_named(launch.symbol), _Search(session)
    for position, words in enumerate(kernel.arguments(list(map(len, launch.parameters)))):
        search.among(launch.parameters[position], words, position)
    for name, type_, data in _constants(session, kernel, search.notes):
        search.among(data, list(words_of(type_, name)), None)
    found = [each._replace(position=i) for i, each in enumerate(search.found)]
    return Resolved(found, True, search.notes)


def _constants(
    session: Session, kernel: Kernel, notes: list[str]
) -> Iterator[tuple[str, gdb.Type, bytes]]:
    """The __constant__ variables of the kernel's file that could hold a handle or an address."""
    for symbol in kernel.variables:
        try:
            value = symbol.value()
            size, data = value.type.sizeof, None
            if space_of(buffers.innermost(value.type)) == "constant" and cuda_gdb.on_device():
                data = kernel_memory.bytes_at("constant", int(value.address or 0), size)
            elif twins.is_constant(value, symbol.name):
                real = twins.real(value, symbol.name)
                if real is not None:
                    data = session.device_bytes(int(real.address or 0), size)
        except (Error, gdb.error) as error:
            notes.append(f"{symbol.print_name} was not searched: {error}")
            continue
        if data:
            yield symbol.print_name, value.type, data


class _Search:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._live: dict[int, Texture | None] = {}
        self.found: list[Reference] = []
        self.notes: list[str] = []

    def among(self, data: bytes, words: list[Word], position: int | None) -> None:
        end = 0
        for word in words:
            if word.offset < end or word.offset + 8 > len(data):
                continue
            if word.type is not None and word.is_image:
                reference = self._image(word.name, word.type, data[word.offset :])
            else:
                reference = self._plain(word, data)
            if reference:
                is_typed = word.is_certain or word.is_pointer or word.is_image
                certain = is_typed or reference.value >= _SURELY_AN_ADDRESS
                self.found.append(reference._replace(given=Given(position, word.offset, certain)))
                end = word.offset + (word.type.sizeof if word.type else 8)

    def _look_up(self, kind: str, value: int) -> Texture | None:
        if value not in self._live:
            try:
                self._live[value] = self._session.find(Reference(kind, value, "", cudas_only=True))
            except Error as error:
                if error.code != lib.TD_ERROR_NOT_FOUND:
                    raise
                self._live[value] = None
        return self._live[value]

    def _image(self, name: str, type_: gdb.Type, data: bytes) -> Reference | None:
        """If its class does not tell all, its pointer is found as any other."""
        with contextlib.suppress(Error, gdb.error):
            image = buffers.of_image(gdb.Value(data, type_), name, Reading())
            if image.typed and image.typed.format.channels:
                return image._replace(space=None)
        return None

    def _plain(self, word: Word, data: bytes) -> Reference | None:
        (value,) = struct.unpack_from("<Q", data, word.offset)
        if word.is_certain and not value:
            self.notes.append(f"skipped {word.name}: zero")
        elif word.is_certain:  # reading it says why, if it is not live
            return Reference("handle", value, word.name)
        elif 0 < value < lib.TD_HANDLE_LIMIT and word.is_handle is not False:
            return Reference("handle", value, word.name) if self._look_up("handle", value) else None
        elif lib.TD_HANDLE_LIMIT <= value < _HIGHEST_ADDRESS:
            is_a_count = value < _SURELY_AN_ADDRESS and word.is_handle is False
            return self._buffer(word, value) if word.is_pointer or not is_a_count else None
        return None

    def _buffer(self, word: Word, address: int) -> Reference | None:
        """Nothing tells its shape, so it is one row, up to its allocation's end."""
        memory = self._look_up("pointer", address)
        if not memory:
            if word.is_pointer:
                self.notes.append(f"skipped {word.name}: {address:#x} is in no CUDA allocation")
            return None
        capacity, format_ = memory.description.capacity, word.element
        if not format_ or lib.td_format_bytes(format_) > capacity:
            format_ = lib.td_format(lib.TD_TYPE_UINT8, 1)
        step = lib.td_format_bytes(format_)
        length = min(capacity // step, (1 << 32) - 1)
        typed = lib.td_typed(format_, rank=1, extents=(length,), strides=(step,))
        return Reference("pointer", address, word.name, None, capacity, typed, cudas_only=True)
