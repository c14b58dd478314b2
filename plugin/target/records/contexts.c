/* Finding the records, and what they say of contexts, GPUs and streams. */
#include "arithmetic.h"
#include "cleanup.h"
#include "records.h"

#define MOST_DEVICES 64
#define MOST_DATA_BYTES ((uint64_t)4 << 20)
#define DEEPEST_STACK 4096
#define MOST_STREAMS 65536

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

/* The number of the GPU whose record the context names, or -1. */
static int32_t device_of(const struct td_records *records, uint64_t context)
{
    const struct td_driver_layout *at = records->layout;
    uint64_t device = td_follow(records, context, at->context.device);
    uint32_t count = device ? td_count_at(records, records->globals, at->globals.device_count) : 0;
    for (uint32_t i = 0; i < td_min(count, MOST_DEVICES); i++)
        if (td_follow(records, records->globals, at->globals.devices + i * sizeof device) == device)
            return (int32_t)i;
    return -1;
}

/* Whether a word of the driver's data is the newest of a list of contexts. */
static bool read_contexts(struct td_records *records, uint64_t newest)
{
    const struct td_driver_layout *at = records->layout;
    struct td_contexts *found = &records->contexts;
    uint32_t listed = found->count = 0;
    for (uint64_t context = newest, newer = 0; context;) {
        if (listed++ == TD_MOST_CONTEXTS || device_of(records, context) < 0 ||
            td_count_at(records, context, at->context.green) ||
            td_follow(records, context, at->context.newer) != newer)
            return false;
        uint64_t handles = td_follow(records, context, at->context.handles);
        if (td_count_at(records, context, at->context.state) == at->context.active &&
            td_follow(records, handles, 0) == context) {
            memmove(found->items + 1, found->items, found->count++ * sizeof context);
            found->items[0] = context;
        }
        newer = context;
        context = td_follow(records, context, at->context.older);
    }
    return found->count;
}

/* The two variables move from build to build, so they are known by what they hold. */
static bool search(const struct td_program *program, struct td_records *records, uint64_t start,
                   uint64_t size, uint64_t *head)
{
    TD_AUTO_FREE uint64_t *words = malloc(size);
    if (!words || !td_succeeded(td_read(records->host, start, words, size)))
        return false;
    size_t count = size / sizeof *words, first = 0;
    while (first < count && (uint32_t)words[first] != records->layout->globals.mark)
        first++;
    records->globals = start + first * sizeof *words;
    for (size_t i = 0; first < count && i < count; i++) {
        const struct td_region *region = words[i] % 16 ? NULL : td_region_at(program, words[i]);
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
    /* Where they last were, from the library's start. */
    static uint64_t last_globals, last_head;
    records->globals = library->start + last_globals;
    if (td_count_at(records, records->globals, 0) == records->layout->globals.mark &&
        read_contexts(records, td_follow(records, library->start, last_head)))
        return true;

    /* The library's data is its last region, and the nameless one that follows. */
    const struct td_region *data = library, *end = program->regions + program->region_count;
    for (const struct td_region *region = library; region < end; region++)
        if (!strcmp(region->path, library->path))
            data = region;
    bool continues = data + 1 < end && data[1].start == data->end && !*data[1].path;
    uint64_t size = td_min(data[continues].end - data->start, MOST_DATA_BYTES), head = 0;
    if (!search(program, records, data->start, size, &head))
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
        td_count_at(records, context, at->context.green) == 1 && device_of(records, context) >= 0)
        context = td_follow(records, context, at->context.parent);
    return td_has_context(&records->contexts, context) ? context : 0;
}

/* The driver's key is not known, but no other key's value holds a stack of its contexts. */
uint64_t td_records_current(const struct td_records *records, uint64_t thread_pointer)
{
    const struct td_driver_layout *at = records->layout;
    for (size_t key = 0; key < at->thread.key_count; key++) {
        uint64_t value =
            td_follow(records, thread_pointer,
                      at->thread.keys + key * at->thread.key_size + at->thread.key_value);
        uint32_t depth = td_count_at(records, value, at->thread.depth);
        if (!depth || depth > DEEPEST_STACK)
            continue;
        uint64_t stack = td_follow(records, value, at->thread.stack);
        uint64_t top = td_records_context(records, td_follow(records, stack, (depth - 1) * 8));
        if (top)
            return top;
    }
    return 0;
}

struct td_gpu td_records_gpu(const struct td_records *records, uint64_t context)
{
    const struct td_driver_layout *at = records->layout;
    uint64_t device = td_follow(records, context, at->context.device);
    struct td_gpu gpu = {device_of(records, context),
                         td_count_at(records, device, at->device.major) * 10 +
                             td_count_at(records, device, at->device.minor),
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
    uint64_t list =
        td_follow(records, td_follow(records, context, at->context.queues), at->stream.list);
    if (td_follow(records, list, 0) != context)
        return;
    struct td_record record;
    uint64_t stream = td_follow(records, list, at->stream.newest);
    for (size_t seen = 0; stream; stream = td_word(&record, at->stream.older)) {
        if (seen++ == MOST_STREAMS || streams->count == TD_COUNT(streams->non_blocking) ||
            !td_record_read(records, stream, at->stream.size, &record) ||
            td_word(&record, at->stream.context) != context)
            return;
        uint64_t handle = td_word(&record, at->stream.handle);
        if (handle && td_follow(records, handle, 0) != stream)
            return;
        if (td_word(&record, at->stream.capture))
            streams->capturing = true;
        else if (handle && !(td_number(&record, at->stream.flags) & at->stream.blocking))
            streams->non_blocking[streams->count++] = handle;
    }
    /* A green context has a list of its own. */
    streams->complete = !td_follow(records, context, at->context.newest_green);
}
