"""Random layouts, fields and indices, against NumPy's strided views of the same bytes."""

import numpy as np
import pytest
from support import noise
from support.host_texture import HostTexture
from support.sources import format_of
from texdump.errors import Error
from texdump.native import lib, texels

TYPES = ("uint8", "int16", "float16", "float32", "uint64", "float64", "bool")


def pointer(data=noise.BYTES, **typed):
    texture = HostTexture.pitched(np.frombuffer(data, np.uint8)[None], len(data))
    description = texture.description
    description.resource, description.object = lib.TD_RESOURCE_LINEAR, lib.TD_OBJECT_POINTER
    description.layout.shape, description.layout.width = lib.TD_SHAPE_1D, 0
    texture.native.typed = lib.td_typed(**typed)
    return texture


def name_of(dtype, channels):
    return f"{dtype}x{channels}" if channels > 1 else str(dtype)


def check(texture, options, expected, random):
    """`expected` has the axes n, h, w and c. A random region of it is read."""
    corner = [random.integers(side) for side in expected.shape[:3]]
    extent = [random.integers(side - at) + 1 for side, at in zip(expected.shape, corner)]
    if random.integers(2):
        corner, extent = [0, 0, 0], expected.shape[:3]
    texture.select(f"{options} --region {','.join(map(str, [*corner[::-1], *extent[::-1]]))}")
    found = np.asarray(texels.read(texture.values(), texture.parts()[0]))
    wanted = expected[tuple(slice(at, at + length) for at, length in zip(corner, extent))]
    noise.assert_same(found, wanted if wanted.shape[3] > 1 else wanted[..., 0], options)


@pytest.mark.parametrize("seed", range(4))
def test_any_order_and_pitch(seed):
    random = np.random.default_rng(seed)
    for _ in range(150):
        dtype, order = random.choice(TYPES), "".join(random.permutation(list("nhwc")))
        size = dict(zip("nhwc", random.integers(1, (4, 9, 9, 17))))
        shape, item = [size[axis] for axis in order], np.dtype(dtype).itemsize
        strides = [item * int(np.prod(shape[i + 1 :])) for i in range(4)]
        options = f"--as {name_of(dtype, size['c'])} --size {size['w']},{size['h']},{size['n']}"
        if random.integers(2):
            row = min(order.index("h"), order.index("w"))
            pitch = strides[row] + random.integers(400)
            strides[: row + 1] = [
                pitch * int(np.prod(shape[i + 1 : row + 1])) for i in range(row + 1)
            ]
            options += f" --pitch {pitch}"
        data = noise.BYTES * 4
        expected = np.ndarray(shape, dtype, data, 0, strides).transpose([*map(order.index, "nhwc")])
        check(pointer(data), f"{options} --layout {order}", expected, random)


@pytest.mark.parametrize("seed", range(2))
def test_any_field(seed):
    random = np.random.default_rng(seed)
    for _ in range(150):
        dtype, channels = random.choice(TYPES), random.integers(1, 6)
        offset, after = random.integers(random.choice([8, 400]), size=2)
        field = np.dtype((dtype, (channels,)))
        element = offset + field.itemsize + after
        struct = np.dtype(
            {"names": ["f"], "formats": [field], "offsets": [offset], "itemsize": element}
        )
        depth, height, width = random.integers(1, (4, 9, 9))
        layout = random.choice(["hw", "wh"])
        records = noise.view(struct, depth, *((height, width)[:: 1 if layout == "hw" else -1]))
        expected = records["f"] if layout == "hw" else records["f"].swapaxes(1, 2)
        texture = pointer(
            format=format_of(name_of(dtype, channels)), offset=offset, element=element
        )
        check(texture, f"--size {width},{height},{depth} --layout {layout}", expected, random)


@pytest.mark.parametrize("seed", range(2))
def test_any_strides_of_an_mdspan(seed):
    random = np.random.default_rng(seed)
    for _ in range(150):
        dtype, order = random.choice(TYPES), "".join(random.permutation(list("nhwc")))
        shape = tuple(random.integers(1, 9, 4))
        strides = tuple(random.integers(random.choice([3, 30, 900], 4)) * np.dtype(dtype).itemsize)
        texture = pointer(format=format_of(dtype), rank=4, extents=shape, strides=strides)
        expected = noise.view(dtype, *shape, strides=strides).transpose([*map(order.index, "nhwc")])
        check(texture, f"--layout {order}", expected, random)


@pytest.mark.parametrize("layout", ["wh", "chw", "cwh"])
def test_more_than_is_gathered_at_once(layout):
    data = np.random.default_rng(0).integers(0, 1 << 16, 3 * 1500 * 1100, np.uint16)
    order = layout if "c" in layout else layout + "c"
    stored = data.reshape([{"c": 3, "h": 1100, "w": 1500}[axis] for axis in order])
    texture = pointer(data.tobytes()).select(f"--as uint16x3 --size 1500,1100 --layout {layout}")
    found = np.asarray(texels.read(texture.values(), texture.parts()[0]))
    noise.assert_same(found, stored.transpose([*map(order.index, "hwc")]))


def test_padding_can_be_skipped():
    image = noise.view("u1", 6, 12)
    texture = HostTexture.pitched(image, 64).select("--size 9,8 --pitch none")
    found = np.asarray(texels.read(texture.values(), texture.parts()[0]))
    noise.assert_same(found, image.reshape(8, 9))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--layout hwh", "once each"),
        ("--layout ch", "give h and w"),
        ("--layout chw --planar", "give one of the two"),
        ("--as float32x17", "unknown format"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(Error, match=message):
        pointer().select(options)
