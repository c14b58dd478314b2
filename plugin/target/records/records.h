/*
 * The driver's own records of contexts, textures and memory, read with no call.
 *
 * A record counts only if it agrees with those around it. TD_ERROR_BLOCKED means that it did not:
 * a thread is changing it, or the layout is not what the table says.
 */
#ifndef TD_RECORDS_H
#define TD_RECORDS_H

#include "layout.h"
#include "target/program/program.h"
#include "td_target.h"
#include "tiling.h"

#include <string.h>

struct td_records {
    const struct td_driver_layout *layout; /* NULL unless it checks out */
    const struct td_space *host;
    uint64_t globals;
    struct td_contexts contexts; /* the oldest first */
    bool complete;               /* every GPU in use is of the layout's architecture */
};

void td_records_open(const struct td_program *program, struct td_records *records);

bool td_has_context(const struct td_contexts *contexts, uint64_t context);
/* The context itself, the one that a green context is part of, or 0. */
uint64_t td_records_context(const struct td_records *records, uint64_t context);
/* The context that is current on a thread, or 0. */
uint64_t td_records_current(const struct td_records *records, uint64_t thread_pointer);
struct td_gpu td_records_gpu(const struct td_records *records, uint64_t context);

struct td_streams {
    uint64_t non_blocking[4096]; /* but for those that are capturing */
    uint32_t count;
    bool capturing;
    bool complete;
};

void td_records_streams(const struct td_records *records, uint64_t context,
                        struct td_streams *streams);

/* The live handles, in order. The caller frees them. */
struct td_error *td_records_handles(const struct td_records *records, uint64_t context,
                                    uint32_t **handles, uint32_t *count);
/* From the description's object, handle and context to the rest. */
struct td_error *td_records_describe(const struct td_records *records,
                                     struct td_description *texture);
/* Adds the colour that no call tells, if the record repeats the sampler that a call did. */
void td_records_add_border(const struct td_records *records, struct td_description *texture);
/* The context of a live array, mipmapped array or texture reference, or 0. */
uint64_t td_records_owner(const struct td_records *records, enum td_object object, uint64_t handle);
/* The plain array that is one face of an OpenGL cubemap's level; 0 for any other cubemap. */
uint64_t td_records_face(const struct td_records *records, const struct td_description *texture,
                         uint32_t level, uint32_t face);
/* Where one level of an array lies in device memory. */
struct td_error *td_records_locate(const struct td_records *records,
                                   const struct td_description *texture, uint32_t level,
                                   struct td_tiling *tiling);

/* As td_target_variable, in one context. Each module that has it adds to `matches`. */
struct td_error *td_records_variable(const struct td_records *records, uint64_t context,
                                     const char *name, const char *kernels,
                                     struct td_variable *found);

/* Within this folder: */

struct td_record {
    unsigned char bytes[TD_RECORD_BYTES];
};

static inline bool td_record_read(const struct td_records *records, uint64_t address, size_t size,
                                  struct td_record *record)
{
    return address && td_succeeded(td_read(records->host, address, record->bytes, size));
}

static inline uint64_t td_word(const struct td_record *record, size_t offset)
{
    uint64_t word;
    memcpy(&word, record->bytes + offset, sizeof word);
    return word;
}

static inline uint32_t td_number(const struct td_record *record, size_t offset)
{
    uint32_t number;
    memcpy(&number, record->bytes + offset, sizeof number);
    return number;
}

/* The pointer in a field of the record at `address`, or 0. */
static inline uint64_t td_follow(const struct td_records *records, uint64_t address, size_t offset)
{
    return address ? td_peek(records->host, address + offset, sizeof(uint64_t)) : 0;
}

static inline uint32_t td_count_at(const struct td_records *records, uint64_t address,
                                   size_t offset)
{
    return address ? td_peek(records->host, address + offset, sizeof(uint32_t)) : 0;
}

struct td_error *td_records_disagree(const char *subject);

struct td_allocation {
    uint64_t start, size, record;
};

/* The tree of all allocations. */
uint64_t td_tree_of(const struct td_records *records, uint64_t context);
/* The allocation that holds a device address. Its record is 0 if there is none. */
struct td_error *td_find_allocation(const struct td_records *records, uint64_t context,
                                    uint64_t address, struct td_allocation *allocation);
/* Whether its memory belongs to another API, such as OpenGL or Vulkan. */
bool td_is_imported(const struct td_records *records, const struct td_allocation *allocation);
/* Sets the storage, capacity and host address from the texture's address. */
struct td_error *td_describe_storage(const struct td_records *records,
                                     struct td_description *texture);
/* Sets what the array or mipmapped array at the texture's address tells. It must be live. */
struct td_error *td_describe_array(const struct td_records *records,
                                   struct td_description *texture);
/* The record behind a texture's or surface's handle, and which of them it is. */
struct td_error *td_find_object(const struct td_records *records, uint64_t context, uint64_t handle,
                                uint32_t *object, struct td_record *record);

#endif
