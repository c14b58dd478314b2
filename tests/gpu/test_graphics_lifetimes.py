"""Mapping, unmapping and giving back what OpenGL and Vulkan lend, with the runtime at -O3."""

import collections
import functools
import subprocess

import pytest
from support.history import check, marks, outline
from support.ways import variant

pytestmark = [pytest.mark.only("gdb"), pytest.mark.usefixtures("debugger_name")]
UNAVAILABLE = 77
MARK = marks("opengl_o3.cu")


@functools.lru_cache(maxsize=None)
def require(program):
    """Skips the test unless the program can run here, with no window."""
    command = [variant(program), *["each"] * program.startswith("opengl")]
    if subprocess.run(command, capture_output=True, timeout=120).returncode == UNAVAILABLE:
        pytest.skip(f"this machine cannot run {program} with no window")
    return command[0]


@pytest.fixture
def checked(run_program, tmp_path):
    def run(program, *arguments, options=()):
        return check(run_program, tmp_path, require(program), *arguments, options=options)

    return run


@pytest.mark.parametrize("case", ["each", "kept", "unused"])
def test_correct_use_is_silent(checked, case):
    result, found = checked("opengl_o3", case)
    assert (result.returncode, result.stdout, found) == (0, "OK\n", []), result.stderr


@pytest.mark.parametrize("case", ["late", "late buffer"])
def test_a_launch_after_the_unmapping(checked, case):
    result, found = checked("opengl_o3", case)
    assert [(a, b, places) for a, b, _, places in outline(found, MARK)] == [
        ("unmapped", "error", {"given": "late", "unmapped": "unmap"})
    ], result.stderr


@pytest.mark.parametrize("route", ["table", "constant", "graph"])
def test_the_same_by_another_route(checked, route):
    result, found = checked("opengl_o3", "late", route, options=["--suppress=leaked"])
    assert [(a, b, places) for a, b, _, places in outline(found, MARK)] == [
        ("unmapped", "error", {"given": "late", "unmapped": "unmap"})
    ], result.stderr
    result, found = checked("opengl_o3", "kept", route, options=["--suppress=leaked"])
    assert (result.returncode, result.stdout, found) == (0, "OK\n", []), result.stderr


def _is_dead_after_unregistering(result, found):
    dead = [each for each in found if each["id"] == "dead-handle"]
    assert outline(dead, MARK) == [
        ("dead-handle", "error", 1, {"given": "resized", "destroyed": "unregister"})
    ], result.stderr
    return "had been unregistered" in dead[0]["message"]


def test_a_launch_that_is_given_a_texture_after_unregistering(checked):
    given = checked("opengl_o3", "resized, with no fetch", options=["--no-observe"])
    assert _is_dead_after_unregistering(*given)


@pytest.mark.alone
def test_a_fetch_after_unregistering_which_may_fault(checked):
    assert _is_dead_after_unregistering(*checked("opengl_o3", "resized"))


@pytest.mark.alone
def test_a_fetch_from_destroyed_external_memory_which_may_fault(checked):
    result, found = checked("vulkan_o3", "early")
    dead = [each for each in found if each["id"] == "dead-handle"]
    assert dead and all("external memory had been" in each["message"] for each in dead), (
        result.stderr
    )
    assert marks("vulkan.cu")(dead[0]["stacks"]["destroyed"]) == "early"


def test_the_history_of_a_graphics_resource(debugger):
    require("opengl_o3")
    debugger.launch().run("set texdump record on")
    debugger.start("opengl_o3", "kept")
    assert "has been unmapped (at opengl_o3.cu:" in debugger.run("texinfo pass.scene")
    debugger.run("tbreak ready\ncontinue")
    events = debugger.json("texhistory pass.scene --json")
    counts = collections.Counter()
    for each in events[2:]:  # The compiler may have made several calls of one line.
        counts[each["what"], MARK(each["stack"])] += each["count"]
    assert counts == {
        ("mapped", "map"): 3,
        ("given", "mapped"): 4,
        ("unmapped", "unmap"): 4,
        ("destroyed", "unregister"): 1,
    }
    said = debugger.run("texinfo pass.scene")
    assert "has been unregistered" in said and "cudaFreeArray" not in said
    debugger.finish()


def test_the_history_of_external_memory(debugger, checked):
    assert checked("vulkan_o3")[1] == []
    debugger.launch().run("set texdump record on")
    debugger.start("vulkan_o3")
    for name in ("textures[0]", "buffers[1]"):
        first = debugger.json(f"texhistory {name} --json")[0]
        assert first["message"].endswith("of external memory"), first
    assert "never-written" not in debugger.run("texinfo textures[0]")
    debugger.finish()
