/* one_memory FILE: holds a scene's first array, with its surface and its texture, in one struct. */
#include "scene.h"

#include <stdio.h>

struct {
    CUarray array;
    CUsurfObject surface;
    CUtexObject texture;
} target;

static void ready(void)
{
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    use_primary_context(0);
    struct scene scene = scene_load(argv[1]);
    target.array = scene.arrays[0];
    target.surface = scene.surfaces[0];
    target.texture = scene.textures[0];
    ready();
    if (scene_verify(&scene))
        return 1;
    puts("OK");
    return 0;
}
