/*
 * This file finds the records of textures and surfaces from their handles. Most handles are in one
 * table. All of them are also on two lists, one for each kind, which other threads may be changing.
 */
#include "arithmetic.h"
#include "cleanup.h"
#include "records.h"

/* The table holds the address of each handle's record, starting with handle 1. It is empty if the
 * profile lacks it. */
struct table {
    uint64_t objects;
    uint32_t count;
};

static struct table table_of(const struct td_records *records, uint64_t context)
{
    const struct td_profile *at = records->profile;
    uint64_t table = td_records_know(records, TD_PROFILE_TABLE)
                         ? td_follow(records, context, &at->context.table)
                         : 0;
    return (struct table){td_pointer_at(records, table, at->table.objects),
                          td_min(td_u32_at(records, table, at->table.count), TD_HANDLE_LIMIT)};
}

static bool is_broken(const struct td_records *records, struct table table)
{
    return td_records_know(records, TD_PROFILE_TABLE) && !table.objects;
}

/* Reads a record, and returns its handle. That is 0 unless it is of this kind and context. */
static uint32_t read_object(const struct td_records *records, uint64_t context, uint32_t object,
                            uint64_t address, struct td_record *record)
{
    const struct td_object_layout *at = &records->profile->objects[object];
    bool fits = td_record_read(records, address, at->size, record) &&
                td_field_u64(record, at->context) == context;
    return fits ? td_field_u32(record, at->handle) : 0;
}

/* A cursor over one of the two lists. */
struct walk {
    uint32_t object;
    uint64_t next;
    uint32_t steps;
};

/* Returns the next handle on a list, or 0 at its end. If it is broken, `next` is then not 0. */
static uint32_t next_handle(const struct td_records *records, uint64_t context, struct walk *walk,
                            struct td_record *record)
{
    const struct td_object_layout *at = &records->profile->objects[walk->object];
    if (!walk->steps++)
        walk->next = td_pointer_at(records, context, at->newest);
    uint32_t handle = read_object(records, context, walk->object, walk->next, record);
    if (!handle || walk->steps > TD_HANDLE_LIMIT)
        return 0;
    walk->next = td_field_u64(record, at->older);
    return handle;
}

struct td_error *td_find_object(const struct td_records *records, uint64_t context, uint64_t handle,
                                uint32_t *object, struct td_record *record)
{
    struct table table = table_of(records, context);
    uint64_t address = handle - 1 < table.count
                           ? td_pointer_at(records, table.objects, (handle - 1) * TD_POINTER_BYTES)
                           : 0;
    for (*object = TD_OBJECT_TEXTURE; *object <= TD_OBJECT_SURFACE; ++*object)
        if (address && read_object(records, context, *object, address, record) == handle)
            return NULL;
    bool broken = is_broken(records, table);
    for (*object = TD_OBJECT_TEXTURE; *object <= TD_OBJECT_SURFACE; ++*object) {
        struct walk walk = {.object = *object};
        /* If the table has a place for the handle and that is empty, the handle is not live. */
        if (handle - 1 < table.count && !address)
            break;
        for (uint32_t found; (found = next_handle(records, context, &walk, record));)
            if (found == handle)
                return NULL;
        broken |= walk.next != 0;
    }
    return broken ? td_records_disagree("its textures")
                  : td_error_create(TD_ERROR_NOT_FOUND, "the driver knows no such object");
}

struct td_error *td_records_handles(const struct td_records *records, uint64_t context,
                                    uint32_t **handles, uint32_t *count)
{
    struct table table = table_of(records, context);
    TD_AUTO_FREE uint64_t *objects = calloc(table.count + 1, sizeof *objects);
    TD_AUTO_FREE bool *live = calloc(TD_HANDLE_LIMIT, sizeof *live);
    if (!objects || !live)
        return td_error_no_memory();
    if (is_broken(records, table) ||
        (table.count && !td_succeeded(td_read(records->host, table.objects, objects,
                                              table.count * sizeof *objects))))
        return td_records_disagree("its textures");
    uint32_t total = 0, limit = table.count + 1;
    for (uint32_t object = TD_OBJECT_TEXTURE; object <= TD_OBJECT_SURFACE; object++) {
        struct td_record record;
        struct walk walk = {.object = object};
        for (uint32_t handle; (handle = next_handle(records, context, &walk, &record));)
            if (handle > table.count && handle < TD_HANDLE_LIMIT) {
                live[handle] = true;
                limit = td_max(limit, handle + 1);
            }
        if (walk.next && !table.count)
            return td_records_disagree("its textures");
    }
    *handles = malloc(limit * sizeof **handles);
    if (!*handles)
        return td_error_no_memory();
    for (uint32_t handle = 1; handle < limit; handle++)
        if (handle <= table.count ? objects[handle - 1] != 0 : live[handle])
            (*handles)[total++] = handle;
    *count = total;
    return NULL;
}
