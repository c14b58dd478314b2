"""`texdump check` and recording, with the runtime and real kernels."""

import importlib.util
import subprocess
import sys

import numpy as np
import pytest
from support import machine
from support.history import check, marks, outline

MISTAKES = [
    ("create-failed", "error", 1, {"failed": "pitch"}),
    ("copy-failed", "error", 1, {"failed": "array as pointer"}),
    ("copy-failed", "error", 1, {"failed": "too wide"}),
    ("copy-failed", "error", 1, {"failed": "short pitch"}),
    ("copy-failed", "error", 1, {"failed": "short pitch in 3D"}),
    ("create-failed", "error", 1, {"failed": "three channels"}),
    ("create-failed", "error", 1, {"failed": "three in 3D"}),
    ("create-failed", "error", 1, {"failed": "normalised floats"}),
    ("dead-handle", "error", 3, {"given": "stale", "destroyed": "destroy", "created": "old"}),
    (
        "dead-handle",
        "error",
        1,
        {"given": "stale member", "destroyed": "destroy", "created": "old"},
    ),
    ("destroyed-in-use", "note", 1, {"given": "last use", "destroyed": "too soon"}),
    ("never-written", "warning", 1, {"given": "blank", "created": "blank"}),
    ("partly-written", "warning", 1, {"given": "narrow", "created": "narrow"}),
    ("partly-written", "warning", 1, {"given": "one slice", "created": "one slice"}),
    ("non-finite", "warning", 1, {"given": "not a number", "created": "not a number"}),
    ("unordered", "warning", 1, {"given": "upload", "written": "fill"}),
    ("unordered", "warning", 1, {"given": "late", "written": "early", "created": "late"}),
    ("dead-handle", "error", 1, {"given": "replay", "destroyed": "before the replay"}),
    ("leaked", "note", 1, {}),
]


@pytest.fixture(params=["with -g", "without -g"])
def mistakes(request, tmp_path):
    program = machine.program("mistakes_o2")
    if request.param == "with -g":
        return program
    subprocess.run(["strip", "-g", "-o", tmp_path / "bare", program], check=True)
    return tmp_path / "bare"


@pytest.mark.only("gdb")
def test_each_mistake_is_named(debugger_name, mistakes, run_program, tmp_path):
    result, found = check(run_program, tmp_path, mistakes, "bad")
    assert (result.returncode, result.stdout) == (0, "OK\n"), result.stderr
    expected = MISTAKES
    if mistakes.name == "bare":
        expected = [(*each[:3], {}) for each in MISTAKES]
    assert sorted(outline(found, marks("mistakes_o2.cu")), key=str) == sorted(expected, key=str), (
        result.stderr
    )
    assert "cudaMallocPitch" in result.stderr and "cudaMemcpy2DToArray" in result.stderr


@pytest.mark.only("gdb")
def test_their_correct_twins_are_not(debugger_name, mistakes, run_program, tmp_path):
    result, found = check(run_program, tmp_path, mistakes, "good", options=["--error-exitcode=9"])
    assert result.stderr.count("\n") == 1 and "; no findings" in result.stderr, result.stderr
    assert (result.returncode, result.stdout, found) == (0, "OK\n", [])


@pytest.mark.only("gdb")
def test_graphs_are_followed_into_children_and_through_changes(
    debugger_name, run_program, tmp_path
):
    program = machine.program("graphs_o2")
    assert check(run_program, tmp_path, program, "good")[1] == []
    result, found = check(run_program, tmp_path, program, "bad")
    # A child graph is not observed, and a plain argument may be a number, so that one is a guess.
    assert outline(found, marks("graphs_o2.cu")) == [
        ("dead-handle", "note", 1, {"given": "in a child graph"}),
        ("dead-handle", "error", 1, {"given": "in a changed node"}),
    ], result.stderr
    assert [each["basis"] for each in found] == ["guessed", "observed"], result.stderr


@pytest.mark.only("gdb")
def test_cupy(debugger_name, run_program, tmp_path):
    pytest.importorskip("cupy")
    script = """if True:
        import cupy
        from cupy.cuda import runtime, texture as t
        channels = t.ChannelFormatDescriptor(32, 0, 0, 0, runtime.cudaChannelFormatKindFloat)
        values = cupy.arange(100, dtype="float32")
        try:
            resource = t.ResourceDescriptor(runtime.cudaResourceTypePitch2D, arr=values,
                                            chDesc=channels, width=10, height=10, pitchInBytes=40)
            t.TextureObject(resource, t.TextureDescriptor((1, 1), 0, 0))
        except runtime.CUDARuntimeError:
            print(int(values.sum()))
    """
    result, found = check(run_program, tmp_path, sys.executable, "-c", script)
    assert (result.returncode, result.stdout) == (0, "4950\n")
    assert [each["id"] for each in found] == ["create-failed"]


@pytest.mark.only("gdb")
def test_pytorch(debugger_name, run_program, tmp_path):
    if not importlib.util.find_spec("torch"):
        pytest.skip("needs PyTorch")
    script = """if True:
        import torch
        values, graph = torch.arange(100, device="cuda"), torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            values += 1
        graph.replay()
        print(int(values.sum()))
    """
    result, found = check(run_program, tmp_path, sys.executable, "-c", script)
    assert (result.returncode, result.stdout, found) == (0, "5050\n", [])


@pytest.mark.only("cuda-gdb")
def test_a_texture_destroyed_after_its_launch(debugger):
    debugger.load("early_destroy").run("set texdump record on")
    debugger.run(f"tbreak {machine.marked_line('early_destroy')}\nrun")
    texels = (np.arange(120) ** 2).reshape(3, 5, 8)
    for route in ("auto", "debugger"):
        for name, expected in zip(("first", "second"), texels):
            said = debugger.run(f"set texdump read {route}\ntexdump {name} a.npy")
            assert np.array_equal(np.load(debugger.directory / "a.npy"), expected)
            assert "destroyed after this kernel's launch, at early_destroy.cu:" in said
    debugger.finish()
