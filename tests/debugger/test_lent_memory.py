"""The lifetimes of graphics resources and of external memory, on the stand-in."""

import pytest
from support import machine
from support.history import check, marks, outline

pytestmark = [
    pytest.mark.standin,
    pytest.mark.only("gdb"),
    pytest.mark.usefixtures("debugger_name"),
]
MARK = marks("lent.c")
_LATE = {"given": "late", "unmapped": "unmap", "created": "texture"}
#: For each case: the finding's id, the marks of its stacks, and words of its message.
MISTAKES = {
    "late": ("unmapped", _LATE, "texture 1, whose graphics resource is not mapped"),
    "queued": ("unmapped", _LATE, "cudaGraphicsMapResources"),
    "late buffer": ("unmapped", {"given": "late buffer", "unmapped": "unmap"}, "allocation 0x"),
    "late graph": (
        "unmapped",
        {"given": "replay", "unmapped": "unmap", "created": "texture"},
        "not mapped",
    ),
    "resized": (
        "dead-handle",
        {"given": "resized", "destroyed": "unregister", "created": "texture"},
        "had been unregistered; after registering the resource again, map it",
    ),
    "egl late": ("dead-handle", {"given": "late", "destroyed": "unregister"}, "unregistered"),
    "external late": (
        "dead-handle",
        {"given": "late", "destroyed": "destroy"},
        "external memory had been destroyed; call cudaDestroyExternalMemory only after",
    ),
}


@pytest.mark.parametrize("case", MISTAKES)
def test_each_mistake_is_named(run_program, tmp_path, case):
    result, found = check(run_program, tmp_path, machine.program("lent"), case)
    assert (result.returncode, result.stdout) == (0, "OK\n"), result.stderr
    id_, places, words = MISTAKES[case]
    assert [(a, b, d) for a, b, _, d in outline(found, MARK)] == [(id_, "error", places)], (
        result.stderr
    )
    assert words in found[0]["message"]


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("flag", [("dead-handle", "error", 3)]),
        ("flag and crash", [("dead-handle", "error", 1), ("kernel-fault", "error", 1)]),
    ],
)
def test_two_words_that_equal_a_handle_are_one_use(run_program, tmp_path, case, expected):
    command = (machine.program("lent"), case)
    _, found = check(run_program, tmp_path, *command, options=["--suppress=leaked"])
    assert sorted(each[:3] for each in outline(found, MARK)) == expected


@pytest.mark.parametrize("case", ["each", "kept", "unused", "graph", "egl", "external"])
def test_correct_use_is_silent_though_only_the_owner_writes(run_program, tmp_path, case):
    result, found = check(run_program, tmp_path, machine.program("lent"), case)
    assert (result.returncode, result.stdout, found) == (0, "OK\n", []), result.stderr


def test_the_history_and_the_advice_at_the_prompt(debugger):
    debugger.launch().run("set texdump record on")
    debugger.start("lent", "kept")
    (unmapped,) = (
        each
        for each in debugger.json("texinfo scene --json")["findings"]
        if each["id"] != "constant"
    )
    assert (unmapped["id"], unmapped["severity"]) == ("unmapped", "note")
    assert "has been unmapped (at lent.c:" in unmapped["message"]

    debugger.run("tbreak ready\ncontinue")
    events = debugger.json("texhistory scene --json")
    assert [(each["what"], MARK(each["stack"]), each["count"]) for each in events] == [
        ("created", "array", 1),
        ("created", "texture", 1),
        ("mapped", "map", 19),
        ("given", "mapped", 20),
        ("unmapped", "unmap", 20),
        ("destroyed", "unregister", 1),
    ]
    assert events[0]["message"].endswith("of a graphics resource")
    assert events[-1]["message"].endswith("as its graphics resource was unregistered")
    (freed,) = debugger.json("texinfo scene --json")["findings"]
    assert freed["id"] == "memory-freed" and "cudaFreeArray" not in freed["message"]
    assert "graphics resource has been unregistered (at lent.c:" in freed["message"]
    debugger.fails("texdump scene a.png")
    debugger.finish()
