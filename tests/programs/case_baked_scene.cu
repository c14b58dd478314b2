/* A renderer whose baked maps are known only by the handles in its vectors. */
#include "case.h"

#include <vector>

constexpr int side = 64;
constexpr float unused = -1000;

__global__ void shade(cudaTextureObject_t positions, cudaTextureObject_t normals,
                      cudaTextureObject_t colours, float *light)
{
    float u = 1.5f, v = 0.5f; /* wraps to the centre */
    float4 position = tex2D<float4>(positions, u, v);
    *light = position.z + tex2D<float4>(normals, u, v).z * tex2D<float4>(colours, u, v).x;
}

class Renderer
{
  public:
    void bake(float radius);
    float render(size_t mesh);

  private:
    static cudaTextureObject_t upload(const std::vector<float4> &texels);
    std::vector<cudaTextureObject_t> positions, normals, colours;
};

cudaTextureObject_t Renderer::upload(const std::vector<float4> &texels)
{
    cudaTextureDesc sampler{};
    sampler.addressMode[0] = sampler.addressMode[1] = cudaAddressModeWrap;
    sampler.normalizedCoords = 1;
    return make_texture(upload_array(texels.data(), side, side), sampler);
}

/* The front of a sphere. */
void Renderer::bake(float radius)
{
    std::vector<float4> position(side * side, {unused, unused, unused, 0});
    std::vector<float4> normal(side * side), colour(side * side);
    for (int i = 0; i < side * side; i++) {
        float x = (i % side - side / 2) / 28.0f, y = (i / side - side / 2) / 28.0f;
        if (x * x + y * y >= 1)
            continue;
        float z = sqrtf(1 - x * x - y * y);
        position[i] = {radius * x, radius * y, radius * z, 0};
        normal[i] = {x, y, z, 0};
        colour[i] = {0.5f, 0.5f + x / 2, 0.5f + y / 2, 0};
    }
    positions.push_back(upload(position));
    normals.push_back(upload(normal));
    colours.push_back(upload(colour));
}

float Renderer::render(size_t mesh)
{
    float *light = allocate_results<float>(1);
    shade<<<1, 1>>>(positions[mesh], normals[mesh], colours[mesh], light); // stop here
    TRY(cudaDeviceSynchronize());
    return *light;
}

int main()
{
    Renderer renderer;
    renderer.bake(2);
    renderer.bake(5);
    return verdict(renderer.render(1) == 5.5f);
}
