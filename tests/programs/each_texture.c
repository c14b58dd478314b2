/* each_texture SCENE: gives each of the scene's textures to a kernel that does nothing. */
#include "launching.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    use_primary_context(0);
    struct scene scene = scene_load(argv[argc - 1]);
    CUfunction look = load_kernel(PTX_HEAD KERNEL_OF_1("_Z4looky"), "_Z4looky");
    for (int i = 0; i < scene.count; i++)
        LAUNCH(look, NULL, &scene.textures[i]);
    return scene_verify(&scene) || puts("OK") < 0;
}
