"""The parts of `--against` that need no program: texels, the pairing, and a stored trace."""

import copy
import functools
import json
import operator
import os
import random
import shutil

import numpy as np
import pytest
from support import machine
from texdump.errors import Error
from texdump.native import lib
from texdump.trace import folder
from texdump.trace.comparing import Comparer, Tolerance
from texdump.trace.matching import LOOKAHEAD, Matcher
from texdump.trace.writer import Baseline, Writer

#: This was made by `texdump trace -- stages --size 16x8 --frames 1`, less its page. Never renew it.
STORED = machine.ROOT / "tests/library/traces/version1"


def compare(tmp_path, actual, expected, **options):
    """Each run is its texels before and after the launch."""
    runs = []
    for name, phases in (("actual", actual), ("expected", expected)):
        paths = [tmp_path / f"{name}{i}.npy" for i in range(2)]
        for path, values in zip(paths, phases):
            np.save(path, values)
        runs.append(lib.td_run_files(*map(os.fsencode, paths)))
    *_, height, width, channels = actual[1].shape
    format_ = lib.td_format(getattr(lib, f"TD_TYPE_{actual[1].dtype.name.upper()}"), channels)
    return lib.td_runs_compare(lib.td_runs(*runs, format_, width, height, **options))


@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("dtype", ["uint8", "int16", "int64", "float16", "float32", "float64"])
def test_the_counts_and_the_box_are_numpys(tmp_path, dtype, channels):
    """The files are longer than one piece, and no row or texel divides a piece."""
    rng, shape = np.random.default_rng(channels), (3, 301, 331, channels)

    def altered(values, share):
        inner = np.zeros(shape, bool)
        inner[1:, 7:290, 5:300] = rng.random((2, 283, 295, channels)) < share
        return np.where(inner, rng.integers(0, 100, shape), values).astype(dtype)

    before = rng.integers(0, 100, shape).astype(dtype)
    expected = (before, altered(before, 0.5))
    garbled = altered(before, 0.01)
    actual = (garbled, altered(np.where(expected[1] != before, expected[1], garbled), 0.001))
    error = np.abs(actual[1].astype(float) - expected[1])
    differs = error > 3 + 0.25 * expected[1]
    counts = differs & ((actual[0] != actual[1]) | (expected[0] != expected[1]))
    changed = counts.any(axis=3)

    found = compare(tmp_path, actual, expected, tolerance=3, relative=0.25)
    assert found.changed == changed.sum() > 0
    assert found.unchanged == (differs.any(axis=3) & ~changed).sum() > 0
    assert found.max_error == error[counts].max()
    places = np.argwhere(changed)[:, ::-1]
    assert (found.low[:], found.high[:]) == ([*places.min(axis=0)], [*places.max(axis=0)])


@pytest.mark.parametrize(
    ("dtype", "one", "other", "differs"),
    [
        ("float32", np.nan, -np.nan, False),
        ("float32", -0.0, 0.0, False),
        ("float32", np.nan, 1, True),
        ("float32", np.inf, -np.inf, True),
        ("float64", 5e-324, 0, True),
        ("int64", 1 << 60, (1 << 60) + 1, True),
    ],
)
def test_odd_numbers(tmp_path, dtype, one, other, differs):
    runs = [[np.full((1, 1, 1), each, dtype) for each in (7, value)] for value in (one, other)]
    assert compare(tmp_path, *runs).changed == differs


def test_only_a_word_that_is_an_address_in_both_runs_is_counted_apart(tmp_path):
    words = ([0x7F0000001000, 0x7F0000002000, 5], [0x7E0000003000, 0, 5])
    runs = [
        np.array([[0] * 3, each], np.uint64).view(np.uint32).reshape(2, 1, 6, 1) for each in words
    ]
    found = compare(tmp_path, *runs, may_hold_addresses=True)
    assert (found.addresses, found.changed, found.low[0]) == (2, 2, 2)
    assert compare(tmp_path, *runs).changed == 4


def test_what_only_the_longer_buffer_has_is_counted_apart(tmp_path):
    def run(*phases):
        return [np.array(each, np.uint8).reshape(1, -1, 1) for each in phases]

    short, long = run([0, 0], [1, 2]), run([0, 0, 8, 9], [1, 2, 8, 4])
    for found in (compare(tmp_path, short, long), compare(tmp_path, long, short)):
        assert (found.changed, found.unchanged, found.beyond) == (0, 0, 1)


def launch(kernel, index, scalar=0):
    sizes = {"grid": [1, 1, 1], "block": [1, 1, 1]}
    return {"kernel": kernel, "index": index, "thread": 1, "scalars": [scalar], **sizes}


def paired(ours, theirs, ours_are_all=True, theirs_are_all=True):
    """Returns the index of each of our launches' partners."""
    matcher = Matcher(theirs, theirs_are_all)
    pairs = [pair for each in ours for pair in matcher.add(each)] + [*matcher.finish(ours_are_all)]
    assert [pair.launch for pair in pairs] == ours
    assert all(pair.other["kernel"] == pair.launch["kernel"] for pair in pairs if pair.other)
    met = [each for pair in pairs for each in (*pair.missing, pair.other) if each]
    assert [*met, *matcher.left_over] == theirs
    return [pair.other and pair.other["index"] for pair in pairs]


@pytest.mark.parametrize("seed", range(40))
def test_the_pairing_survives_added_missing_and_altered_launches(seed):
    """The frames are all alike. Less than half of one is missing, or that would be ambiguous."""
    rng = random.Random(seed)
    period, count = rng.randint(5, 12), rng.randint(20, 4 * LOOKAHEAD)
    theirs = [launch(f"k{index % period}", index) for index in range(count)]
    ours = [launch(each["kernel"], each["index"], rng.random() < 0.05) for each in theirs]
    for at in reversed(range(rng.randrange(20), count, LOOKAHEAD)):
        if rng.random() < 0.5:
            del ours[at : at + rng.randint(1, (period - 1) // 2)]
        else:
            ours[at:at] = [launch("new", None) for _ in range(rng.randint(1, LOOKAHEAD // 4))]
    assert paired(ours, theirs) == [each["index"] for each in ours]


@pytest.mark.parametrize("theirs_are_all", [False, True])
def test_a_launch_with_another_scalar_is_not_passed_over_for_a_later_frames(theirs_are_all):
    ours = [launch("step", index, index == 1) for index in range(4)]
    theirs = [launch("step", index) for index in range(2)]
    assert paired(ours, theirs, True, theirs_are_all) == [0, 1, None, None]


def test_the_last_launch_finds_its_partner_after_several_missing_ones():
    theirs = [launch(kernel, index) for index, kernel in enumerate("abbbbc")]
    assert paired([theirs[0], theirs[-1]], theirs) == [0, 5]


def replay(tmp_path, other):
    """Compares the stored trace with a folder, as if its launches came from the debugger."""
    stored, root = json.loads((STORED / "trace.json").read_text()), tmp_path / "new"
    if not root.exists():
        shutil.copytree(STORED, root)
    with folder.opened(other) as earlier:
        head = {key: stored[key] for key in ("command", "selection")}
        writer = Writer(root, head, Baseline(other, earlier, Tolerance()))
        for each in stored["launches"][:2]:
            writer.add(each)
        writer.finish({**stored, "unseen": []}, "", 0)
    return [each["against"] for each in json.loads((root / "trace.json").read_text())["launches"]]


@pytest.fixture
def other(tmp_path):
    return shutil.copytree(STORED, tmp_path / "other")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_list_that_was_saved_again_is_read(tmp_path, other, encoding):
    path = other / "trace.json"
    text = json.dumps(json.loads(path.read_text()), indent=4, sort_keys=True)
    path.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert [each["verdict"] for each in replay(tmp_path, other)] == ["same"] * 2


def test_an_argument_that_has_a_name_in_only_one_run_is_compared(tmp_path, other):
    """A name comes from the source file, which one of the runs may have lacked."""
    path = other / "trace.json"
    listed = json.loads(path.read_text())
    launch = listed["launches"][1]
    image, scalar = launch["images"][1], launch["scalars"][0]
    image["name"], scalar["name"] = "blurred", "pitch"
    scalar["value"] += 1
    np.save(other / image["after"], np.load(other / image["after"]) + 1)
    path.write_text(json.dumps(listed))
    against = replay(tmp_path, other)[1]
    assert against["verdict"] == "inputs" and f"in place of {scalar['value']}" in against["message"]


@pytest.mark.parametrize(
    ("basis", "handle", "said"),
    [
        ("guessed", 2, "But seed is 1 in place of 2, which may be a number and no handle"),
        ("guessed", 1, "with equal inputs"),
        ("typed", 2, "with equal inputs"),
    ],
)
def test_a_number_that_passed_for_a_handle_is_not_called_equal(other, basis, handle, said):
    launch = json.loads((STORED / "trace.json").read_text())["launches"][1]
    given, result = launch["images"]
    np.save(other / result["after"], np.load(other / result["after"]) + 1)
    unused = {**given, "name": "seed", "basis": basis, "regions": {"read": [], "written": []}}
    ours, theirs = (
        {**launch, "variables": {}, "untouched": [{**unused, "handle": n}]} for n in (1, handle)
    )
    assert said in Comparer(STORED, other, Tolerance()).compare(ours, theirs)["message"]


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"version": 1', '"version": 2', "use a newer texdump"),
        ('"images/0000.npy"', '"../0000.npy"', "is no path of an image"),
        ('"images/0000.npy"', '"images/9999.npy"', "has lost its file images/9999.npy"),
        ("null}\n", "", "is damaged"),
    ],
)
def test_a_damaged_list_is_refused(tmp_path, other, old, new, said):
    path = other / "trace.json"
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(Error, match=said):
        replay(tmp_path, other)


@pytest.mark.parametrize("damage", ["cut", "empty", "shorter", "retyped"])
def test_a_damaged_image_is_not_the_same(tmp_path, other, damage):
    image = json.loads((other / "trace.json").read_text())["launches"][1]["images"][1]
    path = other / image["after"]
    if damage in ("cut", "empty"):
        path.write_bytes(path.read_bytes()[: 200 * (damage == "cut")])
    else:
        np.save(path, np.load(path)[:4] if damage == "shorter" else np.load(path).astype(float))
    assert [each["verdict"] for each in replay(tmp_path, other)] == ["same", "unsure"]


def places(data, path=()):
    for key in (
        data if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else ()
    ):
        yield (*path, key)
        yield from places(data[key], (*path, key))


def test_no_wrong_value_in_a_list_gives_a_traceback(tmp_path, other):
    """One texel differs, so that the words for a difference are made too."""
    stored = json.loads((other / "trace.json").read_text())
    stored["launches"] = stored["launches"][1:2]
    path = other / stored["launches"][0]["images"][1]["after"]
    np.save(path, np.load(path) + 1)
    outcomes = set()
    for *outer, key in places(stored):
        for value in (None, "x", -1, [], KeyError):
            damaged = copy.deepcopy(stored)
            holder = functools.reduce(operator.getitem, outer, damaged)
            holder[key] = value
            if value is KeyError:
                del holder[key]
            (other / "trace.json").write_text(json.dumps(damaged))
            try:
                outcomes.add((replay(tmp_path, other)[1] or {}).get("verdict"))
            except Error:
                outcomes.add("refused")
    assert {"differs", "refused"} <= outcomes


@pytest.mark.parametrize("place", [0, (1 << 18) - 1, 1 << 18, 1_000_000, -1])
def test_contents_that_differ_in_one_byte_do_not_share_a_file(tmp_path, place):
    stored = np.random.default_rng(0).integers(0, 256, 3_000_001, "u1")
    other, path = stored.copy(), tmp_path / "stored.npy"
    np.save(path, stored)

    def is_taken_for_it(values):
        data = values.ctypes.data, values.nbytes
        has_its_checksum = lib.td_checksum(*data) == lib.td_checksum(
            stored.ctypes.data, len(stored)
        )
        return has_its_checksum, lib.td_npy_holds(os.fsencode(path), *data)

    assert is_taken_for_it(other) == (True, True)
    assert is_taken_for_it(other[:-1]) == (False, False)
    other[place] ^= 1
    assert is_taken_for_it(other) == (False, False)
