/*
 * A td_profile says where one build of the driver keeps its records, which are its internal
 * structs, and how one kind of GPU tiles an array. CUDA documents none of this. The numbers are
 * learnt in learning/, stored by profiles/, and used by the rest of this folder.
 *
 * Each inner struct stands for one kind of record. A field called `size` is how many bytes of the
 * record are read at once. Any other number is the offset in bytes of the field that it names,
 * unless its comment says otherwise. A field means nothing unless its part is among `parts`.
 */
#ifndef TD_PROFILE_H
#define TD_PROFILE_H

#include "td_profile.h"

#define TD_RECORD_BYTES 4096 /* the largest `size` */
#define TD_LONGEST_PATH 3
#define TD_GROUP_BITS 9     /* See tiling.h. */
#define TD_NO_VALUE 0x100   /* No byte equals this. */
#define TD_BYTE_SET_WORDS 8 /* These hold a bit for each value of a byte. */

/* A way from one record to another: each step is the offset of the next pointer to follow. */
struct td_path {
    uint32_t length;
    uint32_t steps[TD_LONGEST_PATH];
};

/* A texture's record and a surface's have these in common. */
struct td_object_layout {
    uint32_t size, context, handle, older, array;
    uint32_t memory; /* the device address of that array's texels, as the GPU is told it */
    uint32_t newest; /* in the context's record: the head of their list */
};

struct td_profile {
    struct td_driver_name driver;
    uint32_t architecture; /* of the GPU, such as 90 for compute capability 9.0 */
    uint32_t parts;        /* a bit for each enum td_profile_part that has been proved */
    struct {
        uint32_t uuid, major, minor;
    } device;
    struct {
        uint32_t device, newer, older;
        uint32_t child, in_child; /* a record of a live context's, and its pointer back */
        uint32_t parent;          /* in a green context */
        uint32_t newest_green;    /* This and `parent` are both 0 if the driver has none. */
        uint32_t newest_module;
        struct td_path streams, table, tree;
    } context;
    struct {
        uint32_t keys;         /* the first pthread key's value, in glibc's struct pthread */
        uint32_t stack, depth; /* in one key's value: the thread's stack of contexts */
    } thread;
    struct {
        uint32_t size, context, handle, flags, older, capture;
        uint32_t blocking_mask, blocking; /* bits of the byte at `flags`, and their values */
    } stream;
    struct {
        uint32_t count, objects; /* The table has the record of each handle from 1 to `count`. */
    } table;
    struct td_object_layout objects[2]; /* by enum td_object */
    struct {
        uint32_t address[3], filter, mip_filter, bias, least, most, anisotropy, border, flags;
    } sampler;
    struct {
        uint32_t binding, address, bytes, mipmapped, format, channels, width, height, pitch;
        uint32_t has_view, view;
        uint32_t to_memory; /* the byte at `binding`, over linear or pitched memory */
    } texture;
    struct {
        uint32_t size, context, width, height, depth, format, channels, flags;
        uint32_t allocation, mipmapped;
        uint32_t height_log2, depth_log2, across, down, image_bytes, offset, layer_stride;
        uint32_t next; /* An OpenGL cubemap is followed by an array for each of its faces. */
        uint32_t plane_count, planes; /* of a video array */
        uint32_t whole;               /* in a plane: the video array that it belongs to */
    } array;
    struct {
        uint32_t levels, arrays;
    } mipmapped;
    struct {
        uint32_t size, address, bytes, host_address, tree;
        uint32_t placed; /* The field is 0 in a range that the program reserved and mapped. */
        /* Each of these paths leads to a record in which a byte tells one kind from another. */
        struct td_path to_flags, to_origin;
        uint32_t use, place; /* in the first of those */
        uint32_t origin;
        uint32_t place_mask, on_host; /* a bit of the byte at `place`, and its value */
        uint32_t managed, array;      /* values of the byte at `use` */
        /* This is a set of values of the byte at `origin`, of which only the mask's bits count. */
        uint32_t origin_mask, own_origins[TD_BYTE_SET_WORDS];
    } allocation;
    struct {
        uint32_t root; /* in the tree of all allocations; the rest are in one of its nodes */
        uint32_t size, lower, higher, range, parent, tree;
    } node;
    struct {
        uint32_t size, start, bytes, allocation;
    } range;
    struct {
        uint32_t size, context, symbols, symbol_count, newer, older;
    } module;
    struct {
        uint32_t size, name, index, address, bytes;
    } symbol;
    /* For each size of texel, this says where each bit of a position goes (tiling.h). */
    uint32_t swizzles[TD_TEXEL_SIZES][TD_GROUP_BITS];
};

static inline bool td_byte_set_has(const uint32_t set[TD_BYTE_SET_WORDS], uint8_t value)
{
    return set[value / 32] >> value % 32 & 1;
}

static inline void td_byte_set_add(uint32_t set[TD_BYTE_SET_WORDS], uint8_t value)
{
    set[value / 32] |= 1U << value % 32;
}

/* The profile may be NULL. */
static inline bool td_profile_has(const struct td_profile *profile, enum td_profile_part part)
{
    return profile && profile->parts >> part & 1;
}

#endif
