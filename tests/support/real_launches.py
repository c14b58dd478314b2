"""Launches in the manner of public programs and libraries, each with its buffers' true contents.

Each function takes `picture`, which makes an image from its type, width, height and channels.
"""

import numpy as np

from .shaping import BASE, MIB, POOL, Buffer, Launch, blocks, pack, round_up, rows_of

W, H = 300, 200
TILES = blocks((W, 16), (H, 16))
LAUNCHES = {}


def launch(function):
    LAUNCHES[function.__name__] = function
    return function


def stack(picture, dtype, width, height, depth):
    first = picture(dtype, width, height)
    return np.stack([np.roll(first, 7 * z + z * z, 0) for z in range(depth)])


def pitched(image, element="", **more):
    """As cudaMallocPitch or cudaMalloc3D makes it under the recorder."""
    has_channels = image.shape[-1] <= 4
    row = int(np.prod(image.shape[-1 - has_channels :])) * image.itemsize
    pitch = round_up(row, 512)
    recorded = {"serial": 1, "allocation": rows_of(row, pitch, image.nbytes // row)}
    return Buffer(image, element, pitch=pitch, recorded=recorded, **more)


def c_array(buffer, array):
    """CuPy's."""
    return pack(f"Pq{2 * array.ndim}q", buffer, array.size, *array.shape, *array.strides)


# Plain kernels.


@launch
def a_block_for_each_row_of_pitched_memory(picture):
    out = pitched(picture("f4", W, H), "float", source="allocation")
    return Launch(((H, 1, 1), (W, 1, 1)), [out, pack("q", out.pitch)])


@launch
def the_same_with_no_recording(picture):
    out = Buffer(picture("f4", W, H), "float", pitch=1536)
    return Launch(((H, 1, 1), (W, 1, 1)), [out, pack("q", 1536)])


@launch
def the_same_in_a_pool(picture):
    out = Buffer(picture("f4", W, H), "float", room=POOL)
    return Launch(((H, 1, 1), (W, 1, 1)), [out, pack("q", 4 * W)])


@launch
def width_and_height(picture):
    return Launch(TILES, [Buffer(picture("u1", W, H, 4), "uchar4"), W, H])


@launch
def height_and_width_of_a_portrait_in_a_pool(picture):
    out = Buffer(picture("f4", H, W), "float", room=POOL)
    return Launch(blocks((H, 32), (W, 8)), [out, 0.5, W, H, 7])


@launch
def a_grid_that_leaves_out_the_last_columns(picture):
    image = picture("f4", 600, 400)
    image[:, 592:] = 0
    return Launch(((37, 25, 1), (16, 16, 1)), [Buffer(image, "float", room=POOL), 600, 400])


@launch
def sides_that_are_built_in(picture):
    return Launch(TILES, [Buffer(picture("f4", W, H, 4), "float4")])


@launch
def a_width_and_a_pitch_but_no_height(picture):
    return Launch(TILES, [Buffer(picture("f4", W, H), "float", pitch=1536), 1536, W])


@launch
def interleaved_bytes(picture):
    source = Buffer(picture("u1", 451, 300, 3), "uchar", is_written=False)
    grey = Buffer(picture("u1", 451, 300), "uchar")
    return Launch(blocks((451, 16), (300, 16)), [grey, source, 451, 300])


@launch
def interleaved_floats_in_a_pool(picture):
    return Launch(TILES, [Buffer(picture("f4", W, H, 3), "float", room=POOL), W, H, 3])


@launch
def planes(picture):
    return Launch(TILES, [Buffer(picture("f4", W, H, 3), "float", is_planar=True), W, H])


@launch
def planes_along_the_grids_z_in_a_pool(picture):
    out = Buffer(picture("f4", W, H, 3), "float", is_planar=True, room=POOL)
    return Launch(blocks((W, 16), (H, 16), (3, 1)), [out, 3, H, W])


@launch
def a_volume(picture):
    out = Buffer(stack(picture, "f4", 70, 50, 30), "float", room=POOL)
    return Launch(blocks((70, 8), (50, 8), (30, 4)), [out, pack("3i", 70, 50, 30)])


@launch
def a_batch_under_one_run_of_threads(picture):
    out = Buffer(stack(picture, "f4", 96, 64, 10), "float", room=POOL)
    return Launch(blocks((96 * 64 * 10, 256)), [96 * 64 * 10, out, 2, 5, 64, 96])


@launch
def a_resize(picture):
    source = Buffer(picture("u1", 640, 480, 4), "uchar4", is_written=False)
    out = Buffer(picture("u1", W, H, 4), "uchar4")
    return Launch(TILES, [source, 640, 480, out, W, H])


@launch
def a_loop_over_the_grid(picture):
    return Launch(((132, 1, 1), (256, 1, 1)), [Buffer(picture("f4", W, H), "float"), W, H])


@launch
def four_texels_a_thread(picture):
    out = Buffer(picture("u1", 1000, 600), "uchar", pitch=1024, room=POOL)
    return Launch(blocks((1000, 32, 4), (600, 8)), [out, 1024, 1000, 600])


@launch
def a_transposition(picture):
    source = Buffer(picture("f4", 512, 192), "float", is_written=False)
    out = Buffer(picture("f4", 192, 512), "float")
    return Launch(((16, 6, 1), (32, 8, 1)), [out, source, 512, 192])


@launch
def a_table_beside_an_image(picture):
    weights = Buffer(np.hanning(25).astype("f4"), "float", is_written=False, source="none")
    return Launch(TILES, [Buffer(picture("f4", W, H), "float"), weights, W, H, 12])


@launch
def two_images_in_one_pool(picture):
    gap = round_up(W * H * 4, 512)
    first = Buffer(picture("f4", W, H), is_written=False, room=POOL, address=BASE)
    second = Buffer(picture("f2", W, H), room=POOL - gap, address=BASE + gap)
    return Launch(TILES, [first, second, W, H])


@launch
def sizes_in_a_struct_and_no_types(picture):
    out = Buffer(picture("f4", W, H, 4), room=POOL)
    return Launch(TILES, [pack("fiiiPd", 2.2, 64, W, H, out, 0.1)], [out])


@launch
def the_size_of_a_texture(picture):
    out = Buffer(picture("u1", W, H, 4), "uchar4", room=POOL)
    return Launch(TILES, [pack("q", 1), out], textures=[("uchar4", W, H)])


# What the recorder has seen.


@launch
def a_texture_over_a_part_of_a_pool(picture):
    recorded = {"texture": rows_of(4 * W, 1280, H, format_="half2")}
    out = Buffer(picture("f2", W, H, 2), pitch=1280, room=POOL, recorded=recorded, source="texture")
    return Launch(TILES, [out])


@launch
def a_3d_copy(picture):
    out = pitched(stack(picture, "f4", 70, 50, 30), "float", source="copy")
    out.recorded["copied"] = rows_of(280, 512, 50, 30)
    return Launch(blocks((70, 8), (50, 8)), [out, 128, 70, 50, 30])


@launch
def pitched_bytes_that_hold_floats(picture):
    out = pitched(picture("f4", W, H), "uchar", source="allocation+inferred")
    return Launch(TILES, [out, pack("q", out.pitch), W, H])


@launch
def a_copy_of_what_a_pool_held_before(picture):
    recorded = {"copied": rows_of(2560, 2560, 480)}
    return Launch(TILES, [Buffer(picture("f4", W, H), "float", room=POOL, recorded=recorded), W, H])


# FFmpeg's scale_cuda: both planes of a frame are in one allocation, and its pitch counts bytes.


def _scale_cuda(picture, dtype, writes_luma):
    width, height, size = 854, 480, np.dtype(dtype).itemsize
    pitch, name = round_up(864 * size, 512), f"uint{8 * size}"
    room = pitch * 480 * 3 // 2
    luma = Buffer(picture(dtype, width, height), pitch=pitch, room=room, address=BASE)
    chroma = Buffer(picture(dtype, width // 2, height // 2, 2), pitch=pitch)
    chroma.address = BASE + pitch * 480
    other, scale = (chroma, 1) if writes_luma else (luma, 2)
    other.is_written, other.source = False, None
    sides = [width // scale, height // scale]
    handles = [pack("q", each) for each in (1, 2, 0, 0)]
    return Launch(
        blocks((sides[0], 32), (sides[1], 16)),
        [*handles, luma, chroma, *handles[2:], *sides, pitch, 1920 // scale, 1080 // scale, 9e5],
        textures=[(name, 1920, 1080), (name + "x2", 960, 540)],
        kernel=scale,
    )


@launch
def ffmpeg_luma(picture):
    return _scale_cuda(picture, "u1", True)


@launch
def ffmpeg_chroma(picture):
    return _scale_cuda(picture, "u1", False)


@launch
def ffmpeg_luma_of_16_bits(picture):
    return _scale_cuda(picture, "u2", True)


# Tomography.


@launch
def astra_back_projection(picture):
    out = pitched(picture("f4", 250, 250), "float", source="allocation")
    sizes = pack("4i", 250, 250, 180, 384)
    return Launch(blocks((250, 16), (250, 32)), [out, 256, 32, pack("q", 1), sizes, 1.0])


@launch
def astra_volume(picture):
    out = pitched(stack(picture, "f4", 100, 80, 24), "float")
    sizes = pack("6i", 100, 80, 24, 180, 160, 120)
    grid = ((7 * 3, 4, 1), (16, 32, 1))
    return Launch(grid, [out, 128, pack("q", 1), 0, 0, sizes, 1.0])


def _geometry(voxels, detector):
    return pack("3i6f4P2i4f", *voxels, *[256.0] * 6, *[0x5581_2345_6780] * 4, *detector, *[0.8] * 4)


@launch
def tigre_projections(picture):
    out = Buffer(stack(picture, "f4", 160, 120, 9), "float")
    grid = blocks((160, 9), (120, 9), (9, 9))
    return Launch(grid, [_geometry((64, 64, 64), (160, 120)), out, 2, 100, pack("q", 1)])


@launch
def tigre_volume(picture):
    out = Buffer(stack(picture, "f4", 128, 128, 64), "float")
    grid = blocks((128, 16), (128, 32), (64, 1, 8))
    return Launch(grid, [_geometry((128, 128, 64), (160, 120)), out, 0, 100, pack("q", 1)])


# CudaSift: pitches count floats, and one pitched allocation is a pool for the smaller images.


@launch
def cudasift_scale_down(picture):
    source = pitched(picture("f4", 1200, 900), "float", is_written=False, source="allocation")
    out = Buffer(picture("f4", 600, 450), "float", pitch=2560, room=4096 * 9000)
    out.recorded = {"allocation": rows_of(4096, 4096, 9000)}
    return Launch(((19, 113, 1), (68, 1, 1)), [out, source, 1200, 1280, 900, 640])


@launch
def cudasift_laplace(picture):
    out = Buffer(stack(picture, "f4", 600, 450, 8), "float", pitch=2560, room=4096 * 9000)
    out.recorded = {"allocation": rows_of(4096, 4096, 9000)}
    return Launch(((5, 450, 1), (136, 1, 1)), [out, 600, 640, 450, 4])


# Descriptors.


@launch
def popsift_plane(picture):
    out = Buffer(picture("f4", W, H), pitch=1536)
    return Launch(TILES, [pack("Pqhh4x", out, 1536, W, H)], [out])


@launch
def opencv_ptr_step_sz(picture):
    out = Buffer(picture("u1", W, H, 3), pitch=1024, source="descriptor+inferred")
    return Launch(blocks((W, 32), (H, 8)), [pack("Pqii", out, 1024, W, H)], [out])


@launch
def cuda_pitched_ptr_of_a_volume(picture):
    out = Buffer(stack(picture, "f4", 70, 50, 30), pitch=512, source="descriptor+inferred")
    return Launch(blocks((70, 8), (50, 8)), [pack("P3q", out, 512, 280, 50), 30], [out])


@launch
def a_small_pitched_ptr_beside_a_texture(picture):
    out = Buffer(picture("f4", 16, 8, 2), "float2")
    weights = Buffer(picture("f4", 16, 8), is_written=False, source="descriptor+inferred")
    material = pack("iqP3q", 6, 5, weights, 64, 64, 8)
    arguments = [pack("q", 2), 3, material, out, pack("q", 4)]
    return Launch(blocks((128, 128)), arguments, [weights], textures=[("float", 16, 8)])


@launch
def cupy_array(picture):
    out = Buffer(picture("f4", W, H, 3), room=POOL, source="descriptor")
    return Launch(blocks((W * H * 3, 128)), [c_array(out, out.image)], [out], named=["float32"])


@launch
def cupy_view_of_some_columns(picture):
    out = Buffer(picture("f2", W, H), pitch=1000, room=POOL, source="descriptor+inferred")
    whole = np.empty((H, 500), "f2")
    return Launch(blocks((W * H, 128)), [c_array(out, whole[:, :W])], [out], named=["float16"])


@launch
def cupy_crop_with_merged_axes(picture):
    out = Buffer(picture("f4", 240, 160, 3), pitch=3600, room=POOL, source="descriptor+inferred")
    whole = np.empty((H, 3 * W), "f4")
    return Launch(
        blocks((240 * 160 * 3, 128)), [c_array(out, whole[:160, :720])], [out], named=["float32"]
    )


@launch
def cupy_elementwise(picture):
    source = Buffer(picture("u1", W, H, 3), is_written=False, room=2 * MIB, source="contents")
    out = Buffer(picture("f4", W, H, 3), room=POOL, source="sibling")
    arrays = [c_array(each, each.image.ravel()) for each in (source, out)]
    indexer = pack("3q", W * H * 3, W * H * 3, 0)
    named = ["uint8", "float32"]
    return Launch(blocks((W * H * 3, 128)), [*arrays, indexer], [source, out], named=named)


@launch
def numba_arrays(picture):
    out = Buffer(picture("f8", W, H), room=POOL, source="descriptor")
    words = [pack("q", each) for each in (0, 0, W * H, 8, out, H, W, 8 * W, 8)]
    return Launch(blocks((H, 16), (W, 16)), words, [out], named=["float64"])


@launch
def pytorch_accessor(picture):
    out = Buffer(picture("f4", W, H, 3), is_planar=True, room=POOL, source="descriptor+inferred")
    accessor = pack("P8i", out, 1, 3, H, W, 3 * H * W, H * W, W, 1)
    return Launch(blocks((W * H, 512)), [W * H, accessor], [out], named=["float32"])


@launch
def pytorch_tensor_info(picture):
    out = Buffer(stack(picture, "f4", 70, 50, 6), room=POOL, source="descriptor+inferred")
    unused = [0xDEAD] * 22
    info = pack("P51I4x", out, 6, 50, 70, *unused, 3500, 70, 1, *unused, 3)
    return Launch(blocks((21000, 512)), [info, 21000], [out], named=["float32"])


# Kernels that know only a count.


@launch
def pytorch_elementwise(picture):
    image = picture("f4", W, H, 3)
    out = Buffer(image, is_planar=True, room=20 * MIB, source="contents")
    source = Buffer(image, is_planar=True, is_written=False, room=20 * MIB, source="sibling")
    arguments = [image.size, pack("f", 2.0), pack("2P", out, source)]
    return Launch(blocks((image.size, 128, 8)), arguments, [out, source], named=["float32"])


@launch
def pytorch_elementwise_with_other_tensors_between(picture):
    image = picture("f4", W, H)
    source = Buffer(image, is_written=False, room=2 * MIB, address=BASE, source="sibling")
    out = Buffer(image, room=MIB - 512, address=BASE + MIB + 512, source="contents")
    arguments = [image.size, pack("f", 2.0), pack("2P", out, source)]
    return Launch(blocks((image.size, 128, 4)), arguments, [out, source], named=["float32"])


@launch
def a_thread_for_each_element(picture):
    out = Buffer(picture("f4", W, H), room=POOL, source="contents")
    return Launch(blocks((W * H, 256)), [out, W * H])


@launch
def triton_elementwise(picture):
    out = Buffer(picture("f2", 640, 360), room=POOL, source="contents")
    return Launch(blocks((640 * 360, 128, 8)), [out, 640 * 360])


@launch
def triton_rows(picture):
    out = Buffer(picture("f4", 781, 300), room=POOL)
    return Launch(((300, 1, 1), (128, 1, 1)), [out, 781, 781])


@launch
def xla_with_no_numbers(picture):
    out = Buffer(picture("f4", 640, 360), room=POOL, source="contents")
    return Launch(blocks((640 * 360, 128, 4)), [out])
