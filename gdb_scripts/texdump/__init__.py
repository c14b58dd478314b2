"""See what a CUDA texture holds, from gdb or cuda-gdb.

A texture is an expression, a handle or a `gdb.Value`. The keywords are the commands' options:
`level=1`, `region=(0, 0, 8, 8)`, `slice="x=3"`, `sampled=True`, and `as_` for `--as`. Every
failure raises `Error`.

The functions here are the public API, and the rest of the package is internal. To read it, start
with `debugger/register.py`, which gdb loads first, or with `shell/main.py` for the shell program.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .errors import Error

if TYPE_CHECKING:
    import os

    import gdb

    from .native.texels import Texels

__all__ = ["Error", "dump", "info", "read", "textures"]


def textures(**options: object) -> list[dict[str, Any]]:
    """Every live texture and surface, as `texinfo --json` lists them; or a launch's `args`."""
    from .debugger.scripting import api

    return list(api.textures(options))


def info(texture: str | int | gdb.Value, **options: object) -> Any:
    """What `texinfo TEXTURE --json` prints: a dict, or a list of them for a container."""
    from .debugger.scripting import api

    return api.info(texture, options)


def read(texture: str | int | gdb.Value, **options: object) -> Texels:
    """The values that an .npy dump would hold. `numpy.asarray` takes them without a copy."""
    from .debugger.scripting import api

    return api.read(texture, options)


def dump(
    texture: str | int | gdb.Value | None, file: str | os.PathLike[str], **options: object
) -> list[str]:
    """Does what `texdump` does, and returns the paths written. With `all` or `args`, pass None."""
    from .debugger.scripting import api

    return api.dump(texture, file, options)
