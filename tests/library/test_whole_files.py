"""A file appears whole or not at all."""

import contextlib
import os
import resource
import signal
import stat
import subprocess
import sys
import tty

import numpy as np
import pytest
from support.array_source import ArraySource, random_texels
from texdump import locations
from texdump.errors import Error
from texdump.native import lib

EXTENSIONS = [".png", ".bmp", ".tga", ".jpg", ".npy", ".tif", ".exr", ".hdr", ".dds", ".raw"]


def write(path, data=b"new"):
    lib.td_file_write_bytes(os.fsencode(path), data, len(data))


def tree(folder):
    return {
        str(path.relative_to(folder)): path.is_file() and path.read_bytes()
        for path in folder.rglob("*")
    }


@pytest.fixture(params=["old", "new/folders/a"])
def target(request, tmp_path, extension):
    """A path to fail on; afterwards everything must be as it was."""
    (tmp_path / f"old{extension}").write_bytes(b"old")
    before, descriptors = tree(tmp_path), os.listdir("/proc/self/fd")
    yield tmp_path / f"{request.param}{extension}"
    assert tree(tmp_path) == before
    assert os.listdir("/proc/self/fd") == descriptors


@contextlib.contextmanager
def room_for(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("extension", EXTENSIONS)
@pytest.mark.parametrize("side", [20, 700])
def test_running_out_of_room(target, side):
    source = ArraySource(random_texels("uint8", (side, side, 4)))
    with pytest.raises(Error, match="cannot write .*: File too large"), room_for(side * side):
        source.write(target)


@pytest.mark.parametrize("extension", [".npy", ".raw", ".dds", ".tif"])
def test_a_file_larger_than_the_disk_is_refused_before_any_read(target):
    source = ArraySource(np.broadcast_to(np.uint8(0), (1 << 20,) * 3 + (1,)), shape="3d")
    with pytest.raises(Error, match="the disk has space for"), room_for(1 << 20):
        source.write(target)
    assert source.reads == 0


def three_layers():
    return ArraySource(random_texels("uint8", (3, 1, 1, 400, 400, 4)), layered=True)


@pytest.mark.parametrize("extension", EXTENSIONS)
@pytest.mark.parametrize("read", [2, 3])
def test_ctrl_c(target, read):
    source = three_layers()
    source.before_read = lambda: source.reads == read and signal.raise_signal(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        source.write(target)
    assert source.reads == read


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_a_read_that_fails_midway(target):
    source = three_layers()
    part = source.part()
    part.layers = 4
    with pytest.raises(Error, match="outside the texture"):
        source.write(target, [part])
    assert source.reads == 3


def test_folders_are_made_and_names_stay_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = "%s $(é) " + "n" * 240
    write(f"a//b/../c/{name}")
    write("plain", b"")
    assert tree(tmp_path) == {
        **dict.fromkeys(["a", "a/b", "a/c"], False),
        f"a/c/{name}": b"new",
        "plain": b"",
    }


def test_permissions_follow_the_umask_or_the_old_file(tmp_path):
    (tmp_path / "old").write_bytes(b"a longer old file")
    (tmp_path / "old").chmod(0o604)
    before = os.umask(0o027)
    try:
        write(tmp_path / "old")
        write(tmp_path / "folder" / "new")
    finally:
        os.umask(before)
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in tmp_path.rglob("*")}
    assert modes == {"old": 0o604, "folder": 0o750, "new": 0o640}
    assert (tmp_path / "old").read_bytes() == b"new"


def test_links_are_followed_and_kept(tmp_path):
    (tmp_path / "folder").mkdir()
    (tmp_path / "first").symlink_to(tmp_path / "folder" / "second")
    (tmp_path / "folder" / "second").symlink_to("../file")
    for data in b"dangling", b"existing":
        write(tmp_path / "first", data)
        assert (tmp_path / "file").read_bytes() == data
    assert (tmp_path / "first").is_symlink() and (tmp_path / "folder" / "second").is_symlink()


def test_a_device_is_written_in_place(tmp_path):
    reader, terminal = os.openpty()
    tty.setraw(terminal)
    (tmp_path / "link").symlink_to(os.ttyname(terminal))
    write(tmp_path / "link")
    assert os.read(reader, 3) == b"new"
    os.close(reader)
    os.close(terminal)


@pytest.mark.parametrize(
    "name, words",
    [
        ("folder", "a directory"),
        ("pipe", "a pipe"),
        ("loop", "symbolic links"),
        ("file/a", "Not a directory"),
        ("new/" + "n" * 300, "too long"),
        ("new/" * 2000 + "a", "too long"),
    ],
    ids=lambda text: text[:12],
)
def test_paths_that_cannot_be_files(tmp_path, name, words):
    (tmp_path / "folder").mkdir()
    (tmp_path / "file").write_bytes(b"old")
    (tmp_path / "loop").symlink_to("loop")
    os.mkfifo(tmp_path / "pipe")
    before = tree(tmp_path)
    with pytest.raises(Error, match=f"cannot write .*{words}"):
        write(tmp_path / name)
    assert tree(tmp_path) == before


@pytest.mark.parametrize("name", ["locked/a", "locked/new/a", "read-only"])
def test_no_permission(tmp_path, monkeypatch, name):
    (tmp_path / "locked").mkdir(0o555)
    (tmp_path / "read-only").write_bytes(b"old")
    (tmp_path / "read-only").chmod(0o444)
    tmp_path.chmod(0o777)
    monkeypatch.chdir(tmp_path)
    before, user, _loaded = tree(tmp_path), os.geteuid(), lib.td_file_write_bytes
    os.seteuid(user or 65534)  # root may write anywhere
    try:
        with pytest.raises(Error, match="Permission denied"):
            write(name)
    finally:
        os.seteuid(user)
    assert tree(tmp_path) == before


STREAMING = """
import pathlib, re, sys
import numpy as np
from support.array_source import ArraySource
from texdump import locations

def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) >> 10

locations.native_dir = sys.argv[1]
image = np.ones((512, 512, 4), "float32")
source = ArraySource(np.broadcast_to(image, (64, *image.shape)), shape="3d")
before = peak()
assert source.stats().texels == 1 << 24
for name in sys.argv[2:]:
    source.write(pathlib.Path(name)).unlink()
print(peak() - before)
"""


def test_data_files_stream_in_bounded_memory(tmp_path):
    paths = [tmp_path / f"a{extension}" for extension in (".npy", ".dds", ".exr")]
    grown = subprocess.check_output(
        [sys.executable, "-c", STREAMING, locations.native_dir, *paths],
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
    )
    assert int(grown) < 64, "MiB, for a volume of 256"
