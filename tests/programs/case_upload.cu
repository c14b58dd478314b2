/* Twenty floats behind a texture reference, which only the Driver API still has. */
#define CUDA_ENABLE_DEPRECATED
#include "case.h"
#include "scene.h"

static const char kernel[] = R"(
.version 7.0
.target sm_75
.address_size 64
.global .texref tex;
.visible .entry fetch(.param .u64 results)
{
    .reg .u32 i;
    .reg .u64 out, offset;
    .reg .f32 x, y, r, g, b, a;
    mov.u32 i, %tid.x;
    cvt.rn.f32.u32 x, i;
    mov.f32 y, 0f00000000;
    tex.2d.v4.f32.f32 {r, g, b, a}, [tex, {x, y}];
    ld.param.u64 out, [results];
    mul.wide.u32 offset, i, 4;
    add.u64 out, out, offset;
    st.f32 [out], r;
    ret;
}
)";

int main()
{
    float hostArray[20];
    for (int i = 0; i < 20; i++)
        hostArray[i] = 10 + i;
    cudaArray *array = upload_array(hostArray, 20, 1).res.array.array;

    CUmodule module;
    CUtexref tex;
    CUfunction fetch;
    CHECK(cuModuleLoadData(&module, kernel));
    CHECK(cuModuleGetFunction(&fetch, module, "fetch"));
    CHECK(cuModuleGetTexRef(&tex, module, "tex"));
    CHECK(cuTexRefSetArray(tex, (CUarray)array, CU_TRSA_OVERRIDE_FORMAT));
    CHECK(cuTexRefSetAddressMode(tex, 0, CU_TR_ADDRESS_MODE_CLAMP));
    CHECK(cuTexRefSetAddressMode(tex, 1, CU_TR_ADDRESS_MODE_CLAMP));

    float *results = allocate_results<float>(20);
    void *arguments[] = {&results};
    CHECK(cuLaunchKernel(fetch, 1, 1, 1, 20, 1, 1, 0, nullptr, arguments, nullptr)); // stop here
    TRY(cudaDeviceSynchronize());
    bool equal = true;
    for (int i = 0; i < 20; i++)
        equal &= results[i] == 10 + i;
    return verdict(equal);
}
