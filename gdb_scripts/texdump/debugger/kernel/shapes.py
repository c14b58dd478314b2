"""Gives each of a launch's buffers a format, a shape and an end, so that it is a picture.

The plugin decides (td_shapes.h). This module hands it the launch, and words what it answers.
"""

from __future__ import annotations

import ctypes
import functools
import re
from typing import Any, Callable, Mapping, NamedTuple, Sequence

from ...errors import Error
from ...native import lib
from ...native.texture import Reference
from ...text import shapes as words
from ..session import Session, native_reference
from .declaration import kernel_named
from .launch import Launch

#: Where no contents are at hand, this many bytes of a launch's buffers are read to shape them.
_MOST_PEEKED_BYTES = 64 << 20
#: How the symbols of C++, CuPy, numba and PyTorch spell the types of elements. `int` and `long` are
#: left out, since they nearly always are sizes.
_SPELLINGS = {
    "float": "FLOAT32",
    "double": "FLOAT64",
    "half": "FLOAT16",
    "unsigned char": "UINT8",
    "unsigned short": "UINT16",
    **{name: name.upper() for name in ("float16", "float32", "float64", "bfloat16")},
    **{
        f"{sign}int{bits}": f"{sign}INT{bits}".upper() for sign in ("", "u") for bits in (8, 16, 32)
    },
}
_TYPE_NAME = re.compile(rf"(?<![a-z0-9])({'|'.join(_SPELLINGS)})(?![a-z0-9])")
_CACHED_KERNELS = 1024
#: This tells what an observed launch did to a buffer.
TouchOf = Callable[[Reference], "lib.td_touch"]


class Contents(NamedTuple):
    """A buffer's window as it was before the kernel, and as it is after it."""

    before: memoryview
    after: memoryview


@functools.lru_cache(maxsize=_CACHED_KERNELS)
def _named_types(declared: str) -> int:
    """Returns a bit for each element type in a kernel's name or templates, but not its scalars."""
    without_scalars = re.sub(r"(?<=[(,]) ?(float|double)(?=[,)][^<>]*$)", "", declared)
    names = set(_TYPE_NAME.findall(without_scalars.lower()))
    return sum({1 << getattr(lib, "TD_TYPE_" + _SPELLINGS[name]) for name in names})


def _in_c(view: memoryview) -> ctypes.Array[ctypes.c_char] | ctypes.c_char_p:
    """Returns the same bytes as an object that ctypes can point to, with no copy if it can."""
    if not view.readonly:
        return (ctypes.c_char * view.nbytes).from_buffer(view)
    is_whole = isinstance(view.obj, bytes) and len(view.obj) == view.nbytes
    return ctypes.c_char_p(view.obj if is_whole and isinstance(view.obj, bytes) else bytes(view))


def _address(data: ctypes.Array[ctypes.c_char] | ctypes.c_char_p) -> Any:
    """Returns the value for a `void *` field."""
    # ctypes.cast would tie an array into a cycle, which would keep its memoryview exported.
    if isinstance(data, ctypes.c_char_p):
        return ctypes.c_void_p.from_buffer_copy(data).value
    return ctypes.addressof(data)


def _without_handles(launch: Launch, references: Sequence[Reference]) -> list[bytes]:
    """Returns the arguments with 0 for each handle, since such a small number looks like a side."""
    arguments = list(map(bytearray, launch.arguments))
    for each in references:
        if each.kind != "pointer" and each.given and each.given.argument is not None:
            word = slice(each.given.offset, each.given.offset + lib.TD_WORD_BYTES)
            arguments[each.given.argument][word] = bytes(lib.TD_WORD_BYTES)
    return list(map(bytes, arguments))


class _Facts:
    """What the plugin has found out about one launch, which holds before and after the kernel."""

    def __init__(self, session: Session, launch: Launch, references: Sequence[Reference]) -> None:
        self.of = (launch, [(each.kind, each.value) for each in references])
        #: The index in `references` of each buffer.
        self.indices = [i for i, each in enumerate(references) if each.kind == "pointer"]
        self._arguments = lib.td_argument_bytes.array(len(launch.arguments))
        self._bytes = _without_handles(launch, references)
        for native, data in zip(self._arguments, self._bytes):
            native.bytes, native.size = data, len(data)
        self.launch = lib.td_launch_facts(
            kernel=hash(launch.symbol),
            grid=tuple(launch.grid),
            block=tuple(launch.block),
            arguments=self._arguments,
            argument_count=len(launch.arguments),
            named_types=_named_types(kernel_named(launch.symbol).declared),
        )
        self.buffers = lib.td_buffer_facts.array(len(self.indices))
        if self.indices:
            natives = [native_reference(each) for each in references]
            lib.td_shapes_gather(session.target, natives, len(natives), self.launch, self.buffers)


class Shapes:
    """Shapes the buffers of one launch after another. A watch keeps one for all its hits."""

    def __init__(self) -> None:
        self._pid = 0
        self._memory = lib.td_shape_memory()
        #: The facts that `windows` has gathered, until `shaped` takes them.
        self._pending: _Facts | None = None

    def _facts(self, session: Session, launch: Launch, references: Sequence[Reference]) -> _Facts:
        pending, self._pending = self._pending, None
        if session.pid != self._pid:
            self._pid, self._memory, pending = session.pid, lib.td_shape_memory(), None
        if pending and pending.of == (launch, [(each.kind, each.value) for each in references]):
            return pending
        return _Facts(session, launch, references)

    def _windows(self, facts: _Facts) -> Sequence[lib.td_window_of_buffer]:
        found = lib.td_window_of_buffer.array(len(facts.indices))
        lib.td_shapes_windows(self._memory, facts.launch, facts.buffers, len(found), found)
        return found

    def windows(
        self, session: Session, launch: Launch, references: Sequence[Reference]
    ) -> list[int]:
        """Returns how many bytes each buffer can have at most, and 0 for every other reference."""
        self._pending = None
        facts = self._pending = self._facts(session, launch, references)
        sizes = {i: each.bytes for i, each in zip(facts.indices, self._windows(facts))}
        return [sizes.get(i, 0) for i in range(len(references))]

    def _peek(self, session: Session, facts: _Facts) -> list[object]:
        """Gives the buffers the contents that they have now, and returns what holds those."""
        wanted = [
            (buffer, window.bytes)
            for buffer, window in zip(facts.buffers, self._windows(facts))
            if window.needs_contents
        ]
        held: list[object] = []
        left = _MOST_PEEKED_BYTES
        for buffer, size in sorted(wanted, key=lambda each: each[1]):
            data = ctypes.create_string_buffer(min(size, left // (len(wanted) - len(held))))
            try:
                found = lib.td_shapes_peek(session.target, buffer.address, data, len(data))
            except Error:  # The others would fail as slowly, and a dump will give the reason.
                break
            held.append(data)
            left -= len(data)
            buffer.now, buffer.length = _address(data), min(len(data), found.capacity)
        return held

    def shaped(
        self,
        session: Session,
        launch: Launch,
        references: Sequence[Reference],
        contents: Mapping[int, Contents] | None = None,
        touch_of: TouchOf | None = None,
    ) -> list[Reference]:
        """Returns the references, each buffer with its `typed`, `size` and `shape_from`.

        If the kernel has run, `contents` has each buffer's window, by its index in `references`.
        A buffer that may be longer than its shape says so in its `doubt`.
        """
        facts = self._facts(session, launch, references)
        held = self._peek(session, facts) if contents is None else []
        for index, buffer in zip(facts.indices, facts.buffers):
            if touch_of:
                buffer.touch = touch_of(references[index])
            if contents and index in contents:
                before, after = both = [_in_c(view) for view in contents[index]]
                held.append(both)
                buffer.before, buffer.now = _address(before), _address(after)
                buffer.length = min(view.nbytes for view in contents[index])
        answers = lib.td_shaped_buffer.array(len(facts.indices))
        lib.td_shapes_decide(self._memory, facts.launch, facts.buffers, len(answers), answers)
        found = list(references)
        for index, answer in zip(facts.indices, answers):
            found[index] = _with_shape(found[index], answer)
        return found


def _with_shape(reference: Reference, answer: lib.td_shaped_buffer) -> Reference:
    reference = reference._replace(shape_from=words.source(answer))
    if answer.source == lib.TD_SHAPED_BY_TYPE:
        return reference._replace(size=reference.size or answer.size or None)
    doubt = words.shortfall(reference, answer) or reference.doubt
    return reference._replace(typed=answer.typed, size=answer.size, doubt=doubt)
