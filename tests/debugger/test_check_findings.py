"""Each finding of `texdump check` with no kernel observed, and silence for its correct twin."""

import pytest
from support import machine
from support.history import check, marks, outline

pytestmark = [
    pytest.mark.standin,
    pytest.mark.only("gdb"),
    pytest.mark.usefixtures("debugger_name"),
]
#: For each finding: its id, severity, the marks of its stacks, and words of its message.
SLIPS = {
    "waits": [
        ("unordered", "note", {"given": mark}, "a copy may still be writing")
        for mark in ("stream wait", "event wait", "host wait")
    ],
    "streams": [
        ("unordered", "note", {"given": mark}, "blur was given texture")
        for mark in ("plain", "ex", "cooperative", "legacy", "per thread")
    ],
    "writers": [
        ("unordered", "note", {"given": "copy", "written": "fill"}, "0 is written through"),
        ("unordered", "note", {"given": "read", "written": "member"}, "0 is a handle"),
        ("unordered", "warning", {"given": "typed reader"}, "a copy may still be writing"),
    ],
    "lifetimes": [
        ("destroyed-in-use", "note", {"given": "last use", "destroyed": "too soon"}, "no wait"),
        ("dead-handle", "note", {"given": "orphan", "destroyed": "free"}, "memory had been freed"),
    ],
    "arguments": [
        ("dead-handle", "note", {"given": "packed", "destroyed": "destroy"}, "scale was given"),
        ("dead-handle", "note", {"given": "member", "destroyed": "destroy"}, "0 is a handle"),
        ("dead-handle", "error", {"given": "typed", "destroyed": "destroy"}, "typed was given"),
    ],
    "children": [
        ("dead-handle", "note", {"given": "plain child", "destroyed": "retire"}, "0 is a handle"),
        ("dead-handle", "error", {"given": "typed child", "destroyed": "retire"}, "typed was"),
    ],
    "amounts": [
        *(
            ("partly-written", "warning", {"given": mark, "created": mark}, words)
            for mark, words in (
                ("narrow", "32"),
                ("one slice", "slice"),
                ("line", "32"),
                ("copied", "32"),
                ("set", "32"),
            )
        ),
        ("non-finite", "warning", {"given": "not a number", "created": "not a number"}, "NaN"),
    ],
}
#: For each call: the finding's id, its count, the mark of its line, and words of its message.
REFUSALS = [
    ("create-failed", 1, "normalised floats", "no texture was made: readMode is cudaReadModeNorm"),
    ("create-failed", 1, "linear surface", "no surface was made: resType = 2"),
    ("create-failed", 3, "three channels", "no array was made: desc gives 3 channels"),
    ("create-failed", 1, "too high", "height = 70000 is over this device's limit of 65536"),
    ("create-failed", 1, "five faces", "depth = 5, but a cubemap has 6 faces"),
    ("create-failed", 1, "oblong faces", "mipmapped array was made: height = 16 differs"),
    ("copy-failed", 1, "destination", "dpitch = 32 is less than the 128 bytes"),
    ("copy-failed", 1, "source", "spitch = 32 is less than the 128 bytes"),
    ("copy-failed", 1, "to an array", "spitch = 32 is less than the 128 bytes"),
    ("copy-failed", 1, "from an array", "dpitch = 32 is less than the 128 bytes"),
    ("copy-failed", 1, "in 3D", "error 12 (a pitch that is less than a row"),
]


@pytest.fixture
def findings(run_program, tmp_path):
    def run(program, *arguments, status):
        options = ["--error-exitcode=9", "--suppress=leaked"]
        command = (machine.program(program), *arguments)
        result, found = check(run_program, tmp_path, *command, options=options)
        assert (result.returncode, result.stdout) == (status, "OK\n"), result.stderr
        return found

    return run


@pytest.mark.parametrize("group", SLIPS)
def test_each_mistake_is_named(findings, group):
    is_grave = any(severity != "note" for _, severity, *_ in SLIPS[group])
    found = findings("slips", group, "bad", status=9 * is_grave)
    assert outline(found, marks("slips.c")) == [
        (id_, severity, 1, places) for id_, severity, places, _ in SLIPS[group]
    ]
    for each, (*_, words) in zip(found, SLIPS[group]):
        assert words in each["message"]


@pytest.mark.parametrize("group", SLIPS)
def test_its_correct_twin_is_not(findings, group):
    assert findings("slips", group, "good", status=0) == []


def test_what_the_runtime_refuses_by_itself_is_explained(findings):
    found = findings("refusals", "bad", status=9)
    assert outline(found, marks("refusals.c")) == [
        (id_, "error", count, {"failed": mark}) for id_, count, mark, _ in REFUSALS
    ]
    for each, (*_, words) in zip(found, REFUSALS):
        assert words in each["message"]


@pytest.mark.parametrize("mode", ["good", "faulted"])
def test_a_correct_call_of_the_runtimes_is_not_blamed(findings, mode):
    assert findings("refusals", mode, status=0) == []


def test_the_history_has_the_bytes_of_each_kind_of_write(debugger):
    debugger.launch().run("set texdump record on")
    debugger.start("slips", "amounts", "good", at="whole_image").run("up")
    for name, call in (
        ("line", "cuMemcpyHtoA"),
        ("copied", "cuMemcpyDtoD"),
        ("set", "cuMemsetD32"),
    ):
        events = debugger.json(f"texhistory {name} --json")
        (written,) = (each for each in events if each["what"] == "written")
        assert written["call"] == call and written["message"].startswith("128 bytes of")
    debugger.finish()
