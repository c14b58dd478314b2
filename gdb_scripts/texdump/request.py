"""What a command asks of the stopped program, as plain data."""

from __future__ import annotations

from typing import NamedTuple


class Reference(NamedTuple):
    """One thing that a TEXTURE expression names."""

    #: "handle" (a texture or a surface), "texture", "surface", "array", "mipmapped", "texref" or
    #: "pointer".
    kind: str
    value: int
    #: As the user would write it: "scene.maps[2]".
    name: str
    #: Its position, if it came out of a container or struct.
    position: int | None = None
    #: For a pointer: the bytes behind it, where the type tells (an array, a vector).
    size: int | None = None


class Route(NamedTuple):
    """How to reach the texels."""

    sampled: bool = False
    live: bool = False
    sync: bool = False
    device: int | None = None
    context: int | None = None
    timeout: float = 10.0


class Reinterpretation(NamedTuple):
    """Another way to read the stored bytes."""

    format: str | None = None
    size: tuple[int, ...] | None = None
    pitch: int | None = None
    planar: bool = False
    #: The mip level whose bytes are read. The result has only a level 0.
    level: int = 0

    @property
    def given(self) -> bool:
        return self[:4] != (None, None, None, False)
