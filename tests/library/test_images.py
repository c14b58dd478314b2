"""A kernel's parameters, as read from the cubins, PTX and fatbins that nvcc writes."""

import ctypes
import json
import subprocess

import pytest
from support import nvcc
from texdump.errors import Error
from texdump.native import lib

TYPES = """
struct Material { char side; double weight; unsigned long long texture; };
struct alignas(16) Tile { float corners[5]; };
struct alignas(64) Map { char bytes[128]; };
struct Table { short entries[1001]; };
"""
#: The parameters of each kernel. `mix` comes after a kernel whose name starts with its own.
KERNELS = {
    "mixed": ["char", "Material", "short", "Tile", "bool", "float4", "float", "float *", "char3"],
    "mix": ["int", "Table", "double"],
    "none": [],
}
#: `varies` tells which of a fatbin's entries was read.
SPECIAL = """
extern "C" __global__ void wide(char, Map) {}
#ifdef __CUDA_ARCH__
struct Varying { char bytes[__CUDA_ARCH__ / 10]; };
#else
struct Varying { char bytes[1]; };
#endif
extern "C" __global__ void varies(Varying) {}
"""
SOURCE = "".join(
    [
        TYPES,
        *(f'extern "C" __global__ void {n}({", ".join(t)}) {{}}\n' for n, t in KERNELS.items()),
        SPECIAL,
    ]
)
CODES = ["sm_75", "sm_80", "sm_86", "compute_75", "compute_89"]
HEAD = ".version 7.8\n.target sm_90\n.address_size 64\n"


def read(image, symbol, architecture=90, forces_ptx=False):
    data = image if isinstance(image, bytes) else image.read_bytes()
    buffer = ctypes.create_string_buffer(data, len(data))
    given = lib.td_image(ctypes.addressof(buffer), len(data), forces_ptx)
    found = lib.td_image_signature(given, architecture, symbol.encode())
    assert found.symbol == symbol.encode()
    return [[each.offset, each.size] for each in found.parameters[: found.count]]


def read_all(image, architecture=90):
    return {name: read(image, name, architecture) for name in KERNELS}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("images")


@pytest.fixture(scope="module")
def expected(folder):
    """The host compiler's offsetof and sizeof, for a struct of each kernel's parameters."""
    lines = ["#include <cstddef>\n#include <cstdio>", TYPES, "int main() {"]
    for name, types in KERNELS.items():
        lines += [f"struct {name} {{", *(f"{t} m{i};" for i, t in enumerate(types)), "};"]
        lines += [
            f'printf("[%zu, %zu]\\n", offsetof({name}, m{i}), sizeof({name}::m{i}));'
            for i in range(len(types))
        ]
    program = nvcc.build("\n".join([*lines, "}"]), folder / "offsets")
    places = map(json.loads, subprocess.check_output([program], text=True).splitlines())
    return {name: [next(places) for _ in types] for name, types in KERNELS.items()}


@pytest.fixture(scope="module", params=["plain", "lz4", "zstd"])
def fatbin(request, folder):
    if request.param == "zstd" and not nvcc.has_zstd():
        pytest.skip("this nvcc does not compress with zstd")
    return nvcc.fatbin(SOURCE, folder / f"{request.param}.fatbin", CODES, request.param)


@pytest.mark.parametrize("options", [["-arch=sm_75"], ["-arch=sm_90", "-G"]])
@pytest.mark.parametrize("kind", ["cubin", "ptx"])
def test_a_cubin_or_ptx(expected, tmp_path, kind, options):
    image = nvcc.build(SOURCE, tmp_path / f"a.{kind}", *options)
    assert read_all(image) == expected
    with pytest.raises(Error, match="does not declare"):
        read(image, "mi")


def test_a_fatbins_cubins_and_ptx(expected, fatbin):
    for architecture in (75, 86, 90):
        assert read_all(fatbin, architecture) == expected
        with pytest.raises(Error, match="does not declare"):
            read(fatbin, "absent", architecture)


def test_the_entry_is_the_one_that_the_driver_would_run(fatbin):
    chosen = {gpu: read(fatbin, "varies", gpu)[0][1] for gpu in (75, 80, 86, 89, 90, 120)}
    assert chosen == {75: 75, 80: 80, 86: 86, 89: 86, 90: 89, 120: 89}
    assert read(fatbin, "varies", 86, forces_ptx=True) == [[0, 75]]
    with pytest.raises(Error, match="no cubin or PTX for sm_70"):
        read(fatbin, "varies", 70)


def test_code_for_one_architecture_serves_no_other(tmp_path):
    image = nvcc.fatbin(SOURCE, tmp_path / "a.fatbin", ["compute_75", "compute_90a"], "plain")
    assert [read(image, "varies", gpu)[0][1] for gpu in (90, 100)] == [90, 75]


def test_entries_of_one_rank_must_agree(tmp_path):
    sources = [f'extern "C" __global__ void {each} {{}}' for each in ("k(int)", "k(long)", "j()")]
    first, second, third = (
        nvcc.fatbin(source, tmp_path / "a.fatbin", ["sm_90"], "plain").read_bytes()
        for source in sources
    )

    def joined(one, other):
        entries = one[16:] + other[16:]
        return one[:8] + len(entries).to_bytes(8, "little") + entries

    assert read(joined(third, second), "k") == read(joined(second, second), "k") == [[0, 8]]
    with pytest.raises(Error, match="two forms"):
        read(joined(first, second), "k")


def test_only_a_cubin_places_a_parameter_of_a_greater_alignment(fatbin):
    # With sm_75, the arguments start at 0x160 in constant memory, and 0x180 is the next multiple.
    assert read(fatbin, "wide", 75) == [[0, 1], [0x180 - 0x160, 128]]
    with pytest.raises(Error, match="aligned to more than 16"):
        read(fatbin, "wide", 90)


def test_a_fatbin_that_is_cut_short(fatbin):
    with pytest.raises(Error, match="damaged"):
        read(fatbin.read_bytes()[:-8], "none")


@pytest.mark.parametrize(
    "text",
    [
        ".entry k { ret; }",
        ".entry k .maxntid 32 { ret; }",
        ".entry k(.param.u8 a,.param.f64 b[0x3],.param .align 16 .b8 c[010],.param .s16 d){ret;}",
        ".entry k(.param .u32 a, .param .u64 .ptr.global.align 64 b, .param .u64 .ptr c) { ret; }",
        '.file 1 "// .entry k()"\n// .entry k()\n/* .entry k() */ .entry j() { ret; }\n'
        ".entry /* ) */ k(.param .u16 $a, // , .param .u8 x\n .param .f32 %b) { ret; }",
    ],
)
def test_written_ptx_agrees_with_its_cubin(tmp_path, text):
    (tmp_path / "a.ptx").write_text(HEAD + text)
    cubin = nvcc.assemble(tmp_path / "a.ptx", "sm_90")
    assert read(tmp_path / "a.ptx", "k") == read(cubin, "k")


@pytest.mark.parametrize(
    "rest",
    [
        "",
        "(.param .u64 a",
        "(.param .u64 a,)",
        "(.param .u64 a .param .u64 b)",
        "(.param .texref a)",
        "(.param .b8 a[])",
        "(.param .b8 a[2][2])",
        "(.param .align 0 .b8 a[8])",
        "(.param .b8 a[32765])",
        "(.param .b64 a[0x2000000000000001])",
        f"({', '.join(['.param .u8 a'] * 1025)})",
    ],
    ids=lambda rest: rest[:40],
)
def test_ptx_that_is_not_understood_is_refused(rest):
    with pytest.raises(Error, match="not understood"):
        read(f"{HEAD}.entry k{rest}".encode(), "k")
