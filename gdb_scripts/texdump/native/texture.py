"""One texture at one stop. The plugin does the work; this gives it a name."""

from __future__ import annotations

import contextlib
import ctypes
from typing import Iterator, NamedTuple, Sequence

from ..errors import Error
from . import lib


class Given(NamedTuple):
    """Where in a launch's arguments something lies."""

    #: None in a __constant__ variable.
    argument: int | None
    offset: int
    #: False where only the value suggests a handle.
    certain: bool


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
    #: What else the type tells.
    typed: lib.td_typed | None = None
    #: In a kernel: "shared", "local", "constant" or "parameter"; or "generic", which may be any.
    space: str | None = None
    #: Whether its library keeps colours as blue, green and red.
    bgr: bool = False
    #: Whether it took --kind to name it, and which --field.
    kind_given: bool = False
    field: str | None = None
    given: Given | None = None
    #: Whether a pointer must be into memory that CUDA has allocated or pinned.
    cudas_only: bool = False
    #: What to tell the user, if its type can be read in another way too.
    doubt: str = ""

    @property
    def is_guess(self) -> bool:
        return self.given is not None and not self.given.certain


class Inspection(NamedTuple):
    parts: list[lib.td_part]
    #: One for each part; none if the texels cannot be read.
    levels: list[lib.td_stats]
    findings: Sequence[lib.td_finding]
    #: Why the texels cannot be read.
    obstacle: str | None = None


class Texture:
    """It, and the sources that it gives out, last as long as its session."""

    def __init__(self, reference: Reference, native: lib.td_texture) -> None:
        self.reference, self.native = reference, native
        self.description, self.layout = native.description, native.layout

    @property
    def sampled(self) -> bool:
        return self.native.selection.sampled

    @property
    def texel_format(self) -> lib.td_format:
        """A video frame's own, where the layout has that of its Y, U and V."""
        return lib.td_format(self.native.video, 3) if self.native.video else self.layout.format

    def values(self) -> lib.td_source:
        return lib.td_texture_values(self.native)

    def shown(self) -> lib.td_source:
        return lib.td_texture_shown(self.native)

    def memory_key(self) -> bytes:
        return bytes(lib.td_memory_key_of(self.native))

    def contents_key(self, labelled: bool) -> bytes:
        return bytes(lib.td_contents_key_of(self.native, labelled))

    def parts(self, all_by_default: bool = False) -> list[lib.td_part]:
        found = lib.td_texture_parts(self.native, all_by_default)
        return list(found.items[: found.count])

    def findings(
        self, notes: bool, parts: Sequence[lib.td_part] = (), levels: Sequence[lib.td_stats] = ()
    ) -> Sequence[lib.td_finding]:
        """Without parts and their statistics, those that need no texels."""
        if parts:
            found = lib.td_findings_of_parts(self.native, parts, levels, len(parts), notes)
        else:
            found = lib.td_findings_of_description(self.native, notes)
        return found.items[: found.count]

    def inspect(self) -> Inspection:
        """Fails for a part that is out of range, but not for texels that cannot be read."""
        if self.description.storage == lib.TD_STORAGE_FREED:
            return Inspection([], [], self.findings(True), "its memory has been freed")
        parts = self.parts()
        try:
            levels = [lib.td_stats_compute(self.values(), part) for part in parts]
            return Inspection(parts, levels, self.findings(True, parts, levels))
        except Error as error:
            return Inspection(parts, [], self.findings(True), str(error))

    def suited(self, options: lib.td_picture_options) -> lib.td_picture_options:
        """A picture gets bfloat16 as floats, so it cannot round the fill value to it."""
        fill = (ctypes.c_double * 1)(options.fill_value)
        if self.layout.format.type == lib.TD_TYPE_BFLOAT16:
            lib.td_round_to(lib.TD_TYPE_BFLOAT16, fill, 1)
        return options.copy(fill_value=fill[0])

    @contextlib.contextmanager
    def painted(
        self, parts: Sequence[lib.td_part], options: lib.td_picture_options
    ) -> Iterator[tuple[lib.td_picture, Sequence[lib.td_stats]]]:
        """A picture at one pixel a texel, whatever the zoom, and each part's statistics."""
        levels = lib.td_stats.array(len(parts))
        unzoomed = self.suited(options).copy(zoom=0)
        picture = lib.td_picture_create(self.shown(), parts, len(parts), unzoomed, levels)
        try:
            yield picture, levels
        finally:
            lib.td_picture_destroy(picture)


def channels(levels: Sequence[lib.td_stats]) -> Sequence[lib.td_channel_stats]:
    """Each channel over all these levels."""
    merged = lib.td_stats_of_all_levels(levels, len(levels))
    return merged.channel[: merged.channels]
