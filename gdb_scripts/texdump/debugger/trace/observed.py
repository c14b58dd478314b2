"""Adds what a launch was observed to do to the records of its images."""

from __future__ import annotations

import math
from typing import Any, Iterator

from ...native import lib
from ...native.texture import Given, Reference
from ...text.words import number_text

#: A region's axes, in the order of `enum td_noted_axis`.
_AXES = ("x", "y", "z", "layer")
#: No buffer reaches past this address.
_LAST_ADDRESS = (1 << 64) - 1


def _coordinate(value: float) -> float | str:
    """Returns a float32 with no more digits than it has. JSON has no number for infinity."""
    return float(number_text(value, lib.TD_TYPE_FLOAT32)) if math.isfinite(value) else str(value)


def _texels(reached: lib.td_reached, written: bool) -> dict[str, Any] | None:
    region = lib.td_region_of(reached, written)
    if not region.is_any:
        return None
    ends = (region.least, region.greatest)
    return {
        **{axis: [first, last] for axis, first, last in zip(_AXES, region.first, region.last)},
        "level": list(region.levels),
        "coordinates": [[*map(_coordinate, end[: region.axes])] for end in ends],
    }


def _bytes(reach: lib.td_address_use, start: int) -> dict[str, Any] | None:
    return {"bytes": [reach.first - start, reach.last - start]} if reach.last else None


class Observation:
    """Answers questions about one launch's effects, while those are open."""

    def __init__(self, effects: lib.td_effects, references: list[Reference]) -> None:
        self._effects = effects
        self._handles = {
            each.description.handle: each
            for each in effects.reached[: effects.count]
            if each.description.object != lib.TD_OBJECT_POINTER
        }
        self._known = {each.value for each in references if each.kind != "pointer"}
        self._starts = sorted(each.value for each in references if each.kind == "pointer")

    def unlisted(self) -> Iterator[Reference]:
        """Yields the textures and surfaces that the kernel has reached in some other way."""
        for handle, reached in self._handles.items():
            if handle not in self._known:
                prefix = "surf" if reached.description.object == lib.TD_OBJECT_SURFACE else "tex"
                given = Given(None, 0, True, may_write=lib.td_region_of(reached, True).is_any)
                yield Reference("handle", handle, f"{prefix}{handle}", given=given)

    def _end(self, reference: Reference) -> int:
        return next((each for each in self._starts if each > reference.value), _LAST_ADDRESS)

    def touch(self, reference: Reference) -> lib.td_touch:
        """Returns what was done to a buffer, which ends at the next one or with its allocation."""
        return lib.td_touch_of(self._effects, reference.value, self._end(reference))

    def regions(self, reference: Reference) -> dict[str, Any] | None:
        """Returns the parts that were "read" and "written", or None if they are not known."""
        if reference.kind == "pointer":
            # Buffers may be interleaved, and then one goes on past the start of the next.
            end = max(self._end(reference), reference.value + (reference.size or 0))
            touch = lib.td_touch_of(self._effects, reference.value, end)
            if touch.is_unsure:
                return None
            reaches = {"read": touch.read, "written": touch.written}
            return {key: _bytes(reach, reference.value) for key, reach in reaches.items()}
        reached = self._handles.get(reference.value)
        if not reached and self._effects.lacks_handles:
            return None
        return {
            key: _texels(reached, key == "written") if reached else None
            for key in ("read", "written")
        }

    def reads_only(self, reference: Reference) -> bool:
        """Returns whether the launch has surely left a texture's memory as it was."""
        return bool(lib.td_leaves_alone(self._effects, self._handles[reference.value]))
