/* The linker. Its cubin is an ELF header with no sections, and then its first input, a PTX. */
#include "standin.h"

#include <elf.h>

struct CUlinkState_st {
    Elf64_Ehdr *cubin;
};

static const char identity[] = ELFMAG "stand-in";

CUresult cuLinkCreate(unsigned count, CUjit_option *options, void **values, CUlinkState *state)
{
    (void)count, (void)options, (void)values;
    *state = must_allocate(sizeof **state);
    return CUDA_SUCCESS;
}

CUresult cuLinkAddData(CUlinkState state, CUjitInputType type, void *data, size_t size,
                       const char *name, unsigned count, CUjit_option *options, void **values)
{
    (void)name, (void)count, (void)options, (void)values;
    if (state->cubin)
        return CUDA_SUCCESS;
    REQUIRE(type == CU_JIT_INPUT_PTX);
    state->cubin = must_allocate(sizeof *state->cubin + size);
    memcpy(state->cubin->e_ident, identity, sizeof identity);
    state->cubin->e_phoff = sizeof *state->cubin + size;
    memcpy(state->cubin + 1, data, size);
    return CUDA_SUCCESS;
}

CUresult cuLinkComplete(CUlinkState state, void **cubin, size_t *size)
{
    REQUIRE(state->cubin);
    *cubin = state->cubin;
    *size = state->cubin->e_phoff;
    return CUDA_SUCCESS;
}

CUresult cuLinkDestroy(CUlinkState state)
{
    free(state->cubin);
    free(state);
    return CUDA_SUCCESS;
}

const char *unwrap_linked(const char *image)
{
    return image && !strcmp(image, identity) ? image + sizeof(Elf64_Ehdr) : image;
}
