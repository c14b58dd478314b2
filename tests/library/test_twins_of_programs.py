"""ptxas accepts the twin of every kernel of every test program, and of the demo."""

from pathlib import Path

import pytest
from support import machine, nvcc
from support.twins import Twin, kernels_of
from texdump.native import lib

TESTS = machine.ROOT / "tests"
#: These are kept for the tests of kernels that cannot be observed.
EXPECTED = (lib.TD_OBSTACLE_FUNCTION_POINTERS, lib.TD_OBSTACLE_UNSUPPORTED)
HEADERS = {"opengl": "EGL/egl.h", "vulkan": "vulkan/vulkan.h"}
#: A file of two lines only has another one built in the other way.
SOURCES = [each for each in sorted(TESTS.glob("programs/*.cu")) if each.read_text().count("\n") > 2]
SOURCES.append(TESTS / "demo/stages.cuh")


@pytest.mark.parametrize("build", ["-lineinfo", "-G"])
@pytest.mark.parametrize("source", SOURCES, ids=lambda path: path.name)
def test_ptxas_accepts(source, build, tmp_path):
    needed = HEADERS.get(source.stem.partition("_")[0])
    if needed and not Path("/usr/include", needed).exists():
        pytest.skip(f"needs {needed}")
    before = f'#include "{source.with_name("bugs.h")}"\n' if source.stem == "stages" else ""
    options = ["-arch=sm_90", "-std=c++17", "-w", build, f"-I{TESTS / 'support'}"]
    options += [f"-I{nvcc.stb_folder()}", *["-DBUG=0"] * bool(before)]
    ptx = nvcc.build(f'{before}#include "{source}"', tmp_path / "a.ptx", *options).read_text()
    for symbol in kernels_of(ptx):
        twin = Twin(ptx, symbol)
        if twin.obstacle in EXPECTED:
            assert (
                "pointer" in twin.reason or "address of" in twin.reason or "recurs" in twin.reason
            )
        else:
            assert twin.assemble(tmp_path)
            assert all(twin.name(each.file) for each in twin.sites if each.line)
