"""Presents the result of `texfetch` and the reasons for it, as JSON data and as text.

The value comes from the hardware. The plugin works out the fetch's footprint: where it lands on
each axis, and its taps, which are the texels that the filter blends, with their weights.
"""

from __future__ import annotations

import math
import struct
from typing import Any, Iterator, NamedTuple, Sequence

from ..language.options import FACES
from ..native import enum_name, lib, texels
from ..native.texture import Texture
from . import as_json, findings, mismatches, output
from .words import number_text, texel_numbers, texel_text

_ADDRESS_MODE_WORDS = {"clamp": "was clamped", "wrap": "was wrapped", "mirror": "was mirrored"}
#: A fetched value may differ from the blend of its taps by this share of their magnitude before a
#: remark says so. The first applies where the filter works in full precision.
_FULL_PRECISION_TOLERANCE = 1e-6
_LOW_PRECISION_TOLERANCE = 1 / 64
#: This is added to either. It lies a little above the smallest normal float32.
_ABSOLUTE_TOLERANCE = 1e-37


class Lane(NamedTuple):
    """Another thread of the warp, and its own fetch, for --warp."""

    number: int
    thread: tuple[int, ...]
    explanation: Explanation


def _numbers(fetched: lib.td_fetched) -> list[float] | None:
    """Returns the fetched value's channels, or None if the result is not defined."""
    if not fetched.format.channels:
        return None
    return list(struct.unpack_from(texels.struct_format(fetched.format), bytes(fetched.bytes)))


def _text(fetched: lib.td_fetched) -> str:
    numbers = _numbers(fetched)
    return (
        "nothing that is defined" if numbers is None else texel_text(numbers, fetched.format.type)
    )


def _floats(values: Sequence[float]) -> list[str]:
    return [number_text(value, lib.TD_TYPE_FLOAT32) for value in values]


def _axis_remark(name: str, axis: lib.td_landing) -> str:
    texels = " and ".join(sorted(set(map(str, axis.texel[: axis.taps]))))
    moved = _ADDRESS_MODE_WORDS.get(enum_name("TD_ADDRESS_", axis.mode))
    what = f"{moved} to texel {texels}" if moved else "is in the border"
    where = "within half a texel of the edge of" if 0 <= axis.position < axis.size else "outside"
    return f"{name} {what}: {axis.position:g} is {where} 0..{axis.size}"


class Explanation:
    """Words one td_explanation.

    `call` is `Access.call` if a kernel makes the fetch, and empty if the user gave it with --at.
    """

    def __init__(self, texture: Texture, found: lib.td_explanation, call: str = "") -> None:
        self._name, self._description = texture.reference.name, texture.description
        self._found, self._query, self._footprint = found, found.query, found.footprint
        self._call, self._kernel_call = call, found.query.call
        self._on_surface = self._kernel_call.access > lib.TD_ACCESS_FETCH
        self._indexed = (
            self._kernel_call.shape == lib.TD_FETCH_LINEAR
            if call
            else self._description.resource == lib.TD_RESOURCE_LINEAR
        )
        whole = self._indexed or self._on_surface
        self._at = [int(at) if whole else at for at in found.query.at[: found.query.axes]]
        self._axes = found.footprint.landing[: found.footprint.axes]

    @property
    def faults(self) -> bool:
        """Whether this access ends the kernel."""
        return self._found.faults

    def _texels(self) -> Iterator[dict[str, Any]]:
        found, footprint = self._found, self._footprint
        for tap, stored in zip(footprint.tap[: footprint.taps], found.stored):
            yield {
                "at": None if tap.border else tap.texel[: footprint.axes],
                "level": tap.level,
                "weight": tap.weight,
                "stored": None if tap.border else texel_numbers(found.stored_format, stored),
            }

    def _function(self) -> str:
        """Names the fetch: by the kernel's call or instruction, or else by the call that fits."""
        query = self._query
        if "<" in self._call:
            return self._call
        if self._call:
            kind = "gather" if self._kernel_call.shape == lib.TD_FETCH_GATHER else "fetch"
            kind = enum_name("TD_ACCESS_", self._kernel_call.access) if self._on_surface else kind
            return f"{self._call} {'indexed ' * self._indexed}{kind}"
        fitting = (as_json.fitting_fetch(self._description) or "tex<>").replace("Lod", "")
        return fitting.replace(
            "<", "Grad<" if query.has_gradient else "Lod<" if query.has_lod else "<"
        )

    def _call_text(self) -> str:
        """Writes the fetch out as a call with its arguments."""
        query = self._query
        arguments = [self._name, *_floats(self._at)]
        if query.has_layer if self._call else self._description.layout.layers:
            arguments.append(str(query.layer))
        if query.has_lod:
            arguments.append(f"{query.lod:g}")
        for slope in (query.dx, query.dy) if query.has_gradient else ():
            arguments.append(texel_text(slope[: query.axes], lib.TD_TYPE_FLOAT32))
        if self._kernel_call.shape == lib.TD_FETCH_GATHER:
            arguments.append(str(self._kernel_call.component))
        return f"{self._function()}({', '.join(arguments)})"

    def _edge_remarks(self) -> list[str]:
        description, axes = self._description, self._axes
        if self._indexed:
            return [
                f"the index is outside 0..{a.size - 1}, which gives 0" for a in axes if a.outside
            ]
        if self._found.traps:
            return []
        outside = [_axis_remark(name, axis) for name, axis in zip("xyz", axes) if axis.outside]
        cube = description.layout.shape == lib.TD_SHAPE_CUBE
        if outside and cube and description.sampler.seamless_cubemap:
            outside = ["the filter reaches over the seam into the next face, which is not listed"]
        if axes and not self._on_surface and self._footprint.layer != self._query.layer:
            outside.append(f"the layer was clamped to {self._footprint.layer}")
        return outside

    def _normalized_remark(self, value: str) -> str:
        ends = [max(math.ceil(axis.position), 1) for axis in self._axes]
        part = " by ".join(f"{end} of {axis.size}" for end, axis in zip(ends, self._axes))
        remedy = (
            f"normalizedCoords would give {value}" if max(ends) == 1 else "scale them by the size"
        )
        return (
            "these look like normalised coordinates, but the sampler counts texels, so such "
            f"values cover only a sliver, the first {part}; {remedy}"
        )

    def _alternative_remark(self, alternative: int, value: str) -> str:
        """Words a likely other intent, with the `value` that the fetch would then have given."""
        sampler, footprint = self._description.sampler, self._footprint
        if alternative == lib.TD_ALTERNATIVE_NORMALIZED:
            return self._normalized_remark(value)
        return {
            lib.TD_ALTERNATIVE_TEXELS: "these look like texel coordinates, but the sampler takes "
            f"normalised ones; without normalizedCoords they would give {value}",
            lib.TD_ALTERNATIVE_CENTRE: "whole coordinates lie between texels, which the filter "
            f"blends; +0.5 texels is a centre, and would give {value}",
            lib.TD_ALTERNATIVE_LINEAR: "colour is decoded from sRGB; with that off it would be "
            f"{value}",
            lib.TD_ALTERNATIVE_LEVEL: f"the sampler moves the fetch to level {footprint.level:g} "
            f"(bias {sampler.mip_bias:g}, clamp {sampler.mip_min:g}..{sampler.mip_max:g}); "
            f"without those it would give {value}",
        }[alternative]

    def _taps_explain_value(self) -> bool:
        """Returns False if the listed texels and weights are known not to give the fetched value.

        Where this cannot work out the blend, as for sRGB or a tap in the border, it returns True.
        """
        found, description = self._found, self._description
        taps, values, mask = list(self._texels()), _numbers(found.fetched), self._kernel_call.mask
        is_srgb = description.sampler.srgb or lib.td_type_info(description.layout.format.type).srgb
        is_special = self._on_surface or self._kernel_call.shape == lib.TD_FETCH_GATHER or is_srgb
        # `mask & (mask + 1)` is nonzero if the fetch skips a channel before one that it delivers.
        if is_special or found.mismatches.count or found.hole or not values or mask & (mask + 1):
            return True
        if not taps or any(tap["stored"] is None for tap in taps):
            return True
        type_ = lib.td_type_info(found.stored_format.type)
        is_promoted = type_.number != lib.TD_NUMBER_FLOAT and lib.td_is_promoted(description)
        top = 2 ** (8 * type_.bytes - (type_.number == lib.TD_NUMBER_SIGNED)) - 1
        # The filter works in full precision only on 32-bit floats that are stored as such.
        is_full = description.layout.format.type == lib.TD_TYPE_FLOAT32
        is_full = is_full and self._footprint.level.is_integer()
        for channel, value in enumerate(values[: found.stored_format.channels]):
            stored = [tap["stored"][channel] for tap in taps]
            stored = [max(each / top, -1) for each in stored] if is_promoted else stored
            blend = sum(each * tap["weight"] for each, tap in zip(stored, taps))
            size = 1 if is_promoted else max(map(abs, stored))
            if (
                abs(blend - value)
                > size * (_FULL_PRECISION_TOLERANCE if is_full else _LOW_PRECISION_TOLERANCE)
                + _ABSOLUTE_TOLERANCE
            ):
                return False
        return True

    def _remarks(self) -> list[str]:
        found, remarks = self._found, self._edge_remarks()
        for alternative, tried in enumerate(found.tried):
            if found.alternatives >> alternative & 1:
                remarks.append(self._alternative_remark(alternative, _text(tried)))
        if self._axes and self._query.has_gradient and not self._footprint.taps:
            remarks.append(
                f"the gradients reach about level {self._footprint.level:.2g}; only the hardware "
                "knows the texels and weights"
            )
        remarks += [
            f"the hardware keeps {axis.cut_to_bits} fractional bits of a normalised coordinate, "
            f"which moves {name} from {axis.position:.4f} to the texels and weights above"
            for name, axis in zip("xyz", self._axes)
            if axis.cut_to_bits
        ]
        if not self._taps_explain_value():
            remarks.append(
                "the texels and weights above do not give this value, so the hardware has used "
                "others; the value itself is the hardware's"
            )
        if found.hole:
            remarks.append("no memory is mapped there: it is a hole in a sparse texture")
        return remarks

    def _findings(self, lanes: Sequence[Lane]) -> list[findings.Record]:
        """Returns each kind of mismatch once, from another lane only if this thread lacks it."""
        by_kind: dict[int, findings.Record] = {}
        for whose, each in (("", self), *((f"in lane {n}, ", e) for n, _, e in lanes)):
            for found, text in mismatches.messages(
                each._description, each._found, each._function()
            ):
                by_kind.setdefault(found.kind, findings.record(found, whose + text))
        return list(by_kind.values())

    def _lane_data(self) -> dict[str, Any]:
        value = _numbers(self._found.fetched)
        return {"value": value, "handle": self._description.handle, "at": self._at}

    def data(self, lanes: Sequence[Lane]) -> dict[str, Any]:
        warp = [{"lane": n, "thread": thread, **each._lane_data()} for n, thread, each in lanes]
        return {
            **self._lane_data(),
            "fetch": self._call_text(),
            "call": self._call or None,
            "position": [int(a.position) if self._indexed else a.position for a in self._axes],
            "level": self._footprint.level,
            "layer": self._footprint.layer,
            "face": self._footprint.face,
            "hole": self._found.hole,
            "texels": list(self._texels()),
            "explanation": self._remarks(),
            "findings": self._findings(lanes),
            **({"warp": warp} if lanes else {}),
        }

    def _headline(self) -> str:
        verb = "writes" if self._kernel_call.access == lib.TD_ACCESS_WRITE else "returns"
        mask, line = (
            self._kernel_call.mask,
            f"{self._call_text()} {verb} {_text(self._found.fetched)}",
        )
        # The channels are named if the fetch delivers others than the first few.
        if mask & (mask + 1):
            line += " in ." + "".join(name for i, name in enumerate("xyzw") if mask >> i & 1)
        return line

    def lines(self, lanes: Sequence[Lane]) -> list[str]:
        layout, found, rows = self._description.layout, self._found, []
        blends = not self._on_surface and self._kernel_call.shape != lib.TD_FETCH_GATHER
        for tap in self._texels():
            name = f"texel ({', '.join(map(str, tap['at']))})" if tap["at"] else "border"
            name += f" of face {FACES[self._footprint.face]}" * (layout.shape == lib.TD_SHAPE_CUBE)
            name += f" of layer {self._footprint.layer}" if layout.layers else ""
            name += f" in level {tap['level']}" if layout.levels > 1 else ""
            held = tap["stored"] and f"stored {texel_text(tap['stored'], found.stored_format.type)}"
            rows.append([name, *[f"weight {tap['weight']:.4g}"] * blends, held or ""])
        warp = [[f"lane {n}", f"thread {thread}", each._headline()] for n, thread, each in lanes]
        details = [*output.table(rows), *self._remarks(), *output.table(warp)]
        indented = (f"  {line}" for line in details)
        return [self._headline(), *indented, *findings.lines(self._findings(lanes))]
