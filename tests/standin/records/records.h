/*
 * With this folder, the stand-in keeps records like the real driver's, but with their fields in an
 * order of its own, and a tiled copy of each array. It shares no code with the product.
 *
 * Build 901 has compute capability 8.6, and interleaves the bits of x and y in runs of 1 to 32
 * bytes. Build 902 has 12.1, and does the same after an exclusive or of y into x.
 *
 * These variables change it. A lesson runs in the helper, so it sees the debugger's environment and
 * not the program's.
 *
 *   STANDIN_SEED=N          It shuffles its fields another way.
 *   STANDIN_ARCHITECTURE=N  It reports this architecture. From 100 on, it has 902's swizzles.
 *   STANDIN_LOG=PATH        It adds a line to that file when a process starts CUDA, or hangs.
 *   STANDIN_CRASH_IN=WORK   It crashes in arrays, modules, ptx, imports, references, green or
 *                           captures. STANDIN_HANG_IN hangs there.
 *   STANDIN_MISLEAD=decoy   It keeps a copy of an array's width that is right only in the first
 *                           context. With volumes or texels_of_8, it tiles those arrays differently
 *                           after their first row of blocks. With dead_contexts, it leaves those on
 *                           its list. With imports, it records imported memory as its own.
 */
#ifndef RECORDS_H
#define RECORDS_H

#include "../standin.h"
#include "fields.h"

#include <stdint.h>

#pragma GCC visibility push(default)
/* Prints the offset of each field, and where each bit of a position in a group goes. */
void standin_print_layout(void);
/* Writes each allocation on the device as its address, its size and its bytes. */
void standin_save_memory(const char *path);
#pragma GCC visibility pop

unsigned seed(void);
unsigned architecture(void);

size_t record_size(enum record_kind kind);
void *new_record(enum record_kind kind);
void put_bytes(void *record, enum field field, const void *bytes);
void put_number(void *record, enum field field, uint64_t value);
/* This takes a number or a pointer. */
#define PUT(record, field, value) put_number(record, field, (uint64_t)(value))
uint64_t get(const void *record, enum field field);
void *follow(const void *record, enum field field);

/* A list has its newest record in the owner's `head`, and goes on through each one's `older`. */
void add_to_list(void *owner, enum field head, void *record, enum field older);
void take_from_list(void *owner, enum field head, void *record, enum field older);

void *tree_record(void);
void *allocation_record(CUdeviceptr address);
void *new_table(void);
void add_stream(CUcontext context, void *record);
/* The device address of an array's first texel. */
CUdeviceptr array_address(CUarray array);
void unbind_textures(CUarray array);

/* Fills in the fields that tell the size and the number of an array's blocks. */
void choose_blocks(CUarray array);
/* Where the byte at x and y lies in a group of 64 bytes by 8 rows. */
unsigned place_in_group(size_t texel_bytes, unsigned x, unsigned y);

/* Whether STANDIN_MISLEAD names this trick. */
bool misleads(const char *trick);
/* Adds a line with the process's id and this word to the file that STANDIN_LOG names. */
void log_event(const char *word);

#endif
