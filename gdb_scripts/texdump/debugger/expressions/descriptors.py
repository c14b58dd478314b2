"""Reads the resource and texture descriptors from which a program creates a texture.

They are passed to the plugin as bytes, in the layout that they have in the program.
"""

from __future__ import annotations

import struct
from typing import NamedTuple

import gdb

from ...errors import Error
from ...native import lib
from ...native.texture import Reference
from .evaluation import evaluate, explained, require_present
from .kinds import CLASSES, bare_name, code, data_members
from .memory import loaded

#: Each pair names the Driver API's struct, and then the runtime's.
_RESOURCES = ("CUDA_RESOURCE_DESC_st", "cudaResourceDesc")
_SAMPLERS = ("CUDA_TEXTURE_DESC_st", "cudaTextureDesc")
#: No version of these structs is this large.
_MOST_DESCRIPTOR_BYTES = 256


class Descriptor(NamedTuple):
    name: str
    #: Whether it is the runtime's struct rather than the Driver API's.
    runtime: bool
    data: bytes


def resource(value: gdb.Value, name: str) -> Descriptor | None:
    """Returns the resource descriptor that the value is or points to, or else None."""
    return _read(value, name, _RESOURCES)


def sampler(text: str, of: Descriptor) -> bytes:
    """Evaluates --sampler, which must belong to the same API as the resource descriptor `of`."""
    with explained(text):
        value = evaluate(text)
        found = _read(value, text, _SAMPLERS)
    if not found or found.runtime != of.runtime:
        wanted = "cudaTextureDesc" if of.runtime else "CUDA_TEXTURE_DESC"
        raise Error(f"--sampler for {of.name} takes a {wanted}, and {text} is a {value.type}")
    return found.data


def reference(descriptor: Descriptor) -> Reference:
    """Returns the memory that a descriptor names. The reference's value is 0 if it names none."""
    found = lib.td_resource_reference(descriptor.runtime, descriptor.data)
    kinds = {lib.TD_OBJECT_ARRAY: "array", lib.TD_OBJECT_MIPMAPPED: "mipmapped"}
    kind = kinds.get(found.object, "pointer")
    return Reference(kind, found.value, descriptor.name, typed=found.typed)


def _read(value: gdb.Value, name: str, types: tuple[str, str]) -> Descriptor | None:
    is_pointer = code(value) == gdb.TYPE_CODE_PTR
    type_ = value.type.strip_typedefs()
    type_name = bare_name(type_.target().strip_typedefs() if is_pointer else type_)
    if type_name not in types:
        return None
    if is_pointer:
        require_present(value, name)
        if not value:
            raise Error(f"{name} is a null pointer: stop after it has been set")
        value = value.dereference()
    if not list(data_members(value.type)):
        raise Error(f"the debug information does not give the members of {name}")
    data = bytearray(_MOST_DESCRIPTOR_BYTES)
    _pack(value, name, data, 0)
    return Descriptor(name, type_name == types[1], bytes(data))


def _pack(value: gdb.Value, name: str, data: bytearray, offset: int) -> None:
    """Copies a value into `data` a member at a time, since optimised code may keep it in pieces."""
    type_ = value.type.strip_typedefs()
    if type_.code in CLASSES:
        for field in data_members(type_):
            if field.name != "reserved":
                _pack(value[field], name, data, offset + (field.bitpos or 0) // 8)
    elif type_.code == gdb.TYPE_CODE_ARRAY:
        for index in range(type_.range()[1] + 1):
            _pack(value[index], name, data, offset + index * type_.target().sizeof)
    else:
        require_present(value, name)
        if type_.code == gdb.TYPE_CODE_FLT:
            struct.pack_into("<f", data, offset, float(loaded(value)))
        else:
            number = int(loaded(value)) % (1 << 8 * type_.sizeof)
            data[offset : offset + type_.sizeof] = number.to_bytes(type_.sizeof, "little")
