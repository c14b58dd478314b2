"""Decodes Hopper's texture and surface instructions from cuda-gdb's disassembly.

Code that is built without -G has no call whose arguments could be read. So the handle and the
coordinates are taken from the registers that the instruction names. This module does not import
gdb: its caller passes a function that reads the registers.
"""

from __future__ import annotations

import re
import struct
from typing import Callable, NamedTuple

from ...errors import Error
from ...native import lib
from ...native.access import Access

ARCHITECTURE = "sm_90"
#: A function that returns the bits of a register or a predicate, given its name.
Registers = Callable[[str], int]

_REGISTER_BYTES = 4
#: A surface instruction that names no width moves this many bits.
_DEFAULT_SURFACE_BITS = 32
#: A fetch that names no mask returns all four channels.
_ALL_CHANNELS = "0xf"

#: The groups are the predicate's "!", the predicate, the name, the modifiers and the operands.
_INSTRUCTION_PARTS = re.compile(r"\s*(?:@(!?)(U?P\w)\s+)?(\w+)([\w.]*)([^;]*)")
_ACCESSES = ("TEX", "TLD", "TLD4", "TXD", "SULD", "SUST")
#: The groups are the first and second source registers, the handle's register, the geometry and the
#: mask of channels.
_FETCH_OPERANDS = re.compile(
    r"(?:P\d,)?R\w+,R\w+,(R\w+),(?:(R\w+),)?(UR\d+),0x0,(\w+)(?:,(0x[1-9a-f]))?"
)
_READ_OPERANDS = re.compile(r"R\w+,?\[(?P<at>R\w+)\],(?P<handle>UR\d+),0x0")
_WRITE_OPERANDS = re.compile(r"\[(?P<at>R\w+)\],(?P<value>R\w+),(?P<handle>UR\d+),0x0")
#: The groups are the geometry, the width in bits and the boundary mode.
_SURFACE_MODIFIERS = re.compile(
    r"\.D\.BA\.([123]D|[12]D_ARRAY)(?:\.[US]?(8|16|32|64|128))?"
    r"(?:\.(?:STRONG|WEAK|SM|GPU|SYS))*(?:\.(TRAP|IGN))?"
)
#: For each geometry, the end of its TD_FETCH_ constant and its number of coordinates.
_GEOMETRY_SHAPES = {
    "1D": ("1D", 1),
    "2D": ("2D", 2),
    "3D": ("3D", 3),
    "CUBE": ("CUBE", 3),
    "ARRAY_1D": ("1D_LAYERED", 1),
    "1D_ARRAY": ("1D_LAYERED", 1),
    "ARRAY_2D": ("2D_LAYERED", 2),
    "2D_ARRAY": ("2D_LAYERED", 2),
    "ARRAY_CUBE": ("CUBE_LAYERED", 3),
}


class Instruction(NamedTuple):
    """One line of disassembly, split into its parts."""

    text: str
    negated: bool
    predicate: str
    name: str
    #: The modifiers keep their dots, as in ".LL".
    modifiers: str
    #: The operands have their spaces removed.
    operands: str

    @property
    def is_access(self) -> bool:
        return self.name in _ACCESSES

    def runs(self, registers: Registers) -> bool:
        """Returns whether the predicate lets this thread run it. PT and UPT are always true."""
        return (self.predicate.endswith("PT") or bool(registers(self.predicate))) != self.negated


def parse(text: str) -> Instruction:
    parts = _INSTRUCTION_PARTS.match(text)
    if not parts:
        return Instruction(text, False, "PT", "", "", "")
    operands = re.sub(r"\s|\.reuse", "", parts[5])
    return Instruction(text, bool(parts[1]), parts[2] or "PT", parts[3], parts[4], operands)


def decode(instruction: Instruction, registers: Registers) -> Access:
    """Returns the access that an instruction is about to make.

    It refuses any form that the compiler has not been seen to produce for CUDA's functions.
    """

    def unpack(first: str, struct_format: str) -> tuple[float, ...]:
        """Unpacks consecutive registers from `first` on. The register RZ reads as zeros."""
        count = -(-struct.calcsize(struct_format) // _REGISTER_BYTES)
        names = () if first == "RZ" else (f"R{int(first[1:]) + i}" for i in range(count))
        data = b"".join(registers(name).to_bytes(_REGISTER_BYTES, "little") for name in names)
        return struct.unpack_from("<" + struct_format, data.ljust(_REGISTER_BYTES * count, b"\0"))

    reader = _surface_access if instruction.name in ("SULD", "SUST") else _fetch
    well_formed = not re.search(r"\bR(?!(Z|\d{1,3})\b)", instruction.operands)
    found = reader(instruction, unpack) if well_formed else None
    if not found:
        raise Error(f"texdump does not know this form of instruction: {instruction.text.strip()}")
    handle, geometry, query = found
    return Access(registers(handle), geometry, query)


_Unpacker = Callable[[str, str], "tuple[float, ...]"]


def _shape(name: str) -> int:
    shape: int = getattr(lib, f"TD_FETCH_{name}")
    return shape


def _fetch(instruction: Instruction, unpack: _Unpacker) -> tuple[str, str, lib.td_query] | None:
    """Returns a fetch's handle register, geometry and query, or None if its form is unknown."""
    operands = _FETCH_OPERANDS.fullmatch(instruction.operands)
    if not operands or operands[4] not in _GEOMETRY_SHAPES:
        return None
    first, second, handle, geometry, mask = operands.groups()
    shape, axes = _GEOMETRY_SHAPES[geometry]
    form = instruction.name + instruction.modifiers.replace(".NODEP", "")
    call = lib.td_kernel_call(
        lib.TD_ACCESS_FETCH, _shape(shape), mask=int(mask or _ALL_CHANNELS, 16)
    )
    query = lib.td_query(axes, has_layer="LAYERED" in shape)
    layer = "I" * query.has_layer
    if bool(second) != (form in ("TEX.LL", "TXD")):
        return None
    if form == "TLD.LZ" and shape == "1D":
        call.shape, query.at = lib.TD_FETCH_LINEAR, unpack(first, "i")
    elif form in ("TLD4.R", "TLD4.G", "TLD4.B", "TLD4.A") and shape == "2D":
        call.shape, call.component = lib.TD_FETCH_GATHER, "RGBA".index(form[-1])
        query.at = unpack(first, "2f")
    elif form == "TXD" and axes < 3:
        values, gradients = unpack(first, f"{axes}f{layer}"), unpack(second, f"{2 * axes}f")
        query.at, query.layer = values[:axes], int(values[-1]) if layer else 0
        query.has_gradient, query.dx, query.dy = True, gradients[::2], gradients[1::2]
    elif form in ("TEX.LL", "TEX.LZ"):
        values, lod = unpack(first, f"{layer}{axes}f"), unpack(second or "RZ", "f")[0]
        query.at, query.layer = values[-axes:], int(values[0]) if layer else 0
        if lod != -lib.TD_BELOW_ALL_LEVELS:
            query.has_lod, query.lod = True, lod
    else:
        return None
    query.call = call
    return handle, geometry, query


def _surface_access(
    instruction: Instruction, unpack: _Unpacker
) -> tuple[str, str, lib.td_query] | None:
    """Returns the same as `_fetch`, for a read or a write of a surface."""
    writes = instruction.name == "SUST"
    operands = (_WRITE_OPERANDS if writes else _READ_OPERANDS).fullmatch(instruction.operands)
    modifiers = _SURFACE_MODIFIERS.fullmatch(instruction.modifiers)
    if not operands or not modifiers:
        return None
    geometry, bits, boundary = modifiers.groups()
    shape, axes = _GEOMETRY_SHAPES[geometry]
    boundaries = {"TRAP": lib.TD_BOUNDARY_TRAP, "IGN": lib.TD_BOUNDARY_ZERO}
    call = lib.td_kernel_call(
        lib.TD_ACCESS_WRITE if writes else lib.TD_ACCESS_READ,
        _shape(shape),
        bytes=int(bits or _DEFAULT_SURFACE_BITS) // 8,
        boundary=boundaries.get(boundary, lib.TD_BOUNDARY_CLAMP),
    )
    if writes:
        call.written = tuple(map(int, unpack(operands["value"], f"{call.bytes}B")))
    layered = "LAYERED" in shape
    values = unpack(operands["at"], f"{axes}i" + "I" * layered)
    query = lib.td_query(axes, values[:axes], layered, int(values[-1]) if layered else 0, call=call)
    return operands["handle"], geometry, query
