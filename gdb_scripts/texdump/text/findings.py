"""Turns the plugin's findings into what users see, and words those about one texture.

The plugin decides what is found, with its id and severity (plugin/findings/table.h). Here each kind
only gets its message, from the method that has the name of its row. The words for a fetch are in
`mismatches`, and those for recorded calls in `calls`.
"""

from __future__ import annotations

from typing import Dict, Iterable, Sequence

from ..errors import Error
from ..native import enum_name, lib
from ..native.texture import Texture
from . import history
from .words import counted, format_name, place_text, texel_text

#: A finding as JSON has it, with an "id", a "severity" and a "message". One that suggests another
#: reading of the bytes also has the "options" for that.
Record = Dict[str, str]

#: The words for the empty share of a texture, by the numerator and denominator of the filled one.
_EMPTY_SHARES = {
    (3, 4): "quarter",
    (2, 3): "third",
    (1, 2): "half",
    (1, 3): "two thirds",
    (1, 4): "three quarters",
    (1, 8): "seven eighths",
    (1, 16): "fifteen sixteenths",
}
#: For a texture of at most this many texels, a finding suggests `texprint` and not a picture.
_MOST_TEXELS_TO_PRINT = 256
#: Anything smaller would be lost in rounding to three decimals.
_LEAST_IN_THREE_DECIMALS = 0.001


def _joined(numbers: Iterable[int], comma: str = ",") -> str:
    return comma.join(map(str, numbers))


def _options(how: lib.td_selection) -> list[str]:
    """Returns the command-line options that would make this selection."""
    region = *how.corner[: how.region_axes], *how.extent[: how.region_axes]
    options = (
        (how.format.channels, f"--as {format_name(how.format)}"),
        (how.size_axes, f"--size {_joined(how.size[: how.size_axes])}"),
        (how.pitch, f"--pitch {how.pitch}"),
        (how.unpadded, "--pitch none"),
        (how.order, f"--layout {how.order.decode()}"),
        (how.sampled, "--sampled"),
        (how.all_levels, "--level all"),
        (how.has_level, f"--level {how.level}"),
        (how.has_layer, f"--layer {how.layer}"),
        (how.has_face, f"--face {how.face}"),
        (how.slice_axis, f"--slice {how.slice}"),
        (how.region_axes, f"--region {_joined(region)}"),
    )
    return [option for given, option in options if given]


def items(found: lib.td_findings) -> Sequence[lib.td_finding]:
    return found.items[: found.count]


def message(finding: lib.td_finding, words: object) -> str:
    """Calls the method of `words` that is named after the finding's row, for its message."""
    text: str = getattr(words, finding.name.decode().lower())()
    return text


def record(finding: lib.td_finding, text: str) -> Record:
    """Joins a finding and its message into a Record."""
    return {
        "id": finding.id.decode(),
        "severity": enum_name("TD_SEVERITY_", finding.severity),
        "message": text,
        **({"options": " ".join(_options(finding.reading))} if finding.has_reading else {}),
    }


def advice_after_loan(ending: lib.td_event) -> str:
    """Says what to do about a texture whose memory another API has taken back."""
    if ending.lender == lib.TD_LENDER_EXTERNAL:
        return "call cudaDestroyExternalMemory only after the last use"
    return (
        "after registering the resource again, map it, ask for its array or pointer again, and "
        "make new objects over that"
    )


def overrun_of_source(copy: lib.td_event) -> str:
    """Says what is wrong with a copy that reads a packed picture with a larger pitch."""
    return (
        f"has a source pitch of {copy.rows.source_pitch}, but the block that it reads was "
        f"allocated for rows {copy.rows.width} bytes apart, so it shears the picture and runs "
        f"past the block's end; give it a source pitch of {copy.rows.width}"
    )


class UnwrittenWords:
    """Has the words for memory that nothing has written, which need no texture."""

    def never_written(self) -> str:
        return "no copy, set or kernel has written its memory since that was allocated"

    def perhaps_unwritten(self) -> str:
        return (
            "every texel is the same, no copy or set has written its memory, and no kernel was "
            "given it to write; one may have reached it in another way"
        )


class _TextureWords(UnwrittenWords):
    """Has a method for each RULE in plugin/findings/table.h, which returns its message.

    `message` finds the method by the row's name in lower case, so the two must stay alike.
    """

    def __init__(self, texture: Texture, finding: lib.td_finding, stats: lib.td_stats) -> None:
        self._texture, self._finding, self._stats = texture, finding, stats
        self._description, self._layout = texture.description, texture.layout
        self._sampler = texture.description.sampler

    def _command(self, as_numbers: bool = False) -> str:
        """Returns the command that shows what was found, as suits a texture of this size."""
        reference, layout = self._texture.reference, self._layout
        name = str(reference.value) if reference.name == f"tex{reference.value}" else reference.name
        small = (
            layout.height == 1
            or layout.width * layout.height * layout.depth <= _MOST_TEXELS_TO_PRINT
        )
        words = ["texprint", name] if as_numbers or small else ["texdump", name, "check.png"]
        if reference.kind_given or (reference.kind != "handle" and name[0].isdigit()):
            words.append(f"--kind {reference.kind}")
        # A suggested reading applies to whole elements, so it goes without --field.
        if reference.field and not self._finding.has_reading:
            words.append(f"--field {reference.field}")
        return f"`{' '.join(words + _options(self._finding.remedy))}`"

    def _levels(self) -> list[int]:
        return [n for n in range(lib.TD_MOST_LEVELS) if self._finding.levels >> n & 1]

    def _mode(self, axis: int) -> str:
        return enum_name("TD_ADDRESS_", self._sampler.address[axis])

    def _where(self) -> str:
        """Says where the program made the call that the finding cites, after a space."""
        place = self._texture.place_of(self._finding.cause)
        return f" ({place})" if place else ""

    def not_mapped(self) -> str:
        return (
            f"its graphics resource has been unmapped{self._where()}, so no kernel may use it "
            "until cudaGraphicsMapResources"
        )

    def freed(self) -> str:
        if self._finding.cause.lender:
            cause = self._finding.cause
            return (
                f"its {history.owner(cause)} has been {history.ending_of_loan(cause)}"
                f"{self._where()}, and its memory has gone with that; {advice_after_loan(cause)}"
            )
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
        ) + (f". {self._command()} shows the part that exists" if self._finding.has_remedy else "")

    def partly_written(self) -> str:
        stored = self._description.stored
        if self._finding.axes != lib.TD_AXIS_X:
            image = "face" if self._finding.axes == lib.TD_AXIS_FACE else "slice"
            return f"only the first {image} has been copied to it; check the copy's depth"
        row = lib.td_row_bytes(stored.format, stored.width)
        size, given = row // stored.width, self._finding.reach // stored.width
        slip = (
            "elements where it takes bytes"
            if given in (1, stored.format.channels)
            else f"{given} bytes for a texel of {format_name(stored.format)}, which has {size}"
        )
        return (
            f"the one copy to it covered {self._finding.reach} of the {row} bytes in a row, so it "
            f"probably counted {slip}"
        )

    def source_pitch(self) -> str:
        given, true = self._finding.pitches
        if self._finding.basis == lib.TD_BASIS_OBSERVED:
            return f"the copy to it{self._where()} {overrun_of_source(self._finding.cause)}"
        return (
            f"the copy to it{self._where()} has a source pitch of {given}, but its source's rows "
            f"line up {true} bytes apart, which shears the picture; probably that pitch is "
            f"another picture's, and this one needs {true}"
        )

    def destination_pitch(self) -> str:
        given, true = self._finding.pitches
        return (
            f"the copy to it{self._where()} laid its rows {given} bytes apart, but its pitch is "
            f"{true}; use cudaMemcpy2D, with a dpitch of {true}"
        )

    def non_finite(self) -> str:
        total = lib.td_stats_of_all_channels(self._stats)
        counts = ((total.nan, "NaN value"), (total.inf, "infinite value"))
        found = " and ".join(counted(count, noun) for count, noun in counts if count)
        first = place_text(self._stats.first_non_finite, self._finding.axes)
        return f"{found}, the first at {first}; {self._command(as_numbers=True)} shows it"

    def _found_format(self) -> str:
        return (
            f"{format_name(self._finding.reading.format)}, not {format_name(self._layout.format)}"
        )

    def _row_distance(self) -> str:
        declared, found = self._finding.pitches
        counting = " (leaving out the padding)" if self._finding.reading.unpadded else ""
        return f"rows line up {found} bytes apart, not {declared}{counting}"

    def _size(self) -> str:
        reading = self._finding.reading
        return _joined(reading.size[: reading.size_axes], "x")

    def _format_origin(self) -> str:
        is_given = self._texture.native.selection.format.channels
        if is_given or self._description.object == lib.TD_OBJECT_POINTER:
            return "the format that it is read with here"
        return "the channel descriptor"

    def _empty_region(self) -> str:
        across = "last {} of the texels" if self._layout.height == 1 else "right {} of each row"
        where = {
            lib.TD_AXIS_X: across,
            lib.TD_AXIS_Y: "last {} of the rows",
            lib.TD_AXIS_Z: "last {} of the slices",
        }.get(self._finding.axes)
        over, under = self._finding.filled
        if where and under:
            return f"the {where.format(_EMPTY_SHARES[over, under])} is empty"
        return "the data ends before the texels do"

    def element_type(self) -> str:
        return (
            f"the bits look like {self._found_format()}; probably {self._format_origin()} "
            f"names another type than the data has. {self._command()} reads them so"
        )

    def empty_tail(self) -> str:
        return (
            f"{self._empty_region()}, and the rest looks like {self._found_format()}; probably "
            f"{self._format_origin()} has more channels than the data. Try {self._command()}"
        )

    def empty_part(self) -> str:
        return self._empty_region()

    def channels(self) -> str:
        planes = ", or stands for planes" if self._layout.format.channels == 1 else ""
        return (
            f"the numbers line up as interleaved {self._found_format()}; probably "
            f"{self._format_origin()} has the wrong number of channels{planes}. "
            f"{self._command()} reads them so"
        )

    def planes(self) -> str:
        if self._finding.reading.order.endswith(b"c"):
            seen, cause = "texel by texel, not as planes", "interleaved"
        else:
            seen, cause = "as one plane after another, not texel by texel", "planar"
        return (
            f"the channels line up {seen}; the data is probably {cause}. "
            f"{self._command()} reads it so"
        )

    def _order(self) -> str:
        return "column-major" if b"wh" in self._finding.reading.order else "row-major"

    def transposed(self) -> str:
        return (
            f"{self._row_distance()}, which is the length of another side; the data is probably "
            f"{self._order()}, or else two sides are swapped. {self._command()} reads it so"
        )

    def or_transposed(self) -> str:
        return f"the same bytes would also be {self._order()} data, which {self._command()} shows"

    def or_swapped(self) -> str:
        return f"the same bytes would also be {self._size()} texels, which {self._command()} shows"

    def row_stride(self) -> str:
        (pitch, stride), reading = self._finding.pitches, self._finding.reading
        is_pitched = self._description.resource == lib.TD_RESOURCE_PITCH2D
        if self._finding.reordered:
            cause = f"the size is {self._size()} with its sides swapped, or the data column-major"
        elif reading.size[0] != self._layout.width:
            cause = f"the data is {reading.size[0]} texels wide, not {self._layout.width}"
        elif self._finding.cause.what == lib.TD_WHAT_GIVEN and stride < pitch:
            kernel = self._texture.kernel_of(self._finding.cause) or "the kernel that wrote it"
            cause = (
                f"{kernel}{self._where()} ignored the pitch, unless a copy before it did: row y "
                f"starts at (char *)base + y * {pitch}"
            )
        elif self._texture.native.reshaped or self._description.object == lib.TD_OBJECT_POINTER:
            cause = "the pitch that it is read with here is not the data's"
        elif not is_pitched:
            cause = f"the copy needs a source pitch of {stride}"
        elif stride < pitch:
            cause = (
                f"the upload ignored the pitch: use cudaMemcpy2D, with a dpitch of {pitch} and an "
                f"spitch of {stride}"
            )
        else:
            cause = f"the resource descriptor needs pitchInBytes = {stride}"
        if self._finding.cause.what == lib.TD_WHAT_WRITTEN:
            had = history.pitches(self._finding.cause) or "no pitch"
            cause += f". The copy to it{self._where()} had {had}"
        return (
            f"{self._row_distance()}, which shears the picture; probably {cause}. "
            f"{self._command()} straightens it"
        )

    def mixed_modes(self) -> str:
        return (
            f"x and y use {self._mode(0)}, but z wraps, so the first and last slices run into each "
            "other; wrap is 0, so if it was only left unset, set addressMode[2] = "
            f"cudaAddressMode{self._mode(0).title()}"
        )

    def empty_levels(self) -> str:
        levels = self._levels()
        which = f"levels {_joined(levels, ', ')} are" if levels[1:] else f"level {levels[0]} is"
        return (
            f"level 0 has data, but {which} empty and within the sampler's reach; fill every level "
            f"(CUDA generates none), or set maxMipmapLevelClamp = {levels[0] - 1}. "
            f"{self._command()} shows them"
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
        count = self._finding.reading.format.channels
        return (
            f"this one channel looks like interleaved {'RGBA'[:count]}, so texel x is channel "
            f"x % {count} of pixel x / {count}; {self._command()} shows it in colour"
        )

    def holes(self) -> str:
        return (
            f"no memory is mapped behind {counted(self._stats.holes, 'texel')} of this sparse "
            "texture, which the statistics leave out; cuMemMapArrayAsync maps tiles"
        )

    def linear_ignores(self) -> str:
        settings = (
            (self._sampler.filter == lib.TD_FILTER_LINEAR, "linear filtering"),
            (self._mode(0) in ("clamp", "mirror"), f"address mode {self._mode(0)}"),
        )
        ignored = " and ".join(setting for is_set, setting in settings if is_set)
        return (
            f"linear memory ignores {ignored}: tex1Dfetch returns "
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

    def untouched(self) -> str:
        return "every texel is the same, so perhaps it was never written"

    def faint(self) -> str:
        low, high = map(_brief, self._finding.fetched)
        return f"a fetch sees {low}..{high}"

    def channels_first(self) -> str:
        return "read in the order cnhw (--layout nchw if each image has its planes together)"

    def unshaped(self) -> str:
        return " (--size W,H gives its own rows)"


def _brief(share: float) -> str:
    """Formats a number to three decimals, or to one significant digit if it is too small."""
    return f"{round(share, 3):g}" if abs(share) >= _LEAST_IN_THREE_DECIMALS else f"{share:.1g}"


def of_texture(
    texture: Texture, finding: lib.td_finding, levels: Sequence[lib.td_stats] = ()
) -> str:
    """Returns a finding's message. `levels` are the statistics that it was found with."""
    stats = levels[finding.part] if levels else lib.td_stats()
    return message(finding, _TextureWords(texture, finding, stats))


def records(
    texture: Texture, found: Iterable[lib.td_finding], levels: Sequence[lib.td_stats] = ()
) -> list[Record]:
    return [record(each, of_texture(texture, each, levels)) for each in found]


def after_dump(
    texture: Texture,
    parts: Sequence[lib.td_part],
    levels: Sequence[lib.td_stats],
    notes: bool = False,
) -> list[Record]:
    """Returns the findings to show with a picture, a file or a page.

    The dump itself has succeeded by now, so a failure to check the texels is only a note.
    """
    try:
        return records(texture, texture.findings(notes, parts, levels), levels)
    except Error as error:
        return [record(lib.td_finding_of_no_check(), f"the texels could not be checked: {error}")]


def lines(found: Iterable[Record]) -> list[str]:
    return ["{severity}: {message} [{id}]".format_map(each) for each in found]
