"""CUDA's tex* and surf* functions, which are real calls in code that is built with -G."""

from __future__ import annotations

import re
import struct
from typing import Iterator

import gdb

from ...errors import Error
from ...native import lib, texels
from ...native.access import Access
from ..expressions import formats
from ..expressions.evaluation import numbers_in
from ..expressions.kinds import bare_name
from ..target import points
from ..target.names import file_of

_SHAPES = {
    "1D": "1D",
    "2D": "2D",
    "3D": "3D",
    "Cubemap": "CUBE",
    "1DLayered": "1D_LAYERED",
    "2DLayered": "2D_LAYERED",
    "CubemapLayered": "CUBE_LAYERED",
}
#: Each one's shape.
_FUNCTIONS = {
    "tex1Dfetch": "LINEAR",
    "tex2Dgather": "GATHER",
    **{f"tex{n}{end}": shape for n, shape in _SHAPES.items() for end in ("", "Lod", "Grad")},
    **{f"surf{n}{end}": shape for n, shape in _SHAPES.items() for end in ("read", "write")},
}
_NAME = re.compile(r"\b((?:tex|surf)\w+)<")
_HEADERS = ("texture_indirect_functions.h", "surface_indirect_functions.h")
#: The names that the headers give to parameters.
_HANDLES = ("obj", "texObject", "to", "surfObject")
_LAYERS = ("layer", "face", "layerface")


def _name_of(function: gdb.Symbol | None) -> str:
    """Empty unless it is one of CUDA's."""
    if function is None or not file_of(function.symtab).endswith(_HEADERS):
        return ""
    names = _NAME.findall(function.name)
    return next((name for name in names if name in _FUNCTIONS), "")


def starts() -> Iterator[int]:
    for address in points.starts_of(_FUNCTIONS):
        block = gdb.block_for_pc(address)
        while block and not block.function:
            block = block.superblock
        # With only -lineinfo they are inlined, and have no parameters.
        if block and _name_of(block.function) and any(each.is_argument for each in block):
            yield address


def is_cudas(frame: gdb.Frame) -> bool:
    """Also where the function is inlined."""
    file = frame.find_sal().symtab
    return file_of(file).endswith(_HEADERS)


def frames() -> list[gdb.Frame]:
    """Those of the call in which the thread stands, innermost first: one overload calls another."""
    found = []
    frame: gdb.Frame | None = gdb.newest_frame()
    while frame and frame.type() == gdb.NORMAL_FRAME and _name_of(frame.function()):
        found.append(frame)
        frame = frame.older()
    return found


def access_in(frame: gdb.Frame) -> Access:
    function, block = frame.function(), frame.block()
    while not block.function and block.superblock:
        block = block.superblock
    given = {each.name: each.value(frame) for each in block if each.is_argument}
    name = _name_of(function)
    if function is None or any(each.is_optimized_out for each in given.values()):
        raise Error(f"{name}'s arguments cannot be read here; stop where `break {name}` does")

    def first(*names: str) -> int:
        return next((int(given[each]) for each in names if each in given), 0)

    if "val" in given:
        type_ = given["val"].type
    elif "ptr" in given:
        type_ = given["ptr"].type.strip_typedefs().target()
    else:
        type_ = function.type.target() if function.type else gdb.lookup_type("void")
    format_ = formats.of_type(type_)
    if not format_:
        raise Error(f"{name} takes or gives {type_}, which texdump does not know as a texel")
    access = "FETCH" if name.startswith("tex") else "WRITE" if "val" in given else "READ"
    call = lib.td_kernel_call(
        getattr(lib, f"TD_ACCESS_{access}"),
        getattr(lib, f"TD_FETCH_{_FUNCTIONS[name]}"),
        format_,
        bytes=type_.sizeof,
        boundary=first("mode", "boundaryMode"),
        component=first("comp"),
    )
    if "val" in given:
        call.written = tuple(struct.pack(texels.struct_format(format_), *numbers_in(given["val"])))
    at = tuple(numbers_in(given[axis])[0] for axis in "xyz" if axis in given)
    query = lib.td_query(len(at), at, any(each in given for each in _LAYERS), call=call)
    query.layer = first(*_LAYERS)
    if "level" in given:
        query.has_lod, query.lod = True, float(given["level"])
    if "dPdx" in given:
        query.has_gradient = True
        query.dx, query.dy = (numbers_in(given[each])[: len(at)] for each in ("dPdx", "dPdy"))
    return Access(first(*_HANDLES), f"{name}<{bare_name(type_.strip_typedefs())}>", query)
