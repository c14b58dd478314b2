"""Looks into containers and smart pointers by their layout, or through a pretty-printer."""

from __future__ import annotations

import re
from typing import Any, Callable, Iterator, NamedTuple

import gdb

from ...errors import Error
from .kinds import bare_name, code, data_members, in_memory, referent

_LIBRARY_CLASS = re.compile(r"(?:cuda::)?(std|thrust)::(?:\w+::)*(\w+)<")


class Run(NamedTuple):
    """Elements that lie side by side."""

    #: An array, or a pointer to the first element.
    start: gdb.Value
    length: int

    @property
    def element_type(self) -> gdb.Type:
        return self.start.type.strip_typedefs().target()

    @property
    def pointer(self) -> gdb.Value | None:
        """None for an array that is not in memory."""
        if code(self.start) == gdb.TYPE_CODE_PTR:
            return self.start
        return self.start[0].address if in_memory(self.start) else None


def _library_class(type_: gdb.Type) -> str:
    """For any vector "std::vector", whatever its inline namespace; "" for a program's own type."""
    match = _LIBRARY_CLASS.match(bare_name(type_.strip_typedefs()))
    return "::".join(match.groups()) if match else ""


def _members(value: gdb.Value) -> Iterator[tuple[str, gdb.Value]]:
    """Every member at any depth, without following pointers."""
    for field in data_members(value.type):
        member = value[field]
        yield field.name or "", member
        if code(member) in (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION):
            yield from _members(member)


def _member(value: gdb.Value, *names: str) -> gdb.Value | None:
    return next((member for name, member in _members(value) if name in names), None)


def _pointers(value: gdb.Value, *names: str) -> list[gdb.Value]:
    return [v for name, v in _members(value) if name in names and code(v) == gdb.TYPE_CODE_PTR]


def _array(value: gdb.Value) -> Run:
    low, high = value.type.strip_typedefs().range()
    return Run(value, max(high - low + 1, 0))


def _vector(value: gdb.Value) -> Run | None:
    ends = _pointers(value, "_M_start", "_M_finish", "__begin_", "__end_")
    return Run(ends[0], int(ends[1] - ends[0])) if len(ends) == 2 else None


def _std_array(value: gdb.Value) -> Run | None:
    elements = _member(value, "_M_elems", "__elems_")
    if elements is None or code(elements) != gdb.TYPE_CODE_ARRAY:
        return None
    return _array(elements)


def _span(value: gdb.Value) -> Run | None:
    start = _pointers(value, "_M_ptr", "__data_")
    length = _member(value, "_M_extent_value", "__size_")
    if length is None:
        return Run(start[0], int(value.type.strip_typedefs().template_argument(1)))  # type: ignore[call-overload]
    return Run(start[0], int(length)) if start else None


def _thrust_vector(value: gdb.Value) -> Run | None:
    start = _pointers(value, "m_iterator")
    return Run(start[0], int(value["m_size"])) if start else None


_RUNS = {
    "std::vector": _vector,
    "std::array": _std_array,
    "std::span": _span,
    "thrust::host_vector": _thrust_vector,
    "thrust::device_vector": _thrust_vector,
}


def run_of(value: gdb.Value, name: str) -> Run | None:
    """The elements of an array, vector or span."""
    if code(value) == gdb.TYPE_CODE_ARRAY:
        return _array(value)
    reader = _RUNS.get(_library_class(value.type))
    run = reader(value) if reader else None
    if run and run.length < 0:
        raise Error(f"{name} ends before it begins: stop after it has been constructed")
    return run


def pointer_of(value: gdb.Value) -> gdb.Value | None:
    """The raw pointer in a smart pointer; for a `std::optional`, one to its contents or null."""
    library_class = _library_class(value.type)
    if library_class in ("std::unique_ptr", "std::shared_ptr"):
        # A deleter that is a function pointer comes before the pointer itself.
        found = _pointers(value, "_M_ptr", "_M_head_impl", "__ptr_", "__value_")
        data = [p for p in found if p.type.strip_typedefs().target().code != gdb.TYPE_CODE_FUNC]
        return data[-1] if data else None
    if library_class == "std::optional":
        contents = _member(value, "_M_value", "__val_")
        if contents is not None and in_memory(contents) and contents.address:
            engaged = _member(value, "_M_engaged", "__engaged_")
            return contents.address if engaged else gdb.Value(0).cast(contents.address.type)
    return None


def is_opaque(type_: gdb.Type) -> bool:
    """Whether this is a library class whose own bytes are not its contents."""
    return _library_class(type_) not in ("", "std::pair", "std::array", "std::complex")


def _key(key: gdb.Value) -> str:
    if code(key) == gdb.TYPE_CODE_PTR:
        return re.sub(r"^0x\w+ ", "", str(key))
    return str(key)


def _listed(children: Callable[[], Any], owner: gdb.Value) -> Iterator[tuple[str, gdb.Value]]:
    try:
        for label, child in children():
            yield str(label), _as_value(child)
    except gdb.error:
        raise
    except Exception as error:
        raise gdb.error(f"the pretty-printer for {owner.type} failed ({error})") from None


def printed_elements(value: gdb.Value) -> Iterator[tuple[str, gdb.Value]] | None:
    """What a pretty-printer lists, each with its subscript: a position, or a map's key."""
    printer = gdb.default_visualizer(value)
    children = getattr(printer, "children", None)
    if children is None:
        return None
    hint = getattr(printer, "display_hint", lambda: None)()
    listed = _listed(children, value)
    if hint == "map":
        return ((_key(key), element) for (_, key), (_, element) in zip(listed, listed))
    # A printer that labels its children with names shows a struct, which is searched as one.
    first = next(listed, None)
    if first and hint != "array" and not re.match(r"\[|\d", first[0]):
        return None
    return _numbered(first, listed)


def _numbered(
    first: tuple[str, gdb.Value] | None, rest: Iterator[tuple[str, gdb.Value]]
) -> Iterator[tuple[str, gdb.Value]]:
    if first:
        yield "0", first[1]
        for position, (_, element) in enumerate(rest, 1):
            yield str(position), element


def _as_value(child: gdb.Value | int | str) -> gdb.Value:
    return referent(child) if isinstance(child, gdb.Value) else gdb.Value(child)
