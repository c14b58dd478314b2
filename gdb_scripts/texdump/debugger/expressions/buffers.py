"""Makes a reference from a pointer, an array or an image class.

The reference carries all that the type tells of the format, size and strides, so the user need not
give them as options. An image class is one that textypes.py describes, such as cv::cuda::GpuMat.
"""

from __future__ import annotations

import contextlib
from typing import NamedTuple, Sequence

import gdb

from ...errors import Error
from ...language import grammar, reader
from ...native import lib
from ...native.texture import Reference
from ..session import any_session
from ..target import cuda_gdb
from . import containers, formats, mdspans, syntax, textypes
from .kinds import CLASSES, bare_name, code, data_members
from .memory import space_of
from .operators import Evaluator, Span, span_of

#: The addresses in these spaces mean nothing outside the kernel. A generic address may be in one.
_KERNEL_SPACES = ("shared", "local", "constant", "parameter")
#: In a kernel, a lower address is taken for an offset in one of those spaces, not a generic one.
_KERNEL_OFFSET_LIMIT = 1 << 24
#: An inner array of up to this many elements is one texel's channels, and a longer one is a row.
_MOST_TEXEL_LENGTH = 4
_MOST_FIELDS_LISTED = 16
_MAY_BE_UNSET = "it may be uninitialised or overwritten"


class Reading(NamedTuple):
    """The options that change how a type is read: --as, --field, and whether --size is given."""

    format: lib.td_format | None = None
    field: str | None = None
    sized: bool = False


def is_image(type_: gdb.Type) -> bool:
    """Whether the table in textypes.py has this class as more than a plain sequence."""
    return not all(map(textypes.is_sequence, textypes.rows_for(type_)))


def innermost(element: gdb.Type) -> gdb.Type:
    while element.strip_typedefs().code == gdb.TYPE_CODE_ARRAY:
        element = element.strip_typedefs().target()
    return element


def of_pointer(pointer: gdb.Value, name: str, reading: Reading | None) -> Reference:
    """Returns a pointer's reference. With no `reading`, it says only where the bytes are."""
    reference = _address_reference(pointer, name)
    if reading is None:
        return reference
    target = _pointee(pointer)
    first = pointer.dereference() if target.sizeof and target.code != gdb.TYPE_CODE_VOID else None
    # `float (*p)[3]` has three channels, whereas `float (*p)[640]` has rows.
    while (
        first is not None
        and code(first) == gdb.TYPE_CODE_ARRAY
        and _length(first) > _MOST_TEXEL_LENGTH
    ):
        first = first[0]
    return reference._replace(typed=_element_typing(first, name, reading))


def of_span(span: Span, name: str, reading: Reading | None) -> Reference:
    """Returns the reference for an array or a vector. Nested arrays give it more axes."""
    if containers.is_opaque(innermost(span.element_type)):
        raise Error(f"the elements of {name} do not lie side by side: name one of them")
    if span.length == 0 and code(span.start) != gdb.TYPE_CODE_ARRAY:
        raise Error(f"{name} is empty: stop after it has been filled")
    pointer = span.pointer
    if pointer is None:
        raise Error(f"{name} is not in the program's memory: name an array or a pointer that is")
    reference = _address_reference(pointer, name)._replace(
        size=span.length * span.element_type.sizeof or None
    )
    if reading is None:
        return reference
    first, extents, strides = pointer.dereference(), [span.length], [span.element_type.sizeof]
    inner = span_of(first, name) if first.type.sizeof else None
    # A std::array of a few numbers is a texel, as a float4 is.
    while inner and code(inner.start) == gdb.TYPE_CODE_ARRAY:
        if (
            code(first) != gdb.TYPE_CODE_ARRAY
            and inner.length <= _MOST_TEXEL_LENGTH
            and not reading.field
        ):
            break
        first = inner.start[0]
        extents.append(inner.length)
        strides.append(first.type.sizeof)
        inner = span_of(first, name)
    typed = _element_typing(first, name, reading)
    # Read as another format, an array is just its bytes.
    if span.length and (reading.field or not reading.format):
        _set_indices(typed, extents, strides, name)
    return reference._replace(typed=typed)


def of_image(value: gdb.Value, name: str, reading: Reading) -> Reference:
    """Returns the reference for an image class, by the first of its rows whose --if holds."""
    rows, members = textypes.rows_for(value.type), Evaluator(value)
    if "mdspan" in rows[0]:
        pointer, extents, strides = mdspans.indices(value, name)
        typed = _element_typing(pointer.dereference(), name, reading)
        size = _pointee(pointer).sizeof
        _set_indices(typed, extents or [1], [each * size for each in strides] or [size], name)
        return _address_reference(pointer, name)._replace(typed=typed)
    for row in rows:
        if "$bytes" in "".join(row.values()):
            members.variables["$bytes"] = _texel_bytes(row, members, name, reading)
        if "$row" in "".join(row.values()):
            members.variables["$row"] = _recorded_row(row, members)
        if "if" not in row or members.read_text(row["if"]):
            reference = _by_row(row, members, name, reading)
            is_guess = row is textypes.built_in()["cudaPitchedPtr"][-1] and not reading.sized
            return reference._replace(
                doubt=_pitched_pointer_doubt(members, name) if is_guess else ""
            )
    raise Error(f"{name} is not a {bare_name(value.type)} that texdump can read: {_MAY_BE_UNSET}")


def _recorded_row(row: textypes.Row, members: Evaluator) -> int:
    """Returns the bytes in a row that the allocation was asked for, or 0 if no recording tells."""
    pointer, _ = members.pointer_and_length(row["pointer"])
    if pointer is None or code(pointer) not in (gdb.TYPE_CODE_PTR, gdb.TYPE_CODE_INT):
        return 0
    with any_session() as session:
        return lib.td_recorded_row(session.target, int(pointer))


def _pitched_pointer_doubt(members: Evaluator, name: str) -> str:
    """Returns a note if a cudaPitchedPtr's xsize, taken to count bytes, may count elements."""
    width, height, pitch, texel = (
        int(members.read_text(each)) for each in ("xsize", "ysize", "pitch", "$bytes")
    )
    if texel == 1 or width * texel > pitch:
        return ""
    return (
        f"{name} is {width // texel}x{height} if its xsize counts bytes, as cudaMalloc3D's does "
        f"and as is assumed here, but {width}x{height} if it counts elements: for that, give "
        f"--size {width},{height}. A recording tells which it is"
    )


def _row_format(row: textypes.Row, members: Evaluator, reading: Reading) -> lib.td_format | None:
    if "opencv" not in row:
        return reader.texel_format(row["as"]) if "as" in row else None
    try:
        return formats.of_opencv(int(members.read_text(row["opencv"])), formats.opencv_version())
    except Error:
        if (
            reading.format and reading.sized
        ):  # With these options, the class's format is not needed.
            return None
        raise


def _texel_bytes(row: textypes.Row, members: Evaluator, name: str, reading: Reading) -> int:
    format_ = reading.format or _row_format(row, members, reading)
    if format_:
        return lib.td_format_bytes(format_)
    pointer, _ = members.pointer_and_length(row["pointer"])
    element = _pointee(pointer) if pointer and code(pointer) == gdb.TYPE_CODE_PTR else None
    if element is None or element.code == gdb.TYPE_CODE_VOID:
        raise Error(f"the type of {name} gives no texel format; give --as")
    return element.sizeof


def _by_row(row: textypes.Row, members: Evaluator, name: str, reading: Reading) -> Reference:
    size = [
        int(members.read_text(each)) for each in grammar.split_list(row.get("size", "")) if each
    ]
    pitch = int(members.read_text(row["pitch"])) if "pitch" in row else 0
    pointer, length = members.pointer_and_length(row["pointer"])
    if pointer is None or code(pointer) not in (gdb.TYPE_CODE_PTR, gdb.TYPE_CODE_INT):
        raise Error(f"{row['pointer']}, in {name}, is not a pointer: correct its textype")
    size = [] if reading.sized else size
    if not pointer or 0 in size:
        raise Error(f"{name} is empty: stop after it has been filled")
    if not all(0 < each < 1 << 32 for each in size) or not 0 <= pitch < 1 << 64:
        sides = "x".join(map(str, size)) or "its"
        raise Error(f"{name} claims {sides} texels in rows {pitch} bytes apart: {_MAY_BE_UNSET}")

    own = _row_format(row, members, reading)
    if code(pointer) == gdb.TYPE_CODE_PTR and (reading.field or not own):
        reference = of_pointer(pointer, name, reading)
    else:
        reference = _address_reference(pointer, name)
    typed = (reference.typed or lib.td_typed(own or lib.td_format())).copy(
        size_axes=len(size),
        size=tuple(size),
        pitch=pitch,
        order=reader.order(row["layout"]) if "layout" in row else b"",
    )
    known = length * _pointee(pointer).sizeof if length else None
    return reference._replace(size=known, typed=typed, bgr="opencv" in row)


def _pointee(pointer: gdb.Value) -> gdb.Type:
    return pointer.type.strip_typedefs().target().strip_typedefs()


def _length(array: gdb.Value) -> int:
    return array.type.sizeof // max(array.type.strip_typedefs().target().sizeof, 1)


def _set_indices(
    typed: lib.td_typed, extents: Sequence[int], strides: Sequence[int], name: str
) -> None:
    fits = all(0 < each < 1 << 32 for each in extents)
    if not fits or not all(0 <= each < 1 << 64 for each in strides):
        problem = "stop after it has been filled" if 0 in extents else _MAY_BE_UNSET
        raise Error(f"{name} claims {' by '.join(map(str, extents))} elements: {problem}")
    typed.rank = len(extents)
    typed.extents = tuple(extents[: lib.TD_MOST_INDICES])
    typed.strides = tuple(strides[: lib.TD_MOST_INDICES])


def _element_typing(first: gdb.Value | None, name: str, reading: Reading) -> lib.td_typed:
    """Returns the format, offset and spacing of texels, from the first element's type.

    The element itself stays unread.
    """
    is_struct = first is not None and code(first) in CLASSES
    if reading.field and not is_struct:
        raise Error(f"--field is for a buffer of structs, which {name} is not")
    if first is None:
        return lib.td_typed()
    part = Evaluator(first).value_of_text(reading.field) if reading.field else first
    offset = int(part.address) - int(first.address or 0) if part.address is not None else -1
    if not 0 <= offset <= first.type.sizeof - part.type.sizeof:
        raise Error(f"--field {reading.field} is not whole bytes inside each element of {name}")
    own = formats.of_type(part.type)
    if not own and not reading.format and code(part) in CLASSES:
        fields = [each.name for each in data_members(part.type) if each.name]
        before = f"{reading.field}." if reading.field else ""
        raise Error(
            f"{bare_name(part.type) or 'the struct'} in {name} is not a texel format: give --as, "
            "or --field with one of "
            f"{', '.join(before + each for each in fields[:_MOST_FIELDS_LISTED])}"
        )
    format_ = (reading.format if reading.field else None) or own
    if reading.field and format_ and offset + lib.td_format_bytes(format_) > first.type.sizeof:
        raise Error(f"read as that format, --field {reading.field} reaches into the next element")
    padded = own and not reading.format and lib.td_format_bytes(own) < first.type.sizeof
    element = first.type.sizeof if reading.field or padded else 0
    return lib.td_typed(format_ or lib.td_format(), offset, element)


def _address_reference(pointer: gdb.Value, name: str) -> Reference:
    """Returns a reference with only the pointer's address and, in a kernel, its address space."""
    address, space = int(pointer), None
    if code(pointer) == gdb.TYPE_CODE_PTR and cuda_gdb.on_device():
        space = space_of(pointer.type.strip_typedefs().target())
        if not space:  # A cast has dropped the address space.
            space = _space_of_operands(name) if address < _KERNEL_OFFSET_LIMIT else "generic"
    space = space if space in (*_KERNEL_SPACES, "generic") else None
    if address <= 0 and space not in _KERNEL_SPACES:
        raise Error(
            f"{name} is {address}, which names no texture: stop after it has been created (texinfo "
            "lists the live handles)"
        )
    return Reference("pointer", address, name, space=space)


def _space_of_operands(text: str) -> str | None:
    """Returns the one address space that an expression or its variables name, or else None."""
    spaces = {each for each in _KERNEL_SPACES if f"@{each}" in text}
    for name in syntax.names(text) if not spaces else ():
        with contextlib.suppress(gdb.error):
            value = gdb.parse_and_eval(name)
            if code(value) in (gdb.TYPE_CODE_ARRAY, gdb.TYPE_CODE_STRUCT):
                spaces.add(space_of(innermost(value.type)) or "")
    return spaces.pop() if len(spaces) == 1 else None
