/* named_handles FILE: holds a scene's first handles in variables, for texinfo's table to name. */
#include "scene.h"

#include <stdio.h>

CUtexObject albedo;
CUtexObject copies[5];

static void ready(CUsurfObject target)
{
    (void)target;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    use_primary_context(0);
    struct scene scene = scene_load(argv[1]);
    albedo = scene.textures[0];
    for (int i = 0; i < 5; i++)
        copies[i] = scene.textures[1];
    ready(scene.surfaces[0]);
    if (scene_verify(&scene))
        return 1;
    puts("OK");
    return 0;
}
