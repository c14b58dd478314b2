"""The members of a class, however deep its library keeps them."""

from __future__ import annotations

from typing import Iterator, Tuple

import gdb

from . import memory
from .kinds import CLASSES, data_members

_Path = Tuple["gdb.Field", ...]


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
    """Those at any depth, in the order of their declaration, without following pointers."""
    return [_follow(owner, path) for path in _paths(owner.type, ()) if path[-1].name in names]


def nearest(owner: gdb.Value, name: str, deepest: int = 1 << 8) -> gdb.Value | None:
    """The least deep of that name. A base class's member is as deep as the class's own."""
    found = (path for path in _paths(owner.type, ()) if path[-1].name == name)
    path = min(found, key=lambda each: (_depth(each), len(each)), default=None)
    return _follow(owner, path) if path and _depth(path) <= deepest else None


def leaves(owner: gdb.Value) -> Iterator[tuple[str, gdb.Value]]:
    """Each member that is no class, with the names of the types around it."""
    for path in _paths(owner.type, ()):
        types = [field.type.strip_typedefs() for field in path if field.type is not None]
        if types and types[-1].code not in CLASSES:
            yield "\n".join(each.name or "" for each in types), _follow(owner, path)
