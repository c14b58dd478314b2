"""Turns a TEXTURE argument, or the data that `texdiff` compares with, into references.

A value is tried in turn as a resource descriptor, as a buffer of texels, as a handle or something
that holds handles, and as something that holds image classes.
"""

from __future__ import annotations

import contextlib
import re
from typing import NamedTuple

import gdb

from ...errors import Error
from ...native import lib
from ...native.texture import Reference
from ...text.words import some_of
from . import buffers, containers, descriptors, device_variables, scope, textypes
from .buffers import Reading
from .evaluation import corrected, evaluate, explained, require_present
from .kinds import (
    AGGREGATES,
    HANDLE_KINDS,
    TypeFilter,
    code,
    data_members,
    is_erased_handle,
    kind_of,
    referent,
)
from .operators import span_of
from .search import Place, Search, TooLargeError, operand

_MOST_VALUES = 50_000
_NAMES_IN_A_NOTE = 3
_NO_OPTIONS = Reading()
_HANDLE_BYTES = 8
_INTEGERS_OF_64_BITS = (lib.TD_TYPE_INT64, lib.TD_TYPE_UINT64)


class Resolved(NamedTuple):
    """The references that an expression names, and the notes for the user about them."""

    references: list[Reference]
    #: Whether they came out of a container or struct, even if there is only one.
    many: bool
    notes: list[str]


class Described(Resolved):
    """The result for a resource descriptor: its one reference, and the descriptor itself."""

    descriptor: descriptors.Descriptor


def references(
    texture: object, kind: str | None = None, reading: Reading = _NO_OPTIONS
) -> Resolved:
    """Returns the references that `texture` names, and raises Error if there is none.

    `kind` is the value of --kind. It overrides the type, and picks among a struct's members.
    """
    resolved = _resolved(texture, kind, reading)
    if isinstance(resolved, Described):
        return resolved
    found, many, notes = resolved
    marked = [each._replace(kind_given=bool(kind), field=reading.field) for each in found]
    return Resolved(marked, many, notes)


def _resolved(texture: object, kind: str | None, reading: Reading) -> Resolved:
    value, name = _named_value(texture)
    kind = kind or ("pointer" if reading.field else None)
    with explained(name):
        descriptor = None if kind else descriptors.resource(value, name)
        if descriptor:
            described = Described([descriptors.reference(descriptor)], False, [])
            described.descriptor = descriptor
            return described
        data = _as_buffer(value, name, kind, reading)
        if data:
            return Resolved([data], False, [])
        search = Search(_MOST_VALUES, TypeFilter())
        places = _search(search, value, name)
        if places and not search.many:
            return Resolved([_reference(places[0], kind, reading)], False, [])
        hints = [] if kind else _texels_hint(value, name)
        try:
            found = _numbered_references(places, kind, search, reading)
        except Error as error:
            raise Error("; ".join([str(error), *hints])) from None
        images = not found and kind in (None, "pointer")
        if images:
            found = _images(value, name, reading, search)
        notes = [
            f"skipped {some_of(names, _NAMES_IN_A_NOTE)}: {reason}"
            for reason, names in search.skipped.items()
        ] + hints
        if not found:
            why = "; ".join(notes) or f"its type is {value.type}"
            raise Error(
                f"{name} holds no texture ({why}): texinfo lists the live handles, and textype "
                "teaches a struct that holds an image"
            )
        # An image that has the name of the whole is its base class.
        return Resolved(found, [each.name for each in found] != [name] or not images, notes)


def data_reference(text: str, like: Reading = _NO_OPTIONS) -> Reference:
    """Returns the one array, vector, pointer, image or texture to compare a texture with.

    The first three are taken as plain bytes. The reference takes the field of `like` if it has one
    of that name, and the format of `like` if it needs one.
    """
    if like.field:
        with contextlib.suppress(Error):
            return _only(text, Reading(field=like.field))
    value, name = _named_value(text)
    with explained(name):
        span = span_of(value, name)
        if span is not None:
            return buffers.of_span(span, name, None)
        pointer = containers.pointer_of(value)
        pointer = value if pointer is None else pointer
        if code(pointer) == gdb.TYPE_CODE_PTR and kind_of(pointer.type) == "pointer":
            target = pointer.type.strip_typedefs().target()
            if not TypeFilter().member_may_hold(target) and not buffers.is_image(target):
                reference = buffers.of_pointer(pointer, name, None)
                return reference._replace(doubt=reference.doubt or _holder_doubt(target, name))
    try:
        return _only(text, _NO_OPTIONS)
    except Error:
        return _only(text, Reading(like.format))


def _holder_doubt(target: gdb.Type, name: str) -> str:
    """A struct with a pointer in it is more likely an image's header than a texel."""
    is_struct = target.strip_typedefs().code == gdb.TYPE_CODE_STRUCT
    types = [each.type for each in data_members(target) if each.type] if is_struct else []
    if not any(each.strip_typedefs().code == gdb.TYPE_CODE_PTR for each in types):
        return ""
    return (
        f"{name} points to a struct that holds pointers, whose own bytes are taken for texels; "
        "name the member that has the texels, or teach the struct with textype"
    )


def _only(text: str, reading: Reading) -> Reference:
    resolved = references(text, None, reading)
    if len(resolved.references) > 1:
        example = resolved.references[0].name
        raise Error(f"{text} holds several textures: name one, such as {example}")
    reference = resolved.references[0]._replace(position=None)
    if reference.kind == "handle" and reference.value >> 32:
        # No handle is this large, so it is an address that was typed as a number.
        return reference._replace(kind="pointer")
    return reference


def _named_value(texture: object) -> tuple[gdb.Value, str]:
    """Returns the value of a TEXTURE argument, and the name by which messages call it."""
    if isinstance(texture, gdb.Value):
        with explained("the texture"):
            value = _corrected_argument(referent(texture))
            if kind_of(value.type) in ("handle", "texture", "surface"):
                return value, f"tex{int(value)}" if int(value) > 0 else str(int(value))
            return value, "texture"
    if isinstance(texture, bool) or not isinstance(texture, (str, int)):
        raise Error(f"a texture is a string, an integer or a gdb.Value, not {texture!r}")
    text = str(texture).strip()
    try:
        value = evaluate(text)
    except Error as error:
        # That is how texdump names a handle, but a variable in another frame may be meant.
        if re.fullmatch(r"tex[1-9][0-9]*", text) and "No symbol" in str(error):
            raise Error(
                f"no variable here is named {text}; write {text[3:]} for the handle"
            ) from None
        raise
    return value, f"tex{text}" if text.isdigit() and text != "0" else text


def _corrected_argument(value: gdb.Value) -> gdb.Value:
    """Corrects a value that gdb has evaluated, which may be a decayed array or lie in a twin."""
    if code(value) == gdb.TYPE_CODE_PTR and value.address is None:
        value = scope.undecayed(value)
    if code(value) == gdb.TYPE_CODE_PTR and value.address is None:
        first = device_variables.real(value.cast(gdb.lookup_type("char").pointer()).dereference())
        return value if first is None else gdb.Value(int(first.address or 0)).cast(value.type)
    return corrected(value)


def _search(search: Search, value: gdb.Value, name: str) -> list[Place]:
    try:
        return list(search.scalars(Place(value, name)))
    except TooLargeError:
        raise Error(
            f"{name} holds more than {_MOST_VALUES} values to search: name a member or a range "
            "(first[0]@n), or add --kind pointer if they are texels"
        ) from None


def _images(value: gdb.Value, name: str, reading: Reading, handles: Search) -> list[Reference]:
    """Returns the image classes inside a value that holds no handle.

    An empty image is noted as skipped in `handles`. It keeps its position, as a zero handle does.
    """
    search, found = Search(_MOST_VALUES, TypeFilter(buffers.is_image)), []
    places = (each for each in _search(search, value, name) if buffers.is_image(each.value.type))
    for position, place in enumerate(places):
        try:
            image = buffers.of_image(place.value, place.name, reading)
            found.append(image._replace(position=position))
        except Error as error:
            handles.skip(place.name, str(error).replace(place.name, "it", 1).partition(":")[0])
    return found


def _is_texel(element: gdb.Type, kind: str | None, reading: Reading) -> bool:
    """Whether a container of these holds texels, and not handles, pointers or images."""
    if kind_of(element) == "pointer":
        return False
    numbers = (
        reading.format
        and reading.format.type in _INTEGERS_OF_64_BITS
        and not is_erased_handle(element)
    )
    handle_sized = kind_of(element) == "handle" and element.sizeof == _HANDLE_BYTES and not numbers
    handles = kind is None and (handle_sized or _leads_to_handles(element))
    images = TypeFilter(buffers.is_image).member_may_hold(element) and not (
        reading.field or reading.sized
    )
    return not (handles or images)


def _as_buffer(value: gdb.Value, name: str, kind: str | None, reading: Reading) -> Reference | None:
    """Returns the memory that `value` stands for, if that holds texels rather than handles."""
    span = span_of(value, name)
    if kind not in (None, "pointer"):
        return None
    if span is not None:
        holds_texels = _is_texel(buffers.innermost(span.element_type), kind, reading)
        return buffers.of_span(span, name, reading) if holds_texels else None
    if _is_image(value, name):
        return buffers.of_image(value, name, reading)
    pointer = containers.pointer_of(value)
    pointer = value if pointer is None else pointer
    if code(pointer) != gdb.TYPE_CODE_PTR or kind_of(pointer.type) != "pointer":
        return None
    target = pointer.type.strip_typedefs().target()
    if pointer and target.strip_typedefs().code in AGGREGATES:
        whole = pointer.dereference()
        if _is_image(whole, name):
            return buffers.of_image(whole, name, reading)
        # A pointer to an array or a vector stands for it, unless options give a size or a format.
        if not (reading.sized or reading.format) and span_of(whole, name):
            data = _as_buffer(whole, name, kind, reading)
            if data:
                return data
    if kind == "pointer":
        return buffers.of_pointer(pointer, name, reading)
    if pointer is value and kind_of(target) in HANDLE_KINDS:
        raise Error(f"{name} points to handles: write *{name}, or {operand(name)}[0]@COUNT")
    return None


def _is_image(value: gdb.Value, name: str) -> bool:
    """Whether the value is of an image class.

    That includes a class whose row from the user looks like a sequence's, but gives no span.
    """
    return buffers.is_image(value.type) or (
        textypes.has_user_row(value.type) and span_of(value, name) is None
    )


def _texels_hint(value: gdb.Value, name: str) -> list[str]:
    """Returns a note if a span of 64-bit integers is taken for handles, but may be texels.

    That is so when their type is not the one that CUDA gives its handles.
    """
    span = span_of(value, name)
    element = buffers.innermost(span.element_type) if span else None
    if element is None or kind_of(element) != "handle" or is_erased_handle(element):
        return []
    return [f"{name} is taken for handles; --kind pointer reads it as texels"]


def _leads_to_handles(element: gdb.Type) -> bool:
    return TypeFilter().member_may_hold(element) or containers.is_opaque(element)


def _reference(place: Place, kind: str | None, reading: Reading) -> Reference:
    value, name = place.value, place.name
    require_present(value, name)
    kind = kind or kind_of(value.type) or "handle"
    if kind == "pointer" and code(value) == gdb.TYPE_CODE_PTR:
        return buffers.of_pointer(value, name, reading)
    if reading.field:
        raise Error(f"--field is for a buffer of structs, which {name} is not")
    number = int(value)
    if number <= 0:
        subject = name if name == str(number) else f"{name} is {number}, which"
        raise Error(
            f"{subject} names no texture: stop after it has been created (texinfo lists the live "
            "handles)",
            lib.TD_ERROR_NOT_FOUND,
        )
    return Reference(kind, number, name)


def _numbered_references(
    places: list[Place], kind: str | None, search: Search, reading: Reading
) -> list[Reference]:
    """Returns a reference for each place that holds a value, with its position.

    Skipped elements keep their positions, so that file names match subscripts.
    """
    if kind:
        fitting = (kind, "handle") if kind in ("texture", "surface") else (kind,)
        places = [p for p in places if not p.in_struct or kind_of(p.value.type) in fitting]
    found = []
    for position, place in enumerate(places):
        if place.value.is_optimized_out:
            search.skip(place.name, "optimised out")
        elif int(place.value) == 0:
            search.skip(place.name, "zero")
        else:
            found.append(_reference(place, kind, reading)._replace(position=position))
    return found
