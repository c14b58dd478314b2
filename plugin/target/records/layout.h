/*
 * Where a driver keeps its records. CUDA documents none of this: each number is an offset in bytes,
 * found by comparing a process's memory with what it had asked the driver for.
 */
#ifndef TD_LAYOUT_H
#define TD_LAYOUT_H

#include <stdint.h>

#define TD_RECORD_BYTES 1104 /* no field that is read with its whole record lies further in */

/* A texture's record and a surface's have these in common. */
struct td_object_layout {
    uint16_t size, context, array, header, handle, older;
    uint16_t newest; /* in the context */
};

struct td_driver_layout {
    unsigned version;      /* the first number in libcuda's file name */
    unsigned architecture; /* on which hardware headers and tiling are known */
    struct {
        uint32_t mark; /* starts them, while the driver is initialised */
        uint16_t device_count, devices;
    } globals;
    struct {
        uint16_t uuid, major, minor;
    } device;
    struct {
        uint16_t green, state, device, parent; /* a green context has only these */
        uint16_t queues, allocation, handles, newer, older, newest_green, newest_module;
        uint32_t active; /* the state */
    } context;
    struct {
        uint16_t keys, key_count, key_size, key_value; /* in glibc's struct pthread */
        uint16_t stack, depth;                         /* of contexts, in one key's value */
    } thread;
    struct {
        uint16_t list, newest; /* from the context's queues */
        uint16_t size, context, handle, flags, older, capture;
        uint32_t blocking; /* the flag */
    } stream;
    struct {
        uint16_t block, count, objects; /* the first block of handles, from 1 */
    } handles;
    struct td_object_layout objects[2]; /* by enum td_object */
    struct {
        uint16_t binding, address, bytes, mipmapped, format, channels, width, height, pitch;
        uint16_t has_view, view, sampler, anisotropy, border, flags, hardware_border;
        uint32_t to_memory; /* the binding */
    } texture;
    struct {
        uint16_t size, context, width, height, depth, format, channels, flags;
        uint16_t block_log2, blocks; /* three of each: x, y and z */
        uint16_t image_bytes, allocation, offset, layer_stride, mipmapped;
        uint16_t next; /* an OpenGL cubemap is followed by an array for each of its faces */
        uint16_t plane_count, planes, whole; /* a video array's; and a plane's video array */
    } array;
    struct {
        uint16_t levels, arrays;
    } mipmapped;
    struct {
        uint16_t size, address, bytes, block, host_address, tree;
        uint16_t placed; /* 0 in a range that the program reserved and mapped */
        uint16_t range;  /* its own td_allocation */
        uint16_t block_flags;
        uint32_t place_mask, on_host, use_mask, managed, array; /* in those flags */
        uint16_t block_origin;
        uint32_t origin_mask, from_graphics, from_outside;
    } allocation;
    struct {
        uint16_t root; /* in the tree of all allocations; the rest are in a node */
        uint16_t size, lower, higher, range, parent, tree;
    } node;
    struct {
        uint16_t size, context, symbols, symbol_count, symbol_size, newer, older;
    } module;
    struct {
        uint16_t size, name, index, address, bytes;
    } symbol;
};

/* NULL for a driver whose layout is not known. */
const struct td_driver_layout *td_layout_of(unsigned version);

#endif
