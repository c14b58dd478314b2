// materials_o2 [COUNT]: a renderer whose kernels reach their textures only through tables.
// Texel i of texture n is 1000 * n + i. Textures 0 and 1 are reached by no kernel.
#include "case.h"

#include <vector>

constexpr int WIDTH = 16, HEIGHT = 8, TEXELS = WIDTH * HEIGHT, TEXTURES = 9;

struct Material {
    float tint[4];
    cudaTextureObject_t albedo;
};

struct Scene {
    float exposure, gamma;
    const Material *materials;
    const long *choices; // Each is a small integer, which equals a live handle.
};

__constant__ Material decals[2];
__constant__ const Material *backdrop;
__constant__ cudaTextureObject_t retired; // Its texture is destroyed before the first launch.

__device__ float sample(const Material &material)
{
    return material.tint[0] *
           tex2D<float>(material.albedo, threadIdx.x % WIDTH, threadIdx.x / WIDTH);
}

__global__ void shade(Scene scene, float *out)
{
    const Material &chosen = scene.materials[scene.choices[threadIdx.x] - 1];
    out[threadIdx.x] = scene.exposure * sample(chosen) + sample(decals[1]) + sample(*backdrop);
}

__global__ void never_launched(float *out)
{
    *out = tex2D<float>(retired, 0, 0);
}

template <typename Element> static Element *upload(const std::vector<Element> &all)
{
    Element *copy;
    TRY(cudaMalloc(&copy, all.size() * sizeof(Element)));
    TRY(cudaMemcpy(copy, all.data(), all.size() * sizeof(Element), cudaMemcpyDefault));
    return copy;
}

int main(int argc, char **argv)
{
    std::vector<Material> all;
    std::vector<float> texels(TEXELS);
    std::vector<long> choices(TEXELS);
    for (int n = 0; n < TEXTURES; n++) {
        for (int i = 0; i < TEXELS; i++)
            texels[i] = 1000 * n + i;
        cudaResourceDesc resource = upload_array(texels.data(), WIDTH, HEIGHT);
        all.push_back({{1, 0.5f, 0.25f, 1}, make_texture(resource, clamping_sampler())});
    }
    for (int i = 0; i < TEXELS; i++)
        choices[i] = 1 + i % 3;
    Scene scene = {2, 1, upload<Material>({all[2], all[3], all[4]}), upload(choices)};
    const Material *last = upload<Material>({all[7]});
    float *out = upload(std::vector<float>(TEXELS));
    TRY(cudaMemcpyToSymbol(decals, &all[5], sizeof decals));
    TRY(cudaMemcpyToSymbol(backdrop, &last, sizeof last));
    TRY(cudaMemcpyToSymbol(retired, &all[8].albedo, sizeof retired));
    TRY(cudaDestroyTextureObject(all[8].albedo));
    TRY(cudaDeviceSynchronize());

    for (int i = 0; i < (argc > 1 ? atoi(argv[1]) : 1); i++)
        shade<<<1, TEXELS>>>(scene, out);
    TRY(cudaMemcpy(texels.data(), out, TEXELS * sizeof(float), cudaMemcpyDefault));
    return verdict(texels[4] == 2 * 3004 + 6004 + 7004);
}
