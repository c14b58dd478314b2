/* Packed BGR with the row length where the pitch belongs: harmless only if the two are equal. */
#include "case.h"

#include <cstring>
#include <vector>

enum class Mistake {
    upload,
    descriptor
};

__global__ void read_all(cudaTextureObject_t tex, unsigned char *bytes, int row)
{
    for (int x = threadIdx.x; x < row; x += blockDim.x)
        bytes[blockIdx.x * row + x] = tex2D<unsigned char>(tex, x, blockIdx.x);
}

static std::vector<unsigned char> paint(int side)
{
    std::vector<unsigned char> pixels(3 * side * side);
    for (int i = 0; i < 3 * side * side; i++)
        pixels[i] = landscape(i / 3 % side, i / 3 / side, 2 - i % 3, side, side);
    return pixels;
}

static cudaTextureObject_t upload(int side, Mistake mistake)
{
    size_t row = 3 * side, pitch;
    void *memory = allocate_pitched(row, side, &pitch);
    TRY(cudaMemcpy2D(memory, mistake == Mistake::upload ? row : pitch, paint(side).data(), row, row,
                     side, cudaMemcpyHostToDevice));
    if (mistake == Mistake::descriptor)
        pitch = (row + 31) / 32 * 32; /* the least that the driver accepts */
    return make_texture(describe_pitched<unsigned char>(memory, row, side, pitch),
                        clamping_sampler());
}

static bool reads_back(cudaTextureObject_t tex, int side)
{
    std::vector<unsigned char> pixels = paint(side);
    unsigned char *bytes = allocate_results<unsigned char>(pixels.size());
    read_all<<<side, 128>>>(tex, bytes, 3 * side);
    TRY(cudaDeviceSynchronize());
    return std::memcmp(bytes, pixels.data(), pixels.size()) == 0;
}

int main()
{
    std::vector<unsigned char> pixels = paint(300);
    cudaTextureObject_t large = upload(512, Mistake::upload);
    cudaTextureObject_t uploaded = upload(300, Mistake::upload);
    cudaTextureObject_t described = upload(300, Mistake::descriptor);
    bool works = reads_back(large, 512); // stop here
    return verdict(works && !reads_back(uploaded, 300) && !reads_back(described, 300));
}
