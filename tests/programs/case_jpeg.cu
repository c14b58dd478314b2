/* Decoded RGB bytes in a one-channel array, fetched at 0..1 through a sampler that counts texels.
 */
#include "case.h"

#include <vector>

constexpr int width = 160, height = 120;

__global__ void copy_red(cudaTextureObject_t tex, unsigned char *red)
{
    int x = threadIdx.x, y = blockIdx.x;
    red[y * width + x] = tex2D<unsigned char>(tex, float(x) / width, float(y) / height);
}

int main()
{
    std::vector<unsigned char> pixels(3 * width * height);
    for (int i = 0; i < 3 * width * height; i++)
        pixels[i] = landscape(i / 3 % width, i / 3 / width, i % 3, width, height);
    cudaTextureObject_t tex =
        make_texture(upload_array(pixels.data(), 3 * width, height), clamping_sampler());

    unsigned char *red = allocate_results<unsigned char>(width * height);
    copy_red<<<height, width>>>(tex, red); // stop here
    TRY(cudaDeviceSynchronize());
    int x = 0.7 * width, y = 0.3 * height;
    return verdict(red[0] == pixels[0] && red[y * width + x] == pixels[0]);
}
