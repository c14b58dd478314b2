"""Holds the table of classes that contain a buffer, such as std::vector and cv::cuda::GpuMat.

A row of the table is the options of one `textype` command, which say where a class keeps its
pointer, size and pitch. The rows for well-known libraries are built in, and the user adds others.
"""

from __future__ import annotations

import functools
import re
from typing import Mapping

import gdb

from ...language.commands import COMMANDS
from ...language.line import parse
from .kinds import bare_name, library_class

#: A row gives the text of each option, by the option's name.
Row = Mapping[str, str]

#: The upper half of an OpenCV matrix's flags is the constant Mat::MAGIC_VAL.
_MAT = "--pointer data --opencv flags --if (flags & 0xffff0000) == 0x42ff0000"
#: 0x4000 is Mat::CONTINUOUS_FLAG, which says that there are no gaps between the rows.
_CONTINUOUS_MAT = f"{_MAT} && flags & 0x4000"
#: A cudaPitchedPtr can be read in two ways. cudaMalloc3D counts xsize in bytes and pads the pitch
#: to a multiple of 512, whereas programs count xsize in elements.
_IN_ELEMENTS = "--pointer ptr --size xsize, ysize --pitch pitch"
_IN_BYTES = "--pointer ptr --size xsize / $bytes, ysize --pitch pitch"
_NOT_PADDED = "xsize * $bytes <= pitch && (pitch % 512 || pitch - xsize >= 512)"
#: The rows for each group of types. The first row whose members exist and whose --if holds is used.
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
        f"{_CONTINUOUS_MAT} && dims == 3 --size size.p[2], size.p[1], size.p[0]",
        f"{_CONTINUOUS_MAT} && dims == 4 --size size.p[3], size.p[2], size.p[1] * size.p[0]",
    ),
}

#: The rows that the user has given, by their type. Such a row replaces the type's built-in ones.
user_rows: dict[str, Row] = {}


@functools.lru_cache(maxsize=None)
def built_in() -> dict[str, list[Row]]:
    return {
        name: [parse(COMMANDS["textype"], f"{name} {row}").options for row in rows]
        for names, rows in _LIBRARIES.items()
        for name in names.split()
    }


def spelling(name: str) -> str:
    """Returns one standard spelling for all the ways in which a type's name may be typed."""
    name = re.sub(r"^(struct|class|union)\s+", "", name.strip().strip("'\"")).lstrip(":")
    return re.sub(r"\s*([<>,*:])\s*", r"\1", name)


def rows_for(type_: gdb.Type) -> list[Row]:
    """Returns the rows for a type.

    A user's row may name any typedef on the way to the class, or the class itself with or without
    its template arguments.
    """
    if type_.strip_typedefs().code != gdb.TYPE_CODE_STRUCT:
        return []
    names = [bare_name(type_)]
    while type_.code == gdb.TYPE_CODE_TYPEDEF:
        type_ = type_.target()
        names.append(bare_name(type_))
    names += [names[-1].partition("<")[0], library_class(type_)]
    for name in map(spelling, names) if user_rows else ():
        if name in user_rows:
            return [user_rows[name]]
    return built_in().get(names[-1] or names[-2], [])


def has_user_row(type_: gdb.Type) -> bool:
    return any(row is own for row in rows_for(type_) for own in user_rows.values())


def is_sequence(row: Row) -> bool:
    """Whether the row describes elements that simply lie side by side, as a vector's do."""
    return set(row) <= {"pointer", "size", "if"} and "," not in row.get("size", "")
