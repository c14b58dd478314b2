"""Tells a GPU's core file from the host's, by the machine that its ELF header names."""

from __future__ import annotations

import os
import struct
from typing import Sequence

from ..errors import Error
from . import lib

#: The start of an ELF header: the magic number, and after the rest of e_ident, e_type and
#: e_machine.
_ELF_HEADER = struct.Struct("<4s12xHH")
_ET_CORE, _EM_CUDA = 4, 190


def _machine(path: str) -> int | None:
    """Returns the file's e_machine, or None if it is not an ELF core file."""
    with open(path, "rb") as file:
        magic, kind, machine = _ELF_HEADER.unpack(
            file.read(_ELF_HEADER.size).ljust(_ELF_HEADER.size)
        )
    return machine if (magic, kind) == (b"\x7fELF", _ET_CORE) else None


def is_of_gpu(path: str) -> bool:
    return _machine(path) == _EM_CUDA


def in_order(paths: Sequence[str]) -> list[str]:
    """Checks the core files, and returns the host's followed by the GPU's, if there is one."""
    for path in paths:
        if _machine(path) is None:
            raise Error(f"{path} is not a core file")
        lib.td_core_check(os.fsencode(path), is_of_gpu(path))
    ordered = sorted(paths, key=is_of_gpu)
    if list(map(is_of_gpu, ordered)) not in ([], [False], [False, True]):
        raise Error(
            "--core takes the host's core file, which describes the textures, and one GPU's"
        )
    return ordered
