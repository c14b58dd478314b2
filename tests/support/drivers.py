"""Copies of the machine's driver that pass for builds which texdump has never seen."""

import os
import struct
import subprocess
import sys
from pathlib import Path

from . import machine

VERSION = "999.1"
#: This is how a note of 20 bytes, of the type NT_GNU_BUILD_ID, begins.
_NOTE = struct.pack("<III4s", 4, 20, 3, b"GNU")
_MAPS = "import ctypes, sys; ctypes.CDLL(sys.argv[1]); print(open('/proc/self/maps').read())"


def _file_of(library):
    """Returns the file that the loader finds for LIBRARY.so.1."""
    maps = subprocess.check_output([sys.executable, "-c", _MAPS, f"{library}.so.1"], text=True)
    return Path(next(word for word in maps.split() if f"/{library}.so" in word))


def _install(folder, library, contents):
    (folder / f"{library}.so.{VERSION}").write_bytes(contents)
    (folder / f"{library}.so.1").symlink_to(f"{library}.so.{VERSION}")
    return os.pathsep.join(filter(None, (str(folder), os.environ.get("LD_LIBRARY_PATH"))))


def renamed(folder, build=bytes(range(20))):
    """Returns the LD_LIBRARY_PATH of a driver with another version and another build id."""
    before, found, after = _file_of("libcuda").read_bytes().partition(_NOTE)
    assert found
    return _install(folder, "libcuda", before + found + build + after[len(build) :])


def with_foreign_compiler(folder):
    """Returns an LD_LIBRARY_PATH with a PTX compiler that passes for another release's."""
    compiler = "libnvidia-ptxjitcompiler"
    return _install(folder, compiler, _file_of(compiler).read_bytes())


def secretive(folder):
    """Returns the LD_LIBRARY_PATH of a driver that hides its records: its profile has no parts."""
    build = bytes(range(20, 40))
    shipped = min((machine.ROOT / "profiles").glob("*.profile")).read_text()
    rows = [line.split() for line in shipped.partition("checksum")[0].splitlines()[3:]]
    rows = [[name, *["0"] * len(numbers)] for name, *numbers in rows]
    summed = f"{VERSION}\0{build.hex()}\0".encode() + bytes(sum(4 * len(row[1:]) for row in rows))
    lines = ["texdump profile 1", f"version {VERSION}", f"build {build.hex()}"]
    lines += [*map(" ".join, rows), f"checksum {_crc64(summed):x}"]
    cache = machine.CACHE / "texdump"
    cache.mkdir(parents=True, exist_ok=True)
    (cache / f"{os.getpid()}.profile").write_text("\n".join(lines))
    return renamed(folder, build)


def _crc64(data):
    """CRC-64/XZ, which docs/contributing/driver.md gives for the checksum."""
    crc = (1 << 64) - 1
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0xC96C5795D7870F42 * (crc & 1)
    return crc ^ (1 << 64) - 1
