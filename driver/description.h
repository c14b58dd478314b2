/*
 * This header says what a texture is, as plain data that needs no CUDA header. The agent fills in a
 * td_description, or the plugin does from the driver's records or the recorder's journal. The rest
 * of the plugin and Python read it.
 */
#ifndef TD_DESCRIPTION_H
#define TD_DESCRIPTION_H

#include <stdint.h>

/* These are the types of a channel, or of a whole texel where that is packed or compressed. */
enum td_type {
    TD_TYPE_UNKNOWN,
    TD_TYPE_UINT8,
    TD_TYPE_INT8,
    TD_TYPE_UINT16,
    TD_TYPE_INT16,
    TD_TYPE_UINT32,
    TD_TYPE_INT32,
    TD_TYPE_FLOAT16,
    TD_TYPE_FLOAT32,
    TD_TYPE_UNORM8,
    TD_TYPE_SNORM8,
    TD_TYPE_UNORM16,
    TD_TYPE_SNORM16,
    /* These five are in buffers and reference data, never in a texture. */
    TD_TYPE_BOOL,
    TD_TYPE_UINT64,
    TD_TYPE_INT64,
    TD_TYPE_FLOAT64,
    TD_TYPE_BFLOAT16,
    TD_TYPE_UNORM_1010102,
    TD_TYPE_BC1_UNORM,
    TD_TYPE_BC1_SRGB,
    TD_TYPE_BC2_UNORM,
    TD_TYPE_BC2_SRGB,
    TD_TYPE_BC3_UNORM,
    TD_TYPE_BC3_SRGB,
    TD_TYPE_BC4_UNORM,
    TD_TYPE_BC4_SNORM,
    TD_TYPE_BC5_UNORM,
    TD_TYPE_BC5_SNORM,
    TD_TYPE_BC6H_UF16,
    TD_TYPE_BC6H_SF16,
    TD_TYPE_BC7_UNORM,
    TD_TYPE_BC7_SRGB,
    /* The rest are the formats of video frames. */
    TD_TYPE_NV12,
    TD_TYPE_P010,
    TD_TYPE_P016,
    TD_TYPE_NV16,
    TD_TYPE_P210,
    TD_TYPE_P216,
    TD_TYPE_NV24,
    TD_TYPE_P416,
    TD_TYPE_I420,
    TD_TYPE_I444,
    TD_TYPE_S416,
    TD_TYPE_YUYV,
    TD_TYPE_UYVY,
    TD_TYPE_COUNT,
};

enum td_shape {
    TD_SHAPE_1D,
    TD_SHAPE_2D,
    TD_SHAPE_3D,
    TD_SHAPE_CUBE,
};

/* These are the kinds of thing that a handle or an address can name. */
enum td_object {
    TD_OBJECT_TEXTURE,
    TD_OBJECT_SURFACE,
    TD_OBJECT_ARRAY,
    TD_OBJECT_MIPMAPPED,
    TD_OBJECT_TEXREF,
    TD_OBJECT_POINTER,
};

/* These are the kinds of memory behind a texture, numbered as in CUresourcetype. */
enum td_resource {
    TD_RESOURCE_ARRAY,
    TD_RESOURCE_MIPMAPPED_ARRAY,
    TD_RESOURCE_LINEAR,
    TD_RESOURCE_PITCH2D,
};

/* These say where the texels are kept. */
enum td_storage {
    TD_STORAGE_DEVICE,
    TD_STORAGE_MANAGED,
    TD_STORAGE_HOST,
    TD_STORAGE_SPARSE,
    TD_STORAGE_DEFERRED, /* It is mapped later or never, and the driver cannot say which. */
    TD_STORAGE_FREED,
    /* The rest are a kernel's own address spaces, which only the debugger reads. */
    TD_STORAGE_SHARED,
    TD_STORAGE_LOCAL,
    TD_STORAGE_CONSTANT,
    TD_STORAGE_PARAMETER,
    TD_STORAGE_GENERIC, /* It is either shared or local. */
};

/* The address modes and the filters are numbered as in the Driver API. */
enum td_address {
    TD_ADDRESS_WRAP,
    TD_ADDRESS_CLAMP,
    TD_ADDRESS_MIRROR,
    TD_ADDRESS_BORDER,
};

enum td_filter {
    TD_FILTER_POINT,
    TD_FILTER_LINEAR,
};

/* What a surface access does outside the surface. These are numbered as in the runtime. */
enum td_boundary {
    TD_BOUNDARY_ZERO,
    TD_BOUNDARY_CLAMP,
    TD_BOUNDARY_TRAP,
};

enum td_format_limit {
    TD_MOST_CHANNELS = 16, /* This holds for a buffer. A texture has at most 4. */
    TD_MOST_PLANES = 3,
    TD_CUBE_FACES = 6,
};

struct td_format {
    uint32_t type; /* enum td_type */
    uint32_t channels;
};

/* Sizes are those of level 0, in texels; an axis that the shape lacks is 1. */
struct td_layout {
    uint32_t shape; /* enum td_shape */
    uint32_t width;
    uint32_t height;
    uint32_t depth;
    uint32_t layers; /* This is 0 unless it is layered. A cubemap's layer holds six faces. */
    uint32_t levels;
    struct td_format format;
};

/* This names one image, or one volume, of a texture. */
struct td_plane {
    uint32_t level;
    uint32_t layer;
    uint32_t face;
};

/* This is a box of texels inside one td_plane. */
struct td_box {
    uint32_t x;
    uint32_t y;
    uint32_t z;
    uint32_t width;
    uint32_t height;
    uint32_t depth;
};

/* These are the settings that the program asked for, which are not always what takes effect. */
struct td_sampler {
    uint32_t address[3]; /* enum td_address */
    uint32_t filter;     /* enum td_filter */
    uint32_t mip_filter;
    uint32_t normalized_coords;
    uint32_t normalized_read; /* Integers are to be promoted to floats. */
    uint32_t srgb;
    uint32_t seamless_cubemap;
    uint32_t exact_trilinear;
    uint32_t max_anisotropy;
    float mip_bias;
    float mip_min;
    float mip_max;
    /* The driver does not tell a texture object's border colour, so it may be unknown. */
    uint32_t border_known;
    float border[4];
};

/* This is a texture's resource view, as in CUDA_RESOURCE_VIEW_DESC, if `present` is set. */
struct td_view {
    uint32_t present;
    uint32_t driver_format; /* CUresourceViewFormat */
    uint32_t width;
    uint32_t height;
    uint32_t depth;
    uint32_t first_level;
    uint32_t last_level;
    uint32_t first_layer;
    uint32_t last_layer;
};

struct td_description {
    uint64_t handle; /* This is the value of the handle, array, texture reference or pointer. */
    uint64_t context;
    int32_t device;
    uint32_t object;   /* enum td_object */
    uint32_t resource; /* enum td_resource */
    uint32_t storage;  /* enum td_storage; the sizes of a freed array are 0 */
    uint64_t address;  /* the CUarray, the CUmipmappedArray, or the first texel */
    /*
     * These two are for linear and pitch-2D memory. They count the bytes from one row to the next,
     * and from `address` to the allocation's end.
     */
    uint64_t pitch;
    uint64_t capacity;
    uint64_t host_address;           /* the first texel as the CPU sees it, in host storage */
    uint64_t first_array;            /* the CUarray of level 0 */
    uint64_t planes[TD_MOST_PLANES]; /* the CUarrays of a video array */
    uint32_t array_format;           /* CUarray_format */
    uint32_t array_flags;
    struct td_layout stored; /* the resource */
    struct td_layout layout; /* the resource as the view shows it */
    struct td_view view;
    /* The recording shows that it was destroyed after the launch of the stopped kernel. */
    uint32_t destroyed;
    uint32_t may_be_imported; /* No call has shown that its linear memory is CUDA's own. */
    uint32_t has_sampler;
    struct td_sampler sampler;
};

#endif
