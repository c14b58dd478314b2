"""An installed or unpacked tree does the main job wherever it is put."""

import json
import re
import shutil
import subprocess

import numpy as np
import pytest
import tifffile
from support import machine
from support.scene import Texture, write_scene
from support.tracing import KERNELS, STAGES, Trace


def run(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True, timeout=120).stdout


def package(generator, folder):
    run("cpack", "--config", machine.BUILD / "CPackConfig.cmake", "-G", generator, "-B", folder)
    (made,) = folder.glob("texdump*")
    return made


def from_cmake(folder):
    run("cmake", "--install", machine.BUILD, "--prefix", folder)
    return folder


def from_tarball(folder):
    run("tar", "-xf", package("TGZ", folder), "-C", folder)
    return next(folder.glob("*/bin")).parent


def from_deb(folder):
    if not shutil.which("dpkg-shlibdeps"):
        pytest.skip("needs dpkg-dev")
    deb = package("DEB", folder)
    depends = run("dpkg-deb", "--field", deb, "Depends")
    assert "python3" in depends
    linked = run(
        "ldd", *(machine.BUILD / f"lib/libtexdump{end}.so" for end in ("", "_codecs"))
    ).lower()
    named_alike = [(name, name) for name in ("libisal", "libopenexr", "libtiff", "libminizip")]
    for library, package_name in [*named_alike, ("libz.", "zlib")]:
        # One that was found outside the system's folders has no package to depend on.
        assert package_name in depends or not re.search(rf"=> (/usr)?/lib/\S*/{library}", linked)
    assert "cuda" not in depends and "nvidia" not in depends
    run("dpkg-deb", "--extract", deb, folder / "root")
    return folder / "root/usr"


@pytest.mark.only("gdb")
@pytest.mark.parametrize("install", [from_cmake, from_tarball, from_deb])
def test_a_moved_tree_dumps(install, new_debugger, run_program, tmp_path):
    prefix = install(tmp_path / "staging").rename(tmp_path / "moved here")
    assert not list(prefix.rglob("libcuda*"))
    texture, blocks = Texture("float32x2", (9, 5)), Texture("bc1_unorm", (8, 8))

    debugger = new_debugger(loader=prefix / "share/texdump/texdump-gdb.py").scene([texture, blocks])
    debugger.run("texdump textures[0] a.npy\ntexdump textures[0] a.html")
    assert np.array_equal(np.load(tmp_path / "a.npy"), texture.expected())
    debugger.run("texdump textures[0] a.tif")
    assert "are equal" in debugger.run("texdiff textures[0] --with-file a.tif")
    if debugger.on_gpu:
        debugger.run("texdump textures[1] decoded.npy")
        assert np.load(tmp_path / "decoded.npy").shape == (8, 8, 4)
    assert debugger.eval("__import__('texdump').__file__").startswith(str(prefix))
    assert str(prefix / "lib/texdump/libtexdump_agent.so") in debugger.run("info proc mappings")
    own = debugger.python("print(open('/proc/self/maps').read())").splitlines()
    for name in "libisal", "libOpenEXRCore", "libtiff", "libminizip", "libjpeg":
        assert {str(prefix) in row for row in own if name in row} == {install is not from_deb}, name
    debugger.finish()

    (tmp_path / "link").symlink_to(prefix / "bin/texdump")
    options = ["--break", "ready", "--texture", "textures[0]", "--out", "b.npy"]
    program = [machine.program("scene"), write_scene(tmp_path / "scene", [texture])]
    done = run_program(tmp_path / "link", *options, "--", *program)
    assert (done.returncode, "OK" in done.stdout) == (0, True), done.stdout + done.stderr
    assert np.array_equal(np.load(tmp_path / "b_0000.npy"), texture.expected())


@pytest.mark.only("gdb")
def test_the_tarball_dumps_traces_and_checks(new_debugger, run_program, tmp_path):
    prefix = from_tarball(tmp_path / "staging").rename(tmp_path / "moved here")

    def texdump(*words, status=0):
        environment = {**machine.driver_with_records(), "XDG_CACHE_HOME": str(tmp_path / "cache")}
        done = run_program(prefix / "bin/texdump", *words, env=environment)
        assert (done.returncode, "OK" in done.stdout) == (status, True), done.stdout + done.stderr
        return done

    stages = (STAGES, "--frames", "1", "--size", "200x120")
    texdump("--kernel", "encode", "--after", "--texture", "arg1", "-o", "a.tif", *stages, "--save")
    downloaded = np.fromfile(tmp_path / f"{KERNELS.index('encode')}.raw", np.uint8)
    assert np.array_equal(tifffile.imread(tmp_path / "a_0000.tif"), downloaded.reshape(120, 200, 4))

    texdump("trace", "-o", "good", *stages)
    done = texdump("trace", "-o", "bad", "--against", "good", *stages, "--bug", "twice", status=1)
    bad = Trace(tmp_path / "bad", done)
    assert (bad.kernels, bad.first["kernel"]) == (KERNELS, "ink"), done.stderr
    bad.check_files()

    program = machine.program("lifetimes")
    done = texdump("check", "--error-exitcode=9", "-o", "report.json", program, status=9)
    report = json.loads((tmp_path / "report.json").read_text())
    assert report["complete"], done.stderr
    assert "dead-handle" in [each["id"] for each in report["findings"]], done.stderr

    # The recorder in the program is the tarball's own, and not the build's.
    maps = texdump("check", "--allow-no-cuda", "sh", "-c", "cat /proc/self/maps; echo OK").stdout
    assert f"{prefix}/lib/texdump/libtexdump_preload.so" in maps and str(machine.BUILD) not in maps


def test_the_build_keeps_its_caches_out_of_the_source(debugger):
    debugger.scene([Texture()])
    cache = debugger.eval("__import__('os').path.realpath(__import__('texdump').__cached__)")
    assert cache.startswith(str(machine.BUILD))
    debugger.finish()


def test_a_users_script_loads_it(new_debugger, tmp_path):
    (tmp_path / "mine.py").write_text(f"gdb.execute('source {machine.LOADER}')")
    debugger = new_debugger(loader=tmp_path / "mine.py").scene([Texture()])
    debugger.run("texdump textures[0] a.npy")
    assert np.array_equal(np.load(tmp_path / "a.npy"), Texture().expected())
    debugger.finish()
