"""What a type says about the handle in it."""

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

#: The kinds that only a type of CUDA's own gives.
HANDLE_KINDS = frozenset(("texture", "surface", "array", "mipmapped", "texref"))


def code(value: gdb.Value) -> int:
    return value.type.strip_typedefs().code


def is_reference(type_: gdb.Type) -> bool:
    return type_.strip_typedefs().code in _REFERENCES


def referent(value: gdb.Value) -> gdb.Value:
    """What a C++ reference refers to; any other value as it is."""
    return value.referenced_value() if is_reference(value.type) else value


def in_memory(value: gdb.Value) -> bool:
    """Asking for the address of an array that is not makes gdb call malloc, so ask an element."""
    while code(value) == gdb.TYPE_CODE_ARRAY:
        try:
            value = value[value.type.strip_typedefs().range()[0]]
        except gdb.error:
            return False
    return code(value) != gdb.TYPE_CODE_STRING and value.address is not None


def whole_object(value: gdb.Value) -> gdb.Value:
    """The most derived object that this one is a base of."""
    if code(value) != gdb.TYPE_CODE_STRUCT:
        return value
    derived = value.dynamic_type
    return value if derived == value.type else value.cast(derived)


def bare_name(type_: gdb.Type) -> str:
    """The type's name without cuda-gdb's address space, as in `@parameter cudaTextureObject_t`."""
    name = type_.name or ""
    while name.startswith(("@", "const ")):
        name = name.partition(" ")[2]
    return name


def library_class(type_: gdb.Type) -> str:
    """For any vector "std::vector", whatever its inline namespace; "" for a program's own type."""
    match = _LIBRARY_CLASS.match(bare_name(type_.strip_typedefs()))
    return "::".join(match.groups()) if match else ""


def kind_of(type_: gdb.Type) -> str | None:
    """The `Reference.kind` of an integer or pointer type, and None for any other."""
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
    """A struct's base classes and members, less the static ones."""
    for field in type_.strip_typedefs().fields():
        if field.is_base_class or hasattr(field, "bitpos"):
            yield field


def template_types(type_: gdb.Type) -> Iterator[gdb.Type]:
    if not bare_name(type_).endswith(">"):
        return
    for position in range(2):  # an element, or a key and an element
        try:
            argument = type_.template_argument(position)
        except RuntimeError:
            return
        if isinstance(argument, gdb.Type):
            yield argument


class Holders:
    """Tells the types that cannot hold a handle, so that a million vertices are never visited."""

    def __init__(self, is_image: Callable[[gdb.Type], bool] | None = None) -> None:
        #: If given, the classes for which it holds are wanted, in place of handles.
        self.is_image = is_image
        self._structs: dict[str, bool] = {}

    def as_element(self, type_: gdb.Type) -> bool:
        return (not self.is_image and is_erased_handle(type_)) or self.as_member(type_)

    def as_member(self, type_: gdb.Type) -> bool:
        plain = type_.strip_typedefs()
        if plain.code == gdb.TYPE_CODE_ARRAY:
            return self.as_element(plain.target())
        if plain.code in _REFERENCES:
            return self.as_member(plain.target())
        if plain.code != gdb.TYPE_CODE_STRUCT:
            return not self.is_image and kind_of(type_) in HANDLE_KINDS
        if self.is_image and self.is_image(type_):
            return True
        if not plain.name:
            return self._inside(plain)
        if plain.name not in self._structs:
            # A type that leads back to itself counts as a holder: the values will tell.
            self._structs[plain.name] = True
            self._structs[plain.name] = self._inside(plain)
        return self._structs[plain.name]

    def _inside(self, struct: gdb.Type) -> bool:
        # An artificial member is the pointer to a virtual table: a derived class may hold anything.
        return any(map(self.as_element, template_types(struct))) or any(
            field.artificial or (field.type is not None and self.as_member(field.type))
            for field in data_members(struct)
        )
