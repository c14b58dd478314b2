"""Wraps the plugin's td_texture, which is one texture at one stop of the program.

An expression gives a `Reference`, and a session opens that as a `Texture`. The plugin does all the
work on texels. This module adds the name by which the user knows the texture.
"""

from __future__ import annotations

import contextlib
import ctypes
from typing import Callable, Iterator, NamedTuple, Sequence

from ..errors import Error
from . import lib


class Given(NamedTuple):
    """How a launch reaches a handle or an address."""

    #: The argument's number, or None if the value lies in a variable or in a table.
    argument: int | None
    #: This counts the bytes from the start of that argument, variable or table.
    offset: int
    #: False if only the value suggests a handle, and no type confirms it.
    certain: bool
    #: What it rests on: "typed" or "guessed".
    basis: str = "guessed"
    #: False if the kernel cannot write through it, as through a texture or a pointer to const.
    may_write: bool = True
    #: Whether it is a buffer that holds handles or addresses, which may differ from run to run.
    is_table: bool = False


class Kept(NamedTuple):
    """A copy of a buffer's first bytes, and what the driver said of the buffer at that time."""

    description: lib.td_description
    data: ctypes.Array[ctypes.c_char]


class Reference(NamedTuple):
    """One thing that a TEXTURE expression names."""

    #: "handle" (a texture or a surface), "texture", "surface", "array", "mipmapped", "texref" or
    #: "pointer".
    kind: str
    value: int
    #: Its name as the user would write it, such as "scene.maps[2]".
    name: str
    #: Its position, if it came out of a container or struct.
    position: int | None = None
    #: The number of bytes behind a pointer, if the type tells, as an array's or a vector's does.
    size: int | None = None
    #: What the type tells of the format, size and strides.
    typed: lib.td_typed | None = None
    #: The address space of a pointer in a kernel: "shared", "local", "constant" or "parameter"; or
    #: "generic", which may be any of them.
    space: str | None = None
    #: Whether the library that its type comes from stores colours as blue, green and red.
    bgr: bool = False
    #: Whether --kind was needed to name it. A command that is suggested to the user repeats that
    #: option, and also `field`, which is the value of --field.
    kind_given: bool = False
    field: str | None = None
    #: Where it was found, if it comes from a launch's arguments.
    given: Given | None = None
    #: Whether a pointer must be into memory that CUDA has allocated or pinned.
    needs_cuda_memory: bool = False
    #: A note for the user, if its type can also be read in another way.
    doubt: str = ""
    #: For a launch's buffer, this says where its shape came from. docs/shapes.md has the words.
    shape_from: str = ""
    #: If this is set, a buffer is read from here, and not from the program.
    kept: Kept | None = None

    @property
    def is_guess(self) -> bool:
        return self.given is not None and not self.given.certain


class Inspection(NamedTuple):
    """The statistics and findings of a texture, as `texinfo` reports them."""

    parts: list[lib.td_part]
    #: The statistics of each part. The list is empty if the texels cannot be read.
    levels: list[lib.td_stats]
    findings: Sequence[lib.td_finding]
    #: Why the texels cannot be read, or None if they can.
    read_error: str | None = None


class Texture:
    """An open texture. It, and the sources that it gives out, are valid until its session ends."""

    def __init__(self, reference: Reference, native: lib.td_texture) -> None:
        self.reference, self.native = reference, native
        self.description, self.layout = native.description, native.layout
        #: Says where the program made a recorded call that a finding cites, or gives "".
        self.place_of: Callable[[lib.td_event], str] = lambda _: ""
        #: Names the kernel of such a launch, or gives "".
        self.kernel_of: Callable[[lib.td_event], str] = lambda _: ""

    @property
    def sampled(self) -> bool:
        return self.native.selection.sampled

    @property
    def texel_format(self) -> lib.td_format:
        """The format to name to the user.

        For a video frame this is its own, such as nv12, whereas the layout has the format of its Y,
        U and V values.
        """
        return lib.td_format(self.native.video, 3) if self.native.video else self.layout.format

    def values(self) -> lib.td_source:
        """Returns the texels as numbers: decoded if need be, and sampled if that is selected."""
        return lib.td_texture_values(self.native)

    def shown(self) -> lib.td_source:
        """Returns what a picture shows: the same numbers, or a video frame's colours."""
        return lib.td_texture_shown(self.native)

    def memory_key(self) -> bytes:
        return bytes(lib.td_memory_key_of(self.native))

    def contents_key(self, labelled: bool) -> bytes:
        return bytes(lib.td_contents_key_of(self.native, labelled))

    def parts(self, all_by_default: bool = False) -> list[lib.td_part]:
        """Returns what is selected, as one part for each mip level."""
        found = lib.td_texture_parts(self.native, all_by_default)
        return list(found.items[: found.count])

    def findings(
        self, notes: bool, parts: Sequence[lib.td_part] = (), levels: Sequence[lib.td_stats] = ()
    ) -> Sequence[lib.td_finding]:
        """Runs the checks; without parts and their statistics, only those that need no texels."""
        if parts:
            found = lib.td_findings_of_parts(self.native, parts, levels, len(parts), notes)
        else:
            found = lib.td_findings_of_description(self.native, notes)
        return found.items[: found.count]

    def inspect(self) -> Inspection:
        """Computes the statistics and findings of what is selected.

        A part that is out of range raises Error. Texels that cannot be read do not: the result then
        gives the reason, and the findings that need no texels.
        """
        if self.description.storage == lib.TD_STORAGE_FREED:
            return Inspection([], [], self.findings(True), "its memory has been freed")
        parts = self.parts()
        try:
            levels = [lib.td_stats_compute(self.values(), part) for part in parts]
            return Inspection(parts, levels, self.findings(True, parts, levels))
        except Error as error:
            return Inspection(parts, [], self.findings(True), str(error))

    def suited(self, options: lib.td_picture_options) -> lib.td_picture_options:
        """Returns the options with the fill value rounded as this texture would store it.

        The picture code receives bfloat16 values as floats, so it cannot do that rounding itself.
        """
        fill = (ctypes.c_double * 1)(options.fill_value)
        if self.layout.format.type == lib.TD_TYPE_BFLOAT16:
            lib.td_round_to(lib.TD_TYPE_BFLOAT16, fill, 1)
        return options.copy(fill_value=fill[0])

    @contextlib.contextmanager
    def painted(
        self, parts: Sequence[lib.td_part], options: lib.td_picture_options
    ) -> Iterator[tuple[lib.td_picture, Sequence[lib.td_stats]]]:
        """Gives a picture and each part's statistics, and frees the picture afterwards.

        The picture has one pixel for each texel, whatever the zoom in the options.
        """
        levels = lib.td_stats.array(len(parts))
        unzoomed = self.suited(options).copy(zoom=0)
        picture = lib.td_picture_create(self.shown(), parts, len(parts), unzoomed, levels)
        try:
            yield picture, levels
        finally:
            lib.td_picture_destroy(picture)


def channels(levels: Sequence[lib.td_stats]) -> Sequence[lib.td_channel_stats]:
    """Returns each channel's statistics, merged over all these levels."""
    merged = lib.td_stats_of_all_levels(levels, len(levels))
    return merged.channel[: merged.channels]
