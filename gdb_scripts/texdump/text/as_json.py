"""Turns a texture's description into the data that `texinfo --json` prints.

The Python API returns the same data, and the page and the text description are made from it.
"""

from __future__ import annotations

from typing import Any, Sequence

from ..native import enum_name, lib
from ..native.texture import Reference, Texture, channels
from . import findings, shapes
from .summary import sampled_levels
from .words import dimensions, format_name

#: C's integer types, by their size in bytes.
_INTEGERS = {1: "char", 2: "short", 4: "int"}
_SHAPES = {"1d": "1D", "2d": "2D", "3d": "3D", "cube": "Cubemap"}


def _element_type(description: lib.td_description) -> str:
    """Returns the T that a kernel should use in a call such as `tex2D<T>`."""
    format_ = description.layout.format
    info = lib.td_type_info(format_.type)
    is_float = info.number == lib.TD_NUMBER_FLOAT
    count = {1: "", 2: "2"}.get(format_.channels, "4")
    if description.has_sampler and (is_float or lib.td_is_promoted(description)):
        return f"float{count}"
    if info.number == lib.TD_NUMBER_ENCODED:  # A surface reads the bits of the encoded block.
        return "unsigned int" if info.bytes == 4 else f"uint{info.bytes // 4}"
    if is_float and info.bytes == 4:
        return f"float{count}"
    sign = "" if info.number == lib.TD_NUMBER_SIGNED else "u" if count else "unsigned "
    return f"{sign}{_INTEGERS[info.bytes]}{count}"


def fitting_fetch(description: lib.td_description) -> str | None:
    """Returns the call with which a kernel should read this, such as `tex2D<float4>`.

    It returns None for what a kernel cannot fetch from, and if the format is no longer known.
    """
    layout = description.layout
    is_surface = description.object == lib.TD_OBJECT_SURFACE
    is_texel = layout.format.channels <= 4 and layout.format.type not in (
        lib.TD_TYPE_UNKNOWN,
        *range(lib.TD_TYPE_BOOL, lib.TD_TYPE_BFLOAT16 + 1),
    )
    if not (description.has_sampler or is_surface) or not is_texel:
        return None
    shape = _SHAPES[enum_name("TD_SHAPE_", layout.shape)] + ("Layered" if layout.layers else "")
    if is_surface:
        function = f"surf{shape}read"
    elif description.resource == lib.TD_RESOURCE_LINEAR:
        function = "tex1Dfetch"
    else:
        function = f"tex{shape}" + ("Lod" if layout.levels > 1 else "")
    return f"{function}<{_element_type(description)}>"


def sampler_of(description: lib.td_description) -> dict[str, Any]:
    sampler, layout = description.sampler, description.layout
    # Only 8 and 16-bit integers are promoted; the driver keeps the flag for the others too.
    promotes = lib.td_is_promoted(description) or (sampler.normalized_read and not layout.width)
    axes = dimensions(layout.shape) if layout.width else 3  # A freed array has no shape.
    return {
        "address": [enum_name("TD_ADDRESS_", mode) for mode in sampler.address[:axes]],
        "filter": enum_name("TD_FILTER_", sampler.filter),
        "normalized_coords": bool(sampler.normalized_coords),
        "read_mode": "normalized_float" if promotes else "element",
        "srgb": bool(sampler.srgb),
        "border": sampler.border[:] if sampler.border_known else None,
        "mip_filter": enum_name("TD_FILTER_", sampler.mip_filter),
        "mip_bias": sampler.mip_bias,
        "mip_min": sampler.mip_min,
        "mip_max": sampler.mip_max,
        "max_anisotropy": sampler.max_anisotropy,
        "seamless_cubemap": bool(sampler.seamless_cubemap),
        "exact_trilinear": bool(sampler.exact_trilinear),
    }


def _layout(layout: lib.td_layout) -> dict[str, Any]:
    return {
        "shape": enum_name("TD_SHAPE_", layout.shape),
        "width": layout.width,
        "height": layout.height,
        "depth": layout.depth,
        "layers": layout.layers,
        "levels": layout.levels,
        "format": format_name(layout.format),
    }


def _view(description: lib.td_description) -> dict[str, Any]:
    view = description.view
    fields = ("width", "height", "depth", "first_level", "last_level", "first_layer", "last_layer")
    return {
        "format": format_name(description.layout.format),
        **{field: getattr(view, field) for field in fields},
    }


def _as_given(reference: Reference) -> dict[str, Any]:
    """Returns the fields that only what a launch was given has."""
    if not reference.given:
        return {}
    return {
        **reference.given._asdict(),
        "shape_from": reference.shape_from or None,
        "shape_is_inferred": shapes.is_inferred(reference.shape_from),
    }


def describe(texture: Texture) -> dict[str, Any]:
    """Returns the fields that need no texels, apart from the findings."""
    description = texture.description
    in_rows = description.resource in (lib.TD_RESOURCE_LINEAR, lib.TD_RESOURCE_PITCH2D)
    has_view = description.view.present
    return {
        "name": texture.reference.name,
        "handle": description.handle,
        "object": enum_name("TD_OBJECT_", description.object),
        "device": description.device,
        "context": hex(description.context),
        "resource": enum_name("TD_RESOURCE_", description.resource),
        **_layout(texture.layout.copy(format=texture.texel_format)),
        "pitch": description.pitch if in_rows else None,
        "storage": enum_name("TD_STORAGE_", description.storage),
        "address": hex(description.address),
        "capacity": description.capacity if in_rows else None,
        "stored": _layout(description.stored) if has_view or texture.native.reshaped else None,
        "view": _view(description) if has_view else None,
        "sampler": sampler_of(description) if description.has_sampler else None,
        "fetch": fitting_fetch(description),
        **_as_given(texture.reference),
    }


def _stats(levels: Sequence[lib.td_stats]) -> list[dict[str, float]]:
    fields = ("min", "max", "mean", "nan", "inf", "zero")
    return [{field: getattr(each, field) for field in fields} for each in channels(levels)]


def listed(texture: Texture, variables: list[str]) -> dict[str, Any]:
    """Returns the texture's entry in the list of all textures."""
    found = findings.records(texture, texture.findings(notes=True))
    return {**describe(texture), "variables": variables, "findings": found}


def in_full(texture: Texture) -> dict[str, Any]:
    """Returns the description with the statistics and all findings, which reads the texels."""
    data, inspection = describe(texture), texture.inspect()
    data["stats"] = _stats(inspection.levels) if inspection.levels else None
    if inspection.read_error:
        data["stats_error"] = inspection.read_error
    if len(inspection.levels) > 1:
        data["level_stats"] = [_stats([level]) for level in inspection.levels]
    if inspection.levels and texture.description.storage == lib.TD_STORAGE_SPARSE:
        data["holes"] = sum(level.holes for level in inspection.levels)
    if inspection.levels and texture.sampled and texture.layout.levels > 1:
        data["sampled_levels"] = sampled_levels(texture, inspection.parts)
    data["findings"] = findings.records(texture, inspection.findings, inspection.levels)
    return data
