/* DirectDraw Surface, with the DX10 header. */
#ifndef TD_DDS_H
#define TD_DDS_H

#include "td_format.h"

struct td_dds_header {
    char magic[4];
    uint32_t size, flags, height, width, pitch, depth, levels, reserved[11];
    uint32_t format_size, format_flags;
    char format_code[4];
    uint32_t format_masks[5];
    uint32_t caps, caps2, unused[3];
    uint32_t dxgi_format, dimension, misc_flags, array_size, alpha_mode;
};
_Static_assert(sizeof(struct td_dds_header) == 148, "the header has no padding");

enum {
    TD_DDS_SIZE = 124,
    TD_DDS_1D = 2,
    TD_DDS_2D = 3,
    TD_DDS_3D = 4,
    TD_DDS_CUBE = 0x4,
};

/* What a DXGI_FORMAT stores; no channels if it is unknown. */
struct td_format td_dds_format(uint32_t dxgi_format);

#endif
