"""Compiles kernels with the nvcc of the Toolkit that texdump was built with. It needs no GPU."""

import functools
import os
import re
import subprocess
from pathlib import Path

from . import machine

#: For each way of storing a fatbin's entries, the flag that marks such an entry.
_FLAGS = {"plain": 0, "lz4": 0x2000, "zstd": 0x8000}


def _found_by_cmake(name):
    cache = (machine.BUILD / "CMakeCache.txt").read_text()
    return re.search(rf"^{name}:\w+=(.*)", cache, re.M)[1]


def header(name):
    """The text of one of the Toolkit's headers."""
    commands = (machine.BUILD / "compile_commands.json").read_text()
    paths = (Path(each, name) for each in re.findall(r"-isystem (\S+)", commands))
    return next(each for each in paths if each.exists()).read_text()


def _program():
    return os.environ.get("TEXDUMP_TEST_NVCC") or _found_by_cmake("CUDAToolkit_NVCC_EXECUTABLE")


def _nvcc(*arguments):
    command = [_program(), *map(str, arguments)]
    return subprocess.check_output(command, text=True, timeout=300)


def build(source, path, *options):
    """Compiles the text to a file of the kind that the extension names, such as .ptx or .fatbin."""
    path.with_suffix(".cu").write_text(source)
    kind = [f"-{path.suffix[1:]}"] if path.suffix else []
    _nvcc(*kind, *options, "-Wno-deprecated-gpu-targets", path.with_suffix(".cu"), "-o", path)
    return path


@functools.lru_cache(maxsize=None)
def has_zstd():
    """An nvcc without this option always compresses with LZ4."""
    return "--compress-mode" in _nvcc("--help")


def fatbin(source, path, codes, storage):
    """Builds a fatbin with these codes, such as sm_90 and compute_75, all stored in one way."""
    options = [f"-gencode=arch={code.replace('sm', 'compute')},code={code}" for code in codes]
    if storage == "plain":
        options += ["-Xfatbin=-compress=false"]
    else:
        mode = {"lz4": "speed", "zstd": "size"}[storage]
        options += ["-Xfatbin=-compress-all", *[f"--compress-mode={mode}"] * has_zstd()]
    flags = int.from_bytes(build(source, path, *options).read_bytes()[56:64], "little")
    assert flags & sum(_FLAGS.values()) == _FLAGS[storage], "nvcc has stored it in another way"
    return path


def program(sources, path, *options):
    _nvcc(*options, "-Wno-deprecated-gpu-targets", *sources, "-o", path)
    return path


def own_architecture():
    """That of the first GPU, such as 90."""
    query = Path(_program()).with_name("__nvcc_device_query")
    return re.match(r"\d+", subprocess.check_output([query], text=True))[0]


def _section(path, name):
    section = path.with_suffix(".section")
    subprocess.check_call(["objcopy", "-Obinary", f"--only-section={name}", path, section])
    return section.read_bytes()


def unit(source, path, *options):
    """Compiles the text separately, to an object file."""
    path.with_suffix(".cu").write_text(source)
    _nvcc("-dc", *options, "-Wno-deprecated-gpu-targets", path.with_suffix(".cu"), "-o", path)
    return path


def fatbin_of_unit(path):
    return _section(path, "__nv_relfatbin")


def fatbin_of_ptx(ptx):
    _nvcc("-fatbin", "-rdc=true", "-arch=sm_90", ptx, "-o", ptx.with_suffix(".fatbin"))
    return ptx.with_suffix(".fatbin").read_bytes()


def link(units, *options):
    """Links the units' device code, and returns its fatbin, followed by theirs."""
    path = units[0].with_name("linked.o")
    _nvcc("-dlink", *options, "-Wno-deprecated-gpu-targets", *units, "-o", path)
    return _section(path, ".nv_fatbin") + b"".join(map(fatbin_of_unit, units))


def assemble(ptx, architecture):
    """Builds the cubin of a file of PTX, beside it."""
    _nvcc("-cubin", f"-arch={architecture}", ptx, "-o", ptx.with_suffix(".cubin"))
    return ptx.with_suffix(".cubin")


def registers(ptx, architecture):
    """Has ptxas alone build that cubin, with no warning, and returns each kernel's registers."""
    ptxas = Path(_program()).with_name("ptxas")
    command = [ptxas, "-v", f"-arch={architecture}", ptx, "-o", ptx.with_suffix(".cubin")]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert not done.returncode and "ptxas warning" not in done.stderr, done.stderr
    found = re.findall(r"entry function '(.*?)'.*?Used (\d+) registers", done.stderr, re.S)
    return {symbol: int(count) for symbol, count in found}


def library_folder():
    """Where the shared CUDA runtime is."""
    beside = Path(_program()).parents[1].glob("lib*/libcudart.so")
    return next(beside, Path(_found_by_cmake("CUDA_cudart_LIBRARY"))).parent


def stb_folder():
    return _found_by_cmake("STB_INCLUDE_DIR")
