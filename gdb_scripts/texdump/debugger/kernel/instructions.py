"""Hopper's texture and surface instructions, from the text that cuda-gdb disassembles them to."""

from __future__ import annotations

import re
import struct
from typing import Callable, NamedTuple

from ...errors import Error
from ...native import lib
from ...native.access import Access

ARCHITECTURE = "sm_90"
#: Gives a register's or a predicate's bits by its name.
Registers = Callable[[str], int]

_PARTS = re.compile(r"\s*(?:@(!?)(U?P\w)\s+)?(\w+)([\w.]*)([^;]*)")
_ACCESSES = ("TEX", "TLD", "TLD4", "TXD", "SULD", "SUST")
_FETCH = re.compile(r"(?:P\d,)?R\w+,R\w+,(R\w+),(?:(R\w+),)?(UR\d+),0x0,(\w+)(?:,(0x[1-9a-f]))?")
_READ = re.compile(r"R\w+,?\[(?P<at>R\w+)\],(?P<handle>UR\d+),0x0")
_WRITE = re.compile(r"\[(?P<at>R\w+)\],(?P<value>R\w+),(?P<handle>UR\d+),0x0")
_SURFACE = re.compile(
    r"\.D\.BA\.([123]D|[12]D_ARRAY)(?:\.[US]?(8|16|32|64|128))?"
    r"(?:\.(?:STRONG|WEAK|SM|GPU|SYS))*(?:\.(TRAP|IGN))?"
)
#: A shape, and its count of coordinates.
_GEOMETRIES = {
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
    text: str
    negated: bool
    predicate: str
    name: str
    #: With their dots.
    modifiers: str
    #: Without spaces.
    operands: str

    @property
    def is_access(self) -> bool:
        return self.name in _ACCESSES

    def runs(self, registers: Registers) -> bool:
        return (self.predicate.endswith("PT") or bool(registers(self.predicate))) != self.negated


def parse(text: str) -> Instruction:
    parts = _PARTS.match(text)
    if not parts:
        return Instruction(text, False, "PT", "", "", "")
    operands = re.sub(r"\s|\.reuse", "", parts[5])
    return Instruction(text, bool(parts[1]), parts[2] or "PT", parts[3], parts[4], operands)


def decode(instruction: Instruction, registers: Registers) -> Access:
    """Any form that the compiler has not been seen to give CUDA's functions is refused."""

    def row(first: str, form: str) -> tuple[float, ...]:
        """The registers from this one on, as a struct format has them."""
        count = -(-struct.calcsize(form) // 4)
        names = () if first == "RZ" else (f"R{int(first[1:]) + i}" for i in range(count))
        data = b"".join(registers(name).to_bytes(4, "little") for name in names)
        return struct.unpack_from("<" + form, data.ljust(4 * count, b"\0"))

    reader = _surface_access if instruction.name in ("SULD", "SUST") else _fetch
    well_formed = not re.search(r"\bR(?!(Z|\d{1,3})\b)", instruction.operands)
    found = reader(instruction, row) if well_formed else None
    if not found:
        raise Error(f"texdump does not know this form of instruction: {instruction.text.strip()}")
    handle, geometry, query = found
    return Access(registers(handle), geometry, query)


_Row = Callable[[str, str], "tuple[float, ...]"]


def _shape(name: str) -> int:
    shape: int = getattr(lib, f"TD_FETCH_{name}")
    return shape


def _fetch(instruction: Instruction, row: _Row) -> tuple[str, str, lib.td_query] | None:
    operands = _FETCH.fullmatch(instruction.operands)
    if not operands or operands[4] not in _GEOMETRIES:
        return None
    first, second, handle, geometry, mask = operands.groups()
    shape, axes = _GEOMETRIES[geometry]
    form = instruction.name + instruction.modifiers.replace(".NODEP", "")
    call = lib.td_kernel_call(lib.TD_ACCESS_FETCH, _shape(shape), mask=int(mask or "0xf", 16))
    query = lib.td_query(axes, has_layer="LAYERED" in shape)
    layer = "I" * query.has_layer
    if bool(second) != (form in ("TEX.LL", "TXD")):
        return None
    if form == "TLD.LZ" and shape == "1D":
        call.shape, query.at = lib.TD_FETCH_LINEAR, row(first, "i")
    elif form in ("TLD4.R", "TLD4.G", "TLD4.B", "TLD4.A") and shape == "2D":
        call.shape, call.component = lib.TD_FETCH_GATHER, "RGBA".index(form[-1])
        query.at = row(first, "2f")
    elif form == "TXD" and axes < 3:
        given, slopes = row(first, f"{axes}f{layer}"), row(second, f"{2 * axes}f")
        query.at, query.layer = given[:axes], int(given[-1]) if layer else 0
        query.has_gradient, query.dx, query.dy = True, slopes[::2], slopes[1::2]
    elif form in ("TEX.LL", "TEX.LZ"):
        given, lod = row(first, f"{layer}{axes}f"), row(second or "RZ", "f")[0]
        query.at, query.layer = given[-axes:], int(given[0]) if layer else 0
        if lod != -lib.TD_BELOW_ALL_LEVELS:
            query.has_lod, query.lod = True, lod
    else:
        return None
    query.call = call
    return handle, geometry, query


def _surface_access(instruction: Instruction, row: _Row) -> tuple[str, str, lib.td_query] | None:
    writes = instruction.name == "SUST"
    operands = (_WRITE if writes else _READ).fullmatch(instruction.operands)
    modifiers = _SURFACE.fullmatch(instruction.modifiers)
    if not operands or not modifiers:
        return None
    geometry, bits, boundary = modifiers.groups()
    shape, axes = _GEOMETRIES[geometry]
    boundaries = {"TRAP": lib.TD_BOUNDARY_TRAP, "IGN": lib.TD_BOUNDARY_ZERO}
    call = lib.td_kernel_call(
        lib.TD_ACCESS_WRITE if writes else lib.TD_ACCESS_READ,
        _shape(shape),
        bytes=int(bits or 32) // 8,
        boundary=boundaries.get(boundary, lib.TD_BOUNDARY_CLAMP),
    )
    if writes:
        call.written = tuple(map(int, row(operands["value"], f"{call.bytes}B")))
    layered = "LAYERED" in shape
    given = row(operands["at"], f"{axes}i" + "I" * layered)
    query = lib.td_query(axes, given[:axes], layered, int(given[-1]) if layered else 0, call=call)
    return operands["handle"], geometry, query
