"""A fetch and the reasons for its result, as data and as text."""

from __future__ import annotations

import ctypes
from typing import Any

from . import describe, footprint, output, report
from .errors import Error
from .footprint import Axis, Footprint, Tap
from .native import lib
from .texture import Texture
from .values import FACES
from .wording import number_text, texel_numbers, texel_text

_OUTSIDE = {
    "clamp": "was clamped",
    "wrap": "was wrapped",
    "mirror": "was mirrored",
    "border": "is in the border",
}


def _stored(texture: Texture, place: Footprint, tap: Tap) -> list[float] | None:
    if tap.texel is None:
        return None
    source = texture.unsampled_values()
    texel_format = source.contents.layout.format
    stored = ctypes.create_string_buffer(lib.td_format_bytes(texel_format))
    box = lib.td_box(*(*tap.texel, 0, 0)[:3], 1, 1, 1)
    lib.td_source_read(source, lib.td_plane(tap.level, place.layer, place.face), box, stored)
    return texel_numbers(texel_format, _widened(texel_format, stored))


def _widened(texel_format: Any, stored: Any) -> Any:
    values = (ctypes.c_double * 4)()
    lib.td_to_doubles(texel_format.type, stored, texel_format.channels, values)
    return values


def _axis_remark(axis: Axis) -> str:
    texels = " and ".join(sorted({str(i) for i, _ in axis.taps if i is not None}))
    landing = f" to texel {texels}" if axis.mode != "border" else ""
    inside = 0 <= axis.position < axis.size
    where = "within half a texel of the edge of" if inside else "outside"
    return (
        f"{axis.name} {_OUTSIDE[axis.mode]}{landing}: {axis.position:g} is {where} 0..{axis.size}"
    )


class Explanation:
    def __init__(
        self, texture: Texture, at: tuple[float, ...], layer: int | None, lod: float | None
    ) -> None:
        self._texture, self._description = texture, texture.description
        self._indexed = self._description.resource == lib.TD_RESOURCE_LINEAR
        self._at = at if self._indexed else tuple(map(footprint.single, at))
        self._layer, self._lod = layer, lod
        self._fetched = texture.fetch(self._point())
        self._place = footprint.locate(self._description, self._at, layer or 0, lod)
        self._stored = [_stored(texture, self._place, tap) for tap in self._place.taps]

    def _point(self) -> Any:
        layout, description = self._description.layout, self._description
        if description.storage == lib.TD_STORAGE_FREED:
            raise Error("the memory behind it has been freed, so a fetch would be undefined")
        needed = 3 if layout.shape == lib.TD_SHAPE_CUBE else report.dimensions(layout.shape)
        if len(self._at) != needed:
            raise Error(f"this texture takes --at {','.join('UVW'[:needed])}")
        if self._layer is not None and not layout.layers:
            raise Error("this texture has no layers; leave out --layer")
        if self._lod is not None and description.resource != lib.TD_RESOURCE_MIPMAPPED_ARRAY:
            raise Error("this texture has no mip levels; leave out --lod")
        point = lib.td_point(layer=self._layer or 0, has_lod=self._lod is not None)
        point.lod = self._lod or 0
        if not self._indexed:
            point.at = self._at
        elif abs(self._at[0]) < 1 << 31 and self._at[0] == int(self._at[0]):
            point.index = int(self._at[0])
        else:
            raise Error("linear memory is fetched by a 32-bit integer index")
        return point

    def _call(self) -> str:
        fitting = describe.fitting_fetch(self._description) or "tex<>"
        function, _, result = fitting.replace("Lod", "").partition("<")
        arguments = [self._texture.reference.name]
        arguments += [number_text(value, lib.TD_TYPE_FLOAT32) for value in self._at]
        if self._description.layout.layers:
            arguments.append(str(self._layer or 0))
        if self._lod is not None:
            function += "Lod"
            arguments.append(f"{self._lod:g}")
        return f"{function}<{result}({', '.join(arguments)})"

    def _coordinate_remarks(self) -> list[str]:
        description, place = self._description, self._place
        landed = ", ".join(f"{axis.position:g}" for axis in place.axes)
        if self._indexed:
            size = place.axes[0].size
            return [f"the index is outside 0..{size - 1}, which gives 0"] * place.axes[0].outside
        if description.layout.shape == lib.TD_SHAPE_CUBE:
            first = f"the direction meets face {place.face} ({FACES[place.face]}) at ({landed})"
        elif footprint.is_normalized(description):
            first = f"coordinates are normalised, so they land at ({landed}) in texels"
        elif all(0 <= value <= 1 for value in self._at) and any(v % 1 for v in self._at):
            first = (
                "coordinates are not normalised: they count texels, so 0..1 never gets past the "
                "first; multiply by the size, or set normalizedCoords"
            )
        else:
            first = "coordinates count texels; the centre of texel i is at i + 0.5"
        remarks = [first, *(_axis_remark(axis) for axis in place.axes if axis.outside)]
        seamless = (
            description.layout.shape == lib.TD_SHAPE_CUBE and description.sampler.seamless_cubemap
        )
        if seamless and len(remarks) > 1:
            remarks[1:] = [
                "the filter reaches over the seam into the next face, which is not listed"
            ]
        return remarks

    def _remarks(self) -> list[str]:
        description, place = self._description, self._place
        sampler, remarks = description.sampler, self._coordinate_remarks()
        if place.layer != (self._layer or 0):
            remarks.append(f"the layer was clamped to {place.layer}")
        if description.layout.levels > 1:
            remarks.append(
                f"level of detail {self._lod or 0:g} reaches level {place.level:g} (bias "
                f"{sampler.mip_bias:g}, clamp {sampler.mip_min:g}..{sampler.mip_max:g})"
            )
        if len(place.taps) > 1:
            remarks.append(
                "the filter blends the texels whose centres, at i + 0.5, lie around that place; "
                "weights have 8 fractional bits"
            )
        info = lib.td_type_info(description.layout.format.type).contents
        if info.number != lib.TD_NUMBER_ENCODED and describe.is_promoted(description):
            largest = (1 << 8 * info.bytes - (info.number == lib.TD_NUMBER_SIGNED)) - 1
            remarks.append(f"stored integers are divided by {largest} and returned as floats")
        if sampler.srgb:
            remarks.append("colour is decoded from sRGB to linear")
        if self._fetched.hole:
            remarks.append("no memory is mapped there: it is a hole in a sparse texture")
        return remarks

    def data(self) -> dict[str, Any]:
        place = self._place
        return {
            "value": texel_numbers(self._fetched.format, self._fetched.value),
            "fetch": self._call(),
            "position": [axis.position for axis in place.axes],
            "level": place.level,
            "layer": place.layer,
            "face": place.face,
            "hole": self._fetched.hole,
            "texels": [
                {"at": tap.texel, "level": tap.level, "weight": tap.weight, "stored": stored}
                for tap, stored in zip(place.taps, self._stored)
            ],
            "explanation": self._remarks(),
        }

    def lines(self) -> list[str]:
        result = self._fetched.format
        value = texel_text(texel_numbers(result, self._fetched.value), result.type)
        stored_type = self._texture.unsampled_values().contents.layout.format.type
        layout, rows = self._description.layout, []
        for tap, stored in zip(self._place.taps, self._stored):
            name = f"texel ({', '.join(map(str, tap.texel))})" if tap.texel else "border"
            name += f" of layer {self._place.layer}" if layout.layers else ""
            name += f" in level {tap.level}" if layout.levels > 1 else ""
            held = f"stored {texel_text(stored, stored_type)}" if stored else ""
            rows.append([name, f"weight {tap.weight:.4g}", held])
        details = [*output.table(rows), *self._remarks()]
        return [f"{self._call()} returns {value}", *(f"  {line}" for line in details)]
