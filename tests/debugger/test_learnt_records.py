"""Programs on the stand-ins that keep records, live and as core files, read by a learnt profile."""

import time

import numpy as np
import pytest
from support import shuffled
from support.formats import FORMATS
from support.process import TIMEOUT
from support.scene import Sampler, Texture, View
from support.shuffled import BUILDS, PARTS, SMALL_SCENE, TILINGS, Cores, Machine, parts_of
from support.zoo import compressed_zoo, shared_zoo, zoo

pytestmark = [pytest.mark.standin, pytest.mark.only("gdb")]

VIEWS = [
    Texture("uint16", (70, 45), layers=4, levels=4, view=View(levels=levels, layers=layers))
    for levels in ((0, 3), (1, 2))
    for layers in ((0, 1), (2, 3))
]
BORDERED = Texture("float32", (9, 5), sampler=Sampler("border", border=(0.25, 0.5, 0.75, 1)))


@pytest.mark.parametrize("build", BUILDS)
def test_the_zoo_through_the_records_alone(debugger, tmp_path, build):
    cores = Cores(debugger, [*zoo(), *compressed_zoo(), *shared_zoo(), *VIEWS], build)
    machine = Machine(tmp_path, build)
    answer = machine.read(cores)
    assert cores.refused(answer) == {}
    assert "another API" in answer[cores.imported]
    assert machine.ask("variable", cores.host, "second", "copy_late") == [cores.variable, 40, 1]
    assert machine.lessons() == 1


def is_array(texture):
    return "array" in texture.resource


AFTER_ORIGINS = {"origins", "faces", *TILINGS}


@pytest.mark.parametrize(
    ("trick", "lost", "is_refused"),
    [
        ("decoy", {"descriptions", "planes", "references", *AFTER_ORIGINS}, bool),
        ("dead_contexts", set(PARTS), bool),
        ("imports", AFTER_ORIGINS, bool),
        ("volumes", {"faces", *TILINGS}, is_array),
        ("texels_of_8", {"tiling_8"}, lambda texture: FORMATS[texture.format].bytes == 8),
    ],
)
def test_a_stand_in_that_misleads_is_refused(debugger, tmp_path, trick, lost, is_refused):
    machine = Machine(tmp_path, mislead=trick)
    assert set(PARTS) - parts_of(machine.renew()) == lost
    cores = Cores(debugger, SMALL_SCENE, mislead=trick)
    assert list(cores.refused(machine.read(cores))) == list(filter(is_refused, SMALL_SCENE))
    assert machine.lessons() == 1


def assert_dumps(debugger, name, expected):
    output = debugger.run(f"texdump {name} a.npy")
    np.testing.assert_array_equal(np.load(debugger.directory / "a.npy"), expected)
    return output


@pytest.mark.parametrize("build", BUILDS)
def test_what_only_the_records_tell(debugger, tmp_path, build):
    machine = Machine(tmp_path, build)
    scene = [BORDERED, *SMALL_SCENE, *VIEWS, Texture(freed=True), Texture(destroyed=True)]
    shuffled.start(debugger.launch(machine.env), scene, build)
    assert "cannot see work" not in assert_dumps(debugger, "late", np.full(64, 7))
    assert "0.25, 0.5, 0.75, 1" in debugger.run("texinfo scene.textures[0]")
    live = debugger.json("texinfo --json")
    assert len(live) == len(scene) + 1  # The program has two of its own.
    debugger.run("generate-core-file core")
    debugger.finish()
    debugger.run("core-file core")
    *recorded, freed = debugger.json("texinfo --json")
    assert recorded == live[:-1] and freed["storage"] == live[-1]["storage"] == "freed"
    assert machine.lessons() == 1


@pytest.mark.parametrize("seed", [903, 912])
def test_a_context_with_nothing_in_it_is_found(debugger, tmp_path, seed):
    debugger.launch(Machine(tmp_path, seed=seed).env)
    shuffled.start(debugger, [Texture(texture=False)], program="scene", seed=seed)
    debugger.run("set texdump read debugger")
    assert "8x4" in debugger.run("texinfo arrays[0]")
    debugger.finish()


@pytest.mark.parametrize(
    ("switch", "message"),
    [
        ("exclusive", "exclusive mode; run `texdump doctor` once while no program is using it"),
        ("full_if", "no room for two more contexts; run `texdump doctor` once while it is free"),
    ],
)
def test_where_no_lesson_can_run(debugger, tmp_path, switch, message):
    machine = Machine(tmp_path, **{switch: {"exclusive": 1, "full_if": tmp_path}[switch]})
    shuffled.start(debugger.launch(machine.env), [BORDERED])
    for _ in range(2):
        assert_dumps(debugger, "scene.textures[0]", BORDERED.expected())
    debugger.run("set texdump read debugger")
    error = debugger.fails("texinfo scene.textures[0]")
    assert "no profile of driver 901.1.2" in error and message in error
    assert machine.lessons() == 1 and not list(machine.cache.iterdir())

    # The remedy serves the same session.
    Machine(tmp_path).renew()
    assert "0.25, 0.5, 0.75, 1" in debugger.run("texinfo scene.textures[0]")
    debugger.finish()


def test_ctrl_c_during_a_lesson(debugger, tmp_path):
    machine = Machine(tmp_path, hang_in="green")
    shuffled.start(debugger.launch(machine.env), [BORDERED])
    debugger.send("texdump scene.textures[0] a.npy")
    deadline = time.monotonic() + TIMEOUT
    while not machine.logged("hangs"):
        assert time.monotonic() < deadline, "no lesson has begun"
        time.sleep(0.01)
    output, error = debugger.interrupt()
    assert error and ("Quit" in error or "nterrupted" in error), output
    assert machine.lessons() == 1 and not list(machine.cache.iterdir())

    debugger.python("import os; del os.environ['STANDIN_HANG_IN']")
    assert "cannot see work" not in assert_dumps(debugger, "late", np.full(64, 7))
    assert machine.lessons() == 2
    debugger.finish()
