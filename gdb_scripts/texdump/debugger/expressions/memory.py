"""Reads values from where they really are, on the host or on the device.

gdb takes a device address for a host address, and finds zeros there. So such values are read
through the plugin instead.
"""

from __future__ import annotations

import re

import gdb

from ...errors import Error
from ...native import lib
from ..session import any_session
from ..target import cuda_gdb
from .kinds import AGGREGATES, code, is_reference, referent

#: cuda-gdb marks a GPU type with its address space. In `@generic T * @parameter`, the last mark is
#: that of the value itself.
_SPACE = re.compile(r"@(\w+)")


def space_of(type_: gdb.Type) -> str | None:
    """Returns the address space, such as "shared", "global" or "generic", or None on the host."""
    spaces = _SPACE.findall(str(type_))
    return spaces[-1] if spaces else None


def loaded(value: gdb.Value) -> gdb.Value:
    """Returns a number or pointer with its true bytes. An array, struct or union stays unread."""
    return value if code(value) in AGGREGATES else _read_whole(value)


def member(owner: gdb.Value, field: gdb.Field) -> gdb.Value:
    """Returns a member of a struct.

    A bit field or a reference has no address of its own, so its whole owner is read for it.
    """
    if field.bitsize or (field.type is not None and is_reference(field.type)):
        owner = _read_whole(owner)
    return referent(owner[field])


def _read_whole(value: gdb.Value) -> gdb.Value:
    if not value.address or space_of(value.type) or not gdb.selected_inferior().pid:
        return value
    address = int(value.address)
    try:
        with any_session() as session:
            data = session.device_bytes(address, value.type.sizeof)
    except Error as error:
        if error.code != lib.TD_ERROR_NOT_FOUND:
            raise
        if not cuda_gdb.on_device():
            raise gdb.MemoryError(
                f"Cannot access memory at address {address:#x}, which is in no live host or "
                "device allocation"
            ) from None
        data = None
    return value if data is None else gdb.Value(data, value.type)
