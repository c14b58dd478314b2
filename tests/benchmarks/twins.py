"""What one observed launch costs: making a twin, loading it, and running it beside its original."""

import os
import statistics
import time

import numpy as np
from measure import duration
from support import nvcc
from support.gpu_driver import Gpu, Loaded
from support.twins import Twin

SIDE, REPEATS = 2048, 9
SOURCE = """
#define KERNEL(name) extern "C" __global__ void name(float *out, const float *in, \\
                                                     const cudaTextureObject_t *table) { \\
    int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y; \\
    int i = y * gridDim.x * 32 + x;
KERNEL(blur)
    float sum = 0;
    for (int k = 0; k < 25; k++)
        sum += tex2D<float>(*table, x + k % 5 - 1.5f, y + k / 5 - 1.5f);
    out[i] = sum; }
KERNEL(shade) out[i] = tex2D<float>(table[i % 251], x, y); }
KERNEL(copy) out[i] = in[i]; }
"""
WORK = {"blur": "25 fetches a thread", "shade": "251 handles at one site", "copy": "a plain copy"}


def _timed(action, *arguments, **options):
    start = time.perf_counter()
    result = action(*arguments, **options)
    return time.perf_counter() - start, result


def run(bench):
    os.environ["CUDA_CACHE_DISABLE"] = "1"
    gpu = Gpu()
    path = bench.directory / "twins.fatbin"
    image = nvcc.build(SOURCE, path, f"-arch=sm_{gpu.architecture}").read_bytes()
    module, resource = gpu.load(image), gpu.array(SIDE, SIDE)
    table = np.array([gpu.texture(resource) for _ in range(251)], np.uint64)
    arguments = [gpu.upload(bytes(4 * SIDE * SIDE)) for _ in range(2)] + [gpu.upload(table)]
    how = {"grid": (SIDE // 32, SIDE // 8), "block": (32, 8)}
    for symbol, work in WORK.items():
        original = gpu.function(module, symbol)
        making, twin = _timed(Twin, image, symbol, gpu.architecture, 32)
        loading, loaded = _timed(Loaded, gpu, twin, module)
        plain, observed = [], []
        for _ in range(REPEATS):
            plain.append(_timed(gpu.launch, original, arguments, **how)[0])
            given = [*arguments, loaded.prepare()]
            observed.append(_timed(gpu.launch, loaded.function, given, **how)[0])
        name = f"Twin, {SIDE}x{SIDE}, {work}"
        bench.note(f"{name}: rewriting", "No debugger", duration(making))
        bench.note(f"{name}: loading", "No debugger", duration(loading))
        bench.note(f"{name}: a launch", "By hand", duration(statistics.median(plain)))
        bench.note(f"{name}: a launch", "No debugger", duration(statistics.median(observed)))
    gpu.close()
