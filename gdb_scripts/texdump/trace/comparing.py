"""Judges whether a launch differs from its partner in another run, and whether it is the cause.

A launch differs if what it wrote differs. Memory that it left alone may hold anything, so that
counts only as a doubt. Its inputs then tell whether it made the difference, or was given it.
"""

from __future__ import annotations

import math
import os
import pathlib
import re
from typing import Iterator, NamedTuple, Sequence

from ..errors import Error
from ..native import lib
from ..text import trace as words
from .channel import MOST_SCALARS, Record
from .folder import is_packed, reachable

_PHASES = ("before", "after")
#: A box that ends here fills every axis.
_ANYWHERE = (1 << 64) - 1
#: An argument is called by its position where its name is not known.
_BY_POSITION = re.compile(r"(^|\.)arg\d+\b")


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
    def name(self) -> str:
        return str(self.image["name"])

    @property
    def is_written(self) -> bool:
        return bool(self.image["written"] or self.other["written"])

    @property
    def is_read(self) -> bool | None:
        """Whether either run's launch has read it, or None if that is not known."""
        answers = {_is_read(self.image), _is_read(self.other)}
        return True if True in answers else None if None in answers else False

    @property
    def is_result_that_differs(self) -> bool:
        return self.is_written and self.after.changed > 0

    @property
    def has_other_addresses(self) -> bool:
        """Whether an input that is no table differs in what were taken for addresses."""
        is_table = self.image["is_table"] or self.other["is_table"]
        return self.before.addresses > 0 and not is_table and self.is_read is not False

    def files(self, phase: str) -> tuple[str, str]:
        return self.image[phase], self.other[phase]


class _Gap(NamedTuple):
    """An image that could not be compared."""

    name: str
    why: str
    #: Whether it may hold a result of the launch.
    is_result: bool


def _length(image: Record, axis: str) -> int:
    return int(dict(zip(image["axes"], image["shape"])).get(axis, 1))


def _has_levels(image: Record) -> bool:
    return bool((image.get("levels") or 1) > 1)


def _is_read(image: Record) -> bool | None:
    """Returns None if the launch was not observed."""
    return bool(image["regions"]["read"]) if image.get("regions") else None


def _is_untouched(image: Record) -> bool:
    return _is_read(image) is False and not (image["may_write"] or image["written"])


def _is_shape_sure(image: Record) -> bool:
    return not image["shape_is_inferred"] and image["shape_from"] != "none"


def _may_be_result(image: Record) -> bool:
    is_known = image["before"] and image["after"]
    return bool(image["written"] if is_known else image["may_write"])


def _gap_in(each: _Compared) -> _Gap | None:
    """Says what a comparison of two images has left out."""
    is_unknown = each.after.changed and not all(each.files("before")) and not each.is_written
    if is_unknown or not all(each.files("after")):
        why = "is not compared: it was not kept before and after the kernel in both runs"
        return _Gap(each.name, why, each.image["may_write"])
    # In a pool a buffer may end at its last changed byte, which depends on what was there before.
    if each.after.beyond or each.image["is_cut"] or each.other["is_cut"]:
        return _Gap(each.name, "is compared only in part: it may go on", each.is_written)
    return None


def _may_be_namesakes(one: str, other: str) -> bool:
    return one == other or bool(_BY_POSITION.search(one)) != bool(_BY_POSITION.search(other))


def _partners(ours: Sequence[Record], theirs: Sequence[Record]) -> dict[str, Record]:
    """Returns the other run's images or scalars by our names.

    They are paired by order if they have been renamed, or if only one run has arguments' names.
    """
    named = {each["name"]: each for each in theirs}
    is_renamed = len(ours) == len(theirs) and (
        not any(each["name"] in named for each in ours)
        or all(_may_be_namesakes(one["name"], other["name"]) for one, other in zip(ours, theirs))
    )
    return {one["name"]: other for one, other in zip(ours, theirs)} if is_renamed else named


class Comparer:
    def __init__(self, ours: pathlib.Path, theirs: pathlib.Path, tolerance: Tolerance) -> None:
        self._ours, self._theirs, self._tolerance = ours, theirs, tolerance
        #: These pairs of files differ only in texels that no launch was seen to write.
        self._left_alone: set[tuple[str, str]] = set()
        #: For each pair of results that differ, this has the kernel that left them.
        self._makers: dict[tuple[str, str], str] = {}
        #: These say what keeps "no difference" from being sure, each by a topic of its own.
        self.doubts: dict[object, str] = {}

    def compare(self, launch: Record, other: Record) -> Record:
        """Returns the launch's record under "against", apart from "missing_before"."""
        compared, gaps = self._compare_all(launch, other)
        verdict, image, message = self._judge(launch, other, compared, gaps)
        for gap in gaps:
            self._doubt(launch, gap.name, gap.why)
        for each in compared:
            self._remember(launch, each)
        return {
            "index": other["index"],
            "verdict": verdict,
            "image": image,
            "message": message,
            "images": [
                {
                    "name": each.name,
                    "before": each.other["before"],
                    "after": each.other["after"],
                    "differs_before": self._differs_before(each),
                    "differs_after": each.after.changed,
                }
                for each in compared
            ],
        }

    def _doubt(self, launch: Record, name: str, why: str, topic: str = "") -> None:
        doubt = f"{name} of {words.title(launch)} {why}"
        self.doubts.setdefault((launch["kernel"], name, topic or why), doubt)

    def _compare_all(self, launch: Record, other: Record) -> tuple[list[_Compared], list[_Gap]]:
        partners = _partners(reachable(launch), reachable(other))
        compared, gaps, alone = [], [], []
        for image in reachable(launch):
            partner = partners.pop(image["name"], None)
            if _is_untouched(image) and (not partner or _is_untouched(partner)):
                continue
            if not partner:
                alone.append(image)
                continue
            try:
                compared.append(self._compare_images(image, partner))
            except Error as error:
                is_result = _may_be_result(image) or _may_be_result(partner)
                gaps.append(_Gap(image["name"], f"is not compared: {error}", is_result))
        why = "is not compared: only one of the runs reaches it"
        alone += (each for each in partners.values() if not _is_untouched(each))
        gaps += (_Gap(each["name"], why, _may_be_result(each)) for each in alone)
        return compared, [*gaps, *filter(None, map(_gap_in, compared))]

    def _compare_images(self, image: Record, other: Record) -> _Compared:
        if not any(image[phase] and other[phase] for phase in _PHASES):
            raise Error(image["error"] or other["error"] or "it was not kept in both runs")
        is_alike = words.has_same_form(image, other)
        before, after = (self._difference(image, other, each, is_alike) for each in _PHASES)
        has_like_padding = image["raw"] and other["raw"] and image["strides"] == other["strides"]
        if is_alike and has_like_padding and not after.changed:
            # The shape is only inferred, so the kernel may have written what it calls padding.
            rest = self._difference(image, other, "after", False)
            if rest.changed:
                after = rest.copy(low=(0, 0, 0), high=(_ANYWHERE,) * 3)
        return _Compared(image, other, before, after)

    def _difference(
        self, image: Record, other: Record, phase: str, is_alike: bool
    ) -> lib.td_runs_difference:
        """Compares the texels of one phase, or unless they are alike the bytes in memory."""
        if not (image[phase] and other[phase]):
            return lib.td_runs_difference()
        is_sure = _is_shape_sure(image) and _is_shape_sure(other)
        if not is_alike and is_sure:
            is_changed = phase == "before" or image["written"] or other["written"]
            texels = math.prod(image["shape"]) // _length(image, "channel")
            return lib.td_runs_difference(changed=texels * is_changed)
        runs = ((self._ours, image), (self._theirs, other))
        sides = [_files(root, e if is_alike else _as_it_lies(e), phase) for root, e in runs]
        if is_alike:
            _require_one_form([root / each[phase] for root, each in runs])
        # A buffer that a kernel has written has the better shape.
        root, model = runs[other["written"] and not image["written"]]
        number_type = lib.td_npy_describe(os.fsencode(root / model[phase])).type
        return lib.td_runs_compare(
            lib.td_runs(
                sides[0],
                sides[1],
                lib.td_format(number_type, _length(model, "channel")),
                _length(model, "x"),
                _length(model, "y"),
                self._tolerance.absolute,
                self._tolerance.relative,
                may_hold_addresses=not is_sure or image["is_table"],
            )
        )

    def _remember(self, launch: Record, each: _Compared) -> None:
        """Notes what the launch leaves behind, and what its being the same does not cover."""
        if each.is_result_that_differs:
            self._makers[each.files("after")] = launch["kernel"]
            return
        if each.after.addresses and not (each.image["is_table"] or each.other["is_table"]):
            self._doubt(launch, each.name, "differs in what look like addresses")
        if each.after.unchanged and each.image["may_write"] and not each.image["is_table"]:
            if each.files("before") not in self._left_alone:
                self._doubt(launch, each.name, words.left_alone(each.after.unchanged), "left alone")
            if each.is_written and each.files("before") not in self._makers:
                self._left_alone.add(each.files("after"))

    def _differs_before(self, each: _Compared) -> int:
        return 0 if each.files("before") in self._left_alone else int(each.before.changed)

    def _is_input_that_differs(self, launch: Record, each: _Compared) -> bool:
        # A table also has handles and padding, which may differ between equal runs.
        if not self._differs_before(each) or each.image["is_table"] or each.is_read is False:
            return False
        if each.is_read:
            return True
        # What a kernel overwrites is no input. That shows if differences go away, and is likely
        # if the kernel finds its own last result there.
        return not each.is_written or (
            each.after.changed + each.after.unchanged >= each.before.changed
            and self._makers.get(each.files("before")) != launch["kernel"]
        )

    def _judge(
        self, launch: Record, other: Record, compared: list[_Compared], gaps: list[_Gap]
    ) -> tuple[str, str | None, str]:
        """Returns the verdict, the name of the image that shows it best, and its words."""
        scalars, lone_scalars = _pair_scalars(launch, other)
        settings, unsure_settings = words.other_settings(launch, other, scalars)
        settings += (text for c in compared for text in words.other_sampler(c.image, c.other))
        # With another grid or size, a result of another length is what one would expect.
        outputs = [
            each
            for each in compared
            if each.is_result_that_differs or (settings and each.is_written and each.after.beyond)
        ]
        inputs = [each for each in compared if self._is_input_that_differs(launch, each)]
        given = [
            words.given(c.image, c.other, c.before, c.is_written and not c.is_read) for c in inputs
        ]
        if outputs:
            first = outputs[0]
            result = words.result(first.image, first.other, first.after, [c.name for c in outputs])
            if given or settings:
                return "inputs", first.name, words.with_other_inputs(given + settings, result)
            variables, unread = _compare_variables(launch, other)
            if variables:
                return "inputs", first.name, words.with_other_variables(variables, result)
            unread += [*lone_scalars, *(gap.name for gap in gaps if gap.name != first.name)]
            reserves = _reserves(launch, other, compared, unsure_settings, unread)
            return "differs", first.name, words.with_equal_inputs(result, reserves)
        return self._judge_by_inputs(launch, inputs, given + settings, gaps)

    def _judge_by_inputs(
        self, launch: Record, inputs: list[_Compared], differences: list[str], gaps: list[_Gap]
    ) -> tuple[str, str | None, str]:
        """Judges a launch none of whose results was seen to differ."""
        if not any(each["may_write"] or each["written"] for each in launch["images"]):
            # Where no result can be seen at all, the inputs are all that can be gone by.
            for each in inputs:
                if _is_shape_sure(each.image):
                    return "inputs", each.name, words.with_other_inputs(differences, "")
            gaps.append(_Gap("the result", "is not compared: texdump sees no image of it", True))
        for gap in gaps:
            if gap.is_result:
                return "unsure", None, f"{gap.name} {gap.why}"
        for each in inputs:
            if not each.image["may_write"]:
                self._doubt(launch, each.name, "differs, though that launch's results do not")
        return "same", None, ""


def _pair_scalars(launch: Record, other: Record) -> tuple[list[tuple[Record, Record]], list[str]]:
    """Returns the scalars that both runs have, and names those that cannot be compared."""
    partners = _partners(launch["scalars"], other["scalars"])
    pairs, alone = [], []
    for each in launch["scalars"]:
        partner = partners.pop(each["name"], None)
        if partner and (each["name"] == partner["name"] or each["type"] == partner["type"]):
            pairs.append((each, partner))
        else:
            alone.append(each["name"])
    is_cut = len(launch["scalars"]) >= MOST_SCALARS
    return pairs, [*alone, *partners, *["its further scalars"] * is_cut]


def _other_unused_guesses(launch: Record, other: Record) -> Iterator[str]:
    """Words the guessed handles that differ and were not used, as a seed or a counter would be."""
    partners = _partners(reachable(launch), reachable(other))
    for each in launch.get("untouched", ()):
        ours, theirs = each.get("handle"), partners.get(each["name"], {}).get("handle")
        if each.get("basis") == "guessed" and ours and theirs and ours != theirs:
            yield f"{each['name']} is {ours} in place of {theirs}"


def _reserves(
    launch: Record, other: Record, compared: list[_Compared], padding: list[str], unread: list[str]
) -> words.Reserves:
    ours, theirs = launch.get("addresses", {}), other.get("addresses", {})
    addresses = [name for name in {**ours, **theirs} if ours.get(name) != theirs.get(name)]
    levels = [f"the coarser levels of {each.name}" for each in compared if _has_levels(each.image)]
    return words.Reserves(
        unequal=[c.name for c in compared if c.before.changed and c.is_read is not False],
        padding=padding,
        addresses=addresses + [each.name for each in compared if each.has_other_addresses],
        handles=list(_other_unused_guesses(launch, other)),
        uncompared=unread + levels,
    )


def _compare_variables(launch: Record, other: Record) -> tuple[list[str], list[str]]:
    """Names the variables that differ, and those that could not be compared."""
    ours, theirs = launch.get("variables"), other.get("variables")
    if ours is None or theirs is None:
        return [], ["its module's variables"]
    shared = [name for name in ours if name in theirs]
    unread = [name for name in shared if not (ours[name] and theirs[name])]
    return [name for name in shared if name not in unread and ours[name] != theirs[name]], unread


def _require_one_form(paths: Sequence[pathlib.Path]) -> None:
    ours, theirs = (lib.td_npy_describe(os.fsencode(each)) for each in paths)
    if (ours.type, ours.bytes) != (theirs.type, theirs.bytes):
        raise Error(f"{paths[1]} is not what its trace.json describes")


def _as_it_lies(image: Record) -> Record:
    """Returns the record that has the paths of the image's bytes, in the order of its memory."""
    if not image["raw"] and not is_packed(image):
        raise Error("it has another shape in each run")
    paths: Record = image["raw"] or image
    return paths


def _files(root: pathlib.Path, paths: Record, phase: str) -> lib.td_run_files:
    if not paths[phase]:
        raise Error("its padding was not kept")
    before = os.fsencode(root / paths["before"]) if phase == "after" and paths["before"] else None
    return lib.td_run_files(before, os.fsencode(root / paths[phase]))
