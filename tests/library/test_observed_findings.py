"""Each rule about an observed launch fires on its mistake, and on no correct idiom.

A case is a function that does what a kernel does. The idioms are those of NVIDIA's samples, TIGRE,
PopSift, CudaSift and FFmpeg's filters, where a comment names one.
"""

import numpy as np
import pytest
from support.effects import BASE, Launch, allocation, surface, texture
from texdump.native import lib

W, H = 200, 120
ROW, PITCH = 4 * W, 1024
RANDOM = np.random.default_rng(0)
LINEAR = {"filter": "linear"}
UNIT = {"normalized_coords": 1}
MIPS = {"resource": "mipmapped_array", **UNIT}
CASES = []


def case(*expected, size=(W, H), block=(16, 16)):
    """Adds a case, with the words of its one finding. With none, it has to be silent."""

    def add(kernel):
        CASES.append(pytest.param(kernel, size, block, expected, id=kernel.__name__))

    return add


def image(**more):
    return texture((W, H), **more)


def noise(k, low, high):
    return RANDOM.uniform(low, high, k.x.shape)


def centres(k):
    return k.x + 0.5, k.y + 0.5


def unit(k):
    return (k.x + 0.5) / W, (k.y + 0.5) / H


# fetch-mismatch


@case("error: k uses texture 3: tex1D<float> is given linear memory; tex1Dfetch<float> fits")
def tex1d_on_linear_memory(k):
    k.fetch(texture((W,), resource="linear"), k.x)


@case()
def index_into_linear_memory(k):
    k.fetch(texture((W,), resource="linear", **LINEAR), k.x, shape="linear")


@case("tex2D<float> takes the bits of uint8 for floats", "[fetch-mismatch]")
def floats_from_unpromoted_integers(k):
    k.fetch(image(format_="uint8"), *centres(k))


@case()
def floats_from_promoted_integers_and_halves(k):
    k.fetch(image(format_="uint8", normalized_read=1), *centres(k))
    k.fetch(image(format_="float16x4"), *centres(k), mask=15)


@case("tex2D<uint4> takes the bits of floats for integers")
def integers_from_promoted_ones(k):
    k.fetch(image(format_="uint8x4", normalized_read=1), *centres(k), result="uint32", mask=7)


@case("tex2D<float4> delivers 3 channels, but float32 has 1")
def channels_that_are_not_there(k):
    k.fetch(image(), *centres(k), mask=7)


@case()
def one_channel_of_four(k):
    k.fetch(image(format_="float32x4"), *centres(k))


@case("tex2D<float> is given a layered 2D texture")
def no_layer(k):
    k.fetch(image(layers=3), *centres(k))


@case("which is a surface")
def fetch_from_a_surface(k):
    k.fetch(surface((W, H)), *centres(k))


@case("surf2Dwrite moves 16 bytes, but a texel of uint8x4 has 4")
def floats_into_a_surface_of_bytes(k):
    k.access(surface((W, H), "uint8x4"), "write", k.x * 16, k.y, bytes_=16)


@case("surf2Dwrite moves 4 bytes, but a texel of float32x4 has 16")
def one_float_for_four(k):
    k.access(surface((W, H), "float32x4"), "write", k.x * 4, k.y)


@case()
def four_texels_at_a_time(k):
    k.access(surface((4 * W, H), "uint8"), "write", k.x * 4, k.y)


@case()
def one_channel_at_a_time(k):
    out = surface((W, H), "float32x2")
    for channel in range(2):
        k.access(out, "write", k.x * 8 + 4 * channel, k.y)


@case("has an x of 1, which counts bytes", "give 4")
def x_in_texels(k):
    k.access(surface((W, H)), "write", k.x, k.y)


@case()
def past_the_edge_of_a_surface_that_ignores_it(k):  # PopSift
    k.access(surface((W, H), layers=2), "write", k.x * 4, k.y, layer=1, where=k.everywhere)


# missing-level


@case(
    "tex2DGrad<float> asks for about level 3, but the texture has only 1 level",
    "give the mipmapped array 8",
)
def gradients_and_one_level(k):
    k.fetch(image(**MIPS), *unit(k), gradient=(8 / W, 2 / H))


@case("warning", "asks for level 2, but the sampler's clamp stops at 0", "[missing-level]")
def clamp_left_at_zero(k):
    k.fetch(image(**MIPS, levels=8, mip_max=0), *unit(k), lod=2)


@case()
def levels_that_are_there_or_past_a_whole_chain(k):
    k.fetch(image(**MIPS, levels=8), *unit(k), gradient=(40, 40))
    k.fetch(image(**MIPS, levels=8), *unit(k), lod=99)
    k.fetch(image(**MIPS, levels=4), *unit(k), lod=noise(k, 0, 3.2))
    k.fetch(image(**MIPS), *unit(k), gradient=(1.2 / W, 1 / H))
    k.fetch(image(**MIPS, max_anisotropy=8), *unit(k), gradient=(8 / W, 1 / H))
    k.fetch(image(**UNIT), *unit(k), gradient=(1, 1))


@case("the texture has only 4 levels", "[missing-level]")
def a_short_chain(k):
    k.fetch(image(**MIPS, levels=4), *unit(k), gradient=(1, 1))


@case("the sampler's clamp stops at 3", "[missing-level]")
def a_low_clamp(k):
    k.fetch(image(**MIPS, levels=8, mip_max=3), *unit(k), lod=noise(k, 0, 7))


# coordinates


@case(
    "warning: k samples texture 3 (200x120) only between (0, 0) and (1, 1): the coordinates look "
    "normalised, but the sampler counts texels [coordinates]"
)
def normalised_on_a_sampler_that_counts(k):
    k.fetch(image(**LINEAR), *unit(k))


@case("look normalised")
def the_same_when_rotated(k):
    u, v = (each - 0.5 for each in unit(k))
    k.fetch(image(), 0.8 * u - 0.6 * v + 0.5, 0.8 * v + 0.6 * u + 0.5)


@case("warning", "look normalised", size=(1000,), block=(256,))
def the_same_along_a_row(k):
    k.fetch(texture((256,)), k.x / 1000)


@case("note", "right if it needs only the table's start")
def a_table_from_0_to_1(k):
    k.fetch(texture((256,), **LINEAR), noise(k, 0, 1))


@case()
def tables_over_a_small_range(k):
    k.fetch(texture((256,), **LINEAR), noise(k, 0, 0.6))
    k.fetch(texture((256,), **LINEAR), noise(k, 0.5, 1.5))
    k.fetch(texture((256,)), k.x % 2)
    k.fetch(texture((256, 1), **LINEAR), noise(k, 0, 0.7), 0.5)
    k.fetch(texture((64, 64), **LINEAR), noise(k, 0.5, 1.2), noise(k, 0.5, 0.9))


@case()
def a_single_fetch_and_a_placeholder(k):
    k.fetch(image(**LINEAR), 0.3, 0.7)
    k.fetch(image(**LINEAR), 0, 0)
    k.fetch(image(**LINEAR, **UNIT), 7, 9)
    k.fetch(texture((1, 1), **LINEAR), *unit(k))
    k.fetch(texture((2, 2), **LINEAR), *unit(k))


@case("between (0.5, 0.5) and (200, 120)", "look like a count of texels, but the sampler takes")
def texels_on_a_normalised_sampler(k):
    k.fetch(image(**UNIT, address="wrap"), *centres(k))


@case("a count of texels", size=(150, 90))
def the_same_when_scaled(k):
    k.fetch(image(**UNIT), (k.x + 0.5) * W / 150, (k.y + 0.5) * H / 90)


@case("a mipmapped texture always takes normalised")
def texels_on_a_mipmapped_array(k):
    k.fetch(image(resource="mipmapped_array", levels=8), *centres(k), lod=0)


@case(size=(512, 512))
def deliberate_tiling(k):
    for side in (8, 16, 64):
        tiles = texture((side, side), **UNIT, address="wrap")
        k.fetch(tiles, (k.x + 0.5) / 512 * side, (k.y + 0.5) / 512 * side)
    k.fetch(texture((64, 64), **UNIT, address="wrap"), noise(k, 0, 64), noise(k, 0, 64))


@case()
def rays_far_outside_a_border(k):  # TIGRE
    at = [noise(k, -300, 400) for _ in range(3)]
    k.fetch(texture((64, 48, 32), address="border", **LINEAR), *at)
    k.fetch(texture((64, 48, 32), address="border", **UNIT), *at)


@case("x and y look exchanged", "[coordinates]")
def x_and_y_exchanged(k):
    k.fetch(image(), k.y + 0.5, k.x + 0.5)


@case("x and y look exchanged")
def the_same_with_no_test_of_bounds(k):
    k.fetch(texture((H, W)), *centres(k), where=k.everywhere)


@case("x and z look exchanged", size=(40, 24, 12), block=(8, 8, 4))
def a_volume_in_numpys_order(k):
    k.fetch(texture((12, 24, 40)), k.x, k.y, k.z)


@case()
def transposing_cropping_and_nearly_square(k):
    k.fetch(texture((H, W)), k.y + 0.5, k.x + 0.5)
    k.fetch(texture((640, 480)), *centres(k))
    k.fetch(texture((H, H)), *centres(k))


# half-texel


@case("warning", "at the corner of every texel", "add 0.5 to each coordinate [half-texel]")
def indices_with_a_linear_filter(k):
    k.fetch(image(**LINEAR), k.x, k.y)


@case("[half-texel]")
def the_same_in_a_stencil_with_no_test_of_bounds(k):
    k.fetch(image(**LINEAR), [k.x + i for i in range(-2, 3)], k.y, where=k.everywhere)


@case("before dividing by the size")
def the_same_when_normalised(k):
    k.fetch(image(**LINEAR, **UNIT), k.x / W, k.y / H)


@case()
def centres_and_point_filters(k):
    k.fetch(image(**LINEAR), *centres(k))
    k.fetch(image(**LINEAR, **UNIT), *unit(k))
    k.fetch(image(), k.x, k.y)
    k.fetch(image(**LINEAR), k.x, k.y, shape="gather")
    k.fetch(image(format_="uint8", **LINEAR), k.x, k.y, result="uint32")  # FFmpeg's thumbnail


@case()
def halving(k):
    for width, height in ((2 * W, 2 * H), (2 * W + 1, 2 * H + 1), (2 * W - 1, 2 * H - 1)):
        k.fetch(texture((width, height), **LINEAR), 2 * k.x + 1, 2 * k.y + 1)
    k.fetch(texture((2 * W, 2 * H), **LINEAR, **UNIT), *unit(k))
    k.fetch(texture((2 * W - 1, 2 * H - 1), **LINEAR), 2 * k.x, 2 * k.y)


@case(size=(W // 2, H // 2))
def blurring_while_halving_odd_sides(k):
    source = texture((W + 1, H + 1), **LINEAR)
    for dx, dy in ((1, 1), (0, 0), (2, 0), (0, 2), (2, 2)):
        k.fetch(source, 2 * k.x + dx, 2 * k.y + dy)


@case("[half-texel]", size=(W // 2, H // 2))
def indices_of_four_texels_for_each_thread(k):
    source = image(**LINEAR)
    for dx, dy in ((0, 0), (1, 0), (0, 1), (1, 1)):
        k.fetch(source, 2 * k.x + dx, 2 * k.y + dy)


@case()
def blending_on_purpose(k):
    blurred, staggered = image(**LINEAR), texture((W - 1, H - 1), **LINEAR)
    for dx, dy in ((-1.5, -1.5), (1.5, -1.5), (-1.5, 1.5), (1.5, 1.5)):
        k.fetch(blurred, k.x + 0.5 + dx, k.y + 0.5 + dy)
    k.fetch(staggered, k.x, k.y)
    k.fetch(image(**LINEAR), k.x + 1, k.y + 1)
    k.fetch(image(**LINEAR), k.x, k.y + 0.5)
    k.fetch(texture((W // 2, H // 2), **LINEAR, **UNIT), k.x / W, k.y / H)


# mixed-address-modes


def volume(address, **more):
    return texture((32, 32, 16), address=address, **{**LINEAR, **UNIT, **more})


@case("warning", "first and last slices", "addressMode[2] = cudaAddressModeClamp")
def z_left_at_wrap(k):
    k.fetch(volume("clamp clamp wrap"), *unit(k), [0.0, 0.5, 1.0])


@case("note", "first and last rows", "[mixed-address-modes]")
def y_left_at_wrap(k):
    k.fetch(texture((32, 32), address="clamp wrap wrap", **LINEAR, **UNIT), *unit(k))


@case()
def wrapping_that_is_meant_or_never_met(k):
    k.fetch(volume("clamp clamp wrap"), *unit(k), [0.5 / 16, 15.5 / 16])
    k.fetch(volume("clamp clamp wrap"), *unit(k), noise(k, 0, 3))
    k.fetch(volume("clamp clamp wrap", filter="point"), *unit(k), [0.0, 0.99])
    k.fetch(volume("wrap"), *unit(k), [0.0, 1.0])
    k.fetch(texture((32, 32), address="wrap clamp wrap", **LINEAR, **UNIT), *unit(k))
    k.fetch(texture((256, 1), address="clamp wrap wrap", **LINEAR, **UNIT), unit(k)[0], 0)


# in-place


def pitched(**more):
    return image(resource="pitch2d", pitch=PITCH, **more)


@case("warning: k fetches neighbouring texels of texture 3 (200x120) while other", "[in-place]")
def a_stencil_into_its_own_array(k):
    k.fetch(image(), [k.x - 0.5, k.x + 0.5, k.x + 1.5], k.y + 0.5)
    k.access(surface((W, H)), "write", k.x * 4, k.y)


@case("[in-place]")
def a_stencil_into_its_own_pitched_memory(k):
    source = pitched()
    for dy in (0.5, 1.5):
        k.fetch(source, k.x + 0.5, k.y + dy)
    k.touch(allocation(), "store", k.y * PITCH + k.x * 4)


@case("[in-place]")
def a_stencil_into_its_own_linear_memory(k):
    k.fetch(texture((W * H,), resource="linear"), k.y * W + k.x + W, shape="linear")
    k.touch(allocation(), "store", k.y * ROW + k.x * 4)


@case("[in-place]")
def a_flip_into_its_own_array(k):
    k.fetch(image(), W - 0.5 - k.x, k.y + 0.5)
    k.access(surface((W, H)), "write", k.x * 4, k.y)


@case("k reads neighbouring texels of surface 4")
def a_stencil_through_one_surface(k):
    both = surface((W, H))
    k.access(both, "read", k.x * 4 + 4, k.y)
    k.access(both, "write", k.x * 4, k.y)


def blur_in_place(k, taps, source=None):
    """One site fetches each of the taps in turn, as in a loop whose bounds are arguments."""
    at = [[k.x + dx + 0.5 for dx, _ in taps], [k.y + dy + 0.5 for _, dy in taps]]
    k.fetch(source or image(), *at)
    k.access(surface((W, H)), "write", k.x * 4, k.y)


@case("[in-place]")
def a_loop_around_each_texel(k):
    blur_in_place(k, [(dx, dy) for dy in range(-3, 4) for dx in range(-3, 4)])


@case("[in-place]")
def a_loop_that_is_wider_than_a_block(k):
    blur_in_place(k, [(dx, 0) for dx in range(-20, 21)], image(**LINEAR))


@case("[in-place]")
def a_loop_that_starts_at_its_own_texel(k):
    blur_in_place(k, [(dx, 0) for dx in range(3)])


@case("[in-place]")
def the_same_backwards_on_both_axes(k):
    blur_in_place(k, [(-dx, -dy) for dy in range(2) for dx in range(2)], image(**LINEAR))


@case("[in-place]")
def the_same_when_normalised_and_pitched(k):
    k.fetch(pitched(**UNIT), unit(k)[0], [unit(k)[1] + dy / H for dy in range(3)])
    k.touch(allocation(), "store", k.y * PITCH + k.x * 4)


@case("[in-place]")
def the_same_through_one_surface(k):
    both = surface((W, H))
    k.access(both, "read", [k.x * 4, k.x * 4 + 4], k.y)
    k.access(both, "write", k.x * 4, k.y)


@case(size=(W // 2, H // 3))
def loops_over_halves_planes_and_one_texel(k):
    blur_in_place(k, [(0, 0), (W // 2, 0)])
    blur_in_place(k, [(0, plane * H // 3) for plane in range(3)])
    blur_in_place(k, [(0, 0)] * 5)


@case()
def loops_over_layers_and_levels_that_leave_the_last_column(k):
    inner = k.inside & (k.x < W - 1)
    k.fetch(image(layers=2), *centres(k), layer=[0, 1])
    k.access(surface((W, H), layers=2), "write", k.x * 4, k.y, layer=0, where=inner)
    k.fetch(image(**MIPS, levels=8), *unit(k), lod=[0, 1])


@case()
def a_loop_at_one_texel_with_no_test_of_bounds(k):
    """The grid overhangs the picture by 8 on each axis, as 9 by 9 taps would."""
    k.fetch(image(), [k.x + 0.5] * 81, k.y + 0.5, where=k.everywhere)
    k.access(surface((W, H)), "write", k.x * 4, k.y)


@case(size=(W, 1), block=(16,))
def adding_up_each_column_in_its_first_texel(k):
    blur_in_place(k, [(0, dy) for dy in range(H)])


@case(block=(256,))
def a_loop_along_a_row_that_one_block_has(k):
    blur_in_place(k, [(dx, 0) for dx in range(3)])


@case()
def point_operations_in_place(k):
    k.fetch(image(**LINEAR, **UNIT), *unit(k))
    k.access(surface((W, H)), "write", k.x * 4, k.y)
    k.fetch(pitched(), k.x, k.y)
    k.touch(allocation(), "store", k.y * PITCH + k.x * 4)


@case()
def from_one_layer_or_array_to_another(k):  # PopSift
    k.fetch(image(layers=3), k.x - 0.5, k.y + 0.5, layer=0)
    k.access(surface((W, H), layers=3), "write", k.x * 4, k.y, layer=[1, 2])
    k.access(surface((W, H), array=0x6000), "write", k.x * 4, k.y)


@case(size=(W // 2, H))
def from_one_half_to_the_other(k):
    k.fetch(pitched(), k.x + W // 2, k.y)
    k.fetch(texture((PITCH // 4 * H,), resource="linear"), k.y * 256 + k.x + 100, shape="linear")
    k.touch(allocation(), "store", k.y * PITCH + k.x * 4)


@case()
def red_and_black(k):
    red = k.inside & ((k.x + k.y) % 2 == 0)
    k.fetch(image(), k.x + 1.5, k.y + 0.5, where=red)
    k.access(surface((W, H)), "write", k.x * 4, k.y, where=red)


@case(size=(W, H // 2))
def from_one_field_to_the_other(k):
    k.fetch(image(), k.x, 2 * k.y)
    k.access(surface((W, H)), "write", k.x * 4, 2 * k.y + 1)


@case()
def filling_a_border(k):
    edge = k.inside & ((k.x % (W - 2) < 2) | (k.y % (H - 2) < 2))
    k.fetch(image(), k.x.clip(2, W - 3), k.y.clip(2, H - 3), where=edge)
    k.access(surface((W, H)), "write", k.x * 4, k.y, where=edge)


@case(size=(W // 2, H))
def swapping_two_texels_in_one_thread(k):
    source, out = image(), surface((W, H))
    for x in (k.x, W - 1 - k.x):
        k.fetch(source, x, k.y)
        k.access(out, "write", x * 4, k.y)


@case(size=(W, 32))
def fetching_ahead_in_a_loop_over_the_grid(k):
    source = image()
    for ahead in (0, 32):
        k.fetch(source, k.x, k.y + ahead)
    k.access(surface((W, H)), "write", k.x * 4, [k.y, k.y + 32])


@case(size=(192, 112))
def exchanging_texels_within_a_block(k):
    k.fetch(image(), k.x // 16 * 16 + k.y % 16, k.y // 16 * 16 + k.x % 16)
    k.access(surface((W, H)), "write", k.x * 4, k.y)


# row-stride


def with_pitch():
    return allocation(row_bytes=ROW, pitch=PITCH, rows=H)


@case(
    "k writes the rows of allocation 0x7f", "800 bytes apart, but its pitch is 1024", "[row-stride]"
)
def rows_that_ignore_the_pitch(k):
    k.touch(with_pitch(), "store", (k.y * W + k.x) * 4)


@case("k reads the rows", size=(W * H,), block=(256,))
def one_run_of_threads_that_ignores_it(k):
    k.touch(with_pitch(), "load", k.x * 4)


@case("256 bytes apart")
def a_pitch_in_elements_taken_for_bytes(k):
    k.touch(with_pitch(), "store", k.y * (PITCH // 4) + k.x * 4)


@case("800 bytes apart, but its pitch is 1024")
def rows_that_ignore_a_textures_pitch(k):
    memory = allocation()
    memory.recorded.texture = lib.td_known_rows(ROW, PITCH, H, 1)
    k.touch(memory, "store", (k.y * W + k.x) * 4)


@case()
def rows_at_the_pitch(k):
    k.touch(with_pitch(), "store", k.y * PITCH + k.x * 4)
    k.touch(with_pitch(), "load", k.y // 2 * PITCH + k.x // 2 * 4)
    k.touch(with_pitch(), "load", k.y // 2 * 2 * PITCH + k.x * 4)
    k.touch(with_pitch(), "load", RANDOM.integers(0, H, k.x.shape) * PITCH + k.x * 4)


@case(size=(PITCH // 4 * H,), block=(256,))
def clearing_the_padding_too(k):
    k.touch(with_pitch(), "store", k.x * 4)


@case(size=(W // 2, H // 2))
def pitched_memory_as_room_for_a_smaller_image(k):  # CudaSift
    k.touch(with_pitch(), "store", k.y * 512 + k.x * 4)


@case()
def packed_rows_throughout(k):
    memory = with_pitch()
    memory.recorded.copied_bytes = ROW * H
    k.touch(memory, "load", (k.y * W + k.x) * 4)


# partly-written


def box(right, bottom, back=1, left=0, front=0):
    return lib.td_area((left * 4, 0, front), (right * 4, bottom, back), levels=1)


def rows(width, height, fit=lib.TD_FIT_CLOSE):
    end = BASE + (height - 1) * PITCH + width * 4
    gaps = (PITCH, width * 4) * (fit == lib.TD_FIT_CLOSE)
    return lib.td_area((BASE, 0, 0), (end, 1, 1), *gaps, levels=1, fit=fit)


def read_whole(k, thing, read, *filled, **more):
    thing.filled = list(filled)
    k.fetch(thing, *centres(k), **more).area = read


@case("k reads columns 50..199 of texture 3 (200x120), which nothing", "[partly-written]")
def a_short_copy(k):
    read_whole(k, image(), box(W, H), box(50, H))


@case("reads layer 2 of")
def a_layer_left_out(k):
    read_whole(k, image(layers=3), box(W, H, 3), box(W, H, 2), layer=[0, 1, 2])


@case("reads layer 1 of")
def the_one_layer_that_was_left_out(k):
    layers = (box(W, H), box(W, H, 3, front=2))
    read_whole(k, image(layers=3), box(W, H, 2, front=1), *layers, layer=1)


@case("reads rows 112..119 of")
def a_grid_rounded_down(k):
    read_whole(k, pitched(), rows(W, H), rows(192, 112, lib.TD_FIT_ENDS))


@case("reads columns 192..199 of")
def a_grid_rounded_down_across(k):
    read_whole(k, pitched(), rows(W, H), rows(192, H, lib.TD_FIT_ENDS))


@case("reads rows 112..119 of allocation")
def the_same_in_a_buffer(k):
    memory = with_pitch()
    memory.filled = [rows(192, 112, lib.TD_FIT_ENDS)]
    k.touch(memory, "load", k.y * PITCH + k.x * 4)


@case(f"reads bytes {112 * PITCH}..{119 * PITCH + ROW - 1} of allocation")
def the_same_in_a_buffer_with_no_rows_of_its_own(k):
    memory = allocation()
    memory.filled = [rows(192, 112, lib.TD_FIT_ENDS)]
    k.touch(memory, "load", k.y * PITCH + k.x * 4)


@case()
def padded_images_and_tiles(k):
    read_whole(k, texture((256, 128)), box(W, H), box(W, H))
    read_whole(k, texture((256, 128), **LINEAR), box(W + 1, H + 1), box(W, H))
    read_whole(k, image(), box(W, H), box(90, H), box(W, H, left=90))
    read_whole(k, pitched(), rows(W, H), rows(W, H, lib.TD_FIT_ENDS))


@case()
def a_filter_at_the_last_row_of_a_larger_pitched_texture(k):
    larger = texture((256, 128), resource="pitch2d", pitch=PITCH, **LINEAR)
    read_whole(k, larger, rows(W + 1, H + 1), rows(W, H))


@case(size=(208, 128))
def padded_to_whole_blocks_with_no_test_of_bounds(k):
    read_whole(k, texture((208, 128)), box(208, 128), box(W, H))
    read_whole(k, texture((208, 128), resource="pitch2d", pitch=PITCH), rows(208, 128), rows(W, H))
    for memory in (allocation(), allocation(row_bytes=4 * 208, pitch=PITCH, rows=128)):
        for height in (H, 128):
            memory.filled = [rows(W, height)]
            k.touch(memory, "load", k.y * PITCH + k.x * 4)
            assert k.findings() == []


@case("reads rows 112..127 of", size=(208, 128))
def a_whole_block_left_out(k):
    read_whole(k, texture((208, 128)), box(208, 128), box(208, 112))


@case()
def writes_that_are_not_known_or_of_another_level(k):
    read_whole(k, image(), box(W, H))
    read_whole(k, image(), box(W, H).copy(levels=2), box(50, H))
    read_whole(k, image(), box(W, H).copy(fit=lib.TD_FIT_AT_MOST), box(50, H))


@case()
def loading_a_rows_padding(k):
    for memory in (allocation(), with_pitch()):
        memory.filled = [rows(W, H, lib.TD_FIT_ENDS)]
        k.touch(memory, "load", k.y * PITCH + k.x * 4, where=k.y < H)


@pytest.mark.parametrize(("kernel", "size", "block", "expected"), CASES)
def test_a_mistake_has_one_finding_and_an_idiom_none(kernel, size, block, expected):
    launch = Launch(size, block)
    kernel(launch)
    found = launch.findings()
    assert len(found) == bool(expected), found
    assert [words for words in expected if words not in found[0]] == [], found


def test_rules_about_all_of_a_textures_sites_need_all_of_the_notes():
    """The site that spans the picture, or writes the last channel, may have found no room."""
    k = Launch((W, H))
    k.fetch(image(), *unit(k))
    k.access(surface((W, H), "float32x2", array=0x6000), "write", 8 * k.x, k.y)
    assert len(k.findings()) == 2
    k.has_overflowed = True
    assert k.findings() == []
    k.fetch(image(format_="uint8"), *centres(k))
    assert len(k.findings()) == 1


def test_a_mistake_at_many_sites_is_one_finding():
    k, wrong = Launch((W, H)), image(format_="uint8")
    for dx in range(40):
        k.fetch(wrong, k.x + dx, k.y)
    assert len(k.findings()) == 1


@pytest.mark.parametrize(
    ("sampler", "scale", "first", "last"),
    [
        ({}, 1, (10, 20), (41, 35)),
        (LINEAR, 1, (9, 19), (41, 35)),
        ({**LINEAR, **UNIT}, 256, (9, 19), (41, 35)),
        ({**UNIT, "address": "wrap"}, 32, (0, 0), (255, 255)),
        (UNIT, 32, (82, 162), (255, 255)),
    ],
)
def test_a_region_has_the_texels_that_fetches_blend(sampler, scale, first, last):
    k = Launch((32, 16))
    k.fetch(texture((256, 256), **sampler), (k.x + 10.25) / scale, (k.y + 20.25) / scale)
    effects = k.effects()
    region = lib.td_region_of(effects.reached[0], False)
    assert (tuple(region.first[:2]), tuple(region.last[:2])) == (first, last)
    assert not lib.td_region_of(effects.reached[0], True).is_any
