"""Learning a real driver, with nothing in the cache, and at the stops where that is hardest."""

import re
from pathlib import Path

import numpy as np
import pytest
from support import drivers, machine
from support.scene import Sampler, Texture
from support.stillness import nothing_moves
from support.zoo import assert_no_faults, dump_all

SCENE = [
    Texture("float32x2", (67, 45), sampler=Sampler("border", border=(0.25, 0.5, 0.75, 1))),
    Texture("uint8", (133, 29, 19), levels=3),
    Texture("uint16", (145, 70), layers=3, levels=4),
]


@pytest.fixture
def cache(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "texdump"


def test_doctor_learns_every_part(cache, run_program):
    output = run_program(machine.BUILD / "texdump", "doctor").stdout
    assert not re.search("^MISSING (profile|without calls)", output, re.M), output
    learnt = Path(re.search(r"^ok +profile: .* is in (.+)$", output, re.M)[1])
    assert learnt.parent == cache
    # Where a profile of this build and GPU ships, learning has to arrive at the same numbers.
    lines = learnt.read_text().splitlines()
    assert lines[4] == "parts 65535"
    for path in (machine.ROOT / "profiles").glob("*.profile"):
        shipped = path.read_text().splitlines()[: len(lines)]
        assert shipped == lines or shipped[2:4] != lines[2:4]


@pytest.mark.only("cuda-gdb")
def test_a_new_driver_while_a_kernel_is_stopped(cache, debugger, tmp_path):
    """The host is in the next kernel's first launch, so nothing but the records can serve."""
    environment = {"LD_LIBRARY_PATH": drivers.renamed(tmp_path)}
    debugger.scene(SCENE, "first-launch", program="stops", at="reached", env=environment)
    with nothing_moves(debugger):
        debugger.run("set texdump read debugger")
        assert_no_faults(dump_all(debugger, SCENE))
    (learnt,) = cache.glob("*.profile")
    assert drivers.VERSION in learnt.name
    debugger.finish()


@pytest.mark.only("gdb")
def test_a_new_driver_while_a_kernel_runs(cache, debugger, tmp_path):
    debugger.scene(
        SCENE, "long", program="stops", env={"LD_LIBRARY_PATH": drivers.renamed(tmp_path)}
    )
    debugger.run("texdump textures[0] a.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "a.npy"), SCENE[0].expected())
    assert debugger.json("texfetch textures[0] --at -5,-5 --json")["value"] == [0.25, 0.5]
    (learnt,) = cache.glob("*.profile")
    assert "parts 65535" in learnt.read_text()
    debugger.finish()
