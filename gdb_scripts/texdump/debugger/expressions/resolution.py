"""What a TEXTURE argument, or the data to compare one with, names."""

from __future__ import annotations

import re
from typing import NamedTuple

import gdb

from ...errors import Error
from ...native.texture import Reference
from . import containers, twins
from .evaluation import evaluate, explained, require_present
from .kinds import HANDLE_KINDS, Holders, code, kind_of, referent
from .search import Place, Search, TooLargeError, operand

_MOST_VALUES = 50_000
_NAMES_IN_A_NOTE = 3
_PRIVATE_MEMORY = re.compile(r"@(shared|local|constant|parameter|register)\b")


class Resolved(NamedTuple):
    references: list[Reference]
    #: Whether they came out of a container or struct, even if there is only one.
    many: bool
    notes: list[str]


def references(texture: object, kind: str | None = None) -> Resolved:
    """At least one reference. `kind` overrides the type, and picks among a struct's members."""
    value, name = _named_value(texture)
    holders = Holders()
    with explained(name):
        data = _as_data(value, name, kind, holders)
        if data:
            return Resolved([data], False, [])
        search = Search(_MOST_VALUES, holders)
        try:
            places = list(search.scalars(Place(value, name)))
        except TooLargeError:
            raise Error(
                f"{name} holds more than {_MOST_VALUES} values to search: name a member or a range "
                "(first[0]@n), or add --kind pointer if they are texels"
            ) from None
        if places and not search.many:
            return Resolved([_reference(places[0], kind)], False, [])
        found = _numbered(places, kind, search)
        notes = [_note(names, reason) for reason, names in search.skipped.items()]
        if not found:
            why = "; ".join(notes) or f"its type is {value.type}"
            raise Error(f"{name} holds no texture ({why}): texinfo lists the live handles")
        return Resolved(found, True, notes)


def data_reference(text: str) -> Reference:
    """One array, vector, pointer or texture to compare with."""
    value, name = _named_value(text)
    with explained(name):
        run = containers.run_of(value, name)
        if run is not None:
            return _memory(run, value, name)
    resolved = references(text)
    if len(resolved.references) > 1:
        example = resolved.references[0].name
        raise Error(f"{name} holds several textures: name one, such as {example}")
    reference = resolved.references[0]._replace(position=None)
    if reference.kind == "handle" and reference.value >> 32:
        return reference._replace(kind="pointer")  # an address typed as a number
    return reference


def _named_value(texture: object) -> tuple[gdb.Value, str]:
    if isinstance(texture, gdb.Value):
        with explained("the texture"):
            value = referent(texture)
            twins.refuse_by_address(value)
            if kind_of(value.type) in ("handle", "texture", "surface"):
                return value, f"tex{int(value)}" if int(value) > 0 else str(int(value))
            return value, "texture"
    if isinstance(texture, bool) or not isinstance(texture, (str, int)):
        raise Error(f"a texture is a string, an integer or a gdb.Value, not {texture!r}")
    text = str(texture).strip()
    return evaluate(text), f"tex{text}" if text.isdigit() and text != "0" else text


def _as_data(value: gdb.Value, name: str, kind: str | None, holders: Holders) -> Reference | None:
    """The memory that `value` stands for, if it holds texels rather than handles."""
    run = containers.run_of(value, name)
    if run is not None:
        element = _innermost(run.element_type)
        if kind_of(element) == "pointer" or kind not in (None, "pointer"):
            return None
        wide = kind_of(element) == "handle" and element.sizeof == 8
        handles = kind is None and (wide or _leads_to_handles(element, holders))
        return None if handles else _memory(run, value, name)
    if code(value) != gdb.TYPE_CODE_PTR or kind_of(value.type) != "pointer":
        return None
    if kind == "pointer":
        return _reference(Place(value, name), kind)
    if kind_of(value.type.strip_typedefs().target()) in HANDLE_KINDS:
        raise Error(f"{name} points to handles: write *{name}, or {operand(name)}[0]@COUNT")
    return None


def _innermost(element: gdb.Type) -> gdb.Type:
    while element.strip_typedefs().code == gdb.TYPE_CODE_ARRAY:
        element = element.strip_typedefs().target()
    return element


def _leads_to_handles(element: gdb.Type, holders: Holders) -> bool:
    return holders.as_member(element) or containers.is_opaque(element)


def _memory(run: containers.Run, value: gdb.Value, name: str) -> Reference:
    if containers.is_opaque(_innermost(run.element_type)):
        raise Error(f"the elements of {name} do not lie side by side: name one of them")
    if run.length == 0 and code(value) != gdb.TYPE_CODE_ARRAY:
        raise Error(f"{name} is empty: stop after it has been filled")
    pointer = run.pointer
    if pointer is None:
        raise Error(f"{name} is not in the program's memory: name an array or a pointer that is")
    _require_shared_address(value.type if code(value) == gdb.TYPE_CODE_ARRAY else None, name)
    size = run.length * run.element_type.sizeof
    return _reference(Place(pointer, name), "pointer")._replace(size=size or None)


def _require_shared_address(pointee: gdb.Type | None, name: str) -> None:
    """An address in a kernel's own memory would be taken for an unrelated global or host one."""
    space = _PRIVATE_MEMORY.search(str(pointee))
    if space:
        raise Error(f"{name} is in {space[1]} memory: only global and host memory can be read")


def _reference(place: Place, kind: str | None) -> Reference:
    value, name = place.value, place.name
    require_present(value, name)
    kind = kind or kind_of(value.type) or "handle"
    if kind == "pointer" and code(value) == gdb.TYPE_CODE_PTR:
        _require_shared_address(value.type.strip_typedefs().target(), name)
    number = int(value)
    if number <= 0:
        subject = name if name == str(number) else f"{name} is {number}, which"
        raise Error(
            f"{subject} names no texture: stop after it has been created (texinfo lists the live "
            "handles)"
        )
    return Reference(kind, number, name)


def _numbered(places: list[Place], kind: str | None, search: Search) -> list[Reference]:
    """Skipped elements keep their positions, so that file names match subscripts."""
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
            found.append(_reference(place, kind)._replace(position=position))
    return found


def _note(names: list[str], reason: str) -> str:
    more = len(names) - _NAMES_IN_A_NOTE
    listed = ", ".join(names[:_NAMES_IN_A_NOTE]) + (f" and {more} more" if more > 0 else "")
    return f"skipped {listed}: {reason}"
