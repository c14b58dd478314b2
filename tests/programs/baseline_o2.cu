// What people write by hand without texdump. Each form prints the seconds that the dump took.
//   baseline OUT.png SCENE               the scene's first texture, a 2D array of uchar4
//   baseline OUT.raw WIDTH HEIGHT DEPTH  a volume of floats; then the seconds for the write alone
//   baseline pinned WIDTH HEIGHT DEPTH   no dump: only a copy of it, a slice at a time
#include "scene.h"
#include "volume.cuh"

#include <chrono>
#include <cstring>

#define STB_IMAGE_WRITE_IMPLEMENTATION
#include <stb_image_write.h>

static double now()
{
    using namespace std::chrono;
    return duration<double>(steady_clock::now().time_since_epoch()).count();
}

static bool dump_picture(cudaArray_t array, const char *path)
{
    double start = now();
    cudaExtent size;
    TRY(cudaArrayGetInfo(nullptr, &size, nullptr, array));
    size_t row = size.width * 4;
    void *pixels = malloc(row * size.height);
    TRY(cudaMemcpy2DFromArray(pixels, row, array, 0, 0, row, size.height, cudaMemcpyDeviceToHost));
    bool written = stbi_write_png(path, size.width, size.height, 4, pixels, row);
    free(pixels);
    std::printf("%f\n", now() - start);
    return written;
}

static bool dump_volume(cudaArray_t array, const char *path)
{
    double start = now();
    cudaMemcpy3DParms copy{};
    TRY(cudaArrayGetInfo(nullptr, &copy.extent, nullptr, array));
    size_t row = copy.extent.width * 4, bytes = row * copy.extent.height * copy.extent.depth;
    copy.srcArray = array;
    copy.dstPtr = make_cudaPitchedPtr(malloc(bytes), row, copy.extent.width, copy.extent.height);
    copy.kind = cudaMemcpyDeviceToHost;
    TRY(cudaMemcpy3D(&copy));
    double copied = now();
    FILE *file = fopen(path, "wb");
    bool written = file && fwrite(copy.dstPtr.ptr, bytes, 1, file) == 1 && fclose(file) == 0;
    double end = now();
    std::printf("%f %f\n", end - start, end - copied);
    return written;
}

static bool copy_pinned(cudaArray_t array)
{
    void *slice;
    cudaMemcpy3DParms copy{};
    TRY(cudaArrayGetInfo(nullptr, &copy.extent, nullptr, array));
    size_t row = copy.extent.width * 4, depth = copy.extent.depth;
    TRY(cudaMallocHost(&slice, row * copy.extent.height));
    copy.srcArray = array;
    copy.dstPtr = make_cudaPitchedPtr(slice, row, copy.extent.width, copy.extent.height);
    copy.kind = cudaMemcpyDeviceToHost;
    copy.extent.depth = 1;
    double start = now();
    for (; copy.srcPos.z < depth; copy.srcPos.z++)
        TRY(cudaMemcpy3D(&copy));
    return std::printf("%f\n", now() - start) > 0;
}

int main(int argc, char **argv)
{
    TRY(cudaFree(nullptr));
    if (argc == 3)
        return !dump_picture(reinterpret_cast<cudaArray_t>(scene_load(argv[2]).arrays[0]), argv[1]);
    cudaArray_t volume = make_volume(argv + 2).resource.res.array.array;
    return !(strcmp(argv[1], "pinned") ? dump_volume(volume, argv[1]) : copy_pinned(volume));
}
