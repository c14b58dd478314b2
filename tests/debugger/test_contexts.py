"""Handles are numbered per context, so the same number can mean several textures."""

import numpy as np
import pytest
from support.scene import Texture, write_scene

FIRST = [Texture("uint8", (9, 4))]
SECOND = [Texture("uint8", (9, 4), seed=1), Texture("float32", (5, 3))]


def start(debugger, **options):
    second = write_scene(debugger.directory / "second", SECOND)
    debugger.scene(FIRST, second, program="contexts", **options)


def check(debugger, arguments, texture):
    debugger.run(f"texdump {arguments}")
    np.testing.assert_array_equal(np.load(debugger.directory / "out.npy"), texture.expected())


def test_the_context_is_the_threads_or_is_asked_for(debugger):
    start(debugger)
    first, second = (hex(debugger.value(f"(long){name}")) for name in ("first", "second"))
    check(debugger, "1 out.npy", FIRST[0])
    check(debugger, "1 out.npy --context second", SECOND[0])
    assert second in debugger.fails("texdump 2 out.npy")
    listed = {(entry["context"], entry["handle"]) for entry in debugger.json("texinfo --json")}
    assert listed == {(first, 1), (second, 1), (second, 2)}

    debugger.run("tbreak ready\ncontinue")
    error = debugger.fails("texdump 1 out.npy")
    assert first in error and second in error and "--context" in error
    check(debugger, "2 out.npy", SECOND[1])
    debugger.run("set texdump context first")
    check(debugger, "1 out.npy", FIRST[0])
    for garbage in ("0", "8", "&first"):
        assert "context" in debugger.fails(f"texdump 1 out.npy --context {garbage}")
    debugger.finish()


def test_a_threads_destroyed_context_is_passed_over(debugger):
    start(debugger)
    debugger.run("break ready\ncontinue\ncontinue")
    check(debugger, "1 out.npy", FIRST[0])
    assert len(debugger.json("texinfo --json")) == 1
    assert "not a live CUDA context" in debugger.fails("texdump 1 out.npy --context second")
    debugger.finish()


@pytest.mark.standin
def test_several_devices(debugger):
    start(debugger, env={"STANDIN_DEVICES": "2"})
    check(debugger, "1 out.npy --device 1", SECOND[0])
    debugger.run("tbreak ready\ncontinue")
    assert "--device" in debugger.fails("texdump 1 out.npy")
    check(debugger, "1 out.npy --device 0", FIRST[0])
    assert "on device 1, not 0" in debugger.fails("texdump 1 out.npy --context second --device 0")
    assert "device 5" in debugger.fails("texdump 1 out.npy --device 5")
    debugger.finish()
