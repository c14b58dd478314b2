// typed_tables SCENE: launches a kernel whose parameters the debug information describes, as it
// does for a program that nvcc has built: by a host function with the kernel's symbol.
#include "scene.h"

#include <cstdio>
#include <cstring>
#include <vector>

struct Material {
    CUtexObject albedo;
    unsigned long kind; // It equals a live handle.
    const float *weights;
};

struct Vertex {
    long from, to;
};

struct Tint {
    float red, green;
};

struct World {
    bool is_lit;
    const Material *materials;
    Vertex *vertices;
    Tint tint;
    short sizes[2];
    const char *label;
};

void shade(World world, Material *pooled, CUsurfObject target, int frame, double gain)
{
    (void)world, (void)pooled, (void)target, (void)frame, (void)gain;
}

#define SHADE "_Z5shade5WorldP8Materialyid"

static const char ptx[] = ".version 7.0\n.target sm_50\n.address_size 64\n.visible .entry " SHADE
                          "(.param .align 8 .b8 a[48], .param .u64 b, .param .u64 c, "
                          ".param .u32 d, .param .f64 e) { ret; }";

template <typename Element> static Element *upload(const std::vector<Element> &all, size_t size)
{
    CUdeviceptr address;
    std::vector<char> bytes(size, 'x');
    std::memcpy(bytes.data(), all.data(), all.size() * sizeof(Element));
    CHECK(cuMemAlloc(&address, size));
    CHECK(cuMemcpyHtoD(address, bytes.data(), size));
    return reinterpret_cast<Element *>(address);
}

int main(int, char **argv)
{
    use_primary_context(0);
    scene made = scene_load(argv[1]);
    const CUtexObject *textures = made.textures;
    const auto *weights = reinterpret_cast<const float *>(made.pointers[6]);
    std::vector<Material> materials = {{textures[1], textures[0], nullptr},
                                       {textures[8], textures[0], nullptr},
                                       {textures[2], textures[0], weights},
                                       {textures[1], textures[0], weights},
                                       {textures[7], textures[0], nullptr}};
    World everything;
    std::memset(&everything, 0xAB, sizeof everything);
    everything.is_lit = true;
    everything.materials = upload(materials, materials.size() * sizeof(Material));
    everything.vertices = upload<Vertex>({{1, 2}, {3, 4}}, 2 * sizeof(Vertex));
    everything.tint = {0.1F, 2};
    everything.sizes[0] = 600;
    everything.sizes[1] = -4;
    everything.label = "on the host";
    // Two materials lie at the start of a pool, and indices follow at its next 256 bytes.
    std::vector<unsigned long> words = {textures[3], 0, 0, textures[4]};
    words.resize(32);
    words.resize(200, textures[0]);
    auto *pool = upload(words, 1 << 20);

    CUtexObject pooled = textures[0]; // It has the name of a parameter.
    (void)pooled;
    CUmodule module;
    CUfunction kernel;
    int number = 2;
    double factor = 0.25;
    void *arguments[] = {&everything, &pool, &made.surfaces[5], &number, &factor};
    CHECK(cuModuleLoadData(&module, ptx));
    CHECK(cuModuleGetFunction(&kernel, module, SHADE));
    CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
    CHECK(cuCtxSynchronize());
    return scene_verify(&made) || std::puts("OK") < 0;
}
