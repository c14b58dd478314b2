"""Finds the members of a class by name, however deeply they are nested.

Library classes keep their data in base classes and inner structs, so a member is looked for in all
of those.
"""

from __future__ import annotations

from typing import Iterator, Tuple

import gdb

from . import memory
from .kinds import CLASSES, data_members

#: The fields that lead from a class to one of its nested members.
_Path = Tuple["gdb.Field", ...]
#: This is deeper than any class nests its members.
_ANY_DEPTH = 1 << 8


def _paths(type_: gdb.Type, before: _Path) -> Iterator[_Path]:
    for field in data_members(type_):
        yield (*before, field)
        if field.type is not None and field.type.strip_typedefs().code in CLASSES:
            yield from _paths(field.type, (*before, field))


def _follow(value: gdb.Value, path: _Path) -> gdb.Value:
    for field in path:
        value = memory.member(value, field)
    return value


def _depth(path: _Path) -> int:
    return sum(bool(field.name) and not field.is_base_class for field in path)


def named(owner: gdb.Value, *names: str) -> list[gdb.Value]:
    """Returns the members with these names, in order of declaration. It follows no pointers."""
    return [_follow(owner, path) for path in _paths(owner.type, ()) if path[-1].name in names]


def nearest(owner: gdb.Value, name: str, deepest: int = _ANY_DEPTH) -> gdb.Value | None:
    """Returns the least deeply nested member of that name, or None.

    The class's own members have a depth of 1, and so have those of its base classes.
    """
    found = (path for path in _paths(owner.type, ()) if path[-1].name == name)
    path = min(found, key=lambda each: (_depth(each), len(each)), default=None)
    return _follow(owner, path) if path and _depth(path) <= deepest else None


def leaves(owner: gdb.Value) -> Iterator[tuple[str, gdb.Value]]:
    """Yields each member that is not a class, with the names of the types on the way to it."""
    for path in _paths(owner.type, ()):
        types = [field.type.strip_typedefs() for field in path if field.type is not None]
        if types and types[-1].code not in CLASSES:
            yield "\n".join(each.name or "" for each in types), _follow(owner, path)
