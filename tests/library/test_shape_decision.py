"""The decision on the shapes of a launch's buffers, from plain facts."""

import random

import numpy as np
import pytest
from support import photos
from support.real_launches import LAUNCHES, TILES, H, W, c_array, pitched
from support.shaping import BASE, MIB, POOL, Buffer, Launch, blocks, decide, pack, rows_of
from texdump.native import lib
from texdump.text.shapes import is_inferred

GUARD = 4096


def pictures_of(name):
    def picture(dtype, width, height, channels=1):
        image = photos.photo(name, "RGB" if channels > 1 else "L", (width, height))
        if channels > 1:
            image = np.dstack([image, np.full_like(image[..., 0], 255)])[..., :channels]
        if dtype == "u2":
            fine = np.random.default_rng(0).integers(0, 4, image.shape, "u2")
            return (image.astype("u2") * 4 + fine) << 6
        return np.ascontiguousarray(image if dtype == "u1" else (image / 255 + 0.01).astype(dtype))

    return picture


picture = pictures_of("chelsea.png")


def noise(dtype, width, height, channels=1):
    shape = (height, width, channels)[: 2 + (channels > 1)]
    scale = {"u1": 256, "u2": 65536}.get(dtype, 1)
    return (np.random.default_rng(1).random(shape) * scale).astype(dtype)


def outline(array):
    return array.dtype.name, array.shape


def is_true(result, buffer):
    return outline(result.array) == outline(buffer.image) and np.array_equal(
        result.array, buffer.image
    )


@pytest.mark.parametrize("sees_changes", [True, False])
@pytest.mark.parametrize("photo", ["chelsea.png", "astronaut.png", "coffee.png"])
@pytest.mark.parametrize("name", LAUNCHES)
def test_a_real_launch(name, photo, sees_changes):
    launch = LAUNCHES[name](pictures_of(photo))
    for buffer, result in zip(launch.buffers, decide(launch, sees_changes=sees_changes)):
        if buffer.source:
            assert (result.source, *outline(result.array)) == (
                buffer.source,
                *outline(buffer.image),
            )
            assert np.array_equal(result.array, buffer.image) and not result.shortfall


@pytest.mark.parametrize("contents", [noise, lambda *size: np.zeros_like(noise(*size))])
@pytest.mark.parametrize("stale", [0, 0x5A])
def test_contents_that_are_no_help_never_give_a_wrong_shape_as_sure(contents, stale):
    for name, make in LAUNCHES.items():
        launch = make(contents)
        for buffer, result in zip(launch.buffers, decide(launch, stale=stale)):
            if result.source != "none" and not is_inferred(result.source):
                assert is_true(result, buffer), name
            assert result.source != "contents" or stale, f"{name} has no rows to find"


def test_noise_is_shaped_by_the_launch_and_the_changes():
    needs_a_picture = {
        "a_transposition",
        "cupy_crop_with_merged_axes",
        "a_batch_under_one_run_of_threads",
        "ffmpeg_luma_of_16_bits",
    }
    wrong = []
    for name in LAUNCHES.keys() - needs_a_picture:
        launch = LAUNCHES[name](noise)
        for buffer, result in zip(launch.buffers, decide(launch, stale=0x5A)):
            if buffer.is_written and buffer.source not in ("contents", "sibling"):
                wrong += [(name, *outline(result.array))] * (
                    result.array.shape != buffer.image.shape
                )
    assert not wrong, str(wrong)


@pytest.mark.parametrize("pattern", ["xor", "radial", "waves", "disc", "sum", "checker 16"])
@pytest.mark.parametrize("dtype", ["f4", "u1"])
@pytest.mark.parametrize("sees_changes", [True, False])
def test_a_pattern_in_a_pool_with_no_type(pattern, dtype, sees_changes):
    out = Buffer(photos.patterns(W, H)[pattern].astype(dtype), room=POOL)
    (result,) = decide(Launch(TILES, [out, W, H]), sees_changes=sees_changes)
    assert outline(result.array) == outline(out.image)


def test_a_window_in_a_pool_is_near_the_image_and_then_fits_it():
    memory = lib.td_shape_memory()
    for frame, most in enumerate((16, 1, 1)):
        out = Buffer(picture("u1", 1920, 1080), room=POOL, address=BASE + frame * POOL)
        (result,) = decide(
            Launch(blocks((1920, 32), (1080, 8)), [out, 1920, 1080, 7 + frame]), memory
        )
        assert is_true(result, out)
        assert out.image.nbytes <= result.window <= most * (out.image.nbytes + 64 * 1920) + GUARD
    out = Buffer(picture("u1", W, H, 4), "uchar4", room=POOL)
    assert decide(Launch(TILES, [out, W, H]))[0].window < 4.2 * out.image.nbytes


def test_a_kernel_that_writes_past_its_window_is_noticed_and_given_more():
    memory = lib.td_shape_memory()
    out = Buffer(noise("u1", W, 9 * H, 4).reshape(9, H, W, 4), "uchar4", room=POOL)
    first, second = (decide(Launch(TILES, [out, W, H]), memory)[0] for _ in range(2))
    assert first.window < out.image.nbytes and first.shortfall == lib.TD_SHORTFALL_CHANGED
    assert is_true(second, out) and not second.shortfall


def test_other_sizes_under_the_same_grid_are_not_taken_for_the_last():
    memory = lib.td_shape_memory()
    for width, height in ((W, H), (W - 3, H + 2), (W, H)):
        out = Buffer(picture("f4", width, height), "float", room=POOL)
        assert is_true(decide(Launch(TILES, [out, width, height]), memory)[0], out)


def test_a_launch_that_changes_nothing_keeps_its_shape():
    memory = lib.td_shape_memory()
    for is_written in (True, False):
        out = Buffer(noise("u1", W, H, 3), room=POOL, is_written=is_written)
        assert is_true(decide(Launch(TILES, [out, W, H]), memory, stale=7)[0], out)


def elementwise(*buffers):
    count = buffers[0].image.size
    return Launch(blocks((count, 128, 4)), [count, *buffers], kernel=2)


def test_an_elementwise_kernel_takes_the_shape_from_an_earlier_launch():
    memory, image = lib.td_shape_memory(), noise("f4", W, H)
    decide(Launch(TILES, [Buffer(image, "float", room=POOL), W, H]), memory)
    source, out = Buffer(image, room=POOL, is_written=False), Buffer(image.astype("f2"), room=POOL)
    results = decide(elementwise(source, out), memory)
    assert [each.source for each in results] == ["earlier", "sibling"]
    assert is_true(results[0], source) and is_true(results[1], out)


@pytest.mark.parametrize(
    ("later", "source"),
    [
        (Buffer(picture("f4", H, W), room=POOL), "contents"),
        (Buffer(noise("f4", 1000, 1)[0], room=POOL), "none"),
        (Buffer(noise("f4", W * H, 1)[0], room=POOL, recorded={"serial": 9}), "none"),
    ],
)
def test_an_address_that_is_used_again_loses_its_shape(later, source):
    memory = lib.td_shape_memory()
    decide(Launch(TILES, [Buffer(picture("f4", W, H), "float", room=POOL), W, H]), memory)
    (result,) = decide(elementwise(later), memory)
    assert result.source == source and is_true(result, later)


def test_ffmpegs_luma_stays_whole_while_its_chroma_is_written():
    memory = lib.td_shape_memory()
    for _ in range(2):
        for name in ("ffmpeg_luma", "ffmpeg_chroma"):
            launch = LAUNCHES[name](picture)
            assert is_true(decide(launch, memory)[0], launch.buffers[0]), name


def test_a_flat_buffer_ends_at_the_next_argument_the_last_change_or_the_cap():
    values = noise("f4", 1001, 1)[0]
    first = Buffer(values, "float", is_written=False, room=POOL, address=BASE)
    second = Buffer(values, "float", room=POOL - 4004, address=BASE + 4004)
    unread = Buffer(values, "float", is_written=False, room=POOL)
    results = decide(Launch(blocks((64, 64)), [first, second, unread]), stale=1)
    assert [each.source for each in results] == ["none"] * 3
    assert is_true(results[0], first) and is_true(results[1], second)
    assert results[2].array.nbytes == 16 * MIB
    assert [each.shortfall for each in results] == [0, 0, lib.TD_SHORTFALL_CAPPED]


@pytest.mark.parametrize("length", [1001, (1 << 19) - 1, 1 << 19, (1 << 19) + 1, 2_000_003])
def test_an_output_with_no_other_clue_ends_at_its_last_changed_byte(length):
    out = Buffer(noise("u1", length, 1)[0] | 1, "uint8", room=3 * MIB)
    assert is_true(decide(Launch(blocks((64, 64)), [out]))[0], out)


def test_an_upload_gives_the_end_of_an_input_in_a_pool():
    values = noise("f4", 1001, 1)[0]
    source = Buffer(values, "float", False, room=POOL, recorded={"copied_bytes": 4004})
    assert is_true(decide(Launch(blocks((64, 64)), [source]), stale=1)[0], source)


@pytest.mark.parametrize(
    "values",
    [np.arange(60000), np.sin(np.arange(60000) / 4000), noise("f4", 60000, 1)[0], np.ones(60000)],
)
def test_a_signal_is_not_folded(values):
    out = Buffer(values.astype("f4"), "float")
    (result,) = decide(Launch(blocks((60000, 250)), [out, 60000]))
    assert result.source == "none" and is_true(result, out)


def test_a_kernel_that_ignores_the_pitch_is_shown_in_the_allocations_rows():
    out = pitched(picture("f4", W, H), "float")
    out.pitch, out.room = 0, 1536 * H
    (result,) = decide(Launch(TILES, [out, W, H]))
    assert (result.source, result.array.shape) == ("allocation", (H, W))
    assert result.array.strides[0] == 1536


def test_rows_that_the_launch_does_not_mention_are_not_sure():
    out = Buffer(noise("f4", 1024, 50), "float", recorded={"allocation": rows_of(4096, 4096, 50)})
    assert decide(Launch(blocks((77, 32)), [out]))[0].source == "allocation+inferred"


@pytest.mark.parametrize(
    ("shape", "view", "axes"),
    [
        ((30, 40), lambda a: a.T, None),
        ((30, 40, 3), lambda a: a[..., 0], None),
        ((30, 40), lambda a: a[::2, ::3], None),
        ((3, 30, 40), lambda a: a[:, :20, :25], (1, 2, 0)),
        ((5, 3, 30, 40), lambda a: a, (0, 2, 3, 1)),
        ((5, 30, 40, 4), lambda a: a[:, :20], None),
        ((6, 30, 40), lambda a: a.transpose(2, 0, 1), None),
    ],
)
def test_a_descriptors_strides_are_followed(shape, view, axes):
    out = Buffer(np.arange(np.prod(shape), dtype="f4").reshape(shape), room=POOL)
    launch = Launch(blocks((999, 128)), [c_array(out, view(out.image))], [out], named=["float32"])
    (result,) = decide(launch)
    assert result.source.startswith("descriptor")
    np.testing.assert_array_equal(
        result.array, view(out.image).transpose(axes or range(view(out.image).ndim))
    )


def test_any_arguments_give_a_shape_inside_the_window():
    rng = random.Random(5)
    values = [0, 1, 2, 3, 4, 8, 16, 50, 64, 200, 256, 3200, 12800, 2**31, 2**32 - 1, 2**63]
    memory, image = lib.td_shape_memory(), picture("u1", 256, 50)
    for _ in range(1500):
        out = Buffer(image, rng.choice(["", "float", "float3", "double4"]), rng.random() < 0.5)
        out.room = rng.choice([1, 7, 800, 12800, MIB])
        rows = rows_of(*(rng.choice(values[:-3]) for _ in range(4)), rng.choice(["", "float"]))
        out.recorded = {rng.choice(["allocation", "copied", "texture"]): rows}
        words = [rng.choice(values) for _ in range(rng.randrange(9))]
        layout = f"P{len(words)}Q" if rng.random() < 0.5 else f"P{len(words)}I"
        words = [each % 2**32 for each in words] if "I" in layout else words
        grid = [[rng.choice(values[:11]) for _ in range(3)] for _ in range(2)]
        launch = Launch(grid, [pack(layout, out, *words), rng.choice(values[:-3])], [out])
        (result,) = decide(launch, memory, rng.random() < 0.7)
        assert result.array.size > 0 and result.window <= out.room
