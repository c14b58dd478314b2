"""A trace's page as files: its thumbnails, what each launch costs, and failures. No browser."""

import json
import re
import resource
import signal

import numpy as np
import pytest
from PIL import Image
from support.photos import photo
from support.traces import Recording, pipeline
from texdump.errors import Error
from texdump.page.trace import TracePage


def launches(folder):
    text = (folder / "index.html").read_text()
    return [json.loads(each) for each in re.findall(r'class="launch">(.*)\n', text)]


def files(folder):
    return {path.name: path.stat().st_mtime_ns for path in (folder / "page").iterdir()}


def thumbnail(folder, values, **fields):
    run = Recording(folder)
    run.launch("k", run.image("a", values, **fields))
    run.build()
    return np.asarray(Image.open(folder / "page/0.png"))


def test_a_thumbnail_has_evenly_spaced_texels(tmp_path):
    pixels = photo("coffee.png", "RGBA", (576, 288))
    assert np.array_equal(thumbnail(tmp_path, pixels), pixels[1::3, 1::3, :3])


def test_a_dark_thumbnail_is_stretched(tmp_path):
    mask = np.eye(20, dtype=np.uint8)
    assert np.array_equal(thumbnail(tmp_path, mask), mask * 255)


def test_a_flat_buffer_is_folded(tmp_path):
    values = np.arange(256, dtype=np.uint8)
    assert np.array_equal(thumbnail(tmp_path, values), values.reshape(16, 16))


def test_a_volume_shows_a_slice_that_is_not_blank(tmp_path):
    volume = np.zeros((8, 20, 30), np.uint8)
    volume[6] = photo("camera.png", "L", (30, 20))
    assert np.array_equal(thumbnail(tmp_path, volume, axes=["z", "y", "x"]), volume[6])


def test_a_path_that_was_seen_costs_nothing(tmp_path):
    run = pipeline(tmp_path, (60, 40), frames=1)
    page = TracePage(tmp_path, ["app"], None)
    for launch in run.launches:
        page.add(launch)
    before = files(tmp_path)
    for path in (tmp_path / "images").iterdir():
        path.unlink()
    page.add(run.launches[2])
    assert files(tmp_path) == before
    assert launches(tmp_path)[-1]["images"] == launches(tmp_path)[2]["images"]


def test_the_other_run_costs_only_the_files_that_differ(tmp_path):
    good, again = (pipeline(tmp_path / name, (60, 40)) for name in ("good", "again"))
    good.build()
    assert again.compare(good) is None
    again.build(good)
    assert files(again.folder).keys() == files(good.folder).keys()


def test_a_difference_within_the_tolerance_keeps_its_own_texels(tmp_path):
    good, near = Recording(tmp_path / "good"), Recording(tmp_path / "near")
    for run, value in [(good, 1), (near, 1.001)]:
        run.launch("k", run.writes("out", "out", np.full((4, 4), value, np.float32)))
    near.compare(good)
    near.launches[0]["against"]["images"][0]["differs_after"] = 0
    near.build(good)
    (image,) = launches(near.folder)[0]["images"]
    assert image["before"] == image["other"]["before"] and image["after"] != image["other"]["after"]


def test_a_photograph_takes_less_room_than_its_npy(tmp_path):
    pixels = photo("coffee.png", "RGBA", (1920, 1080))
    thumbnail(tmp_path, pixels)
    assert sum(path.stat().st_size for path in (tmp_path / "page").iterdir()) < 0.7 * pixels.nbytes


def test_a_new_page_replaces_an_old_one(tmp_path):
    pipeline(tmp_path, (60, 40)).build()
    TracePage(tmp_path, ["app"], None)
    assert not launches(tmp_path) and not files(tmp_path)


@pytest.mark.parametrize("full_at", ["a piece", "the record"])
def test_a_failed_write_leaves_the_page_as_it_was(tmp_path, full_at):
    """A limit on a file's size fails a write halfway, as a full disk does."""
    run, noise = Recording(tmp_path), np.random.default_rng(0).integers(0, 256, (1100, 1000), "u1")
    noise[:1049] = 0
    page = TracePage(tmp_path, ["app"], None)
    page.add(run.launch("first", run.image("a", np.eye(4))))
    whole, before = (tmp_path / "index.html").read_bytes(), files(tmp_path)
    second = run.launch("second", run.image("a", noise if full_at == "a piece" else np.eye(4)))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    room = 30_000 if full_at == "a piece" else len(whole) + 100
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(Error, match="File too large"):
            page.add(second)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert (tmp_path / "index.html").read_bytes() == whole and files(tmp_path) == before
    page.add(second)
    assert [each["kernel"] for each in launches(tmp_path)] == ["first", "second"]
