"""Images that OpenGL and Vulkan own, mapped into CUDA, with no window."""

from typing import NamedTuple

import numpy as np
import pytest
from support import drivers, machine
from support.history import check
from support.ways import WAYS, run_under, variant

UNAVAILABLE = 77


class Shape(NamedTuple):
    """As in shared_images.cuh."""

    width: int
    height: int
    depth: int
    layers: int
    levels: int
    texel_bytes: int


COMMON = [
    (500, 300, 0, 1, 1, 4),
    (100, 60, 0, 1, 5, 4),
    (132, 70, 0, 1, 1, 1),
    (33, 21, 0, 1, 1, 16),
]
SHAPES = {
    "opengl": [
        *COMMON,
        (70, 50, 0, 1, 1, 4),
        (40, 24, 10, 1, 3, 4),
        (48, 20, 0, 5, 3, 4),
        (64, 64, 0, 6, 1, 4),
        (40, 40, 0, 6, 3, 4),
        (90, 44, 0, 1, 1, 4),
    ],
    "vulkan": [
        *COMMON,
        (300, 0, 0, 1, 2, 4),
        (40, 24, 10, 1, 3, 4),
        (48, 20, 0, 5, 6, 4),
        (64, 64, 0, 6, 1, 4),
        (40, 40, 0, 12, 6, 4),
        (70, 0, 0, 3, 1, 4),
    ],
}


@pytest.fixture(params=SHAPES)
def api(request, run_program):
    plain = run_program(variant(request.param))
    if plain.returncode == UNAVAILABLE:
        pytest.skip(f"this machine has no headless {request.param}")
    assert (plain.returncode, plain.stdout) == (0, "OK\n"), plain.stderr
    return request.param


def uploaded(api, image, level=0):
    """By layer."""
    shape = Shape(*SHAPES[api][image])
    texels = np.prod([max(side >> level, 1) for side in shape[:3]])
    i = np.arange(texels * shape.layers * shape.texel_bytes)
    return np.uint8((i * 7 + i // 251 * 13 + image * 31 + level * 17) % 256).reshape(
        shape.layers, -1
    )


def wrong_dumps(debugger, api):
    cases = [(f"buffers[{i}] --size {uploaded(api, i).size}", uploaded(api, i)) for i in range(4)]
    for image, shape in enumerate(Shape(*each) for each in SHAPES[api]):
        cases += [(f"{name}[{image}]", uploaded(api, image)) for name in ("surfaces", "arrays")]
        for level in range(shape.levels):
            names = ["textures", *["mipmapped"] * (shape.levels > 1)]
            cases += [(f"{n}[{image}] --level {level}", uploaded(api, image, level)) for n in names]
    if api == "opengl":
        cases += [("layer", uploaded(api, 6, 1)[3]), ("face", uploaded(api, 8, 1)[4])]
    wrong = []
    for words, expected in cases:
        name, _, options = words.partition(" ")
        output, error = debugger.attempt(f"texdump {name} out.npy {options}")
        if error or np.load(debugger.directory / "out.npy").tobytes() != expected.tobytes():
            wrong.append(f"{words}: {error or output.strip()}")
    return wrong


@pytest.mark.parametrize("record", ["on", "off"])
def test_every_shape_at_a_host_stop(debugger, api, record):
    debugger.launch().run(f"set texdump record {record}")
    wrong = wrong_dumps(debugger.start(api), api)
    assert not wrong, "\n".join(wrong)
    assert "freed" not in debugger.run("texinfo\ntexinfo surfaces[0]\ntexinfo textures[7]")
    fetched = debugger.json("texfetch textures[7] --at -1,0.999,-0.999 --json")
    assert fetched["value"] == uploaded(api, 7)[1, :4].tolist()
    debugger.finish()


@pytest.mark.only("cuda-gdb")
def test_every_shape_in_a_kernel(debugger, api):
    debugger.start(api, at="look")
    debugger.run("set texdump read debugger")
    for arguments in ("arrays[1] out.npy", "buffers[1] out.npy --size 64"):
        assert "misreads" in debugger.fails(f"texdump {arguments}")
    debugger.run("set texdump read auto")
    assert "freed" not in debugger.run("texinfo surface\ntexinfo --args")
    wrong = wrong_dumps(debugger, api)
    assert not wrong, "\n".join(wrong)
    debugger.finish()


@pytest.mark.only("cuda-gdb")
def test_a_driver_with_unknown_records_gives_no_wrong_texels(debugger, api):
    debugger.start(api, at="look", env={"LD_LIBRARY_PATH": drivers.secretive(debugger.directory)})
    wrong = [each for each in wrong_dumps(debugger, api) if "of an OpenGL cubemap" not in each]
    assert not wrong, "\n".join(wrong)
    debugger.finish()


@pytest.mark.only("gdb")
def test_an_array_that_has_been_given_up_is_not_read(debugger, api):
    debugger.start(api, at=machine.marked_line(api, "// unregistered"))
    for name in ("arrays[0]", "mipmapped[1]", "textures[0]"):
        debugger.fails(f"texdump {name} out.npy")
    debugger.finish()


@pytest.mark.only("gdb")
@pytest.mark.parametrize("way", WAYS)
def test_the_program_runs_as_it_does_alone(debugger_name, run_program, tmp_path, api, way):
    status, output, said = run_under(run_program, tmp_path, way, [variant(api), 300], "look")
    assert (status, output) == (0, "OK\n"), said


@pytest.mark.only("gdb")
def test_check_finds_nothing(debugger_name, run_program, tmp_path, api):
    assert check(run_program, tmp_path, variant(api), 300)[1] == []
