/*
 * This table says where each known version of the driver keeps its records, which are its internal
 * structs. CUDA documents none of this. The numbers were found by comparing a process's memory with
 * what it had asked the driver for.
 *
 * Each inner struct stands for one kind of record. A field called `size` is how many bytes of the
 * record are read at once. Any other uint16_t is the offset in bytes of the field that it names,
 * unless its comment says otherwise, and a uint32_t is a value or a mask to compare with.
 */
#ifndef TD_LAYOUT_H
#define TD_LAYOUT_H

#include <stdint.h>

#define TD_RECORD_BYTES 1104 /* the largest `size` below */

/* A texture's record and a surface's have these in common. */
struct td_object_layout {
    uint16_t size, context, array, header, handle, older;
    uint16_t newest; /* in the context's record: the head of their list */
};

struct td_driver_layout {
    unsigned version;      /* the first number in libcuda's file name */
    unsigned architecture; /* the GPUs whose hardware headers and tiling are known */
    struct {
        uint32_t mark; /* The globals start with this while the driver is initialised. */
        uint16_t device_count, devices;
    } globals;
    struct {
        uint16_t uuid, major, minor;
    } device;
    struct {
        uint16_t green, state, device, parent; /* A green context has only these. */
        uint16_t queues, allocation, handles, newer, older, newest_green, newest_module;
        uint32_t active; /* the `state` of a live context */
    } context;
    struct {
        /*
         * These locate the values of pthread keys, in glibc's struct pthread. `key_count` and
         * `key_size` are the number and the size of the entries.
         */
        uint16_t keys, key_count, key_size, key_value;
        uint16_t stack, depth; /* in one key's value: the thread's stack of contexts */
    } thread;
    struct {
        uint16_t list, newest; /* the way from the context's `queues` to its newest stream */
        uint16_t size, context, handle, flags, older, capture;
        uint32_t blocking; /* the bit in `flags` */
    } stream;
    struct {
        uint16_t block, count, objects; /* the first block of handles, which starts at handle 1 */
    } handles;
    struct td_object_layout objects[2]; /* by enum td_object */
    struct {
        uint16_t binding, address, bytes, mipmapped, format, channels, width, height, pitch;
        uint16_t has_view, view, sampler, anisotropy, border, flags, hardware_border;
        uint32_t to_memory; /* the `binding` of a texture over linear or pitched memory */
    } texture;
    struct {
        uint16_t size, context, width, height, depth, format, channels, flags;
        uint16_t block_log2, blocks; /* Each is three 32-bit numbers, for x, y and z. */
        uint16_t image_bytes, allocation, offset, layer_stride, mipmapped;
        uint16_t next; /* An OpenGL cubemap is followed by an array for each of its faces. */
        uint16_t plane_count, planes; /* of a video array */
        uint16_t whole;               /* in a plane: the video array that it belongs to */
    } array;
    struct {
        uint16_t levels, arrays;
    } mipmapped;
    struct {
        uint16_t size, address, bytes, block, host_address, tree;
        uint16_t placed;      /* The field is 0 in a range that the program reserved and mapped. */
        uint16_t range;       /* a td_allocation that describes this record itself */
        uint16_t block_flags; /* in the record that `block` points to */
        uint32_t place_mask, on_host, use_mask, managed, array; /* in those flags */
        uint16_t block_origin;                                  /* also in the block's record */
        uint32_t origin_mask, from_graphics, from_outside;
    } allocation;
    struct {
        uint16_t root; /* in the tree of all allocations; the rest are in one of its nodes */
        uint16_t size, lower, higher, range, parent, tree;
    } node;
    struct {
        uint16_t size, context, symbols, symbol_count, symbol_size, newer, older;
    } module;
    struct {
        uint16_t size, name, index, address, bytes;
    } symbol;
};

/* Returns NULL for a driver whose layout is not known. */
const struct td_driver_layout *td_layout_of(unsigned version);

#endif
