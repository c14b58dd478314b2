"""The zoo again, with no call into the program: at a kernel's stop, and from core files."""

import re
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import drivers, images, machine
from support.scene import Texture, write_scene
from support.zoo import (
    admit,
    assert_no_faults,
    compressed_zoo,
    dump_all,
    ragged_zoo,
    shared_zoo,
    zoo,
)

FIRST = Texture("float32x2", (67, 45))


@pytest.fixture
def textures(run_program, tmp_path):
    admitted, faults = admit(
        [FIRST, *zoo(), *compressed_zoo(), *shared_zoo()], run_program, tmp_path
    )
    assert_no_faults(faults)
    return admitted


@pytest.fixture
def crash(run_program, tmp_path):
    """Runs a program into a fault, as a batch job would, and returns the two core files."""
    if Path("/proc/sys/kernel/core_pattern").read_text()[0] in "|/":
        pytest.skip("this machine sends core files elsewhere")

    def run(scene, name="crash"):
        folder = tmp_path / name
        folder.mkdir()
        result = run_program(
            "stops",
            write_scene(folder / "scene", scene),
            "exception",
            env={"CUDA_ENABLE_COREDUMP_ON_EXCEPTION": "1", "CUDA_COREDUMP_FILE": "gpu"},
            cwd=folder,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (-1, -1)),
        )
        assert result.returncode == -signal.SIGABRT, result.stderr
        return next(folder.glob("core*")), folder / "gpu"

    return run


@pytest.mark.only("cuda-gdb")
def test_the_zoo_at_a_kernels_stop(debugger, textures):
    debugger.scene(
        [*textures, *images.SCENE, Texture(freed=True, surface=True)],
        "device-sync",
        program="stops",
        at="launch",
    )
    asked = debugger.json("texinfo --json")
    debugger.run("tbreak reached\ncontinue\nset texdump read debugger")
    recorded = debugger.json("texinfo --json")
    assert len(recorded) == len(asked)
    for entry in (*asked, *recorded):
        del entry["variables"]  # those of the frame
    assert_no_faults([f"{a}\n{b}" for a, b in zip(asked, recorded) if a != b])
    assert_no_faults(dump_all(debugger, textures))
    debugger.finish()


@pytest.mark.only("cuda-gdb")
def test_the_end_of_an_allocation_that_cuda_gdb_cannot_read(debugger):
    textures = [FIRST, *ragged_zoo()]
    debugger.scene(textures, "device-sync", program="stops", at="reached")
    assert_no_faults(dump_all(debugger, textures))
    debugger.run("set texdump read debugger")
    faults = dump_all(debugger, textures)
    assert_no_faults([fault for fault in faults if "no multiple of 4096" not in fault])
    debugger.run("texdump textures[2] part.npy --region 0,0,1000,999")
    part = np.load(debugger.directory / "part.npy")
    np.testing.assert_array_equal(part, textures[2].expected()[:999])
    debugger.finish()


@pytest.mark.only("cuda-gdb")
def test_nothing_is_loaded_into_the_program(debugger, tmp_path):
    debugger.scene([FIRST, Texture(texture=False), Texture(levels=2, texture=False)])
    debugger.run("set texdump read debugger")
    for name in ("textures[0]", "arrays[1]", "mipmaps[2]"):
        debugger.run(f"texdump {name} {name[0]}.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "t.npy"), FIRST.expected())
    np.testing.assert_array_equal(np.load(tmp_path / "a.npy"), Texture().expected())
    np.testing.assert_array_equal(np.load(tmp_path / "m.npy"), Texture(levels=2).expected())
    assert "texdump_agent" not in debugger.run("info proc mappings")
    debugger.finish()


def sections_around(core, addresses):
    """The lines of readelf for the sections that hold any of these addresses."""
    listing = subprocess.check_output(["readelf", "--sections", "--wide", core], text=True)
    rows = re.findall(r"(?m)^(.* ([0-9a-f]{16}) [0-9a-f]+ ([0-9a-f]+) .*)$", listing)
    assert any("global" in line for line, _, _ in rows)
    return [
        line
        for line, start, size in rows
        if any(0 <= address - int(start, 16) < int(size, 16) for address in addresses)
    ]


@pytest.mark.only("cuda-gdb")
def test_the_zoo_in_core_files(debugger, crash, textures, tmp_path):
    host, gpu = crash(textures)
    debugger.launch().run(f"file {machine.program('stops')}\ntarget core {host} {gpu}")
    faults = dump_all(debugger, textures)
    # The driver leaves pooled and mapped memory out of the file, and readelf has to confirm that.
    left_out = r"\S+-(?:pool|mapped): .* at (0x\w+) is not in the GPU's core file"
    assert_no_faults([fault for fault in faults if not re.match(left_out, fault)])
    assert not sections_around(gpu, [int(re.match(left_out, fault)[1], 16) for fault in faults])
    debugger.run("texinfo\ntexinfo textures[0]\ntexprint canvas\ntexshow textures[0]")
    assert debugger.json("texdiff textures[0] --with-file 0_0.npy --json")["equal"]
    fetched = debugger.json("texfetch textures[0] --at 3.5,2.5 --json")
    assert fetched["value"] == FIRST.expected()[2, 3].tolist()
    debugger.python(
        "import texdump; open('api', 'wb').write(texdump.read('textures[0]').tobytes())"
    )
    assert (tmp_path / "api").read_bytes() == FIRST.stored()
    assert "live program" in debugger.fails("texdump textures[0] a.npy --sync")


def test_the_shell_program_on_core_files(crash, run_program, tmp_path):
    def dump(*cores, program="stops"):
        options = [word for core in cores for word in ("--core", core)]
        options += ["--all", "--out", "{handle}.npy", "--", machine.program(program)]
        return run_program(machine.BUILD / "texdump", *options)

    def refusal(*cores, **options):
        result = dump(*cores, **options)
        assert result.returncode == 1 and result.stderr.count("\n") == 1, result.stderr
        assert not list(tmp_path.glob("*.npy"))
        return result.stderr

    host, gpu = crash([FIRST])
    for core in (host, gpu):
        with open(shutil.copy(core, tmp_path / "short"), "r+b") as file:
            file.truncate(core.stat().st_size // 2)
        assert "truncated" in refusal(tmp_path / "short", host if core == gpu else gpu)
    assert "not from the same run" in refusal(host, crash([FIRST], "another")[1])
    assert "not from this build" in refusal(host, gpu, program="scene")
    assert "GPU's core file" in refusal(host)
    assert dump(gpu, host).returncode == 0
    np.testing.assert_array_equal(np.load(tmp_path / "1.npy"), FIRST.expected())


def test_a_host_core_alone_lists_the_textures(debugger, tmp_path):
    debugger.scene([FIRST, Texture(levels=2)])
    live = debugger.json("texinfo --json")
    debugger.run("generate-core-file core")
    debugger.finish()
    debugger.run("core-file core")
    assert debugger.json("texinfo --json") == live
    assert "target core HOST-CORE GPU-CORE" in debugger.fails("texdump textures[0] a.npy")


def test_a_driver_that_hides_its_records(debugger, tmp_path):
    """Its records are not read: handles are tried, and a destroyed array may crash the driver."""
    scene = [FIRST, Texture(freed=True), Texture(freed=True, levels=3)]
    debugger.scene(scene, env={"LD_LIBRARY_PATH": drivers.secretive(debugger.directory)})
    assert "cannot see work" in debugger.run("texdump textures[0] a.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "a.npy"), FIRST.expected())
    assert len(debugger.json("texinfo --json")) == len(scene)
    for name in ("textures[1]", "textures[2]", "arrays[1]", "mipmaps[2]"):
        assert "freed" in debugger.fails(f"texdump {name} a.npy")
    debugger.finish()
