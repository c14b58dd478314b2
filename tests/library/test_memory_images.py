"""Finding, describing, locating and untiling, on an image of a real driver's memory."""

import contextlib
import ctypes
import struct
from pathlib import Path

import pytest
from support import cores, images
from texdump.errors import Error
from texdump.native import lib

IMAGE = Path(__file__).with_name("images") / "driver-580-sm90.json.gz"
SCENE = images.SCENE
READABLE = [i for i, each in enumerate(SCENE) if not (each.freed or each.destroyed or each.view)]
PITCHED, MANAGED, PINNED = (
    next(
        i for i, each in enumerate(SCENE) if each.memory == memory and "array" not in each.resource
    )
    for memory in ("device", "managed", "host")
)


class Program:
    """The image, as a remote program under cuda-gdb with which no call can be made."""

    def __init__(self):
        self.image = image = images.load(IMAGE)
        self.maps = ctypes.c_char_p(image["maps"].encode())
        self.debugger = lib.td_debugger(
            read_host=lib.td_accessor(image["host"].accessor),
            read_device=lib.td_accessor(image["device"].accessor),
            read_maps=lib.td_maps_reader(lambda _, into: into.__setitem__(0, self.maps)),
        )
        self.stop = lib.td_stop(
            pid=1,
            remote=True,
            under_cuda_gdb=True,
            thread_pointer=image["thread_pointer"],
            device_contexts=(image["context"],),
            device_context_count=1,
        )
        self.options = lib.td_options(timeout=1, read_route=lib.TD_READ_DEBUGGER)

    @contextlib.contextmanager
    def target(self):
        target = lib.td_target_open(self.debugger, self.stop, self.options)
        try:
            yield target
        finally:
            lib.td_target_destroy(target)

    def handle(self, index):
        return self.image["textures"][index] or self.image["surfaces"][index]

    def find(self, value, kind="TEXTURE"):
        reference = lib.td_reference(getattr(lib, f"TD_OBJECT_{kind}"), True, value, b"it")
        with self.target() as target:
            return lib.td_texture_find(target, reference).description

    def read(self, description, level=0):
        with self.target() as target:
            texture = lib.td_texture_init(target, description)
            part = lib.td_level_part(description.layout, level)
            size = lib.td_part_bytes(description.layout.format, part)
            if size > 1 << 20:
                raise Error("larger than anything in the scene")
            buffer = ctypes.create_string_buffer(size)
            try:
                lib.td_source_read_part(lib.td_texture_stored(texture), part, buffer)
            finally:
                lib.td_texture_release(texture)
        return buffer.raw


@pytest.fixture
def program():
    return Program()


def test_the_live_handles_are_listed(program):
    with program.target() as target:
        listed = lib.td_target_list(target)
        found = {each.handle: each.storage for each in listed.items[: listed.count]}
    storages = {"device": "DEVICE", "managed": "MANAGED", "host": "HOST"}
    assert found == {
        program.handle(index): getattr(
            lib, "TD_STORAGE_" + ("FREED" if each.freed else storages[each.memory])
        )
        for index, each in enumerate(SCENE)
        if not each.destroyed
    }


@pytest.mark.parametrize("index", READABLE, ids=lambda index: SCENE[index].name)
def test_every_level_is_what_was_uploaded(program, index):
    texture, found = SCENE[index], program.find(program.handle(index))
    layout = found.layout
    assert (layout.width, layout.height, layout.depth) == (*texture.size, 1, 1)[:3]
    assert (layout.layers, layout.levels) == (texture.layers, texture.levels)
    assert lib.td_format_name(layout.format).decode() == texture.format
    for level in range(texture.levels):
        assert program.read(found, level) == texture.stored(level)


def test_a_view_and_a_border_colour(program):
    index, texture = next((i, each) for i, each in enumerate(SCENE) if each.view)
    found = program.find(program.handle(index))
    assert program.read(found, 1) == texture.expected(2)[1:3].tobytes()
    sampler = program.find(program.handle(1)).sampler
    assert sampler.border_known and tuple(sampler.border) == SCENE[1].sampler.border


def test_arrays_and_pointers_by_themselves(program):
    for index, texture in enumerate(SCENE):
        array, pointer = program.image["arrays"][index], program.image["pointers"][index]
        if texture.freed:
            with pytest.raises(Error, match="not a live array|no live host or device"):
                program.find(array or pointer, "ARRAY" if array else "POINTER")
        elif array and not texture.destroyed and not texture.view:
            assert program.read(program.find(array, "ARRAY")) == texture.stored()
        elif texture.resource == "linear" and texture.memory == "device":
            assert program.find(pointer + 8, "POINTER").capacity == len(texture.stored()) - 8
    with pytest.raises(Error, match="not a live texture"):
        program.find(program.handle(len(SCENE) - 1))


def pass_off_as(program, version):
    """Gives the image's driver this version, and another build id."""
    host, maps = program.image["host"], program.maps.value
    start = int(next(row for row in maps.splitlines() if b"libcuda" in row).split(b"-")[0], 16)
    before, found, _ = host.read(start, images.PAGE).partition(bytes.fromhex("44703e83"))
    assert found
    host.write(start + len(before), bytes(4))
    program.maps.value = maps.replace(b"580.178.04", version)


def test_another_drivers_records_are_not_guessed_at(program):
    pass_off_as(program, b"590.48.02")
    with pytest.raises(Error, match="no profile of driver 590.48.02, and cannot learn one"):
        program.find(1)


def test_other_builds_of_driver_580_are_still_read(program):
    pass_off_as(program, b"580.65.06")
    assert program.read(program.find(program.handle(0))) == SCENE[0].stored()


def test_device_memory_is_not_read_unless_the_debugger_has_the_context(program):
    program.stop.device_context_count = 0
    with pytest.raises(Error, match="needs cuda-gdb"):
        program.read(program.find(1))


def test_no_wrong_word_in_an_arrays_record_gives_wrong_texels(program):
    host, array, refused = program.image["host"], program.image["arrays"][1], 0
    for address in range(array, array + 296, 4):
        before = host.read(address, 4)
        for change in (1, -1, 512):
            host.write(
                address, struct.pack("<I", (struct.unpack("<I", before)[0] + change) % 2**32)
            )
            try:
                assert program.read(program.find(program.handle(1))) == SCENE[1].stored()
            except Error:
                refused += 1
        host.write(address, before)
    assert refused > 30


def open_cores(program, folder, without=range(0), thread=cores.THREAD):
    """Turns the program into its two core files, which lack the addresses in `without`."""
    image = program.image
    host, gpu = folder / "core", folder / "gpu.core"
    managed = image["pointers"][MANAGED]
    cores.write_host(host, image["maps"], image["host"].pages, without)
    cores.write_gpu(gpu, image["device"].pages, managed, without, thread)
    program.debugger, program.stop.remote = lib.td_debugger(), False
    program.stop.core, program.stop.gpu_core = bytes(host), bytes(gpu)


def test_core_files_give_what_was_uploaded(program, tmp_path):
    open_cores(program, tmp_path)
    for index in READABLE:
        assert program.read(program.find(program.handle(index))) == SCENE[index].stored()


@pytest.mark.parametrize(
    ("index", "file"), [(PITCHED, "GPU's"), (MANAGED, "GPU's"), (PINNED, "host's")]
)
@pytest.mark.parametrize("kept", [0, 100])
def test_memory_that_a_core_lacks_is_refused(program, tmp_path, index, file, kept):
    first = program.find(program.handle(index)).address + kept
    open_cores(program, tmp_path, without=range(first, (first | images.PAGE - 1) + 1))
    with pytest.raises(Error, match=f"memory at {first:#x} is not in the {file} core file"):
        program.read(program.find(program.handle(index)))
    assert program.read(program.find(program.handle(0))) == SCENE[0].stored()


def test_the_cores_of_two_runs_are_refused(program, tmp_path):
    open_cores(program, tmp_path, thread=cores.THREAD + 1)
    with pytest.raises(Error, match="not from the same run"):
        program.find(1)


@pytest.mark.parametrize("name", ["core", "gpu.core"])
def test_a_truncated_core_is_refused(program, tmp_path, name):
    open_cores(program, tmp_path)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-1])
    with pytest.raises(Error, match=f"/{name} is truncated"):
        program.find(1)
