"""4096x4096 textures to PNG, beside cudaMemcpy and stb_image_write."""

import numpy as np
from measure import MIB, duration
from PIL import Image
from support.photos import photo
from support.scene import Texture, write_scene

SIDE = 4096


def noisy_photo(side):
    """RGBA, opaque: a photograph scaled up, with a sensor's noise."""
    pixels = photo("astronaut.png", "RGBA", (side, side)).astype(np.int16)
    pixels[..., :3] += np.random.default_rng(0).integers(-3, 4, (side, side, 3), np.int16)
    return pixels.clip(0, 255).astype(np.uint8)


def check(path, pixels):
    assert np.array_equal(np.asarray(Image.open(path).convert("RGBA")), pixels), path


def run(bench):
    pixels, out = noisy_photo(SIDE), bench.directory / "out.png"
    textures = [Texture.of(pixels), Texture.of(pixels / np.float32(255))]
    scene = write_scene(bench.directory / "photos", textures)
    rows = [f"{SIDE}x{SIDE} {texture.format} to PNG" for texture in textures]

    (by_hand,) = bench.baseline(out, scene)
    check(out, pixels)
    bench.note(rows[0], "By hand", f"{duration(by_hand)}, {out.stat().st_size / MIB:.1f} MiB")
    for name in bench.debuggers:
        with bench.debugger(name) as debugger:
            debugger.start("scene", scene)
            for number, row in enumerate(rows):
                taken = debugger.time(f"texdump textures[{number}] {out}", 7, out)
                check(out, pixels)
                size = out.stat().st_size / MIB
                bench.note(row, name, f"{duration(taken)} ({by_hand / taken:.0f}x), {size:.1f} MiB")
            debugger.finish()
