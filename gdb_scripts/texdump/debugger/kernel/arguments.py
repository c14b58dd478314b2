"""Turns the textures, surfaces and buffers that a launch is given into references.

The plugin lists a launch's uses, which are the handles and addresses in its arguments. This module
hands it the arguments' bytes and what their types say, and gives each use its name in the source.
"""

from __future__ import annotations

import contextlib
from typing import Iterator

import gdb

from ...errors import Error
from ...native import lib
from ...native.texture import Given, Reference
from ..expressions import Reading, Resolved, buffers, device_variables
from ..expressions.memory import space_of
from ..session import Session
from ..target import cuda_gdb, kernel_memory
from .declaration import Kernel, Word, kernel_named, words_of
from .launch import Launch


class _Argument:
    """One of the kernel's arguments, or a __constant__ variable, whose `position` is None."""

    def __init__(self, position: int | None, data: bytes, words: list[Word]) -> None:
        self._position = position
        #: The words that the plugin is told of. One that starts an image comes with its reference.
        self._words = list(_with_images(data, words))
        table = lib.td_word.array(len(self._words))
        for entry, (word, image) in zip(table, self._words):
            entry.offset = word.offset
            entry.type = lib.TD_WORD_IMAGE if image else word.word_type
            entry.element = word.element or lib.td_format()
        self.native = lib.td_argument(data, len(data), table, len(table))

    def name(self, use: lib.td_use) -> str:
        return self._words[use.word][0].name

    def reference(self, found: lib.td_found_use) -> Reference:
        use = found.use
        word, image = self._words[use.word]
        given = Given(self._position, use.offset, certain=use.basis >= lib.TD_BASIS_ADDRESS)
        if image:
            return image._replace(given=given)
        if use.object == lib.TD_OBJECT_TEXTURE:
            return Reference("handle", use.value, word.name, given=given)
        return Reference(
            "pointer",
            use.value,
            word.name,
            None,
            found.size,
            found.shape,
            given=given,
            needs_cuda_memory=True,
        )


def references(session: Session, launch: Launch) -> Resolved:
    """Returns a reference for each use in the launch, and notes on those that were skipped."""
    kernel = kernel_named(launch.symbol)
    notes: list[str] = []
    declared = kernel.arguments([len(each) for each in launch.arguments])
    arguments = [_Argument(i, launch.arguments[i], words) for i, words in enumerate(declared)]
    for name, type_, data in _constants(session, kernel, notes):
        arguments.append(_Argument(None, data, list(words_of(type_, name))))

    natives = [each.native for each in arguments]
    uses = lib.td_found_use.array(sum(each.word_count for each in natives))
    count = lib.td_uses_of(session.target, natives, len(natives), uses)
    found: list[Reference] = []
    for each in uses[:count]:
        argument, value = arguments[each.use.argument], each.use.value
        if each.is_missing:
            why = f"{value:#x} is in no CUDA allocation" if value else "zero"
            notes.append(f"skipped {argument.name(each.use)}: {why}")
        else:
            found.append(argument.reference(each)._replace(position=len(found)))
    return Resolved(found, True, notes)


def _with_images(data: bytes, words: list[Word]) -> Iterator[tuple[Word, Reference | None]]:
    """Pairs each word with the reference to the image that starts there, or with None.

    An image replaces the words of its members. If its class does not tell enough to read it, the
    image is dropped and its members are yielded one by one.
    """
    end = 0
    for word in words:
        if word.offset < end:
            continue
        if word.type is None or not word.is_image:
            yield word, None
            continue
        with contextlib.suppress(Error, gdb.error):
            image = buffers.of_image(
                gdb.Value(data[word.offset :], word.type), word.name, Reading()
            )
            if image.typed and image.typed.format.channels:
                end = word.offset + word.type.sizeof
                yield word, image._replace(space=None)


def _constants(
    session: Session, kernel: Kernel, notes: list[str]
) -> Iterator[tuple[str, gdb.Type, bytes]]:
    """Yields the __constant__ variables of the kernel's file that could hold a handle or address.

    Each comes as its name, type and bytes. One that cannot be read adds a line to `notes`.
    """
    for symbol in kernel.variables:
        try:
            value = symbol.value()
            size, data = value.type.sizeof, None
            if space_of(buffers.innermost(value.type)) == "constant" and cuda_gdb.on_device():
                data = kernel_memory.bytes_at("constant", int(value.address or 0), size)
            elif device_variables.is_constant(value, symbol.name):
                real = device_variables.real(value, symbol.name)
                if real is not None:
                    data = session.device_bytes(int(real.address or 0), size)
        except (Error, gdb.error) as error:
            notes.append(f"{symbol.print_name} was not searched: {error}")
            continue
        if data:
            yield symbol.print_name, value.type, data
