"""Sums up the `__constant__` and `__device__` variables that a launch may read."""

from __future__ import annotations

from ...errors import Error
from ...native import lib
from ..kernel.declaration import variable_name
from ..kernel.launch import Launch
from ..session import Session


def checksums(session: Session, launch: Launch) -> dict[str, str | None] | None:
    """Returns each variable's checksum by its name, or None if they cannot all be listed.

    A variable that is too large to read has None for its checksum.
    """
    sums: dict[str, str | None] = {}
    for kernel in launch.members or [launch]:
        try:
            found = lib.td_variables_of(session.target, kernel.function, kernel.symbol.encode())
        except Error:
            return None
        if found.has_more or not found.has_module:
            return None
        for each in found.items[: found.count]:
            name = variable_name(each.name.decode(errors="replace"))
            sums[name] = f"{each.checksum:016x}" if each.is_read else None
    return sums
