"""A buffer's shape from the addresses that a kernel's threads touched."""

import numpy as np
import pytest
from support import effects
from support.shaping import BASE, POOL, Buffer, Launch, decide
from texdump.native import lib

W, H = 150, 70
RANDOM = np.random.default_rng(0)


def noise(*shape):
    return RANDOM.random(shape).astype("f4")


def touch_of(size, offsets, kind="store", block=(16, 16), **more):
    """`offsets` gives the offset of each site, or of each site's visits, in floats."""
    launch, memory = effects.Launch(size, block), effects.allocation()
    for each in offsets(launch):
        in_bytes = [4 * visit for visit in each] if isinstance(each, list) else 4 * each
        launch.touch(memory, kind, in_bytes, **more)
    return launch, lib.td_touch_of(launch.effects(), BASE, BASE + POOL)


def shaped(launch, buffer, *numbers):
    (result,) = decide(Launch((launch.grid, launch.block), [buffer, *numbers]))
    return result


@pytest.mark.parametrize("room", [0, POOL])
@pytest.mark.parametrize(
    ("image", "storage", "size", "offsets"),
    [
        (noise(H, W), {}, (W, H), lambda k: [k.y * W + k.x]),
        (noise(H, W), {"pitch": 640}, (W, H), lambda k: [k.y * 160 + k.x]),
        (noise(H, W), {}, (W, H), lambda k: [(H - 1 - k.y) * W + k.x]),
        (noise(W, H), {}, (W, H), lambda k: [k.x * H + k.y]),
        (noise(H, W, 3), {}, (W, H), lambda k: [(k.y * W + k.x) * 3 + c for c in range(3)]),
        (
            noise(H, W, 3),
            {"is_planar": True},
            (W, H),
            lambda k: [(c * H + k.y) * W + k.x for c in range(3)],
        ),
        (noise(5, H, W), {}, (W, H, 5), lambda k: [(k.z * H + k.y) * W + k.x]),
    ],
    ids=["packed", "pitched", "flipped", "transposed", "interleaved", "planar", "volume"],
)
def test_noise_gets_its_shape_with_no_size_among_the_arguments(image, storage, size, offsets, room):
    launch, touch = touch_of(size, offsets)
    result = shaped(launch, Buffer(image, "float32", touch=touch, room=room, **storage))
    assert result.source.split("+")[0] == "threads"
    assert np.array_equal(result.array, image)


@pytest.mark.parametrize(
    "offsets",
    [
        lambda k: [(2 * k.y + dy) * 2 * W + 2 * k.x + dx for dy in (0, 1) for dx in (0, 1)],
        lambda k: [2 * k.y * 2 * W + 2 * k.x],
        lambda k: [[(4 * k.y + row) * W + k.x for row in range(4)]],
        lambda k: [(k.y // 16 * 10 + k.x // 16) * 256 + k.y % 16 * 16 + k.x % 16],
        lambda k: [RANDOM.integers(0, 100, k.x.shape)],
        lambda k: [k.x],
    ],
    ids=["2x2", "decimated", "loop", "flat index", "gather", "one row"],
)
def test_threads_that_are_not_one_for_each_texel_give_no_rows(offsets):
    _, touch = touch_of((W, H), offsets, "load")
    assert touch.read.last and not touch.written.last and not touch.rows.rows


def test_a_grid_that_is_too_small_does_not_hide_the_rest():
    launch, touch = touch_of((144, 64), lambda k: [k.y * W + k.x])
    image = np.zeros((H, W), "f4")
    image[:64, :144] = noise(64, 144)
    result = shaped(launch, Buffer(image, "float32", touch=touch), W, H)
    assert result.source == "threads+inferred" and np.array_equal(result.array, image)


def test_planes_are_not_shown_as_an_earlier_image_with_the_same_pitch():
    """CudaSift puts each octave's planes in one piece of memory."""
    memory = lib.td_shape_memory()
    whole = noise(6 * H, W)
    first, touch = touch_of((W, 6 * H), lambda k: [k.y * W + k.x], "load")
    earlier = Buffer(whole, "float32", is_written=False, touch=touch)
    decide(Launch((first.grid, first.block), [earlier]), memory)
    second, touch = touch_of((W, H), lambda k: [(c * H + k.y) * W + k.x for c in range(4)], "load")
    planes = Buffer(whole, "float32", is_written=False, touch=touch)
    (result,) = decide(Launch((second.grid, second.block), [planes], kernel=2), memory)
    assert np.array_equal(result.array, whole[: 4 * H].reshape(4, H, W))


def test_a_site_that_spans_several_buffers_is_sure_only_of_its_ends():
    launch, _ = touch_of((3,), lambda k: [k.x * 1024], block=(4,))
    touches = [lib.td_touch_of(launch.effects(), BASE + at, BASE + at + 4096) for at in (0, 4096)]
    assert [each.is_unsure for each in touches] == [False, True]
    assert not lib.td_touch_of(launch.effects(), BASE + 3 * 4096, BASE + POOL).written.last
