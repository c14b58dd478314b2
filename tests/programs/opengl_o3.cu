// opengl_o3 CASE [ROUTE]: a post-process between OpenGL's passes, which fetches from an image and
// writes a pixel buffer. "each" makes its texture at every mapping and "kept" only once. The other
// cases make the mistake on the line that is marked so. The texture may take a route (routes.cuh).
#include "headless_opengl.cuh"
#include "routes.cuh"
#include "shared_images.cuh"

#include <string>

constexpr int WIDTH = 96, HEIGHT = 64, FRAMES = 4;

struct Pass {
    cudaTextureObject_t scene;
    uchar4 *pixels;
    bool fetches, writes;
} pass;
static uchar4 *own_pixels;

__global__ void post(Pass pass, uchar4 *own)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    uchar4 colour = {};
    if (pass.fetches)
        colour = tex2D<uchar4>(pass.scene, x + 0.5F, y + 0.5F);
    (pass.writes ? pass.pixels : own)[y * WIDTH + x] = colour;
}

template <typename Source> __global__ void routed_post(Source scene, uchar4 *pixels)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    pixels[y * WIDTH + x] = tex2D<uchar4>(scene, x + 0.5F, y + 0.5F);
}

__attribute__((noinline)) static void launch(bool fetches, bool writes)
{
    const dim3 grid(WIDTH / 16, HEIGHT / 16), block(16, 16);
    pass.fetches = fetches;
    pass.writes = writes;
    if (route.empty())
        post<<<grid, block>>>(pass, own_pixels);
    else
        with_source([&](auto scene) {
            bind(pass.scene, scene);
            begin_launch();
            routed_post<<<grid, block, 0, stream>>>(scene, writes ? pass.pixels : own_pixels);
            end_launch();
        });
    CUDA(cudaGetLastError());
}

static void make_objects(cudaGraphicsResource_t *resources)
{
    cudaResourceDesc resource{};
    cudaTextureDesc sampler{};
    size_t size;
    CUDA(cudaGraphicsSubResourceGetMappedArray(&resource.res.array.array, resources[0], 0, 0));
    CUDA(cudaGraphicsResourceGetMappedPointer((void **)&pass.pixels, &size, resources[1]));
    CUDA(cudaCreateTextureObject(&pass.scene, &resource, &sampler, nullptr));
}

int main(int, char **argv)
{
    const std::string mode = argv[1];
    if (!start_opengl())
        return UNAVAILABLE;
    if (argv[2])
        take_route(argv[2]);
    GLuint image, buffer;
    cudaGraphicsResource_t resources[2];
    std::vector<unsigned char> drawn(WIDTH * HEIGHT * 4), shown(drawn.size());
    glCreateTextures(GL_TEXTURE_2D, 1, &image);
    glTextureStorage2D(image, 1, GL_RGBA8, WIDTH, HEIGHT);
    glCreateBuffers(1, &buffer);
    glNamedBufferData(buffer, drawn.size(), nullptr, GL_STREAM_READ);
    CUDA(cudaMalloc(&own_pixels, drawn.size()));
    CUDA(cudaGraphicsGLRegisterImage(&resources[0], image, GL_TEXTURE_2D, 0));
    CUDA(cudaGraphicsGLRegisterBuffer(&resources[1], buffer, 0));
    for (int frame = 0; frame < FRAMES; frame++) {
        for (size_t i = 0; i < drawn.size(); i++)
            drawn[i] = i / 4 % WIDTH + i / 4 / WIDTH + frame;
        glTextureSubImage2D(image, 0, 0, 0, WIDTH, HEIGHT, GL_RGBA, GL_UNSIGNED_BYTE, drawn.data());
        CUDA(cudaGraphicsMapResources(2, resources)); // map
        if (!frame || mode == "each")
            make_objects(resources);
        launch(true, true); // mapped
        if (mode == "each") {
            CUDA(cudaDeviceSynchronize());
            CUDA(cudaDestroyTextureObject(pass.scene));
        }
        CUDA(cudaGraphicsUnmapResources(2, resources)); // unmap
        glGetNamedBufferSubData(buffer, 0, shown.size(), shown.data());
        REQUIRE(shown == drawn);
        if (mode == "late" || mode == "late buffer" || mode == "unused")
            launch(mode == "late", mode == "late buffer"); // late
    }
    CUDA(cudaDeviceSynchronize());
    ready();
    for (cudaGraphicsResource_t each : resources)
        CUDA(cudaGraphicsUnregisterResource(each)); // unregister
    ready();
    if (mode.rfind("resized", 0) == 0)
        launch(mode == "resized", false); // resized
    cudaDeviceSynchronize();
    if (mode != "each")
        cudaDestroyTextureObject(pass.scene);
    return puts("OK") < 0;
}
