/*
 * tables SCENE KERNEL WAY COUNT [VARIABLE...]: launches a kernel of module.ptx COUNT times. Its
 * arguments are in the files arg0, arg1 and so on, buffers in buffer0 and so on, and each variable
 * in the file of its name. support/tables.py writes them, with marks in place of handles and
 * addresses.
 *
 * WAY is "module", "library" or "alone". Except for the last, the module is loaded once more, and
 * that copy's variables hold the scene's first texture, which the launch cannot reach.
 */
#include "scene.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_FILES 128
#define MARK 0xFACE

struct file {
    uint64_t *words;
    size_t size;
};

struct mark {
    uint32_t offset : 24, kind : 8;
    uint16_t index, mark;
};

static struct scene scene;
static CUdeviceptr buffers[MOST_FILES];

/* A file that is missing has no words. A text ends in 0. */
static struct file read_file(const char *name)
{
    struct file read = {0};
    FILE *file = fopen(name, "rb");
    if (!file)
        return read;
    fseek(file, 0, SEEK_END);
    read.size = ftell(file);
    read.words = calloc(read.size / sizeof *read.words + 1, sizeof *read.words);
    if (fseek(file, 0, SEEK_SET) || fread(read.words, 1, read.size, file) != read.size)
        exit(1);
    fclose(file);
    return read;
}

static size_t read_series(const char *start, struct file files[MOST_FILES])
{
    size_t count = 0;
    for (char name[32]; count < MOST_FILES; count++) {
        snprintf(name, sizeof name, "%s%zu", start, count);
        if (!(files[count] = read_file(name)).words)
            break;
    }
    return count;
}

static void *filled_in(struct file file)
{
    for (size_t i = 0; i < file.size / sizeof *file.words; i++) {
        struct mark mark;
        memcpy(&mark, &file.words[i], sizeof mark);
        if (mark.mark == MARK)
            file.words[i] = mark.kind == 't'   ? scene.textures[mark.index]
                            : mark.kind == 's' ? scene.surfaces[mark.index]
                                               : buffers[mark.index] + mark.offset;
    }
    return file.words;
}

static void set_variable(CUmodule module, const char *name, const void *bytes, size_t size)
{
    CUdeviceptr address;
    CHECK(cuModuleGetGlobal(&address, &(size_t){0}, module, name));
    CHECK(cuMemcpyHtoD(address, bytes, size));
}

static CUfunction load(const char *way, const void *ptx, const char *name, CUmodule *module)
{
    CUfunction kernel;
    CUlibrary library;
    if (!strcmp(way, "library")) {
        CHECK(cuLibraryLoadData(&library, ptx, NULL, NULL, 0, NULL, NULL, 0));
        CHECK(cuLibraryGetModule(module, library));
        CHECK(cuLibraryGetKernel((CUkernel *)&kernel, library, name));
    } else {
        CHECK(cuModuleLoadData(module, ptx));
        CHECK(cuModuleGetFunction(&kernel, *module, name));
    }
    return kernel;
}

int main(int argc, char **argv)
{
    static struct file files[MOST_FILES], ptx, variable;
    static void *arguments[MOST_FILES];
    CUmodule module, copy = NULL;
    use_primary_context(0);
    scene = scene_load(argv[1]);
    size_t count = read_series("buffer", files);
    for (size_t i = 0; i < count; i++)
        CHECK(cuMemAlloc(&buffers[i], files[i].size));
    for (size_t i = 0; i < count; i++)
        CHECK(cuMemcpyHtoD(buffers[i], filled_in(files[i]), files[i].size));
    count = read_series("arg", files);
    for (size_t i = 0; i < count; i++)
        arguments[i] = filled_in(files[i]);

    ptx = read_file("module.ptx");
    CUfunction kernel = load(argv[3], ptx.words, argv[2], &module);
    if (strcmp(argv[3], "alone") != 0)
        load("module", ptx.words, argv[2], &copy);
    for (int i = 5; i < argc; i++) {
        variable = read_file(argv[i]);
        set_variable(module, argv[i], filled_in(variable), variable.size);
        if (copy)
            set_variable(copy, argv[i], scene.textures, sizeof *scene.textures);
    }
    for (long i = 0; i < strtol(argv[4], NULL, 10); i++)
        CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, arguments, NULL));
    CHECK(cuCtxSynchronize());
    return scene_verify(&scene) || puts("OK") < 0;
}
