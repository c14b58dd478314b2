"""Video frames in memory: their planes against NumPy, and their colours against OpenCV."""

import numpy as np
import pytest
from support import noise, video
from support.host_texture import HostTexture
from texdump.errors import Error
from texdump.native import lib, texels


def read(source, part=None):
    return np.asarray(texels.read(source, part or lib.td_level_part(source.layout, 0)))


def frame(data, options):
    return HostTexture(np.frombuffer(data, np.uint8)).select(options)


@pytest.mark.parametrize("name", video.FORMATS)
def test_planes_are_exact(name):
    random = np.random.default_rng(list(name.encode()))
    for _ in range(25):
        width, height = random.integers(1, 40, 2)
        planes = video.planes_of(noise.BYTES, name, width, height)
        options, data = f"--as {name} --size {width},{height}", noise.BYTES
        if random.integers(2):
            pitch = 2 * planes[0][0].nbytes + 8 * random.integers(1, 9)
            _, across, _, count = video.FORMATS[name]
            pitches = [pitch, *[pitch * (4 - count) // across] * (count - 1)]
            rows = (row.tobytes().ljust(p, b"!") for pl, p in zip(planes, pitches) for row in pl)
            options, data = f"{options} --pitch {pitch}", b"".join(rows)
        x, y = random.integers(width), random.integers(height)
        texture = frame(data, f"{options} --region {x},{y},{width - x},{height - y}")
        expected = video.yuv_of(planes, name, width, height)
        noise.assert_same(read(texture.values(), texture.parts()[0]), expected[y:, x:], options)
        stored = read(lib.td_texture_stored(texture.native))
        assert stored.tobytes() == b"".join(each.tobytes() for each in planes)


@pytest.mark.parametrize(
    ("name", "shape"),
    [("nv12", (72, 64)), ("i420", (72, 64)), ("yuyv", (48, 64, 2)), ("uyvy", (48, 64, 2))],
)
def test_colours_are_opencvs(name, shape):
    cv2 = pytest.importorskip("cv2")
    data = noise.view("u1", *shape)
    expected = cv2.cvtColor(data, getattr(cv2, f"COLOR_YUV2RGB_{name.upper()}"))
    # The size follows from the rows, as OpenCV takes it.
    found = read(HostTexture(data).select(f"--as {name}").shown())
    assert found.shape == expected.shape
    assert abs(found.astype(int) - expected).max() <= 1
    if name == "nv12":
        wide = HostTexture(data.astype("u2") << 8).select("--as p010")
        assert abs(read(wide.shown()).astype(int) - expected).max() <= 1


def test_full_range_is_jpegs():
    cv2 = pytest.importorskip("cv2")
    y, u, v = noise.view("u1", 3, 48, 64)
    found = read(frame(noise.BYTES, "--as i444 --size 64,48 --yuv bt601-full").shown())
    assert (
        abs(found.astype(int) - cv2.cvtColor(np.dstack([y, v, u]), cv2.COLOR_YCrCb2RGB)).max() <= 1
    )


@pytest.mark.parametrize(
    ("matrix", "red", "green", "blue"),
    [
        ("bt601", (81, 90, 240), (145, 54, 34), (41, 240, 110)),
        ("bt709", (63, 102, 240), (173, 42, 26), (32, 240, 118)),
        ("bt2020", (74, 97, 240), (164, 47, 25), (29, 240, 119)),
    ],
)
def test_the_standards_colour_bars(matrix, red, green, blue):
    bars = np.array([red, green, blue, (235, 128, 128), (16, 128, 128)], np.uint8)
    found = read(frame(bars.T.tobytes(), f"--as i444 --size 5,1 --yuv {matrix}").shown())
    assert abs(found[0] - 255.0 * np.vstack([np.eye(3), [1] * 3, [0] * 3])).max() <= 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--as nv12 --size 8,8", "reach byte 96, but the memory ends at 95"),
        ("--as nv12 --size 4,4,2", "is one frame"),
        ("--as nv12", "give --size"),
        ("--as nv12 --size 4,4 --layout chw", "a layout of its own"),
        ("--as uint8 --yuv bt709", "--yuv is for a video frame"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(Error, match=message):
        frame(bytes(95), options).values()
