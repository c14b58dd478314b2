"""The shape of a buffer that a kernel fills one slice a launch."""

import numpy as np
import pytest
from support import photos
from support.shaping import BASE, MIB, POOL, Buffer, Launch, blocks, decide, rows_of
from texdump.native import lib
from texdump.native.texture import Reference
from texdump.text import shapes as words

SLICES = 7


def volume_of(width, height, slices=SLICES):
    photo = (photos.photo("chelsea.png", "L", (width, height)) / 255).astype("f4")
    return np.stack([photo + z + 1 for z in range(slices)])


class Filler:
    """Launches `fill(float *out, int width, int height, int z)` on one buffer of zeros."""

    def __init__(self, volume, room, is_observed):
        self.volume, self.room, self.is_observed = volume, room, is_observed
        self.held, self.memory = np.zeros_like(volume), lib.td_shape_memory()

    def touch(self, z):
        first, (height, width) = BASE + z * self.volume[0].nbytes, self.volume[0].shape
        written = lib.td_address_use(first, first + self.volume[0].nbytes - 1)
        # Rows are told only of a kernel that begins at the buffer's address.
        rows = lib.td_known_rows() if z else rows_of(4 * width, 4 * width, height)
        return lib.td_touch(written=written, rows=rows, thread_bytes=4 * (not z))

    def fill(self, z, argument=None, kernel=1):
        before, (height, width) = self.held.copy(), self.volume[0].shape
        self.held[z] = self.volume[z]
        out = Buffer(self.held, "float", room=self.room, address=BASE, before=before)
        out.touch = self.touch(z) if self.is_observed else None
        arguments = [out, width, height, argument or z]
        launch = Launch(blocks((width, 8), (height, 8)), arguments, kernel=kernel)
        return decide(launch, self.memory)[0]


@pytest.mark.parametrize("is_observed", [True, False])
@pytest.mark.parametrize("room", [0, POOL])
@pytest.mark.parametrize("size", [(512, 512), (300, 200)])
@pytest.mark.parametrize("warms_up", [False, True])
def test_each_launch_shows_the_slices_so_far(size, room, is_observed, warms_up):
    filler = Filler(volume_of(*size), room, is_observed)
    for z in [0] * warms_up + [*range(SLICES)]:
        result = filler.fill(z)
        slices = result.array.reshape(-1, *size[::-1])
        assert result.array.shape[-2:] == size[::-1] and len(slices) > z and not result.shortfall
        assert np.array_equal(slices, filler.held[: len(slices)])


@pytest.mark.parametrize("is_observed", [True, False])
def test_a_blank_slice_does_not_end_the_stack(is_observed):
    volume = volume_of(512, 512)
    volume[2] = 0
    filler = Filler(volume, POOL, is_observed)
    results = [filler.fill(z) for z in range(SLICES)]
    assert all(each.array.shape[-2:] == (512, 512) for each in results)
    assert np.array_equal(results[-1].array, volume)
    assert not (is_observed and any(each.shortfall for each in results))


@pytest.mark.parametrize("is_observed", [True, False])
@pytest.mark.parametrize("room", [0, POOL])
@pytest.mark.parametrize("first_blank", [0, 1, 2])
@pytest.mark.parametrize("position", [lambda z: z, lambda z: z + 0.5], ids=["index", "float"])
def test_the_slices_after_many_blank_ones_are_shown(position, first_blank, room, is_observed):
    volume = volume_of(300, 200, 26)
    volume[first_blank:24] = 0
    filler = Filler(volume, room, is_observed)
    results = [filler.fill(z, position(z)) for z in range(26)]
    assert np.array_equal(results[24].array[:25], volume[:25])
    assert np.array_equal(results[25].array, volume)
    assert not any(each.shortfall for each in results)


@pytest.mark.parametrize("is_observed", [True, False])
@pytest.mark.parametrize("room", [0, POOL])
@pytest.mark.parametrize("blanks", [[], [1, 2, 3]])
def test_two_kernels_may_take_turns_on_each_slice(blanks, room, is_observed):
    filler = Filler(volume_of(300, 200), room, is_observed)
    filler.volume[blanks] = 0
    for z in range(SLICES):
        for kernel in 1, 2:
            filler.volume[z] *= 2
            result = filler.fill(z, kernel=kernel)
            assert result.array.shape[-2:] == (200, 300) and not result.shortfall
            slices = result.array.reshape(-1, 200, 300)
            assert z in blanks or np.array_equal(slices[: z + 1], filler.held[: z + 1])


def test_four_slices_do_not_stay_channels_because_the_first_was_blank():
    volume = volume_of(128, 96, 4)
    volume[0] = 0
    filler = Filler(volume, room=0, is_observed=False)
    results = [filler.fill(z, z + 0.5) for z in range(4)]
    assert all(each.array.shape[-2:] == (96, 128) for each in results[1:])
    assert np.array_equal(results[-1].array, volume)


def test_a_note_says_when_blank_slices_are_followed_no_further():
    filler = Filler(volume_of(4096, 4096, 1), POOL, is_observed=False)
    results = [filler.fill(0, seed + 0.5) for seed in range(7)]
    assert [each.window // (64 * MIB) for each in results[1:]] == [2, 3, 4, 5, 1, 1]
    assert [each.shortfall for each in results] == [0] * 5 + [lib.TD_SHORTFALL_UNFOLLOWED] * 2
    assert np.array_equal(results[-1].array, filler.volume[0])
    answer = lib.td_shaped_buffer(size=64 * MIB, shortfall=results[-1].shortfall)
    note = words.shortfall(Reference(kind="pointer", value=BASE, name="out"), answer)
    assert "67108864 bytes that are shown of out, and may be writing past them" in note


def test_a_launch_that_is_only_repeated_keeps_its_window():
    filler = Filler(volume_of(512, 512, 1), POOL, is_observed=False)
    results = [filler.fill(0) for _ in range(5)]
    assert [each.window // MIB for each in results[1:]] == [1, 1, 1, 1]


@pytest.mark.parametrize("is_observed", [True, False])
def test_an_inputs_window_does_not_grow(is_observed):
    """Another buffer's changes show that it is an input, or else the observation does."""
    photo, memory = volume_of(512, 512, 1)[0], lib.td_shape_memory()
    source = Buffer(photo, "float", is_written=False, room=POOL)
    if is_observed:
        source.touch = lib.td_touch(read=lib.td_address_use(BASE, BASE + photo.nbytes - 1))
    buffers = [source] if is_observed else [source, Buffer(photo, "float")]
    launches = [
        Launch(blocks((512, 8), (512, 8)), [*buffers, 512, 512, seed + 0.5]) for seed in range(5)
    ]
    assert [decide(each, memory)[0].window // MIB for each in launches][1:] == [1, 1, 1, 1]


def test_writes_that_lie_wholly_past_the_window_are_noted_and_then_kept():
    filler = Filler(volume_of(512, 512, 40), POOL, is_observed=True)
    first, second = filler.fill(39), filler.fill(38)
    assert first.window < 39 * MIB and first.shortfall == lib.TD_SHORTFALL_CHANGED
    assert np.array_equal(second.array, filler.held[:39]) and not second.shortfall


@pytest.mark.parametrize("is_observed", [True, False])
def test_a_frames_number_costs_one_longer_window(is_observed):
    filler = Filler(volume_of(512, 512), POOL, is_observed)
    results = []
    for number in range(10, 15):
        filler.volume += 1
        results.append(filler.fill(0, number))
    assert [each.window // MIB for each in results[1:]] == [2, 1, 1, 1]
    assert all(each.array.shape == (512, 512) for each in results)
