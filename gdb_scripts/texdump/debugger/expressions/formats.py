"""Works out the texel format of a C++ type, such as float4, or of one of OpenCV's type codes."""

from __future__ import annotations

import re

import gdb

from ...errors import Error
from ...native import lib
from ..target.names import file_of
from .kinds import bare_name, data_members, is_reference

#: These 16-bit floats are known by name, since their bits alone do not say what they are.
_BY_NAME = {
    **dict.fromkeys(("__half", "__half_raw", "half", "Half", "half_t", "float16_t"), "float16"),
    **dict.fromkeys(("__nv_bfloat16", "__nv_bfloat16_raw", "BFloat16", "bfloat16_t"), "bfloat16"),
    "__bf16": "bfloat16",
}
#: A class with such a name is some other small float, so the integer inside it is not its value.
_OTHER_FLOAT = re.compile(r"(?i)half|b?f(loat|p)?_?(4|6|8|16)(?!\d)|e\dm\d")
_INTEGER_CODES = (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR, gdb.TYPE_CODE_ENUM)
#: OpenCV calls the kind of number a depth. These are in the order of their codes.
_OPENCV_DEPTHS = (
    "uint8 int8 uint16 int16 int32 float32 float64 float16 bfloat16 bool uint64 int64 uint32"
)
#: A type code is the low bits of a matrix's flags: the depth, and above it the channels less one.
_OPENCV_TYPE_MASK = 0xFFF
_OPENCV_4_DEPTH_BITS = 3
_OPENCV_5_DEPTH_BITS = 5


def _numbers(type_: gdb.Type) -> tuple[str, int] | None:
    """Returns the type and the count of the numbers that a type starts with.

    It returns None unless they are all of one type and lie side by side.
    """
    type_ = type_.strip_typedefs()
    name, bits = bare_name(type_).partition("<")[0].rpartition("::")[2], 8 * type_.sizeof
    if name in _BY_NAME and bits == 16:
        return _BY_NAME[name], 1
    if type_.code in _INTEGER_CODES and bits <= 64:
        return f"{'int' if int(gdb.Value(-1).cast(type_)) < 0 else 'uint'}{bits}", 1
    if type_.code == gdb.TYPE_CODE_BOOL and bits == 8:
        return "bool", 1
    if type_.code == gdb.TYPE_CODE_FLT and bits <= 64:
        return f"float{bits}", 1
    if type_.code in (gdb.TYPE_CODE_ARRAY, gdb.TYPE_CODE_COMPLEX):
        return _joined([(type_.target(), 0, type_.sizeof // max(type_.target().sizeof, 1))])
    if type_.code not in (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION):
        return None
    fields = [(each, each.type) for each in data_members(type_) if _has_data(each)]
    if any(field.bitsize or field.bitpos is None for field, _ in fields):
        return None
    parts = [(inner, (field.bitpos or 0) // 8, 1) for field, inner in fields if inner is not None]
    # A union such as { x, r, s } counts if all its members give the same answer.
    if type_.code == gdb.TYPE_CODE_UNION:
        readings = {_joined([part]) for part in parts}
        return readings.pop() if len(readings) == 1 else None
    found = _joined(parts)
    is_other_float = found and found[0] in ("uint8", "uint16") and _OTHER_FLOAT.search(name)
    return None if is_other_float else found


def _has_data(field: gdb.Field) -> bool:
    inner = field.type.strip_typedefs() if field.type is not None else None
    is_class = inner is not None and inner.code == gdb.TYPE_CODE_STRUCT
    return not (inner and is_class) or any(map(_has_data, data_members(inner)))


def _joined(parts: list[tuple[gdb.Type, int, int]]) -> tuple[str, int] | None:
    """Does what `_numbers` does, for a row of parts that each have a type, offset and count."""
    kinds, total = set(), 0
    for type_, offset, count in parts:
        found = None if is_reference(type_) else _numbers(type_)
        if not found:
            return None
        size = lib.td_format_bytes(lib.td_format_parse(found[0].encode()))
        if offset != total * size or (count > 1 and found[1] * size != type_.sizeof):
            return None
        kinds.add(found[0])
        total += found[1] * count
    return (kinds.pop(), total) if len(kinds) == 1 else None


def of_type(type_: gdb.Type) -> lib.td_format | None:
    found = _numbers(type_)
    if not found or not 0 < found[1] <= lib.TD_MOST_CHANNELS:
        return None
    return lib.td_format_parse(f"{found[0]}x{found[1]}".encode())


def of_opencv(code: int, version: int) -> lib.td_format:
    """Returns the format for one of OpenCV's type codes.

    OpenCV 5 has more kinds of number, so its count of channels starts two bits further up.
    """
    shift, names = (
        _OPENCV_5_DEPTH_BITS if version >= 5 else _OPENCV_4_DEPTH_BITS,
        _OPENCV_DEPTHS.split(),
    )
    depth, channels = code & ((1 << shift) - 1), ((code & _OPENCV_TYPE_MASK) >> shift) + 1
    if depth >= len(names) or channels > lib.TD_MOST_CHANNELS:
        raise Error(f"OpenCV's type {code & _OPENCV_TYPE_MASK} is not a texel format; give --as")
    return lib.td_format_parse(f"{names[depth]}x{channels}".encode())


def opencv_version() -> int:
    """Returns the major version of the program's OpenCV, from the name of its library.

    If OpenCV is linked statically, a class that version 5 added tells instead.
    """
    for objfile in gdb.objfiles():
        match = re.search(r"libopencv_\w+\.so\.(\d)", file_of(objfile))
        if match:
            return int(match[1])
    return 5 if "MatShape" in gdb.execute("info types -q ^cv::MatShape$", to_string=True) else 4
