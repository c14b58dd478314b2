"""Words the findings on how a kernel's call differs from the texture or surface it is given."""

from __future__ import annotations

from typing import Iterator

from ..native import enum_name, lib
from . import as_json, findings
from .words import counted, format_name

_SHAPES = {"1d": "1D", "2d": "2D", "3d": "3D", "cube": "cubemap"}


def _geometry(description: lib.td_description) -> str:
    if description.resource == lib.TD_RESOURCE_LINEAR:
        return "linear memory"
    shape = _SHAPES[enum_name("TD_SHAPE_", description.layout.shape)]
    layered = "layered " * bool(description.layout.layers)
    return f"a {layered}{shape} {enum_name('TD_OBJECT_', description.object)}"


class _FetchWords:
    """Has a method for each kind of mismatch, named after its row in plugin/findings/table.h.

    Each returns the rest of a sentence that begins with the name of the kernel's call.
    """

    def __init__(
        self, description: lib.td_description, query: lib.td_query, finding: lib.td_finding
    ) -> None:
        self._finding = finding
        self._description, self._query, self._call = description, query, query.call
        self._format = description.layout.format
        self._name = format_name(self._format)
        fitting = as_json.fitting_fetch(description) or "no call"
        is_write = self._call.access == lib.TD_ACCESS_WRITE
        self._remedy = f"{fitting.replace('read', 'write') if is_write else fitting} fits"

    def wrong_object(self) -> str:
        kind = enum_name("TD_OBJECT_", self._description.object)
        return f"is given handle {self._description.handle}, which is a {kind}; {self._remedy}"

    def wrong_geometry(self) -> str:
        return f"is given {_geometry(self._description)}; {self._remedy}"

    def wrong_number(self) -> str:
        if lib.td_type_info(self._call.type.type).number == lib.TD_NUMBER_FLOAT:
            return f"takes the bits of {self._name} for floats; {self._remedy}"
        return f"takes the bits of floats for integers; {self._remedy}"

    def narrow_type(self) -> str:
        return f"keeps only the low bits of {self._name}; {self._remedy}"

    def wrong_sign(self) -> str:
        return f"changes the sign of this {self._name} value; {self._remedy}"

    def wrong_channels(self) -> str:
        call = self._call
        wanted = f"delivers {counted(call.type.channels or call.mask.bit_length(), 'channel')}"
        if call.shape == lib.TD_FETCH_GATHER:
            wanted = f"gathers channel {call.component}"
        return f"{wanted}, but {self._name} has {self._format.channels}; {self._remedy}"

    def wrong_size(self) -> str:
        return (
            f"moves {counted(self._call.bytes, 'byte')}, but a texel of {self._name} has "
            f"{lib.td_format_bytes(self._format)}; {self._remedy}"
        )

    def wrong_offset(self) -> str:
        x, size = int(self._query.at[0]), self._call.bytes
        return (
            f"has an x of {x}, which counts bytes and is no multiple of {size}; "
            f"for element {x}, give {x * size}"
        )

    def traps(self) -> str:
        return "lies outside the surface, and its boundary mode is to trap"

    def missing_level(self) -> str:
        count, clamp = self._description.layout.levels, self._description.sampler.mip_max
        about = "about " * self._query.has_gradient
        asks = f"asks for {about}level {round(self._finding.asked_level, 1):g}"
        if clamp < count - 1:
            return (
                f"{asks}, but the sampler's clamp stops at {clamp:g}; set maxMipmapLevelClamp = "
                f"{count - 1} to reach all {count}"
            )
        layout = self._description.layout
        whole = max(layout.width, layout.height, layout.depth).bit_length()
        return (
            f"{asks}, but the texture has only {counted(count, 'level')}, so distant detail "
            f"aliases; give the mipmapped array {whole}, fill them, and set maxMipmapLevelClamp"
        )


def message(description: lib.td_description, query: lib.td_query, finding: lib.td_finding) -> str:
    """Returns the rest of a sentence that begins with the name of the kernel's call."""
    return findings.message(finding, _FetchWords(description, query, finding))


def messages(
    description: lib.td_description, explanation: lib.td_explanation, function: str
) -> Iterator[tuple[lib.td_finding, str]]:
    """Yields each mismatch in the explanation, with its message."""
    for each in sorted(findings.items(explanation.mismatches), key=lambda each: each.kind):
        yield each, f"{function} {message(description, explanation.query, each)}"
