/*
 * This module reads the driver's own records of contexts, textures and memory out of the program's
 * memory, and makes no call. A profile (profile.h) says where they are. A td_records borrows the
 * program and owns nothing, so it needs no closing.
 *
 * A record counts only if it agrees with those around it. TD_ERROR_BLOCKED means that it did not:
 * either a thread is changing it, or the profile does not hold for it.
 */
#ifndef TD_RECORDS_H
#define TD_RECORDS_H

#include "profile.h"
#include "target/program/program.h"
#include "td_uses.h"
#include "tiling.h"

#include <string.h>

struct td_records {
    const struct td_profile *profile; /* NULL unless the driver's contexts were found by it */
    const struct td_space *host;
    uint64_t devices;            /* the address of the driver's table of GPUs */
    struct td_contexts contexts; /* the oldest first */
};

/* Both texts are empty if the program has not loaded the driver. */
struct td_driver_name td_driver_name_of(const struct td_program *program);
bool td_is_same_driver(const struct td_driver_name *one, const struct td_driver_name *other);

/* Looks for the records. The profile may be NULL, and otherwise has to outlive them. */
void td_records_open(const struct td_program *program, const struct td_profile *profile,
                     struct td_records *records);

/* The functions below say which part they need, unless they do without it. */
static inline bool td_records_know(const struct td_records *records, enum td_profile_part part)
{
    return td_profile_has(records->profile, part);
}

/* These need only the contexts. */

bool td_has_context(const struct td_contexts *contexts, uint64_t context);
/* Returns the context itself if it is live, or the one that a green context is part of, or 0. */
uint64_t td_records_context(const struct td_records *records, uint64_t context);
/* Returns the context that is current on the thread with this pthread_t, or 0. */
uint64_t td_records_current(const struct td_records *records, uint64_t thread_pointer);
struct td_gpu td_records_gpu(const struct td_records *records, uint64_t context);

#define TD_MOST_LISTED_STREAMS 4096

/* What the records say of a context's streams. */
struct td_streams {
    uint64_t non_blocking[TD_MOST_LISTED_STREAMS]; /* without those that are being captured */
    uint32_t count;
    bool capturing; /* Some stream is being captured into a graph. */
    bool complete;  /* Every stream has been seen. */
};

void td_records_streams(const struct td_records *records, uint64_t context,
                        struct td_streams *streams);

/* Lists the live handles in ascending order, in an array that the caller frees. Needs handles. */
struct td_error *td_records_handles(const struct td_records *records, uint64_t context,
                                    uint32_t **handles, uint32_t *count);
/* Fills in a description from its object, handle and context. Needs descriptions. */
struct td_error *td_records_describe(const struct td_records *records,
                                     struct td_description *texture);
/*
 * Adds the border colour, which no driver call tells. It does so only if the rest of the record's
 * sampler is the same as the description's.
 */
void td_records_add_border(const struct td_records *records, struct td_description *texture);
/* Returns the context of a live array or texture reference, or 0. Needs descriptions. */
uint64_t td_records_owner(const struct td_records *records, enum td_object object, uint64_t handle);
/*
 * Returns the plain array that is one face of an OpenGL cubemap's level, or 0 for other cubemaps.
 */
uint64_t td_records_face(const struct td_records *records, const struct td_description *texture,
                         uint32_t level, uint32_t face);
/* Finds where and how one level of an array lies in device memory. Needs its tiling. */
struct td_error *td_records_locate(const struct td_records *records,
                                   const struct td_description *texture, uint32_t level,
                                   struct td_tiling *tiling);

/*
 * Does what td_target_variable does, in one context. Each module that has it adds to `matches`.
 * Needs variables.
 */
struct td_error *td_records_variable(const struct td_records *records, uint64_t context,
                                     const char *name, const char *kernels,
                                     struct td_variable *found);
/* These three need variables too. A module's record is at its CUmodule. */
bool td_records_has_module(const struct td_records *records, uint64_t context, uint64_t module);
/* Gives the one module that has a kernel of this symbol, or 0. It reads every module's symbols. */
struct td_error *td_records_module_of(const struct td_records *records, uint64_t context,
                                      const char *kernel, uint64_t *module);
struct td_error *td_records_variables(const struct td_records *records, uint64_t module,
                                      struct td_variables *variables);

/* The rest is private to this folder and to the learner. */

#define TD_POINTER_BYTES 8
#define TD_ADDRESS_BYTES 6 /* Every GPU is told at least this much of a device address. */

#define TD_DEEPEST_TREE 64 /* This bounds a walk, since a damaged tree may have a loop. */

/* glibc keeps the values of this many pthread keys in a thread's own struct, this far apart. */
#define TD_THREAD_KEYS 32
#define TD_THREAD_KEY_BYTES 16

/* A copy of one record. */
struct td_record {
    unsigned char bytes[TD_RECORD_BYTES];
};

static inline bool td_record_read(const struct td_records *records, uint64_t address, size_t size,
                                  struct td_record *record)
{
    return address && size <= sizeof record->bytes &&
           td_succeeded(td_read(records->host, address, record->bytes, size));
}

/* These three give a field of such a copy. The offset comes from a file, so it is not trusted. */
static inline void td_field_bytes(const struct td_record *record, size_t offset, void *bytes,
                                  size_t size)
{
    if (offset + size <= sizeof record->bytes)
        memcpy(bytes, record->bytes + offset, size);
}

static inline uint64_t td_field_u64(const struct td_record *record, size_t offset)
{
    uint64_t word = 0;
    td_field_bytes(record, offset, &word, sizeof word);
    return word;
}

static inline uint32_t td_field_u32(const struct td_record *record, size_t offset)
{
    uint32_t number = 0;
    td_field_bytes(record, offset, &number, sizeof number);
    return number;
}

/* These two read one field of the record at `address`. They give 0 if it cannot be read. */
static inline uint64_t td_pointer_at(const struct td_records *records, uint64_t address,
                                     size_t offset)
{
    return address ? td_peek(records->host, address + offset, sizeof(uint64_t)) : 0;
}

static inline uint32_t td_u32_at(const struct td_records *records, uint64_t address, size_t offset)
{
    return address ? td_peek(records->host, address + offset, sizeof(uint32_t)) : 0;
}

static inline uint64_t td_follow(const struct td_records *records, uint64_t address,
                                 const struct td_path *path)
{
    for (uint32_t i = 0; i < path->length && i < TD_LONGEST_PATH; i++)
        address = td_pointer_at(records, address, path->steps[i]);
    return address;
}

/* Returns the TD_ERROR_BLOCKED for records that do not agree. */
struct td_error *td_records_disagree(const char *subject);
/* Returns the TD_ERROR_DRIVER for something whose part of the profile has not been proved. */
struct td_error *td_records_lack(const char *subject);

/* A range of device memory, and the record of its allocation. */
struct td_allocation {
    uint64_t start, size, record;
};

/* Finds the allocation that holds a device address. Its record is 0 if there is none. */
struct td_error *td_find_allocation(const struct td_records *records, uint64_t context,
                                    uint64_t address, struct td_allocation *allocation);
/* Whether its memory may belong to another API, such as OpenGL or Vulkan. Needs origins. */
bool td_is_imported(const struct td_records *records, const struct td_allocation *allocation);
/* Returns the error for reading such memory. */
struct td_error *td_imported_error(void);
/* Sets the storage, capacity and host address from the texture's address. */
struct td_error *td_describe_storage(const struct td_records *records,
                                     struct td_description *texture);
/* Describes the array or mipmapped array at the texture's address, which must be live. */
struct td_error *td_describe_array(const struct td_records *records,
                                   struct td_description *texture);
/* Finds the record behind a texture's or surface's handle, and says which of the two it is. */
struct td_error *td_find_object(const struct td_records *records, uint64_t context, uint64_t handle,
                                uint32_t *object, struct td_record *record);

#endif
