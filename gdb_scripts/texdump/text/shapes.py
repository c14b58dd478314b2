"""Words where the shape of a launch's buffer came from. docs/shapes.md lists the words."""

from __future__ import annotations

from ..native import enum_name, lib
from ..native.texture import Reference
from .words import counted

#: This follows the word of a sure source where a part of the shape, such as its type, is inferred.
_PARTLY = "+inferred"
_SURE = {
    "option": "the options",
    "type": "its type",
    "texture": "a texture over its memory",
    "allocation": "its pitched allocation",
    "copy": "a 2D or 3D copy",
    "descriptor": "the extents and strides beside it",
    "threads": "the addresses that its threads touched",
}
_INFERRED = {
    "arguments": "the arguments and the grid",
    "earlier": "an earlier launch",
    "sibling": "another image of the launch",
    "contents": "its contents",
}


def source(answer: lib.td_shaped_buffer) -> str:
    """Returns the value of `shape_from` for what the plugin has decided."""
    word = enum_name("TD_SHAPED_BY_", answer.source)
    return word + _PARTLY if word in _SURE and answer.typed.is_inferred else word


def is_inferred(shape_from: str | None) -> bool:
    """Returns whether a shape may be wrong. A flat buffer has none, so "none" gives False."""
    return shape_from in _INFERRED or (shape_from or "").endswith(_PARTLY)


def clause(reference: Reference) -> str:
    """Returns what a dump's line says of it, which is nothing for all but a launch's buffer."""
    word = reference.shape_from
    if word == "none":
        has_guessed_type = reference.typed is not None and reference.typed.is_inferred
        return "no shape is known" + ", and its type is inferred" * has_guessed_type
    if word in _INFERRED:
        return f"shape inferred from {_INFERRED[word]}"
    if word.endswith(_PARTLY):
        return f"shape partly inferred, with rows from {_SURE[word[: -len(_PARTLY)]]}"
    return word and f"shape from {_SURE[word]}"


def cell(reference: Reference) -> str:
    """Returns the same for a table."""
    word = reference.shape_from.replace(_PARTLY, " (partly inferred)")
    return word + " (inferred)" * (word in _INFERRED)


def shortfall(reference: Reference, answer: lib.td_shaped_buffer) -> str:
    """Returns a note if a buffer may have more bytes than its shape has."""
    size = counted(answer.size, "byte")
    whole = f"`texdump {reference.value:#x} FILE --kind pointer --as TYPE --size W,H` reads more"
    if answer.shortfall == lib.TD_SHORTFALL_CAPPED:
        return f"nothing tells where {reference.name} ends, so it is cut at {size}; {whole}"
    if answer.shortfall == lib.TD_SHORTFALL_CHANGED:
        return (
            f"the kernel seems to write past the {size} that are shown of {reference.name}; {whole}"
        )
    if answer.shortfall == lib.TD_SHORTFALL_UNFOLLOWED:
        return (
            f"the kernel keeps changing nothing in the {size} that are shown of {reference.name}, "
            f"and may be writing past them; {whole}"
        )
    return ""
