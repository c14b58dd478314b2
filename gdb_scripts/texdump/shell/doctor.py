"""Runs `texdump doctor`, which tries each thing that a dump needs, and names what is missing."""

from __future__ import annotations

import json
import os
import pathlib
import re
import subprocess
import sys
import tempfile
from typing import Callable

from .. import locations
from ..errors import Error
from ..language.grammar import quote
from ..native import lib
from . import debuggers, sample

_PYTHON = [sys.executable, "-I", "-S"]
_OLDEST_PYTHON = (3, 8)
#: The index of the sample's texel that `texfetch` is tried on.
_FETCHED_TEXEL = 5
_SAMPLE_SECONDS = 60
#: How much of the end of a debugger's output is quoted when it cannot run a program.
_QUOTED_CHARACTERS = 200
#: What each part of a profile lets texdump know with no call into the program.
_PARTS = {
    "CONTEXTS": "contexts",
    "GREEN": "green contexts",
    "STREAMS": "streams and graph captures",
    "VARIABLES": "device variables",
    "HANDLES": "handles and border colours",
    "TABLE": "quick look-ups",
    "DESCRIPTIONS": "descriptions",
    "PLANES": "video arrays",
    "REFERENCES": "texture references",
    "ORIGINS": "linear memory",
    "FACES": "OpenGL's cubemaps",
    **{f"TILING_{size}": f"arrays of {size}-byte texels" for size in (1, 2, 4, 8, 16)},
}


def _check(subject: str, attempt: Callable[..., str], *arguments: object) -> bool:
    """Prints what `attempt` returns, or the Error that it raises. Returns whether it worked."""
    try:
        works, text = True, attempt(*arguments)
    except Error as error:
        works, text = False, str(error)
    print(f"{'ok' if works else 'MISSING':8}{subject}: {text}", flush=True)
    return works


def _last_line(text: str) -> str:
    return (text.strip().splitlines() or ["no answer"])[-1]


def _run_commands(path: str, commands: list[str], *arguments: str) -> list[str]:
    """Runs the commands in one debugger, and returns what each printed.

    If the debugger ends early, its last output stands for each command that it did not reach.
    """
    marked = [word for each in commands for word in ("-ex", r"echo \n@texdump@\n", "-ex", each)]
    answer = debuggers.ask(path, "-nx", "-batch", *marked, *arguments).split("@texdump@")
    return answer[1:] + answer[-1:] * (len(commands) + 1 - len(answer))


def _try_plugin() -> str:
    lib.td_type_info(lib.TD_TYPE_FLOAT32)
    return "loads"


def _try_driver() -> str:
    try:
        done = subprocess.run(
            [*_PYTHON, sample.__file__], capture_output=True, text=True, timeout=_SAMPLE_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise Error("it does not answer; check the GPU with nvidia-smi") from None
    if done.returncode:
        raise Error(_last_line(done.stderr))
    return "makes a texture"


def _try_profile(learnt: list[lib.td_profile_summary]) -> str:
    """Learns the driver afresh, and adds the result to `learnt`."""
    helper = os.fsencode(locations.native("texdump-helper"))
    summary = lib.td_profile_renew(lib.td_options(helper_path=helper), b"libcuda.so.1")
    learnt.append(summary)
    subject = f"that of driver {summary.driver.version.decode()} on sm_{summary.architecture}"
    path = os.fsdecode(summary.path)
    if summary.save_errno:
        raise Error(
            f"{subject} cannot be saved as {path} ({os.strerror(summary.save_errno)}), so each "
            "debugger learns it again; set XDG_CACHE_HOME to a folder that can be written"
        )
    return f"{subject} is in {path}"


def _try_parts(parts: int) -> str:
    lost = [
        words
        for name, words in _PARTS.items()
        if not parts >> getattr(lib, f"TD_PROFILE_{name}") & 1
    ]
    if lost:
        raise Error(
            "this driver or GPU did not prove "
            f"{'anything' if len(lost) == len(_PARTS) else ', '.join(lost)}; core files and stops "
            "where the driver cannot be called go without"
        )
    return "everything is proved, so core files and every kind of stop work"


def _try_debugger(name: str) -> str:
    path = debuggers.require(name)
    (answer,) = _run_commands(
        path, ["python import sys; print('gdb', gdb.VERSION, sys.version_info[:2])"]
    )
    found = re.search(r"^gdb (.+) \((\d+), (\d+)\)$", answer, re.M)
    if not found or (int(found[2]), int(found[3])) < _OLDEST_PYTHON:
        raise Error(
            f"{path} has no Python 3.8 or later ({_last_line(answer)}); install a build that "
            "has, or the libpython3 that it looks for"
        )
    return f"{path} is gdb {found[1]} with Python {found[2]}.{found[3]}"


def _try_attach(name: str, folder: pathlib.Path) -> str:
    with subprocess.Popen([*_PYTHON, "-c", "open(0).read()"], stdin=subprocess.PIPE) as waiting:
        script = folder / "attach.gdb"
        script.write_text(f"attach {waiting.pid}\ndetach\necho @attached@\n")
        (answer,) = _run_commands(debuggers.require(name), [f"source {script}"])
    if "@attached@" not in answer:
        raise Error(f"{_last_line(answer)} {debuggers.ATTACH_ADVICE}")
    return "a debugger may attach, so --pid works"


def _verify_dump(started: str, answer: str, file: pathlib.Path) -> str:
    if "SIGUSR1" not in started:
        reason = " ".join(started.split())[-_QUOTED_CHARACTERS:]
        raise Error(f"the debugger cannot run a program ({reason}); allow ptrace here")
    if not file.exists():
        raise Error(_last_line(answer))
    if file.read_bytes() != sample.TEXELS:
        raise Error("the file differs from what was uploaded; please report this")
    return f"all {len(sample.VALUES)} texels equal what was uploaded"


def _verify_fetch(answer: str) -> str:
    found = re.search(r"^\{.*\}$", answer, re.M)
    if not found:
        raise Error(_last_line(answer))
    if json.loads(found[0])["value"] != [sample.VALUES[_FETCHED_TEXEL]]:
        raise Error("the value differs from what was uploaded; please report this")
    return "a compiled kernel returns the right value"


def _try_sample(name: str, loader: str, folder: pathlib.Path) -> bool:
    """Dumps and fetches from the sample program's texture. Returns whether the dump works."""
    script, file = folder / "handle.gdb", folder / f"{name}.raw"
    commands = [
        "run",
        f"source {script}",
        f"texdump $sample {quote(str(file))}",
        f"texfetch $sample --at {_FETCHED_TEXEL} --json",
    ]
    program = [*_PYTHON, sample.__file__, str(script)]
    path = debuggers.require(name)
    started, _, dumped, fetched = _run_commands(path, commands, "-ix", loader, "--args", *program)
    if not _check(f"dump under {name}", _verify_dump, started, dumped, file):
        return False
    _check(f"NVRTC fetch under {name}", _verify_fetch, fetched)
    return True


def run(loader: str) -> int:
    """Returns the exit status, which is 0 if a dump works under at least one debugger."""
    ready = [_check("plugin", _try_plugin), _check("driver", _try_driver)]
    learnt: list[lib.td_profile_summary] = []
    if all(ready):
        _check("profile", _try_profile, learnt)
    for summary in learnt:
        _check("without calls", _try_parts, summary.parts)
    usable = [name for name in debuggers.NAMES if _check(name, _try_debugger, name)]
    with tempfile.TemporaryDirectory(prefix="texdump-") as temporary:
        folder = pathlib.Path(temporary)
        if usable:
            _check("ptrace permission", _try_attach, usable[0], folder)
        working = [name for name in usable if all(ready) and _try_sample(name, loader, folder)]
    print(f"Dumps work under {' and '.join(working)}." if working else "Dumps do not work yet.")
    return 0 if working else 1
