"""The build tree, and what this machine has."""

import functools
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TEXDUMP_BUILD_DIR", ROOT / "build")).resolve()
LOADER = BUILD / "texdump-gdb.py"
PRELOAD = BUILD / "lib" / "libtexdump_preload.so"
STANDIN = BUILD / "tests" / "standin"
#: The suite's $XDG_CACHE_HOME. It is emptied first, so each run learns its driver afresh.
CACHE = BUILD / "tests" / "cache"
DEBUGGERS = os.environ.get("TEXDUMP_DEBUGGERS", "gdb,cuda-gdb").split(",")

_PROBE = "import ctypes, sys; sys.exit(ctypes.CDLL('libcuda.so.1').cuInit(0))"


@functools.lru_cache(maxsize=None)
def has_gpu():
    """Asks the driver in another process, once: processes started from here inherit the answer."""
    if "TEXDUMP_HAS_GPU" not in os.environ:
        probe = subprocess.run([sys.executable, "-c", _PROBE], capture_output=True, timeout=120)
        os.environ["TEXDUMP_HAS_GPU"] = "0" if probe.returncode else "1"
    return os.environ["TEXDUMP_HAS_GPU"] == "1"


def program(name):
    """The executable built from programs/NAME.c, .cpp or .cu. An absolute path stays as it is."""
    return BUILD / "tests" / "programs" / name


def marked_line(name, comment="// in the kernel"):
    """The location of the line in programs/NAME.cu that has this comment."""
    source = (ROOT / "tests" / "programs" / f"{name}.cu").read_text()
    number = source[: source.index(comment)].count("\n") + 1
    return f"{name}.cu:{number}"


def driver_environment(standin=False):
    """The variables that give a program the stand-in, if asked for or if there is no GPU."""
    if has_gpu() and not standin:
        return {}
    paths = [str(STANDIN), os.environ.get("LD_LIBRARY_PATH")]
    return {"LD_LIBRARY_PATH": os.pathsep.join(filter(None, paths))}


def driver_with_records(standin=False):
    """The variables that give a program a driver whose modules' variables can be listed."""
    return {} if has_gpu() and not standin else {"LD_LIBRARY_PATH": str(STANDIN / "901")}


def old_driver(version):
    """The variables that give a program the stand-in for driver 535 or 550."""
    cuda = {535: "12020", 550: "12040"}[version]
    return {"LD_LIBRARY_PATH": str(STANDIN / str(version)), "STANDIN_VERSION": cuda}
