// These kernels are for the tests of twins, which load them with no host program. A comment at a
// line's end names it for a test.
#include <cassert>
#include <cooperative_groups.h>
#include <cstdio>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>

#define KERNEL extern "C" __global__ void
using Texture = cudaTextureObject_t;
using Surface = cudaSurfaceObject_t;

static __device__ __forceinline__ int column()
{
    return blockIdx.x * blockDim.x + threadIdx.x;
}

static __device__ __forceinline__ int row()
{
    return blockIdx.y * blockDim.y + threadIdx.y;
}

static __device__ __forceinline__ float sample(Texture texture, float x, float y)
{
    return tex2D<float>(texture, x, y); // sample
}

KERNEL halve(float *out, Texture texture, int width, int height, int pitch)
{
    int x = column(), y = row();
    if (x >= width || y >= height)
        return;
    float corner = tex2D<float>(texture, 2 * x + 1, 2 * y + 1);         // corner
    out[y * pitch + x] = corner + sample(texture, x + 0.5f, y - 0.25f); // store
}

KERNEL shade(float *out, const Texture *materials, int count)
{
    int i = column();
    out[i] = tex2D<float>(materials[i % count], i % count, i / count);
}

KERNEL geometries(float *out, Texture linear, Texture flat, Texture volume, Texture layers,
                  Texture cube, Texture levels)
{
    int i = column();
    out += 8 * i;
    out[0] = tex1Dfetch<float>(linear, i - 3);                   // linear
    out[1] = tex2Dgather<float4>(flat, i, 2.5f, 0).z;            // gather
    out[2] = tex3D<float>(volume, i, -i, i == 5 ? NAN : 0.125f); // volume
    out[3] = tex2DLayered<float>(layers, 1.5f, 2.5f, i % 3);     // layers
    out[4] = texCubemap<float>(cube, 1, -0.5f, i / 64.f);        // cube
    out[5] = tex2DLod<float>(levels, 0.5f, 0.25f, i / 16.f);     // level
    float2 across = {-3 * (i + 1) / 1024.f, 4 * (i + 1) / 1024.f}, down = {0, 1 / 1024.f};
    out[6] = tex2DGrad<float>(levels, 0.5f, 0.5f, across, down); // gradient
}

KERNEL paint(float *out, Surface surface)
{
    int x = column(), y = row();
    float old = surf2Dread<float>(surface, 4 * x, y, cudaBoundaryModeClamp); // surface read
    surf2Dwrite(old, surface, 4 * x, y, cudaBoundaryModeZero);               // surface write
    out[y * gridDim.x * blockDim.x + x] = old;
}

__device__ int counter;
static __device__ int primes[4] = {2, 3, 5, 7};
__device__ int *chosen = &primes[2];
__constant__ int offsets[4];
__constant__ Texture held;

KERNEL variables(int *out)
{
    static __device__ int calls;
    int i = column();
    atomicAdd(&counter, 1); // atomic
    if (!i)
        out[64] = ++calls;
    out[i] = primes[i % 4] * *chosen + offsets[i % 4] + offsets[1] + int(tex2D<float>(held, 0, 0));
}

__constant__ float weights[4];

// ptxas fuses this product into the loop's sums, but only if the weight is in constant memory.
KERNEL weigh(float *out, const float *in, int count)
{
    int i = column();
    float product = in[i] * weights[1];
    for (int k = 0; k < count; k++)
        out[k * 64 + i] = product - in[k * 64 + i + 64];
}

// A call between the product and the difference would keep them apart.
KERNEL fuse(float *out, const float *in)
{
    int i = column();
    float product, loaded, difference;
    asm volatile("mul.f32 %0, %1, %2;" : "=f"(product) : "f"(in[i]), "f"(in[i + 64]));
    asm volatile("ld.global.f32 %0, [%1];" : "=f"(loaded) : "l"(in + i + 128)); // between
    asm volatile("sub.f32 %0, %1, %2;" : "=f"(difference) : "f"(product), "f"(loaded));
    out[i] = difference;
}

KERNEL halves(__half2 *out, const __half2 *in)
{
    int i = column();
    __half2 product = __hmul2(in[i], in[i + 64]);
    out[i + 64] = in[i];
    out[i] = __hadd2(product, in[i + 128]);
}

KERNEL library(float *out, const float *in)
{
    int i = column();
    assert(out != in);
    float *own = static_cast<float *>(malloc(sizeof(float)));
    *own = sinf(in[i] * 1e9f) + float(cos(in[i] * 1e30));
    out[i] = *const_cast<volatile float *>(own);
    free(own);
    if (i == 7)
        printf("%s %d\n", "thread", i);
}

static __device__ __noinline__ float follow(const volatile float *anywhere)
{
    return *anywhere; // generic
}

KERNEL spaces(float *out, const float *in)
{
    __shared__ float tile[64];
    extern __shared__ float more[];
    int i = threadIdx.x;
    float own[3] = {in[0], in[1], in[2]};
    tile[i] = more[i] = i;
    __syncthreads();
    out[i] = follow(i < 8 ? &tile[63 - i] : i < 16 ? &own[i % 3] : i < 60 ? &in[i] : &more[i - 1]);
}

KERNEL guarded(float *out, const float *in)
{
    int i = column();
    float value = 0;
    asm volatile("{ .reg .pred counter; setp.ge.s32 counter, %2, 10;" // guarded
                 "@!counter ld.global.f32 %0, [%1+-4]; }"
                 : "+f"(value)
                 : "l"(in + i + 3), "r"(i));
    out[i] = value;
}

KERNEL staged(float4 *out, const float4 *in)
{
    __shared__ float4 tile[64];
    __pipeline_memcpy_async(&tile[threadIdx.x], &in[threadIdx.x + 2], sizeof *in); // staged
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
    out[threadIdx.x] = tile[63 - threadIdx.x];
}

KERNEL together(float *out, const float *in)
{
    int i = column(), count = gridDim.x * blockDim.x;
    out[i] = in[i];
    cooperative_groups::this_grid().sync();
    out[count + i] = out[count - 1 - i];
}

#if __CUDA_ARCH__ >= 900
extern "C" __global__ void __cluster_dims__(2) clustered(float *out, const float *in)
{
    __shared__ float tile[64];
    auto cluster = cooperative_groups::this_cluster();
    tile[threadIdx.x] = in[column()];
    cluster.sync();
    out[column()] = cluster.map_shared_rank(tile, cluster.block_rank() ^ 1)[threadIdx.x];
    cluster.sync();
}
#endif

// A block of this size leaves 64 registers to a thread, and this wants more.
extern "C" __global__ void __launch_bounds__(1024) crowded(float *out, const float *in)
{
    float kept[72], sum = 0;
#pragma unroll
    for (int k = 0; k < 72; k++)
        sum += kept[k] = const_cast<const volatile float *>(in)[threadIdx.x + k];
#pragma unroll
    for (int k = 0; k < 72; k++)
        sum = sum * kept[k] - kept[71 - k];
    out[threadIdx.x] = __shfl_xor_sync(~0U, sum, 1);
}
