/*
 * The driver's functions that register OpenGL's and EGL's objects, without those APIs' headers. On
 * the stand-in an image is named by its side and has four bytes a texel, and a buffer by its size.
 */
#ifndef GRAPHICS_H
#define GRAPHICS_H

#include <cuda.h>

/* This is a CUeglFrame. */
struct shared_frame {
    CUarray planes[3];
    unsigned width, height, depth, pitch, plane_count, channels;
    unsigned is_pitched, colours, format;
};

#pragma GCC visibility push(default)
CUresult cuGraphicsGLRegisterImage(CUgraphicsResource *resource, unsigned image, unsigned target,
                                   unsigned flags);
CUresult cuGraphicsGLRegisterBuffer(CUgraphicsResource *resource, unsigned buffer, unsigned flags);
CUresult cuGraphicsEGLRegisterImage(CUgraphicsResource *resource, size_t image, unsigned flags);
CUresult cuGraphicsResourceGetMappedEglFrame(struct shared_frame *frame,
                                             CUgraphicsResource resource, unsigned index,
                                             unsigned level);
#pragma GCC visibility pop

#endif
