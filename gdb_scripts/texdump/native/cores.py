"""Telling a GPU's core file from the host's."""

from __future__ import annotations

import os
import struct
from typing import Sequence

from ..errors import Error
from . import lib

_HEADER = struct.Struct("<4s12xHH")
_CORE, _CUDA = 4, 190  # ET_CORE and EM_CUDA


def _machine(path: str) -> int | None:
    """None unless it is a core file."""
    with open(path, "rb") as file:
        magic, kind, machine = _HEADER.unpack(file.read(_HEADER.size).ljust(_HEADER.size))
    return machine if (magic, kind) == (b"\x7fELF", _CORE) else None


def is_of_gpu(path: str) -> bool:
    return _machine(path) == _CUDA


def in_order(paths: Sequence[str]) -> list[str]:
    """The host's, and then the GPU's if there is one."""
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
