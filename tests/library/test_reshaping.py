"""--as, --size, --pitch and --planar. NumPy's views of the same bytes say what each should give."""

import numpy as np
import pytest
from support.host_texture import HostTexture
from texdump.errors import Error
from texdump.native import lib, texels

IMAGE = np.random.default_rng(0).integers(0, 256, (6, 12, 4), np.uint8)
PADDED = np.pad(IMAGE.reshape(6, 48), ((0, 0), (0, 16)))
FLAT = IMAGE.ravel()


def read(texture, options):
    texture.select(options)
    return np.asarray(texels.read(texture.values(), lib.td_texture_part(texture.native)))


@pytest.mark.parametrize("pitched", [False, True])
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--as uint8", IMAGE.reshape(6, 48)),
        ("--as uint32", IMAGE.view(np.uint32)[..., 0]),
        ("--as uint16x3", IMAGE.reshape(6, 48).view(np.uint16).reshape(6, 8, 3)),
        ("--size 5,4", IMAGE[:4, :5]),
        ("--size 24,3", IMAGE.reshape(3, 24, 4)),
        ("--size 12,2,3", IMAGE.reshape(3, 2, 12, 4)),
        ("--as uint8x3 --size 40,2 --planar", np.dstack(np.split(IMAGE.reshape(6, 48)[:, :40], 3))),
        ("--size 12,6 --planar", np.dstack(FLAT.reshape(4, 6, 12))),
    ],
)
def test_rows(options, expected, pitched):
    texture = HostTexture.pitched(IMAGE, 64) if pitched else HostTexture(IMAGE)
    np.testing.assert_array_equal(read(texture, options), expected, strict=True)


def test_a_pitch_counts_the_padding():
    found = read(HostTexture.pitched(IMAGE, 64), "--as uint8 --size 32,12 --pitch 32")
    np.testing.assert_array_equal(found, PADDED.reshape(12, 32))


def test_a_pitch_cuts_one_row_into_many():
    np.testing.assert_array_equal(read(HostTexture(FLAT), "--pitch 50"), FLAT[:250].reshape(5, 50))


def test_another_level():
    small = IMAGE[:3, :6].copy()
    found = read(HostTexture([IMAGE, small]), "--level 1 --as uint8")
    np.testing.assert_array_equal(found, small.reshape(3, 24))


def test_memory_has_the_size_that_its_type_tells_or_none():
    def pointer(known_bytes):
        texture = HostTexture.pitched(FLAT[None], 512)
        texture.description.resource = lib.TD_RESOURCE_LINEAR
        texture.description.object = lib.TD_OBJECT_POINTER
        texture.description.layout.shape, texture.description.layout.width = lib.TD_SHAPE_1D, 0
        texture.native.known_bytes = known_bytes
        return texture

    np.testing.assert_array_equal(read(pointer(288), "--as uint16"), FLAT.view(np.uint16))
    with pytest.raises(Error, match="give --size"):
        read(pointer(0), "--as uint8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--as float32x4", "a row of 12 bytes cannot hold a texel of 16"),
        ("--as uint8 --level 1", "the last is 0"),
        ("--as uint8 --sampled", "not as other bytes"),
        ("--size 12,7", "the memory ends at 72"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(Error, match=message):
        read(HostTexture(IMAGE[..., 0].copy()), options)
