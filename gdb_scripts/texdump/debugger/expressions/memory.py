"""Reads values where they really are. gdb takes a device address for the host's, and finds 0."""

from __future__ import annotations

import re

import gdb

from ...errors import Error
from ...native import lib
from ..session import any_session
from ..target import cuda_gdb
from .kinds import AGGREGATES, code, is_reference, referent

#: cuda-gdb's mark on a type of the GPU's. The last is the value's own: `@generic T * @parameter`.
_SPACE = re.compile(r"@(\w+)")


def space_of(type_: gdb.Type) -> str | None:
    """Such as "shared", "global" or "generic"; None on the host."""
    spaces = _SPACE.findall(str(type_))
    return spaces[-1] if spaces else None


def loaded(value: gdb.Value) -> gdb.Value:
    """A number or pointer with its true bytes. Anything larger stays unread."""
    return value if code(value) in AGGREGATES else _whole(value)


def member(owner: gdb.Value, field: gdb.Field) -> gdb.Value:
    """A bit field and a reference have no address of their own, so they come with their owner."""
    if field.bitsize or (field.type is not None and is_reference(field.type)):
        owner = _whole(owner)
    return referent(owner[field])


def _whole(value: gdb.Value) -> gdb.Value:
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
