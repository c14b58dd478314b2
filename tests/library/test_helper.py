"""The helper's NVRTC side, which needs no GPU: every variant, the cache, and the helper's life."""

import ctypes
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import machine
from texdump.errors import Error
from texdump.native import lib

PRELUDE = f"""
import json, os, signal
from texdump import locations
from texdump.errors import Error
from texdump.native import lib
locations.native_dir = {str(machine.BUILD / "lib")!r}
options = lib.td_options(timeout=60)
options.helper_path = locations.native("texdump-helper").encode()
def compiled(shape=2, returns=0, architecture=90, gradient=False):
    variant = lib.td_variant(shape, returns, gradient)
    try:
        return lib.td_kernel_compile(options, b"libcuda.so.1", variant, architecture)
    except Error as error:
        return str(error)
def helper():
    pids = [p for p in os.listdir("/proc") if p.isdigit()]
    return next(int(p) for p in pids if is_helper(p))
def is_helper(pid):
    try:
        fields = open(f"/proc/{{pid}}/stat").read().split()
    except OSError:
        return False
    return fields[1:4:2] == ["(texdump-helper)", str(os.getpid())] and fields[2] != "Z"
"""


@pytest.fixture
def evaluate(tmp_path):
    """Evaluates an expression in a process of its own, which stands for the debugger."""

    def run(expression, **env):
        variables = {
            "PYTHONPATH": str(machine.ROOT / "gdb_scripts"),
            "XDG_CACHE_HOME": str(tmp_path),
        }
        code = f"{PRELUDE}\nprint(json.dumps({expression}))"
        output = subprocess.check_output(
            [sys.executable, "-c", code], env={**os.environ, **variables, **env}, timeout=300
        )
        return json.loads(output)

    return run


def test_every_variant_compiles_to_a_cubin(evaluate, tmp_path):
    sizes = evaluate(
        "[compiled(s, r) for s in range(lib.TD_FETCH_SHAPES) for r in range(lib.TD_RETURN_TYPES)]"
        "+ [compiled(s, gradient=True) for s in range(lib.TD_FETCH_1D, lib.TD_FETCH_GATHER)]"
    )
    cubins = [path.read_bytes()[8:] for path in (tmp_path / "texdump").iterdir()]
    assert len(sizes) == 34 and sorted(map(len, cubins)) == sorted(sizes)
    assert all(cubin.startswith(b"\x7fELF") and b"texdump_fetch" in cubin for cubin in cubins)


@pytest.mark.parametrize(("architecture", "start"), [(75, 0x160), (90, 0x210)])
def test_a_cubin_tells_its_kernels_parameters(evaluate, tmp_path, architecture, start):
    evaluate(f"compiled(architecture={architecture})")
    (cached,) = (tmp_path / "texdump").iterdir()
    path = tmp_path / "kernel.cubin"
    path.write_bytes(cached.read_bytes()[8:])
    signature = lib.td_compiled_read(bytes(path), b"texdump_fetch").signature
    found = [(each.offset, each.size) for each in signature.parameters[: signature.count]]
    assert found == [(start, ctypes.sizeof(lib.td_fetch_job))]
    for file, symbol in ((path, b"texdump"), (cached, b"texdump_fetch"), (tmp_path, b"a")):
        with pytest.raises(Error, match="does not say"):
            lib.td_compiled_read(bytes(file), symbol)


def test_the_cache_is_used_and_a_damaged_or_unwritable_one_is_harmless(evaluate, tmp_path):
    size = evaluate("compiled()")
    (path,) = (tmp_path / "texdump").iterdir()
    whole = path.read_bytes()
    os.utime(path, (0, 0))
    assert evaluate("compiled()") == size and path.stat().st_mtime == 0
    for damaged in (b"", whole[:100], whole[:-1] + bytes([whole[-1] ^ 1])):
        path.write_bytes(damaged)
        assert evaluate("compiled()") == size and path.read_bytes() == whole
    assert evaluate("compiled()", XDG_CACHE_HOME=str(path)) == size


def test_missing_nvrtc_and_unknown_gpus_are_named(evaluate):
    assert "install the CUDA Toolkit" in evaluate("compiled()", TEXDUMP_NVRTC="/no/libnvrtc.so")
    assert "cannot compile for sm_11" in evaluate("compiled(architecture=11)")


def test_nvrtcs_builtins_come_from_beside_it(evaluate, tmp_path):
    maps = "[compiled(), open(f'/proc/{helper()}/maps').read().split()]"
    size, words = evaluate(maps, XDG_CACHE_HOME=os.devnull)
    copies = {shutil.copy(path, tmp_path) for path in set(words) if "/libnvrtc" in path}
    (nvrtc,) = (path for path in copies if "/libnvrtc.so" in path)
    for path in map(Path, copies - {nvrtc}):  # libnvrtc-builtins.so.13.0.88 is opened as .so.13.0
        path.rename(path.with_name(".".join(path.name.split(".")[:4])))
    again, words = evaluate(maps, TEXDUMP_NVRTC=nvrtc)
    folders = [Path(path).parent for path in set(words) if "/libnvrtc" in path]
    assert again == size and folders == [tmp_path] * 2


def test_nvrtc_is_chosen_by_the_drivers_version(evaluate, tmp_path):
    """The same NVRTC passes for that of CUDA 20 and 22."""
    loaded = "[compiled(), [w for w in open(f'/proc/{helper()}/maps') if 'libnvrtc.so' in w][:1]]"
    real = evaluate(loaded)[1][0].split()[-1]
    for major in (20, 22):
        shutil.copy(real, tmp_path / f"libnvrtc.so.{major}")
    paths = f"{machine.STANDIN}:{tmp_path}:{os.environ.get('LD_LIBRARY_PATH', '')}"
    for driver, major in ((20010, 20), (21000, 20), (22000, 22)):
        size, (row,) = evaluate(loaded, LD_LIBRARY_PATH=paths, STANDIN_VERSION=str(driver))
        assert size > 0 and row.endswith(f"libnvrtc.so.{major}\n")
    assert "libnvrtc.so.11," in evaluate(
        "compiled()", LD_LIBRARY_PATH=paths, STANDIN_VERSION="11080"
    )


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    except OSError:
        return False


def test_a_killed_helper_is_restarted_and_none_outlives_its_parent(evaluate):
    size, killed, _, _, again, restarted = evaluate(
        "[compiled(), (pid := helper()), os.kill(pid, signal.SIGKILL), os.waitpid(pid, 0),"
        " compiled(), helper()]"
    )
    assert again == size and restarted != killed
    deadline = time.monotonic() + 60
    while is_running(restarted) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not is_running(restarted)
