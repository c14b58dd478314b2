"""Runs kernels and their twins on the GPU, with the Driver API through ctypes."""

import ctypes
import struct
from ctypes import byref, c_float, c_int, c_size_t, c_uint, c_uint64, c_void_p

import numpy as np
from texdump.native import lib

#: These are numbers of cuda.h's.
FLOAT, LAYERED, CUBEMAP, SURFACE, GATHER = 0x20, 1, 4, 2, 8
NOT_FOUND, NUM_REGS, DEVICE_MAP, NORMALIZED = 500, 4, 2, 2
JIT_LOG, JIT_LOG_BYTES = 5, 6


class Gpu:
    """A context of its own, whose end frees all that was made in it."""

    def __init__(self):
        self.driver, self.context = ctypes.CDLL("libcuda.so.1"), c_void_p()
        self.call("cuInit", 0)
        self.call("cuCtxCreate_v2", byref(self.context), 0, 0)
        major, minor = (self.get(c_int, "cuDeviceGetAttribute", which, 0) for which in (75, 76))
        self.architecture = 10 * major + minor

    def close(self):
        self.call("cuCtxDestroy_v2", self.context)

    def call(self, name, *arguments):
        result = self.driver[name](*arguments)
        assert not result, f"{name} has returned {result}"

    def get(self, kind, name, *arguments):
        value = kind()
        self.call(name, byref(value), *arguments)
        return value.value

    def write(self, address, data):
        data = bytes(data) if isinstance(data, bytes) else data.tobytes()
        self.call("cuMemcpyHtoD_v2", c_uint64(address), data, c_size_t(len(data)))
        return address

    def upload(self, data):
        size = len(data) if isinstance(data, bytes) else data.nbytes
        return self.write(self.get(c_uint64, "cuMemAlloc_v2", c_size_t(size)), data)

    def read(self, address, size):
        data = ctypes.create_string_buffer(size)
        self.call("cuMemcpyDtoH_v2", data, c_uint64(address), c_size_t(size))
        return data.raw

    def fill(self, array, texels):
        depth, height, width = texels.shape
        source = struct.pack(
            "4QI4x6Q", 0, 0, 0, 0, 1, texels.ctypes.data, 0, 0, 0, 4 * width, height
        )
        target = struct.pack("4QI4x6Q", 0, 0, 0, 0, 3, 0, 0, array, 0, 0, 0)
        self.call("cuMemcpy3D_v2", source + target + struct.pack("3Q", 4 * width, height, depth))

    def array(self, width, height, depth=0, flags=0, levels=0):
        """An array of random floats, as a CUDA_RESOURCE_DESC."""
        shape = struct.pack("3Q3I4x", width, height, depth, FLOAT, 1, flags)
        if levels:
            made = self.get(c_uint64, "cuMipmappedArrayCreate", shape, levels)
            get = "cuMipmappedArrayGetLevel"
            arrays = [self.get(c_uint64, get, c_uint64(made), level) for level in range(levels)]
        else:
            arrays = [made := self.get(c_uint64, "cuArray3DCreate_v2", shape)]
        for level, array in enumerate(arrays):
            self.fill(array, floats(depth or 1, height >> level, width >> level))
        return struct.pack("I4xQ128x", bool(levels), made)

    def linear(self, count):
        return struct.pack("I4xQ2IQ112x", 2, self.upload(floats(count)), FLOAT, 1, 4 * count)

    def texture(self, resource, flags=0):
        sampler = struct.pack("7I3f64x", 1, 1, 1, 0, flags, 0, 0, 0, 0, 8)
        return self.get(c_uint64, "cuTexObjectCreate", resource, sampler, None)

    def surface(self, resource):
        return self.get(c_uint64, "cuSurfObjectCreate", resource)

    def load(self, image):
        module, log = c_void_p(), ctypes.create_string_buffer(4096)
        options = (c_int * 2)(JIT_LOG, JIT_LOG_BYTES), (c_uint64 * 2)(ctypes.addressof(log), 4096)
        result = self.driver.cuModuleLoadDataEx(byref(module), image, 2, *options)
        assert not result, (result, log.value)
        return module

    def function(self, module, symbol):
        return c_void_p(self.get(c_void_p, "cuModuleGetFunction", module, symbol.encode()))

    def registers(self, function):
        return self.get(c_int, "cuFuncGetAttribute", NUM_REGS, function)

    def variable(self, module, name):
        """Its address and its size, or zeros."""
        address, size = c_uint64(), c_size_t()
        result = self.driver.cuModuleGetGlobal_v2(
            byref(address), byref(size), module, name.encode()
        )
        assert result in (0, NOT_FOUND)
        return (0, 0) if result else (address.value, size.value)

    def launch(self, function, arguments, grid=(1,), block=(64,), shared=0, cooperative=False):
        """A plain int is passed as 64 bits, which also serves for a parameter of 32."""
        kinds = {int: c_uint64, float: c_float, bytes: ctypes.create_string_buffer}
        values = [kinds[type(each)](each) for each in arguments]
        pointers = (c_void_p * len(values))(*map(ctypes.addressof, values))
        sizes = (*grid, 1, 1)[:3] + (*block, 1, 1)[:3]
        name = "cuLaunchCooperativeKernel" if cooperative else "cuLaunchKernel"
        self.call(name, function, *sizes, c_uint(shared), None, pointers, None)
        self.call("cuCtxSynchronize")


_random = np.random.default_rng(1)


def floats(*shape):
    return _random.uniform(0.5, 1.5, shape).astype(np.float32)


class Loaded:
    """A twin on the GPU, which shares the variables of the original's module."""

    def __init__(self, gpu, twin, original):
        self.gpu, self.twin, self.sites, self.original = gpu, twin, twin.sites, original
        self.module = gpu.load(twin.ptx.encode())
        self.function = gpu.function(self.module, twin.symbol)
        self.probes = lib.TD_ANCHORS * lib.TD_NEIGHBOURS
        self.pairs_at = ctypes.sizeof(lib.td_raw_head) + 16 * len(self.sites)
        self.probes_at = self.pairs_at + twin.layout.pairs * ctypes.sizeof(lib.td_raw_pair)
        self.size = self.probes_at + len(self.sites) * self.probes * ctypes.sizeof(lib.td_raw_probe)
        self.address = gpu.upload(bytes(self.size))
        size = ctypes.sizeof(lib.td_crash_notes)
        host = gpu.get(c_void_p, "cuMemHostAlloc", c_size_t(size), DEVICE_MAP)
        self.crash_notes = lib.td_crash_notes.from_address(host)

    def prepare(self):
        """Clears the notes, copies the constants, and returns the twin's own argument."""
        gpu, host = self.gpu, ctypes.addressof(self.crash_notes)
        ctypes.memset(host, 0, ctypes.sizeof(self.crash_notes))
        words = [gpu.write(self.address, bytes(self.size))]
        words.append(gpu.get(c_uint64, "cuMemHostGetDevicePointer_v2", c_void_p(host), 0))
        for name, variable in self.twin.variables.items():
            address, size = gpu.variable(self.original, name)
            assert address or variable.is_optional, f"the driver does not find {name}"
            if variable.is_copied:
                gpu.write(gpu.variable(self.module, name)[0], gpu.read(address, size))
            words.append(address)
        return struct.pack(f"{len(words)}Q", *words)

    def launch(self, arguments, **how):
        self.gpu.launch(self.function, [*arguments, self.prepare()], **how)
        self.notes = self.gpu.read(self.address, self.size)

    def _values(self, site, words):
        floats_at = [self.sites[site].coordinate_type == lib.TD_TYPE_FLOAT32] * 3 + [False, True]
        return [*map(from_ordered, words, floats_at)]

    def uses(self, site):
        """For each handle, each axis's least and greatest value and what was seen there."""
        found = {}
        for raw in (lib.td_raw_pair * self.twin.layout.pairs).from_buffer_copy(
            self.notes, self.pairs_at
        ):
            if raw.key >> 32 == site + 1:
                least = self._values(site, [~each & 0xFFFFFFFF for each in raw.not_least])
                seen = [raw.seen >> axis * lib.TD_SEEN_BITS & 63 for axis in range(5)]
                axes = zip(least, self._values(site, raw.greatest), seen)
                handle = raw.upper_half << 32 | raw.key & 0xFFFFFFFF
                assert handle not in found
                found[handle] = [each if each[2] else None for each in axes]
                self.steepest = [from_ordered(each, True) for each in raw.steepest]
        return found

    def raw_site(self, site):
        return lib.td_raw_site.from_buffer_copy(
            self.notes, ctypes.sizeof(lib.td_raw_head) + 16 * site
        )

    def addresses(self, site):
        """The first byte that it reached, and the one after the last; or None."""
        raw = self.raw_site(site)
        return (
            (~raw.not_least % 2**64, raw.greatest + self.sites[site].bytes)
            if raw.not_least
            else None
        )

    def probe(self, site, anchor, neighbour):
        """Its visits, its handle or address, and its coordinates."""
        index = site * self.probes + anchor * lib.TD_NEIGHBOURS + neighbour
        at = self.probes_at + index * ctypes.sizeof(lib.td_raw_probe)
        raw = lib.td_raw_probe.from_buffer_copy(self.notes, at)
        return raw.visits, raw.subject, self._values(site, raw.at)[: self.sites[site].axes]


def from_ordered(word, is_float):
    if not is_float:
        return word - 2**31
    return struct.unpack("f", struct.pack("I", word ^ 2**31 if word >> 31 else ~word % 2**32))[0]
