"""Words the findings about what a launch was observed to do."""

from __future__ import annotations

from ..native import enum_name, lib
from . import findings, mismatches
from .history import object_name
from .words import counted, dimensions, format_name, size_text

#: These are the parts of a function's name, by `enum td_fetch_shape`.
_GEOMETRIES = {
    "linear": "1Dfetch",
    "1d": "1D",
    "2d": "2D",
    "3d": "3D",
    "cube": "Cubemap",
    "1d_layered": "1DLayered",
    "2d_layered": "2DLayered",
    "cube_layered": "CubemapLayered",
    "gather": "2Dgather",
}
_LEVEL_MODES = {"none": "", "given": "Lod", "gradient": "Grad"}
_RESULTS = {"float32": "float", "float16": "half", "int32": "int", "uint32": "unsigned"}


def verb(site: lib.td_site) -> str:
    """Returns what a site did, as the label of its line in a finding."""
    if site.kind in (lib.TD_SITE_FETCH, lib.TD_SITE_GATHER):
        return "fetched"
    return "read" if site.kind in (lib.TD_SITE_SURFACE_READ, lib.TD_SITE_LOAD) else "written"


def _function(site: lib.td_site) -> str:
    """Names the function that an instruction comes from, as far as the instruction tells."""
    geometry = _GEOMETRIES[enum_name("TD_FETCH_", site.shape)]
    if verb(site) != "fetched":
        return f"surf{geometry}{'read' if verb(site) == 'read' else 'write'}"
    result = _RESULTS.get(enum_name("TD_TYPE_", site.format.type), "")
    used = site.mask.bit_length()
    if used > 1:
        result = result.replace("unsigned", "uint") + ("2" if used == 2 else "4")
    level = _LEVEL_MODES[enum_name("TD_LEVEL_", site.level_mode)]
    return f"tex{geometry}{level}<{result}>"


def place_text(values: list[float]) -> str:
    """Formats coordinates briefly, so that the last thread's 0.9984 reads as the 1 that it is."""
    numbers = (f"{each:.0f}" if abs(each) >= 100 else f"{round(each, 2) + 0:g}" for each in values)
    text = ", ".join(numbers)
    return f"({text})" if values[1:] else text


class _EffectWords:
    """Has a method for each finding about a whole launch, named after its row in table.h.

    Each returns the rest of a sentence that begins with the kernel's name.
    """

    def __init__(self, found: lib.td_observed_finding, description: lib.td_description) -> None:
        self._found, self._finding, self._description = found, found.finding, description
        self._layout = description.layout
        self._object = object_name(description.object, description.handle)
        if description.object != lib.TD_OBJECT_POINTER:
            self._object += f" ({size_text(lib.td_level_part(self._layout, 0))})"
        self._axes = [axis for axis in range(3) if self._finding.axes >> axis & 1]

    def _range(self) -> str:
        axes = self._found.query.axes
        ends = (place_text(list(each[:axes])) for each in (self._found.least, self._found.greatest))
        return "between {} and {}".format(*ends)

    def looks_normalized(self) -> str:
        return (
            f"samples {self._object} only {self._range()}: the coordinates look normalised, but "
            "the sampler counts texels"
        )

    def perhaps_normalized(self) -> str:
        return (
            f"samples {self._object} only {self._range()}, which is right if it needs only the "
            "table's start; for normalised coordinates, the sampler needs normalizedCoords"
        )

    def looks_like_texels(self) -> str:
        is_mipmapped = self._description.resource == lib.TD_RESOURCE_MIPMAPPED_ARRAY
        taker = "a mipmapped texture always" if is_mipmapped else "the sampler"
        return (
            f"samples {self._object} {self._range()}: the coordinates look like a count of texels, "
            f"but {taker} takes normalised ones"
        )

    def exchanged(self) -> str:
        one, other = ("xyz"[axis] for axis in self._axes)
        return (
            f"samples {self._object} {self._range()}: {one} and {other} look exchanged, in the "
            "fetch or in the texture's size"
        )

    def half_texel(self) -> str:
        remedy = "0.5 to each coordinate"
        if lib.td_is_normalized(self._description):
            remedy += " before dividing by the size"
        return (
            f"samples {self._object} at the corner of every texel, where the linear filter blends "
            f"neighbours: the result is blurred, and shifted by half a texel; add {remedy}"
        )

    def _seam(self) -> str:
        (axis,) = self._axes
        mode = enum_name("TD_ADDRESS_", self._description.sampler.address[0])
        others, parts = ("x and y use", "slices") if axis == 2 else ("x uses", "rows")
        return (
            f"blends the first and last {parts} of {self._object}: {others} {mode}, but "
            f"{'xyz'[axis]} wraps; wrap is 0, so if it was only left unset, set "
            f"addressMode[{axis}] = cudaAddressMode{mode.title()}"
        )

    def seam(self) -> str:
        return self._seam()

    def perhaps_seam(self) -> str:
        return self._seam()

    def in_place(self) -> str:
        return (
            f"{'fetches' if verb(self._found.site) == 'fetched' else 'reads'} neighbouring texels "
            f"of {self._object} while other threads of the same launch write them, so each may be "
            "old or new; write to other memory"
        )

    def kernel_stride(self) -> str:
        pitch, stride = self._finding.pitches
        does = "reads" if verb(self._found.site) == "read" else "writes"
        return (
            f"{does} the rows of {self._object} {stride} bytes apart, but its pitch is {pitch}, "
            "which shears the picture; row y starts at (char *)base + y * pitch"
        )

    def _unwritten_part(self) -> str:
        first, last = self._found.unwritten
        if not self._axes:
            return f"bytes {first}..{last}"
        (axis,), layout = self._axes, self._layout
        if self._description.object == lib.TD_OBJECT_POINTER:
            noun = ("byte", "row")[axis]
        elif axis == 2:
            is_cube = layout.shape == lib.TD_SHAPE_CUBE
            noun = "face" if is_cube else "layer" if layout.layers else "slice"
        else:
            noun = "texel" if dimensions(layout.shape) == 1 else ("column", "row")[axis]
        part = f"{noun} {first}" if first == last else f"{noun}s {first}..{last}"
        return part + " of a row" * (noun == "byte")

    def reads_unwritten(self) -> str:
        by_kernel = self._finding.cause.what == lib.TD_WHAT_GIVEN
        remedy = "the copy's size and offset"
        if by_kernel:
            remedy = "the writer for a grid that is rounded down, or a plane that it leaves out"
        elif self._axes == [0] and self._description.object != lib.TD_OBJECT_POINTER:
            format_ = self._description.stored.format
            texel = counted(lib.td_format_bytes(format_), "byte")
            remedy = f"the copy's width: a texel of {format_name(format_)} has {texel}"
        return (
            f"reads {self._unwritten_part()} of {self._object}, which nothing has written, though "
            f"another part was; check {remedy}"
        )


def message(found: lib.td_observed_finding, description: lib.td_description, kernel: str) -> str:
    """Returns the message of a finding about a launch of `kernel`."""
    words = _EffectWords(found, description)
    if hasattr(words, found.finding.name.decode().lower()):
        return f"{kernel} {findings.message(found.finding, words)}"
    mismatch = mismatches.message(description, found.query, found.finding)
    given = object_name(description.object, description.handle)
    return f"{kernel} uses {given}: {_function(found.site)} {mismatch}"
