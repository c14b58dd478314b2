"""A watch reads a texture once a hit: its dump comes from the copy that it keeps."""

import types

import numpy as np
import pytest
from support.array_source import ArraySource
from texdump.debugger.watch import changes
from texdump.native.texture import Reference


@pytest.mark.parametrize("room", [0, 1 << 20], ids=["in a file", "in memory"])
def test_a_kept_part_is_not_read_again(tmp_path, monkeypatch, room):
    monkeypatch.setattr(changes, "_MOST_BYTES_IN_MEMORY", room)
    texels = np.random.default_rng(0).random((3, 6, 1, 9, 9, 2), "f4")
    cubes, before = ArraySource(texels, shape="cube", layered=True), texels.copy()
    texture = types.SimpleNamespace(
        reference=Reference("handle", 1, "t"), values=lambda: cubes.source
    )
    part = cubes.part(x=range(2, 7), y=range(1, 8))
    part.first_layer, part.layers = 1, 2
    watch = changes.Baseline()
    assert watch.keep(texture, [part]).text == "first dump"
    reads, texels[...] = cubes.reads, -1
    inside = cubes.part(layer=2, face=4, x=range(3, 7), y=range(5, 8))
    for each, expected in ((part, before[1:, :, 0, 1:8, 2:7]), (inside, before[2, 4, 0, 5:8, 3:7])):
        assert np.array_equal(np.load(cubes.write(tmp_path / "a.npy", [each])), expected)
    assert cubes.reads == reads
    for outside in (cubes.part(layer=0, x=3, y=3), cubes.part(layer=1, x=range(1, 4), y=3)):
        assert (np.load(cubes.write(tmp_path / "a.npy", [outside])) == -1).all()
