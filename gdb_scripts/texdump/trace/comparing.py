"""Judges whether a launch differs from its partner in another run, and whether it is the cause.

A launch differs if what it wrote differs. Memory that it left alone may hold anything, so that
counts only as a doubt. Its inputs then tell whether it made the difference, or was given it.
"""

from __future__ import annotations

import math
import os
import pathlib
from typing import NamedTuple

from ..errors import Error
from ..native import lib
from ..text import trace as words
from .channel import Record

_UNWRITTEN_IDS = ("never-written", "partly-written")


class Tolerance(NamedTuple):
    absolute: float = 0
    relative: float = 0


class _Compared(NamedTuple):
    """One image in both runs."""

    image: Record
    other: Record
    before: lib.td_runs_difference
    after: lib.td_runs_difference

    @property
    def is_input_that_differs(self) -> bool:
        """What a kernel overwrites is no input, and it shows by making differences go away."""
        is_written = self.image["written"] or self.other["written"]
        return self.before.changed > 0 and (
            not is_written or self.after.changed + self.after.unchanged >= self.before.changed
        )


def _length(image: Record, axis: str) -> int:
    return int(dict(zip(image["axes"], image["shape"])).get(axis, 1))


def _has_same_layout(image: Record, other: Record) -> bool:
    return all(image[key] == other[key] for key in ("format", "shape"))


def _is_shape_sure(image: Record) -> bool:
    return not image["shape_is_inferred"] and image["shape_from"] != "none"


class Comparer:
    def __init__(self, ours: pathlib.Path, theirs: pathlib.Path, tolerance: Tolerance) -> None:
        self._ours, self._theirs, self._tolerance = ours, theirs, tolerance
        #: These pairs of files differ only in texels that no launch was seen to write.
        self._as_good_as_equal: set[tuple[str, str]] = set()
        #: These say what keeps "no difference" from being sure, each by a topic of its own.
        self.doubts: dict[object, str] = {}

    def compare(self, launch: Record, other: Record) -> Record:
        """Returns the launch's record under "against", apart from "missing_before"."""
        others = {each["name"]: each for each in other["images"]}
        pairs = [
            (each, others[each["name"]]) for each in launch["images"] if each["name"] in others
        ]
        compared = [c for c in (self._compare_images(launch, *pair) for pair in pairs) if c]
        for image in (*launch["images"], *other["images"]):
            if image["written"] and not any(image is each for pair in pairs for each in pair):
                self._doubt(launch, image, "is reached in only one of the runs")
        verdict, image, message = self._judge(launch, other, compared)
        return {
            "index": other["index"],
            "verdict": verdict,
            "image": image,
            "message": message,
            "images": [
                {
                    **{key: each.other[key] for key in ("name", "before", "after")},
                    "differs_before": each.before.changed,
                    "differs_after": each.after.changed,
                }
                for each in compared
            ],
        }

    def _doubt(self, launch: Record, image: Record, why: str, topic: str = "") -> None:
        doubt = f"{image['name']} of {words.title(launch)} {why}"
        self.doubts.setdefault((launch["kernel"], image["name"], topic or why), doubt)

    def _compare_images(self, launch: Record, image: Record, other: Record) -> _Compared | None:
        if image["is_table"] or other["is_table"]:
            return None  # It holds handles and addresses, and what they lead to is compared.
        if not all(each["before"] or each["after"] for each in (image, other)):
            self._doubt(launch, image, "was not kept in both runs")
            return None
        try:
            before = self._difference(image, other, "before")
            # This tells which texels the launch has changed, even if it has left them all alone.
            after = self._difference(image, other, "after")
        except Error as error:
            self._doubt(launch, image, f"could not be compared: {error}")
            return None
        if not (image["after"] and other["after"]):
            self._doubt(launch, image, "was not kept after the kernel in both runs")
        elif after.unchanged and not after.changed and image["may_write"]:
            files = (image["after"], other["after"])
            if (image["before"], other["before"]) not in self._as_good_as_equal:
                self._doubt(launch, image, words.left_alone(after.unchanged), "left alone")
            if image["written"] or other["written"]:
                self._as_good_as_equal.add(files)
        if (image["before"], other["before"]) in self._as_good_as_equal:
            before = lib.td_runs_difference()
        return _Compared(image, other, before, after)

    def _difference(self, image: Record, other: Record, phase: str) -> lib.td_runs_difference:
        """Compares the texels of one phase. Two shapes of which one is unsure compare as bytes."""
        if not (image[phase] and other[phase]):
            return lib.td_runs_difference()
        is_alike = _has_same_layout(image, other)
        if not is_alike and _is_shape_sure(image) and _is_shape_sure(other):
            is_changed = phase == "before" or image["written"] or other["written"]
            texels = math.prod(image["shape"]) // _length(image, "channel")
            return lib.td_runs_difference(changed=texels * is_changed)
        sides = []
        for root, record in ((self._ours, image), (self._theirs, other)):
            paths = record if is_alike else record["raw"] or record
            after = os.fsencode(root / paths[phase])
            has_before = phase == "after" and paths["before"]
            sides.append(
                lib.td_run(os.fsencode(root / paths["before"]) if has_before else None, after)
            )
        number_type = lib.td_npy_describe(os.fsencode(self._ours / image[phase])).type
        return lib.td_runs_compare(
            lib.td_runs(
                sides[0],
                sides[1],
                lib.td_format(number_type, _length(image, "channel")),
                _length(image, "x"),
                _length(image, "y"),
                self._tolerance.absolute,
                self._tolerance.relative,
                may_hold_addresses=image["shape_from"] == "none",
            )
        )

    def _judge(
        self, launch: Record, other: Record, compared: list[_Compared]
    ) -> tuple[str, str | None, str]:
        """Returns the verdict, the name of the image that shows it best, and its words."""
        outputs = [
            c for c in compared if c.after.changed and (c.image["written"] or c.other["written"])
        ]
        unwritten = {f["image"] for f in launch["findings"] if f["id"] in _UNWRITTEN_IDS}
        inputs = [each for each in compared if each.is_input_that_differs]
        given = [words.difference(each.image, each.other, each.before) for each in inputs]
        given += words.other_settings(launch, other)
        if outputs:
            first = outputs[0]
            result = words.difference(first.image, first.other, first.after)
            message = words.verdict(given, result, [each.image["name"] for each in outputs[1:]])
            return "inputs" if given else "differs", first.image["name"], message
        # Where no result is seen at all, the inputs are all that can be gone by.
        read = [c for c in inputs if not c.image["may_write"] and c.image["name"] not in unwritten]
        if read and not any(each["written"] for each in (*launch["images"], *other["images"])):
            return "inputs", read[0].image["name"], words.verdict(given, "", [])
        if read:
            self._doubt(launch, read[0].image, "differs, though that launch's results do not")
        return "same", None, ""
