// The fetch kernel reads a texture through the texture unit, as the program's kernels do, and
// stores the results for the plugin. fetch_job.h describes its parameter. compile.c has NVRTC
// compile one variant for each TD_SHAPE, TD_VECTOR and TD_GRADIENT.
#include "fetch_job.h"

typedef TD_VECTOR vector;

// Inverts the hardware's choice of face; s and t run from -1 to 1 across it.
__device__ static float3 cube_direction(uint32_t face, float s, float t)
{
    switch (face) {
    case 0:
        return make_float3(1, -t, -s);
    case 1:
        return make_float3(-1, -t, s);
    case 2:
        return make_float3(s, 1, t);
    case 3:
        return make_float3(s, -1, -t);
    case 4:
        return make_float3(s, -t, 1);
    default:
        return make_float3(-s, -t, -1);
    }
}

// Returns the fetch at the centre of texel i of the job's box, in which x runs fastest.
__device__ static td_point centre(const td_fetch_job &job, uint32_t i)
{
    td_point point = job.point;
    point.index = job.origin[0] + i % job.extent[0];
    for (int axis = 0; axis < 3; axis++) {
        point.at[axis] = (job.origin[axis] + i % job.extent[axis] + 0.5f) / job.unit[axis];
        i /= job.extent[axis];
    }
    if (TD_SHAPE == TD_FETCH_CUBE || TD_SHAPE == TD_FETCH_CUBE_LAYERED) {
        float3 direction = cube_direction(job.face, 2 * point.at[0] - 1, 2 * point.at[1] - 1);
        point.at[0] = direction.x;
        point.at[1] = direction.y;
        point.at[2] = direction.z;
    }
    return point;
}

// FETCH calls the Grad, Lod or plain form of a fetch function. `gradient` is one of the GRADIENT
// macros, which turn three floats into the type that the Grad form takes.
#if TD_GRADIENT
#define FETCH(name, gradient, ...)                                                                 \
    name##Grad<vector>(texture, __VA_ARGS__, gradient(point.dx), gradient(point.dy))
#else
#define FETCH(name, gradient, ...)                                                                 \
    (point.has_lod ? name##Lod<vector>(texture, __VA_ARGS__, point.lod)                            \
                   : name<vector>(texture, __VA_ARGS__))
#endif
#define GRADIENT_1D(d) (d)[0]
#define GRADIENT_2D(d) make_float2((d)[0], (d)[1])
#define GRADIENT_3D(d) make_float4((d)[0], (d)[1], (d)[2], 0)

__device__ static vector fetch(cudaTextureObject_t texture, const td_point &point)
{
    float u = point.at[0], v = point.at[1], w = point.at[2];
    switch (TD_SHAPE) {
    case TD_FETCH_LINEAR:
        return tex1Dfetch<vector>(texture, point.index);
    case TD_FETCH_1D:
        return FETCH(tex1D, GRADIENT_1D, u);
    case TD_FETCH_2D:
        return FETCH(tex2D, GRADIENT_2D, u, v);
    case TD_FETCH_3D:
        return FETCH(tex3D, GRADIENT_3D, u, v, w);
    case TD_FETCH_CUBE:
        return FETCH(texCubemap, GRADIENT_3D, u, v, w);
    case TD_FETCH_1D_LAYERED:
        return FETCH(tex1DLayered, GRADIENT_1D, u, point.layer);
    case TD_FETCH_2D_LAYERED:
        return FETCH(tex2DLayered, GRADIENT_2D, u, v, point.layer);
    case TD_FETCH_CUBE_LAYERED:
        return FETCH(texCubemapLayered, GRADIENT_3D, u, v, w, point.layer);
    default:
        return tex2Dgather<vector>(texture, u, v, point.component);
    }
}

// Only these shapes have a fetch that reports residency.
__device__ static bool is_resident(cudaTextureObject_t texture, const td_point &point)
{
    float u = point.at[0], v = point.at[1], w = point.at[2];
    bool resident = true;
    if (TD_SHAPE == TD_FETCH_2D)
        tex2DLod<vector>(texture, u, v, point.lod, &resident);
    else if (TD_SHAPE == TD_FETCH_3D)
        tex3DLod<vector>(texture, u, v, w, point.lod, &resident);
    else if (TD_SHAPE == TD_FETCH_2D_LAYERED)
        tex2DLayeredLod<vector>(texture, u, v, point.layer, point.lod, &resident);
    return resident;
}

extern "C" __global__ void texdump_fetch(const td_fetch_job job)
{
    uint32_t i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= job.extent[0] * job.extent[1] * job.extent[2])
        return;
    td_point point = job.centres ? centre(job, i) : job.point;
    if (job.holes) {
        reinterpret_cast<unsigned char *>(job.out)[i] = !is_resident(job.texture, point);
        return;
    }
    vector value = fetch(job.texture, point);
    uint32_t bits[4];
    memcpy(bits, &value, sizeof bits);
    for (uint32_t channel = 0; channel < job.channels; channel++) {
        uint32_t at = i * job.channels + channel;
        if (job.channel_bytes == 4)
            reinterpret_cast<uint32_t *>(job.out)[at] = bits[channel];
        else if (job.channel_bytes == 2)
            reinterpret_cast<unsigned short *>(job.out)[at] = bits[channel];
        else
            reinterpret_cast<unsigned char *>(job.out)[at] = bits[channel];
    }
}
