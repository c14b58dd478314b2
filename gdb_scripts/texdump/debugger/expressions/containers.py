"""Looks inside smart pointers and std::optional by their layout, with no call into the program."""

from __future__ import annotations

import gdb

from . import members
from .kinds import code, in_memory, library_class
from .memory import loaded


def pointer_of(value: gdb.Value) -> gdb.Value | None:
    """Returns the raw pointer in a smart pointer, or None if the value is not one.

    For a `std::optional`, it returns a pointer to the contents, which is null if there are none.
    """
    name = library_class(value.type)
    if name in ("std::unique_ptr", "std::shared_ptr", "thrust::device_ptr", "thrust::pointer"):
        # A deleter that is a function pointer comes before the pointer itself.
        found = members.named(value, "_M_ptr", "_M_head_impl", "__ptr_", "__value_", "m_iterator")
        pointers = (each for each in found if code(each) == gdb.TYPE_CODE_PTR)
        data = [p for p in pointers if p.type.strip_typedefs().target().code != gdb.TYPE_CODE_FUNC]
        return loaded(data[-1]) if data else None
    if name == "std::optional":
        contents = members.named(value, "_M_value", "__val_")
        engaged = members.named(value, "_M_engaged", "__engaged_")
        address = contents[0].address if contents and in_memory(contents[0]) else None
        if address:
            return address if engaged and loaded(engaged[0]) else gdb.Value(0).cast(address.type)
    return None


def is_opaque(type_: gdb.Type) -> bool:
    """Whether this is a library class whose own bytes are not its contents."""
    plain = ("", "std::pair", "std::array", "std::complex", "thrust::complex")
    return library_class(type_) not in plain
