/*
 * scene FILE [--wait] [--pop]: holds the textures of a scene file while it calls ready().
 * With --wait it first waits for a debugger to attach; with --pop no context is current meanwhile.
 */
#include "scene.h"

#include <stdio.h>
#include <string.h>

int count;
CUtexObject *textures;
CUsurfObject *surfaces;
CUarray *arrays;
CUmipmappedArray *mipmaps;
CUdeviceptr *pointers;
void **uploads;
CUcontext context;

void ready(void);

void ready(void)
{
}

static int has_flag(char **argv, const char *flag)
{
    while (*argv && strcmp(*argv, flag) != 0)
        argv++;
    return *argv != NULL;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fputs("usage: scene FILE [--wait] [--pop]\n", stderr);
        return 2;
    }
    context = use_primary_context(0);
    struct scene scene = scene_load(argv[1]);
    count = scene.count;
    textures = scene.textures;
    surfaces = scene.surfaces;
    arrays = scene.arrays;
    mipmaps = scene.mipmaps;
    pointers = scene.pointers;
    uploads = scene.uploads;

    int pop = has_flag(argv, "--pop");
    if (pop)
        CHECK(cuCtxPopCurrent(NULL));
    if (has_flag(argv, "--wait"))
        wait_for_debugger();
    ready();

    CUcontext current;
    CHECK(cuCtxGetCurrent(&current));
    if (current != (pop ? NULL : context)) {
        fputs("scene: the current context has changed\n", stderr);
        return 1;
    }
    CHECK(cuCtxSetCurrent(context));
    if (scene_verify(&scene))
        return 1;
    puts("OK");
    return 0;
}
