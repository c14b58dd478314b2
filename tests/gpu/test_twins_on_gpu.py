"""A twin gives its original's results bit for bit, and notes what the kernel is known to do."""

import ctypes

import numpy as np
import pytest
from support import gpu_driver, machine, nvcc
from support.gpu_driver import Gpu, Loaded, floats
from support.twins import KERNELS, Twin, line_of, random_arithmetic
from texdump.native import lib

FETCH, LOAD, STORE = lib.TD_SITE_FETCH, lib.TD_SITE_LOAD, lib.TD_SITE_STORE
NUMBER, NAN, HALF, OTHER = lib.TD_SEEN_NUMBER, lib.TD_SEEN_NAN, lib.TD_SEEN_HALF, lib.TD_SEEN_OTHER
ODD, WHOLE = NUMBER | lib.TD_SEEN_ODD, NUMBER | lib.TD_SEEN_ODD | lib.TD_SEEN_EVEN
OUT_BYTES = 1 << 18


class Module:
    def __init__(self, gpu, source, folder, *options):
        path = folder / "kernels.fatbin"
        self.image = nvcc.build(source, path, f"-arch=sm_{gpu.architecture}", *options).read_bytes()
        self.gpu, self.handle = gpu, gpu.load(self.image)
        self.out, self.floats = gpu.upload(bytes(OUT_BYTES)), floats(4096)
        self.input = gpu.upload(self.floats)

    def both(self, symbol, *arguments, reset=lambda: None, **how):
        """Runs the kernel, and then its twin with as few registers, which it returns."""
        gpu, original = self.gpu, self.gpu.function(self.handle, symbol)
        most = max(32, min(255, -(-gpu.registers(original) // 8) * 8))
        twin = Loaded(gpu, Twin(self.image, symbol, gpu.architecture, most), self.handle)
        assert gpu.registers(twin.function) <= most
        results = []
        for launch in (lambda *given, **more: gpu.launch(original, *given, **more), twin.launch):
            reset()
            launch([gpu.write(self.out, bytes(OUT_BYTES)), *arguments], **how)
            results.append(np.frombuffer(gpu.read(self.out, OUT_BYTES), np.uint32))
        assert results[0].any()
        np.testing.assert_array_equal(results[1], results[0], symbol)
        twin.result = results[1]
        return twin


@pytest.fixture(scope="module")
def gpu():
    if not machine.has_gpu():
        pytest.skip("needs a GPU")
    opened = Gpu()
    yield opened
    opened.close()


@pytest.fixture(scope="module", params=["-lineinfo", "-G"])
def module(request, gpu, tmp_path_factory):
    return Module(gpu, KERNELS, tmp_path_factory.mktemp("twins"), request.param)


def ran_at(twin, label, kind):
    """With -G a line has more sites, for local variables and for branches not taken."""
    found = [
        index
        for index, site in enumerate(twin.sites)
        if (site.line, site.kind) == (line_of(label), kind)
        and (twin.uses(index) if kind < LOAD else twin.addresses(index))
    ]
    assert len(found) == 1, (label, found, [(each.kind, each.line) for each in twin.sites])
    return found[0]


def test_ranges_and_probes(gpu, module):
    texture, pitch = gpu.texture(gpu.array(200, 100)), 128
    twin = module.both("halve", texture, 100, 50, pitch, grid=(7, 7), block=(16, 8))
    corner, store = ran_at(twin, "corner", FETCH), ran_at(twin, "store", STORE)
    assert twin.uses(corner) == {texture: [(1, 199, ODD), (1, 99, ODD), None, None, None]}
    assert twin.uses(ran_at(twin, "sample", FETCH))[texture][:2] == [
        (0.5, 99.5, NUMBER | HALF),
        (-0.25, 48.75, NUMBER | OTHER),
    ]
    assert twin.addresses(store) == (module.out, module.out + 4 * (49 * pitch + 100))
    for anchor, (x0, y0) in enumerate([(0, 0), (48, 24), (96, 48)]):
        last = anchor == lib.TD_ANCHOR_LAST
        steps = [(0, 0), (1, 0), (0, 1), None, *([None] * 2 if last else [(16, 0), (0, 8)])]
        for neighbour, step in enumerate(steps):
            if step:
                x, y = x0 + step[0], y0 + step[1]
                assert twin.probe(corner, anchor, neighbour) == (1, texture, [2 * x + 1, 2 * y + 1])
                assert twin.probe(store, anchor, neighbour)[1] == module.out + 4 * (y * pitch + x)
            else:
                assert not twin.probe(corner, anchor, neighbour)[0]
    assert [key % 2**32 for key in twin.crash_notes.handles if key] == [texture]
    assert not twin.crash_notes.misaligned_key


def test_the_neighbour_of_a_flat_block_is_in_the_next(gpu, module):
    texture = gpu.texture(gpu.array(200, 100))
    twin = module.both("halve", texture, 64, 8, 64, grid=(1, 8))
    corner = ran_at(twin, "corner", FETCH)
    assert twin.probe(corner, lib.TD_ANCHOR_MIDDLE, lib.TD_NEIGHBOUR_Y)[2] == [1, 11]


@pytest.mark.parametrize("count", [400, 1200])
def test_a_table_of_handles(gpu, module, count):
    resource = gpu.array(64, 8)
    handles = [gpu.texture(resource) for _ in range(count)]
    table = gpu.upload(np.array(handles, np.uint64))
    twin = module.both("shade", table, count, grid=(count * 4 // 64,))
    (site,) = (index for index, each in enumerate(twin.sites) if each.kind == FETCH)
    uses, overflows = twin.uses(site), count > twin.twin.layout.pairs
    assert bool(twin.raw_site(site).not_least) == overflows
    assert overflows or len(uses) == count
    for handle, (x, y, *_) in uses.items():
        assert (x[:2], y[:2]) == ((handles.index(handle),) * 2, (0, 3))


def test_every_geometry(gpu, module):
    textures = [
        gpu.texture(gpu.linear(64)),
        gpu.texture(gpu.array(64, 8, flags=gpu_driver.GATHER)),
        gpu.texture(gpu.array(64, 8, 4)),
        gpu.texture(gpu.array(8, 8, 3, gpu_driver.LAYERED)),
        gpu.texture(gpu.array(8, 8, 6, gpu_driver.CUBEMAP), gpu_driver.NORMALIZED),
        gpu.texture(gpu.array(64, 64, levels=5), gpu_driver.NORMALIZED),
    ]
    twin = module.both("geometries", *textures)

    def noted(label, texture, kind=FETCH):
        return twin.uses(ran_at(twin, label, kind))[textures[texture]]

    assert noted("linear", 0) == [(-3, 60, NUMBER), None, None, None, None]
    assert noted("gather", 1, lib.TD_SITE_GATHER)[:2] == [(0, 63, WHOLE), (2.5, 2.5, NUMBER | HALF)]
    assert noted("volume", 2)[1:3] == [(-63, 0, WHOLE), (0.125, 0.125, NUMBER | OTHER | NAN)]
    assert noted("layers", 3)[2:4] == [None, (0, 2, NUMBER)]
    assert [each[:2] for each in noted("cube", 4)[:3]] == [(1, 1), (-0.5, -0.5), (0, 63 / 64)]
    assert noted("level", 5)[4] == (0, 63 / 16, NUMBER)
    assert noted("gradient", 5)[4] == pytest.approx((5 / 1024, 320 / 1024, NUMBER))
    assert twin.steepest == [3 / 16, 4 / 16]


def test_a_surface(gpu, module):
    surface = gpu.surface(gpu.array(32, 8, flags=gpu_driver.SURFACE))
    twin = module.both("paint", surface, grid=(2, 2), block=(16, 4))
    for label, kind in [("read", lib.TD_SITE_SURFACE_READ), ("write", lib.TD_SITE_SURFACE_WRITE)]:
        uses = twin.uses(ran_at(twin, f"surface {label}", kind))
        assert uses == {surface: [(0, 124, NUMBER), (0, 7, NUMBER), None, None, None]}
    assert not twin.crash_notes.misaligned_key


def test_the_variables_are_the_originals(gpu, module):
    def address(part):
        (name,) = (
            each
            for each in Twin(module.image, "variables", gpu.architecture).variables
            if part in each
        )
        found = gpu.variable(module.handle, name)[0]
        assert found, f"the driver does not find {name}"
        return found

    texture = gpu.texture(gpu.array(8, 8))
    gpu.write(address("held"), np.uint64(texture))
    gpu.write(address("offsets"), np.array([100, 200, 300, 400], np.int32))
    twin = module.both("variables", reset=lambda: gpu.write(address("calls"), np.int32(41)))
    assert twin.result[64] == 42 and twin.result[3] - (7 * 5 + 400 + 200) in (0, 1)
    assert gpu.read(address("counter"), 4) == np.int32(128).tobytes()
    atomic = ran_at(twin, "atomic", lib.TD_SITE_ATOMIC)
    assert twin.addresses(atomic) == (address("counter"), address("counter") + 4)


def test_what_is_fused_stays_fused(gpu, module):
    gpu.write(gpu.variable(module.handle, "weights")[0], floats(4))
    module.both("weigh", module.input, 8)
    module.both("halves", gpu.upload(floats(512).astype(np.float16)))
    twin = module.both("fuse", module.input)
    assert twin.addresses(ran_at(twin, "between", LOAD)) == (module.input + 512, module.input + 768)
    a, b, c = module.floats[:192].reshape(3, 64)
    is_fused = (twin.result[:64].view(np.float32) != a * b - c).any()
    assert is_fused == ("debug" not in twin.twin.ptx)


def test_printf_malloc_and_the_maths_library(module, capfd):
    module.both("library", module.input)
    ctypes.CDLL(None).fflush(None)
    assert capfd.readouterr().out == "thread 7\n" * 2


def test_only_global_addresses_are_noted(module):
    twin = module.both("spaces", module.input, shared=256)
    assert twin.addresses(ran_at(twin, "generic", LOAD)) == (module.input + 64, module.input + 240)


def test_a_predicate_and_an_asynchronous_copy(gpu, module):
    twin = module.both("guarded", module.input)
    loads = [twin.addresses(i) for i, each in enumerate(twin.sites) if each.kind == LOAD]
    assert [*filter(None, loads)] == [(module.input + 8, module.input + 48)]
    twin = module.both("staged", module.input)
    loads = [twin.addresses(i) for i, each in enumerate(twin.sites) if each.kind == LOAD]
    assert [*filter(None, loads)] == [(module.input + 32, module.input + 32 + 1024)]


def test_kinds_of_launch(gpu, module):
    module.both("together", module.input, grid=(16,), cooperative=True)
    module.both("crowded", module.input, block=(1024,))
    if gpu.architecture >= 90:
        module.both("clustered", module.input, grid=(4,))


@pytest.mark.parametrize("option", ["-O3", "--use_fast_math", "-Xptxas=--fmad=false"])
def test_random_arithmetic(gpu, tmp_path, option):
    count, texture = 12, gpu.texture(gpu.array(64, 8))
    module = Module(gpu, random_arithmetic(option, count), tmp_path, "-w", option)
    twins = [Twin(module.image, f"k{k}", gpu.architecture) for k in range(count)]
    refused = [each.reason for each in twins if each.obstacle]
    assert len(refused) < count / 2 and all("previous turn" in each for each in refused)
    for twin in (each for each in twins if not each.obstacle):
        module.both(twin.symbol, module.input, texture, 1.3, 5)
