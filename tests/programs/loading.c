/*
 * loading WAY IMAGE KERNEL STEP...: loads the file IMAGE in the way that WAY names, and overwrites
 * and frees what it gave the driver. Then it takes these steps with KERNEL, which has three 64-bit
 * parameters:
 *
 *   copy         Has it copy 1, 2 and then 3 from one buffer to another.
 *   live, dead   Gives it a texture as its last argument, which for "dead" has been destroyed.
 *   first        Gives it a live texture as its first argument, and a dead one as its last.
 *   reset        Resets the device, which only a library's kernel survives.
 *   reload WAY IMAGE KERNEL
 *                Unloads it, and loads another, which has to get the same handle.
 *   beside WAY IMAGE KERNEL
 *                Loads another, and keeps the last one loaded.
 */
#include "launching.h"

#include <fatbinary_section.h>
#include <stdio.h>
#include <stdlib.h>

#define LONGEST_IMAGE 0x100000

static const char built_in[] = PTX_HEAD KERNEL_OF_3("take");
static CUcontext context;
static CUmodule module;
static CUlibrary library;
static CUfunction kernel;

static void load_image(const char *way, const char *path, const void *image)
{
    __fatBinC_Wrapper_t wrapper = {FATBINC_MAGIC, FATBINC_VERSION, image, NULL};
    __typeof__(cuModuleLoadData) *privately;
    void *symbol = dlsym(RTLD_DEFAULT, "standin_load_privately");
    memcpy(&privately, &symbol, sizeof symbol);
    module = NULL;
    library = NULL;
    if (!strcmp(way, "data"))
        CHECK(cuModuleLoadData(&module, image));
    else if (!strcmp(way, "built-in"))
        CHECK(cuModuleLoadData(&module, built_in));
    else if (!strcmp(way, "ex"))
        CHECK(cuModuleLoadDataEx(&module, image, 0, NULL, NULL));
    else if (!strcmp(way, "fat"))
        CHECK(cuModuleLoadFatBinary(&module, image));
    else if (!strcmp(way, "file"))
        CHECK(cuModuleLoad(&module, path));
    else if (!strcmp(way, "private"))
        CHECK(privately(&module, image));
    else if (!strcmp(way, "library-file"))
        CHECK(cuLibraryLoadFromFile(&library, path, NULL, NULL, 0, NULL, NULL, 0));
    else
        CHECK(cuLibraryLoadData(&library, strcmp(way, "runtime") ? image : &wrapper, NULL, NULL, 0,
                                NULL, NULL, 0));
}

/* The driver is given a copy of the file, so that this too can be removed. */
static void load(char **words)
{
    const char *way = words[0], *name = words[2], *path = "loaded.image";
    char *image = calloc(LONGEST_IMAGE, 1);
    FILE *from = fopen(words[1], "rb"), *to = fopen(path, "wb");
    if (!image || !from || !to || !fwrite(image, fread(image, 1, LONGEST_IMAGE - 1, from), 1, to) ||
        fclose(from) || fclose(to))
        exit(1);
    load_image(way, path, image);
    explicit_bzero(image, LONGEST_IMAGE);
    free(image);
    remove(path);
    if (!strcmp(way, "library-module"))
        CHECK(cuLibraryGetModule(&module, library));
    if (module)
        CHECK(cuModuleGetFunction(&kernel, module, name));
    else
        CHECK(cuLibraryGetKernel((CUkernel *)&kernel, library, name));
    if (!strcmp(way, "runtime"))
        CHECK(cuKernelGetFunction(&kernel, (CUkernel)kernel));
}

static void reload(char **words)
{
    CUfunction before = kernel;
    CHECK(library ? cuLibraryUnload(library) : cuModuleUnload(module));
    load(words);
    if (kernel != before)
        exit(1);
}

static void copy(void)
{
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    CUdeviceptr from, to;
    size_t size = 64;
    CHECK(cuMemAlloc(&from, size));
    CHECK(cuMemAlloc(&to, size));
    CHECK(cuMemsetD8(to, 0, size));
    for (int value = 1; value <= 3; value++) {
        CHECK(cuMemsetD8(from, value, size));
        LAUNCH(kernel, stream, &to, &from, &size);
        CHECK(cuCtxSynchronize());
    }
}

static CUtexObject texture_over(CUdeviceptr memory, size_t size)
{
    CUDA_RESOURCE_DESC resource = {.resType = CU_RESOURCE_TYPE_LINEAR,
                                   .res.linear = {memory, CU_AD_FORMAT_FLOAT, 1, size}};
    CUtexObject texture;
    CHECK(cuTexObjectCreate(&texture, &resource, &(CUDA_TEXTURE_DESC){0}, NULL));
    return texture;
}

static void give(const char *step)
{
    float texels[32];
    CUdeviceptr memory;
    for (int i = 0; i < 32; i++)
        texels[i] = (float)i;
    CHECK(cuMemAlloc(&memory, sizeof texels));
    CHECK(cuMemcpyHtoD(memory, texels, sizeof texels));
    CUtexObject live = texture_over(memory, sizeof texels), none = 0;
    CUtexObject dead = texture_over(memory, sizeof texels);
    CHECK(cuTexObjectDestroy(dead)); /* destroy */
    CUtexObject *first = strcmp(step, "first") ? &none : &live;
    CUtexObject *last = strcmp(step, "live") ? &dead : &live;
    LAUNCH(kernel, NULL, first, &none, last); /* give */
    CHECK(cuCtxSynchronize());
    CHECK(cuTexObjectDestroy(live));
    CHECK(cuMemFree(memory));
}

int main(int argc, char **argv)
{
    context = use_primary_context(0);
    load(argv + 1);
    for (char **step = argv + 4; step < argv + argc; step++) {
        if (!strcmp(*step, "reload") || !strcmp(*step, "beside")) {
            (strcmp(*step, "reload") ? load : reload)(step + 1);
            step += 3;
        } else if (!strcmp(*step, "copy")) {
            copy();
        } else if (!strcmp(*step, "reset")) {
            CHECK(cuDevicePrimaryCtxReset(0));
            context = use_primary_context(0);
        } else {
            give(*step);
        }
    }
    return puts("OK") < 0;
}
