"""What `texdump check` finds in the calls alone, on the stand-in, and silence for each twin."""

import signal

import pytest
from support import machine
from support.corpus import healthy, uploads
from support.history import check, marks, outline

pytestmark = [
    pytest.mark.standin,
    pytest.mark.only("gdb"),
    pytest.mark.usefixtures("debugger_name"),
]
MARK = marks("mishaps.c")
#: For each finding: its id, severity, the marks of its stacks, and words of its message.
MISHAPS = {
    "one suspect": [
        (
            "kernel-fault",
            "error",
            {"launched": "crash", "failed": "download"},
            "crash crashed with error 700 (an illegal address)",
        )
    ],
    "suspects": [
        (
            "kernel-fault",
            "error",
            {
                "launched": "other stream",
                "launched 2": "after the event",
                "launched 3": "crash",
                "failed": "wait",
            },
            "one of shade, edges, crash;",
        )
    ],
    "graph": [
        ("kernel-fault", "error", {"launched": "graph", "failed": "wait"}, "a graph crashed")
    ],
    "wrong kinds": [
        ("bad-handle", "error", {"destroyed": "mipmapped"}, "takes cudaFreeMipmappedArray"),
        ("bad-handle", "error", {"destroyed": "array as memory"}, "is an array, which takes"),
        ("bad-handle", "error", {"destroyed": "array as texture"}, "as a texture, but it is an a"),
        ("bad-handle", "error", {"destroyed": "number"}, "4711 as a surface, but no surface"),
        ("bad-handle", "error", {"destroyed": "host"}, "an address in host memory"),
        ("dead-handle", "error", {"failed": "twice", "destroyed": "once"}, "a second time"),
    ],
    "staging buffer": [
        (
            "row-stride",
            "warning",
            {"given": "use", "written": "upload"},
            "source pitch of 2400, but its source's rows line up 1804 bytes apart",
        )
    ],
    "own block": [
        (
            "row-stride",
            "warning",
            {"written": "upload"},
            "source pitch of 2400, but the block that it reads was allocated for rows 1804 bytes",
        )
    ],
    **{
        case: [
            (
                "row-stride",
                "warning",
                {"given": "use", "written": "in"},
                "1804 bytes apart, but its pitch is 2048",
            )
        ]
        for case in ("destination pitch", "flat copy")
    },
    "half4": [("partly-written", "warning", {"given": "use"}, "2 bytes for a texel of float16x4")],
}


@pytest.fixture
def checked(run_program, tmp_path):
    def run(*arguments, before=(), options=("--suppress=leaked",)):
        command = (*before, machine.program("mishaps"), *arguments)
        return check(run_program, tmp_path, *command, options=["--error-exitcode=9", *options])

    return run


@pytest.mark.parametrize("case", MISHAPS)
def test_each_mistake_is_named(checked, case):
    result, found = checked(case, "bad")
    assert (result.returncode, result.stdout) == (9, "OK\n"), result.stderr
    assert outline(found, MARK) == [
        (id_, severity, 1, places) for id_, severity, places, _ in MISHAPS[case]
    ], result.stderr
    for each, (*_, words) in zip(found, MISHAPS[case]):
        assert words in each["message"]


@pytest.mark.parametrize("case", [*MISHAPS, "uninitialised", "unknown call"])
def test_its_correct_twin_is_not(checked, case):
    result, found = checked(case, "good")
    assert (result.returncode, result.stdout, found) == (0, "OK\n", []), result.stderr


def test_launches_that_block_leave_one_suspect(checked):
    result, found = checked("suspects", "bad", before=["env", "CUDA_LAUNCH_BLOCKING=1"])
    assert outline(found, MARK) == [
        ("kernel-fault", "error", 1, {"launched": "crash", "failed": "crash"})
    ], result.stderr


def test_garbage_is_reported_before_the_program_dies_of_it(checked):
    result, found = checked("uninitialised", "bad")
    assert (result.returncode, result.stdout) == (-signal.SIGSEGV, "")
    assert outline(found, MARK) == [("bad-handle", "error", 1, {"destroyed": "garbage"})]
    assert result.stderr.startswith("error: the program destroys 0x5a5a5a5a5a5a5a58 as an array")


@pytest.mark.parametrize(
    ("case", "pitches"),
    [
        ("staging buffer", "300 rows of 1804 (source pitch 2400)"),
        ("own block", "300 rows of 1804 (source pitch 2400)"),
        ("destination pitch", "300 rows of 1804 (source pitch 1804, destination pitch 1804)"),
    ],
)
def test_the_prompt_names_the_copy_and_its_pitches(debugger, case, pitches):
    debugger.launch().run("set texdump record on")
    debugger.start("mishaps", case, "bad")
    events = debugger.json("texhistory picture --json")
    (copy,) = (each for each in events if each["what"] == "written")
    assert pitches in copy["message"]
    (found,) = debugger.json("texinfo picture --json")["findings"]
    assert found["id"] == "row-stride" and "1804" in found["message"]
    assert f"the copy to it (at mishaps.c:{copy['stack'][0]['line']}, in " in found["message"]
    assert found["message"] in debugger.run("texdump picture a.png")
    debugger.finish()


def test_what_is_left_to_the_exit_gets_one_line(checked):
    result, found = checked("leaks", "good", options=())
    note, closing = result.stderr.splitlines()
    assert "left 6 textures and 1 array for its exit" in note and note.endswith("[leaked]")
    assert closing.endswith("; 1 note") and result.returncode == 0
    assert outline(found, MARK) == [
        ("leaked", "note", 1, {"created": "array"}),
        ("leaked", "note", 6, {"created": "faces"}),
    ]
    assert "leaked" not in checked("leaks", "good")[0].stderr


def test_a_place_that_leaks_again_and_again_gets_its_own_note(checked):
    result, found = checked("leaks", "bad", options=())
    notes = [line for line in result.stderr.splitlines() if line.startswith("note: ")]
    assert notes[:2] == [
        "note: 4 textures were never destroyed [leaked]",
        "note: 100 arrays were never destroyed [leaked]",
    ]
    assert len(notes) == 3 and result.stderr.endswith("; 3 notes\n")
    assert [MARK(each["stacks"]["created"]) for each in found] == [
        "array",
        "faces",
        "frame",
        "many",
    ]


def test_photographs_with_a_wider_pictures_pitch_are_told_from_parts_of_one(new_debugger):
    sheared = [outcome for _, outcome in uploads.outcomes(new_debugger(), "600", "tuning", 52)]
    assert sheared == ["blamed"] * 52
    correct = uploads.outcomes(new_debugger(), "correct", "tuning", len(healthy.TUNING))
    assert [kind for kind, outcome in correct if outcome != "passed"] == []
