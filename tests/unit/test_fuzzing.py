"""Damaged records, profiles, journals and code may be refused, but crash and hang nothing."""

import os
import struct
import subprocess
import sys

import pytest
from support import images, machine, nvcc, shuffled, twins

pytestmark = pytest.mark.standin
ROUNDS = int(os.environ.get("TEXDUMP_FUZZ_ROUNDS", "1500"))


@pytest.fixture
def fuzz(run_program):
    def run(*arguments, program="fuzz"):
        """Returns how many answers the whole input gives."""
        result = run_program(
            machine.BUILD / "tests/unit" / program, ROUNDS, *arguments, timeout=ROUNDS
        )
        assert result.returncode == 0, result.stderr
        whole, fewer = map(int, result.stdout.split())
        assert ROUNDS / 500 < fewer < ROUNDS, "the damage has to reach what is parsed"
        return whole

    return run


def write_image(path, pages, maps, thread_pointer=0, context=0):
    body = b"".join(struct.pack("<Q", address) + pages[address] for address in sorted(pages))
    path.write_bytes(struct.pack("<3Q", thread_pointer, context, len(pages)) + body + maps.encode())
    return path


def test_the_drivers_records(fuzz, tmp_path):
    image = images.load(machine.ROOT / "tests/library/images/driver-580-sm90.json.gz")
    pages = {**image["device"].pages, **image["host"].pages}
    path = write_image(
        tmp_path / "image", pages, image["maps"], image["thread_pointer"], image["context"]
    )
    assert fuzz("memory", path) == sum(not (t.freed or t.destroyed) for t in images.SCENE)


def test_a_profiles_text(fuzz):
    shipped = min((machine.ROOT / "profiles").glob("*.profile"))
    assert fuzz("text", shipped, program="fuzz_profiles") == 1


@pytest.mark.only("gdb")
def test_profiles_of_random_offsets(debugger, fuzz, tmp_path):
    cores = shuffled.Cores(debugger, shuffled.SMALL_SCENE)
    profile = shuffled.Machine(tmp_path).renew()["path"]
    answers = fuzz("offsets", profile, cores.host, cores.gpu, program="fuzz_profiles")
    # The others are the program's own two textures, its context, its stream and its variable.
    assert answers == len(shuffled.SMALL_SCENE) + 5


def recorders_memory(debugger):
    """The pages of the stopped program that the recorder may use, and their mappings."""
    process = f"/proc/{debugger.eval('gdb.selected_inferior().pid')}"
    with open(f"{process}/maps") as file:
        lines = file.readlines()
    own = [i for i, line in enumerate(lines) if "libtexdump_recorder" in line]
    # Its variables follow it, and its entries are in memory that has no name.
    nameless = [each for each in lines if len(each.split()) == 5 and " rw-p " in each]
    kept = {*lines[own[0] : own[-1] + 2], *nameless}
    lines, pages = [each for each in lines if each in kept], {}
    with open(f"{process}/mem", "rb") as memory:
        for line in lines:
            start, end = (int(each, 16) for each in line.split()[0].split("-"))
            for address in range(start, end, images.PAGE):
                page = os.pread(memory.fileno(), images.PAGE, address)
                pages.update({address: page} if page != bytes(images.PAGE) else {})
    return pages, "".join(lines)


@pytest.mark.only("gdb")
def test_the_journal(debugger, fuzz, tmp_path):
    debugger.launch().run("set texdump record on")
    memory = recorders_memory(debugger.start("lifetimes"))
    debugger.finish()
    assert fuzz("memory", write_image(tmp_path / "image", *memory)) > 10


@pytest.mark.only("gdb")
def test_the_journals_tables_for_an_old_driver(debugger, fuzz, tmp_path):
    (tmp_path / "a.ptx").write_text(".version 7.0 .entry k(.param .u64 a, .param .u64 b) {}")
    debugger.launch().run("set texdump record on")
    steps = ("data", "a.ptx", "k", "copy")
    debugger.start("loading", *steps, at="cuLaunchKernel", env=machine.old_driver(535))
    memory = recorders_memory(debugger)
    kernel, context = (debugger.value(f"(long)'loading.c'::{n}") for n in ("kernel", "context"))
    debugger.finish()
    path = write_image(tmp_path / "image", *memory, context=context)
    assert fuzz("old", path, kernel) == 3, "two parameters and a stream"


@pytest.mark.parametrize("kind", ["ptx", "cubin", "plain", "lz4", "zstd"])
def test_an_image(fuzz, tmp_path, kind):
    source = 'struct S { int a[5]; }; extern "C" __global__ void k(char, S, float *) {}'
    if kind == "zstd" and not nvcc.has_zstd():
        pytest.skip("this nvcc does not compress with zstd")
    if kind in ("ptx", "cubin"):
        path = nvcc.build(source, tmp_path / f"a.{kind}", "-arch=sm_90")
    else:
        path = nvcc.fatbin(source, tmp_path / "a.fatbin", ["sm_75", "sm_90", "compute_90"], kind)
    assert fuzz("image", path, "k") == 3


@pytest.mark.parametrize(
    ("name", "option"), [("a.ptx", "-lineinfo"), ("a.ptx", "-G"), ("a.fatbin", "-Xptxas=-v")]
)
def test_the_rewriter(fuzz, tmp_path, name, option):
    source = """
        __constant__ float weights[4];
        __device__ int counter;
        __device__ __noinline__ float follow(const float *anywhere) { return *anywhere; }
        extern "C" __global__ void k(float *out, cudaTextureObject_t t, cudaSurfaceObject_t s) {
            float2 slope = {out[1], out[2]};
            surf2Dwrite(tex2DLayeredGrad<float>(t, 1, 2, 3, slope, slope), s, 4, counter++);
            if (out[3] > 0)
                printf("%f", weights[1] * follow(out) - tex2Dgather<float4>(t, 1, 2).x);
        }"""
    path = nvcc.build("#include <cstdio>" + source, tmp_path / name, "-arch=sm_90", option)
    assert fuzz("twin", path, "k") == len(twins.Twin(path, "k").sites) >= 9


@pytest.mark.parametrize("code", ["sm_75", "sm_90"])
def test_separately_compiled_code(fuzz, tmp_path, code):
    both = "inline __device__ __noinline__ float f(float *p) { return *p > 0 ? p[1] : 2; }\n"
    first = """extern __shared__ float tile[8]; extern __constant__ float c[];
        static __device__ int n;
        extern "C" __global__ void k(float *p) { tile[n++] = *p; *p = f(p) * c[1] + tile[2]; }"""
    second = """__shared__ float tile[8]; __constant__ float c[4];
        __global__ void other(float *p) { *p = f(p); }"""
    options = [f"-arch={code}", "-Xfatbin=-compress=false"]
    units = [
        nvcc.unit(both + source, tmp_path / f"{i}.o", *options)
        for i, source in enumerate([first, second])
    ]
    path = tmp_path / "image"
    path.write_bytes(nvcc.link(units, *options))
    assert fuzz("units", path, "k") == len(twins.Twin(path, "k", has_units=True).sites) >= 6


def test_a_cubin(fuzz, tmp_path):
    code = f"""if True:
        from texdump import locations, native
        locations.native_dir = {str(machine.BUILD / "lib")!r}
        options = native.lib.td_options(timeout=60)
        options.helper_path = locations.native("texdump-helper").encode()
        native.lib.td_kernel_compile(options, b"libcuda.so.1", native.lib.td_variant(), 90)"""
    variables = {"PYTHONPATH": str(machine.ROOT / "gdb_scripts"), "XDG_CACHE_HOME": str(tmp_path)}
    subprocess.check_call([sys.executable, "-c", code], env={**os.environ, **variables})
    (cached,) = (tmp_path / "texdump").iterdir()
    cached.write_bytes(cached.read_bytes()[8:])
    assert fuzz("cubin", cached, "texdump_fetch") == 1
