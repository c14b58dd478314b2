"""Hopper's instructions, as nvcc 13.0 gives them for each call, with that call's arguments."""

import contextlib
import random
import struct

import pytest
from texdump.debugger.kernel import instructions
from texdump.errors import Error
from texdump.native import enum_name

#: An instruction, what R8 and the registers after it hold, and what is expected of the query.
CASES = [
    ("TEX.LL RZ,R6,R8,R10,UR4,0x0,2D,0x3", (1.5, 2.5, -32.0), "2d", {"at": [1.5, 2.5], "mask": 3}),
    ("TEX.LL P0, RZ, R7, R8, R10, UR4, 0x0, 2D, 0x4 ;", (1.0, 2.0, 0.5), "2d", {"lod": 0.5}),
    ("TEX.LZ R2,R0,RZ,UR4,0x0,3D", (9.0,), "3d", {"at": [0, 0, 0], "lod": 0, "mask": 15}),
    (
        "TEX.LL R6,R4,R8,R12,UR4,0x0,ARRAY_CUBE",
        (3, 1.0, 0.5, -0.25, 2.0),
        "cube_layered",
        {"layer": 3, "at": [1, 0.5, -0.25], "lod": 2},
    ),
    ("@!P0 TLD.LZ R2,R0,R8.reuse,UR4,0x0,1D", (-7,), "linear", {"at": [-7]}),
    ("TLD4.B R2,R0,R8,UR4,0x0,2D", (1.0, 2.0), "gather", {"component": 2, "at": [1, 2]}),
    (
        "TXD R2,R0,R8,R12,UR4,0x0,ARRAY_2D",
        (0.5, 0.25, 4, 0, 1.0, 2.0, 3.0, 4.0),
        "2d_layered",
        {"at": [0.5, 0.25], "layer": 4, "dx": [1, 3], "dy": [2, 4]},
    ),
    (
        "SULD.D.BA.2D_ARRAY.128.STRONG.SM.TRAP R0,[R8],UR4,0x0",
        (32, -1, 5),
        "2d_layered",
        {"at": [32, -1], "layer": 5, "bytes": 16, "boundary": 2},
    ),
    ("SULD.D.BA.1D.U8.STRONG.SM R0[R8],UR4,0x0", (3,), "1d", {"bytes": 1, "boundary": 1}),
    (
        "SUST.D.BA.3D.U16.STRONG.SM.IGN [R8],R11,UR4,0x0",
        (2, 3, 4, 0x01020304),
        "3d",
        {"at": [2, 3, 4], "written": [4, 3, 0], "boundary": 0},
    ),
]


def registers(values, **others):
    packed = (struct.pack("<f" if isinstance(each, float) else "<i", each) for each in values)
    known = {f"R{8 + i}": int.from_bytes(each, "little") for i, each in enumerate(packed)}
    return {**known, "UR4": 77, **others}.__getitem__


@pytest.mark.parametrize(("text", "values", "shape", "expected"), CASES)
def test_operands(text, values, shape, expected):
    handle, _, query = instructions.decode(instructions.parse(text), registers(values))
    assert (handle, enum_name("TD_FETCH_", query.call.shape)) == (77, shape)
    assert query.has_lod == ("lod" in expected) and query.has_gradient == ("dx" in expected)
    for name, value in expected.items():
        found = getattr(query if hasattr(query, name) else query.call, name)
        assert (found[: len(value)] if isinstance(value, list) else found) == value, name


def test_predicates():
    bits = registers((), P0=1, P1=0)
    texts = ("EXIT", "@P0 EXIT", "@!P0 EXIT", "@P1 EXIT", "@!P1 EXIT", "@!PT EXIT")
    assert [instructions.parse(each).runs(bits) for each in texts] == [1, 1, 0, 0, 1, 0]


@pytest.mark.parametrize(
    "text",
    [
        "TEX.LL.AOFFI R2,R0,R8,R10,UR4,0x0,2D",
        "TEX.LL.DC R2,R0,R8,R10,UR4,0x0,2D",
        "TEX.F16.RN.LL R2,R0,R8,R10,UR4,0x0,2D",
        "TEX.SCR.LL RZ,R5,R2,R0,0x0,0x58,2D,0x1",
        "TEX.LL R2,R0,R8,R10,UR4,0x4,2D",
        "TLD.LZ R2,R0,R8,UR4,0x0,2D",
        "TLD4.R R2,R0,R8,UR4,0x0,CUBE",
        "SULD.P.2D.STRONG.SM.TRAP.R R0,[R8],UR4,0x0",
        "SUST.D.2D.STRONG.SM.TRAP [R8],R0,UR4,0x0",
    ],
)
def test_other_forms_are_refused(text):
    with pytest.raises(Error, match="does not know this form"):
        instructions.decode(instructions.parse(text), lambda _: 0)


def test_damaged_text_is_refused_or_decoded():
    chance, decoded = random.Random(0), 0
    texts = [text for text, *_ in CASES]
    for _ in range(20_000):
        text = chance.choice(texts)
        for _ in range(chance.randint(1, 3)):
            at, other = chance.randrange(len(text) + 1), chance.choice(texts)
            start = chance.randrange(len(other))
            text = (
                text[:at]
                + other[start : start + chance.randint(0, 4)]
                + text[at + chance.randint(0, 4) :]
            )
        instruction = instructions.parse(text)
        with contextlib.suppress(Error):
            query = instructions.decode(instruction, lambda _: chance.getrandbits(32)).query
            decoded += 1
            assert instruction.is_access and 1 <= query.axes <= 3, text
            assert query.call.mask or query.call.bytes in (1, 2, 4, 8, 16), text
    assert 100 < decoded < 10_000
