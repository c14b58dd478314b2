// stub_parameters SCENE: launches a kernel that is described as by nvcc's host function, whose
// parameters have neither their names nor their typedefs. Only this file's text has those.
#include "scene.h"

#include <cstdio>

#define cudaTextureObject_t unsigned long long
#define live __cuda_0
#define dead __cuda_1
#define unset __cuda_2
#define frame __cuda_3

void blur(cudaTextureObject_t live, cudaTextureObject_t dead /* It has been destroyed. */,
          cudaTextureObject_t unset, unsigned long long frame)
{
    (void)live, (void)dead, (void)unset, (void)frame;
}

#define BLUR "_Z4bluryyyy"

static const char ptx[] = ".version 7.0\n.target sm_50\n.address_size 64\n.visible .entry " BLUR
                          "(.param .u64 a, .param .u64 b, .param .u64 c, .param .u64 d) { ret; }";

int main(int, char **argv)
{
    use_primary_context(0);
    scene made = scene_load(argv[1]);
    unsigned long long zero = 0, count = 1000;
    void *arguments[] = {&made.textures[0], &made.textures[1], &zero, &count};
    CUmodule module;
    CUfunction kernel;
    CHECK(cuModuleLoadData(&module, ptx));
    CHECK(cuModuleGetFunction(&kernel, module, BLUR));
    CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
    CHECK(cuCtxSynchronize());
    return scene_verify(&made) || std::puts("OK") < 0;
}
