"""The words for the plugin's findings, and the commands that they offer."""

from __future__ import annotations

from typing import Dict, Iterable, Sequence

from ..errors import Error
from ..native import enum_name, lib
from ..native.texture import Texture
from .words import counted, format_name, place_text, texel_text

#: Its "id", "severity" and "message".
Record = Dict[str, str]

#: What is left, by the share that is filled.
_RESTS = {
    (3, 4): "quarter",
    (2, 3): "third",
    (1, 2): "half",
    (1, 3): "two thirds",
    (1, 4): "three quarters",
    (1, 8): "seven eighths",
    (1, 16): "fifteen sixteenths",
}


def _listed(numbers: Iterable[int], comma: str = ",") -> str:
    return comma.join(map(str, numbers))


def _options(how: lib.td_selection) -> list[str]:
    region = *how.corner[: how.region_axes], *how.extent[: how.region_axes]
    options = (
        (how.format.channels, f"--as {format_name(how.format)}"),
        (how.size_axes, f"--size {_listed(how.size[: how.size_axes])}"),
        (how.pitch, f"--pitch {how.pitch}"),
        (how.unpadded, "--pitch none"),
        (how.order, f"--layout {how.order.decode()}"),
        (how.sampled, "--sampled"),
        (how.all_levels, "--level all"),
        (how.has_level, f"--level {how.level}"),
        (how.has_layer, f"--layer {how.layer}"),
        (how.has_face, f"--face {how.face}"),
        (how.slice_axis, f"--slice {how.slice}"),
        (how.region_axes, f"--region {_listed(region)}"),
    )
    return [option for given, option in options if given]


class _Message:
    """Has a method for each `enum td_rule`."""

    def __init__(self, texture: Texture, finding: lib.td_finding, stats: lib.td_stats) -> None:
        self._texture, self._finding, self._stats = texture, finding, stats
        self._description, self._layout = texture.description, texture.layout
        self._sampler = texture.description.sampler

    def _look(self, as_numbers: bool = False) -> str:
        """The remedy, as the command that best shows a texture of this size."""
        reference, layout = self._texture.reference, self._layout
        name = str(reference.value) if reference.name == f"tex{reference.value}" else reference.name
        small = layout.height == 1 or layout.width * layout.height * layout.depth <= 256
        words = ["texprint", name] if as_numbers or small else ["texdump", name, "check.png"]
        if reference.kind != "handle" and name[0].isdigit():
            words.append(f"--kind {reference.kind}")
        return f"`{' '.join(words + _options(self._finding.remedy))}`"

    def _levels(self) -> list[int]:
        return [n for n in range(lib.TD_MOST_LEVELS) if self._finding.levels >> n & 1]

    def _mode(self, axis: int) -> str:
        return enum_name("TD_ADDRESS_", self._sampler.address[axis])

    def freed(self) -> str:
        what, call = {
            lib.TD_RESOURCE_ARRAY: ("array", "cudaFreeArray"),
            lib.TD_RESOURCE_MIPMAPPED_ARRAY: ("mipmapped array", "cudaFreeMipmappedArray"),
        }.get(self._description.resource, ("allocation", "cudaFree"))
        return (
            f"the {what} at {self._description.address:#x} has been freed, so fetches read "
            f"whatever took its place; call {call} only after the texture's last use"
        )

    def overrun(self) -> str:
        return (
            f"the texels reach {self._finding.reach} bytes from their start, but the allocation "
            f"ends after {self._description.capacity}; allocate more, or correct the size or pitch "
            "(both count bytes)"
        ) + (f". {self._look()} shows the part that exists" if self._finding.has_remedy else "")

    def non_finite(self) -> str:
        total = lib.td_stats_of_all_channels(self._stats)
        counts = ((total.nan, "NaN value"), (total.inf, "infinite value"))
        found = " and ".join(counted(count, noun) for count, noun in counts if count)
        first = place_text(self._stats.first_non_finite, self._finding.axes)
        return f"{found}, the first at {first}; {self._look(as_numbers=True)} shows it"

    def empty_tail(self) -> str:
        layout, (over, under) = self._layout, self._finding.filled
        across = "the last {} of the texels" if layout.height == 1 else "the right {} of each row"
        where = {
            lib.TD_AXIS_X: across,
            lib.TD_AXIS_Y: "the last {} of the rows",
            lib.TD_AXIS_Z: "the last {} of the slices",
        }.get(self._finding.axes, "the end of the texture")
        empty, name = f"{where.format(_RESTS[over, under])} is empty", format_name(layout.format)
        if self._finding.has_remedy:
            return (
                f"{empty}: the data may be {format_name(self._finding.remedy.format)}, not {name} "
                f"as the channel descriptor says, or the copy was too short. Try {self._look()}"
            )
        return (
            f"{empty}: the copy may have counted elements where it takes bytes; a row of "
            f"{layout.width} {name} texels is {lib.td_row_bytes(layout.format, layout.width)} bytes"
        )

    def row_stride(self) -> str:
        stride, pitch = self._finding.remedy.pitch, self._texture.native.strides.y
        if self._texture.native.reshaped:
            change = "the pitch given here is not the data's"
        elif self._description.resource != lib.TD_RESOURCE_PITCH2D:
            change = f"give the copy a source pitch of {stride}, and check the array's width"
        elif stride < pitch:
            change = f"upload with cudaMemcpy2D, a dpitch of {pitch} and an spitch of {stride}"
        else:
            change = f"set pitchInBytes = {stride} in the resource descriptor"
        return (
            f"rows line up {stride} bytes apart, not {pitch}, which shears the picture; {change}. "
            f"{self._look()} straightens it"
        )

    def mixed_modes(self) -> str:
        return (
            f"x and y use {self._mode(0)}, but addressMode[2] is left at 0, which is wrap, so the "
            "first and last slices run into each other; set addressMode[2] = "
            f"cudaAddressMode{self._mode(0).title()}"
        )

    def empty_levels(self) -> str:
        levels = self._levels()
        which = f"levels {_listed(levels, ', ')} are" if levels[1:] else f"level {levels[0]} is"
        return (
            f"level 0 has data, but {which} empty and within the sampler's reach; fill every level "
            f"(CUDA generates none), or set maxMipmapLevelClamp = {levels[0] - 1}. "
            f"{self._look()} shows them"
        )

    def no_promotion(self) -> str:
        return (
            "the sampler asks for normalised floats, but "
            f"{format_name(self._description.layout.format)} is never promoted; fetch integers, "
            "with cudaReadModeElementType or CU_TRSF_READ_AS_INTEGER, or store 8 or 16 bits"
        )

    def constant(self) -> str:
        values = [each.min for each in self._stats.channel[: self._stats.channels]]
        return (
            f"every texel{'' if self._finding.whole else ' of this part'} is "
            f"{texel_text(values, self._texture.values().layout.format.type)}: perhaps it was "
            "never written. Stop after the upload or the kernel that fills it, and add --sync if "
            "that work may be queued"
        )

    def packed_rgb(self) -> str:
        count = self._finding.remedy.format.channels
        return (
            f"this one channel looks like interleaved {'RGBA'[:count]}, so texel x is channel "
            f"x % {count} of pixel x / {count}; {self._look()} shows it in colour"
        )

    def holes(self) -> str:
        return (
            f"no memory is mapped behind {counted(self._stats.holes, 'texel')} of this sparse "
            "texture, which the statistics leave out; cuMemMapArrayAsync maps tiles"
        )

    def linear_ignores(self) -> str:
        filtering = "linear filtering and " if self._sampler.filter == lib.TD_FILTER_LINEAR else ""
        return (
            f"linear memory ignores {filtering}address mode {self._mode(0)}: tex1Dfetch returns "
            "the element at an integer index, and 0 outside the texture; use an array or pitch-2D "
            "memory to sample"
        )

    def cannot_repeat(self) -> str:
        asked = (f"{self._mode(i)} on {'xyz'[i]}" for i in range(3) if self._finding.axes >> i & 1)
        return (
            f"clamp takes effect, not {' and '.join(asked)}, because the coordinates are not "
            "normalised; to repeat the texture, set normalizedCoords = 1 and fetch at 0..1"
        )

    def levels_clamped(self) -> str:
        count = self._description.layout.levels
        levels = self._levels()
        reached = f"levels {levels[0]} to {levels[-1]}" if levels[1:] else f"level {levels[0]}"
        return (
            f"the mip clamp {self._sampler.mip_min:g}..{self._sampler.mip_max:g} leaves only "
            f"{reached} of {count}; to reach all, set minMipmapLevelClamp = 0 and "
            f"maxMipmapLevelClamp = {count - 1}"
        )


def records(
    texture: Texture, found: Iterable[lib.td_finding], levels: Sequence[lib.td_stats] = ()
) -> list[Record]:
    """`levels` are the statistics that they were found with."""

    def message(finding: lib.td_finding) -> str:
        words = _Message(texture, finding, levels[finding.part] if levels else lib.td_stats())
        return str(getattr(words, enum_name("TD_RULE_", finding.rule))())

    return [
        {"id": each.id.decode(), "severity": each.severity.decode(), "message": message(each)}
        for each in found
    ]


def warnings(
    texture: Texture, parts: Sequence[lib.td_part], levels: Sequence[lib.td_stats]
) -> list[Record]:
    """What follows a picture or a file. That work is done, so a failure here is only a note."""
    try:
        return records(texture, texture.findings(False, parts, levels), levels)
    except Error as error:
        message = f"the texels could not be checked: {error}"
        return [{"id": "unchecked", "severity": "note", "message": message}]


def lines(found: Iterable[Record]) -> list[str]:
    return ["{severity}: {message} [{id}]".format_map(each) for each in found]
