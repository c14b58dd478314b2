"""The rewriter: a twin's sites and variables, its obstacles, and that ptxas accepts it."""

import hashlib
import re

import pytest
from support import machine, nvcc
from support.twins import KERNELS, Twin, kernels_of, line_of
from texdump.native import lib

HEAD = ".version 7.8\n.target sm_90\n.address_size 64\n"
REGISTERS = ".reg .b64 %rd<4>; .reg .b32 %r<8>; .reg .f32 %f<8>; .reg .pred %p<2>;"
SMALL = 'extern "C" __global__ void k(char *out) { out[__CUDA_ARCH__] = 1; }'
SMALL = f"#ifndef __CUDA_ARCH__\n#define __CUDA_ARCH__ 0\n#endif\n{SMALL}"
FETCH, LOAD, STORE = lib.TD_SITE_FETCH, lib.TD_SITE_LOAD, lib.TD_SITE_STORE


def written(body, before="", parameters=".param .u64 p", head=HEAD, **options):
    """The twin of a kernel whose parameter is in %rd1."""
    start = f"{REGISTERS} ld.param.u64 %rd1, [p];"
    return Twin(f"{head}{before}\n.entry k({parameters}) {{ {start} {body} ret; }}", "k", **options)


@pytest.fixture(scope="module", params=["-lineinfo", "-G"])
def build(request):
    return request.param


@pytest.fixture(scope="module")
def kernels(build, tmp_path_factory):
    path = tmp_path_factory.mktemp("twins") / "kernels.ptx"
    return nvcc.build(KERNELS, path, "-arch=sm_90", build).read_text()


def test_the_noting_code_is_that_of_its_source():
    folder = machine.ROOT / "nvrtc_kernels"
    source = (folder / "noting.cu").read_bytes() + (folder / "noting.h").read_bytes()
    source += (machine.ROOT / "driver/observation.h").read_bytes()
    digest = hashlib.sha256(source).hexdigest()[:16]
    assert digest in (folder / "noting.ptx").read_text(), "run scripts/compile-noting.sh"


def test_every_kernel_assembles_within_a_bound_on_registers(kernels, tmp_path):
    symbols = kernels_of(kernels)
    assert len(symbols) == KERNELS.count("\nKERNEL ") + 2
    for symbol in symbols:
        twin = Twin(kernels, symbol, most_registers=32)
        assert twin.assemble(tmp_path) <= 32
        assert kernels_of(twin.ptx) == [symbol]


def test_a_site_has_the_users_own_line(kernels):
    twin = Twin(kernels, "halve")
    assert [(each.kind, each.line) for each in twin.sites if each.kind != LOAD][-1:] == [
        (STORE, line_of("store"))
    ]
    for label in ("corner", "sample"):
        site = twin.sites[twin.site_at(label, FETCH)]
        assert twin.name(site.file).endswith("/kernels.cu")


def test_a_builtin_function_has_its_callers_line(kernels):
    Twin(kernels, "variables").site_at("atomic", lib.TD_SITE_ATOMIC)


def test_the_geometry_of_each_fetch(kernels, build):
    twin = Twin(kernels, "geometries")
    for label, shape, axes, level in [
        ("linear", lib.TD_FETCH_LINEAR, 1, lib.TD_LEVEL_NONE),
        ("gather", lib.TD_FETCH_GATHER, 2, lib.TD_LEVEL_NONE),
        ("volume", lib.TD_FETCH_3D, 3, lib.TD_LEVEL_NONE),
        ("layers", lib.TD_FETCH_2D_LAYERED, 2, lib.TD_LEVEL_NONE),
        ("cube", lib.TD_FETCH_CUBE, 3, lib.TD_LEVEL_NONE),
        ("level", lib.TD_FETCH_2D, 2, lib.TD_LEVEL_GIVEN),
        ("gradient", lib.TD_FETCH_2D, 2, lib.TD_LEVEL_GRADIENT),
    ]:
        # Without optimisation, a gather has a site for each component that it could be asked for.
        site = next(
            each
            for each in twin.sites
            if each.line == line_of(label) and each.kind in (FETCH, lib.TD_SITE_GATHER)
        )
        assert (site.shape, site.axes, site.level_mode) == (shape, axes, level), label
        assert (site.kind == lib.TD_SITE_GATHER) == (label == "gather")
        assert (site.format.type, site.format.channels) == (lib.TD_TYPE_FLOAT32, 4)
        assert site.coordinate_type == (
            lib.TD_TYPE_INT32 if label == "linear" else lib.TD_TYPE_FLOAT32
        )
        assert site.mask == (0 if build == "-G" else 4 if label == "gather" else 1)


def test_surface_accesses(kernels, build):
    twin = Twin(kernels, "paint")
    for label, kind, boundary in [
        ("surface read", lib.TD_SITE_SURFACE_READ, lib.TD_BOUNDARY_CLAMP),
        ("surface write", lib.TD_SITE_SURFACE_WRITE, lib.TD_BOUNDARY_ZERO),
    ]:
        sites = [each for each in twin.sites if (each.kind, each.line) == (kind, line_of(label))]
        assert {(each.shape, each.bytes) for each in sites} == {(lib.TD_FETCH_2D, 4)}
        assert boundary in [each.boundary for each in sites]
        assert len(sites) == 1 or build == "-G"


def test_variables_are_the_originals(kernels):
    twin = Twin(kernels, "variables")
    assert len(twin.variables) == 6
    assert {"counter", "chosen", "offsets", "held"} < twin.variables.keys()
    assert not any(each.is_optional or each.is_copied for each in twin.variables.values())
    assert not any(re.search(rf"\b{name}\b", twin.ptx) for name in twin.variables)
    assert (twin.parameter_count, twin.argument_offset, twin.argument_bytes) == (1, 8, 16 + 6 * 8)


def test_the_compilers_constants_are_optional(kernels):
    twin = Twin(kernels, "library")
    assert "__cudart_i2opi_f" in twin.variables and "$str" in "".join(twin.variables)
    assert all(each.is_optional for each in twin.variables.values()), twin.variables
    assert (twin.unnoted, twin.unnoted_by) == (lib.TD_UNNOTED_READS, "printf")


def test_a_constant_that_decides_a_rounding_is_copied(kernels, build):
    twin = Twin(kernels, "weigh")
    assert twin.variables["weights"].is_copied == (build != "-G")
    assert ("weights[16]" in twin.ptx) == (build != "-G")


def test_a_table_of_handles_gets_room(kernels, build):
    assert Twin(kernels, "shade").layout.pairs >= 600
    assert Twin(kernels, "fuse").layout.pairs == 0
    assert Twin(kernels, "halve").layout.pairs == 4 or build == "-G"


def test_a_managed_variable(tmp_path):
    twin = written(
        "st.global.u32 [total+4], 1;", ".global .attribute(.managed) .align 4 .u32 total[2];"
    )
    assert list(twin.variables) == ["total"] and ".managed" not in twin.ptx
    twin.assemble(tmp_path)


def order_of(twin):
    """The kernel's own arithmetic, loads and branches, and its calls to the noting code."""
    text = twin.ptx[twin.ptx.index(".entry") :]
    return " ".join(re.findall(r"\b(mul|div|sub|bra|call(?= __texdump_note))\b", text))


@pytest.mark.parametrize(
    ("first", "last", "order"),
    [
        ("mul.f32 %f3, %f1, %f2;", "sub.f32 %f5, %f3, %f4;", "mul sub call"),
        ("div.approx.f32 %f3, %f1, %f2;", "sub.f32 %f5, %f3, %f4;", "div sub call"),
        ("mul.f32 %f3, %f1, %f2;", "neg.f32 %f6, %f3; sub.f32 %f5, %f6, %f4;", "mul sub call"),
        ("mul.f32 %f3, %f1, %f2;", "unused: sub.f32 %f5, %f3, %f4;", "mul sub call"),
        ("mul.rn.f32 %f3, %f1, %f2;", "sub.f32 %f5, %f3, %f4;", "mul call sub"),
        ("mul.f32 %f3, %f1, %f2;", "sub.f32 %f5, %f1, %f4;", "mul call sub"),
        ("mul.f32 %f3, %f1, %f2;", "@%p1 bra L; L: sub.f32 %f5, %f3, %f4;", "mul call bra sub"),
    ],
)
def test_no_call_comes_between_a_product_and_its_sum(first, last, order, tmp_path):
    twin = written(f"{first} ld.global.f32 %f4, [%rd1]; {last}")
    assert order_of(twin) == order
    twin.assemble(tmp_path)


@pytest.mark.parametrize(
    ("more", "is_refused"),
    [
        ("ld.global.f32 %f2, [%rd1];", True),
        ("", False),
        ('.pragma "nounroll"; ld.global.f32 %f2, [%rd1];', False),
        ("st.global.f32 [%rd1], %f3;", False),
    ],
)
def test_a_product_from_a_loops_previous_turn(more, is_refused):
    turn = "sub.f32 %f1, %f3, %f1; mul.f32 %f4, %f2, %f2; mov.f32 %f3, %f4;"
    twin = written(f"L: {more} {turn} @%p1 bra L; st.global.f32 [%rd1], %f3;")
    assert ("previous turn" in twin.reason) == ("--fmad=false" in twin.remedy) == is_refused
    assert bool(twin.obstacle) == is_refused


@pytest.mark.parametrize(
    ("instruction", "kind", "size"),
    [
        ("ld.global.nc.L1::no_allocate.v4.f32 {%f1, %f2, %f3, %f4}, [%rd1+16];", LOAD, 16),
        ("ldu.global.u8 %r1, [%rd1];", LOAD, 1),
        ("@!%p1 ld.acquire.gpu.u64 %rd2, [%rd1+-8];", LOAD, 8),
        ("st.volatile.v2.u16 [%rd1], {%r1, %r2};", STORE, 4),
        ("atom.cas.b64 %rd2, [%rd1], 1, 2;", lib.TD_SITE_ATOMIC, 8),
        ("red.global.add.noftz.f16x2 [%rd1], %r1;", lib.TD_SITE_ATOMIC, 4),
        ("cp.async.cg.shared.global [%r1], [%rd1], 16;", LOAD, 16),
        ("cp.async.ca.shared.global.L2::cache_hint [%r1], [%rd1], 16, %rd2;", LOAD, 16),
        ("cp.async.ca.shared.global [%r1], [%rd1], 16, 12;", LOAD, 12),
        ("txq.width.b32 %r1, [%rd1];", lib.TD_SITE_TEXTURE_QUERY, 0),
        ("suq.height.b32 %r1, [%rd1];", lib.TD_SITE_SURFACE_QUERY, 0),
        ("sured.b.add.2d.u32.trap [%rd1, {%r1, %r2}], %r3;", lib.TD_SITE_SURFACE_ATOMIC, 4),
        ("suld.b.a1d.v2.b16.trap {%r1, %r2}, [%rd1, {%r3, 8}];", lib.TD_SITE_SURFACE_READ, 4),
        ("tex.1d.v4.u32.f32 {%r1, %r2, %r3, %r4}|%p1, [%rd1, {0f3F800000}], {%r5};", FETCH, 0),
    ],
)
def test_an_instruction_is_a_site(instruction, kind, size, tmp_path):
    twin = written(instruction)
    assert [(each.kind, each.bytes) for each in twin.sites] == [(kind, size)]
    synchronises = re.search("acquire|volatile|atom|^red", instruction)
    assert bool(twin.sites[0].flags & lib.TD_SITE_SYNCHRONISES) == bool(synchronises)
    assert bool(twin.sites[0].flags & lib.TD_SITE_HAS_OFFSET) == (kind == FETCH)
    assert not twin.unnoted
    twin.assemble(tmp_path)


@pytest.mark.parametrize(
    ("instruction", "unnoted"),
    [
        ("ld.shared::cluster.u32 %r1, [%r2]; st.local.u32 [%rd1], 1;", 0),
        (".local .u32 own; st.u32 [own], 1;", 0),
        ("cvta.local.u64 %rd2, %rd1; add.u64 %rd3, %rd2, 8; st.u32 [%rd3], 1;", 0),
        ("prefetch.global.L2 [%rd1]; mbarrier.init.b64 [%rd1], 1;", 0),
        ("cp.async.ca.shared.global [%r1], [%rd1], 16, %r2;", 1),
        (
            "cp.async.bulk.tensor.1d.shared::cluster.global [%r1], [%rd1, {0}], [%r2];",
            1,
        ),
        ("wmma.load.c.sync.aligned.row.m8n8k32.s32 {%r1, %r2}, [%rd1];", 1),
        ("wmma.store.d.sync.aligned.row.m8n8k32.s32 [%rd1], {%r1, %r2};", 3),
        ("cp.async.bulk.global.shared::cta.bulk_group [%rd1], [%r1], 16;", 3),
        ("novelty.u32 %r1, [%rd1];", 3),
    ],
)
def test_what_is_no_site_is_harmless_or_counted(instruction, unnoted):
    twin = written(instruction)
    assert (twin.sites, twin.unnoted) == ([], unnoted)
    assert twin.unnoted_by == (instruction.split()[0][:63] if unnoted else "")


@pytest.mark.parametrize(
    ("body", "before", "obstacle", "reason"),
    [
        ("P: .callprototype _ (); call %rd1, (), P;", "", "FUNCTION_POINTERS", "pointer"),
        ("mov.u64 %rd2, f;", ".func f() { ret; }", "FUNCTION_POINTERS", "address of f"),
        ("mov.u64 %rd2, child;", ".entry child() { ret; }", "DEVICE_LAUNCH", "launches child"),
        ("call cudaLaunchDevice;", ".extern .func cudaLaunchDevice();", "DEVICE_LAUNCH", "runtime"),
        ("call far;", ".extern .func far();", "LINKED", "calls far"),
        ("call f;", ".func f() { call f; ret; }", "UNSUPPORTED", "f recursively"),
        ("txq.width.b32 %r1, [old];", ".global .texref old;", "UNSUPPORTED", "old, a reference"),
        ("setmaxnreg.inc.sync.aligned.u32 96;", "", "UNSUPPORTED", "setmaxnreg"),
        ("isspacep.const %p1, %rd1;", "", "UNSUPPORTED", "isspacep.const"),
        ("mov.u32 %r1, c;", ".const .u32 c;", "NOT_UNDERSTOOD", "mov.u32"),
        ("ld.global.u32 %r1, [%rd1+2*4];", "", "NOT_UNDERSTOOD", "2*4"),
        ("tex.2dms.v4.f32.s32 {%f1,%f2,%f3,%f4}, [%rd1, {0,1,2,3}];", "", "NOT_UNDERSTOOD", "2dms"),
        (".reg .b32 __texdump_site;", "", "NOT_UNDERSTOOD", "__texdump_site"),
        ("", "#include <more.ptx>", "NOT_UNDERSTOOD", "#include"),
        ("{", "", "NOT_UNDERSTOOD", ".entry"),
        ("st.global.u32 [%rd1], 1;" * 4097, "", "TOO_LARGE", "more than 4096"),
    ],
    ids=lambda value: value[:20],
)
def test_an_obstacle(body, before, obstacle, reason):
    twin = written(body, before)
    assert twin.obstacle == getattr(lib, f"TD_OBSTACLE_{obstacle}"), twin.reason
    assert reason in twin.reason and not twin.ptx
    assert bool(twin.remedy) == (obstacle in ("FUNCTION_POINTERS", "DEVICE_LAUNCH", "LINKED"))


def test_another_kernels_obstacle_does_not_matter():
    other = ".entry other() { P: .callprototype _ (); call %rd1, (), P; }"
    assert len(written("st.global.u32 [%rd1], 1;", other).sites) == 1


def test_where_the_argument_goes(tmp_path):
    twin = written("", parameters=".param .u64 p, .param .align 2 .b8 more[10]")
    assert (twin.parameter_count, twin.argument_offset, twin.argument_bytes) == (2, 24, 16)
    written("", parameters=".param .u64 p, .param .b8 more[4072]").assemble(tmp_path)
    full = written("", parameters=".param .u64 p, .param .b8 more[4073]")
    assert full.obstacle == lib.TD_OBSTACLE_TOO_LARGE
    Twin(HEAD + ".entry k { ret; }", "k").assemble(tmp_path)


def test_the_oldest_ptx(tmp_path):
    """FFmpeg's is as old, and its shuffles have no mask."""
    body = """tex.grad.2d.v4.f32.f32 {%f1,%f2,%f3,%f4}, [%rd1, {%f5,%f6}], {%f5,%f6}, {%f5,%f6};
              mov.b32 %r2, %f1; shfl.up.b32 %r1, %r2, 1, 0; st.u32 [%rd1], %r1;"""
    twin = written(body, head=".version 3.2\n.target sm_30\n.address_size 64\n")
    twin.assemble(tmp_path, "sm_75")


def built_for(twin):
    """SMALL stores at an offset that tells its virtual architecture."""
    assert not twin.obstacle, twin.reason
    return int(re.search(r"st\.global\.[ub]8\s+\[%\w+\+(\d+)\]", twin.ptx)[1]) // 10


@pytest.mark.parametrize("storage", ["plain", "lz4", "zstd"])
def test_the_ptx_of_the_code_that_would_run(storage, tmp_path):
    if storage == "zstd" and not nvcc.has_zstd():
        pytest.skip("this nvcc does not compress with zstd")
    codes = ["sm_75", "compute_75", "sm_80", "compute_86"]
    fatbin = nvcc.fatbin(SMALL, tmp_path / "a.fatbin", codes, storage)
    assert built_for(Twin(fatbin, "k", 75)) == 75
    assert built_for(Twin(fatbin, "k", 90)) == 86
    assert built_for(Twin(fatbin, "k", 86, forces_ptx=True)) == 86
    other = Twin(fatbin, "k", 86)
    assert other.obstacle == lib.TD_OBSTACLE_OTHER_ARCHITECTURE
    assert "arch=compute_80,code=compute_80" in other.remedy
    assert Twin(fatbin, "missing", 75).reason == "its module does not declare it"


def test_a_cubin_from_earlier_ptx(tmp_path):
    options = ["-gencode=arch=compute_80,code=[sm_90,compute_80]"]
    options += ["-gencode=arch=compute_90,code=compute_90"]
    assert built_for(Twin(nvcc.build(SMALL, tmp_path / "a.fatbin", *options), "k")) == 80


def test_ptx_for_one_architecture(tmp_path):
    options = [
        f"-gencode=arch=compute_90{x},code={y}_90{x}" for x, y in [("a", "sm"), ("", "compute")]
    ]
    other = Twin(nvcc.build(SMALL, tmp_path / "a.fatbin", *options), "k")
    assert "code=compute_90a" in other.remedy
    options.append("-gencode=arch=compute_90a,code=compute_90a")
    assert ".target sm_90a" in Twin(nvcc.build(SMALL, tmp_path / "a.fatbin", *options), "k").ptx


@pytest.mark.parametrize("kind", ["cubin", "fatbin"])
def test_no_ptx(kind, tmp_path):
    twin = Twin(
        nvcc.build(SMALL, tmp_path / f"a.{kind}", "-gencode=arch=compute_90,code=sm_90"), "k"
    )
    assert twin.obstacle == lib.TD_OBSTACLE_NO_PTX and "compute_90" in twin.remedy


def test_the_options_of_ptxas(tmp_path):
    def twin(*options):
        source = 'extern "C" __global__ void k(float *a) { a[0] = a[1] * a[2] - a[3]; }'
        return Twin(nvcc.build(source, tmp_path / "a.fatbin", "-arch=sm_90", *options), "k")

    unfused = twin("-Xptxas=--fmad=false,-v", "-maxrregcount=40")
    assert "sub.rn.f32" in unfused.ptx and ".maxnreg 40" in unfused.ptx
    unfused.assemble(tmp_path)
    assert twin("-Xptxas=-O0").reason == "ptxas was given -O0 for it"
    assert "debug" in twin("-G").ptx
