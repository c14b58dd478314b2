/*
 * This module translates between the driver's descriptors and texdump's td_description, in both
 * directions. It makes no driver call, so the plugin is built with it too.
 */
#ifndef TD_TRANSLATE_H
#define TD_TRANSLATE_H

#include "api.h"

#define TD_DRIVER_FORMAT_1010102 0x50 /* Older headers lack this CUarray_format. */

struct td_format td_format_from_driver(unsigned array_format, unsigned channels);
/* Returns the format that a view with this CUresourceViewFormat shows of the stored one. */
struct td_format td_format_of_view(unsigned format, struct td_format stored);
struct td_sampler td_sampler_from_driver(const CUDA_TEXTURE_DESC *sampler);
/* Sets the stored layout, with one level, and the storage. */
void td_array_from_driver(const CUDA_ARRAY3D_DESCRIPTOR *array, struct td_description *texture);
/* Sets the resource, and a stored layout of one row with no width. */
void td_memory_from_driver(enum td_resource resource, uint64_t address, unsigned format,
                           unsigned channels, struct td_description *texture);
/* Sets the view, and from it and the stored layout, the visible one. */
void td_view_from_driver(const CUDA_RESOURCE_VIEW_DESC *view, struct td_description *texture);

CUDA_ARRAY3D_DESCRIPTOR td_array_to_driver(const struct td_description *texture);
CUDA_RESOURCE_DESC td_resource_to_driver(const struct td_description *texture);
CUDA_TEXTURE_DESC td_sampler_to_driver(const struct td_sampler *sampler);
CUDA_RESOURCE_VIEW_DESC td_view_to_driver(const struct td_view *view);

#endif
