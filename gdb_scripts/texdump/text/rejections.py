"""Words why CUDA refuses a creation or a copy. The plugin decides which rule is broken."""

from __future__ import annotations

from ..native import enum_name, lib
from . import findings
from .words import format_name

#: The message for each `enum td_reject`, by its name. {is} stands for "FIELD = VALUE", and {at} for
#: the same with the value in hexadecimal.
_RULE_MESSAGES = {
    "unknown_value": "{is} is not a value that can stand there; clear the struct, then set it",
    "null": "{field} is null; set it, and check the call that should have allocated it",
    "zero": "{is}; it must be at least 1",
    "too_large": "{is} is over this device's limit of {limit} ({attribute}); split the data",
    "dead_array": "{at} is not a live array of that kind, so the call fails or crashes; it was "
    "freed or never allocated",
    "no_allocation": "{at} is in no live allocation; it was freed or never allocated",
    "host_pointer": "{at} is in ordinary host memory, not the device's; use memory from cudaMalloc",
    "short_pitch": "{is} is less than the {limit} bytes that a row needs; a pitch counts bytes, "
    "not elements",
    "channels": "{field} gives {value} channels, and a texel has 1, 2 or 4; pad three to four, as "
    "in uchar4 or float4",
    "format_channels": "{is}, but {format} has {limit}; set it to {limit}",
    "channel_bits": "{is}, but a channel has 8, 16 or 32 bits, and a float 16 or 32; use "
    "cudaCreateChannelDesc<T>(), with int2 for a double",
    "uneven_bits": "{is}, but the first channel has {limit} bits; give every channel the same",
    "channel_gap": "{is} follows a channel of 0 bits; fill x, y, z and w in order",
    "flags": "{is}, and it must be 0; clear the struct before filling it in",
    "array_as_memory": "{at} is a CUDA array, not the address of its texels; set resType to the "
    "array type, and put it in res.array or res.mipmap",
    "array_format": "{field} is {format}, which only an array can have; use an array, or a plain "
    "integer format with a normalised read",
    "misaligned": "{at} is not a multiple of this device's texture alignment of {limit}; start at "
    "an aligned address, and add the offset to the coordinates",
    "pitch_alignment": "{is} is not a multiple of this device's alignment of {limit}; use "
    "cudaMallocPitch",
    "too_long": "{is} is over this device's limit of {limit} bytes for a linear texture of "
    "{format}; use several textures, or read the memory directly",
    "filtered_integers": "{field} is linear, but {format} texels are fetched as integers, which "
    "cannot be filtered; use cudaFilterModePoint, floats, or cudaReadModeNormalizedFloat with 8 or "
    "16 bits",
    "normalized_read": "{field} is cudaReadModeNormalizedFloat, which is for 8 and 16-bit "
    "integers, not {format}; use cudaReadModeElementType",
    "element_read": "{field} is cudaReadModeElementType, but {format} is always fetched as floats; "
    "use cudaReadModeNormalizedFloat",
    "needs_srgb": "{field} leaves sRGB off, which {format} needs; set sRGB = 1 or CU_TRSF_SRGB",
    "surface_resource": "{is}, but a surface needs a CUDA array; allocate one, or take one level "
    "with cudaGetMipmappedArrayLevel",
    "surface_flag": "the array's flags are {value:#x}, without the one for surfaces; allocate it "
    "with cudaArraySurfaceLoadStore or CUDA_ARRAY3D_SURFACE_LDST",
    "view_resource": "a view is given, but only an array that is not block-compressed can have "
    "one; pass NULL",
    "view_format": "{is} does not fit the array's {format}; keep the size of a texel, and store "
    "compressed blocks as uint32x2 (BC1, BC4) or uint32x4",
    "view_size": "{is} does not fit the array; set it to {limit}",
    "view_range": "{is} is out of range; it can be at most {limit}",
    "no_height": "{is} with a height of 0; give a height, or the layered flag for 1D layers",
    "cube_sides": "{is} differs from the width of {limit}; make a cubemap's faces square",
    "cube_faces": "{is}, but a cubemap has 6 faces; set it to 6, or add the layered flag",
    "cube_layers": "{is} is not a multiple of 6; give a layered cubemap 6 for each layer",
    "gather": "{at} asks for gather, which only a plain 2D array can have; drop that flag",
    "array_as_pointer": "{at} is a CUDA array, not the address of its texels; use {array_copy}, "
    "or cudaMemcpy3D",
    "part_element": "{is} is not a multiple of the array's element of {limit} bytes; it counts "
    "bytes, so multiply by that size",
    "past_array": "{is} is past the array's end at {limit}; copy less, or allocate a larger array",
    "past_allocation": "the copy reaches {value} bytes from {field}, but the allocation ends after "
    "{limit}; check the size and the pitch, or allocate more",
    "short_height": "{is} is less than the {limit} rows that a slice needs; set it to the rows "
    "from one slice to the next",
}


def rule_message(rejection: lib.td_rejection) -> str:
    """Words the rule that the call breaks, whether CUDA surely enforces it or only may."""
    field, value = rejection.field.decode(), rejection.value
    copy = "cudaMemcpy2DFromArray" if field.startswith("src") else "cudaMemcpy2DToArray"
    return _RULE_MESSAGES[enum_name("TD_REJECT_", rejection.rule or rejection.doubt)].format_map(
        {
            "is": f"{field} = {value}",
            "at": f"{field} = {value:#x}",
            "field": field,
            "value": value,
            "limit": rejection.limit,
            "attribute": f"CU_DEVICE_ATTRIBUTE_{(rejection.attribute or b'').decode()}",
            "format": format_name(rejection.format),
            "array_copy": copy,
        }
    )


def message(rejection: lib.td_rejection) -> str:
    """Gives the cause and the remedy, or says that no cause is known."""
    if rejection.rule:
        return rule_message(rejection)
    text = "no rule that texdump knows refuses it"
    if rejection.unchecked:
        text += "; those that need an answer from the driver, such as its limits, were not checked"
    if rejection.doubt:
        text += f"; it breaks one that CUDA may not enforce: {rule_message(rejection)}"
    return text


def verdict(rejection: lib.td_rejection, has_sampler: bool) -> str:
    """Says whether CUDA would refuse to make a texture from these descriptors, and why."""
    if rejection.rule:
        return f"CUDA would refuse to make a texture of this: {message(rejection)}"
    return message(rejection) + ("" if has_sampler else "; --sampler checks the sampler too")


def creation_findings(rejection: lib.td_rejection) -> list[findings.Record]:
    """Returns the finding that making this texture would cause, if CUDA would refuse it."""
    if not rejection.rule:
        return []
    found = lib.td_finding_of_failure(
        lib.TD_INCIDENT_CREATE_FAILED, lib.TD_OBJECT_TEXTURE, 0, rejection
    )
    return [findings.record(found, verdict(rejection, True))]
