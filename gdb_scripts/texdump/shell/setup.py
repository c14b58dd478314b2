"""Runs `texdump setup`, which adds a line that loads texdump to each debugger's init file."""

from __future__ import annotations

import os
import pathlib
import re

from . import debuggers

_LOADS_TEXDUMP = re.compile(rb"\s*source\s+(.*/)?texdump-gdb\.py\s*")


def init_file(name: str) -> pathlib.Path:
    """Returns the user's init file that this debugger reads.

    It reads only one, and skips ~/.gdbinit if ~/.config has one, so the debugger is asked.
    """
    path = debuggers.find(name)
    answer = debuggers.ask(path, "--help") if path else ""
    named = re.search(r"user-specific init file: (.+)", answer)
    return pathlib.Path(named[1]) if named else pathlib.Path.home() / f".{name}init"


def _install(file: pathlib.Path, loader: str) -> str:
    """Adds the line, or points another installation's line here. Returns words that say which."""
    line = b"source " + os.fsencode(loader) + b"\n"
    old = file.read_bytes() if file.exists() else b""
    lines = old.splitlines(keepends=True)
    ours = [index for index, each in enumerate(lines) if _LOADS_TEXDUMP.fullmatch(each)]
    if any(lines[index].strip() == line.strip() for index in ours):
        return "already loads texdump"
    if not ours:
        with file.open("ab") as end:
            end.write(line if old[-1:] in (b"", b"\n") else b"\n" + line)
        return "now loads texdump"
    lines[ours[0]] = line
    _replace(file.resolve(), b"".join(lines))
    return "now loads this texdump instead of another"


def _replace(file: pathlib.Path, content: bytes) -> None:
    """Replaces the file by renaming, so that a full disk cannot cost the user their init file."""
    draft = file.with_name(f"{file.name}.{os.getpid()}")
    try:
        draft.write_bytes(content)
        draft.chmod(file.stat().st_mode)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def run(loader: str) -> int:
    for name in debuggers.NAMES:
        file = init_file(name)
        print(f"{name}: {file} {_install(file, loader)}")
    return 0
