"""Twins of separately compiled code (-rdc=true), which only its units have PTX for."""

import re

import pytest
from support import machine, nvcc
from support.twins import Twin
from texdump.native import lib

#: Both units have this. FACTOR differs only where a test says so.
SHARED = """
#include <cstdio>
static __device__ int calls;
template <class T> __device__ __noinline__ T halve(T *p) { return *p > 0 ? p[1] * FACTOR : p[2]; }
template <class T> __global__ void common(T *p) { for (T *q = p; *q > 0; q++) q[9] = halve(q); }
template <class T> __global__ void counts(T *p) { *p = calls++; }
template __global__ void common(float *);
template __global__ void counts(float *);
"""
FIRST = """
extern __constant__ float weights[];
extern __device__ int total;
extern __shared__ float dynamic[], tile[];
__device__ float elsewhere(float);
extern "C" __global__ void weighs(float *p) { *p = p[1] * weights[2] + total++; }
extern "C" __global__ void multiplies(float *p) {
    asm("{ .reg .f32 t; mul.f32 t, %0, %1; add.f32 %0, t, %0; }" : "+f"(*p) : "f"(weights[1]));
}
extern "C" __global__ void shares(float *p) {
    dynamic[threadIdx.x] = p[0], tile[threadIdx.x] = p[1];
    __syncthreads();
    *p = dynamic[3] + tile[4];
}
extern "C" __global__ void first(float *p) { printf("first %d", calls++); }
extern "C" __global__ void halves(float *p) { *p = halve(p); }
extern "C" __global__ void crosses(float *p) { *p = elsewhere(*p); }
"""
SECOND = """
__constant__ float weights[5];
__device__ int total;
__shared__ float tile[32];
__device__ float elsewhere(float x) { return x + 1; }
extern "C" __global__ void second(float *p) { printf("second %d", calls++); }
"""
COMMON, COUNTS = "_Z6commonIfEvPT_", "_Z6countsIfEvPT_"
NO_PTX = "-gencode=arch=compute_90,code=sm_90"


def unit(folder, name, source, *options, factor=0.5):
    return nvcc.unit(SHARED + source, folder / f"{name}.o", f"-DFACTOR={factor}f", *options)


def linked(folder, *options):
    units = [unit(folder, "first", FIRST, *options), unit(folder, "second", SECOND, *options)]
    return nvcc.link(units, *options)


def twin(image, symbol, **options):
    return Twin(image, symbol, has_units=True, **options)


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    return unit(tmp_path_factory.mktemp("units"), "first", FIRST, "-arch=sm_90")


@pytest.fixture(scope="module")
def image(first):
    second = unit(first.parent, "second", SECOND, "-arch=sm_90", "-lineinfo")
    return nvcc.link([first, second], "-arch=sm_90")


def test_external_variables_are_the_linked_modules(image, tmp_path):
    made = twin(image, "weighs")
    assert made.assemble(tmp_path) and made.variables.keys() == {"weights", "total"}
    assert not any(each.is_optional for each in made.variables.values())


def test_a_product_with_a_constant_is_rounded_as_the_linked_code_does(image, tmp_path):
    assert not twin(image, "multiplies").variables["weights"].is_copied
    older = linked(tmp_path, "-arch=sm_86")
    assert "could round otherwise" in twin(older, "multiplies", architecture=86).reason
    assert twin(older, "weighs", architecture=86).assemble(tmp_path, "sm_86")
    unfused = linked(tmp_path, "-arch=sm_86", "--fmad=false")
    assert twin(unfused, "multiplies", architecture=86).assemble(tmp_path, "sm_86")


def test_external_shared_memory_is_dynamic_unless_a_unit_defines_it(image, tmp_path):
    made = twin(image, "shares")
    assert made.assemble(tmp_path)
    assert re.findall(r"\.extern \.shared .* (\w+)\[\];", made.ptx) == ["dynamic"]
    assert re.findall(r"\.visible \.shared .* (\w+\[\d+\]);", made.ptx) == ["tile[128]"]


@pytest.mark.parametrize("name", ["first", "second"])
def test_each_unit_has_its_own_statics_and_strings(image, tmp_path, name):
    made = twin(image, name)
    string, static = sorted(made.variables)
    assert f"_{name}_cu_" in static and static.endswith("calls")
    assert string == "" and made.variables[string].is_optional
    assert ", ".join(map(str, name.encode())) in made.ptx and made.assemble(tmp_path)


def written(folder, *texts):
    """The twin of the kernel k, among units of this PTX that the driver is to link."""
    units = []
    for text in texts:
        (folder / "a.ptx").write_text(f".version 7.8\n.target sm_90\n.address_size 64\n{text}")
        units.append(nvcc.fatbin_of_ptx(folder / "a.ptx"))
    with_no_entries = units[0][:8] + bytes(8)
    return twin(with_no_entries + b"".join(units), "k")


def test_two_variables_of_one_name_are_not_confused(tmp_path):
    """nvcc puts the file into a static variable's name, and other compilers do not."""
    unit = ".global .u32 own; .visible .entry %s() { red.global.add.u32 [own], 1; }"
    assert written(tmp_path, unit % "k").variables.keys() == {"own"}
    assert "two source files have a variable" in written(tmp_path, unit % "k", unit % "b").reason


def test_the_programs_own_free_is_not_the_drivers(tmp_path):
    head = ".func free(.param .b64 p)"
    caller = f".extern {head}; .visible .entry k() {{ .param .b64 a; call free, (a); }}"
    assert not written(tmp_path, caller).obstacle
    made = written(tmp_path, caller, f".visible {head} {{ ret; }}")
    assert made.reason == "it calls free, which another source file defines"


@pytest.mark.parametrize("symbol", [COMMON, "halves"])
def test_a_template_in_two_units_must_be_the_same_in_both(image, first, tmp_path, symbol):
    assert twin(image, symbol).assemble(tmp_path)
    for options, factor in (([], 0.25), (["--fmad=false"], 0.5)):
        second = unit(tmp_path, "second", SECOND, "-arch=sm_90", *options, factor=factor)
        made = twin(nvcc.link([first, second], "-arch=sm_90"), symbol)
        assert "two source files have different code for " in made.reason
        assert "in one source file only" in made.remedy


def test_a_template_that_uses_its_units_static_is_left_alone(image):
    assert f"different code for {COUNTS}" in twin(image, COUNTS).reason


def test_a_call_into_another_unit_is_left_alone(image):
    made = twin(image, "crosses")
    assert made.reason == "it calls _Z9elsewheref, which another source file defines"
    assert "own source file" in made.remedy


def test_a_unit_without_ptx_stops_only_what_it_may_define(first, tmp_path):
    image = nvcc.link([first, unit(tmp_path, "second", SECOND, NO_PTX)], "-arch=sm_90")
    assert twin(image, "weighs").assemble(tmp_path)
    for symbol in ("second", "halves", "shares", COMMON):
        made = twin(image, symbol)
        assert made.obstacle == lib.TD_OBSTACLE_LINKED and "has no PTX" in made.reason
        assert "every source file with -gencode arch=compute_90,code=compute_90" in made.remedy


def test_no_unit_has_ptx(tmp_path):
    assert twin(linked(tmp_path, NO_PTX), "weighs").obstacle == lib.TD_OBSTACLE_NO_PTX


def test_link_time_optimisation_is_left_alone(image, first, tmp_path):
    """Not every Toolkit can link with -dlto, so only the unit is compiled for it."""
    second = unit(tmp_path, "second", SECOND, "-arch=sm_90", "-dlto")
    whole = image[: image.index(nvcc.fatbin_of_unit(first))]
    image = whole + nvcc.fatbin_of_unit(first) + nvcc.fatbin_of_unit(second)
    for symbol in ("second", "halves"):
        assert twin(image, symbol).remedy == "build it without -dlto"


def test_the_ptx_is_that_of_the_code_which_was_linked(tmp_path):
    codes = [f"-gencode=arch=compute_{n},code=[sm_{n},compute_{n}]" for n in (75, 80, 86)]
    units = [unit(tmp_path, "first", FIRST, *codes), unit(tmp_path, "second", SECOND, *codes)]
    image = nvcc.link(units, "-arch=sm_80")
    assert ".target sm_80" in twin(image, "weighs", architecture=86).ptx
    # The driver links the units itself where that cubin does not run.
    assert ".target sm_75" in twin(image, "weighs", architecture=75).ptx
    assert ".target sm_86" in twin(image, "weighs", architecture=90).ptx
    assert ".target sm_86" in twin(image, "weighs", architecture=86, forces_ptx=True).ptx


@pytest.mark.parametrize("option", ["-O3", "-G"])
def test_ptxas_accepts_the_twins_of_the_gpus_test(tmp_path, option):
    options = ["-arch=sm_90", option]
    sources = sorted((machine.ROOT / "tests/programs/separate").glob("*.cu"))
    units = [nvcc.unit(f'#include "{e}"', tmp_path / f"{e.stem}.o", *options) for e in sources]
    image = nvcc.link(units, *options)
    for symbol in ("_Z4bluryPff", "_Z6reportPf", "_Z14report_weightsPf", "_Z6add_toIfEvPT_S0_"):
        assert twin(image, symbol).assemble(tmp_path)


def test_a_debug_build(tmp_path):
    image = linked(tmp_path, "-arch=sm_90", "-G")
    for symbol in ("weighs", "shares", "second", "halves", COMMON):
        assert twin(image, symbol).assemble(tmp_path)
