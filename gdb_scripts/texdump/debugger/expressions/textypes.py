"""The table of classes that hold a buffer: the libraries', and those that `textype` adds."""

from __future__ import annotations

import functools
import re
from typing import Mapping

import gdb

from ...language.commands import COMMANDS
from ...language.line import parse
from .kinds import bare_name, library_class

#: Each option's text, by its name.
Row = Mapping[str, str]

_MAT = "--pointer data --opencv flags --if (flags & 0xffff0000) == 0x42ff0000"
_WHOLE_MAT = f"{_MAT} && flags & 0x4000"
#: cudaMalloc3D counts xsize in bytes and pads it to 512; programs count it in elements.
_IN_ELEMENTS = "--pointer ptr --size xsize, ysize --pitch pitch"
_IN_BYTES = "--pointer ptr --size xsize / $bytes, ysize --pitch pitch"
_NOT_PADDED = "xsize * $bytes <= pitch && (pitch % 512 || pitch - xsize >= 512)"
#: Types, and their rows. Of a type's rows, the first serves whose members exist and --if holds.
_LIBRARIES = {
    "std::vector": (
        "--pointer _M_start --size _M_finish - _M_start",
        "--pointer __begin_ --size __end_ - __begin_",
    ),
    "std::array": ("--pointer _M_elems", "--pointer __elems_"),
    "std::span": (
        "--pointer _M_ptr --size _M_extent_value",
        "--pointer _M_ptr --size $extent",
        "--pointer __data_ --size __size_",
        "--pointer __data_ --size $extent",
    ),
    "std::mdspan": ("--mdspan",),
    "thrust::device_vector thrust::host_vector thrust::universal_vector thrust::vector_base": (
        "--pointer m_iterator --size m_size",
    ),
    "cudaPitchedPtr": (
        f"{_IN_ELEMENTS} --if xsize * $bytes == $row",
        f"{_IN_BYTES} --if xsize == $row",
        f"{_IN_ELEMENTS} --if {_NOT_PADDED}",
        _IN_BYTES,
    ),
    "cv::cuda::GpuMat cv::cudev::GpuMat_ cv::cuda::HostMem": (
        f"{_MAT} || !data --size cols, rows --pitch step",
    ),
    "cv::cuda::PtrStepSz cv::cudev::GlobPtrSz": ("--pointer data --size cols, rows --pitch step",),
    "cv::cuda::PtrStep cv::cudev::GlobPtr": ("--pointer data --pitch step",),
    "cv::Mat cv::Mat_": (
        f"{_MAT} && dims <= 2 --size cols, rows --pitch step.p[0]",
        f"{_WHOLE_MAT} && dims == 3 --size size.p[2], size.p[1], size.p[0]",
        f"{_WHOLE_MAT} && dims == 4 --size size.p[3], size.p[2], size.p[1] * size.p[0]",
    ),
}

#: The user's rows, by their type. One replaces the library's.
taught: dict[str, Row] = {}


@functools.lru_cache(maxsize=None)
def built_in() -> dict[str, list[Row]]:
    return {
        name: [parse(COMMANDS["textype"], f"{name} {row}").options for row in rows]
        for names, rows in _LIBRARIES.items()
        for name in names.split()
    }


def spelling(name: str) -> str:
    """One for all the ways in which a type's name may be typed."""
    name = re.sub(r"^(struct|class|union)\s+", "", name.strip().strip("'\"")).lstrip(":")
    return re.sub(r"\s*([<>,*:])\s*", r"\1", name)


def rows_for(type_: gdb.Type) -> list[Row]:
    """By each typedef on the way to the class, and by its name with or without <...>."""
    if type_.strip_typedefs().code != gdb.TYPE_CODE_STRUCT:
        return []
    names = [bare_name(type_)]
    while type_.code == gdb.TYPE_CODE_TYPEDEF:
        type_ = type_.target()
        names.append(bare_name(type_))
    names += [names[-1].partition("<")[0], library_class(type_)]
    for name in map(spelling, names) if taught else ():
        if name in taught:
            return [taught[name]]
    return built_in().get(names[-1] or names[-2], [])


def is_taught(type_: gdb.Type) -> bool:
    return any(row is own for row in rows_for(type_) for own in taught.values())


def is_sequence(row: Row) -> bool:
    """Whether its elements simply lie side by side, as a vector's do."""
    return set(row) <= {"pointer", "size", "if"} and "," not in row.get("size", "")
