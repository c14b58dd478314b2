"""A fetch and the reasons for its result, as data and as text."""

from __future__ import annotations

from typing import Any, Iterator

from ..language.options import FACES
from ..native import enum_name, lib
from ..native.texture import Texture
from . import output, records
from .words import number_text, texel_numbers, texel_text

_OUTSIDE = {"clamp": "was clamped", "wrap": "was wrapped", "mirror": "was mirrored"}


def _axis_remark(name: str, axis: lib.td_landing) -> str:
    texels = " and ".join(sorted(set(map(str, axis.texel[: axis.taps]))))
    moved = _OUTSIDE.get(enum_name("TD_ADDRESS_", axis.mode))
    what = f"{moved} to texel {texels}" if moved else "is in the border"
    where = "within half a texel of the edge of" if 0 <= axis.position < axis.size else "outside"
    return f"{name} {what}: {axis.position:g} is {where} 0..{axis.size}"


class Explanation:
    def __init__(self, texture: Texture, found: lib.td_explanation) -> None:
        self._name, self._description = texture.reference.name, texture.description
        self._found, self._query, self._place = found, found.query, found.footprint
        self._at = found.query.at[: found.query.axes]
        self._axes = found.footprint.landing[: found.footprint.axes]
        self._value = texel_numbers(found.fetched.format, found.fetched.value)
        self._indexed = self._description.resource == lib.TD_RESOURCE_LINEAR

    def _texels(self) -> Iterator[dict[str, Any]]:
        found, place = self._found, self._place
        for tap, stored in zip(place.tap[: place.taps], found.stored):
            yield {
                "at": None if tap.border else tap.texel[: place.axes],
                "level": tap.level,
                "weight": tap.weight,
                "stored": None if tap.border else texel_numbers(found.stored_format, stored),
            }

    def _call(self) -> str:
        fitting = records.fitting_fetch(self._description) or "tex<>"
        function, _, result = fitting.replace("Lod", "").partition("<")
        arguments = [self._name, *(number_text(at, lib.TD_TYPE_FLOAT32) for at in self._at)]
        if self._description.layout.layers:
            arguments.append(str(self._query.layer))
        if self._query.has_lod:
            function += "Lod"
            arguments.append(f"{self._query.lod:g}")
        return f"{function}<{result}({', '.join(arguments)})"

    def _coordinate_remarks(self) -> list[str]:
        description, axes, face = self._description, self._axes, self._place.face
        landed = ", ".join(f"{axis.position:g}" for axis in axes)
        cube = description.layout.shape == lib.TD_SHAPE_CUBE
        if self._indexed:
            return [f"the index is outside 0..{axes[0].size - 1}, which gives 0"] * axes[0].outside
        if cube:
            first = f"the direction meets face {face} ({FACES[face]}) at ({landed})"
        elif lib.td_is_normalized(description):
            first = f"coordinates are normalised, so they land at ({landed}) in texels"
        elif all(0 <= value <= 1 for value in self._at) and any(v % 1 for v in self._at):
            first = (
                "coordinates are not normalised: they count texels, so 0..1 never gets past the "
                "first; multiply by the size, or set normalizedCoords"
            )
        else:
            first = "coordinates count texels; the centre of texel i is at i + 0.5"
        outside = [_axis_remark(name, axis) for name, axis in zip("xyz", axes) if axis.outside]
        if outside and cube and description.sampler.seamless_cubemap:
            outside = ["the filter reaches over the seam into the next face, which is not listed"]
        return [first, *outside]

    def _remarks(self) -> list[str]:
        description, place = self._description, self._place
        sampler, remarks = description.sampler, self._coordinate_remarks()
        if place.layer != self._query.layer:
            remarks.append(f"the layer was clamped to {place.layer}")
        if description.layout.levels > 1:
            remarks.append(
                f"level of detail {self._query.lod:g} reaches level {place.level:g} (bias "
                f"{sampler.mip_bias:g}, clamp {sampler.mip_min:g}..{sampler.mip_max:g})"
            )
        if place.taps > 1:
            remarks.append(
                "the filter blends the texels whose centres, at i + 0.5, lie around that place; "
                "weights have 8 fractional bits"
            )
        info = lib.td_type_info(description.layout.format.type)
        if info.number != lib.TD_NUMBER_ENCODED and lib.td_is_promoted(description):
            largest = (1 << 8 * info.bytes - (info.number == lib.TD_NUMBER_SIGNED)) - 1
            remarks.append(f"stored integers are divided by {largest} and returned as floats")
        if sampler.srgb:
            remarks.append("colour is decoded from sRGB to linear")
        if self._found.fetched.hole:
            remarks.append("no memory is mapped there: it is a hole in a sparse texture")
        return remarks

    def data(self) -> dict[str, Any]:
        return {
            "value": self._value,
            "fetch": self._call(),
            "position": [int(a.position) if self._indexed else a.position for a in self._axes],
            "level": self._place.level,
            "layer": self._place.layer,
            "face": self._place.face,
            "hole": self._found.fetched.hole,
            "texels": list(self._texels()),
            "explanation": self._remarks(),
        }

    def lines(self) -> list[str]:
        layout, found, rows = self._description.layout, self._found, []
        for tap in self._texels():
            name = f"texel ({', '.join(map(str, tap['at']))})" if tap["at"] else "border"
            name += f" of layer {self._place.layer}" if layout.layers else ""
            name += f" in level {tap['level']}" if layout.levels > 1 else ""
            held = tap["stored"] and f"stored {texel_text(tap['stored'], found.stored_format.type)}"
            rows.append([name, f"weight {tap['weight']:.4g}", held or ""])
        details = [*output.table(rows), *self._remarks()]
        value = texel_text(self._value, found.fetched.format.type)
        return [f"{self._call()} returns {value}", *(f"  {line}" for line in details)]
