"""The .html page as a file: its texels, its limit, and how it grows. These need no browser."""

import numpy as np
import pytest
from support.pages import embedded
from support.scene import Texture


def test_a_page_holds_the_texels_up_to_its_limit(debugger, tmp_path):
    mipmapped = Texture("float32x2", (9, 5), levels=3, random_bits=True)
    # Any read of the second would fail, since its memory is far too small.
    vast = Texture("float32x4", (8192, 4), resource="pitch2d")
    debugger.scene([mipmapped, vast])
    debugger.run("texdump textures[0] page.html --level all")
    levels = [mipmapped.stored(level) for level in range(3)]
    assert embedded(tmp_path / "page.html") == levels
    error = debugger.fails("texdump textures[1] page.html --size 8192,2049")
    assert "256 MiB" in error and "--region" in error and "--level" in error
    assert embedded(tmp_path / "page.html") == levels
    debugger.finish()


@pytest.mark.only("gdb")
def test_a_watch_appends_and_mends_a_damaged_page(debugger, tmp_path):
    page = tmp_path / "hits.html"
    debugger.load("witness", "steps=100")
    debugger.run("texwatch tex hits.html --break stepped\nbreak stepped if step % 40 == 0\nrun")
    first = page.stat()
    (tmp_path / "same file").hardlink_to(page)
    debugger.run("continue")
    assert page.stat().st_ino == first.st_ino and page.stat().st_size > first.st_size
    page.write_text("someone else's")
    debugger.run("delete 2\ncontinue")
    debugger.check_ending()
    steps = [np.arange(64, dtype=np.float32) + 100 * step for step in range(100)]
    assert embedded(page) == [step.tobytes() for step in steps]
