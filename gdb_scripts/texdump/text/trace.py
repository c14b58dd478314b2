"""Words what `texdump trace` prints: a line for each launch, a difference, and its ending."""

from __future__ import annotations

import collections
import functools
import json
import math
import os
from typing import Any, Dict, Iterator, NamedTuple, Sequence

from ..native import lib
from . import findings, output
from .words import counted, number, some_of

_Record = Dict[str, Any]
_NAMES_LISTED = 4
_KERNELS_LISTED = 20
_LONGEST_NAME = 80
_SIDES = (("x", "column"), ("y", "row"))
_counted = functools.partial(counted, with_commas=True)


def _launches(count: int) -> str:
    return _counted(count, "launch", "launches")


def _short(name: str) -> str:
    """Makes a name from the program fit for one line of a terminal."""
    plain = "".join(each if each.isprintable() else "?" for each in name)
    return plain if len(plain) <= _LONGEST_NAME else plain[: _LONGEST_NAME - 3] + "..."


def title(launch: _Record) -> str:
    return f"launch {launch['index']}, {_short(launch['kernel'])},"


def _sides(lengths: Sequence[int]) -> str:
    shown = list(lengths)
    while len(shown) > 1 and shown[-1] == 1:
        shown.pop()
    return "x".join(map(str, shown))


def _form(image: _Record) -> str:
    lengths = [n for axis, n in zip(image["axes"], image["shape"]) if axis != "channel"]
    return f"{'x'.join(map(str, reversed(lengths)))} {image['format']}"


def _result(image: _Record) -> str:
    nan = image["nan"]["after"]
    details = [_form(image), "inferred" * image["shape_is_inferred"], f"{nan:,} NaN" * bool(nan)]
    return f"{image['name']} ({', '.join(filter(None, details))})"


def _is_result(image: _Record) -> bool:
    """With no copy from before the kernel, only an observation tells that it wrote an image."""
    is_seen = (image.get("regions") or {}).get("written") and image["after"] and not image["before"]
    return bool(image["written"] or is_seen)


def line(launch: _Record) -> str:
    """Returns such as `launch 3: blur<<<38x25, 16x16>>> at app.cu:80 wrote out (600x400 uint8)`."""
    words = [f"launch {launch['index']}: {_short(launch['kernel'])}"]
    if launch["members"]:
        words.append(f" of {some_of([*map(_short, launch['members'])], _NAMES_LISTED)}")
    else:
        words.append(f"<<<{_sides(launch['grid'])}, {_sides(launch['block'])}>>>")
    place = next((each for each in launch["stack"] if each["file"]), None)
    if place:
        words.append(f" at {_short(os.path.basename(place['file']))}:{place['line']}")
    elif launch["stack"]:
        words.append(f" in {_short(launch['stack'][0]['function'])}")
    images = launch["images"]
    written = [_result(each) for each in images if _is_result(each)]
    if written:
        words.append(f" wrote {some_of(written, _NAMES_LISTED)}")
    elif not images and launch.get("untouched"):
        words.append(
            f" touched none of the {_counted(len(launch['untouched']), 'image')} that it can reach"
        )
    elif not images:
        words.append(" reaches no image that texdump can see")
    elif all(each["before"] and each["after"] for each in images):
        words.append(f" changed nothing in its {_counted(len(images), 'image')}")
    return "".join(words)


def remarks(launch: _Record) -> Iterator[tuple[object, str]]:
    """Yields the lines that follow a launch's own, each with a topic by which repeats are known."""
    for each in launch["findings"]:
        about = (
            {**each, "message": f"{each['image']}: {each['message']}"} if each["image"] else each
        )
        places = (
            f"    {verb:<10} at {_short(os.path.basename(site['file']))}:{site['line']}"
            for verb, site in each.get("sites", {}).items()
        )
        lines = ["  " + findings.lines([about])[0], *places]
        yield (launch["kernel"], each["image"], each["id"]), "\n".join(lines)
    for image in launch["images"]:
        if image["error"]:
            topic = (launch["kernel"], image["error"])
            yield topic, f"  note: {image['name']} is not kept: {image['error']}"
    yield from ((note, f"  note: {note}") for note in launch["notes"])


def _where(image: _Record, found: lib.td_runs_difference) -> str:
    """Words the box around the texels that differ, leaving out the axes that it fills."""
    lengths = dict(zip(image["axes"], image["shape"]))
    outer = [axis for axis in ("layer", "face", "z") if axis in lengths]
    nouns = [noun if "y" in lengths else "element" for _, noun in _SIDES]
    nouns.append({"z": "slice"}.get(outer[0], outer[0]) if len(outer) == 1 else "image")
    sizes = [
        *(lengths.get(axis, 1) for axis, _ in _SIDES),
        math.prod(map(lengths.__getitem__, outer)),
    ]
    spans = [
        f"{noun} {low}" if low == high else f"{noun}s {low}..{high}"
        for noun, size, low, high in zip(nouns, sizes, found.low, found.high)
        if high - low + 1 < size
    ]
    return f", {'all ' * (found.changed > 1)}in {' and '.join(spans)}" if spans else ""


def has_same_form(image: _Record, other: _Record) -> bool:
    return all(image[key] == other[key] for key in ("format", "shape"))


def _difference(image: _Record, other: _Record, found: lib.td_runs_difference) -> str:
    """Returns such as `out differs in 3,200 texels, all in columns 592..599`."""
    if not has_same_form(image, other):
        is_read = any(e["shape_is_inferred"] or e["shape_from"] == "none" for e in (image, other))
        verb = "is read as" if is_read else "is"
        return f"{image['name']} differs, and {verb} {_form(image)} in place of {_form(other)}"
    by = f", by up to {number(found.max_error)}" if math.isfinite(found.max_error) else ""
    return (
        f"{image['name']} differs in {_counted(found.changed, 'texel')}{_where(image, found)}{by}"
    )


def given(
    image: _Record, other: _Record, found: lib.td_runs_difference, may_be_unread: bool
) -> str:
    """Words how an image differed before a launch."""
    return _difference(image, other, found) + " (if the kernel reads it)" * may_be_unread


def result(
    image: _Record, other: _Record, found: lib.td_runs_difference, names: Sequence[str]
) -> str:
    """Words how a launch's results differ. `names` has them all, and starts with this image's."""
    words = _difference(image, other, found)
    if not (image["written"] and other["written"]):
        words += f" (only {'this' if image['written'] else 'the other'} run changed it)"
    if image["nan"]["after"] > other["nan"]["after"]:
        words += f", and has {image['nan']['after']:,} NaN"
    if len(names) > 1:
        words += f"; so do{'es' * (len(names) == 2)} {some_of(names[1:], _NAMES_LISTED)}"
    return words


def other_settings(
    launch: _Record, other: _Record, scalars: Sequence[tuple[_Record, _Record]]
) -> tuple[list[str], list[str]]:
    """Words how the grids, blocks and scalars differ, and names the scalars that may be padding."""
    sure = [
        f"its {key} is {_sides(launch[key])} in place of {_sides(other[key])}"
        for key in ("grid", "block")
        if launch[key] != other[key]
    ]
    unsure: list[str] = []
    for each, partner in scalars:
        if each["value"] == partner["value"]:
            continue
        words = f"{each['name']} is {each['value']} in place of {partner['value']}"
        # Without its type, a part of a struct may be padding, or an address on the host.
        (unsure if each["type"] is None and "+" in each["name"] else sure).append(words)
    return sure, unsure


def other_sampler(image: _Record, other: _Record) -> Iterator[str]:
    """Words how a texture's sampler differs. A setting that is null is not known."""
    ours, theirs = image.get("sampler") or {}, other.get("sampler") or {}
    for key, value in ours.items():
        if None not in (value, theirs.get(key)) and value != theirs[key]:
            now, then = (json.dumps(each).replace('"', "") for each in (value, theirs[key]))
            yield f"{image['name']}'s {key} is {now} in place of {then}"


def with_other_variables(names: Sequence[str], outcome: str) -> str:
    """Words which variables differ. It says "may", since the kernel need not read them."""
    noun, verb = ("variable", "differs") if len(names) == 1 else ("variables", "differ")
    return (
        f"it may have been given different inputs: its module's {noun} "
        f"{some_of(names, _NAMES_LISTED)} {verb}. After it, {outcome}"
    )


def with_other_inputs(inputs: Sequence[str], outcome: str) -> str:
    more = f"; and {len(inputs) - _NAMES_LISTED} more" * (len(inputs) > _NAMES_LISTED)
    listed = "; ".join(inputs[:_NAMES_LISTED]) + more
    return f"it was given different inputs: {listed}" + f". After it, {outcome}" * bool(outcome)


class Reserves(NamedTuple):
    """What may yet have been another input, though none was seen to differ."""

    unequal: Sequence[str]
    padding: Sequence[str]
    addresses: Sequence[str]
    handles: Sequence[str]
    uncompared: Sequence[str]


def with_equal_inputs(outcome: str, reserves: Reserves) -> str:
    """Words a difference that a launch has made."""
    patterns = (
        (
            reserves.unequal,
            "{} differed before it too, perhaps only in bytes that it does not read",
        ),
        (reserves.padding, "{}, which may be padding"),
        (reserves.addresses, "{} differed in what look like addresses"),
        (reserves.handles, "{}, which may be a number and no handle"),
        (reserves.uncompared, "{} could not be compared"),
    )
    clauses = [words.format(some_of(names, _NAMES_LISTED)) for names, words in patterns if names]
    if not clauses:
        return f"with equal inputs, {outcome}"
    return f"with what seem to be equal inputs, {outcome}. But {'; '.join(clauses)}"


def left_alone(count: int) -> str:
    texels = _counted(count, "texel")
    return f"differs in {texels} that it did not change, and that perhaps nothing has written"


def goes_on(count: int) -> str:
    return f"the other trace goes on for {_launches(count)}"


class Tally:
    """Counts a trace's launches, for its summary and its closing lines."""

    def __init__(self) -> None:
        self.kept: collections.Counter[str] = collections.Counter()
        self.compared = self.unsure = self.uncompared = self.unread = 0
        #: These are the kernels of the launches that only this run has, and only the other.
        self.added: list[str] = []
        self.missing: list[str] = []
        self.first_difference: _Record | None = None

    def add(self, launch: _Record) -> None:
        self.kept.update(launch["members"] or [launch["kernel"]])
        self.unread += sum(bool(each["error"]) for each in launch["images"])
        against = launch["against"]
        self.missing += against["missing_before"] if against else ()
        if not against:
            self.uncompared += 1
        elif against["verdict"] == "added":
            self.added.append(launch["kernel"])
        elif against["verdict"] == "unsure":
            self.unsure += 1
        else:
            self.compared += 1
        if against and against["image"] and not self.first_difference:
            self.first_difference = {
                **{key: launch[key] for key in ("index", "kernel")},
                **{key: against[key] for key in ("image", "verdict", "message")},
            }
            if self.unsure:
                earlier = _counted(self.unsure, "earlier launch", "earlier launches")
                self.first_difference["message"] += f". {earlier} could not be compared"

    def notes(self) -> Iterator[str]:
        if self.unread:
            yield f"{_counted(self.unread, 'image')} could not be kept"
        for kernels, run in ((self.added, "this"), (self.missing, "the other")):
            if kernels:
                names = some_of([*map(_short, dict.fromkeys(kernels))], _NAMES_LISTED)
                yield f"only {run} run has {_launches(len(kernels))}: {names}"
        if self.compared and self.uncompared:
            yield f"{_launches(self.uncompared)} not compared, since the other trace ends first"


def closing_lines(tally: Tally, summary: _Record, page: str) -> Iterator[str]:
    not_kept: collections.Counter[str] = collections.Counter(summary["not_kept"])
    if not_kept and tally.kept:
        totals = (tally.kept + not_kept).most_common()
        rows = [[_short(k), f"{tally.kept[k]:,}", f"{not_kept[k]:,}"] for k, _ in totals]
        yield from output.table([["Kernel", "Kept", "Not kept"], *rows[:_KERNELS_LISTED]], (1, 2))
        if len(rows) > _KERNELS_LISTED:
            yield f"and {_counted(len(rows) - _KERNELS_LISTED, 'more kernel')}"
    yield from (f"note: {each}" for each in (summary["limited_by"], *summary["notes"]) if each)
    kept = sum(tally.kept.values())
    launches = _launches(kept + sum(not_kept.values()))
    if kept:
        yield f"texdump trace: {f'{kept:,} of ' * bool(not_kept)}{launches} kept; open {page}"
    first, doubts = summary["first_difference"], summary["doubts"]
    if first:
        yield f"{title(first)} is the first that differs: {first['message']}"
        return
    yield from (f"note: {each}" for each in doubts[:_NAMES_LISTED])
    if len(doubts) > _NAMES_LISTED:
        yield f"note: trace.json has {_counted(len(doubts) - _NAMES_LISTED, 'more doubt')}"
    if tally.compared:
        left = tally.unsure + tally.uncompared + len(tally.added) + sum(not_kept.values())
        rest = f"; {left:,} more {'was' if left == 1 else 'were'} not compared" * bool(left)
        yield f"no difference in the results of {_launches(tally.compared)}{rest}"
