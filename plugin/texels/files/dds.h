/*
 * The writer and the reader of .dds files share this definition of the format. texdump writes
 * DirectDraw Surface files with the DX10 header. The layout and the numbers are Microsoft's.
 */
#ifndef TD_DDS_H
#define TD_DDS_H

#include "td_format.h"

/* This is the magic, DDS_HEADER and DDS_HEADER_DXT10, as they follow one another in the file. */
struct td_dds_header {
    char magic[4];
    uint32_t size, flags, height, width, pitch, depth, levels, reserved[11];
    uint32_t format_size, format_flags;
    char format_code[4];
    uint32_t format_bits, masks[4];
    uint32_t caps, caps2, unused[3];
    uint32_t dxgi_format, dimension, misc_flags, array_size, alpha_mode;
};
_Static_assert(sizeof(struct td_dds_header) == 148, "the header has no padding");

enum {
    TD_DDS_SIZE = 124,             /* the bytes of DDS_HEADER */
    TD_DDS_PIXEL_FORMAT_SIZE = 32, /* the bytes of DDS_PIXELFORMAT, within it */
    /* These are values of `dimension`. */
    TD_DDS_1D = 2,
    TD_DDS_2D = 3,
    TD_DDS_3D = 4,
    TD_DDS_CUBE = 0x4,     /* a bit of `misc_flags` */
    TD_DDS_HAS_CODE = 0x4, /* a bit of `format_flags` */
    /* These are bits of `caps2`. */
    TD_DDS_WHOLE_CUBE = 0xfe00,
    TD_DDS_VOLUME = 0x200000,
};

/* Returns the format that a DXGI_FORMAT stores. It has no channels if the number is unknown. */
struct td_format td_dds_format(uint32_t dxgi_format);

#endif
