"""Answers questions about gdb's types, above all which kind of CUDA handle a type is or holds."""

from __future__ import annotations

import re
from typing import Callable, Iterator

import gdb

_BY_TYPEDEF = {
    "cudaTextureObject_t": "texture",
    "CUtexObject": "texture",
    "CUtexObject_v1": "texture",
    "cudaSurfaceObject_t": "surface",
    "CUsurfObject": "surface",
    "CUsurfObject_v1": "surface",
    "CUdeviceptr": "pointer",
    "CUdeviceptr_v2": "pointer",
}
_BY_POINTEE = {
    "cudaArray": "array",
    "CUarray_st": "array",
    "cudaMipmappedArray": "mipmapped",
    "CUmipmappedArray_st": "mipmapped",
    "CUtexref_st": "texref",
}
_REFERENCES = (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF)
_LIBRARY_CLASS = re.compile(r"(?:cuda::)?(std|thrust)::(?:\w+::)*(\w+)<")

CLASSES = (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION)
AGGREGATES = (*CLASSES, gdb.TYPE_CODE_ARRAY)

#: These are the kinds that only one of CUDA's own types gives, unlike a plain integer or pointer.
HANDLE_KINDS = frozenset(("texture", "surface", "array", "mipmapped", "texref"))


def code(value: gdb.Value) -> int:
    return value.type.strip_typedefs().code


def is_reference(type_: gdb.Type) -> bool:
    return type_.strip_typedefs().code in _REFERENCES


def referent(value: gdb.Value) -> gdb.Value:
    """Returns what a C++ reference refers to, and any other value as it is."""
    return value.referenced_value() if is_reference(value.type) else value


def in_memory(value: gdb.Value) -> bool:
    """Whether the value has an address in the program.

    For an array this asks an element, since gdb calls malloc if it is asked for the address of an
    array that is not in memory.
    """
    while code(value) == gdb.TYPE_CODE_ARRAY:
        try:
            value = value[value.type.strip_typedefs().range()[0]]
        except gdb.error:
            return False
    return code(value) != gdb.TYPE_CODE_STRING and value.address is not None


def whole_object(value: gdb.Value) -> gdb.Value:
    """Returns the most derived object that this one is a base of."""
    if code(value) != gdb.TYPE_CODE_STRUCT:
        return value
    derived = value.dynamic_type
    return value if derived == value.type else value.cast(derived)


def bare_name(type_: gdb.Type) -> str:
    """Returns a type's name without `const` or cuda-gdb's address space, such as `@parameter`."""
    name = type_.name or ""
    while name.startswith(("@", "const ")):
        name = name.partition(" ")[2]
    return name


def library_class(type_: gdb.Type) -> str:
    """Returns the name of a std or thrust template, or "" for a program's own type.

    Any vector gives "std::vector", whatever its inline namespace.
    """
    match = _LIBRARY_CLASS.match(bare_name(type_.strip_typedefs()))
    return "::".join(match.groups()) if match else ""


def kind_of(type_: gdb.Type) -> str | None:
    """Returns the `Reference.kind` of an integer or pointer type, and None for any other."""
    while type_.code == gdb.TYPE_CODE_TYPEDEF:
        kind = _BY_TYPEDEF.get(bare_name(type_))
        if kind:
            return kind
        type_ = type_.target()
    if type_.code == gdb.TYPE_CODE_PTR:
        return _BY_POINTEE.get(bare_name(type_.target().strip_typedefs()), "pointer")
    return "handle" if type_.code == gdb.TYPE_CODE_INT else None


def is_erased_handle(type_: gdb.Type) -> bool:
    """Whether this is `unsigned long long`: all that a template keeps of a handle's typedef."""
    name = bare_name(type_.strip_typedefs())
    return name in ("unsigned long long", "long long unsigned int") and kind_of(type_) == "handle"


def data_members(type_: gdb.Type) -> Iterator[gdb.Field]:
    """Yields a struct's base classes and its members, except the static ones."""
    for field in type_.strip_typedefs().fields():
        if field.is_base_class or hasattr(field, "bitpos"):
            yield field


def template_types(type_: gdb.Type) -> Iterator[gdb.Type]:
    if not bare_name(type_).endswith(">"):
        return
    # Only the first two can matter: they are an element, or a key and an element.
    for position in range(2):
        try:
            argument = type_.template_argument(position)
        except RuntimeError:
            return
        if isinstance(argument, gdb.Type):
            yield argument


class TypeFilter:
    """Tells which types may hold a handle, so that a search never visits a million vertices."""

    def __init__(self, is_image: Callable[[gdb.Type], bool] | None = None) -> None:
        #: If this is given, the search is for the classes that it accepts, and not for handles.
        self.is_image = is_image
        self._structs: dict[str, bool] = {}

    def element_may_hold(self, type_: gdb.Type) -> bool:
        """Whether a container's element may be or hold a handle, even one that lost its typedef."""
        return (not self.is_image and is_erased_handle(type_)) or self.member_may_hold(type_)

    def member_may_hold(self, type_: gdb.Type) -> bool:
        """Whether a struct's member may be or hold a handle. A plain integer does not count."""
        plain = type_.strip_typedefs()
        if plain.code == gdb.TYPE_CODE_ARRAY:
            return self.element_may_hold(plain.target())
        if plain.code in _REFERENCES:
            return self.member_may_hold(plain.target())
        if plain.code != gdb.TYPE_CODE_STRUCT:
            return not self.is_image and kind_of(type_) in HANDLE_KINDS
        if self.is_image and self.is_image(type_):
            return True
        if not plain.name:
            return self._inside(plain)
        if plain.name not in self._structs:
            # A type that leads back to itself is taken to hold one, and its values will tell.
            self._structs[plain.name] = True
            self._structs[plain.name] = self._inside(plain)
        return self._structs[plain.name]

    def _inside(self, struct: gdb.Type) -> bool:
        # An artificial member is the pointer to a virtual table: a derived class may hold anything.
        return any(map(self.element_may_hold, template_types(struct))) or any(
            field.artificial or (field.type is not None and self.member_may_hold(field.type))
            for field in data_members(struct)
        )
