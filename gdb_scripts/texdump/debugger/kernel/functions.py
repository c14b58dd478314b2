"""Reads a fetch or a surface access from the arguments of CUDA's tex* and surf* functions.

These functions are real calls in code that is built with -G. In other code they are inlined, and
`instructions` reads the access instead.
"""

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
from ..target import breakpoints
from ..target.names import file_of

#: This maps the shape in a function's name to the end of its TD_FETCH_ constant.
_SHAPES = {
    "1D": "1D",
    "2D": "2D",
    "3D": "3D",
    "Cubemap": "CUBE",
    "1DLayered": "1D_LAYERED",
    "2DLayered": "2D_LAYERED",
    "CubemapLayered": "CUBE_LAYERED",
}
#: This maps each function's name to the end of its TD_FETCH_ constant.
_FUNCTIONS = {
    "tex1Dfetch": "LINEAR",
    "tex2Dgather": "GATHER",
    **{f"tex{n}{end}": shape for n, shape in _SHAPES.items() for end in ("", "Lod", "Grad")},
    **{f"surf{n}{end}": shape for n, shape in _SHAPES.items() for end in ("read", "write")},
}
_NAME = re.compile(r"\b((?:tex|surf)\w+)<")
_HEADERS = ("texture_indirect_functions.h", "surface_indirect_functions.h")
#: CUDA's headers give these names to the handle, and to the layer or face.
_HANDLE_PARAMETERS = ("obj", "texObject", "to", "surfObject")
_LAYER_PARAMETERS = ("layer", "face", "layerface")


def _name_of(function: gdb.Symbol | None) -> str:
    """Returns the plain name of one of CUDA's functions, such as "tex2D", or "" for any other."""
    if function is None or not file_of(function.symtab).endswith(_HEADERS):
        return ""
    names = _NAME.findall(function.name)
    return next((name for name in names if name in _FUNCTIONS), "")


def starts() -> Iterator[int]:
    """Yields the address just past the prologue of each such function in the program."""
    for address in breakpoints.starts_of(_FUNCTIONS):
        block = gdb.block_for_pc(address)
        while block and not block.function:
            block = block.superblock
        # With only -lineinfo the functions are inlined, and have no parameters.
        if block and _name_of(block.function) and any(each.is_argument for each in block):
            yield address


def is_in_cuda_header(frame: gdb.Frame) -> bool:
    """Returns whether the frame is in one of CUDA's functions, even an inlined one."""
    file = frame.find_sal().symtab
    return file_of(file).endswith(_HEADERS)


def frames() -> list[gdb.Frame]:
    """Returns the frames of the CUDA function in which the thread stands, innermost first.

    There may be several, since one overload calls another.
    """
    found = []
    frame: gdb.Frame | None = gdb.newest_frame()
    while frame and frame.type() == gdb.NORMAL_FRAME and _name_of(frame.function()):
        found.append(frame)
        frame = frame.older()
    return found


def access_in(frame: gdb.Frame) -> Access:
    """Returns the access that the call in one of those frames is making."""
    function, block = frame.function(), frame.block()
    while not block.function and block.superblock:
        block = block.superblock
    arguments = {each.name: each.value(frame) for each in block if each.is_argument}
    name = _name_of(function)
    if function is None or any(each.is_optimized_out for each in arguments.values()):
        raise Error(f"{name}'s arguments cannot be read here; stop where `break {name}` does")

    def first(*names: str) -> int:
        return next((int(arguments[each]) for each in names if each in arguments), 0)

    if "val" in arguments:
        type_ = arguments["val"].type
    elif "ptr" in arguments:
        type_ = arguments["ptr"].type.strip_typedefs().target()
    else:
        type_ = function.type.target() if function.type else gdb.lookup_type("void")
    format_ = formats.of_type(type_)
    if not format_:
        raise Error(f"{name} takes or gives {type_}, which texdump does not know as a texel")
    access = "FETCH" if name.startswith("tex") else "WRITE" if "val" in arguments else "READ"
    call = lib.td_kernel_call(
        getattr(lib, f"TD_ACCESS_{access}"),
        getattr(lib, f"TD_FETCH_{_FUNCTIONS[name]}"),
        format_,
        bytes=type_.sizeof,
        boundary=first("mode", "boundaryMode"),
        component=first("comp"),
    )
    if "val" in arguments:
        call.written = tuple(
            struct.pack(texels.struct_format(format_), *numbers_in(arguments["val"]))
        )
    at = tuple(numbers_in(arguments[axis])[0] for axis in "xyz" if axis in arguments)
    query = lib.td_query(
        len(at), at, any(each in arguments for each in _LAYER_PARAMETERS), call=call
    )
    query.layer = first(*_LAYER_PARAMETERS)
    if "level" in arguments:
        query.has_lod, query.lod = True, float(arguments["level"])
    if "dPdx" in arguments:
        query.has_gradient = True
        query.dx, query.dy = (numbers_in(arguments[each])[: len(at)] for each in ("dPdx", "dPdy"))
    return Access(first(*_HANDLE_PARAMETERS), f"{name}<{bare_name(type_.strip_typedefs())}>", query)
