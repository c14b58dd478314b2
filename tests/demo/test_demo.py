"""The demo runs to its end, and writes what it says."""

import sys

import numpy as np
from PIL import Image
from support import machine
from support.tracing import KERNELS, Trace


def test_the_demo(run_program, tmp_path):
    tests = machine.ROOT / "tests"
    environment = {"PYTHONPATH": str(tests)}
    done = run_program(sys.executable, tests / "demo/show.py", tmp_path, env=environment)
    assert done.returncode == 0 and "gallery: OK" in done.stdout, done.stdout + done.stderr
    assert ("stand-in" in done.stdout) == (not machine.has_gpu())
    assert {path.stem: Image.open(path).size for path in tmp_path.glob("*.png")} == {
        "fractal": (768, 512),
        "terrain": (512, 512),
        "flow": (500, 500),
        "planet": (768, 512),
        "smoke": (512, 512),
    }
    y, x = (np.mgrid[:512, :512] + 0.5) / 512
    crater = np.hypot(x - 0.68, y - 0.3) < 0.03
    assert np.array_equal(np.isnan(np.load(tmp_path / "terrain.npy")), crater)
    magenta = np.asarray(Image.open(tmp_path / "terrain.png")) == (255, 0, 255)
    assert np.array_equal(magenta.all(-1), crater)
    assert (tmp_path / "gallery.html").exists()
    assert "[dead-handle]" in done.stderr

    good, bad = Trace(tmp_path / "good"), Trace(tmp_path / "bad")
    assert good.kernels == bad.kernels == KERNELS * 2 and good.first is None
    assert "launch 3, ink, is the first that differs: with equal inputs" in done.stderr
    differs = (good.load(good.output(3)) != bad.load(bad.output(3))).any(axis=2)
    assert differs.shape == (400, 600) and differs[:, :300].any() and not differs[:, 300:].any()
    bad.check_files()
