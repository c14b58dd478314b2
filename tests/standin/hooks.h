/*
 * The stand-in tells records/ of each change through these functions. The plain build leaves that
 * folder out, so there they are null, and it keeps nothing that could be learnt.
 */
#ifndef HOOKS_H
#define HOOKS_H

#define HOOK __attribute__((weak, visibility("hidden"))) void
#define TELL(hook, ...) ((hook) ? (hook)(__VA_ARGS__) : (void)0)

/* Crashes if STANDIN_CRASH_IN names this work, and hangs if STANDIN_HANG_IN does. */
HOOK stumble(const char *work);

HOOK record_devices(int count);
/* Replaces the value if the device's record has this attribute. */
HOOK read_attribute(CUdevice device, CUdevice_attribute attribute, int *value);
HOOK record_context(CUcontext context);
HOOK forget_context(CUcontext context, bool is_primary);
HOOK record_stack(CUcontext *stack, int depth);

/* A stream's struct starts with a pointer to its record. */
HOOK record_stream(CUstream stream, CUcontext context, bool is_blocking);
HOOK record_capture(CUstream stream, bool is_capturing);
HOOK record_wait(CUstream stream, CUstream awaited);
HOOK forget_stream(CUstream stream);

HOOK record_module(CUmodule module);
HOOK forget_module(CUmodule module);
HOOK record_allocation(const struct allocation *allocation);
HOOK forget_allocation(const struct allocation *allocation);

/* The parts are an array by itself, the levels of `mipmapped`, or the planes of `video`. */
HOOK record_arrays(CUarray *parts, unsigned count, CUmipmappedArray mipmapped, CUarray video);
/* Brings the tiled bytes up to date with the packed ones. */
HOOK tile_array(CUarray array);
HOOK forget_array(CUarray array);

/* A surface has no sampler. */
HOOK record_object(CUcontext context, unsigned handle, const CUDA_RESOURCE_DESC *resource,
                   const CUDA_TEXTURE_DESC *sampler, const CUDA_RESOURCE_VIEW_DESC *view);
HOOK forget_object(unsigned handle);
HOOK record_reference(CUtexref texref, CUcontext context, const CUDA_RESOURCE_DESC *resource,
                      const CUDA_TEXTURE_DESC *sampler);

#endif
