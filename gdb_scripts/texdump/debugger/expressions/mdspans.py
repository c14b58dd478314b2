"""Reads the pointer, extents and strides of an mdspan, whichever library it comes from.

The name of its type gives the fixed extents and the layout. Its members give the dynamic extents,
in order, and the strides if the layout is layout_stride.
"""

from __future__ import annotations

import re

import gdb

from ...errors import Error
from . import members
from .kinds import bare_name, code
from .memory import loaded

#: This is std::dynamic_extent, which stands in the type for an extent that a member holds.
_DYNAMIC = (1 << 64) - 1
_EXTENTS = r"[\w:]*\bextents<"
_TYPE = re.compile(
    rf", {_EXTENTS}([^<>]*)>, [\w:]*\blayout_(left|right|stride), "
    r"(?:[\w:]*\b_*(?:default|aligned|host|device|managed|restrict)_accessor<)"
)


def indices(value: gdb.Value, name: str) -> tuple[gdb.Value, list[int], list[int]]:
    """Returns an mdspan's pointer, its extents, and its strides in elements."""
    match = _TYPE.search(bare_name(value.type.strip_typedefs()))
    pointers: list[gdb.Value] = []
    dynamic: list[int] = []
    strides: list[int] = []
    for types, leaf in members.leaves(value):
        if code(leaf) == gdb.TYPE_CODE_PTR:
            pointers.append(loaded(leaf))
        elif code(leaf) == gdb.TYPE_CODE_ARRAY:
            numbers = dynamic if re.search(f"^{_EXTENTS}", types, re.M) else strides
            numbers += (
                int(loaded(leaf[i])) for i in range(leaf.type.sizeof // leaf[0].type.sizeof)
            )
    fixed = [int(each) for each in re.findall(r", (\d+)", match[1])] if match else []
    if (
        not match
        or len(pointers) != 1
        or len(dynamic) < fixed.count(_DYNAMIC)
        or (match[2] == "stride" and len(strides) != len(fixed))
    ):
        raise Error(
            f"{name} has a layout or accessor that texdump does not know: give its pointer, with "
            "--size and --pitch"
        )
    extents = [dynamic.pop(0) if each == _DYNAMIC else each for each in fixed]
    if match[2] != "stride":
        strides, step = [0] * len(extents), 1
        for index in sorted(range(len(extents)), reverse=match[2] == "right"):
            strides[index], step = step, step * extents[index]
    return pointers[0], extents, strides
