/* Linked into every test program: loads a file that scene.py wrote, and a few small helpers. */
#ifndef SCENE_H
#define SCENE_H

#include "newer_cuda.h"

#include <cuda.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Ends the program if a Driver API call fails. */
#define CHECK(call) check_result(call, #call, __FILE__, __LINE__)
void check_result(CUresult result, const char *call, const char *file, int line);

/* Initialises CUDA and makes the device's primary context current. */
CUcontext use_primary_context(int device);
/* Creates another context, and pushes it. */
CUcontext use_new_context(int device);
/* Prints "waiting" and blocks until standard input ends, so that a debugger can attach. */
void wait_for_debugger(void);

/* Each array has one entry a Texture of the Python list, 0 where it does not apply. */
struct scene {
    int count;
    CUtexObject *textures;
    CUsurfObject *surfaces;
    CUarray *arrays;
    CUmipmappedArray *mipmaps;
    CUdeviceptr *pointers;
    void **uploads; /* the host's copy of level 0, or of the whole allocation */
    const struct scene_record **records;
};

/* Creates everything in the current context, or names what failed and ends the program. */
struct scene scene_load(const char *path);
/* Copies everything back. Returns how many entries differ from the upload, and names them. */
int scene_verify(const struct scene *scene);

#ifdef __cplusplus
}
#endif

#endif
