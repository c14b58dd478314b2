/* This file finds the driver's records, and reads what they say of contexts, GPUs and streams. */
#include "arithmetic.h"
#include "cleanup.h"
#include "records.h"

/* These bound our searches, since what we read may be garbage. */
#define MOST_DEVICES 64
#define MOST_DATA_BYTES ((uint64_t)4 << 20) /* of the driver's own data */
#define DEEPEST_STACK 4096                  /* of a thread's contexts */
#define MOST_STREAMS 65536

#define MOST_VERSION 99 /* of either half of a compute capability */

struct td_error *td_records_disagree(const char *subject)
{
    return td_error_create(TD_ERROR_BLOCKED,
                           "the driver's records of %s do not agree with each other, as when a "
                           "thread is changing them; try another stop",
                           subject);
}

struct td_error *td_records_lack(const char *subject)
{
    return td_error_create(
        TD_ERROR_DRIVER,
        "texdump could not learn how this driver keeps %s; `texdump doctor` tries again", subject);
}

bool td_has_context(const struct td_contexts *contexts, uint64_t context)
{
    for (uint32_t i = 0; i < contexts->count; i++)
        if (contexts->items[i] == context)
            return true;
    return false;
}

static bool is_device(const struct td_records *records, uint64_t device)
{
    const struct td_profile *at = records->profile;
    return td_u32_at(records, device, at->device.major) - 1 < MOST_VERSION &&
           td_u32_at(records, device, at->device.minor) <= MOST_VERSION &&
           td_pointer_at(records, device, at->device.uuid);
}

/* Returns the ordinal of the GPU whose record the context points to, or -1. */
static int32_t device_of(const struct td_records *records, uint64_t context)
{
    uint64_t device = td_pointer_at(records, context, records->profile->context.device), listed = 1;
    for (int32_t i = 0; listed && i < MOST_DEVICES; i++) {
        listed = td_pointer_at(records, records->devices, (size_t)i * TD_POINTER_BYTES);
        if (listed && listed == device)
            return i;
    }
    return -1;
}

/*
 * Returns whether `newest` is the head of a well-formed list of contexts, some of them live. If so,
 * it leaves those in the records.
 */
static bool read_contexts(struct td_records *records, uint64_t newest)
{
    const struct td_profile *at = records->profile;
    struct td_contexts *found = &records->contexts;
    uint32_t listed = found->count = 0;
    for (uint64_t context = newest, newer = 0; context;) {
        if (listed++ == TD_MOST_CONTEXTS ||
            !is_device(records, td_pointer_at(records, context, at->context.device)) ||
            td_pointer_at(records, context, at->context.newer) != newer)
            return false;
        uint64_t child = td_pointer_at(records, context, at->context.child);
        if (td_pointer_at(records, child, at->context.in_child) == context) {
            memmove(found->items + 1, found->items, found->count++ * sizeof context);
            found->items[0] = context;
        }
        newer = context;
        context = td_pointer_at(records, context, at->context.older);
    }
    return found->count;
}

/* This is a copy of the driver's global variables. What cannot be read is 0. */
struct globals {
    uint64_t start, *words;
    size_t count;
};

/* They are in the library's writable regions, and in a nameless one that may follow the last. */
static struct globals read_globals(const struct td_program *program,
                                   const struct td_region *library)
{
    const struct td_region *first = NULL, *last = library;
    const struct td_region *end = program->regions + program->region_count;
    for (const struct td_region *region = library; region < end; region++)
        if (!strcmp(region->path, library->path)) {
            first = first || !region->writable ? first : region;
            last = region;
        }
    if (!first)
        return (struct globals){0};
    last += last + 1 < end && last[1].start == last->end && !*last[1].path;
    uint64_t limit = td_min(last->end, first->start + MOST_DATA_BYTES);
    char *bytes = calloc(limit - first->start, 1);
    for (const struct td_region *each = first; bytes && each <= last && each->start < limit; each++)
        if (each->writable)
            td_error_destroy(td_read(&program->host, each->start,
                                     bytes + (each->start - first->start),
                                     td_min(each->end, limit) - each->start));
    return (struct globals){first->start, (uint64_t *)bytes,
                            bytes ? (limit - first->start) / TD_POINTER_BYTES : 0};
}

/* Returns the address of the variable that heads the list of contexts, or 0. */
static uint64_t find_head(const struct td_program *program, struct td_records *records,
                          const struct globals *globals)
{
    for (size_t i = 0; i < globals->count; i++) {
        uint64_t word = globals->words[i];
        const struct td_region *region =
            !word || word % TD_POINTER_BYTES ? NULL : td_region_at(program, word);
        if (region && region->writable && region->owner == TD_OWNER_PROGRAM &&
            read_contexts(records, word))
            return globals->start + i * TD_POINTER_BYTES;
    }
    return 0;
}

/* Other variables point to a GPU's record too, so the table is the longest run of such pointers. */
static uint64_t find_devices(const struct td_records *records, const struct globals *globals)
{
    const uint64_t *words = globals->words;
    uint64_t device =
        td_pointer_at(records, records->contexts.items[0], records->profile->context.device);
    size_t best = 0, longest = 0;
    for (size_t i = 0; i < globals->count; i++) {
        size_t first = i, end = i + 1;
        if (words[i] != device)
            continue;
        while (first && words[first - 1] != device && is_device(records, words[first - 1]))
            first--;
        while (end < globals->count && words[end] != device && is_device(records, words[end]))
            end++;
        best = end - first > longest ? first : best;
        longest = td_max(longest, end - first);
    }
    return longest ? globals->start + best * TD_POINTER_BYTES : 0;
}

static bool has_every_device(const struct td_records *records)
{
    for (uint32_t i = 0; i < records->contexts.count; i++)
        if (device_of(records, records->contexts.items[i]) < 0)
            return false;
    return true;
}

/* The two variables that we need move from build to build, so we go by what they hold. */
static bool find_contexts(const struct td_program *program, const struct td_region *library,
                          struct td_records *records)
{
    /* We first try where they were last found in this process. */
    static uint64_t head, devices;
    static int32_t pid;
    records->devices = devices;
    if (pid == program->stop->pid && read_contexts(records, td_pointer_at(records, head, 0)) &&
        has_every_device(records))
        return true;
    struct globals globals = read_globals(program, library);
    pid = program->stop->pid;
    head = find_head(program, records, &globals);
    records->devices = devices = head ? find_devices(records, &globals) : 0;
    free(globals.words);
    return head && has_every_device(records);
}

void td_records_open(const struct td_program *program, const struct td_profile *profile,
                     struct td_records *records)
{
    const struct td_region *library = td_region_named(program, "libcuda.so");
    *records = (struct td_records){.profile = profile, .host = &program->host};
    if (!library || !td_records_know(records, TD_PROFILE_CONTEXTS) ||
        !find_contexts(program, library, records))
        *records = (struct td_records){.host = &program->host};
}

/* Either field may well be the first of its record, but not both. */
static bool has_green_contexts(const struct td_profile *at)
{
    return at->context.parent || at->context.newest_green;
}

uint64_t td_records_context(const struct td_records *records, uint64_t context)
{
    const struct td_profile *at = records->profile;
    if (!td_has_context(&records->contexts, context) &&
        td_records_know(records, TD_PROFILE_GREEN) && has_green_contexts(at) &&
        device_of(records, context) >= 0)
        context = td_pointer_at(records, context, at->context.parent);
    return td_has_context(&records->contexts, context) ? context : 0;
}

/*
 * The driver keeps a thread's stack of contexts under a pthread key. We do not know which, but no
 * other key's value holds such a stack.
 */
uint64_t td_records_current(const struct td_records *records, uint64_t thread_pointer)
{
    const struct td_profile *at = records->profile;
    for (size_t key = 0; key < TD_THREAD_KEYS; key++) {
        uint64_t value =
            td_pointer_at(records, thread_pointer, at->thread.keys + key * TD_THREAD_KEY_BYTES);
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
    const struct td_profile *at = records->profile;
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
    const struct td_profile *at = records->profile;
    streams->count = 0;
    streams->capturing = streams->complete = false;
    if (!td_records_know(records, TD_PROFILE_STREAMS))
        return;
    /* A context always has streams of its own, so the list is never empty. */
    struct td_record record;
    uint64_t stream = td_follow(records, context, &at->context.streams);
    if (!stream)
        return;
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
        else if (handle && (td_field_u32(&record, at->stream.flags) & at->stream.blocking_mask) !=
                               at->stream.blocking)
            streams->non_blocking[streams->count++] = handle;
    }
    /* A green context has a list of streams of its own, which we do not read. */
    streams->complete =
        td_records_know(records, TD_PROFILE_GREEN) &&
        (!has_green_contexts(at) || !td_pointer_at(records, context, at->context.newest_green));
}
