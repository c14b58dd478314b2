"""Handles that live on the GPU: parameters, structs, __constant__ and __device__ variables."""

import numpy as np
import pytest
from support import machine
from support.scene import Texture

TEXTURES = [Texture("float32", seed=seed) for seed in range(8)]
IN_THE_KERNEL = {
    "parameter": [0],
    "by_value": [1, 2],
    "by_value.maps[one]": [2],
    "in_memory": [3, 4],
    "in_memory->maps[threadIdx.x + 1]": [4],
    "in_memory->maps[0]@2": [3, 4],
    "constants": [5, 6],
    "constants.maps[one]": [6],
    "global": [7],
    "all": range(8),
}


def check(debugger, text, entries, folder):
    debugger.run(f"texdump {text} {folder}/{{i}}.npy")
    paths = sorted((debugger.directory / folder).iterdir())
    assert len(paths) == len(entries), text
    for path, entry in zip(paths, entries):
        np.testing.assert_array_equal(np.load(path), TEXTURES[entry].expected(), text)


@pytest.mark.only("cuda-gdb")
def test_handles_inside_a_kernel(debugger):
    debugger.scene(TEXTURES, program="device_holders", at=machine.marked_line("device_holders"))
    for number, (text, entries) in enumerate(IN_THE_KERNEL.items()):
        check(debugger, text, entries, f"out{number}")
    assert "parameter" in debugger.run("texinfo")
    debugger.finish()


def test_the_hosts_twin_is_never_taken_for_the_devices_variable(debugger):
    debugger.scene(TEXTURES, program="device_holders")
    for number, (text, entries) in enumerate((("constants", [5, 6]), ("global", [7]))):
        check(debugger, text, entries, f"out{number}")
    debugger.run("up")
    check(debugger, "in_memory", [3, 4], "pointed")
    check(debugger, "constant", [5, 6], "host")
    debugger.finish()
