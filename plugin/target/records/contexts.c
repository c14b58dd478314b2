/* This file finds the driver's records, and reads what they say of contexts, GPUs and streams. */
#include "arithmetic.h"
#include "cleanup.h"
#include "records.h"

/* These bound our searches, since what we read may be garbage. */
#define MOST_DEVICES 64
#define MOST_DATA_BYTES ((uint64_t)4 << 20) /* of the driver's own data */
#define DEEPEST_STACK 4096                  /* of a thread's contexts */
#define MOST_STREAMS 65536

#define HEAP_ALIGNMENT 16 /* A context's record is aligned as malloc aligns it. */

struct td_error *td_records_disagree(const char *subject)
{
    return td_error_create(TD_ERROR_BLOCKED,
                           "the driver's records of %s do not agree with each other, as when a "
                           "thread is changing them; try another stop",
                           subject);
}

bool td_has_context(const struct td_contexts *contexts, uint64_t context)
{
    for (uint32_t i = 0; i < contexts->count; i++)
        if (contexts->items[i] == context)
            return true;
    return false;
}

/* Returns the ordinal of the GPU whose record the context points to, or -1. */
static int32_t device_of(const struct td_records *records, uint64_t context)
{
    const struct td_driver_layout *at = records->layout;
    uint64_t device = td_pointer_at(records, context, at->context.device);
    uint32_t count = device ? td_u32_at(records, records->globals, at->globals.device_count) : 0;
    for (uint32_t i = 0; i < td_min(count, MOST_DEVICES); i++)
        if (td_pointer_at(records, records->globals, at->globals.devices + i * sizeof device) ==
            device)
            return (int32_t)i;
    return -1;
}

/*
 * Returns whether `newest` is the head of a well-formed list of contexts, some of them active. If
 * so, it leaves those in the records.
 */
static bool read_contexts(struct td_records *records, uint64_t newest)
{
    const struct td_driver_layout *at = records->layout;
    struct td_contexts *found = &records->contexts;
    uint32_t listed = found->count = 0;
    for (uint64_t context = newest, newer = 0; context;) {
        if (listed++ == TD_MOST_CONTEXTS || device_of(records, context) < 0 ||
            td_u32_at(records, context, at->context.green) ||
            td_pointer_at(records, context, at->context.newer) != newer)
            return false;
        uint64_t handles = td_pointer_at(records, context, at->context.handles);
        if (td_u32_at(records, context, at->context.state) == at->context.active &&
            td_pointer_at(records, handles, 0) == context) {
            memmove(found->items + 1, found->items, found->count++ * sizeof context);
            found->items[0] = context;
        }
        newer = context;
        context = td_pointer_at(records, context, at->context.older);
    }
    return found->count;
}

/*
 * Searches the driver's data for two variables: its globals, and the head of its list of contexts.
 * They move from build to build, so they are recognised by what they hold.
 */
static bool search_data(const struct td_program *program, struct td_records *records,
                        uint64_t start, uint64_t size, uint64_t *head)
{
    TD_AUTO_FREE uint64_t *words = malloc(size);
    if (!words || !td_succeeded(td_read(records->host, start, words, size)))
        return false;
    size_t count = size / sizeof *words, first = 0;
    while (first < count && (uint32_t)words[first] != records->layout->globals.mark)
        first++;
    records->globals = start + first * sizeof *words;
    for (size_t i = 0; first < count && i < count; i++) {
        const struct td_region *region =
            words[i] % HEAP_ALIGNMENT ? NULL : td_region_at(program, words[i]);
        *head = start + i * sizeof *words;
        if (region && region->writable && region->owner == TD_OWNER_PROGRAM &&
            read_contexts(records, words[i]))
            return true;
    }
    return false;
}

static bool find_globals(const struct td_program *program, const struct td_region *library,
                         struct td_records *records)
{
    /* We first try where they were last found, as offsets from the library's start. */
    static uint64_t last_globals, last_head;
    records->globals = library->start + last_globals;
    if (td_u32_at(records, records->globals, 0) == records->layout->globals.mark &&
        read_contexts(records, td_pointer_at(records, library->start, last_head)))
        return true;

    /* The library's data is its last region, and the nameless one that follows. */
    const struct td_region *data = library, *end = program->regions + program->region_count;
    for (const struct td_region *region = library; region < end; region++)
        if (!strcmp(region->path, library->path))
            data = region;
    bool continues = data + 1 < end && data[1].start == data->end && !*data[1].path;
    uint64_t size = td_min(data[continues].end - data->start, MOST_DATA_BYTES), head = 0;
    if (!search_data(program, records, data->start, size, &head))
        return false;
    last_globals = records->globals - library->start;
    last_head = head - library->start;
    return true;
}

void td_records_open(const struct td_program *program, struct td_records *records)
{
    static const char name[] = "libcuda.so.";
    const struct td_region *library = td_region_named(program, name);
    *records = (struct td_records){.host = &program->host};
    if (!library)
        return;
    const char *file = strrchr(library->path, '/');
    char *rest = NULL;
    unsigned version = strtoul((file ? file + 1 : library->path) + strlen(name), &rest, 10);
    records->layout = *rest == '.' ? td_layout_of(version) : NULL;
    if (!records->layout || !find_globals(program, library, records)) {
        records->layout = NULL;
        records->contexts.count = 0;
        return;
    }
    records->complete = true;
    for (uint32_t i = 0; i < records->contexts.count; i++)
        records->complete &= td_records_gpu(records, records->contexts.items[i]).architecture ==
                             records->layout->architecture;
}

uint64_t td_records_context(const struct td_records *records, uint64_t context)
{
    const struct td_driver_layout *at = records->layout;
    if (!td_has_context(&records->contexts, context) &&
        td_u32_at(records, context, at->context.green) == 1 && device_of(records, context) >= 0)
        context = td_pointer_at(records, context, at->context.parent);
    return td_has_context(&records->contexts, context) ? context : 0;
}

/*
 * The driver keeps a thread's stack of contexts under a pthread key. We do not know which, but no
 * other key's value holds such a stack.
 */
uint64_t td_records_current(const struct td_records *records, uint64_t thread_pointer)
{
    const struct td_driver_layout *at = records->layout;
    for (size_t key = 0; key < at->thread.key_count; key++) {
        uint64_t value =
            td_pointer_at(records, thread_pointer,
                          at->thread.keys + key * at->thread.key_size + at->thread.key_value);
        uint32_t depth = td_u32_at(records, value, at->thread.depth);
        if (!depth || depth > DEEPEST_STACK)
            continue;
        uint64_t stack = td_pointer_at(records, value, at->thread.stack);
        uint64_t top = td_records_context(
            records, td_pointer_at(records, stack, (depth - 1) * TD_POINTER_BYTES));
        if (top)
            return top;
    }
    return 0;
}

struct td_gpu td_records_gpu(const struct td_records *records, uint64_t context)
{
    const struct td_driver_layout *at = records->layout;
    uint64_t device = td_pointer_at(records, context, at->context.device);
    struct td_gpu gpu = {device_of(records, context),
                         td_u32_at(records, device, at->device.major) * 10 +
                             td_u32_at(records, device, at->device.minor),
                         {0}};
    td_error_destroy(td_read(records->host, device + at->device.uuid, gpu.uuid, sizeof gpu.uuid));
    return gpu;
}

void td_records_streams(const struct td_records *records, uint64_t context,
                        struct td_streams *streams)
{
    const struct td_driver_layout *at = records->layout;
    streams->count = 0;
    streams->capturing = streams->complete = false;
    if (!at)
        return;
    uint64_t list = td_pointer_at(records, td_pointer_at(records, context, at->context.queues),
                                  at->stream.list);
    if (td_pointer_at(records, list, 0) != context)
        return;
    struct td_record record;
    uint64_t stream = td_pointer_at(records, list, at->stream.newest);
    for (size_t seen = 0; stream; stream = td_field_u64(&record, at->stream.older)) {
        if (seen++ == MOST_STREAMS || streams->count == TD_COUNT(streams->non_blocking) ||
            !td_record_read(records, stream, at->stream.size, &record) ||
            td_field_u64(&record, at->stream.context) != context)
            return;
        uint64_t handle = td_field_u64(&record, at->stream.handle);
        if (handle && td_pointer_at(records, handle, 0) != stream)
            return;
        if (td_field_u64(&record, at->stream.capture))
            streams->capturing = true;
        else if (handle && !(td_field_u32(&record, at->stream.flags) & at->stream.blocking))
            streams->non_blocking[streams->count++] = handle;
    }
    /* A green context has a list of streams of its own, which we do not read. */
    streams->complete = !td_pointer_at(records, context, at->context.newest_green);
}
