"""texprint, texdiff and the findings on values that only the texture unit can give."""

import numpy as np
from support.scene import Sampler, Texture


def test_decoded_and_sampled_values(debugger, tmp_path):
    # Each BC1 block has white as its first colour, and picks it for every texel.
    white = np.tile(np.uint8([255, 255, 0, 0, 0, 0, 0, 0]), (2, 2, 1))
    levels = np.uint8([[0, 255, 255, 0], [255, 0, 0, 255]])
    debugger.scene(
        [
            Texture("bc1_unorm", (8, 8), data=white),
            Texture.of(levels, sampler=Sampler(normalized_read=True)),
            Texture.of(levels / np.float32(255)),
        ]
    )
    grid = debugger.run("texprint textures[0]")
    assert "decoded as float32x4" in grid and grid.count("(1,1,1,1)") == 64
    found = debugger.json("texinfo textures[0] --json")["findings"]
    assert [finding["id"] for finding in found] == ["constant"]
    np.save(tmp_path / "white.npy", np.ones((8, 8, 4)))
    assert debugger.json("texdiff textures[0] --with-file white.npy --json")["equal"]

    assert debugger.json("texdiff textures[1] --with textures[2] --json")["mismatches"] == 4
    for reference in ("textures[2]", "uploads[2]"):
        assert debugger.json(f"texdiff textures[1] --sampled --with {reference} --json")["equal"]
    debugger.finish()
