"""Mistakes from bug reports, and data that only resembles them."""

import numpy as np
import pytest
from support import corpus
from support.host_texture import HostTexture, Upload
from support.photos import photo
from texdump.native import lib
from texdump.text import as_json

GREY = photo("camera.png", "L", (300, 200))
MATRIX = GREY / np.float32(255)
RGB = photo("coffee.png", "RGB", (300, 200))


def check(make, name, source, own=""):
    """The first warning about layout has this id, and options that show `source` and are right."""
    found = corpus.warnings(make().select(own).records())[0]
    assert found["id"] == name and "probably" in found["message"]
    command = found["message"].split("`")[1].split("check.png ")[1]
    for options in (found["options"], command):
        shown = make().select(options)
        assert shown.texels().dtype == source.dtype
        assert np.array_equal(shown.texels().squeeze(), source)
        assert not corpus.warnings(shown.records())
    return found


def pointer(data):
    return lambda: Upload(data.tobytes(), (1, 1, 1, 1), "uint8", "pointer")


def test_column_major():
    columns = MATRIX.T.reshape(200, 300)
    found = check(lambda: HostTexture(columns), "layout", MATRIX)
    assert found["options"] == "--as float32 --size 300,200 --pitch 800 --layout wh"
    check(lambda: HostTexture.pitched(columns, 1536), "layout", MATRIX)
    check(pointer(columns), "layout", MATRIX, "--as float32 --size 300,200")
    check(pointer(MATRIX), "layout", MATRIX, "--as float32 --size 300,200 --layout wh")


def test_a_volume_whose_z_runs_fastest():
    z, y, x = np.mgrid[:30, :40, :50]
    volume = np.float32(np.sin(x / 9) * np.cos(y / 7) + np.hypot(z - 9, x - 20) / 30)
    check(lambda: HostTexture(volume.T.reshape(volume.shape), "zyx"), "layout", volume)


def test_width_and_height_swapped():
    found = check(lambda: HostTexture(GREY.reshape(300, 200)), "row-stride", GREY)
    assert found["options"] == "--as uint8 --size 300,200 --pitch 300"
    check(pointer(RGB), "row-stride", RGB, "--as uint8x3 --size 200,300")


@pytest.mark.parametrize(("source", "other"), [(GREY, "layout"), (MATRIX, "row-stride")])
def test_the_reading_that_the_bytes_cannot_rule_out_is_a_note(source, other):
    swapped = source.reshape(300, 200)
    _, note = HostTexture(swapped).records(notes=True)
    assert (note["id"], note["severity"]) == (other, "note")
    shown = HostTexture(swapped).select(note["options"]).texels().squeeze()
    assert np.array_equal(shown, source.T if other == "layout" else source)


def test_planes():
    planes, own = RGB.transpose(2, 0, 1), "--as uint8x3 --size 300,200"
    assert "planar" in check(pointer(planes), "layout", RGB, own)["message"]
    assert "interleaved" in check(pointer(RGB), "layout", RGB, f"{own} --planar")["message"]
    check(lambda: HostTexture(RGB.reshape(600, 300)), "layout", RGB)
    check(lambda: HostTexture(RGB.reshape(3, 200, 300), "lyx"), "layout", RGB)


def test_doubles_read_as_floats():
    doubles = GREY / 255
    floats = doubles.view(np.float32)
    check(pointer(doubles), "element-type", doubles, "--as float32 --size 300,200")
    check(lambda: HostTexture(floats.reshape(400, 300)[:200]), "element-type", doubles[:100])
    check(lambda: HostTexture(floats[:, :300]), "element-type", doubles[:, :150])


def test_one_layer_is_judged_by_itself():
    layers = np.stack([GREY, GREY.T.reshape(200, 300)])
    assert not HostTexture(layers, "lyx").select("--layer 0").messages()
    assert "row-stride" in HostTexture(layers, "lyx").select("--layer 1").messages()


def test_a_window_on_a_larger_image_keeps_its_types_width():
    """Its padding is the rest of the picture, where a slanted edge lines up at another stride."""
    whole = photo("coffee.png", "L", (400, 256)) / np.float32(255)
    window = pointer(whole.ravel()[400 * 222 + 62 :])()
    format_ = lib.td_format(lib.TD_TYPE_FLOAT32, 1)
    window.native.typed = lib.td_typed(format_, size_axes=2, size=(65, 32), pitch=1600)
    assert not window.select("").messages()


def test_video_frames_and_fields_are_not_searched():
    frame = pointer(GREY)().select("--as nv12 --size 200,200")
    field = HostTexture(GREY.reshape(300, 200))
    field.native.strides.x = 2
    assert not frame.messages() and not field.messages()


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_padding_for_an_fft(dtype):
    padded = np.pad(MATRIX, ((0, 200), (0, 300))).astype(dtype)
    assert not HostTexture(padded.view(np.float32).reshape(400, 600, -1)).messages()


@pytest.mark.parametrize("alternates", [(1, 1, 1), (1, 0, 0), (0, 1, 0), (0, 0, 0)])
def test_a_field_that_is_blowing_up(alternates):
    z, y, x = np.mgrid[:96, :96, :96]
    radius = np.sqrt((x - 40) ** 2 + (y - 50) ** 2 + (z - 45) ** 2)
    with np.errstate(over="ignore"):
        unstable = (-1.0) ** np.tensordot(alternates, [x, y, z], 1) * np.exp(100 - 3 * radius)
        field = np.float32(np.sin(x / 9) * np.cos(y / 7) + z / 96 + unstable)
    field[radius < 2] = np.nan
    assert list(HostTexture(field, "zyx").messages()) == ["non-finite"]


@pytest.mark.parametrize("a", [0.02, 0.11, 0.3, np.pi / 8, 1.3])
def test_plane_waves(a):
    y, x = np.mgrid[:192, :256]
    for b in (-0.7, -0.05, 0.02, 0.17, a, 2 * a, 2.1):
        assert not HostTexture(np.float32(np.sin(a * x + b * y))).messages(notes=True), b


@pytest.mark.parametrize("dtype", ["int32", "uint32"])
def test_integers_that_are_never_promoted(dtype):
    texture = HostTexture(GREY.astype(dtype), normalized_read=1)
    assert not texture.messages(notes=True)
    assert as_json.describe(texture)["sampler"]["read_mode"] == "element"


def test_a_zeroed_descriptor_gets_no_advice():
    zeroed = {"address": (lib.TD_ADDRESS_WRAP,) * 3}
    linear = HostTexture(GREY[0], **zeroed)
    linear.description.resource = lib.TD_RESOURCE_LINEAR
    mipmapped = HostTexture([GREY, GREY[::2, ::2]], address=(lib.TD_ADDRESS_MIRROR,) * 3)
    only_x_set = HostTexture(GREY, address=(lib.TD_ADDRESS_CLAMP, 0, 0))
    for texture in (HostTexture(GREY, **zeroed), linear, mipmapped, only_x_set):
        assert not texture.messages(notes=True)


@pytest.mark.parametrize("format_", ["float64", "int64", "bool", "bfloat16", "float32x9"])
def test_no_fetch_fits_what_only_buffers_hold(format_):
    description = HostTexture(GREY).description
    description.layout.format = lib.td_format_parse(format_.encode())
    assert as_json.fitting_fetch(description) is None


def landscape(width, height):
    """The picture in programs/case.h."""
    v, u = np.mgrid[:height, :width] / np.array([height, width])[:, None, None]
    sky = np.dstack([60 + 150 * v, 130 + 90 * v, 250 - 40 * u])
    hill = np.dstack([30 + 90 * u, 210 - 120 * v, 20 + 50 * u * v])
    sky[(u - 0.7) ** 2 + (v - 0.3) ** 2 < 0.02] = 255, 210, 40
    return np.uint8(np.where((v > 0.65 + 0.1 * np.sin(7 * u))[..., None], hill, sky))


def test_the_data_of_the_programs_that_need_a_gpu():
    found = HostTexture(landscape(160, 120).reshape(120, -1)).messages(notes=True)
    assert list(found) == ["packed-rgb"] and "check.png --as uint8x3`" in found["packed-rgb"]
    assert not HostTexture.pitched(landscape(512, 512)[..., ::-1].reshape(512, -1), 1536).messages()
    bgr = landscape(300, 300)[..., ::-1].reshape(300, -1)
    for pitch, stride in ((1024, 900), (928, 1024)):
        texture = HostTexture.pitched(bgr, pitch, stride)
        assert f"check.png --pitch {stride}`" in texture.messages()["row-stride"]
        texture = HostTexture.pitched(bgr, pitch, stride).select(f"--pitch {stride} --as uint8x3")
        assert not texture.messages()

    y, x = (np.mgrid[:64, :64] - 32) / 28
    inside = (x * x + y * y < 1)[..., None]
    normal = np.dstack([x, y, np.sqrt(np.maximum(1 - x * x - y * y, 0)), 0 * x])
    colour = np.dstack([0 * x + 0.5, 0.5 + x / 2, 0.5 + y / 2, 0 * x])
    unused = [-1000, -1000, -1000, 0]
    for values, rest in ((2 * normal, unused), (5 * normal, unused), (normal, 0), (colour, 0)):
        assert not HostTexture(np.float32(np.where(inside, values, rest))).messages(notes=True)
