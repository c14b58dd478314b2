"""Finds the handles, or the image classes, inside containers, structs and smart pointers.

Each is given the name by which the user could write it, such as `scene.maps[2]`.
"""

from __future__ import annotations

import re
from typing import Iterator, NamedTuple

import gdb

from ...errors import Error
from . import containers, memory, printers
from .kinds import (
    HANDLE_KINDS,
    TypeFilter,
    code,
    data_members,
    is_erased_handle,
    kind_of,
    referent,
    whole_object,
)
from .operators import Span, span_of

_DEEPEST = 32
#: This matches an expression that `.` or `[]` can follow without parentheses.
_POSTFIX = re.compile(r"""(?:[\w$.:]|->|\[[^\]]*\]|'[^']*')+""")
#: The elements of `maps[2]@3` are named maps[2], maps[3] and maps[4].
_REPEAT = re.compile(rf"({_POSTFIX.pattern})\[(0|[1-9]\d*)\]\s*@[^@]*")


class Place(NamedTuple):
    """A value, and how the search came to it."""

    value: gdb.Value
    name: str
    depth: int = 0
    #: Whether it is inside a struct, where a plain integer or pointer is most likely no texture.
    in_struct: bool = False
    #: Whether it is directly in a container or smart pointer, where a handle's typedef is lost.
    element: bool = False


class TooLargeError(Error):
    """The search has used up its steps."""


def operand(name: str) -> str:
    """Returns `name` in a form that `.` or `[]` may follow."""
    return name if _POSTFIX.fullmatch(name) else f"({name})"


def _member_name(owner: str, member: str) -> str:
    if owner.startswith("*") and _POSTFIX.fullmatch(owner[1:]):
        return f"{owner[1:]}->{member}"
    return f"{operand(owner)}.{member}"


class Search:
    """A walk through one value, which visits each object once and at most `steps` values."""

    def __init__(self, steps: int, type_filter: TypeFilter) -> None:
        self.steps = steps
        self.type_filter = type_filter
        #: The names of the values that could not be looked into, listed under the reason.
        self.skipped: dict[str, list[str]] = {}
        #: Whether it has entered a container or struct.
        self.many = False
        self._seen: set[tuple[int, str]] = set()

    def skip(self, name: str, reason: str) -> None:
        self.skipped.setdefault(reason, []).append(name)

    def scalars(self, place: Place) -> Iterator[Place]:
        """Yields the integers and pointers in `place` that may name a texture.

        If the type filter asks for image classes, it yields those.
        """
        self.steps -= 1
        if self.steps < 0:
            raise TooLargeError("too many values")
        try:
            yield from self._visit(place._replace(value=referent(place.value)))
        except (gdb.error, Error) as error:
            if not place.in_struct or isinstance(error, TooLargeError):
                raise
            self.skip(place.name, "optimised out" if "optimized" in str(error) else "unreadable")

    def _visit(self, place: Place) -> Iterator[Place]:
        value = place.value
        kind = kind_of(value.type)
        if self.type_filter.is_image and self.type_filter.is_image(value.type):
            yield place
        elif kind is None:
            if place.depth > _DEEPEST:
                self.skip(place.name, "nested too deeply")
            elif code(value) in (gdb.TYPE_CODE_ARRAY, gdb.TYPE_CODE_STRUCT):
                yield from self._aggregate(place)
        elif place.in_struct:
            if kind in HANDLE_KINDS or (place.element and is_erased_handle(value.type)):
                yield place._replace(value=memory.loaded(value))
        elif kind == "pointer" and self._points_to_holder(value):
            yield from self._pointee(place, memory.loaded(value))
        else:
            yield place._replace(value=memory.loaded(value))

    def _points_to_holder(self, value: gdb.Value) -> bool:
        if code(value) != gdb.TYPE_CODE_PTR:
            return False
        target = value.type.strip_typedefs().target().strip_typedefs()
        return target.code == gdb.TYPE_CODE_STRUCT and self.type_filter.member_may_hold(target)

    def _aggregate(self, place: Place) -> Iterator[Place]:
        pointer = containers.pointer_of(place.value)
        if pointer is not None:
            return self._smart_pointer(place, pointer)
        self.many = True
        span = span_of(place.value, place.name)
        if span is not None:
            return self._span(place, span)
        elements = printers.elements(place.value)
        if elements is not None:
            return self._elements(place, elements)
        if not containers.is_opaque(place.value.type):
            return self._struct(place)
        if self.type_filter.member_may_hold(place.value.type):
            self.skip(place.name, "no pretty-printer is loaded for the type")
        return iter(())

    def _smart_pointer(self, place: Place, pointer: gdb.Value) -> Iterator[Place]:
        target = pointer.type.strip_typedefs().target()
        if kind_of(pointer.type) == "pointer" and self.type_filter.element_may_hold(target):
            return self._pointee(place, pointer)
        return self.scalars(place._replace(value=pointer))

    def _pointee(self, place: Place, pointer: gdb.Value) -> Iterator[Place]:
        if not pointer:
            self.skip(place.name, "null")
            return
        target = whole_object(pointer.dereference())
        name = "*" + operand(place.name)
        yield from self.scalars(Place(target, name, place.depth + 1, place.in_struct, element=True))

    def _wanted(self, place: Place, element: gdb.Type) -> bool:
        if not place.in_struct and element.strip_typedefs().code != gdb.TYPE_CODE_STRUCT:
            return True
        return self.type_filter.element_may_hold(element)

    def _span(self, place: Place, span: Span) -> Iterator[Place]:
        if not self._wanted(place, span.element_type):
            return iter(())
        if span.length > self.steps:
            raise TooLargeError("too many values")
        return self._elements(place, ((str(i), span.start[i]) for i in range(span.length)))

    def _elements(self, place: Place, elements: Iterator[tuple[str, gdb.Value]]) -> Iterator[Place]:
        repeat = _REPEAT.fullmatch(place.name)
        owner = repeat[1] if repeat else operand(place.name)
        for position, (subscript, element) in enumerate(elements):
            if position == 0 and not self._wanted(place, element.type):
                return
            name = f"{owner}[{int(repeat[2]) + position if repeat else subscript}]"
            yield from self.scalars(Place(element, name, place.depth + 1, place.in_struct, True))

    def _struct(self, place: Place) -> Iterator[Place]:
        value = place.value
        if self._was_seen(value):
            return
        for field in data_members(value.type):
            if field.type is None or not self._should_visit(field.type):
                continue
            own = field.name and not field.is_base_class
            name = _member_name(place.name, str(field.name)) if own else place.name
            yield from self.scalars(
                Place(memory.member(value, field), name, place.depth + 1, in_struct=True)
            )

    def _should_visit(self, member: gdb.Type) -> bool:
        # Any struct may have a pretty-printer that lists handles behind a raw pointer.
        is_struct = member.strip_typedefs().code == gdb.TYPE_CODE_STRUCT
        return is_struct or self.type_filter.member_may_hold(member)

    def _was_seen(self, struct: gdb.Value) -> bool:
        name = struct.type.strip_typedefs().name
        if not name or struct.address is None:
            return False
        key = (int(struct.address), name)
        seen = key in self._seen
        self._seen.add(key)
        return seen
