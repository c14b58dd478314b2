// What the OpenGL and the Vulkan program have in common. Each makes images with its own API, and
// maps them into CUDA. Both stop in ready() and in a kernel, and check what that kernel fetched.
#include <cuda_runtime.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0 : exit(fprintf(stderr, "line %d: %s\n", __LINE__, #condition) > 0))
#define CUDA(call) REQUIRE((call) == cudaSuccess)

// The status by which a program tells the tests that this machine lacks its API.
constexpr int UNAVAILABLE = 77;
constexpr int MOST_IMAGES = 16;

struct Shape {
    // A volume has a depth. The other images have 0, and count their faces among their layers.
    unsigned width, height, depth, layers, levels, texel_bytes;

    unsigned side(unsigned length, unsigned level) const
    {
        return std::max(length >> level, 1U);
    }
};

// By image: a texture over all its levels, a surface over the first, and the arrays behind them.
// Where the API gives no such thing, it is 0.
cudaTextureObject_t textures[MOST_IMAGES];
cudaSurfaceObject_t surfaces[MOST_IMAGES];
cudaMipmappedArray_t mipmapped[MOST_IMAGES];
cudaArray_t arrays[MOST_IMAGES];
// Buffers of the graphics API, with the bytes of the first images.
constexpr int BUFFERS = 4;
unsigned char *buffers[BUFFERS];

// The tests work out the same bytes.
static std::vector<unsigned char> bytes_of(int image, const Shape &shape, unsigned level)
{
    std::vector<unsigned char> bytes(
        shape.side(shape.width, level) * shape.side(shape.height, level) *
        shape.side(shape.depth, level) * shape.layers * shape.texel_bytes);
    for (size_t i = 0; i < bytes.size(); i++)
        bytes[i] = i * 7 + i / 251 * 13 + image * 31 + level * 17;
    return bytes;
}

static cudaTextureObject_t texture_over(const cudaResourceDesc &resource, unsigned levels)
{
    cudaTextureDesc sampler{};
    cudaTextureObject_t texture;
    sampler.normalizedCoords = 1;
    sampler.maxMipmapLevelClamp = levels - 1;
    std::fill_n(sampler.addressMode, 3, cudaAddressModeClamp);
    CUDA(cudaCreateTextureObject(&texture, &resource, &sampler, nullptr));
    return texture;
}

static void make_objects(int image, const Shape &shape)
{
    cudaResourceDesc first{}, all{cudaResourceTypeMipmappedArray};
    first.res.array.array = arrays[image];
    all.res.mipmap.mipmap = mipmapped[image];
    textures[image] = texture_over(mipmapped[image] ? all : first, shape.levels);
    CUDA(cudaCreateSurfaceObject(&surfaces[image], &first));
}

static void destroy_objects(int image)
{
    CUDA(cudaDestroyTextureObject(textures[image]));
    CUDA(cudaDestroySurfaceObject(surfaces[image]));
}

extern "C" __attribute__((noinline)) void ready()
{
    asm("");
}

__global__ void look(cudaTextureObject_t image, cudaSurfaceObject_t surface, uchar4 *seen)
{
    seen[0] = tex2DLod<uchar4>(image, 0, 0, 0); // in the kernel
    seen[1] = surf2Dread<uchar4>(surface, 4, 0);
}

// Image 0 must be flat, with four bytes a texel.
static void check_first_texels(const Shape &shape)
{
    unsigned char *seen;
    CUDA(cudaMallocHost(&seen, 8));
    look<<<1, 1>>>(textures[0], surfaces[0], reinterpret_cast<uchar4 *>(seen));
    CUDA(cudaDeviceSynchronize());
    REQUIRE(std::equal(seen, seen + 8, bytes_of(0, shape, 0).begin()));
    CUDA(cudaFreeHost(seen));
}
