"""Each finding fires on the mistake that it is for, and names the cure."""

import numpy as np
import pytest
from support.host_texture import HostTexture
from support.photos import patterns, photo
from support.sources import whole
from texdump.native import lib
from texdump.text import findings

NAMES = ["astronaut.png", "chelsea.png", "coffee.png", "rocket.jpg", "ihc.png", "retina.jpg"]
SIZES = [(300, 300), (100, 75), (641, 480), (50, 120)]
each_picture = pytest.mark.parametrize("name", NAMES)
each_size = pytest.mark.parametrize("size", SIZES, ids=str)


def round_up(value, step):
    return -(-value // step) * step


def forms(name, size):
    rgb = photo(name, "RGB", size)
    grey = photo(name, "L", size)
    return [rgb.reshape(len(rgb), -1), photo(name, "RGBA", size), grey, grey / np.float32(255)]


def refilled(image, data):
    """An array like `image` that starts with the bytes of `data`."""
    raw = data.tobytes()[: image.nbytes].ljust(image.nbytes, b"\0")
    return np.frombuffer(raw, image.dtype).reshape(image.shape)


@each_picture
@each_size
def test_row_length_as_the_pitch_of_the_upload(name, size):
    for image in forms(name, size):
        row = image[0].nbytes
        for padding in (0, 0x3B):
            texture = HostTexture.pitched(image, round_up(row, 512), stride=row, padding=padding)
            message = texture.messages().get("row-stride", "")
            assert f"check.png --pitch {row}`" in message and "cudaMemcpy2D" in message, image.shape


@each_picture
@each_size
def test_row_length_as_the_pitch_of_the_descriptor(name, size):
    for image in forms(name, size):
        row = image[0].nbytes
        stride = round_up(row, 512)
        for padding in (0, 0x3B):
            texture = HostTexture.pitched(image, round_up(row, 32), stride=stride, padding=padding)
            message = texture.messages().get("row-stride", "")
            assert f"--pitch {stride}`" in message, (image.shape, padding)
            assert f"pitchInBytes = {stride}" in message


@pytest.mark.parametrize("name", NAMES[:-1])  # within its black frame, a retina may be slanted
@pytest.mark.parametrize("extra", [-20, -3, 4, 20])
def test_an_array_of_another_width(name, extra):
    for image, wide in zip(forms(name, (300, 200)), forms(name, (300 + extra, 200))):
        message = HostTexture(refilled(image, wide)).messages().get("row-stride", "")
        assert f" --pitch {wide[0].nbytes}`" in message and " --size " in message, image.shape


@each_size
@pytest.mark.parametrize("blue", ["horizontal", "checker 8", "sum", "disc", "columns", "rings"])
def test_sheared_patterns(size, blue):
    made = patterns(*size)
    for green in ("vertical", "columns"):
        image = np.dstack([made["horizontal"], made[green], made[blue]]).reshape(size[1], -1)
        row = image[0].nbytes
        pitch = round_up(row, 512)
        upload = HostTexture.pitched(image, pitch, stride=row).messages()
        assert f"--pitch {row}`" in upload.get("row-stride", ""), green
        descriptor = HostTexture.pitched(image, round_up(row, 32), stride=pitch).messages()
        assert f"--pitch {pitch}`" in descriptor.get("row-stride", ""), green


@pytest.mark.parametrize("axes", ["zyx", "lyx"])
def test_a_sheared_stack(axes):
    padded = np.stack([np.pad(photo(name, "L", (100, 80)), ((0, 0), (0, 28))) for name in NAMES])
    stack = refilled(padded[..., :100], padded)
    assert " --pitch 128`" in HostTexture(stack, axes).messages()["row-stride"]


def test_floats_described_as_float2():
    data = np.zeros((2, 6, 2), np.float32)
    data[:, :3] = np.arange(1, 13).reshape(2, 3, 2)
    message = HostTexture.pitched(data, 512).messages()["empty-tail"]
    assert "right half" in message and "`texprint tex --as float32 --size 6,2`" in message


@each_picture
@each_size
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_rgb_in_an_rgba_array(name, size, dtype):
    width, height = size
    rgb = np.maximum(photo(name, "RGB", size), 1).astype(dtype)
    by_rows = np.pad(rgb.reshape(height, -1), ((0, 0), (0, width))).reshape(height, width, 4)
    offer = f"--as {dtype}x3 --size {width},{height}"
    assert f"{offer}`" in HostTexture(by_rows).messages()["empty-tail"]
    found = HostTexture(refilled(by_rows, rgb)).messages()
    assert f"{offer} --pitch {rgb[0].nbytes}`" in found["empty-tail"]


@each_size
def test_an_empty_part_with_no_better_reading_is_a_note(size):
    rgba = photo("coffee.png", "RGBA", size).copy()
    rgba.reshape(size[1], -1)[:, size[0] :] = 0
    line = np.arange(1, 4 * size[0] + 1, dtype=np.float32)
    line[size[0] :] = 0
    volume = np.ones((8, *size), np.uint16)
    volume[4:] = 0
    for texture, part in (
        (HostTexture(rgba), "right three quarters of each row"),
        (HostTexture(line), "last three quarters of the texels"),
        (HostTexture(volume, "zyx"), "last half of the slices"),
    ):
        note = {"id": "empty-tail", "severity": "note", "message": f"the {part} is empty"}
        assert texture.records(notes=True) == [note]


def test_a_region_has_no_tail():
    image = np.ones((16, 16, 2), np.float32)
    image[:, 4:8] = 0
    assert not HostTexture(image).select("--region 0,0,8,16").messages()


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize(
    ("axes", "index", "place", "options"),
    [
        ("x", (8,), "(8)", "--region 5,0,4,1"),
        ("yx", (0, 3), "(3, 0)", "--region 2,0,4,4"),
        ("zyx", (4, 2, 0), "(0, 2, 4)", "--slice 4 --region 0,1,4,4"),
        ("lyx", (7, 1, 1), "(1, 1) of layer 7", "--layer 7 --region 0,0,4,4"),
    ],
)
def test_non_finite(dtype, axes, index, place, options):
    data = np.ones((9,) * len(axes), dtype)
    data[index] = np.nan
    message = HostTexture(data, axes).messages()["non-finite"]
    assert message == f"1 NaN value, the first at {place}; `texprint tex {options}` shows it"
    data.flat[:2] = np.inf, -np.inf
    assert "1 NaN value and 2 infinite values" in HostTexture(data, axes).messages()["non-finite"]


@pytest.mark.parametrize("side", [8, 100, 2048])
@pytest.mark.parametrize("empty", [{1, 2, 3}, {2}, {3}])
def test_empty_mip_levels(side, empty):
    levels = [photo("coffee.png", "L", (side >> n, side >> n)) * (n not in empty) for n in range(4)]
    message = HostTexture(levels).messages()["empty-mip-levels"]
    assert f" {', '.join(map(str, sorted(empty)))} " in message
    assert f"maxMipmapLevelClamp = {min(empty) - 1}" in message
    clamped = HostTexture(levels, mip_max=min(empty) - 1).messages(notes=True)
    assert list(clamped) == ["ignored-setting"]
    assert "maxMipmapLevelClamp = 3" in clamped["ignored-setting"]
    halfway = HostTexture(levels, mip_max=min(empty) - 0.5)
    assert "empty-mip-levels" in halfway.messages(), "a point filter rounds that clamp up"


@pytest.mark.parametrize("shape", [(2,), (5, 3), (64, 64, 4)])
@pytest.mark.parametrize("value", [0, 0.1, np.nan])
def test_constant(shape, value):
    data = np.full(shape, value, np.float32)
    assert str(value) in HostTexture(data).messages(notes=True)["constant"]
    data.flat[-1] = 7
    assert "constant" not in HostTexture(data).messages(notes=True)


def test_integers_that_are_one_double_are_not_constant():
    data = np.arange(2**60, 2**60 + 16, dtype=np.int64).reshape(4, 4)
    assert "constant" not in HostTexture(data).messages(notes=True)


@each_picture
@each_size
def test_packed_rgb(name, size):
    for mode in ("RGB", "RGBA"):
        packed = photo(name, mode, size).reshape(size[1], -1)
        found = HostTexture(packed).messages(notes=True)
        assert f"--as uint8x{len(mode)}`" in found["packed-rgb"]
    assert not HostTexture(photo(name, "L", size)).messages(notes=True)


def test_a_remedy_keeps_the_reading():
    data = np.ones((8, 16), np.float32)
    data[5, 1] = np.nan
    message = HostTexture(data).select("--as float32x2 --size 4,16 --pitch 32").messages()
    assert "--as float32x2 --size 4,16 --pitch 32 --region 0,9,4,4`" in message["non-finite"]


def test_several_levels_give_each_finding_once():
    levels = [np.arange(64, dtype=np.float32).reshape(8, 8)]
    levels += [np.full((side, side), np.nan, np.float32) for side in (4, 2)]
    texture = HostTexture(levels).select("--level all")
    inspection = texture.inspect()
    (found,) = findings.records(texture, inspection.findings, inspection.levels)
    assert found["message"].startswith("16 NaN") and "--level 1 " in found["message"]


def test_holes_get_a_note():
    texture = HostTexture(np.arange(12, dtype=np.uint8))
    part = whole(texture.values())
    counted = lib.td_stats(texels=7, holes=5, channels=1)
    counted.channel[0].max = 11
    [found] = findings.records(texture, texture.findings(True, [part], [counted]), [counted])
    assert (found["id"], found["severity"]) == ("sparse-holes", "note")
    assert "5 texels" in found["message"]


def described(texture):
    found = findings.records(texture, texture.findings(notes=True))
    return {each["id"]: each["message"] for each in found}


def test_sampler_findings():
    volume = np.ones((3, 3, 3), np.int32)
    found = described(
        HostTexture(volume, "zyx", address=(1, 1, 0), normalized_coords=1, normalized_read=1)
    )
    assert list(found) == ["mixed-address-modes"]
    assert "addressMode[2] = cudaAddressModeClamp" in found["mixed-address-modes"]
    found = described(HostTexture(volume[0], address=(0, 2, 0)))
    assert "clamp takes effect, not wrap on x and mirror on y," in found["ignored-setting"]
    mipmapped = HostTexture([volume[0], volume[0, :1, :1]], address=(0, 2, 0))
    assert not described(mipmapped)  # its coordinates are always normalised
    linear = HostTexture(volume[0, 0], filter=lib.TD_FILTER_LINEAR)
    linear.description.resource = lib.TD_RESOURCE_LINEAR
    assert "ignores linear filtering" in described(linear)["ignored-setting"]


@pytest.mark.parametrize(("capacity", "region"), [(64 * 9 + 39, "10,9"), (64, "10,1"), (9, "2,1")])
def test_overrun(capacity, region):
    texture = HostTexture.pitched(np.ones((10, 10), np.float32), 64)
    texture.description.capacity = 64 * 9 + 40
    assert not described(texture)
    texture.description.capacity = capacity
    assert f"--region 0,0,{region}`" in described(texture)["overrun"]
