"""Each mistake gets one clear line and leaves no file, and the program goes on."""

import re
from pathlib import Path

import numpy as np
import pytest
from support.scene import Texture
from support.zoo import assert_no_faults


def check_refusals(debugger, cases):
    """`cases` maps what follows `texdump` to a pattern for the error."""
    faults = []
    for line, pattern in cases.items():
        _, error = debugger.attempt(f"texdump {line}")
        if not error or "\n" in error or not re.search(pattern, error):
            faults.append(f"`texdump {line}` gave {error!r}, not one line with /{pattern}/")
    assert_no_faults(faults)
    assert not (debugger.directory / "out").exists()


def test_before_and_after_cuda(debugger):
    debugger.launch()
    check_refusals(debugger, {"1 out/a.png": "not being run"})
    debugger.run("file /bin/sh\nset args -c 'exit 0'\nset breakpoint pending on\nbreak _exit\nrun")
    check_refusals(debugger, {"1 out/a.png": "not loaded", "--all out/a.png": "not loaded"})
    debugger.run("delete\ncontinue")

    texture = Texture()
    debugger.scene([texture], at="main")
    check_refusals(debugger, {"1 out/a.png": "initialised", "--all out/a.png": "initialised"})
    debugger.run("tbreak ready\ncontinue\ntexdump textures[0] a.npy")
    assert np.array_equal(np.load(debugger.directory / "a.npy"), texture.expected())
    debugger.finish()
    check_refusals(debugger, {"1 out/a.png": "not being run"})


@pytest.mark.standin
def test_a_core_file(debugger):
    debugger.scene([Texture()]).run("generate-core-file core")
    debugger.finish()
    debugger.run("core-file core")
    check_refusals(
        debugger, {"textures[0] out/a.png": "core file.*(could not learn|no profile of)"}
    )


@pytest.mark.standin
def test_memory_that_a_core_file_lacks(debugger, tmp_path):
    """The upload lies in a mapped file, which this filter leaves out of the core."""
    texture = Texture("uint8", (512, 16), resource="pitch2d", memory="host")
    debugger.scene([texture])
    pid = debugger.eval("gdb.selected_inferior().pid")
    Path(f"/proc/{pid}/coredump_filter").write_text("0x13")
    debugger.run("generate-core-file core")
    debugger.finish()
    debugger.run("core-file core")
    shape = "--as uint8 --size 512,16"
    check_refusals(debugger, {f"uploads[0] out/a.npy {shape}": "not in the host's core file"})
    debugger.run(f"texdump (char*)pointers[0] pinned.raw {shape}")
    assert (tmp_path / "pinned.raw").read_bytes() == texture.stored()


def test_an_optimised_out_value(debugger):
    debugger.start("discarded_o2", 1).run("up")
    assert "<optimized out>" in debugger.run("print handle")
    check_refusals(debugger, {"handle out/a.png": "optimi[sz]ed out"})
    debugger.finish()


def test_handles_memory_and_paths(debugger, tmp_path):
    good = Texture("float32", (64, 64), levels=2)
    scene = [
        good,
        Texture(destroyed=True),
        Texture(freed=True, surface=True),
        Texture(freed=True, levels=3),
        Texture(freed=True, resource="pitch2d"),
        Texture("float32", (100,), freed=True, resource="linear"),
        Texture("float32", (1 << 22,), resource="linear", allocation=4096),
        Texture("float32", (128, 64), resource="pitch2d", allocation=4096),
    ]
    debugger.scene(scene)
    (tmp_path / "file").write_text("old")
    gone = "freed|destroyed"
    cases = {
        "0 out/a.png": "names no texture",
        "textures[1] out/a.png": "destroyed",
        "999999 out/a.png": "999999",
        "0xdeadbeefdeadbeef out/a.png": "0xdeadbeefdeadbeef|16045690984833335023",
        "textures[0] + (1ULL << 32) out/a.png": "0x100000001|4294967297",
        "surfaces[2] out/a.png": gone,
        "arrays[2] out/a.png": gone,
        "mipmaps[3] out/a.png": gone,
        "textures[3] out/a.npy --level 1": gone,
        **{f"textures[{i}] out/a.{kind}": gone for i in (2, 3, 4, 5) for kind in ("png", "raw")},
        "textures[6] out/a.npy": "allocation",
        "textures[7] out/a.png": "allocation",
        "textures[0] out/a.png --level 2": "level",
        "textures[0] out/a.png --level -1": "level",
        "textures[0] out/a.png --region 60,0,5,1": "x from 0 to 63",
        "textures[0] out/a.png --region 0,0,0,0": "region",
        "textures[0] out/a.gif": "unknown extension",
        "textures[0] out/a.png --shiny": "--shiny",
        "textures[0] file/a.png": "file.*[Nn]ot a directory",
    }
    for kind in ("png", "bmp", "tga", "jpg", "npy", "raw", "dds", "exr", "hdr", "tif", "html"):
        (tmp_path / f"full.{kind}").symlink_to("/dev/full")
        cases[f"textures[0] full.{kind}"] = "No space left"
    check_refusals(debugger, cases)
    assert (tmp_path / "file").read_text() == "old"
    assert not list(tmp_path.glob(".texdump*"))

    debugger.run("texdump textures[0] a.npy")
    assert np.array_equal(np.load(tmp_path / "a.npy"), good.expected())
    debugger.finish()
