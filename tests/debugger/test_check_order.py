"""The verdicts of `texdump check` on lifetimes and order, with and without observed launches."""

import pytest
from support import machine
from support.history import check, marks, outline

pytestmark = [
    pytest.mark.standin,
    pytest.mark.only("gdb"),
    pytest.mark.usefixtures("debugger_name"),
]
WRITING, READING = "may still be writing", "may still be reading"


def race(reader, writer, words=WRITING, severity="warning"):
    return "unordered", severity, {"given": reader, "written": writer}, words


def dead(given, destroyed, words, **others):
    return "dead-handle", "error", {"given": given, "destroyed": destroyed, **others}, words


MATERIALS = [
    ("never-written", "warning", {"given": "render", "created": "load"}, "texture 2: no copy"),
    ("non-finite", "warning", {"given": "render", "created": "load"}, "texture 4: "),
    dead("render", "unload", "texture 5, which had been destroyed", created="load"),
]
#: For each finding: its id, severity, the marks of its stacks, and words of its message.
RACES = {
    "overwriting": [
        race("still reads", "next upload", f"which blur {READING}"),
        race("reads on", "paints over", "paint writes the memory of texture 1"),
        race("from staging", "refills", "fill writes what a copy into array"),
    ],
    "waiting": [
        race("after that", "within the device"),
        race("after timing", "timed"),
        race("after a download", "before a download"),
    ],
    "freeing": [
        ("destroyed-in-use", "warning", {"given": "in use", "destroyed": "freed"}, "then freed"),
        ("destroyed-in-use", "note", {"given": "last use", "destroyed": "straight after"}, "wait"),
    ],
    "layers": [race("one layer", "each layer"), race("one level", "small level")],
    "building": [("non-finite", "warning", {"given": "built"}, "1 NaN")],
    "chain": [("empty-mip-levels", "warning", {"given": "whole chain"}, "level 3")],
    "halves": [
        race("by rows", "upper half"),
        race("by columns", "left half"),
        race("beside a pointer", "pointer"),
        race("beside a surface", "surface"),
        race("beside a copy", "right half"),
    ],
    "border": [race("interior", "border", "which could not be told", "note")],
    "materials": MATERIALS,
    "graph-materials": MATERIALS,
    "graph-order": [race("replay", "before a graph")],
    "variable": [dead("backdrop", "no sky", "texture 1, which had been destroyed")],
    "bindless": [race("by a table", "under a table", READING)],
    "stale": [dead("frame", "replaced", "texture 2, which had been destroyed")],
    "numbers": [dead("no counter", "retired", "blur was given texture 1", created="load")],
    "constant": [
        dead("same number", "gone", "blur was given texture 1", created="load"),
        ("non-finite", "warning", {"given": "other number", "created": "load"}, "NaN"),
    ],
    "no-handles": [
        ("bad-handle", "error", {"given": "unset"}, "the handle was never set"),
        ("bad-handle", "error", {"given": "made up"}, "used 77 as a texture"),
        ("bad-handle", "error", {"given": "array"}, "that is the array itself"),
        ("bad-handle", "error", {"given": "address", "created": "address"}, "device memory"),
    ],
    "crashing": [dead("crash", "too early", "whose memory had been freed")],
    "remapping": [dead("remapped", "unmap", "whose memory had been freed")],
    "unwritten": [
        ("never-written", "warning", {"given": "only read", "created": "only read"}, "no copy")
    ],
}
#: With no observation, these are still found by the handles in arguments and tables.
REACHED = ["materials", "graph-materials", "stale", "numbers", "waiting", "remapping"]


@pytest.fixture
def findings(run_program, tmp_path):
    def run(*arguments, options=()):
        options = ["--suppress=leaked", "--suppress=kernel-fault", *options]
        command = (machine.program("races"), *arguments)
        result, found = check(run_program, tmp_path, *command, options=options)
        assert (result.returncode, result.stdout) == (0, "OK\n"), result.stderr
        assert all(result.stderr.count(each["message"]) for each in found), result.stderr
        return found

    return run


def compare(found, expected):
    """The order is that in which observations arrive, so it is not compared."""
    seen = [
        (id_, severity, places, each["message"])
        for each, (id_, severity, _, places) in zip(found, outline(found, marks("races.c")))
    ]
    seen, expected = (
        sorted(some, key=lambda each: (each[0], each[2]["given"])) for some in (seen, expected)
    )
    assert [each[:3] for each in seen] == [each[:3] for each in expected]
    for (*_, message), (*_, words) in zip(seen, expected):
        assert words in message


@pytest.mark.parametrize("group", RACES)
def test_each_mistake_is_named(findings, group):
    compare(findings(group, "bad"), RACES[group])


@pytest.mark.parametrize("group", RACES)
def test_its_correct_twin_is_not(findings, group):
    assert findings(group, "good") == []


def test_a_ring_races_surely_only_if_each_of_its_layers_is_read(findings):
    compare(findings("ring", "bad"), [race("recent frames", "next frame")])
    unsure = race("recent frames", "next frame", "which could not be told", "note")
    compare(findings("ring", "good"), [unsure])


@pytest.mark.parametrize("group", REACHED)
def test_with_no_observation_a_use_is_only_a_note(findings, group):
    expected = [
        (id_, "warning" if id_ == "non-finite" else "note", places, words)
        for id_, _, places, words in RACES[group]
    ]
    compare(findings(group, "bad", options=["--no-observe"]), expected)
    assert findings(group, "good", options=["--no-observe"]) == []


@pytest.mark.parametrize("group", ["layers", "halves"])
def test_with_no_observation_other_parts_give_no_warning(findings, group):
    found = findings(group, "good", options=["--no-observe"])
    assert {each["severity"] for each in found} == {"note"}
    assert all("(if " in each["message"] for each in found)


def test_two_guesses_or_a_guessed_write_through_a_table_give_no_note(findings):
    assert findings("bindless", "good", options=["--no-observe"]) == []


def test_what_was_observed_carries_over_to_the_count(findings):
    found = findings("constant", "bad")
    assert [each["count"] for each in found if each["id"] == "dead-handle"] == [100]


def test_a_count_of_launches_is_given_as_a_minimum(run_program, tmp_path):
    result, _ = check(run_program, tmp_path, machine.program("races"), "constant", "bad")
    assert "happened at least 100 times" in result.stderr


def test_the_report_says_what_each_finding_rests_on(findings):
    for options, basis in (([], "observed"), (["--no-observe"], "guessed")):
        (found,) = findings("remapping", "bad", options=options)
        assert found["basis"] == basis
